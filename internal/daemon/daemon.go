// Package daemon starts, restarts and unmasks Salt's daemons, observes how far each has come, waits for proof that it
// works, and gathers the last words of one that has failed. Installs and the doctor both use it.
package daemon

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/plan"
	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/saltconf"
	"github.com/saltup/saltup/internal/service"
	"github.com/saltup/saltup/internal/text"
)

// Supervisor controls the daemons of one machine through its init system. It is not safe for concurrent use.
type Supervisor struct {
	Host *host.Host
	Init service.Manager
	// ConfigDir is Salt's configuration directory.
	ConfigDir string
	// Image is set for the files of a machine that is not running. Every status is then the zero one.
	Image bool

	readings map[salt.Unit]reading
	launches map[salt.Unit]launch
}

// launch is a start that this Supervisor has made.
type launch struct {
	// at is when the command was given, and returned is when it ended.
	at, returned time.Time
	// replacedPID is the process that ran before, or 0.
	replacedPID int
}

// reading is a status, and the time at which the init system gave it.
type reading struct {
	status service.Status
	at     time.Time
	// observation is nil until it is asked for.
	observation *Observation
}

// readingLife lets several steps in a row share one question to the init system.
// It is short enough that the question is asked again after a person has read the plan.
const readingLife = 3 * time.Second

// Status returns a unit's status, which may be a few seconds old unless Refresh was called.
func (s *Supervisor) Status(ctx context.Context, unit salt.Unit) service.Status {
	if s.Image {
		return service.Status{}
	}
	if s.readings == nil {
		s.readings = map[salt.Unit]reading{}
	}
	if time.Since(s.readings[unit].at) > readingLife {
		s.readings[unit] = reading{status: s.Init.Status(ctx, unit.Name()), at: time.Now()}
	}
	return s.readings[unit].status
}

// Observe returns how far a daemon has come. The answer may be as old as that of Status.
func (s *Supervisor) Observe(ctx context.Context, unit salt.Unit) Observation {
	status := s.Status(ctx, unit)
	last := s.readings[unit]
	if last.observation == nil {
		last.observation = new(Observe(ctx, s.Host, s.Init, unit, status))
		if !s.Image {
			s.readings[unit] = last
		}
	}
	return *last.observation
}

// Refresh makes Status ask the init system again. Call it after anything else may have changed a daemon.
func (s *Supervisor) Refresh() { clear(s.readings) }

// Command returns the init system's command for op, or nil if it has none.
func (s *Supervisor) Command(op service.Op, unit salt.Unit) []string {
	return s.Init.Command(op, unit.Name())
}

// Run runs the init system's command for op, if it has one.
func (s *Supervisor) Run(ctx context.Context, tx *plan.Tx, op service.Op, unit salt.Unit) error {
	if (op == service.Stop || op == service.Restart) && s.Status(ctx, unit).Unseen {
		// Its script cannot stop this daemon, and would start a second one beside it.
		for _, command := range service.UnseenStopCommands(s.Status(ctx, unit)) {
			if err := s.run(ctx, tx, command); err != nil {
				return err
			}
		}
		if op == service.Stop {
			return nil
		}
	}
	err := s.run(ctx, tx, s.Command(op, unit))
	// rc.subr exits 0 even when it could not write the setting.
	if err == nil && op == service.Enable && service.OSOf(s.Init) == "freebsd" && !s.Status(ctx, unit).Enabled {
		return fmt.Errorf("`%s` has not enabled %s: check that /etc/rc.conf can be written, and what rc.conf.d sets",
			text.Command(s.Command(op, unit)...), unit.Name())
	}
	return err
}

// Reload makes the init system read its unit files again.
func (s *Supervisor) Reload(ctx context.Context, tx *plan.Tx) error {
	return s.run(ctx, tx, s.Init.Command(service.Reload, ""))
}

func (s *Supervisor) run(ctx context.Context, tx *plan.Tx, command []string) error {
	if command == nil {
		return nil
	}
	defer s.Refresh()
	_, err := tx.Run(ctx, host.Cmd{Args: command})
	return err
}

// HasNoWork reports whether a daemon lacks the settings without which it exits at
// once, as salt-api does when no interface is configured. That exit is no failure.
func (s *Supervisor) HasNoWork(unit salt.Unit) bool {
	role := salt.RoleNamed(unit.Role)
	if len(role.WorkSettings) == 0 {
		return false
	}
	config := saltconf.Read(s.Host, s.ConfigDir, role.ConfigRole)
	return !slices.ContainsFunc(role.WorkSettings, func(key string) bool {
		_, set := config.Get(key)
		return set
	})
}
