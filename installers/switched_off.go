package installers

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/plan"
	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/saltconf"
	"github.com/saltup/saltup/internal/service"
)

// A daemon that the user has disabled or masked is "switched off". Only a request
// that names its role enables or starts it.

// isSwitchedOff reports whether a service is there and will not start at boot.
func isSwitchedOff(status service.Status) bool {
	return status.Masked || (status.Exists && !status.Enabled)
}

// hasBeenUsed tells a daemon that someone has switched off from one that a package
// has left off and nobody has set up. A daemon makes its key when it first starts.
func hasBeenUsed(h *host.Host, config *saltconf.Config) bool {
	keys, _ := h.ReadDir(config.PKIDir())
	return len(keys) > 0 || config.Masterless()
}

// switchedOffRoles returns those of the job's daemons that this run must leave off.
func switchedOffRoles(ctx context.Context, j *job) []string {
	if j.found.method == "" && j.previous.Method == "" {
		return nil
	}
	return slices.DeleteFunc(onlyDaemons(j.roles), func(role string) bool {
		if slices.Contains(j.req.Roles, role) || j.daemons.enableOwed[role] {
			return true
		}
		status := j.serviceAtBoot(ctx, role)
		// Debian's packages enable their daemons, so there a disabled one is always the user's doing.
		deliberate := status.Masked || slices.Contains(j.previous.Roles, role) || j.platform.PackageManager == "apt"
		return !isSwitchedOff(status) || (!deliberate && !hasBeenUsed(j.h, j.config(role)))
	})
}

// serviceAtBoot is the status of a daemon's service. Where no init system runs, it
// is read from the files that a later systemd will go by.
func (j *job) serviceAtBoot(ctx context.Context, role string) service.Status {
	if j.services.Name() != "none" && !j.isImage() {
		return j.status(ctx, role)
	}
	path, _ := service.For(j.h, "systemd").Unit(role, "")
	return service.Status{Exists: j.h.Occupied(path), Enabled: j.h.Occupied(bootLink(path)), Masked: j.h.Readlink(path) == "/dev/null"}
}

// bootLink returns the link by which systemd starts a unit at boot.
func bootLink(unitPath string) string {
	return filepath.Join(filepath.Dir(unitPath), "multi-user.target.wants", filepath.Base(unitPath))
}

// switchedOffNote tells the user why a daemon is left as it is, and how to change that.
func switchedOffNote(role string, status service.Status) string {
	state := "disabled, and stays so"
	switch {
	case status.Masked && status.Running:
		state = "masked, so it is not restarted and runs its old code"
	case status.Masked:
		state = "masked, and stays so"
	}
	return fmt.Sprintf("%s is %s. --role %s enables and starts it.", salt.Program(role), state, role)
}

// switchOffAgain undoes what a package's scripts did to a daemon that was switched
// off. before is its status before the package manager ran, and now the one after.
func switchOffAgain(ctx context.Context, tx *plan.Tx, services service.Manager, role string, before, now service.Status) error {
	var ops []service.Op
	if now.Enabled {
		ops = append(ops, service.Disable)
	}
	if (now.Running || now.Starting) && !before.Running && !before.Starting {
		ops = append(ops, service.Stop)
	}
	for _, op := range ops {
		command := services.Command(op, salt.Program(role))
		if command == nil {
			continue
		}
		if _, err := tx.Run(ctx, host.Cmd{Args: command}); err != nil {
			return fmt.Errorf("the package's scripts switched %s on, and it cannot be switched off again: %w", salt.Program(role), err)
		}
	}
	return nil
}
