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

// addOfflineServices is for an image, or a container with no init system. The
// units are written and enabled as files, for a systemd that boots it later.
func (j *job) addOfflineServices(ctx context.Context, daemons []string) {
	systemd := service.For(j.h, "systemd")
	for _, role := range daemons {
		program := j.launcher(salt.Program(role))
		if j.Method != salt.Package && !j.req.ConfigOnly && (j.isImage() || j.h.Exists("/etc/systemd/system")) {
			path, data := systemd.Unit(role, program)
			link := filepath.Join(filepath.Dir(path), "multi-user.target.wants", filepath.Base(path))
			j.add(plan.Step{
				Title: "Write and enable the service of " + salt.Program(role), Details: []string{path},
				Done: func(context.Context) bool {
					return j.settled(path, data) && (j.h.Occupied(link) || j.receipt.Files[link] != "")
				},
				Apply: func(_ context.Context, tx *plan.Tx) error {
					if !j.settled(path, data) {
						if err := tx.WriteFile(path, data, service.Mode(data)); err != nil {
							return err
						}
					}
					return tx.Symlink(path, link)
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
