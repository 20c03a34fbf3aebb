package saltcheck

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/saltup/saltup/finding"
	"github.com/saltup/saltup/internal/cause"
	"github.com/saltup/saltup/internal/daemon"
	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/logs"
	"github.com/saltup/saltup/internal/service"
)

// This file finds in a daemon's log how its sign-in went, and why it ended. Package logs knows the messages.

// lookBack is how many of a daemon's lines are searched for a cause.
const lookBack = 200

// signIn is what came of a minion's last attempt to sign in, and the line that shows it. The zero value is unknown.
type signIn struct {
	state cause.Kind
	line  string
	// record is the one that shows the state, if that comes from the log.
	record logs.Record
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
func (s signIn) needsAPerson() bool { return s.refused() || s.state == logs.MasterTooOld }

func (s signIn) known() bool {
	return s.needsAPerson() || s.state == logs.SignedIn || s.state == logs.KeyPending ||
		s.state == logs.SignInRefused || s.state == logs.SignInFailed
}

func readLog(d saltDaemon, lines []string) []logs.Record {
	return logs.ReadDaemon(lines, logs.Daemon{Unit: d.name, ConfigDir: d.config.Dir})
}

// lastLogged returns when a daemon last wrote a record like this one, or the zero time. Only its log file has times.
func (setup *Setup) lastLogged(d saltDaemon, record logs.Record) time.Time {
	for _, filed := range slices.Backward(setup.logFile(d)) {
		if filed.Message == record.Message {
			return filed.Time
		}
	}
	return time.Time{}
}

// logFile returns the records in a daemon's log file since its last start.
func (setup *Setup) logFile(d saltDaemon) []logs.Record {
	return setup.logFiles.Get(d.unit.ID(), func() []logs.Record {
		return readLog(d, service.LogLines(setup.host, d.status, setup.machine.Platform.OS, d.name, lookBack))
	})
}

func (setup *Setup) canReadLog(d saltDaemon) bool {
	if info, err := setup.host.Stat(d.config.LogFile()); err != nil || !info.Mode().IsRegular() {
		return !errors.Is(err, fs.ErrPermission)
	}
	_, err := setup.host.ReadStart(d.config.LogFile(), 1)
	return err == nil
}

// lastSignIn returns what came of a daemon's last attempt to sign in.
func (setup *Setup) lastSignIn(ctx context.Context, d saltDaemon) signIn {
	if seen := setup.observe(ctx, d); seen.Stage != daemon.Stopped {
		return signInShownBy(setup.host, d, seen.Log)
	}
	if last := signInShownBy(setup.host, d, readLog(d, setup.init.LastLines(ctx, d.name, lookBack))); last.known() {
		return last
	}
	// The journal has only what the daemon also writes to its console, so the log file may say more.
	return signInShownBy(setup.host, d, setup.logFile(d))
}

// signInShownBy returns the last thing that a daemon's log says about its key. Salt does not log success at the usual
// level, so the caller must first rule out a minion that is connected.
func signInShownBy(h *host.Host, d saltDaemon, log []logs.Record) signIn {
	var last signIn
	stoppedSince := false
	for _, record := range log {
		switch next := (signIn{state: record.Cause.Kind, line: record.Line, record: record}); {
		case next.state == logs.ToldToStop:
			stoppedSince = true
		case next.state == logs.MasterNotTrusted && last.distrustsMaster() && !stoppedSince,
			next.state == logs.SignInFailed && (last.needsAPerson() || last.state == logs.SignInRefused) && !stoppedSince:
			// These are Salt's general complaints, which follow the message that gives the reason.
		case next.state == logs.MasterTooOld && !record.Fatal && record.Finding == nil:
			// The same exception has come from other code than the sign-in.
		case next.known():
			last, stoppedSince = next, false
		case record.Fatal && !last.needsAPerson(), next.state == logs.NoAnswer && last.state != logs.KeyPending && !last.needsAPerson():
			// The attempt that this record ended is a later one than any that the master answered.
			last = signIn{}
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

// ending is why a daemon that does not run has ended.
type ending struct {
	// reason is the daemon's last error, or else its last line.
	reason string
	// gaveUp tells a daemon that failed from one that was told to stop, which the exit status cannot: Salt often exits
	// with 0 after a fatal error.
	gaveUp bool
	// rule is what a rule says about the first error that it knows, or nil.
	rule *finding.Finding
}

func whyEnded(d saltDaemon, lines []string) ending {
	var end ending
	if len(lines) > 0 {
		end.reason = logs.Message(lines[len(lines)-1])
	}
	stopped := false
	for _, record := range readLog(d, lines) {
		stopped = stopped || record.Cause.Kind == logs.ToldToStop
		serious := record.Fatal || record.Exception != nil || record.Level == logs.Critical
		if end.gaveUp = end.gaveUp || serious; serious || record.Level == logs.Error {
			end.reason = record.Message
		}
		if f := record.Finding; end.rule == nil && f != nil && f.Severity == finding.Error && f.Kind != finding.MasterConnection {
			end.rule = f
		}
	}
	end.reason, end.gaveUp = fmt.Sprintf("%.200s", strings.TrimSpace(end.reason)), end.gaveUp && !stopped
	return end
}
