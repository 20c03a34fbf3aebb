package service

import (
	"context"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/salt"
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

	// uid is set on FreeBSD only.
	uid string
}

// Family returns a process and then all of its descendants. It returns nothing if that process cannot be seen.
func Family(ctx context.Context, h *host.Host, goos string, pid int) []Member {
	if pid == 0 {
		return nil
	}
	if goos == "freebsd" {
		return freebsdFamily(ctx, h, pid)
	}
	family := descendants(linuxProcesses(h), pid)
	for i, member := range family {
		_, family[i].Since = lineage(h, member.PID)
		family[i].Title = titleOf(h, member.PID)
		for _, name := range h.Glob(procPath(member.PID, "task/*/comm")) {
			family[i].Threads = append(family[i].Threads, strings.TrimSpace(procText(h, name)))
		}
	}
	return family
}

// Ancestors returns the parent of a process, then the parent of that, and so on. It leaves out their threads.
func Ancestors(ctx context.Context, h *host.Host, goos string, pid int) []Member {
	find := func(pid int) (Member, bool) {
		member, ok := linuxProcess(h, pid)
		member.Title = titleOf(h, pid)
		return member, ok
	}
	if goos == "freebsd" {
		all := freebsdProcesses(ctx, h)
		find = func(pid int) (Member, bool) {
			if i := slices.IndexFunc(all, func(m Member) bool { return m.PID == pid }); i >= 0 {
				return all[i], true
			}
			return Member{}, false
		}
	}
	var line []Member
	for member, ok := find(pid); ok && member.Parent > 0 && member.Parent != member.PID; {
		if member, ok = find(member.Parent); ok {
			line = append(line, member)
		}
	}
	return line
}

// saltsTitle matches a title such as "python3.11: MultiMinionProcessManager (python3.11)". On FreeBSD, that is all that
// setproctitle leaves of a command line. Salt names its processes after their classes.
var saltsTitle = regexp.MustCompile(`^python[\d.]*t?: .*(?:Minion|MWorker|MainProcess|Manager|ProcessPayload|Reactor|Engine\(|` +
	`Maintenance|ReqServer|Publish|EventMonitor|EventReturn|FileServerUpdate|RunNetapi)`)

// HasSaltsTitle reports whether Salt has replaced the command line of the process, which then no longer names its program.
func (m Member) HasSaltsTitle() bool { return saltsTitle.MatchString(m.Title) }

// IsSaltDaemon reports whether the process is one of a Salt daemon's.
func (m Member) IsSaltDaemon() bool {
	return m.HasSaltsTitle() || slices.ContainsFunc(salt.Daemons(), func(role string) bool {
		program, _ := launcher([]string{m.Title}, salt.Program(role))
		return program != ""
	})
}

func linuxProcesses(h *host.Host) (all []Member) {
	entries, _ := h.ReadDir("/proc")
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			if member, ok := linuxProcess(h, pid); ok {
				all = append(all, member)
			}
		}
	}
	return all
}

func linuxProcess(h *host.Host, pid int) (Member, bool) {
	fields := statFields(h, pid)
	if len(fields) < 2 {
		return Member{}, false
	}
	parent, _ := strconv.Atoi(fields[1])
	return Member{PID: pid, Parent: parent, State: fields[0]}, true
}

func titleOf(h *host.Host, pid int) string {
	return strings.TrimSpace(strings.Join(procList(h, pid, "cmdline"), " "))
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
