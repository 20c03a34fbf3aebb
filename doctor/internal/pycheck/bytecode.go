package pycheck

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/saltup/saltup/doctor/internal/check"
	"github.com/saltup/saltup/finding"
	"github.com/saltup/saltup/internal/plan"
	"github.com/saltup/saltup/internal/python"
)

// maxBytecodeChecks bounds how many .pyc files are read. A copy that did not keep the times makes every one a suspect.
const maxBytecodeChecks = 300

// findBadBytecode reads the .pyc files that the scan has doubts about, and reports those that Python cannot read.
func (d *ImportDiagnosis) findBadBytecode(ctx context.Context) {
	var tasks []python.Task
	for _, file := range d.scan.bytecode {
		// A module that was loaded has shown that its bytecode is sound.
		source := filepath.Join(filepath.Dir(filepath.Dir(file)), python.Top(filepath.Base(file))+".py")
		if !d.probed.Loaded(d.site.NameOf(source)) && len(tasks) < maxBytecodeChecks {
			tasks = append(tasks, python.Bytecode(file))
		}
	}
	for _, r := range d.Run(ctx, tasks...) {
		if r.Failure.Bytecode != "" || r.Failure.Type == python.Crashed {
			d.add(d.badBytecode(r.Module, []string{r.Failure.String()}))
		}
	}
}

// unreadBytecode recognises an import that failed on a .pyc.
func (d *ImportDiagnosis) unreadBytecode(r python.Result) (check.Issue, bool) {
	for _, f := range r.Failure.Chain() {
		if filepath.Base(filepath.Dir(f.Bytecode)) == "__pycache__" && filepath.Ext(f.Bytecode) == ".pyc" {
			return d.badBytecode(f.Bytecode, r.Failure.Traceback(d.host)), true
		}
	}
	return check.Issue{}, false
}

func (d *ImportDiagnosis) badBytecode(file string, evidence []string) check.Issue {
	dir := filepath.Dir(file)
	source := filepath.Join(filepath.Dir(dir), python.Top(filepath.Base(file))+".py")
	f := finding.Finding{
		Kind: finding.IncompatibleDependency, Severity: finding.Error, Subject: file, Evidence: slices.Clone(evidence),
		Summary: fmt.Sprintf("The cached bytecode of %s is corrupt", source),
		Advice:  "Python trusts a .pyc whose header fits its source, and fails on the rest.",
	}
	if !d.host.Exists(source) {
		return check.Issue{Finding: f}
	}
	commands := [][]string{{"rm", "-f", file}}
	step := check.EditStep(d.host, "Remove "+file, dir, commands, func(tx *plan.Tx) error { return tx.Remove(file) })
	issue := d.probed.WithRemedy(f, withStep("Remove it, and Python compiles the source again. Nothing needs reinstalling.", step))
	issue.ByUser = len(d.host.ControlOf(dir).Owners) > 0
	return issue
}
