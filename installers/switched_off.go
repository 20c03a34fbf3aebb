package installers

import (
	"context"
	"fmt"
	"slices"

	"github.com/saltup/saltup/internal/daemon"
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

// staysOff reports whether the user has switched a daemon off, and this run must leave it so.
func (s *services) staysOff(ctx context.Context, unit salt.Unit) bool {
	if slices.Contains(s.req.Roles, unit.Role) || slices.Contains(s.roles.switchedOn, unit) || s.draft.restarts.enablePending[unit.ID()] {
		return false
	}
	status := s.statusAtBoot(ctx, unit)
	// If saltup or the package had enabled the daemon, only the user can have disabled it.
	wasEnabled := slices.Contains(s.previous.Roles, unit.Role) || unit.Instance != "" || s.packaging.enablesDaemons
	return isSwitchedOff(status) && (status.Masked || wasEnabled || hasBeenUsed(s.h, s.config(unit.Role)))
}

// hasBeenUsed tells a daemon that someone has switched off from one that a package
// has left off and nobody has set up. A daemon makes its key when it first starts.
func hasBeenUsed(h *host.Host, config *saltconf.Config) bool {
	keys, _ := h.ReadDir(config.PKIDir())
	return len(keys) > 0 || config.Masterless()
}

// noteSwitchedOff tells the user why a daemon is left as it is, and how to change that.
func (s *services) noteSwitchedOff(unit salt.Unit, status service.Status) {
	state := "disabled, and stays so"
	switch {
	case status.Masked && status.Running:
		state = "masked, so it is not restarted and runs its old code"
	case status.Masked:
		state = "masked, and stays so"
	}
	s.draft.note("%s is %s. Request.Roles %s enables and starts it.", unit.Name(), state, unit.Role)
}

// switchOffAgain undoes what a package's scripts did to a daemon that was switched
// off. before is the daemon's status before the package manager ran.
func switchOffAgain(ctx context.Context, tx *plan.Tx, daemons *daemon.Supervisor, unit salt.Unit, before service.Status) (err error) {
	now := daemons.Status(ctx, unit)
	if now.Enabled {
		err = daemons.Run(ctx, tx, service.Disable, unit)
	}
	if err == nil && (now.Running || now.Starting) && !before.Running && !before.Starting {
		err = daemons.Run(ctx, tx, service.Stop, unit)
	}
	if err != nil {
		return fmt.Errorf("the package's scripts switched %s on, and it cannot be switched off again: %w", unit.Name(), err)
	}
	return nil
}
