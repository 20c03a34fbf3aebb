package detach

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/service"
	"github.com/saltup/saltup/internal/text"
)

// unknownJob stands for the job of a process that is in a daemon's cgroup, and has no ancestor there.
const unknownJob = -1

// UnderSalt reports whether this process would be killed when one of Salt's daemons stops.
func UnderSalt(ctx context.Context, h *host.Host) bool {
	_, under := saltAncestor(ctx, h)
	return under
}

// saltAncestor returns the nearest ancestor that is a process of one of Salt's daemons. That is the job's process.
func saltAncestor(ctx context.Context, h *host.Host) (job int, found bool) {
	for _, ancestor := range service.Ancestors(ctx, h, runtime.GOOS, os.Getpid()) {
		if ancestor.IsSaltDaemon() {
			return ancestor.PID, true
		}
	}
	if len(daemonHierarchies(h)) > 0 {
		return unknownJob, true
	}
	return 0, false
}

func isAlive(ctx context.Context, h *host.Host, pid int) bool {
	family := service.Family(ctx, h, runtime.GOOS, pid)
	// A minion collects its ended jobs only now and then.
	return len(family) > 0 && family[0].State != "Z"
}

// daemonCgroup matches the names that systemd and OpenRC give to the cgroup of one of Salt's services. A bare name counts
// only under OpenRC, since a container may be called salt-minion too.
var daemonCgroup = regexp.MustCompile(`/salt-[a-z]+(?:@[^/]*)?\.service(?:/|$)|/openrc[._]salt-[a-z]+(?:/|$)|:name=openrc:/salt-[a-z]+$`)

// bareCgroup is the name that older releases of OpenRC, such as 0.45, use in the unified hierarchy too.
var bareCgroup = regexp.MustCompile(`^0::/salt-[a-z]+$`)

// daemonHierarchies returns the top directory of each hierarchy of cgroups in which this process belongs to one of Salt's services.
func daemonHierarchies(h *host.Host) []string {
	const top = "/sys/fs/cgroup"
	var tops []string
	for _, line := range text.Lines(h.ReadText("/proc/self/cgroup")) {
		fields := strings.SplitN(line, ":", 3)
		isDaemons := daemonCgroup.MatchString(line) || (bareCgroup.MatchString(line) && h.Exists("/run/openrc/softlevel"))
		switch {
		case len(fields) < 3 || !isDaemons:
		case fields[1] != "":
			tops = append(tops, filepath.Join(top, strings.TrimPrefix(fields[1], "name=")))
		case h.Exists(top + "/unified/cgroup.procs"):
			tops = append(tops, top+"/unified")
		default:
			tops = append(tops, top)
		}
	}
	return slices.Compact(tops)
}

// LeaveDaemonsCgroup moves this process into a cgroup of its own, if it is still in that of one of Salt's services.
func LeaveDaemonsCgroup(h *host.Host) error {
	for _, top := range daemonHierarchies(h) {
		own := h.Path(filepath.Join(top, "saltup"))
		err := os.MkdirAll(own, 0o755)
		if err == nil {
			err = os.WriteFile(filepath.Join(own, "cgroup.procs"), []byte(strconv.Itoa(os.Getpid())), 0o644)
		}
		if err != nil {
			return fmt.Errorf("saltup runs inside a Salt daemon's service, and cannot leave its cgroup (%w). A restart of that daemon "+
				"would kill it half-way, so nothing was changed. Run it from a shell, or from at(1)", err)
		}
	}
	return nil
}
