package saltcheck

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/saltup/saltup/doctor/internal/check"
	"github.com/saltup/saltup/finding"
	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/service"
)

const (
	// tooFewFiles is a limit at which a minion of 3008.2 answers no job.
	tooFewFiles = 48
	// fewFiles is a limit that leaves a daemon little more than it has open while it is idle.
	fewFiles = 128
	// usualFiles is the default limit of Linux. A daemon that has at least that many needs no look at its log.
	usualFiles = 1024
	// mastersFiles is the limit in the master's own unit, and its default for max_open_files.
	mastersFiles = 100000
	minionsFiles = 8192
)

// openFileFaults compares a daemon's limit on open files with what it has open, and with what it is going to need.
func (setup *Setup) openFileFaults(ctx context.Context, d saltDaemon) []check.Issue {
	if !d.inUse() {
		return nil
	}
	limit, open := filesOfProcesses(setup.host, d.status.PID)
	if setup.machine.Platform.OS == "freebsd" && d.status.PID != 0 {
		limit, open = service.FilesOnFreeBSD(ctx, setup.host, d.status.PID)
	}
	lines := unitSettings(setup.host, d, "LimitNOFILE")
	if limit == 0 && len(lines) > 0 {
		// The form is SOFT or SOFT:HARD. A master raises its own limit as far as the hard one.
		soft, hard, both := strings.Cut(lines[len(lines)-1].value, ":")
		if both && d.role == salt.Master {
			soft = hard
		}
		limit, _ = strconv.Atoi(soft)
	}
	if limit == 0 {
		return nil
	}
	severity, reason := setup.judgeFileLimit(ctx, d, limit, open)
	if reason == "" {
		return nil
	}
	wanted := max(minionsFiles, 4*limit)
	if d.role == salt.Master {
		wanted = max(mastersFiles, wanted)
	}
	found := finding.Finding{
		Kind: finding.Resources, Severity: severity, Subject: d.name,
		Summary: fmt.Sprintf("%s may open only %d files, %s", d.name, limit, reason),
	}
	switch {
	case len(lines) > 0:
		last := lines[len(lines)-1]
		found.Evidence = []string{fmt.Sprintf("%s sets LimitNOFILE=%s", last.Position, last.value)}
		if strings.HasPrefix(last.Path, "/etc/") {
			found.Advice = fmt.Sprintf("Set LimitNOFILE=%d in %s, run `systemctl daemon-reload`", wanted, last.Path)
			break
		}
		fallthrough
	case setup.init.Name() == "systemd":
		found.Advice = fmt.Sprintf("Set LimitNOFILE=%d with `systemctl edit %s`", wanted, d.name)
	case setup.init.Name() == "rc.d":
		found.Advice = fmt.Sprintf(`Set %s_limits="-n %d" in /etc/rc.conf`, strings.ReplaceAll(d.name, "-", "_"), wanted)
	case setup.init.Name() == "openrc":
		found.Advice = fmt.Sprintf(`Set rc_ulimit="-n %d" in /etc/conf.d/%s`, wanted, d.name)
	default:
		found.Advice = fmt.Sprintf("Raise the limit to %d, with `ulimit -n` in whatever starts the daemon", wanted)
	}
	if d.role == salt.Master && d.config.String("max_open_files") != "" {
		found.Advice += ", raise max_open_files in " + d.config.Where("max_open_files").String()
	}
	found.Advice += ", and restart " + d.name + "."
	return []check.Issue{{Finding: found}}
}

// judgeFileLimit returns the end of a sentence that says why a limit is too low, or "".
func (setup *Setup) judgeFileLimit(ctx context.Context, d saltDaemon, limit, open int) (finding.Severity, string) {
	ranOut := func(line string) bool { return strings.Contains(line, "Too many open files") }
	switch {
	case limit <= tooFewFiles:
		return finding.Error, "which is too few for it to work"
	case open >= limit-2:
		return finding.Error, fmt.Sprintf("and one of its processes has %d open", open)
	case limit < usualFiles && slices.ContainsFunc(setup.init.LastLines(ctx, d.name, lookBack), ranOut):
		return finding.Error, `and has logged "Too many open files"`
	case open*10 >= limit*9:
		return finding.Warning, fmt.Sprintf("and one of its processes has %d open", open)
	case limit < fewFiles:
		return finding.Warning, "which leaves few for its jobs"
	}
	// Each minion keeps two connections open. At that point Salt itself calls the limit critical (salt/utils/verify.py).
	if d.role == salt.Master && limit < mastersFiles {
		if keys, _ := setup.host.ReadDir(d.config.PKIDir() + "/minions"); 2*len(keys) >= limit {
			return finding.Warning, fmt.Sprintf("which is too few for its %d minions", len(keys))
		}
	}
	return "", ""
}

var softFileLimit = regexp.MustCompile(`(?m)^Max open files +(\d+)`)

// filesOfProcesses returns the limit and the number of open files of the process, among a daemon's own, that is closest
// to its limit. The limit is 0 where there is no /proc, and the number is 0 unless the doctor may look.
func filesOfProcesses(h *host.Host, pid int) (limit, open int) {
	if pid == 0 {
		return 0, 0
	}
	// A master's workers and a minion's jobs are at most two levels down. What a job starts has limits of its own.
	level := []string{strconv.Itoa(pid)}
	for range 3 {
		var children []string
		for _, id := range level {
			m := softFileLimit.FindStringSubmatch(h.ReadText("/proc/" + id + "/limits"))
			if m == nil || (limit != 0 && h.Readlink("/proc/"+id+"/exe") != h.Readlink(fmt.Sprintf("/proc/%d/exe", pid))) {
				continue
			}
			own, _ := strconv.Atoi(m[1])
			if files, _ := h.ReadDir("/proc/" + id + "/fd"); limit == 0 || own-len(files) < limit-open {
				limit, open = own, len(files)
			}
			children = append(children, strings.Fields(h.ReadText("/proc/"+id+"/task/"+id+"/children"))...)
		}
		level = children
	}
	return limit, open
}
