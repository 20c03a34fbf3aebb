package pycheck

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"sync"

	"github.com/saltup/saltup/doctor/internal/check"
	"github.com/saltup/saltup/finding"
	"github.com/saltup/saltup/internal/lists"
	"github.com/saltup/saltup/internal/python"
	"github.com/saltup/saltup/internal/text"
)

// answer is what a check found for one or several invocations.
type answer struct {
	issues []check.Issue
	err    error
}

// CheckImports really imports the program and what it needs, in each way that it is started.
func (prog *Program) CheckImports(ctx context.Context) ([]check.Issue, error) {
	// The check of PEP 668 asks for this answer too.
	a := prog.importAnswer.Get("", func() answer {
		// The files are compared while the probe runs.
		go prog.scanTree()
		go prog.debian(prog.Launcher)
		invocations, usersNeedingRoot := prog.invocations(ctx)
		issues, err := forEachInvocation(ctx, prog, invocations, (*ProbedProgram).importIssues)
		if err == nil && len(usersNeedingRoot) > 0 {
			err = check.Skip("imported as this user only: it needs root to import as " + text.List(usersNeedingRoot, "and"))
		}
		return answer{issues, err}
	})
	return a.issues, a.err
}

// forEachInvocation probes several invocations side by side, asks the same question of each, and joins the answers.
func forEachInvocation(ctx context.Context, prog *Program, invocations []invocation,
	ask func(*ProbedProgram, context.Context) ([]check.Issue, error)) ([]check.Issue, error) {
	answers := make([]answer, len(invocations))
	var asking sync.WaitGroup
	for i, inv := range invocations {
		asking.Go(func() {
			answers[i].issues, answers[i].err = check.Guard(func() ([]check.Issue, error) { return ask(prog.probe(ctx, inv), ctx) })
		})
	}
	asking.Wait()
	var all answer
	for i, v := range answers {
		for _, found := range v.issues {
			if inv := invocations[i]; inv.service != "" {
				found.Evidence = append(slices.Clone(found.Evidence),
					fmt.Sprintf("Seen with the environment of the %s service, as %s.", inv.service, inv.account().Name))
			} else if inv.ranSudo {
				found = prog.seenBySudoUser(found)
			}
			all.issues = append(all.issues, found)
		}
		if v.err != nil && (all.err == nil || check.IsSkip(all.err)) {
			all.err = v.err
		}
	}
	return all.issues, all.err
}

func (p *ProbedProgram) importIssues(ctx context.Context) ([]check.Issue, error) {
	if !p.Started() {
		return nil, whyNotStarted(p.Err)
	}
	if p.Err != nil {
		return p.hungImport(p.Err), p.Err
	}
	if len(p.wrongPython(ctx)) > 0 {
		return nil, check.Skip("it is sent to the wrong Python")
	}
	d, entries := p.NewDiagnosis(), p.failedImports()
	d.findDamage(ctx, entries)
	d.Explain(ctx, entries)

	modules, notes := d.libraries(len(entries) > 0)
	// Reading all the source takes long, and the comparison with the records has looked past a damaged file already.
	if len(entries) > 0 && (len(d.damaged) == 0 || p.program.Profile.Name != "") {
		certain := d.notReachedYet()
		modules, d.late = append(modules, certain...), lists.Without(d.late, certain...)
	}
	modules = append(modules, d.emptied()...)
	for _, module := range p.program.Request.Modules {
		if !p.ownsModule(module) {
			modules = append(modules, module)
		}
	}
	d.Try(ctx, modules...)
	if !p.program.Request.ImportsOnly {
		d.findBadSharedLibraries(ctx, nil)
		d.findBadBytecode(ctx)
		d.findGuttedCopies(ctx)
		d.findUnmetPackages()
		d.add(slices.Concat(p.closedPackages(), p.unreadableCode(), d.closedLibraries())...)
	}
	return slices.Concat(d.Conclude(), notes, p.hungImport(d.Err)), cmp.Or(append(d.crashes, d.Err)...)
}

// excused reports whether a failed import of an entry point is harmless.
func (p *ProbedProgram) excused(r python.Result) bool {
	// Some modules parse the command line as they are imported, and exit because the probe gives them none.
	if r.Failure.Type == "SystemExit" && slices.ContainsFunc(r.Failure.Files(), func(file string) bool {
		return slices.Contains([]string{"argparse.py", "optparse.py"}, filepath.Base(file))
	}) {
		return true
	}
	if (r.Inner || r.IsPlugin()) && p.unprepared(r.Failure) || p.isOptionalPlugin(r) {
		return true
	}
	if p.program.Profile.Module == "" {
		return false
	}
	// The profile's entry points may include a module that this release never had. A launcher that holds the whole
	// program has none of them.
	_, installed := p.Site.Find(p.Module)
	if script := p.invocation.probe.Launcher.Script; !installed && script != "" && !p.invocation.probe.Launcher.Thin {
		installed = p.Site.Uses(p.Module, script) == python.Unused
	}
	return installed && r.Task == python.Import(r.Module) && python.Top(r.Module) == p.Module &&
		r.Failure.Missing() != "" && len(r.Failure.Frames) == 0 && !p.Site.Has(r.Module) &&
		!p.recorded(r.Module) && p.Site.Uses(r.Module, p.Code...) < python.ImportedInFunction
}

// unprepared reports whether the program's own code failed in a way that may only be due to the probe, which runs the
// program's imports and leaves out the statements that prepare for them.
func (p *ProbedProgram) unprepared(failure *python.Failure) bool {
	lacking := failure.Incomplete()
	if c, ok := p.Site.Find(python.Top(lacking)); lacking != "" &&
		(!ok || (c.Module != p.Module && p.Site.Place(c.Dir) != python.Stdlib)) {
		return false
	}
	if slices.ContainsFunc(failure.Chain(), func(f *python.Failure) bool {
		return f.Bytecode != "" || f.IsBadSource() ||
			slices.Contains([]string{"ImportError", "ModuleNotFoundError", "PermissionError", python.Crashed, python.Exited}, f.Type)
	}) {
		return false
	}
	for _, file := range failure.Files() {
		if c, ok := p.Site.Holder(file); ok && p.Site.Place(c.Dir) != python.Stdlib {
			return c.Module == p.Module
		}
	}
	return false
}

// notReachedYet returns the modules that Python has not come to yet, because
// it stops at the first that fails.
func (d *ImportDiagnosis) notReachedYet() []string {
	var files []string
	if script := d.probe.Launcher.Script; script != "" {
		files = append(files, script)
	}
	for _, result := range d.probed.Outcome.Results {
		files = append(files, d.site.Sources(result.Module)...)
	}
	present, absent := d.site.Reach(files...)
	present = slices.DeleteFunc(present, func(module string) bool { return d.attempted[module] })
	return slices.DeleteFunc(append(absent, present...), d.probed.Loaded)
}

// emptied returns the modules that the program imports without an error, although only their folders are left. The
// program fails when it comes to use them.
func (d *ImportDiagnosis) emptied() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(d.probed.Outcome.Wanted)), func(module string) bool {
		return d.probed.Loaded(module) || slices.Contains(d.probed.Outcome.FailedImports, module) || !d.site.Vacant(module) ||
			d.site.Uses(module, d.probed.Code...) < python.ImportedInFunction
	})
}

// hungImport reports the import that did not end, if that is why a probe gave up.
func (p *ProbedProgram) hungImport(err error) []check.Issue {
	hung, ok := errors.AsType[*python.HungError](err)
	if !ok || hung.Module == "" || hung.Starved {
		return nil
	}
	return []check.Issue{{Finding: finding.Finding{
		Kind: finding.IncompatibleDependency, Severity: finding.Error, Subject: hung.Module,
		Summary:  fmt.Sprintf("Importing %s does not end", hung.Module),
		Evidence: []string{hung.Error()},
		Advice: "The module, or one that it imports, waits for something: often DNS, a lock or a network file system. " +
			"The last line that this command prints is the last import that ended.",
		Commands: []string{text.Command(check.TypedAs(p.host, p.invocation.account(), p.Python(), "-v", "-c", "import "+hung.Module)...)},
	}}}
}
