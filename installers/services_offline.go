package installers

import (
	"context"
	"path/filepath"
	"slices"

	"github.com/saltup/saltup/internal/plan"
	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/service"
	"github.com/saltup/saltup/internal/text"
)

// addWithoutInit is for an image, or for a container in which no init system runs. Nothing is
// started. The units are written and enabled as files, for a systemd that may boot the machine later.
func (s *services) addWithoutInit(ctx context.Context) {
	writesUnits := !s.method.layout().packaged && !s.req.ConfigOnly && (s.image || s.h.Exists("/etc/systemd/system"))
	for _, unit := range s.roles.units(s.roles.all) {
		if s.isOff(unit) {
			s.noteSwitchedOff(unit, s.statusAtBoot(ctx, unit))
		} else if writesUnits {
			s.addUnitFileAndLink(unit)
		}
		switch {
		case s.image || !slices.Contains(s.roles.asked, unit.Role):
		case s.daemons.Status(ctx, unit).Running:
			s.draft.warn("%s runs without an init system, so saltup cannot restart it: do that yourself if this run changes anything.",
				unit.Name())
		default:
			s.draft.Next = append(s.draft.Next, text.Command(s.daemons.Command(service.Start, unit)...))
		}
	}
	if len(s.draft.Next) > 0 {
		s.draft.note("No init system is running, so nothing is started. To start Salt, run: %s", text.List(s.draft.Next, "and"))
	}
}

func (s *services) addUnitFileAndLink(unit salt.Unit) {
	path, data := service.For(s.h, "systemd").Unit(unit.Role, s.method.launcher(salt.Program(unit.Role)))
	s.draft.add(plan.Step{
		Title: "Write and enable the service of " + unit.Name(), Details: []string{path},
		Done: func(ctx context.Context) bool {
			return s.isWritten(path, data) && s.h.Occupied(bootLink(path, unit)) && !s.statusAtBoot(ctx, unit).Masked
		},
		Apply: func(ctx context.Context, tx *plan.Tx) error {
			// The link comes first. After a kill, a unit without its link would look like one that the user has disabled.
			if err := tx.Symlink(path, bootLink(path, unit)); err != nil {
				return err
			}
			if s.statusAtBoot(ctx, unit).Masked {
				if err := tx.Remove(path); err != nil {
					return err
				}
			} else if s.isWritten(path, data) {
				return nil
			}
			return tx.WriteFile(path, data, service.Mode(data))
		},
	})
}

// statusAtBoot is the status of a daemon's service. Where no init system runs, it is read from the files that systemd would go by.
func (s *services) statusAtBoot(ctx context.Context, unit salt.Unit) service.Status {
	if s.hasInit() && !s.image {
		return s.daemons.Status(ctx, unit)
	}
	path, _ := service.For(s.h, "systemd").Unit(unit.Role, "")
	return service.Status{
		Exists: s.h.Occupied(path), Enabled: s.h.Occupied(bootLink(path, unit)), Masked: s.h.Readlink(path) == "/dev/null",
	}
}

// bootLink returns the link by which systemd starts a unit at boot.
func bootLink(unitPath string, unit salt.Unit) string {
	return filepath.Join(filepath.Dir(unitPath), "multi-user.target.wants", unit.Name()+".service")
}
