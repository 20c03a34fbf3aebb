package daemon

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/saltup/saltup/internal/masterping"
	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/text"
)

const (
	signInPoll = 500 * time.Millisecond
	// masterPoll is how often the master is asked whether it still answers.
	masterPoll = 5 * time.Second
	// comebackTime is what a minion gets after its master has come back. Salt waits 10 s between two attempts, and 5 s for an answer.
	comebackTime = 30 * time.Second
)

// SilentMaster is the error of a minion that has not signed in, and whose masters do not answer anyone.
type SilentMaster struct {
	// Masters names them, and Evidence says what each one's port did.
	Masters  string
	Evidence []string
}

func (e *SilentMaster) Error() string {
	return "the master " + e.Masters + " has stopped answering, so it is unknown whether the minion can sign in"
}

// AwaitSignIn waits until a daemon is signed in to a master. The error is a *Failure if the daemon has died, has logged
// a fatal error, or has used up its time while its master answered. It is a *SilentMaster if the master is to blame.
func (s *Supervisor) AwaitSignIn(ctx context.Context, limit time.Duration, unit salt.Unit) error {
	var silence *SilentMaster
	var lastAsked, lastSilent time.Time
	for end := time.Now().Add(limit); ; {
		s.Refresh()
		o := s.Observe(ctx, unit)
		switch failure := failureIn(o); {
		case o.SignedIn():
			return nil
		case ctx.Err() != nil:
			return ctx.Err()
		case o.Stage == Stopped:
			return s.Failure(ctx, unit, "died before it had signed in", o.Status.Err)
		case failure != nil:
			return failure
		}
		timeIsUp := time.Now().After(end)
		if timeIsUp || time.Since(lastAsked) > masterPoll {
			now := o.silentMasters(ctx)
			if lastAsked = time.Now(); now != nil {
				silence, lastSilent = now, lastAsked
			}
		}
		switch {
		case timeIsUp && silence != nil && time.Since(lastSilent) < comebackTime:
			return silence
		case timeIsUp:
			what := fmt.Sprintf("was signed in before, and has not signed in again in %s, although its master answers", limit)
			return s.Failure(ctx, unit, what, nil)
		}
		select {
		case <-ctx.Done():
		case <-time.After(signInPoll):
		}
	}
}

// silentMasters returns nil if one of the daemon's masters answers, or if they are not known.
func (o Observation) silentMasters(ctx context.Context) *SilentMaster {
	masters, _ := o.Config.Masters()
	var names, evidence []string
	for _, master := range masters {
		target := PingTarget(o.Config, master.Host, master.RequestPort)
		answer := masterping.Ping(ctx, target)
		if answer.State.MayServe() {
			return nil
		}
		names = append(names, master.Host)
		evidence = append(evidence, strings.TrimSpace(fmt.Sprintf("Port %d of %s %s.", target.Port, master.Host, answer.State)))
	}
	if len(names) == 0 {
		return nil
	}
	return &SilentMaster{Masters: text.List(names, "and"), Evidence: evidence}
}
