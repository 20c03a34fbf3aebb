package service

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/saltconf"
)

// rcd is FreeBSD's rc.d. Its plain start, stop and status exit 0 and do nothing
// for a service that is not enabled, so only their "one" forms are used.
type rcd struct{ host *host.Host }

const rcDir = "/usr/local/etc/rc.d/"

func rcName(name string) string { return strings.ReplaceAll(name, "-", "_") }

func (rcd) Name() string { return "rc.d" }

func (rcd) Command(op Op, name string) []string {
	switch op {
	case Enable:
		return []string{"sysrc", rcName(name) + "_enable=YES"}
	case Disable:
		return []string{"sysrc", rcName(name) + "_enable=NO"}
	case Start, Stop, Restart:
		return []string{"service", rcName(name), "one" + string(op)}
	}
	return nil
}

var runningAs = regexp.MustCompile(`is running as pid (\d+)`)

func (r rcd) Status(ctx context.Context, name string) Status {
	path := rcDir + rcName(name)
	if !r.host.Exists(path) {
		return Status{}
	}
	status := Status{Exists: true, UnitPath: path, Program: scriptProgram(r.host, path, "/usr/local/bin/"+name)}
	_, err := query(ctx, r.host, "service", rcName(name), "enabled")
	status.Enabled = err == nil
	result, err := query(ctx, r.host, "service", rcName(name), "onestatus")
	if result.Err != nil {
		status.Err = err
		return status
	}
	if status.Running = err == nil; !status.Running {
		// A daemon that stops in good order takes its pidfile away.
		status.Failed = r.host.Exists(saltconf.ReadUnit(r.host, salt.ConfigDir("freebsd"), unitOf(name)).PIDFile())
	} else if m := runningAs.FindStringSubmatch(result.Stdout); m != nil {
		status.PID, _ = strconv.Atoi(m[1])
		age, _ := query(ctx, r.host, "ps", "-o", "etimes=", "-p", m[1])
		if seconds, err := strconv.Atoi(strings.TrimSpace(age.Stdout)); err == nil {
			status.Since = time.Now().Add(-time.Duration(seconds) * time.Second)
		}
	}
	return status
}

// scriptProgram returns the "command" of an init script, unless it is computed.
func scriptProgram(h *host.Host, path, usual string) string {
	command := lookup(readAssignments(h, path), "command")
	if strings.ContainsAny(command, "$`") {
		return usual
	}
	return cmp.Or(command, usual)
}

func (r rcd) LastLines(ctx context.Context, name string, n int) []string {
	return LogLines(r.host, r.Status(ctx, name), "freebsd", name, n)
}

// Unit is for a venv: the port has scripts of its own. rc.subr knows the process
// by its pidfile and by the interpreter on the launcher's first line.
func (rcd) Unit(role, program string) (string, []byte) {
	name := rcName(salt.Program(role))
	return rcDir + name, fmt.Appendf(nil, `#!/bin/sh
%[1]s

# PROVIDE: %[2]s
# REQUIRE: LOGIN
# KEYWORD: shutdown

. /etc/rc.subr

name=%[2]s
rcvar=%[2]s_enable
load_rc_config "$name"
: "${%[2]s_enable:=NO}"

command=%[3]s
command_args='-c %[4]s -d'
command_interpreter=$(sed -n '1s/^#! *\([^ ]*\).*/\1/p' "$command")
pidfile=/var/run/salt-%[5]s.pid
export PATH=%[6]s

run_rc_command "$1"
`, signature, name, shellWord(program), salt.ConfigDir("freebsd"), role, host.SystemPath)
}
