package doctor

import (
	"context"
	"strings"

	"github.com/saltup/saltup/internal/daemon"
	"github.com/saltup/saltup/internal/plan"
	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/service"
)

func supervisorOf(f *facts, role string) *daemon.Supervisor {
	return &daemon.Supervisor{Host: f.host, Init: f.services, ConfigDir: f.saltConfig(role).Dir}
}

// startService starts a daemon. If it does not come up, the step still succeeds, because
// a failure would undo the repairs before it. The next diagnosis reports the daemon.
func startService(f *facts, name string) repair {
	restart := f.services.Command(service.Restart, name)
	if restart == nil {
		return repair{}
	}
	unit := salt.Unit{Role: strings.TrimPrefix(name, "salt-")}
	return repair{steps: []plan.Step{{
		Title:    "Start " + name,
		Commands: [][]string{restart},
		Done:     func(ctx context.Context) bool { return f.services.Status(ctx, name).Running },
		Apply: func(ctx context.Context, tx *plan.Tx) error {
			daemons := supervisorOf(f, unit.Role)
			if daemons.Start(ctx, tx, service.Restart, unit) != nil || daemons.Watch(ctx, daemon.DefaultSettle, unit) != nil {
				tx.Notify(name + " did not stay up")
			}
			return ctx.Err()
		},
	}}}
}

// unmaskService also writes the unit again where the mask has taken its place.
func unmaskService(f *facts, d saltDaemon) repair {
	daemons, unit := supervisorOf(f, d.role), salt.Unit{Role: d.role}
	step := plan.Step{
		Title:    "Unmask " + d.name,
		Commands: append(daemons.UnmaskCommands(unit), daemons.Command(service.Enable, unit)),
		Done:     func(ctx context.Context) bool { return !f.services.Status(ctx, d.name).Masked },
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
	return repair{steps: append([]plan.Step{step}, startService(f, d.name).steps...)}
}
