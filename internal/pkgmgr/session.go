package pkgmgr

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/saltup/saltup/internal/host"
)

const (
	// lockPatience outlasts the unattended upgrade of a machine's first boot.
	lockPatience = 30 * time.Minute
	lockPoll     = 250 * time.Millisecond
	// lockRetry is the pause before a command that lost the race is run again.
	lockRetry = 2 * time.Second

	unknownHolder = "another process"
)

// session runs the commands of one change.
type session struct {
	Options
	tx Tx
}

// lock is how one package manager keeps a second one out.
type lock struct {
	// owner completes "Waiting for …'s lock".
	owner string
	// holder says who has the lock now, or "". It is nil where only the package
	// manager itself can tell.
	holder func() (string, error)
	// refusal matches the output of a command that found the lock taken.
	refusal *regexp.Regexp
}

var holderPID = regexp.MustCompile(`(?:held by process|with pid) (\d+)`)

// run runs a command once nobody holds the lock. The wait is here rather than
// in the package manager, so that it is announced and can be interrupted.
func (s session) run(ctx context.Context, l lock, cmd host.Cmd) (host.Result, error) {
	cmd.Env = slices.Concat([]string{"LC_ALL=C"}, cmd.Env, s.Env)
	w := waiter{session: s, lock: l, since: time.Now()}
	for {
		if err := w.untilFree(ctx); err != nil {
			return host.Result{}, err
		}
		result, err := s.tx.Run(ctx, cmd)
		output := result.Stdout + result.Stderr
		if err == nil || l.refusal == nil || !l.refusal.MatchString(output) {
			return result, err
		}
		holder := cmp.Or(w.announced, unknownHolder)
		if m := holderPID.FindStringSubmatch(output); m != nil {
			holder = "process " + m[1]
		}
		if err := w.pause(ctx, holder, lockRetry); err != nil {
			return result, err
		}
	}
}

// await returns when nobody holds the lock.
func (s session) await(ctx context.Context, l lock) error {
	return (&waiter{session: s, lock: l, since: time.Now()}).untilFree(ctx)
}

type waiter struct {
	session   session
	lock      lock
	since     time.Time
	announced string
}

func (w *waiter) untilFree(ctx context.Context) error {
	for w.lock.holder != nil {
		holder, err := w.lock.holder()
		if err != nil {
			return err
		}
		if holder == "" {
			break
		}
		if err := w.pause(ctx, holder, lockPoll); err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}

func (w *waiter) pause(ctx context.Context, holder string, d time.Duration) error {
	if time.Since(w.since) > lockPatience {
		return fmt.Errorf("%s still holds %s's lock after %.0f minutes: let it finish or stop it, then run this again",
			holder, w.lock.owner, lockPatience.Minutes())
	}
	if holder != w.announced {
		w.announced = holder
		w.session.tx.Notify(fmt.Sprintf("Waiting for %s's lock, which %s holds", w.lock.owner, holder))
	}
	select {
	case <-ctx.Done():
		return fmt.Errorf("waiting for %s's lock: %w", w.lock.owner, context.Cause(ctx))
	case <-time.After(d):
		return nil
	}
}
