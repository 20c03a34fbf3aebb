package saltcheck

import (
	"context"

	"github.com/saltup/saltup/doctor/internal/check"
	"github.com/saltup/saltup/internal/daemon"
	"github.com/saltup/saltup/internal/plan"
	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/service"
)

func supervisorOf(setup *Setup, unit salt.Unit) *daemon.Supervisor {
	return &daemon.Supervisor{Host: setup.host, Init: setup.init, ConfigDir: setup.daemon(unit).config.Dir}
}

// startService starts a daemon. If it does not come up, the step still succeeds, because
// a failure would undo the repairs before it. The next diagnosis reports the daemon.
func startService(setup *Setup, unit salt.Unit) check.Repair {
	name := unit.Name()
	restart := setup.init.Command(service.Restart, name)
	if restart == nil {
		return check.Repair{}
	}
	return check.Repair{Steps: []plan.Step{{
		Title:    "Start " + name,
		Commands: [][]string{restart},
		Done:     func(ctx context.Context) bool { return setup.init.Status(ctx, name).Running },
		Apply: func(ctx context.Context, tx *plan.Tx) error {
			if complaint := startAndAwait(ctx, tx, supervisorOf(setup, unit), unit); complaint != "" {
				tx.Notify(complaint)
			}
			return ctx.Err()
		},
	}}}
}

// restartService is startService for a daemon that runs.
func restartService(setup *Setup, unit salt.Unit) check.Repair {
	repair := startService(setup, unit)
	for i := range repair.Steps {
		repair.Steps[i].Title, repair.Steps[i].Done = "Restart "+unit.Name(), nil
	}
	return repair
}

// startAndAwait returns "" once the daemon has shown that it works, and otherwise what to tell the user.
func startAndAwait(ctx context.Context, tx *plan.Tx, daemons *daemon.Supervisor, unit salt.Unit) string {
	var doubts []daemon.Doubt
	err := daemons.Start(ctx, tx, service.Restart, unit)
	if err == nil {
		doubts, err = daemons.Await(ctx, daemon.DefaultSettle, unit)
	}
	switch {
	case err != nil:
		return err.Error()
	case len(doubts) > 0:
		return doubts[0].Summary()
	}
	return ""
}

// unmaskService unmasks, enables and starts a daemon. It writes the unit file again if the mask has taken its place.
func unmaskService(setup *Setup, d saltDaemon) check.Repair {
	daemons, unit := supervisorOf(setup, d.unit), d.unit
	step := plan.Step{
		Title:    "Unmask " + d.name,
		Commands: append(daemons.UnmaskCommands(unit), daemons.Command(service.Enable, unit)),
		Done:     func(ctx context.Context) bool { return !setup.init.Status(ctx, d.name).Masked },
		Apply: func(ctx context.Context, tx *plan.Tx) error {
			if err := daemons.Unmask(ctx, tx, unit); err != nil {
				return err
			}
			if err := daemons.RestoreUnitFile(ctx, tx, unit); err != nil {
				return err
			}
			return daemons.Run(ctx, tx, service.Enable, unit)
		},
	}
	return check.Repair{Steps: append([]plan.Step{step}, startService(setup, unit).Steps...)}
}

// RestartSteps returns the steps that restart the running daemons, which still have the old modules in memory.
func (setup *Setup) RestartSteps() []plan.Step {
	var steps []plan.Step
	for _, unit := range setup.units {
		if setup.statuses[unit.ID()].Running {
			steps = append(steps, restartService(setup, unit).Steps...)
		}
	}
	return steps
}
