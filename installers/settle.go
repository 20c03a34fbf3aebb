package installers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/saltup/saltup/doctor"
	"github.com/saltup/saltup/internal/plan"
	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/service"
	"github.com/saltup/saltup/internal/text"
)

const settlePoll = 250 * time.Millisecond

// addSettle proves that each daemon is still the same process after a while:
// Salt reports ready before it has read all that can kill it.
func (j *job) addSettle(roles []string) {
	if len(roles) == 0 {
		return
	}
	var names []string
	for _, role := range roles {
		names = append(names, salt.Program(role))
	}
	j.add(plan.Step{
		Title: fmt.Sprintf("Watch %s for %s", text.List(names, "and"), j.req.Settle), Check: true,
		Done: func(ctx context.Context) bool {
			return !slices.ContainsFunc(roles, func(role string) bool { return !j.hasSettled(ctx, role) })
		},
		Apply: func(ctx context.Context, _ *plan.Tx) error { return j.watch(ctx, roles) },
	})
}

// hasSettled is true of a daemon that this run leaves alone and that has already
// outlived the time.
func (j *job) hasSettled(ctx context.Context, role string) bool {
	status := j.status(ctx, role)
	return j.hasNoWork(role) || status.Running && !j.daemons.started[role] && !j.daemons.needsRestart(role) &&
		!slices.Contains(j.receipt.Pending, restartMark+role) && time.Since(status.Since) >= j.req.Settle
}

func (j *job) watch(ctx context.Context, roles []string) error {
	pids := map[string]int{}
	roles = slices.DeleteFunc(slices.Clone(roles), j.hasNoWork)
	for end := time.Now().Add(j.req.Settle); ; {
		last := !time.Now().Before(end)
		j.daemons.forgetStatuses()
		for _, role := range roles {
			status := j.status(ctx, role)
			switch pids[role] = cmp.Or(pids[role], status.PID); {
			case ctx.Err() != nil:
				return ctx.Err()
			case !status.Running:
				return j.daemonFailure(ctx, role, "died after it had started", status.Err)
			case status.PID != pids[role]:
				return j.daemonFailure(ctx, role, "died after it had started, and keeps being restarted", nil)
			}
		}
		if last {
			return nil
		}
		select {
		case <-ctx.Done():
		case <-time.After(min(settlePoll, time.Until(end))):
		}
	}
}

// daemonFailure gathers the daemon's last words and the doctor's findings while
// the failed install is still there to examine.
func (j *job) daemonFailure(ctx context.Context, role, what string, cause error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	name := salt.Program(role)
	j.daemons.forgetStatuses()
	summary := name + " " + what
	if exit := j.status(ctx, role).Exit; exit != "" {
		summary += " (" + exit + ")"
	}
	lines := service.DyingLines(ctx, j.services, name, 15)
	if len(lines) == 0 && cause != nil {
		lines = text.Lines(cause.Error())
	}
	// The doctor may know a deeper cause. Its repairs are not on offer, as the
	// install that they were made for is about to be undone.
	report, _ := doctor.Diagnose(ctx, doctor.Options{Program: j.launcher(name), Roles: []string{role}, Host: j.h})
	var findings []doctor.Finding
	for _, f := range errorsOf(report) {
		if f.Kind != doctor.MasterConnection && (f.Kind != doctor.Service || f.Subject != name) {
			f.Fixable = f.Fixable && j.packagesChanged
			findings = append(findings, f)
		}
	}
	advice := "Its own last lines give the cause. Mend that, and run the same command again."
	if len(lines) == 0 {
		advice = "It wrote nothing. Install with --no-start, and run `" + name + " -l debug` to see why it ends."
	}
	findings = append(findings, doctor.Finding{
		Kind: doctor.Service, Severity: doctor.Error, Subject: name, Summary: summary + ".", Evidence: lines, Advice: advice,
	})
	j.Findings = append(findings, j.Findings...)
	if len(lines) > 0 {
		summary += ":\n  " + strings.Join(lines[max(0, len(lines)-3):], "\n  ")
	}
	return errors.New(summary)
}

func (j *job) triesMaster() bool {
	return !j.isImage() && !j.req.NoStart && !j.req.AcceptKey && !j.rebuild &&
		slices.Contains(j.asked, "minion") && !slices.Contains(j.daemons.off, "minion")
}

// tryMaster starts the doctor's check of the master, and returns a wait for its findings.
func (j *job) tryMaster(ctx context.Context) func() []doctor.Finding {
	opts := doctor.Options{Program: j.launcher(j.mainProgram()), MasterOnly: true, Roles: onlyDaemons(j.asked), Host: j.h}
	findings := sync.OnceValue(func() []doctor.Finding {
		report, _ := doctor.Diagnose(ctx, opts)
		return report.Findings
	})
	go findings()
	return findings
}

// tryMasterEarly lets a run that keeps a running minion's master try it beside the import check.
func (j *job) tryMasterEarly(ctx context.Context) {
	if j.found.method != "" && j.triesMaster() && !j.req.DryRun && len(j.req.Files) == 0 && j.status(ctx, "minion").Running &&
		(j.req.Master == "" || j.req.Master == j.config("minion").String("master")) {
		j.masterFindings = j.tryMaster(ctx)
	}
}

// addMasterCheck only warns: a master is often installed after its minions.
func (j *job) addMasterCheck() {
	if !j.triesMaster() {
		return
	}
	noMaster := func(context.Context) bool {
		masters, _ := j.config("minion").Masters()
		return len(masters) == 0 && j.req.Master == ""
	}
	if len(j.req.Files) == 0 && noMaster(context.Background()) {
		return
	}
	j.add(plan.Step{Title: "Try to reach the master", Check: true, Done: noMaster, Apply: func(ctx context.Context, _ *plan.Tx) error {
		if j.masterFindings == nil || j.daemons.started["minion"] {
			j.masterFindings = j.tryMaster(ctx)
		}
		for _, f := range j.masterFindings() {
			if f.Severity == doctor.Error {
				f.Severity = doctor.Warning
			}
			j.Findings = append(j.Findings, f)
		}
		return nil
	}})
}
