package daemon

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/service"
	"github.com/saltup/saltup/internal/text"
)

// DefaultSettle is long enough to see a daemon die on its configuration.
const DefaultSettle = 2 * time.Second

const pollInterval = 250 * time.Millisecond

// Watch checks that each daemon stays the same process for the given time, because
// Salt reports ready before it has read everything that can kill it. With a time of
// zero it looks once. The error is a *Failure when a daemon has died.
func (s *Supervisor) Watch(ctx context.Context, settle time.Duration, units ...salt.Unit) error {
	firstPID := map[salt.Unit]int{}
	units = slices.DeleteFunc(slices.Clone(units), s.HasNoWork)
	for end := time.Now().Add(settle); ; {
		lastLook := !time.Now().Before(end)
		s.Refresh()
		for _, unit := range units {
			status := s.Status(ctx, unit)
			switch firstPID[unit] = cmp.Or(firstPID[unit], status.PID); {
			case ctx.Err() != nil:
				return ctx.Err()
			case !status.Running:
				return s.Failure(ctx, unit, "died after it had started", status.Err)
			case status.PID != firstPID[unit]:
				return s.Failure(ctx, unit, "died after it had started, and keeps being restarted", nil)
			}
		}
		if lastLook || len(units) == 0 {
			return nil
		}
		select {
		case <-ctx.Done():
		case <-time.After(min(pollInterval, time.Until(end))):
		}
	}
}

// Failure is the error of a daemon that did not start, or did not stay up.
type Failure struct {
	Unit salt.Unit
	// Summary says what happened, as in "salt-minion did not start (exit status 1)".
	Summary string
	// LastWords are the daemon's last lines. If it wrote none, they are the init system's.
	LastWords []string
}

// Error returns the summary and the last three lines.
func (f *Failure) Error() string {
	if len(f.LastWords) == 0 {
		return f.Summary
	}
	return f.Summary + ":\n  " + strings.Join(f.LastWords[max(0, len(f.LastWords)-3):], "\n  ")
}

// Failure returns a *Failure with the daemon's last words, or the context's error if
// that has ended. what completes a sentence about the daemon, and cause may be nil.
func (s *Supervisor) Failure(ctx context.Context, unit salt.Unit, what string, cause error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	failure := &Failure{Unit: unit, Summary: unit.Name() + " " + what}
	s.Refresh()
	if exit := s.Status(ctx, unit).Exit; exit != "" {
		failure.Summary += " (" + exit + ")"
	}
	if failure.LastWords = service.DyingLines(ctx, s.Init, unit.Name(), 15); len(failure.LastWords) == 0 && cause != nil {
		failure.LastWords = text.Lines(cause.Error())
	}
	return failure
}
