package installers

import (
	"context"
	"fmt"
	"slices"

	"github.com/saltup/saltup/doctor"
	"github.com/saltup/saltup/internal/daemon"
	"github.com/saltup/saltup/internal/plan"
	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/service"
	"github.com/saltup/saltup/internal/text"
)

// addStart starts a daemon. It restarts one when a step has changed something that the daemon has read, or when the
// daemon is asked for and has given up, because whatever stopped it may have been mended since.
func (s *services) addStart(unit salt.Unit, wasRunning bool) {
	title := "Start "
	if wasRunning {
		title = "Restart "
	}
	s.draft.add(plan.Step{
		Title: title + unit.Name(), Commands: [][]string{s.daemons.Command(daemon.StartOp(wasRunning), unit)},
		Done: func(ctx context.Context) bool {
			return (s.daemons.Status(ctx, unit).Running || s.daemons.HasNoWork(unit)) && !s.draft.restarts.isNeeded(ctx, unit) &&
				(!s.isAskedFor(unit) || !s.hasGivenUp(ctx, unit))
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

// hasGivenUp reports whether a daemon that this run has not started runs on after a fatal error.
func (s *services) hasGivenUp(ctx context.Context, unit salt.Unit) bool {
	return s.req.Settle > 0 && !s.draft.restarts.started[unit.ID()] && s.daemons.IsStuck(ctx, unit)
}

// prepareUndoOfStart says what a failed run must do with a daemon. One that was running
// is restarted once the old files are back, and any other is stopped.
func (s *services) prepareUndoOfStart(tx *plan.Tx, unit salt.Unit, wasRunning bool) error {
	switch {
	case s.draft.packagesStay:
		// The new packages stay, so there is no old Salt to go back to.
		return nil
	case !wasRunning:
		return tx.OnUndo(s.daemons.Command(service.StopIfRunning, unit)...)
	}
	if err := tx.AfterUndo(s.daemons.Command(service.ResetFailed, unit)...); err != nil {
		return err
	}
	return tx.AfterUndo(s.daemons.Command(service.Restart, unit)...)
}

// running returns the daemons that run now, whether or not saltup manages them.
func (s *services) running(ctx context.Context) []salt.Unit {
	units := salt.UnitsOf(salt.Daemons(), service.Instances(ctx, s.h, s.daemons.Init, salt.Proxy)...)
	return slices.DeleteFunc(units, func(unit salt.Unit) bool {
		status := s.daemons.Status(ctx, unit)
		return !s.hasInit() || !status.Running || status.Masked
	})
}

// addProxyRestarts restarts the running proxies that saltup does not manage, when Salt is replaced. They would otherwise
// run the old Salt's code among the new one's files. It returns those that have to work afterwards, because they
// work now.
func (s *services) addProxyRestarts(ctx context.Context) (working []salt.Unit) {
	if !s.draft.replacesSalt(ctx) && !s.method.layout().packaged {
		return nil
	}
	for _, unit := range s.running(ctx) {
		if unit.Role != salt.Proxy || slices.Contains(slices.Concat(s.roles.proxies, s.roles.retiredProxies), unit.Instance) {
			continue
		}
		command := s.daemons.Command(service.Restart, unit)
		if s.req.NoStart {
			s.draft.Next = append(s.draft.Next, text.Command(command...))
			continue
		}
		if s.draft.replacesSalt(ctx) && s.daemons.Observe(ctx, unit).SignedIn() {
			working = append(working, unit)
		}
		s.draft.add(plan.Step{
			Title: "Restart " + unit.Name(), Commands: [][]string{command},
			Done: func(ctx context.Context) bool { return !s.draft.replacesSalt(ctx) },
			Apply: func(ctx context.Context, tx *plan.Tx) error {
				if err := s.prepareUndoOfStart(tx, unit, true); err != nil {
					return err
				}
				s.draft.restarts.markStarted(tx, unit)
				return s.explain(ctx, s.daemons.Start(ctx, tx, service.Restart, unit))
			},
		})
	}
	return working
}
