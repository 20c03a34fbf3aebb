package daemon

import (
	"context"
	"strconv"
	"strings"

	"github.com/saltup/saltup/internal/logs"
	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/service"
	"github.com/saltup/saltup/internal/text"
)

// lastWords is how many of a failed daemon's lines are shown.
const lastWords = 15

// Failure is the error of a daemon that did not start, did not stay up, or has logged that it cannot work.
type Failure struct {
	Unit salt.Unit
	// Summary says what happened, as in "salt-minion did not start (exit status 1)".
	Summary string
	// LastWords are the daemon's last lines. If it wrote none, they are the init system's.
	LastWords []string
	// Record is the fatal record of a daemon that is still running, and otherwise nil.
	Record *logs.Record
}

// Error returns the summary, and the fatal record or else the last three lines.
func (f *Failure) Error() string {
	if f.Record != nil {
		return f.Summary + ":\n  " + f.Record.Message
	}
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
	if failure.LastWords = s.lastWordsOf(ctx, unit); len(failure.LastWords) == 0 && cause != nil {
		failure.LastWords = text.Lines(cause.Error())
	}
	return failure
}

// lastWordsOf leaves out the lines of the process before. Only systemd knows when a daemon that has ended was started,
// and Salt's log file does not show it.
func (s *Supervisor) lastWordsOf(ctx context.Context, unit salt.Unit) []string {
	launch, launched := s.launches[unit]
	if !launched || s.Init.Name() == "systemd" {
		return service.DyingLines(ctx, s.Init, unit.Name(), lastWords)
	}
	status := s.Status(ctx, unit)
	status.Since = launch.at
	lines := service.LogLines(s.Host, status, service.OSOf(s.Init), unit.Name(), lastWords)
	return linesWhere(lines, func(writer string) bool { return writer != strconv.Itoa(launch.replacedPID) })
}
