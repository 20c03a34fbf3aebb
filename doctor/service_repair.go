package doctor

import (
	"context"
	"time"

	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/plan"
	"github.com/saltup/saltup/internal/service"
)

// startSettle is how long a daemon that a repair has started gets to die again
// before the next diagnosis. Salt's minion reports ready before its imports.
const startSettle = 2 * time.Second

// startService starts a daemon. One that does not come up is no failure of the
// step, which would undo the repairs before it: the next diagnosis reports it.
func startService(f *facts, name string) repair {
	restart := f.services.Command(service.Restart, name)
	if restart == nil {
		return repair{}
	}
	return repair{steps: []plan.Step{{
		Title:    "Start " + name,
		Commands: [][]string{restart},
		Done:     func(ctx context.Context) bool { return f.services.Status(ctx, name).Running },
		Apply: func(ctx context.Context, tx *plan.Tx) error {
			if reset := f.services.Command(service.ResetFailed, name); reset != nil {
				// It fails only for a unit that has nothing to forget.
				_, _ = f.host.Run(ctx, host.Cmd{Args: reset})
			}
			if _, err := tx.Run(ctx, host.Cmd{Args: restart}); err != nil || !staysUp(ctx, f, name) {
				tx.Notify(name + " did not stay up")
			}
			return ctx.Err()
		},
	}}}
}

func staysUp(ctx context.Context, f *facts, name string) bool {
	for deadline := time.Now().Add(startSettle); time.Now().Before(deadline); {
		select {
		case <-ctx.Done():
			return false
		case <-time.After(startSettle / 8):
		}
		if f.services.Status(ctx, name).Failed {
			return false
		}
	}
	return f.services.Status(ctx, name).Running
}

// unmaskService also writes the unit again where the mask has taken its place.
func unmaskService(f *facts, d saltDaemon) repair {
	unmask, enable := f.services.Command(service.Unmask, d.name), f.services.Command(service.Enable, d.name)
	mask := []string{"systemctl", "mask", d.name}
	if f.host.Occupied("/run/systemd/system/" + d.name + ".service") {
		unmask, mask = append(unmask, "--runtime"), append(mask, "--runtime")
	}
	step := plan.Step{
		Title:    "Unmask " + d.name,
		Commands: [][]string{unmask, enable},
		Done:     func(ctx context.Context) bool { return !f.services.Status(ctx, d.name).Masked },
		Apply: func(ctx context.Context, tx *plan.Tx) error {
			if err := tx.OnUndo(mask...); err != nil {
				return err
			}
			if _, err := tx.Run(ctx, host.Cmd{Args: unmask}); err != nil {
				return err
			}
			if err := restoreUnit(ctx, f, tx, d); err != nil {
				return err
			}
			_, err := tx.Run(ctx, host.Cmd{Args: enable})
			return err
		},
	}
	return repair{steps: append([]plan.Step{step}, startService(f, d.name).steps...)}
}

func restoreUnit(ctx context.Context, f *facts, tx *plan.Tx, d saltDaemon) error {
	program := f.host.LookPath(d.name)
	if program == "" || f.services.Status(ctx, d.name).Exists {
		return nil
	}
	path, data := f.services.Unit(d.role, program)
	tx.Notify("The mask had replaced the unit: writing " + path)
	if err := tx.WriteFile(path, data, service.Mode(data)); err != nil {
		return err
	}
	_, err := tx.Run(ctx, host.Cmd{Args: f.services.Command(service.Reload, d.name)})
	return err
}
