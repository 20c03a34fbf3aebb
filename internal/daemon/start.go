package daemon

import (
	"context"
	"path/filepath"
	"time"

	"github.com/saltup/saltup/internal/plan"
	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/service"
)

// StartOp returns the operation that makes a daemon run on the present files.
func StartOp(running bool) service.Op {
	if running {
		return service.Restart
	}
	return service.Start
}

// Start runs op, which is service.Start or service.Restart, with all that a start needs
// before and after it. The error is a *Failure when the daemon did not start.
func (s *Supervisor) Start(ctx context.Context, tx *plan.Tx, op service.Op, unit salt.Unit) error {
	status := s.Status(ctx, unit)
	if status.Outdated {
		if err := s.Reload(ctx, tx); err != nil {
			return err
		}
	}
	if status.Failed || status.Running {
		// The unit may have reached systemd's limit on starts. If this reset fails, the start says why.
		_ = s.Run(ctx, tx, service.ResetFailed, unit)
	}
	if status.Failed && s.Init.Name() == "openrc" {
		// OpenRC counts a daemon that has crashed as started, and so would do nothing for a start.
		op = service.Restart
	}
	began := time.Now()
	err := s.Run(ctx, tx, op, unit)
	if s.launches == nil {
		s.launches = map[salt.Unit]launch{}
	}
	s.launches[unit] = launch{at: began, returned: time.Now(), replacedPID: status.PID}
	switch {
	case s.HasNoWork(unit):
	case err != nil:
		return s.Failure(ctx, unit, "did not start", err)
	case s.Init.Name() != "systemd":
		s.awaitPIDFile(ctx, unit)
	}
	return nil
}

const pidFileTimeout = 10 * time.Second

// awaitPIDFile waits until the init system sees a daemon that it has just started.
// Salt detaches first and writes its pidfile later, and until then rc.d calls it stopped.
func (s *Supervisor) awaitPIDFile(ctx context.Context, unit salt.Unit) {
	for end := time.Now().Add(pidFileTimeout); ctx.Err() == nil && time.Now().Before(end); time.Sleep(pollInterval) {
		if s.Refresh(); s.Status(ctx, unit).Running {
			return
		}
	}
}

// UnmaskCommands returns the commands that lift a unit's masks. systemd keeps a
// mask that lasts until the next boot apart from a permanent one, and a unit may have both.
func (s *Supervisor) UnmaskCommands(unit salt.Unit) [][]string {
	var commands [][]string
	for _, flags := range s.maskFlags(unit) {
		commands = append(commands, append(s.Command(service.Unmask, unit), flags...))
	}
	return commands
}

// maskFlags returns, for each mask of a unit, the flags by which systemctl addresses it.
func (s *Supervisor) maskFlags(unit salt.Unit) [][]string {
	// systemd takes a link to /dev/null for a mask, and an empty file too. Any other file there is a unit.
	isMask := func(top string) bool {
		path := top + "/systemd/system/" + unit.Name() + ".service"
		info, err := s.Host.Stat(path)
		return s.Host.Readlink(path) == "/dev/null" || (err == nil && info.Size() == 0)
	}
	switch {
	case !isMask("/run"):
		return [][]string{nil}
	case isMask("/etc"):
		return [][]string{nil, {"--runtime"}}
	}
	return [][]string{{"--runtime"}}
}

// Unmask lifts a unit's masks. If the run fails later, they are put back, unless the daemon is running: the undo must
// then restart it on the old files, and systemd refuses to restart a masked unit.
func (s *Supervisor) Unmask(ctx context.Context, tx *plan.Tx, unit salt.Unit) error {
	running := s.Status(ctx, unit).Running
	for _, flags := range s.maskFlags(unit) {
		if !running {
			if err := tx.OnUndo(append([]string{"systemctl", "mask", unit.Name()}, flags...)...); err != nil {
				return err
			}
		}
		if err := s.run(ctx, tx, append(s.Command(service.Unmask, unit), flags...)); err != nil {
			return err
		}
	}
	return nil
}

// RestoreUnitFile writes a service for a unit that has none, as when its file was deleted or a mask had taken its place.
func (s *Supervisor) RestoreUnitFile(ctx context.Context, tx *plan.Tx, unit salt.Unit) error {
	program := s.Host.LookPath(salt.Program(unit.Role))
	if program == "" || unit.Instance != "" || s.Status(ctx, unit).Exists {
		return nil
	}
	if target := s.Host.Readlink(program); filepath.Dir(program) == salt.LinkDir && filepath.IsAbs(target) {
		program = target // An install names the launcher itself, and not its link.
	}
	path, data := s.Init.Unit(unit.Role, program)
	tx.Notify("The unit is gone: writing " + path)
	if err := tx.WriteFile(path, data, service.Mode(data)); err != nil {
		return err
	}
	return s.Reload(ctx, tx)
}

// StopAndDisable stops a daemon and keeps it from starting at boot. If the run fails later, it is put back as it was.
func (s *Supervisor) StopAndDisable(ctx context.Context, tx *plan.Tx, unit salt.Unit) error {
	status, undo := s.Status(ctx, unit), []service.Op{service.Reload}
	if status.Enabled {
		undo = append(undo, service.Enable)
	}
	if status.Running || status.Starting {
		undo = append(undo, service.Start)
	}
	for _, op := range undo {
		if err := tx.AfterUndo(s.Command(op, unit)...); err != nil {
			return err
		}
	}
	if status.Running || status.Starting || status.Failed {
		// rc.d reports a failure when it is asked to stop a service that is already stopped.
		if err := s.Run(ctx, tx, service.Stop, unit); err != nil && status.Running {
			return err
		}
	}
	if status.Failed {
		_ = s.Run(ctx, tx, service.ResetFailed, unit) // This only tidies the list of failed units.
	}
	if !status.Enabled {
		return nil
	}
	return s.Run(ctx, tx, service.Disable, unit)
}
