package daemon

import (
	"context"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/saltup/saltup/internal/cause"
	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/logs"
	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/service"
)

// lookBack is how many of a daemon's last lines are read.
const lookBack = 400

// readLog reads the daemon's console, where the init system keeps that, because an exception that nothing caught
// appears only there. If nothing on the console matters, it reads the log file, whose level may be lower.
func (o *Observation) readLog(ctx context.Context, h *host.Host, init service.Manager) {
	o.Lines = service.ConsoleLines(ctx, init, o.Status, o.Unit.Name(), lookBack)
	if o.Log = logs.ReadDaemon(o.Lines, o.describeForLogs()); len(o.Log) > 0 {
		return
	}
	lines := service.LogLines(h, o.Status, service.OSOf(init), o.Unit.Name(), lookBack)
	// salt-call writes to the minion's file too, and all proxies share one.
	if (o.Unit.Role == salt.Minion || o.Unit.Role == salt.Proxy) && len(o.Processes) > 0 {
		lines = writtenBy(o.Processes, lines)
	}
	if len(lines) > 0 {
		o.Lines, o.Log = lines, logs.ReadDaemon(lines, o.describeForLogs())
	}
}

// writerTag matches the level and the process id in the default format of Salt's log file.
var writerTag = regexp.MustCompile(`^[^\]]*\]\[[A-Z]+ *\]\[(\d+) *\]`)

// writtenBy leaves out the records that name another process as their writer.
func writtenBy(processes []service.Member, lines []string) []string {
	return linesWhere(lines, func(writer string) bool {
		return slices.ContainsFunc(processes, func(p service.Member) bool { return strconv.Itoa(p.PID) == writer })
	})
}

// linesWhere leaves out the records whose writer's process id fails a test. A line without one goes with the line before it.
func linesWhere(lines []string, keep func(writer string) bool) []string {
	var own []string
	foreign := false
	for _, line := range lines {
		if m := writerTag.FindStringSubmatch(line); m != nil {
			foreign = !keep(m[1])
		}
		if !foreign {
			own = append(own, line)
		}
	}
	return own
}

// Fatal returns the first record which says that the daemon cannot do its work, unless the daemon has recovered since.
// A master that refuses the minion or does not answer is not fatal: see LastAnswer.
func (o Observation) Fatal() (logs.Record, bool) {
	// Salt does not log a recovery at the usual level, but the sockets show it.
	if o.Stage == Working && !o.Config.Masterless() && !o.isNewProxy() {
		return logs.Record{}, false
	}
	for _, record := range o.Log {
		if (record.Fatal || record.Cause.Kind == logs.KeyUnusable) && !record.Recovered {
			return record, true
		}
	}
	return logs.Record{}, false
}

// isNewProxy reports whether the process that does a proxy's work has only just started. A proxy signs in first and
// turns to its device afterwards, so one that fails there is signed in for a moment at each attempt.
func (o Observation) isNewProxy() bool {
	return o.Unit.Role == salt.Proxy && len(o.Processes) > 1 && time.Since(o.Processes[1].Since) < ProofTimeout
}

// LastAnswer returns the last record that tells what a master has answered to the daemon's attempt to sign in, as with
// the cause logs.KeyPending. Ask SignedIn first: Salt does not log success at the usual level.
func (o Observation) LastAnswer() (logs.Record, bool) {
	answers := []cause.Kind{
		logs.SignedIn, logs.KeyPending, logs.KeyRejected, logs.MasterKeyChanged, logs.MasterFingerprintWrong,
		logs.MasterDoesNotSign, logs.MasterSignsUnasked, logs.MasterSignatureUnverified, logs.MasterNotTrusted,
	}
	for _, record := range slices.Backward(o.Log) {
		if slices.Contains(answers, record.Cause.Kind) {
			return record, true
		}
	}
	return logs.Record{}, false
}
