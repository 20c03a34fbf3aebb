package daemon

import (
	"context"
	"slices"
	"time"

	"github.com/saltup/saltup/internal/logs"
	"github.com/saltup/saltup/internal/salt"
)

const (
	// DefaultSettle is the least time for which a daemon must stay up. Salt itself takes longer to show that it works.
	DefaultSettle = 2 * time.Second
	// ProofTimeout is how long a daemon has to show that it works.
	ProofTimeout = 20 * time.Second
	// SlowestStart is the age at which a daemon has had all the time that a start can take, even on a busy machine.
	SlowestStart = time.Minute

	pollInterval = 200 * time.Millisecond
)

// Doubt is a daemon that runs, and has shown neither that it works nor that it has failed.
type Doubt struct {
	Observation
	// Lacks completes a sentence about the daemon, as in "does not listen on port 4506".
	Lacks string
}

// Summary says in one sentence what is in doubt.
func (d Doubt) Summary() string {
	return d.Unit.Name() + " is unconfirmed: it runs, but " + d.Lacks
}

// Await waits until each daemon has done something that only a working one does, and has stayed the same process for
// the time settle. It returns those that have shown nothing after ProofTimeout. The error is a *Failure as soon as one
// has died or logged a fatal error. With a settle of zero, it only checks once that the daemons run.
func (s *Supervisor) Await(ctx context.Context, settle time.Duration, units ...salt.Unit) ([]Doubt, error) {
	var trials []*trial
	for _, unit := range slices.DeleteFunc(slices.Clone(units), s.HasNoWork) {
		trials = append(trials, &trial{unit: unit, began: time.Now()})
	}
	for {
		s.Refresh()
		waiting := false
		for i, t := range trials {
			over, err := s.advance(ctx, t, settle, trials[:i])
			if err != nil {
				return nil, err
			}
			waiting = waiting || !over
		}
		if !waiting {
			break
		}
		select {
		case <-ctx.Done():
		case <-time.After(pollInterval):
		}
	}
	var doubts []Doubt
	for _, t := range trials {
		if t.doubt.Lacks != "" {
			doubts = append(doubts, t.doubt)
		}
	}
	return doubts, nil
}

// advance takes one look at a daemon, and reports whether the wait for it is over. earlier are the trials of the
// daemons that start before it.
func (s *Supervisor) advance(ctx context.Context, t *trial, settle time.Duration, earlier []*trial) (over bool, err error) {
	status := s.Status(ctx, t.unit)
	if t.pid == 0 {
		t.pid = status.PID
	}
	switch {
	case ctx.Err() != nil:
		return false, ctx.Err()
	case !status.Running:
		return false, s.Failure(ctx, t.unit, "died after it had started", status.Err)
	case status.PID != t.pid:
		return false, s.Failure(ctx, t.unit, "died after it had started, and keeps being restarted", nil)
	case settle == 0:
		return true, nil
	}
	o, age := s.Observe(ctx, t.unit), s.age(ctx, t.unit, t.began)
	if failure := failureIn(o); failure != nil {
		return false, failure
	}
	if !t.proven {
		t.judge(ctx, o, age, earlier)
	}
	// A master keeps its ports open when it has lost its workers, so only its answer outweighs a fatal record.
	if i := slices.IndexFunc(o.Log, func(r logs.Record) bool { return r.Fatal }); i >= 0 && !t.proven && t.unit.Role == salt.Master {
		return false, o.failure(o.Log[i])
	}
	// A daemon that has been up for long gets no more time than one look.
	timeIsUp := time.Since(t.began) >= ProofTimeout || age >= SlowestStart
	return (t.proven || timeIsUp) && age >= settle, ctx.Err()
}

// age returns the time since a daemon was started: by this Supervisor, or else as the init system says, or else at began.
func (s *Supervisor) age(ctx context.Context, unit salt.Unit, began time.Time) time.Duration {
	for _, start := range []time.Time{s.launches[unit].returned, s.Status(ctx, unit).Since} {
		if !start.IsZero() {
			return max(time.Since(start), 0)
		}
	}
	return time.Since(began)
}

// IsProven reports whether a daemon that was not started just now shows at one look that it works.
func (s *Supervisor) IsProven(ctx context.Context, settle time.Duration, unit salt.Unit) bool {
	// A minion that is already signing in has had its time for an error or an answer.
	t := &trial{unit: unit, began: time.Now(), signingInSince: time.Now().Add(-answerTime)}
	if !s.Status(ctx, unit).Running {
		return false
	}
	over, err := s.advance(ctx, t, settle, nil)
	return over && err == nil && t.doubt.Lacks == ""
}

// IsStuck reports whether a daemon still runs after it has logged that it cannot work. Only a restart makes it try again.
func (s *Supervisor) IsStuck(ctx context.Context, unit salt.Unit) bool {
	return s.Status(ctx, unit).Running && failureIn(s.Observe(ctx, unit)) != nil
}
