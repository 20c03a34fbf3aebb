package pkgmgr

import (
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/saltup/saltup/internal/host"
)

// fcntlHolder describes the process that has locked one of these files, as apt
// and dpkg do, or returns "". It takes no lock itself.
func fcntlHolder(h *host.Host, paths ...string) string {
	for _, path := range paths {
		file, err := h.Open(path)
		if err != nil {
			continue
		}
		query := unix.Flock_t{Type: unix.F_WRLCK}
		err = unix.FcntlFlock(file.Fd(), unix.F_GETLK, &query)
		file.Close()
		if err == nil && query.Type != unix.F_UNLCK {
			return describeProcess(h, int(query.Pid))
		}
	}
	return ""
}

// openHolder describes a process that has path open or runs program, or returns "".
func openHolder(h *host.Host, path, program string) string {
	for _, dir := range h.Glob("/proc/[0-9]*") {
		pid, _ := strconv.Atoi(filepath.Base(dir))
		// A killed process keeps its name until it is reaped, but has no files.
		files, _ := h.ReadDir(dir + "/fd")
		for _, file := range files {
			if h.Readlink(dir+"/fd/"+file.Name()) == path {
				return describeProcess(h, pid)
			}
		}
		if len(files) > 0 && processName(h, pid) == program {
			return describeProcess(h, pid)
		}
	}
	return ""
}

func processName(h *host.Host, pid int) string {
	name, _ := h.ReadFile(fmt.Sprintf("/proc/%d/comm", pid))
	return strings.TrimSpace(string(name))
}

func describeProcess(h *host.Host, pid int) string {
	if pid <= 0 {
		return unknownHolder
	}
	if name := processName(h, pid); name != "" {
		return fmt.Sprintf("process %d (%s)", pid, name)
	}
	return fmt.Sprintf("process %d", pid)
}
