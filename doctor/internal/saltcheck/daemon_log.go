package saltcheck

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/saltup/saltup/finding"
	"github.com/saltup/saltup/internal/cause"
	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/logs"
	"github.com/saltup/saltup/internal/service"
)

// This file holds all of the doctor's reading of what a daemon has logged. Package logs knows the messages.

// lookBack is how many of a daemon's lines are searched for a cause.
const lookBack = 200

// signIn is what came of a minion's last attempt to sign in, and the line that shows it. The zero value is unknown.
type signIn struct {
	state cause.Kind
	line  string
	// damagedKey is the finding for the state KeyUnusable.
	damagedKey finding.Finding
}

// distrustsMaster reports whether the minion has refused its master.
func (s signIn) distrustsMaster() bool {
	return slices.Contains([]cause.Kind{
		logs.MasterKeyChanged, logs.MasterFingerprintWrong, logs.MasterDoesNotSign, logs.MasterSignsUnasked,
		logs.MasterSignatureUnverified, logs.MasterNotTrusted,
	}, s.state)
}

// refused reports whether either side has refused the other.
func (s signIn) refused() bool { return s.state == logs.KeyRejected || s.distrustsMaster() }

// needsAPerson reports whether starting the minion again would only end in the same way.
func (s signIn) needsAPerson() bool { return s.refused() || s.state == logs.KeyUnusable }

func (s signIn) known() bool {
	return s.needsAPerson() || s.state == logs.SignedIn || s.state == logs.KeyPending
}

func readLog(d saltDaemon, lines []string) []logs.Record {
	return logs.ReadDaemon(lines, logs.Daemon{Unit: d.name, ConfigDir: d.config.Dir})
}

// readSignIn returns what came of a daemon's last attempt to sign in.
func readSignIn(ctx context.Context, setup *Setup, d saltDaemon) signIn {
	if last := lastSignIn(setup.host, d, setup.init.LastLines(ctx, d.name, lookBack)); last.known() {
		return last
	}
	// The journal has only what the daemon also writes to its console, so the log file may say more.
	return lastSignIn(setup.host, d, service.LogLines(setup.host, d.status, setup.machine.Platform.OS, d.name, lookBack))
}

// lastSignIn returns the last thing that a daemon's log says about its key. Salt does not log success at the usual
// level, so the caller must first rule out a minion that is connected.
func lastSignIn(h *host.Host, d saltDaemon, lines []string) signIn {
	var last signIn
	stoppedSince := false
	for _, record := range readLog(d, lines) {
		switch next := (signIn{state: record.Cause.Kind, line: record.Line}); {
		case next.state == logs.ToldToStop:
			stoppedSince = true
		case next.state == logs.MasterNotTrusted && last.distrustsMaster() && !stoppedSince:
			// This is Salt's general complaint, which follows the message that gives the reason.
		case next.state == logs.KeyUnusable:
			var stillDamaged bool
			if next.damagedKey, stillDamaged = damagedKey(h, d, record); stillDamaged {
				last, stoppedSince = next, false
			}
		case next.known():
			last, stoppedSince = next, false
		}
	}
	switch {
	// The stored key has been removed since, which cures this, so the message is out of date.
	case last.state == logs.MasterKeyChanged && !knowsMaster(h, d):
		return signIn{}
	// Without the time of the last start, the refusal may be from before a later run that went well.
	case last.refused() && stoppedSince && d.status.Since.IsZero():
		return signIn{}
	}
	return last
}

// whyEnded returns a daemon's last error, or else its last line. gaveUp tells a daemon that failed from one that was
// told to stop, which the exit status cannot: Salt often exits with 0 after a fatal error.
func whyEnded(d saltDaemon, lines []string) (reason string, gaveUp bool) {
	if len(lines) > 0 {
		reason = logs.Message(lines[len(lines)-1])
	}
	stopped := false
	for _, record := range readLog(d, lines) {
		stopped = stopped || record.Cause.Kind == logs.ToldToStop
		serious := record.Fatal || record.Exception != nil || record.Level == logs.Critical
		if gaveUp = gaveUp || serious; serious || record.Level == logs.Error {
			reason = record.Message
		}
	}
	return fmt.Sprintf("%.200s", strings.TrimSpace(reason)), gaveUp && !stopped
}
