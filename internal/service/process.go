package service

import (
	"context"
	"maps"
	"os/user"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/salt"
)

// Process is a running daemon.
type Process struct {
	PID     int
	Since   time.Time
	Program string
	Args    []string
	// User is "" for root.
	User string
	// Env is empty when the process belongs to another user, and on FreeBSD.
	Env []string

	parent int
}

// FindProcess returns the first process of the daemon of this name, whoever
// started it. A pidfile alone proves nothing, because a killed daemon leaves it behind,
// with a number that a container soon gives out again.
func FindProcess(ctx context.Context, h *host.Host, goos, name string) (Process, bool) {
	if all := FindAllProcesses(ctx, h, goos, name); len(all) > 0 {
		return all[0], true
	}
	return Process{}, false
}

// FindAllProcesses returns the first process of each daemon of this name, in the order of their ids.
func FindAllProcesses(ctx context.Context, h *host.Host, goos, name string) []Process {
	if goos == "freebsd" {
		return firstsOf(freebsdDaemons(ctx, h, unitOf(name)))
	}
	firsts := firstsOf(findProcesses(h, unitOf(name)))
	for i, p := range firsts {
		firsts[i].User = accountName(uidOf(h, p.PID))
		// setproctitle writes over the environment, and leaves blanks there.
		firsts[i].Env = slices.DeleteFunc(procList(h, p.PID, "environ"), func(s string) bool { return !assignment.MatchString(s) })
	}
	return firsts
}

// InFrozenGroup reports whether a process is in a control group that Linux has paused, as `systemctl freeze` does.
// Such a process shows no state of its own for that.
func InFrozenGroup(h *host.Host, pid int) bool {
	_, rest, found := strings.Cut("\n"+procText(h, procPath(pid, "cgroup")), "\n0::")
	group, _, _ := strings.Cut(rest, "\n")
	return found && strings.Contains(procText(h, filepath.Join("/sys/fs/cgroup", group, "cgroup.events")), "frozen 1")
}

// findProcesses returns the processes of a unit by their ids, from Linux's /proc.
func findProcesses(h *host.Host, unit salt.Unit) map[int]Process {
	found := map[int]Process{}
	namespace := h.Readlink("/proc/self/ns/pid")
	entries, _ := h.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		program, args := launcher(procList(h, pid, "cmdline"), salt.Program(unit.Role))
		if program == "" || !isInstance(unit, args) {
			continue
		}
		// The daemons of this machine's containers are not its own.
		if other := h.Readlink(procPath(pid, "ns/pid")); other == "" || other == namespace {
			p := Process{PID: pid, Program: program, Args: args}
			p.parent, p.Since = lineage(h, pid)
			found[pid] = p
		}
	}
	return found
}

// proxyID returns the value of salt-proxy's option --proxyid.
func proxyID(args []string) string {
	for i, arg := range args {
		if id, ok := strings.CutPrefix(arg, "--proxyid="); ok {
			return id
		}
		if arg == "--proxyid" && i+1 < len(args) {
			return args[i+1]
		}
	}
	return ""
}

// isInstance reports whether a daemon with these arguments belongs to a unit. One without an instance stands for all of its role.
func isInstance(unit salt.Unit, args []string) bool {
	return unit.Instance == "" || proxyID(args) == unit.Instance
}

// firstsOf returns the processes that none of the others has started, in the order of their ids.
func firstsOf(found map[int]Process) (firsts []Process) {
	for _, pid := range slices.Sorted(maps.Keys(found)) {
		if _, isWorker := found[found[pid].parent]; !isWorker {
			firsts = append(firsts, found[pid])
		}
	}
	return firsts
}

var interpreter = regexp.MustCompile(`^(?:python[\d.]*t?|platform-python|(?:ba|da)?sh)$`)

// launcher finds the daemon's program in a command line: first, or as the script
// of an interpreter. `less /usr/bin/salt-minion` is no daemon.
func launcher(argv []string, name string) (program string, args []string) {
	if len(argv) == 1 {
		argv = strings.Fields(argv[0]) // setproctitle leaves one string.
	}
	for i, arg := range argv {
		switch base := filepath.Base(arg); {
		case base == name:
			if slices.ContainsFunc(argv[i+1:], func(s string) bool { return strings.HasPrefix(s, "--version") || s == "-V" }) {
				return "", nil
			}
			return arg, argv[i+1:]
		case i == 0 && interpreter.MatchString(base), i > 0 && strings.HasPrefix(arg, "-") && arg != "-c":
		default:
			return "", nil
		}
	}
	return "", nil
}

func procPath(pid int, name string) string { return "/proc/" + strconv.Itoa(pid) + "/" + name }

func procText(h *host.Host, path string) string {
	data, _ := h.ReadFile(path)
	return string(data)
}

func procList(h *host.Host, pid int, name string) []string {
	return strings.FieldsFunc(procText(h, procPath(pid, name)), func(r rune) bool { return r == 0 })
}

// statFields returns the fields of a process's stat file that follow its name, which may hold anything.
func statFields(h *host.Host, pid int) []string {
	stat := procText(h, procPath(pid, "stat"))
	return strings.Fields(stat[strings.LastIndex(stat, ")")+1:])
}

// lineage returns the parent of a process and the time of its start. See proc_pid_stat(5).
func lineage(h *host.Host, pid int) (parent int, since time.Time) {
	const parentField, startField, tick = 1, 19, 10 * time.Millisecond
	fields := statFields(h, pid)
	if len(fields) <= startField {
		return 0, time.Time{}
	}
	parent, _ = strconv.Atoi(fields[parentField])
	ticks, _ := strconv.ParseInt(fields[startField], 10, 64)
	seconds, _, _ := strings.Cut(procText(h, "/proc/uptime"), " ")
	if uptime, err := time.ParseDuration(seconds + "s"); err == nil {
		since = time.Now().Add(time.Duration(ticks)*tick - uptime)
	}
	return parent, since
}

var realUID = regexp.MustCompile(`(?m)^Uid:\s+(\d+)`)

func uidOf(h *host.Host, pid int) string {
	if m := realUID.FindStringSubmatch(procText(h, procPath(pid, "status"))); m != nil {
		return m[1]
	}
	return ""
}

// accountName returns "" for root.
func accountName(uid string) string {
	if uid == "" || uid == "0" {
		return ""
	}
	if account, err := user.LookupId(uid); err == nil {
		return account.Username
	}
	return uid
}
