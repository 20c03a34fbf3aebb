package installers

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/saltup/saltup/doctor"
	"github.com/saltup/saltup/internal/daemon"
	"github.com/saltup/saltup/internal/plan"
	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/service"
	"github.com/saltup/saltup/internal/text"
)

// addStart starts a daemon, or restarts it when a step has changed something that it has read.
func (s *services) addStart(unit salt.Unit, wasRunning bool) {
	title := "Start "
	if wasRunning {
		title = "Restart "
	}
	s.draft.add(plan.Step{
		Title: title + unit.Name(), Commands: [][]string{s.daemons.Command(daemon.StartOp(wasRunning), unit)},
		Done: func(ctx context.Context) bool {
			return (s.daemons.Status(ctx, unit).Running || s.daemons.HasNoWork(unit)) && !s.draft.restarts.isNeeded(ctx, unit)
		},
		Apply: func(ctx context.Context, tx *plan.Tx) error {
			status := s.daemons.Status(ctx, unit)
			running := status.Running || status.Starting
			if err := s.prepareUndoOfStart(tx, unit, wasRunning || running); err != nil {
				return err
			}
			if role := salt.RoleNamed(unit.Role); s.daemons.HasNoWork(unit) {
				s.draft.report(doctor.Finding{
					Kind: doctor.Configuration, Severity: doctor.Warning, Subject: unit.Name(),
					Summary: unit.Name() + " has nothing to serve, so it will not stay up.",
					Advice: fmt.Sprintf("Set %s in the %s's configuration, and start it.",
						text.List(role.WorkSettings, "or"), role.ConfigRole),
				})
			}
			if err := s.daemons.Start(ctx, tx, daemon.StartOp(running), unit); err != nil {
				return s.explain(ctx, err)
			}
			s.draft.restarts.markStarted(tx, unit)
			return nil
		},
	})
}

// prepareUndoOfStart says what a failed run must do with a daemon. One that was running
// is restarted once the old files are back, and any other is stopped.
func (s *services) prepareUndoOfStart(tx *plan.Tx, unit salt.Unit, wasRunning bool) error {
	switch {
	case s.draft.packagesChanged:
		// The new packages stay, so there is no old Salt to go back to.
		return nil
	case !wasRunning:
		return tx.OnUndo(s.daemons.Command(service.Stop, unit)...)
	}
	if err := tx.AfterUndo(s.daemons.Command(service.ResetFailed, unit)...); err != nil {
		return err
	}
	return tx.AfterUndo(s.daemons.Command(service.Restart, unit)...)
}

// addWatch checks that the daemons stay up for the time that Request.Settle gives.
func (s *services) addWatch(units []salt.Unit) {
	if len(units) == 0 {
		return
	}
	var names []string
	for _, unit := range units {
		names = append(names, unit.Name())
	}
	s.draft.add(plan.Step{
		Title: fmt.Sprintf("Watch %s for %s", text.List(names, "and"), s.req.Settle), Check: true,
		Done: func(ctx context.Context) bool {
			return !slices.ContainsFunc(units, func(unit salt.Unit) bool { return s.needsWatching(ctx, unit) })
		},
		Apply: func(ctx context.Context, _ *plan.Tx) error {
			return s.explain(ctx, s.daemons.Watch(ctx, s.req.Settle, units...))
		},
	})
}

// needsWatching is false for a daemon that this run leaves alone and that has already been up for long enough.
func (s *services) needsWatching(ctx context.Context, unit salt.Unit) bool {
	status, restarts := s.daemons.Status(ctx, unit), s.draft.restarts
	return !s.daemons.HasNoWork(unit) && (!status.Running || time.Since(status.Since) < s.req.Settle ||
		restarts.started[unit.ID()] || s.isPending(restartMark+unit.ID()) || restarts.isNeeded(ctx, unit))
}

// explain returns err. If that is a daemon's failure, it first turns it into findings,
// and asks the doctor for a deeper cause while the failed install is still there to examine.
func (s *services) explain(ctx context.Context, err error) error {
	failure, ok := errors.AsType[*daemon.Failure](err)
	if !ok {
		return err
	}
	name, role := failure.Unit.Name(), failure.Unit.Role
	report, _ := doctor.Diagnose(ctx, doctor.Options{Program: s.method.launcher(salt.Program(role)), Roles: []string{role}, Host: s.h})
	var findings []doctor.Finding
	for _, f := range errorsOf(report) {
		if f.Kind != doctor.MasterConnection && (f.Kind != doctor.Service || f.Subject != name) {
			// A repair is of no use for an install that is about to be undone. Only packages stay.
			f.Fixable = f.Fixable && s.draft.packagesChanged
			findings = append(findings, f)
		}
	}
	advice := "Its own last lines give the cause. Mend that, and run the same command again."
	if len(failure.LastWords) == 0 {
		advice = "It wrote nothing. Install with Request.NoStart, and run `" + name + " -l debug` to see why it ends."
	}
	findings = append(findings, doctor.Finding{
		Kind: doctor.Service, Severity: doctor.Error, Subject: name, Summary: failure.Summary + ".",
		Evidence: failure.LastWords, Advice: advice,
	})
	s.draft.Findings = append(findings, s.draft.Findings...)
	return err
}
