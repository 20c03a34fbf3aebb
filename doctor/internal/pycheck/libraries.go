package pycheck

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/saltup/saltup/doctor/internal/check"
	"github.com/saltup/saltup/finding"
	"github.com/saltup/saltup/internal/pkgmgr"
	"github.com/saltup/saltup/internal/python"
	"github.com/saltup/saltup/internal/remedy"
)

// libraries returns the modules that the program needs and that importing its entry points did not test. A table or
// metadata only says which modules to consider: one counts as needed when the program's own code imports it.
func (d *ImportDiagnosis) libraries(ctx context.Context, entryFailed bool) (modules []string, notes []check.Issue) {
	if len(d.probed.Release.Needs) > 0 {
		return d.neededByTable(entryFailed), nil
	}
	// An import under try may be optional, unless the program is failing anyway.
	weakestUseThatCounts := python.ImportedInFunction
	if entryFailed {
		weakestUseThatCounts = python.Mentioned
	}
	for _, module := range slices.Sorted(maps.Keys(d.declared)) {
		if d.probed.Loaded(module) {
			continue
		}
		if d.site.Uses(module, d.probed.Code...) >= weakestUseThatCounts {
			modules = append(modules, module)
		} else if _, ok := d.site.Dist(d.declared[module].Name); !ok && !d.site.Has(module) && !entryFailed {
			notes = append(notes, d.declaredOnly(module))
		}
	}
	for _, module := range d.dependedOn(ctx) {
		if !d.probed.Loaded(module) && !d.site.Has(module) && d.site.Uses(module, d.probed.Code...) >= weakestUseThatCounts {
			modules = append(modules, module)
		}
	}
	return modules, notes
}

// dependedOn guesses the modules behind what the program's Debian package depends
// on. Debian takes those requirements out of Python's own metadata.
func (d *ImportDiagnosis) dependedOn(ctx context.Context) (modules []string) {
	if d.probed.Target.Manager != "apt" || d.probed.Target.Owner != remedy.Distribution || len(d.probed.Code) == 0 {
		return nil
	}
	owner, ok := d.program.Machine.PackageOf(ctx, d.probed.Code[len(d.probed.Code)-1])
	if !ok {
		return nil
	}
	for _, name := range pkgmgr.DebDepends(ctx, d.host, owner) {
		if library, ok := strings.CutPrefix(name, "python3-"); ok {
			modules = append(modules, d.probed.moduleOf(library))
		}
	}
	return modules
}

func (d *ImportDiagnosis) declaredOnly(module string) check.Issue {
	name := d.declared[module].Name
	return check.Issue{Finding: finding.Finding{
		Kind: finding.OptionalDependency, Severity: finding.Info, Subject: module,
		Summary: fmt.Sprintf("%s declares %s, which is not installed", d.probed.Name(), name),
		Advice:  "The program starts without it, and none of its code depends on importing it. A single feature may still want it.",
	}}
}

// neededByTable returns the modules to test among those that the profile's table says the program needs.
func (d *ImportDiagnosis) neededByTable(entryFailed bool) []string {
	// A program with such a table may catch the failure of an import that it needs, so an import under try counts.
	weakestUseThatCounts := python.ImportedUnderTry
	if entryFailed {
		weakestUseThatCounts = python.Mentioned
	}
	var modules []string
	for _, need := range d.probed.Release.Needs {
		importFailed := slices.ContainsFunc(d.probed.Outcome.FailedImports, func(module string) bool {
			// A library may look for an optional part of itself, as pyzmq does. An installer that
			// only wants proof does not start a second interpreter to rule that out.
			isOptionalPart := d.program.Request.ImportsOnly && d.probed.Loaded(need.Module) &&
				!strings.HasPrefix(need.TestModule+".", module+".")
			return python.Top(module) == need.Module && (!isOptionalPart || d.site.Has(module))
		})
		_, present := d.site.Find(need.Module)
		switch {
		case d.probed.Loaded(need.TestModule), d.probed.Loaded(need.Module) && !importFailed,
			slices.ContainsFunc(need.Alternatives, d.site.Has):
		case present && !importFailed && d.program.Request.ImportsOnly:
		case slices.Contains(d.probed.Outcome.Wanted[need.Module], d.probed.Module) ||
			d.site.Uses(need.Module, d.probed.Code...) >= weakestUseThatCounts:
			// Some versions of a library lack the submodule that the table tests them by. That is a fault only if
			// some code tried to import it, so otherwise the library itself is tested.
			leadsToTestModule := func(module string) bool {
				return module != need.Module && strings.HasPrefix(need.TestModule+".", module+".")
			}
			if present && !d.site.Has(need.TestModule) && !slices.ContainsFunc(d.probed.Outcome.FailedImports, leadsToTestModule) {
				need.TestModule = need.Module
			}
			modules = append(modules, need.TestModule)
		}
	}
	return modules
}

// requirements returns what the program's distribution declares, by module.
func (p *ProbedProgram) requirements() map[string]python.Requirement {
	declared := map[string]python.Requirement{}
	own, found := p.Site.Find(p.Module)
	if !found {
		return declared
	}
	dist, ok := p.Site.DistOf(p.Module, own.Dir)
	if !ok {
		return declared
	}
	for _, r := range p.Site.Requires(dist) {
		declared[p.moduleOf(r.Name)] = r
	}
	return declared
}

// moduleOf returns the name under which a project is imported.
func (p *ProbedProgram) moduleOf(project string) string {
	lib := remedy.ByProject(project)
	if lib.Known {
		return lib.Module
	}
	if dist, ok := p.Site.Dist(project); ok {
		modules := p.Site.Modules(dist)
		public := slices.IndexFunc(modules, func(m string) bool { return m[0] != '_' && !strings.HasPrefix(m, "test") })
		if !slices.Contains(modules, lib.Module) && public >= 0 {
			return modules[public]
		}
	}
	return lib.Module
}

// Library returns the library that a module belongs to. Metadata on this machine establishes its project as well as our
// table does.
func (d *ImportDiagnosis) Library(module string) remedy.Library {
	lib := remedy.ByModule(module)
	project := d.declared[lib.Module].Name
	if dist, ok := d.site.DistOf(lib.Module, ""); ok && project == "" && d.site.FromIndex(dist) {
		project = dist.Name
	}
	if !lib.Known && project != "" {
		lib.Project, lib.Known = project, true
	}
	lib.Ceiling, lib.Optional = d.declared[lib.Module].Ceiling(), d.Optional
	lib.Requested = slices.ContainsFunc(d.program.Request.Modules, func(name string) bool { return python.Top(name) == lib.Module })
	return lib
}

// effect returns a sentence on what stops working without a module, or "" if the profile does not say.
func (p *ProbedProgram) effect(module string) string {
	for _, need := range p.Release.Needs {
		if need.Module == module {
			return "Without it, " + need.Effect + ". "
		}
	}
	return ""
}
