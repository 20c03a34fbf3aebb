package service

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/salt"
)

// FreeBSD does not mount /proc, so its own programs are asked about processes.

// freebsdProcesses leaves out the processes of this machine's jails. Inside a jail, ps shows its own with the jail id 0.
func freebsdProcesses(ctx context.Context, h *host.Host) (all []Member) {
	// ps takes all that follows a "=" for the heading, so each column needs an option of its own.
	result, _ := query(ctx, h, "ps", "-axww",
		"-o", "pid=", "-o", "ppid=", "-o", "jid=", "-o", "ruid=", "-o", "etimes=", "-o", "state=", "-o", "command=")
	for line := range strings.Lines(result.Stdout) {
		f := strings.Fields(line)
		if len(f) < 7 || f[2] != "0" {
			continue
		}
		member := Member{uid: f[3], State: f[5][:1], Title: strings.Join(f[6:], " ")}
		member.PID, _ = strconv.Atoi(f[0])
		member.Parent, _ = strconv.Atoi(f[1])
		if seconds, err := strconv.Atoi(f[4]); err == nil {
			member.Since = time.Now().Add(-time.Duration(seconds) * time.Second)
		}
		all = append(all, member)
	}
	return all
}

func freebsdFamily(ctx context.Context, h *host.Host, pid int) []Member {
	family := descendants(freebsdProcesses(ctx, h), pid)
	threads, _ := query(ctx, h, "ps", "-axwwH", "-o", "pid=", "-o", "tdname=")
	for line := range strings.Lines(threads.Stdout) {
		owner, name, _ := strings.Cut(strings.TrimSpace(line), " ")
		if i := slices.IndexFunc(family, func(m Member) bool { return strconv.Itoa(m.PID) == owner }); i >= 0 && name != "" {
			family[i].Threads = append(family[i].Threads, strings.TrimSpace(name))
		}
	}
	return family
}

// freebsdDaemons is findProcesses for FreeBSD. A daemon that has changed its title no longer shows its program there,
// so it is known by its pidfile.
func freebsdDaemons(ctx context.Context, h *host.Host, unit salt.Unit) map[int]Process {
	all, found := freebsdProcesses(ctx, h), map[int]Process{}
	add := func(m Member, program string, args []string) {
		found[m.PID] = Process{PID: m.PID, Since: m.Since, Program: program, Args: args, User: accountName(m.uid), parent: m.Parent}
	}
	for _, m := range all {
		if program, args := launcher([]string{m.Title}, salt.Program(unit.Role)); program != "" && isInstance(unit, args) {
			add(m, program, args)
		}
	}
	for _, path := range (rcd{h}).pidFiles(unit.Name(), readRCSettings(h, rcName(unit.Name()))).all() {
		if m, ok := daemonInPIDFile(h, all, path, unit.Role); ok && m.HasSaltsTitle() && unit.Instance == "" {
			add(m, salt.Program(unit.Role), nil)
		}
	}
	return found
}

// FilesOnFreeBSD returns the limit on a process's open files, and how many it has open. Each is 0 if it cannot be seen.
func FilesOnFreeBSD(ctx context.Context, h *host.Host, pid int) (limit, open int) {
	// procstat rounds a limit for display, and limits does not.
	limits, _ := query(ctx, h, "limits", "-P", strconv.Itoa(pid), "-S", "-n")
	if f := strings.Fields(limits.Stdout); len(f) >= 2 && strings.HasPrefix(f[len(f)-2], "openfiles") {
		limit, _ = strconv.Atoi(f[len(f)-1])
	}
	files, _ := query(ctx, h, "procstat", "-h", "-f", strconv.Itoa(pid))
	for line := range strings.Lines(files.Stdout) {
		// The third column is a descriptor's number, or a word such as "cwd".
		if f := strings.Fields(line); len(f) > 2 && strings.Trim(f[2], "0123456789") == "" {
			open++
		}
	}
	return limit, open
}
