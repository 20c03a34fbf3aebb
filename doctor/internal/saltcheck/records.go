package saltcheck

import (
	"context"
	"errors"
	"io/fs"
	"regexp"
	"strings"

	"github.com/saltup/saltup/doctor/internal/check"
	"github.com/saltup/saltup/finding"
	"github.com/saltup/saltup/internal/plan"
	"github.com/saltup/saltup/internal/salt"
)

// WasCutShort reports whether saltup's last run was killed.
func (setup *Setup) WasCutShort() bool {
	_, ok := plan.CutShort(setup.host)
	return ok
}

// CheckUnfinished reports a run that was killed. A repair that is killed late has already mended its fault, so without
// this finding nothing would lead `doctor --fix` to finish it.
func (setup *Setup) CheckUnfinished(_ context.Context) ([]check.Issue, error) {
	title, ok := plan.CutShort(setup.host)
	receipt, err := plan.ReadReceipt(setup.host)
	if !ok || err != nil {
		return nil, err
	}
	found := check.Issue{Finding: finding.Finding{
		Kind: finding.Configuration, Severity: finding.Warning, Subject: "saltup",
		Summary:  "A run of saltup was cut short, so its work may be unfinished",
		Evidence: []string{"its plan: " + title},
		Advice:   "Run the same command again: it picks up where that run stopped.",
	}}
	if title != check.RepairTitle {
		return []check.Issue{found}, nil
	}
	// This step need do nothing: applying any plan takes over the old journal, and ends it.
	found.Repair.Steps = []plan.Step{{Title: "Clear what the last repair left",
		Apply: func(context.Context, *plan.Tx) error { return nil }}}
	record, _ := salt.RecordOf(receipt)
	for _, mark := range receipt.Pending {
		if name, ok := strings.CutPrefix(mark, check.PackageMark); ok && setup.machine.Packages != nil {
			found.Repair.Reinstall, found.Repair.Restart = append(found.Repair.Reinstall, name), true
		} else if record.Method == salt.Onedir || record.Method == salt.Venv {
			found.Repair.Rebuild = setup.program.Request.CanRebuild
		}
	}
	return []check.Issue{found}, nil
}

// HasUnreadableRecords reports whether saltup cannot read its receipt or its journal.
func (setup *Setup) HasUnreadableRecords() bool {
	_, err := plan.ReadReceipt(setup.host)
	return err != nil
}

var recordPath = regexp.MustCompile(regexp.QuoteMeta(plan.StateDir) + `/\w+\.json`)

// CheckRecords reports a receipt or a journal that is damaged, or from a newer saltup. It has no repair and no command:
// the file may be the only record of what saltup has changed.
func (setup *Setup) CheckRecords(_ context.Context) ([]check.Issue, error) {
	_, err := plan.ReadReceipt(setup.host)
	switch {
	case err == nil:
		return nil, nil
	case errors.Is(err, fs.ErrPermission):
		return nil, check.Skip("needs root to read " + plan.StateDir)
	}
	// The engine's error says what is wrong in one sentence, and what to do in the next.
	problem, advice := err.Error(), "Restore the file, or move it away"
	if end := strings.LastIndex(problem, ". "); end >= 0 {
		problem, advice = problem[:end], problem[end+2:]
	}
	found := finding.Finding{
		Kind: finding.Configuration, Severity: finding.Error, Subject: plan.StateDir, Summary: problem,
		Advice: "Until saltup can read it, `install`, `uninstall` and `doctor --fix` change nothing. " + advice + ".",
	}
	if path := recordPath.FindString(problem); path != "" {
		found.Subject = path
	}
	// Another program works without saltup's records.
	if !setup.IsSalt {
		found.Severity = finding.Warning
	}
	return []check.Issue{{Finding: found}}, nil
}
