package service

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/salt"
)

// openrc is the init system of Alpine, Artix and Gentoo.
type openrc struct{ host *host.Host }

func (openrc) Name() string { return "openrc" }

func (openrc) Command(op Op, name string) []string {
	switch op {
	case Enable:
		return []string{"rc-update", "add", name, "default"}
	case Disable:
		return []string{"rc-update", "del", name, "default"}
	case StopIfRunning:
		return []string{"rc-service", name, "stop"}
	case Start, Stop, Restart:
		return []string{"rc-service", name, string(op)}
	}
	return nil
}

// Exit statuses of `rc-service NAME status`.
const (
	openrcStarting = 8
	openrcCrashed  = 32
)

func (o openrc) Status(ctx context.Context, name string) Status {
	path := "/etc/init.d/" + name
	if !o.host.Exists(path) {
		return Status{}
	}
	status := Status{
		Exists:   true,
		Enabled:  len(o.host.Glob("/etc/runlevels/*/"+name)) > 0,
		Program:  scriptProgram(o.host, path, o.host.LookPath(name)),
		UnitPath: path,
	}
	result, err := query(ctx, o.host, "rc-service", name, "status")
	if result.Err != nil {
		status.Err = err
		return status
	}
	status.Running, status.Starting, status.Failed = err == nil, result.Code == openrcStarting, result.Code == openrcCrashed
	if !status.Running {
		return status
	}
	if process, ok := o.process(ctx, name); ok {
		status.PID, status.Since, status.Args, status.User = process.PID, process.Since, process.Args, process.User
	} else if o.host.Exists("/proc/1") {
		// With dpkg's start-stop-daemon, OpenRC never learns of a crash. A user from
		// whom other processes are hidden does not see the first one either.
		status.Running, status.Failed = false, true
	}
	return status
}

// process prefers the process in the daemon's pidfile. A job that has outlived an earlier minion has the same command line.
func (o openrc) process(ctx context.Context, name string) (Process, bool) {
	all := FindAllProcesses(ctx, o.host, "linux", name)
	if len(all) == 0 {
		return Process{}, false
	}
	pid, _ := strconv.Atoi(strings.TrimSpace(o.host.ReadText(usualPIDFile(unitOf(name).Role))))
	return all[max(0, slices.IndexFunc(all, func(p Process) bool { return p.PID == pid }))], true
}

func (o openrc) LastLines(ctx context.Context, name string, n int) []string {
	return LogLines(o.host, o.Status(ctx, name), "linux", name, n)
}

// Unit lets Salt go into the background itself, so that a daemon that cannot
// import or read its configuration fails the start, and says why.
func (openrc) Unit(role, program string) (string, []byte) {
	name, after := salt.Program(role), "firewall"
	if role != salt.Master {
		after += " salt-master"
	}
	return "/etc/init.d/" + name, fmt.Appendf(nil, `#!/sbin/openrc-run
%s

description='Salt %s'
command=%s
: "${pidfile:=%s}"
command_args="-d --pid-file=$pidfile"

depend() {
	use net dns logger
	after %s
}

# By the pidfile alone: the process is an interpreter, not $command.
stop() {
	ebegin "Stopping $RC_SVCNAME"
	start-stop-daemon --stop --oknodo --retry 20 --pidfile "$pidfile"
	eend $?
}
`, signature, role, shellWord(program), usualPIDFile(role), after)
}
