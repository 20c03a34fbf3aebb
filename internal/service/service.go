// Package service asks an init system about Salt's daemons, and knows the
// commands and files that run them. A daemon is named as its program is, such
// as "salt-minion", on every system.
package service

import (
	"context"
	"strings"
	"time"

	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/salt"
)

// Op is something to do to a service.
type Op string

// The operations.
const (
	Enable  Op = "enable"
	Disable Op = "disable"
	Start   Op = "start"
	Stop    Op = "stop"
	// StopIfRunning is Stop, but is no failure for a service that is stopped. An undo needs that.
	StopIfRunning Op = "stop-if-running"
	// Restart also starts a service that is stopped.
	Restart Op = "restart"
	Unmask  Op = "unmask"
	// Reload makes the init system read its unit files again. It ignores the name.
	Reload Op = "reload"
	// ResetFailed forgets a service's failures, and so lifts a limit on its starts.
	ResetFailed Op = "reset-failed"
)

// Status is what is known of a service. The zero value is one that does not exist.
type Status struct {
	// Exists is whether it has a unit or a script. With no init system, it is
	// whether the daemon runs.
	Exists  bool
	Enabled bool
	Masked  bool
	Running bool
	// Unseen is whether it runs although its rc.d script calls it stopped. That script can then neither stop nor restart it.
	Unseen bool
	// Starting is whether it has been started and has not yet reported ready.
	Starting bool
	// Failed is whether it died, also while it waits to be started again.
	Failed bool
	// Exit says how a failed service ended, such as "exit status 1".
	Exit string
	// PID is 0 unless it runs or is starting.
	PID int
	// Since is the time of its last start, if known. Two readings may differ by
	// a few milliseconds: compare PIDs to tell whether it is the same process.
	Since time.Time
	// Restarts counts the times that the init system has started it again.
	Restarts int
	// Program is what it runs, and Args are the arguments after that.
	Program string
	Args    []string
	// User is the account that it is started as, or "" for root. Salt's own
	// "user" setting applies after that.
	User string
	// Env is what the service adds to its environment, as NAME=value.
	Env []string
	// UnitPath is its unit file or script, and DropIns are the files that amend it.
	UnitPath string
	DropIns  []string
	// Outdated is whether those have changed since the init system read them.
	Outdated bool
	// Err says why the init system could not be asked.
	Err error
}

// Manager is an init system.
type Manager interface {
	// Name is "systemd", "rc.d", "openrc" or "none".
	Name() string
	Status(ctx context.Context, name string) Status
	// Command returns the command for op, or nil where this system has none.
	// For "none" there is only Start, which is for a person to run.
	Command(op Op, name string) []string
	// LastLines returns at most n of the lines that the daemon has written since
	// its last start, fit to show.
	LastLines(ctx context.Context, name string, n int) []string
	// Unit returns the file that makes program the service of a role, or "" and
	// nil for "none". Mode gives the mode to write it with.
	Unit(role, program string) (path string, data []byte)
}

// For returns the manager of an init system, by the name that detect gives it.
func For(h *host.Host, init string) Manager {
	switch init {
	case "systemd":
		return systemd{h}
	case "rc.d":
		return rcd{h}
	case "openrc":
		return openrc{h}
	}
	return none{h}
}

// OSOf returns the operating system, which decides how processes and sockets are listed. Only FreeBSD has rc.d.
func OSOf(m Manager) string {
	if m.Name() == "rc.d" {
		return "freebsd"
	}
	return "linux"
}

// unitOf is the reverse of salt.Unit.Name.
func unitOf(name string) salt.Unit {
	role, instance, _ := strings.Cut(strings.TrimPrefix(name, "salt-"), "@")
	return salt.Unit{Role: role, Instance: instance}
}

// queryTimeout ends the wait for an init system that hangs.
const queryTimeout = 10 * time.Second

// query runs a command that changes nothing, in a known language and time zone.
func query(ctx context.Context, h *host.Host, args ...string) (host.Result, error) {
	return h.Run(ctx, host.Cmd{Args: args, Env: []string{"LC_ALL=C", "TZ=UTC", "SYSTEMD_COLORS=0"}, Timeout: queryTimeout})
}
