package pycheck

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/saltup/saltup/doctor/internal/check"
	"github.com/saltup/saltup/finding"
	"github.com/saltup/saltup/internal/python"
	"github.com/saltup/saltup/internal/remedy"
)

// libraries returns the modules that the program needs and that importing its entry points did not test. A table or
// metadata only says which modules to consider: one counts as needed when the program's own code imports it.
func (d *ImportDiagnosis) libraries(entryFailed bool) (modules []string, notes []check.Issue) {
	if len(d.probed.Release.Needs) > 0 {
		return d.neededByTable(entryFailed), nil
	}
	// An import under try may be optional, unless the program is failing anyway.
	weakestUseThatCounts := python.ImportedInFunction
	if entryFailed {
		weakestUseThatCounts = python.Mentioned
	}
	for _, module := range slices.Sorted(maps.Keys(d.declared)) {
		if d.probed.Loaded(module) || d.isVouchedFor(module) {
			continue
		}
		if d.site.Uses(module, d.probed.Code...) >= weakestUseThatCounts {
			modules = append(modules, module)
		} else if _, ok := d.site.Dist(d.declared[module].Name); !ok && !d.site.Has(module) && !entryFailed {
			notes = append(notes, d.declaredOnly(module))
		}
	}
	modules = append(modules, d.absentLibraries()...)
	d.late = modules
	return modules, notes
}

// isVouchedFor reports whether a library needs no trial import, which would take a second start of Python: its files
// were compared with their record, and all that it needs is there.
func (d *ImportDiagnosis) isVouchedFor(module string) bool {
	copies, all := d.site.Copies(module), d.probed.dependencies()
	return len(copies) == 1 && d.scan.covers(copies[0]) && !all.misfit && !slices.Contains(d.probed.Outcome.FailedImports, module)
}

// lacksOptionalCompanion reports whether a late library failed for want of a module that nothing declares. It then only
// serves that module, as matplotlib_inline does matplotlib, and the program imports it only once that is in use.
func (d *ImportDiagnosis) lacksOptionalCompanion(r python.Result) bool {
	missing := python.Top(r.Failure.Missing())
	if missing == "" || missing == python.Top(r.Module) || !slices.Contains(d.late, r.Module) {
		return false
	}
	_, declared := d.absentProjectOf(missing)
	_, recorded := d.site.DistOf(missing, "")
	return !declared && !recorded && len(d.site.Copies(missing)) == 0 && !slices.Contains(d.program.Request.Modules, r.Module)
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
		return lib.Module
	}
	return strings.TrimPrefix(lib.Module, "python_")
}

// Library returns the library that a module belongs to. Metadata on this machine establishes its project as well as our
// table does.
func (d *ImportDiagnosis) Library(module string) remedy.Library {
	lib := remedy.ByModule(module)
	declared, ok := d.declared[lib.Module]
	if !ok {
		declared, _ = d.absentProjectOf(lib.Module)
	}
	project := declared.Name
	if dist, ok := d.site.DistOf(lib.Module, ""); ok && project == "" && d.site.FromIndex(dist) {
		project = dist.Name
	}
	if !lib.Known && project != "" {
		lib.Project, lib.Known = project, true
	}
	lib.Ceiling, lib.Optional = declared.Ceiling(), d.Optional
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
