package doctor

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/saltup/saltup/doctor/internal/check"
	"github.com/saltup/saltup/doctor/internal/pycheck"
	"github.com/saltup/saltup/doctor/internal/saltcheck"
	"github.com/saltup/saltup/internal/text"
)

// checks lists every check, causes before their effects. Among findings of one severity, this is the order of the report.
func checks(opts Options, program *pycheck.Program, setup *saltcheck.Setup) []check.Check {
	hasPython, hasSalt := program.HasPython, setup.HasSalt
	hasStates := func() bool { return len(opts.States) > 0 }
	list := []check.Check{
		// The program and its Python.
		{ID: "launcher", Title: "The program is installed, once", ProvesImports: true, Applies: program.IsWanted,
			Run: program.CheckLauncher},
		{ID: "interpreter", Title: "Its Python starts", ProvesImports: true, Applies: hasPython, Run: program.CheckInterpreter},
		{ID: "imports", Title: "It imports, with all that it needs", ProvesImports: true, Applies: hasPython, Run: program.CheckImports},
		{ID: "pip", Title: "Its Python can import pip", Applies: program.UsesPip, Run: program.CheckPip},
		{ID: "versions", Title: "Its libraries' versions fit together", Applies: hasPython, Run: program.CheckVersions},
		{ID: "salt-modules", Title: "The Salt modules in use load", Applies: setup.HasFeatures, Run: setup.CheckFeatures},
		{ID: "freebsd-modules", Title: "Salt has its modules for FreeBSD", Applies: setup.IsOnFreeBSD, Run: setup.CheckFreeBSDModules},
		{ID: "extras", Title: "No upgrade left extra libraries behind", Run: setup.CheckExtras,
			Applies: func() bool { return hasSalt() && hasPython() }},
		{ID: "externally-managed", Title: "Whether pip may install (PEP 668)", Run: program.CheckManaged},
		{ID: "pythons", Title: "The other Pythons and pips answer", Run: program.CheckPythons},

		// The machine around Salt.
		{ID: "resources", Title: "Salt has disk space and open files", Applies: hasSalt, Run: setup.CheckResources},
		{ID: "unfinished", Title: "saltup's last run finished", Applies: setup.WasCutShort, Run: setup.CheckUnfinished},
		{ID: "packages", Title: "Salt's packages are wholly installed", Applies: setup.MayHavePackages, Run: setup.CheckPackages},
		{ID: "configuration", Title: "Salt can read its configuration", Applies: hasSalt, Run: setup.CheckConfiguration},
		{ID: "link-settings", Title: "Its transport, ports and signing are valid", Applies: hasSalt, Run: setup.CheckLinkSettings},
		{ID: "job-settings", Title: "No setting stops its jobs", Applies: hasSalt, Run: setup.CheckJobSettings},
		{ID: "keys", Title: "Its keys can be used", Applies: hasSalt, Run: setup.CheckKeys},
		{ID: "records", Title: "saltup can read its own records", Applies: setup.HasUnreadableRecords, Run: setup.CheckRecords},
		{ID: "states", Title: "The states can run here", Applies: hasStates, Run: setup.CheckStates},
		{ID: "state-modules", Title: "Salt has the modules that the states use", Run: setup.CheckStateModules,
			Applies: func() bool { return hasStates() && hasSalt() && hasPython() }},
		{ID: "service", Title: "The daemons in use are running", Applies: hasSalt, Run: setup.CheckServices},
		{ID: "processes", Title: "None is frozen, stuck or there twice", Applies: hasSalt, Run: setup.CheckProcesses},
		{ID: "logs", Title: "None has logged a fault that lasts", Applies: hasSalt, Run: setup.CheckLogs},
		{ID: "master", Title: "The master, if one is set, accepts this minion", Applies: hasSalt, Run: setup.CheckMaster},
		{ID: "site-code", Title: "The site's modules, grains and extensions load", Run: setup.CheckSiteCode,
			Applies: func() bool { return hasSalt() && hasPython() }},
		{ID: "repository", Title: "Salt's repository is set up soundly", Run: setup.CheckRepository,
			Applies: func() bool { return setup.IsSalt }},
		{ID: "index", Title: "pip's index answers, where it is needed", Run: setup.CheckIndex,
			Applies: func() bool { return hasPython() || hasStates() }},
		{ID: "support", Title: "Salt has its security fixes", Applies: hasSalt, Run: setup.CheckSupport},
	}
	return slices.DeleteFunc(list, func(c check.Check) bool {
		return (opts.MasterOnly && c.ID != "master") || (opts.ImportsOnly && !c.ProvesImports) || (c.Applies != nil && !c.Applies())
	})
}

// runChecks runs the checks side by side, and returns their results in the order of the list. progress may be nil.
func runChecks(ctx context.Context, list []check.Check, progress func(Check)) ([]Check, []check.Issue, error) {
	results, found, errs := make([]Check, len(list)), make([][]check.Issue, len(list)), make([]error, len(list))
	var lock sync.Mutex
	tell := func(c Check) {
		lock.Lock()
		defer lock.Unlock()
		if progress != nil {
			progress(c)
		}
	}
	for _, c := range list {
		tell(Check{ID: c.ID, Title: c.Title, Status: Running})
	}
	var running sync.WaitGroup
	for i, c := range list {
		running.Go(func() {
			found[i], errs[i] = check.Guard(func() ([]check.Issue, error) { return c.Run(ctx) })
			results[i] = resultOf(c, found[i], errs[i])
			tell(results[i])
		})
	}
	running.Wait()
	return results, slices.Concat(found...), inputErrorIn(errors.Join(errs...))
}

func resultOf(c check.Check, issues []check.Issue, err error) Check {
	result := Check{ID: c.ID, Title: c.Title, Status: OK}
	if slices.ContainsFunc(issues, func(issue check.Issue) bool { return issue.Severity != Info }) {
		result.Status = Problem
	}
	if err == nil {
		return result
	}
	result.Detail = text.Safe(err.Error())
	if !check.IsSkip(err) {
		result.Status = Failed
	} else if result.Status == OK {
		result.Status = Skipped
	}
	return result
}

// rootCauseFirst orders issues by severity, with symptoms after causes. It drops repeats, and makes the text of each safe to show.
func rootCauseFirst(issues []check.Issue) []check.Issue {
	lateness := map[bool]int{true: 1}
	slices.SortStableFunc(issues, func(a, b check.Issue) int {
		return cmp.Or(a.Severity.Compare(b.Severity), lateness[a.Symptom]-lateness[b.Symptom])
	})
	var kept []check.Issue
	seen := map[findingKey]bool{}
	for _, f := range issues {
		f.Subject, f.Summary, f.Advice = text.Safe(f.Subject), text.Safe(f.Summary), text.Safe(f.Advice)
		f.Evidence, f.Commands = safeLines(f.Evidence), safeLines(f.Commands)
		f.Fixable = f.Repair.Possible()
		if key := keyOf(f.Finding); !seen[key] {
			kept, seen[key] = append(kept, f), true
		}
	}
	return kept
}

// findingKey is the same for two findings that report one fault.
type findingKey struct {
	kind             Kind
	subject, summary string
}

func keyOf(f Finding) findingKey { return findingKey{f.Kind, f.Subject, f.Summary} }

// safeLines makes each line safe to show. It never returns nil, which JSON would write as null.
func safeLines(lines []string) []string {
	safe := make([]string, len(lines))
	for i, line := range lines {
		safe[i] = text.Safe(line)
	}
	return safe
}
