package installers

import (
	"context"
	"slices"

	"github.com/saltup/saltup/internal/plan"
	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/service"
	"github.com/saltup/saltup/internal/text"
)

// addOfflineServices is for an image, or a container with no init system. The
// units are written and enabled as files, for a systemd that boots it later.
func (j *job) addOfflineServices(ctx context.Context, daemons []string) {
	systemd := service.For(j.h, "systemd")
	for _, role := range daemons {
		program := j.launcher(salt.Program(role))
		if slices.Contains(j.daemons.off, role) {
			j.note("%s", switchedOffNote(role, j.serviceAtBoot(ctx, role)))
		} else if j.Method != salt.Package && !j.req.ConfigOnly && (j.isImage() || j.h.Exists("/etc/systemd/system")) {
			path, data := systemd.Unit(role, program)
			link := bootLink(path)
			j.add(plan.Step{
				Title: "Write and enable the service of " + salt.Program(role), Details: []string{path},
				Done: func(ctx context.Context) bool {
					return j.settled(path, data) && j.h.Occupied(link) && !j.serviceAtBoot(ctx, role).Masked
				},
				Apply: func(ctx context.Context, tx *plan.Tx) error {
					// The link comes first: a unit without one means that the user has disabled it.
					if err := tx.Symlink(path, link); err != nil {
						return err
					}
					if j.serviceAtBoot(ctx, role).Masked {
						if err := tx.Remove(path); err != nil {
							return err
						}
					} else if j.settled(path, data) {
						return nil
					}
					return tx.WriteFile(path, data, service.Mode(data))
				},
			})
		}
		if j.isImage() || !slices.Contains(j.asked, role) {
			continue
		}
		if j.status(ctx, role).Running {
			j.warn("%s runs without an init system, so saltup cannot restart it: do that yourself if this run changes anything.", salt.Program(role))
		} else {
			j.Next = append(j.Next, text.Command(j.command(service.Start, role)...))
		}
	}
	if len(j.Next) > 0 {
		j.note("No init system is running, so nothing is started. To start Salt, run: %s", text.List(j.Next, "and"))
	}
}
