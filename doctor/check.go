package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/saltup/saltup/internal/text"
)

// checks lists every check, causes before their effects: among findings of one
// severity, this is the order of the report.
func checks() []check {
	return []check{
		// The program and its Python.
		{id: "launcher", title: "The program is installed, once", proof: true, applies: wantsProgram, run: checkLauncher},
		{id: "interpreter", title: "Its Python starts", proof: true, applies: hasPython, run: checkInterpreter},
		{id: "imports", title: "It imports, with all that it needs", proof: true, applies: hasPython, run: checkImports},
		{id: "pip", title: "Its Python can import pip", applies: usesPip, run: checkPip},
		{id: "versions", title: "Its libraries' versions fit together", applies: hasPython, run: checkVersions},
		{id: "salt-modules", title: "The Salt modules in use load", applies: hasFeatures, run: checkFeatures},
		{id: "extras", title: "No upgrade left extra libraries behind", applies: hasSaltPython, run: checkExtras},
		{id: "externally-managed", title: "Whether pip may install (PEP 668)", run: checkManaged},
		{id: "pythons", title: "The other Pythons and pips answer", run: checkPythons},

		// The machine around Salt.
		{id: "unfinished", title: "saltup's last run finished", applies: wasCutShort, run: checkUnfinished},
		{id: "configuration", title: "Salt can read its configuration", applies: hasSalt, run: checkConfiguration},
		{id: "records", title: "saltup can read its own records", applies: hasUnreadableRecords, run: checkRecords},
		{id: "states", title: "The states can run here", applies: func(f *facts) bool { return len(f.opts.States) > 0 }, run: checkStates},
		{id: "state-modules", title: "Salt has the modules that the states use", applies: func(f *facts) bool { return len(f.opts.States) > 0 && hasSaltPython(f) }, run: checkStateModules},
		{id: "service", title: "The daemons in use are running", applies: hasSalt, run: checkServices},
		{id: "master", title: "The master, if one is set, accepts this minion", applies: hasSalt, run: checkMaster},
		{id: "repository", title: "Salt's repository is set up soundly", applies: func(f *facts) bool { return f.salt }, run: checkRepository},
		{id: "index", title: "pip's index answers, where it is needed", applies: func(f *facts) bool { return hasPython(f) || len(f.opts.States) > 0 }, run: checkIndex},
		{id: "support", title: "Salt has its security fixes", applies: hasSalt, run: checkSupport},
	}
}

// check is one question. Checks run side by side and share only the facts.
type check struct {
	id, title string
	// applies says whether the check belongs in this run. Nil means always.
	applies func(*facts) bool
	// proof marks the checks that also run under ImportsOnly.
	proof bool
	// run may return faults and an error together. The error is a skip, an
	// *InputError that ends the diagnosis, or the reason that the check failed.
	run func(context.Context, *facts) ([]fault, error)
}

// fault is a finding with the means to repair it. Fixable follows from repair.
type fault struct {
	Finding
	repair repair
}

// skip is the reason that a check did not run, such as "needs root to read /etc/salt/pki".
type skip string

func (s skip) Error() string { return string(s) }

func (c check) wanted(f *facts) bool {
	if f.opts.MasterOnly && c.id != "master" {
		return false
	}
	return (c.proof || !f.opts.ImportsOnly) && (c.applies == nil || c.applies(f))
}

// guard keeps a bug in one check from costing the answers of the others.
func guard(run func() ([]fault, error)) (faults []fault, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			faults, err = nil, fmt.Errorf("a bug in saltup: %v", cause)
		}
	}()
	return run()
}

func (c check) result(faults []fault, err error) Check {
	result := Check{ID: c.id, Title: c.title, Status: OK}
	if slices.ContainsFunc(faults, func(f fault) bool { return f.Severity != Info }) {
		result.Status = Problem
	}
	if err == nil {
		return result
	}
	result.Detail = text.Safe(err.Error())
	if _, skipped := errors.AsType[skip](err); !skipped {
		result.Status = Failed
	} else if result.Status == OK {
		result.Status = Skipped
	}
	return result
}

// rootCauseFirst orders faults by severity, drops repeats, and makes each fit to show.
func rootCauseFirst(faults []fault) []fault {
	order := []Severity{Error, Warning, Info}
	slices.SortStableFunc(faults, func(a, b fault) int {
		return cmp.Compare(slices.Index(order, a.Severity), slices.Index(order, b.Severity))
	})
	var kept []fault
	seen := map[findingKey]bool{}
	for _, f := range faults {
		f.Subject, f.Summary, f.Advice = text.Safe(f.Subject), text.Safe(f.Summary), text.Safe(f.Advice)
		f.Evidence, f.Commands = safeLines(f.Evidence), safeLines(f.Commands)
		f.Fixable = f.repair.possible()
		if key := keyOf(f.Finding); !seen[key] {
			kept, seen[key] = append(kept, f), true
		}
	}
	return kept
}

// findingKey is the same for two findings of one fault.
type findingKey struct {
	kind             Kind
	subject, summary string
}

func keyOf(f Finding) findingKey { return findingKey{f.Kind, f.Subject, f.Summary} }

// safeLines never returns nil, which JSON would write as null.
func safeLines(lines []string) []string {
	safe := make([]string, len(lines))
	for i, line := range lines {
		safe[i] = text.Safe(line)
	}
	return safe
}
