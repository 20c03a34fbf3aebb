package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/salt"
)

// rcd is FreeBSD's rc.d. Its plain start, stop and status exit 0 and do nothing
// for a service that is not enabled, so only their "one" forms are used.
type rcd struct{ host *host.Host }

const rcDir = "/usr/local/etc/rc.d/"

func rcName(name string) string { return strings.ReplaceAll(name, "-", "_") }

func (rcd) Name() string { return "rc.d" }

func (rcd) Command(op Op, name string) []string {
	switch op {
	case Enable, Disable:
		// This changes the setting in the file where it counts. A plain sysrc would write rc.conf, which rc.conf.d overrides.
		return []string{"service", rcName(name), string(op)}
	case StopIfRunning:
		// This is what a shutdown uses. Like onestop, it also stops a service that is not enabled.
		return []string{"service", rcName(name), "faststop"}
	case Start, Stop, Restart:
		return []string{"service", rcName(name), "one" + string(op)}
	}
	return nil
}

// A script that has no pidfile, as the port's for the API and the syndic, names every process of its daemon.
var runningAs = regexp.MustCompile(`is running as pid (\d+(?: \d+)*)`)

var errOthersHidden = errors.New("FreeBSD hides other users' processes here (security.bsd.see_other_uids), " +
	"so only root can tell whether Salt's daemons run")

func (r rcd) Status(ctx context.Context, name string) Status {
	path := rcDir + rcName(name)
	if !r.host.Exists(path) {
		return Status{}
	}
	settings := readRCSettings(r.host, rcName(name))
	status := Status{
		Exists: true, UnitPath: path, Program: cmp.Or(settings.get("program"), scriptProgram(r.host, path, "/usr/local/bin/"+name)),
		Env: settings.environment(r.host),
	}
	if user := settings.get("user"); user != "root" {
		status.User = user
	}
	_, err := query(ctx, r.host, "service", rcName(name), "enabled")
	status.Enabled = err == nil
	result, err := query(ctx, r.host, "service", rcName(name), "onestatus")
	switch {
	case result.Err != nil:
		status.Err = err
	case err == nil:
		status.Running = true
		r.describeFirst(ctx, &status, result.Stdout)
	default:
		r.lookAtPIDFiles(ctx, &status, name, settings)
	}
	return status
}

// describeFirst fills in the process that has started the others which the script has named.
func (r rcd) describeFirst(ctx context.Context, status *Status, answer string) {
	m := runningAs.FindStringSubmatch(answer)
	if m == nil {
		return
	}
	pids := strings.Fields(m[1])
	status.PID, _ = strconv.Atoi(pids[0])
	isNamed := func(pid int) bool { return slices.Contains(pids, strconv.Itoa(pid)) }
	for _, p := range freebsdProcesses(ctx, r.host) {
		if isNamed(p.PID) && !isNamed(p.Parent) {
			status.PID, status.Since = p.PID, p.Since
			return
		}
	}
}

// lookAtPIDFiles tells a daemon that has died from one that only its script cannot find. A daemon that stops in
// good order takes its pidfile away.
func (r rcd) lookAtPIDFiles(ctx context.Context, status *Status, name string, settings rcSettings) {
	files := slices.DeleteFunc(r.pidFiles(name, settings).all(), func(path string) bool { return !r.host.Exists(path) })
	if len(files) == 0 {
		return
	}
	all := freebsdProcesses(ctx, r.host)
	for _, path := range files {
		if p, ok := daemonInPIDFile(r.host, all, path, unitOf(name).Role); ok {
			status.Running, status.Unseen, status.PID, status.Since = true, true, p.PID, p.Since
			return
		}
	}
	if len(all) > 0 && !slices.ContainsFunc(all, func(p Member) bool { return p.uid == "0" }) {
		status.Err = errOthersHidden
		return
	}
	status.Failed = true
}

// scriptProgram returns the "command" of an init script, unless it is computed.
func scriptProgram(h *host.Host, path, usual string) string {
	command := lookup(readAssignments(h, path), "command")
	if isComputed(command) {
		return usual
	}
	return cmp.Or(command, usual)
}

func (r rcd) LastLines(ctx context.Context, name string, n int) []string {
	return LogLines(r.host, r.Status(ctx, name), "freebsd", name, n)
}

// Unit is for a venv: the port has scripts of its own, whose settings in rc.conf this one shares.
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
: "${%[2]s_pidfile:=%[7]s}"
: "${%[2]s_paths:=%[6]s}"

command=%[3]s
pidfile=$%[2]s_pidfile
command_args="-c %[4]s -d --pid-file=$pidfile"
export PATH="$%[2]s_paths"

# rc.subr takes the pidfile's process for the daemon only if the first word of its title is $procname. That word is the
# interpreter's path, until Salt changes its title to one like "python: MultiMinionProcessManager".
if [ -r "$pidfile" ]; then
	title=$(/bin/ps -ww -o command= -p "$(cat "$pidfile")" 2>/dev/null)
	case $title in
	*/salt-%[5]s\ * | python*:\ *) procname=${title%%%%[: ]*} ;;
	esac
fi

run_rc_command "$1"
`, signature, name, shellWord(program), salt.ConfigDir("freebsd"), role, host.SystemPath, usualPIDFile(role))
}
