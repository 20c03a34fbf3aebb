package saltcheck

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/saltup/saltup/doctor/internal/check"
	"github.com/saltup/saltup/finding"
	"github.com/saltup/saltup/internal/daemon"
	"github.com/saltup/saltup/internal/logs"
	"github.com/saltup/saltup/internal/salt"
)

// CheckLogs reports what the running daemons have logged since they started, and have not recovered from. A log says
// less than the file or the disk at fault does, so its findings give way to those of the other checks.
func (setup *Setup) CheckLogs(ctx context.Context) (issues []check.Issue, skipped error) {
	for d, seen := range setup.running(ctx) {
		if !setup.canReadLog(d) && len(seen.Lines) == 0 {
			skipped = check.Skip("needs root to read " + d.config.LogFile())
		}
		issues = append(issues, setup.failedGrains(d, seen.Log)...)
		if found, ok := setup.lastingFault(ctx, d); ok {
			issues = append(issues, check.Issue{Finding: found, Symptom: true})
		}
	}
	return issues, skipped
}

// lastingFault returns the one record of a running daemon's log that matters most.
func (setup *Setup) lastingFault(ctx context.Context, d saltDaemon) (finding.Finding, bool) {
	seen := setup.observe(ctx, d)
	if seen.Stage != daemon.Working && (len(setup.badLinkSettings(ctx, d))+len(setup.keyFaults(ctx, d)) > 0 ||
		(hasMaster(d) && setup.lastSignIn(ctx, d).needsAPerson())) {
		return finding.Finding{}, false
	}
	record, fatal := seen.Fatal()
	switch {
	case (fatal && d.role == salt.Proxy) || (d.role == salt.API && seen.Stage != daemon.Working):
		// The check of the services knows more about these.
		return finding.Finding{}, false
	case fatal:
		return loggedFault(d, record, "runs, and does not work"), true
	}
	if found, ok := setup.failingWork(d, seen.Log); ok {
		return found, true
	}
	record, ok := lastException(seen.Log)
	if !ok {
		return finding.Finding{}, false
	}
	found := loggedFault(d, record, "has logged an exception")
	if seen.Stage == daemon.Working || (hasMaster(d) && setup.lastSignIn(ctx, d).state == logs.KeyPending) {
		// A job that is given bad arguments logs one too, and so does a healthy master when a client hangs up.
		found.Severity, found.Summary = finding.Info, fmt.Sprintf("%s has logged an exception, and has gone on: %s", d.name, record.Message)
		found.Kind, found.Subject = finding.Service, d.name
	} else if d.isYoung() {
		found.Severity = finding.Warning
	}
	return found, true
}

// failingWork finds a daemon that is connected, and fails each job or turns minions away.
func (setup *Setup) failingWork(d saltDaemon, log []logs.Record) (finding.Finding, bool) {
	for _, record := range slices.Backward(log) {
		if record.Recovered || (record.Cause.Kind != logs.MinionTurnedAway && record.Cause.Kind != logs.WorkFailed) {
			continue
		}
		logged := setup.lastLogged(d, record)
		// The master's periodic work, and a minion that waits the longest, come round once a minute.
		isRecent := time.Since(logged) < 70*time.Second
		switch kind := record.Cause.Kind; {
		case kind == logs.MinionTurnedAway && isRecent && record.Finding != nil:
			found := *record.Finding
			found.Severity = finding.Warning
			return found, true
		case kind == logs.WorkFailed && d.role == salt.Master && isRecent && timesLogged(log, record) > 2:
			return loggedFault(d, record, "has a process that keeps dying"), true
		case kind == logs.WorkFailed && hasMaster(d) && !setup.ranAJobAfter(d, logged):
			found := loggedFault(d, record, "could not run its last job")
			found.Advice += " If that has been mended since, the next job that runs ends this finding."
			if logged.IsZero() {
				// The log file lacks the record, so nothing shows whether a job has run since.
				found.Severity = finding.Warning
			}
			// The checks of disks, limits and permissions have looked at the thing itself, and say whether it lasts.
			if found.Kind == finding.Resources || found.Kind == finding.Permissions {
				found.Severity = finding.Info
			}
			return found, true
		}
	}
	return finding.Finding{}, false
}

func timesLogged(log []logs.Record, record logs.Record) (n int) {
	for _, other := range log {
		if other.Message == record.Message {
			n++
		}
	}
	return n
}

// ranAJobAfter goes by the folder in which a minion keeps a file for each job while it runs.
func (setup *Setup) ranAJobAfter(d saltDaemon, moment time.Time) bool {
	info, err := setup.host.Stat(filepath.Join(d.config.CacheDir(), "proc"))
	return err == nil && !moment.IsZero() && info.ModTime().After(moment.Add(time.Second))
}

// failedGrains reports the grain functions that have raised an exception, unless their file has changed since.
func (setup *Setup) failedGrains(d saltDaemon, log []logs.Record) (issues []check.Issue) {
	grains := setup.siteGrains(d)
	for _, record := range log {
		if record.Cause.Kind != logs.GrainFailed || record.Exception == nil {
			continue
		}
		for _, frame := range record.Exception.Frames {
			info, err := setup.host.Stat(frame.File)
			reported := slices.ContainsFunc(issues, func(known check.Issue) bool { return known.Subject == frame.File })
			if err != nil || reported || !slices.Contains(grains, frame.File) {
				continue
			}
			if logged := setup.lastLogged(d, record); logged.IsZero() || !info.ModTime().After(logged) {
				issues = append(issues, check.Issue{Finding: finding.Finding{
					Kind: finding.Configuration, Severity: finding.Warning, Subject: frame.File,
					Summary:  fmt.Sprintf("The grain function %s in %s raises %s", frame.Function, frame.File, record.Message),
					Evidence: []string{record.Line},
					Advice: d.name + " runs without those grains, so jobs and top files that target them pass it over. " +
						"Mend the file, in the state tree's _grains if it comes from there, and run saltutil.sync_grains.",
				}})
			}
		}
	}
	return issues
}

// lastException returns the last exception that says more than that a master did not answer or accept the daemon.
func lastException(log []logs.Record) (logs.Record, bool) {
	for _, record := range slices.Backward(log) {
		aboutMaster := record.Finding != nil && record.Finding.Kind == finding.MasterConnection
		if record.Exception != nil && !record.Recovered && !aboutMaster && record.Cause.Kind != logs.GrainFailed {
			return record, true
		}
	}
	return logs.Record{}, false
}

// ownKind returns the kind that a rule gives a record, unless the rule only says that the master did not answer.
func ownKind(record logs.Record) finding.Kind {
	if record.Finding == nil || (record.Finding.Kind == finding.MasterConnection && record.Cause.Kind == logs.SignInFailed) {
		return ""
	}
	return record.Finding.Kind
}

// loggedFault returns an error that quotes a record's last line. predicate says what the daemon does, as in "does not
// work". A rule that knows the record gives the kind and the advice.
func loggedFault(d saltDaemon, record logs.Record, predicate string) finding.Finding {
	found := finding.Finding{
		Kind: finding.Service, Severity: finding.Error, Subject: d.name,
		Summary:  fmt.Sprintf("%s %s: %.200s", d.name, predicate, record.Message),
		Evidence: []string{record.Line},
		Advice: fmt.Sprintf("Mend the cause, and restart the daemon. If no other finding names the cause, %s may. "+
			"To see more, stop it and run `%s`.", cmp.Or(d.config.LogFile(), "its log"), debugCommand(d)),
	}
	if e := record.Exception; e != nil && len(e.Frames) > 0 {
		frame := e.Frames[len(e.Frames)-1]
		found.Evidence = append(found.Evidence, fmt.Sprintf("It was raised in %s, in %s", frame.File, frame.Function))
	}
	if kind := ownKind(record); kind != "" {
		found.Kind, found.Subject, found.Advice = kind, record.Finding.Subject, record.Finding.Summary+". "+record.Finding.Advice
	}
	return found
}
