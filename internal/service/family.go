package service

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/saltup/saltup/internal/host"
)

// Member is one of a daemon's processes.
type Member struct {
	PID, Parent int
	// Since is the time of its start, if known.
	Since time.Time
	// State is the letter that ps shows, such as "S" for asleep, "T" for stopped by a signal, and "D" for waiting on a disk.
	State string
	// Title is the command line. Where setproctitle is installed, Salt adds the name of the process's job to it.
	Title string
	// Threads are the names of its threads.
	Threads []string
}

// Family returns a process and then all of its descendants. It returns nothing if that process cannot be seen.
func Family(ctx context.Context, h *host.Host, goos string, pid int) []Member {
	if pid == 0 {
		return nil
	}
	if goos == "freebsd" {
		return freebsdFamily(ctx, h, pid)
	}
	var all []Member
	entries, _ := h.ReadDir("/proc")
	for _, entry := range entries {
		if other, err := strconv.Atoi(entry.Name()); err == nil {
			if fields := statFields(h, other); len(fields) > 1 {
				parent, _ := strconv.Atoi(fields[1])
				all = append(all, Member{PID: other, Parent: parent, State: fields[0]})
			}
		}
	}
	family := descendants(all, pid)
	for i, member := range family {
		_, family[i].Since = lineage(h, member.PID)
		family[i].Title = strings.TrimSpace(strings.Join(procList(h, member.PID, "cmdline"), " "))
		for _, name := range h.Glob(procPath(member.PID, "task/*/comm")) {
			family[i].Threads = append(family[i].Threads, strings.TrimSpace(procText(h, name)))
		}
	}
	return family
}

// freebsdFamily asks ps, because FreeBSD does not mount /proc.
func freebsdFamily(ctx context.Context, h *host.Host, pid int) []Member {
	var all []Member
	processes, _ := query(ctx, h, "ps", "-axww", "-o", "pid=", "-o", "ppid=", "-o", "state=", "-o", "command=")
	for line := range strings.Lines(processes.Stdout) {
		if f := strings.Fields(line); len(f) > 3 {
			member := Member{State: f[2][:1], Title: strings.Join(f[3:], " ")}
			member.PID, _ = strconv.Atoi(f[0])
			member.Parent, _ = strconv.Atoi(f[1])
			all = append(all, member)
		}
	}
	family := descendants(all, pid)
	threads, _ := query(ctx, h, "ps", "-axwwH", "-o", "pid=", "-o", "tdname=")
	for line := range strings.Lines(threads.Stdout) {
		owner, name, _ := strings.Cut(strings.TrimSpace(line), " ")
		if i := slices.IndexFunc(family, func(m Member) bool { return strconv.Itoa(m.PID) == owner }); i >= 0 && name != "" {
			family[i].Threads = append(family[i].Threads, strings.TrimSpace(name))
		}
	}
	return family
}

func descendants(all []Member, pid int) []Member {
	family := slices.DeleteFunc(slices.Clone(all), func(m Member) bool { return m.PID != pid })
	for i := 0; i < len(family); i++ {
		for _, m := range all {
			if m.Parent == family[i].PID && m.PID != pid {
				family = append(family, m)
			}
		}
	}
	return family
}
