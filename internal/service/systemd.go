package service

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kballard/go-shellquote"
	"golang.org/x/sys/unix"

	"github.com/saltup/saltup/internal/host"
)

type systemd struct{ host *host.Host }

func (systemd) Name() string { return "systemd" }

func (systemd) Command(op Op, name string) []string {
	switch op {
	case Reload:
		return []string{"systemctl", "daemon-reload"}
	case StopIfRunning:
		op = Stop
	}
	return []string{"systemctl", string(op), name}
}

const shown = "LoadState,UnitFileState,ActiveState,SubState,Result,MainPID,NRestarts,ExecMainCode,ExecMainStatus," +
	"ExecMainStartTimestamp,ExecMainStartTimestampMonotonic,ExecStart,User,Environment,EnvironmentFiles," +
	"FragmentPath,DropInPaths,NeedDaemonReload"

func (s systemd) Status(ctx context.Context, name string) Status {
	result, err := query(ctx, s.host, "systemctl", "show", "--property="+shown, name+".service")
	if err != nil {
		return Status{Err: err}
	}
	p := parseProperties(result.Stdout)
	load, active := p.first("LoadState"), p.first("ActiveState")
	waiting := strings.HasPrefix(p.first("SubState"), "auto-restart")
	status := Status{
		Exists:  load != "" && load != "not-found",
		Enabled: p.first("UnitFileState") == "enabled",
		// A unit that was masked since the last reload is still loaded.
		Masked:   load == "masked" || strings.HasPrefix(p.first("UnitFileState"), "masked"),
		Running:  (active == "active" || active == "reloading") && p.first("SubState") != "exited",
		Starting: active == "activating" && !waiting,
		Failed:   active == "failed" || waiting,
		PID:      p.number("MainPID"),
		Since:    p.started(),
		Restarts: p.number("NRestarts"),
		User:     p.first("User"),
		Env:      s.environment(p),
		UnitPath: p.first("FragmentPath"),
		DropIns:  words(p.first("DropInPaths")),
		Outdated: p.first("NeedDaemonReload") == "yes",
	}
	status.Program, status.Args = parseExec(p.first("ExecStart"))
	if status.Failed {
		status.Exit = p.exit()
	}
	return status
}

func (s systemd) LastLines(ctx context.Context, name string, n int) []string {
	_, last := lastStart(s.journal(ctx, name))
	if lines := ownLines(last); len(lines) > 0 {
		return lastOf(lines, n)
	}
	return LogLines(s.host, s.Status(ctx, name), "linux", name, n)
}

// environment is in systemd's order: the files override Environment=.
func (s systemd) environment(p properties) []string {
	env := words(p.first("Environment"))
	for _, entry := range p["EnvironmentFiles"] {
		if pattern, _, _ := strings.Cut(entry, " (ignore_errors="); pattern != "" {
			for _, path := range s.host.Glob(pattern) {
				env = append(env, readAssignments(s.host, path)...)
			}
		}
	}
	return env
}

// properties is the output of `systemctl show`, which repeats some names.
type properties map[string][]string

func parseProperties(output string) properties {
	p := properties{}
	for line := range strings.Lines(output) {
		if name, value, ok := strings.Cut(strings.TrimRight(line, "\n"), "="); ok {
			p[name] = append(p[name], value)
		}
	}
	return p
}

func (p properties) first(name string) string {
	if len(p[name]) == 0 {
		return ""
	}
	return p[name][0]
}

func (p properties) number(name string) int {
	n, _ := strconv.Atoi(p.first(name))
	return n
}

// started takes the second from the wall clock, and the rest from the monotonic
// one unless the two have drifted apart.
func (p properties) started() time.Time {
	second, err := time.Parse("Mon 2006-01-02 15:04:05 MST", p.first("ExecMainStartTimestamp"))
	if err != nil {
		return time.Time{}
	}
	var now unix.Timespec
	micros, err := strconv.ParseInt(p.first("ExecMainStartTimestampMonotonic"), 10, 64)
	if err != nil || unix.ClockGettime(unix.CLOCK_MONOTONIC, &now) != nil {
		return second
	}
	exact := time.Now().Add(time.Duration(micros*1000 - now.Nano())).Round(0)
	if exact.Sub(second).Abs() > 2*time.Second {
		return second
	}
	return exact
}

func (p properties) exit() string {
	const killed, dumped = 2, 3 // si_code in waitid(2)
	switch result, code, status := p.first("Result"), p.number("ExecMainCode"), p.number("ExecMainStatus"); {
	case result == "timeout":
		return "a time-out"
	case result == "oom-kill":
		return "a kill for lack of memory"
	case code == killed || code == dumped:
		return "signal " + strconv.Itoa(status)
	case code != 0:
		return "exit status " + strconv.Itoa(status)
	default:
		return "the result " + result
	}
}

// parseExec reads "{ path=/usr/bin/x ; argv[]=/usr/bin/x -a ; ignore_errors=no ; … }".
// systemd does not quote the arguments there.
func parseExec(value string) (program string, args []string) {
	program, rest, _ := strings.Cut(strings.TrimPrefix(value, "{ path="), " ; argv[]=")
	argv, _, _ := strings.Cut(rest, " ; ignore_errors=")
	if after, ok := strings.CutPrefix(argv, program); ok {
		return program, slices.Collect(strings.FieldsSeq(after))
	}
	_, after, _ := strings.Cut(argv, " ")
	return program, slices.Collect(strings.FieldsSeq(after))
}

// words splits a list that is quoted as in a shell.
func words(s string) []string {
	list, err := shellquote.Split(s)
	if err != nil {
		list = strings.Fields(s)
	}
	if len(list) == 0 {
		return nil
	}
	return list
}
