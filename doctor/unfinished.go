package doctor

import (
	"context"
	"strings"

	"github.com/saltup/saltup/internal/plan"
	"github.com/saltup/saltup/internal/salt"
)

const (
	repairTitle = "Repair"
	// packageMark, in the receipt's Pending, names a package that a repair has begun to install.
	packageMark = "repair-package:"
)

func packageMarks(names []string) []string {
	marks := make([]string, len(names))
	for i, name := range names {
		marks[i] = packageMark + name
	}
	return marks
}

func wasCutShort(f *facts) bool {
	_, ok := plan.CutShort(f.host)
	return ok
}

// checkUnfinished reports a run that was killed. A repair killed late has mended
// the fault that called for it, so nothing else would lead --fix to finish it.
func checkUnfinished(_ context.Context, f *facts) ([]fault, error) {
	title, ok := plan.CutShort(f.host)
	receipt, err := plan.ReadReceipt(f.host)
	if !ok || err != nil {
		return nil, err
	}
	found := fault{Finding: Finding{
		Kind: Configuration, Severity: Warning, Subject: "saltup",
		Summary:  "A run of saltup was cut short, so its work may be unfinished",
		Evidence: []string{"its plan: " + title},
		Advice:   "Run the same command again: it picks up where that run stopped.",
	}}
	if title != repairTitle {
		return []fault{found}, nil
	}
	// Any plan that is applied takes over the journal, and ends it.
	found.repair.steps = []plan.Step{{Title: "Clear what the last repair left", Apply: func(context.Context, *plan.Tx) error { return nil }}}
	record, _ := salt.RecordOf(receipt)
	for _, mark := range receipt.Pending {
		if name, ok := strings.CutPrefix(mark, packageMark); ok && f.packages != nil {
			found.repair.reinstall, found.repair.restart = append(found.repair.reinstall, name), true
		} else if record.Method == salt.Onedir || record.Method == salt.Venv {
			found.repair.rebuild = f.opts.Reinstall != nil
		}
	}
	return []fault{found}, nil
}
