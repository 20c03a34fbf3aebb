package doctor

import (
	"context"
	"errors"
	"io/fs"
	"regexp"
	"strings"

	"github.com/saltup/saltup/internal/plan"
)

func hasUnreadableRecords(f *facts) bool {
	_, err := plan.ReadReceipt(f.host)
	return err != nil
}

var recordPath = regexp.MustCompile(regexp.QuoteMeta(plan.StateDir) + `/\w+\.json`)

// checkRecords reports a receipt or a journal that is damaged, or from a newer saltup. It has no repair and no command:
// the file may be the only record of what saltup has changed.
func checkRecords(_ context.Context, f *facts) ([]fault, error) {
	_, err := plan.ReadReceipt(f.host)
	switch {
	case err == nil:
		return nil, nil
	case errors.Is(err, fs.ErrPermission):
		return nil, skip("needs root to read " + plan.StateDir)
	}
	// The engine's error says what is wrong in one sentence, and what to do in the next.
	problem, advice := err.Error(), "Restore the file, or move it away"
	if end := strings.LastIndex(problem, ". "); end >= 0 {
		problem, advice = problem[:end], problem[end+2:]
	}
	found := Finding{
		Kind: Configuration, Severity: Error, Subject: plan.StateDir, Summary: problem,
		Advice: "Until saltup can read it, `install`, `uninstall` and `doctor --fix` change nothing. " + advice + ".",
	}
	if path := recordPath.FindString(problem); path != "" {
		found.Subject = path
	}
	// Another program works without saltup's records.
	if !f.salt {
		found.Severity = Warning
	}
	return []fault{{Finding: found}}, nil
}
