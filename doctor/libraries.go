package doctor

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/saltup/saltup/internal/pkgmgr"
	"github.com/saltup/saltup/internal/python"
	"github.com/saltup/saltup/internal/remedy"
	"github.com/saltup/saltup/internal/salt"
)

// libraries returns the modules that the program needs and that its entry points
// did not prove. A table or metadata only says where to look: a module is needed
// when the program's own code imports it.
func (q *inquiry) libraries(ctx context.Context, entryFailed bool) (modules []string, notes []fault) {
	if hasSalt(q.facts) {
		return q.saltLibraries(entryFailed), nil
	}
	// An import under try may be optional, unless the program is failing anyway.
	needed := python.Deferred
	if entryFailed {
		needed = python.Named
	}
	for _, module := range slices.Sorted(maps.Keys(q.declared)) {
		if q.loaded(module) {
			continue
		}
		if q.site.Uses(module, q.code...) >= needed {
			modules = append(modules, module)
		} else if _, ok := q.site.Dist(q.declared[module].Name); !ok && !q.site.Has(module) && !entryFailed {
			notes = append(notes, q.declaredOnly(module))
		}
	}
	for _, module := range q.dependedOn(ctx) {
		if !q.loaded(module) && !q.site.Has(module) && q.site.Uses(module, q.code...) >= needed {
			modules = append(modules, module)
		}
	}
	return modules, notes
}

// dependedOn guesses the modules behind what the program's Debian package depends
// on. Debian takes those requirements out of Python's own metadata.
func (q *inquiry) dependedOn(ctx context.Context) (modules []string) {
	if q.target.Manager != "apt" || q.target.Owner != remedy.Distribution || len(q.code) == 0 {
		return nil
	}
	owner, ok := q.owner(ctx, q.code[len(q.code)-1])
	if !ok {
		return nil
	}
	for _, name := range pkgmgr.DebDepends(ctx, q.host, owner) {
		if library, ok := strings.CutPrefix(name, "python3-"); ok {
			modules = append(modules, q.moduleOf(library))
		}
	}
	return modules
}

func (q *inquiry) declaredOnly(module string) fault {
	name := q.declared[module].Name
	return fault{Finding: Finding{
		Kind: OptionalDependency, Severity: Info, Subject: module,
		Summary: fmt.Sprintf("%s declares %s, which is not installed", q.name(), name),
		Advice:  "The program starts without it, and none of its code depends on importing it. A single feature may still want it.",
	}}
}

// newestSalt stands for a Salt whose version is unknown.
const newestSalt = "9999"

func (q *inquiry) saltLibraries(entryFailed bool) []string {
	// Salt catches most import errors, so an import under try counts.
	needed := python.Guarded
	if entryFailed {
		needed = python.Named
	}
	var modules []string
	for _, need := range salt.Needs(cmp.Or(q.version, salt.LooseVersion(newestSalt))) {
		broke := slices.ContainsFunc(q.outcome.Abandoned, func(module string) bool {
			// A library may look for an optional part of itself, as pyzmq does. That is
			// not worth a second interpreter to the installer.
			optional := q.opts.ImportsOnly && q.loaded(need.Module) && !strings.HasPrefix(need.Proof+".", module+".")
			return python.Top(module) == need.Module && (!optional || q.site.Has(module))
		})
		_, present := q.site.Find(need.Module)
		switch {
		case q.loaded(need.Proof), q.loaded(need.Module) && !broke, slices.ContainsFunc(need.Alternatives, q.site.Has):
		case present && !broke && q.opts.ImportsOnly:
		case slices.Contains(q.outcome.Wanted[need.Module], "salt") || q.site.Uses(need.Module, q.code...) >= needed:
			// A copy need not have the part that our table names, unless someone asked for it.
			asked := func(module string) bool {
				return module != need.Module && strings.HasPrefix(need.Proof+".", module+".")
			}
			if present && !q.site.Has(need.Proof) && !slices.ContainsFunc(q.outcome.Abandoned, asked) {
				need.Proof = need.Module
			}
			modules = append(modules, need.Proof)
		}
	}
	return modules
}

// requirements returns what the program's distribution declares, by module.
func (e *exam) requirements() map[string]python.Requirement {
	declared := map[string]python.Requirement{}
	own, found := e.site.Find(e.module)
	if !found {
		return declared
	}
	dist, ok := e.site.DistOf(e.module, own.Dir)
	if !ok {
		return declared
	}
	for _, r := range e.site.Requires(dist) {
		declared[e.moduleOf(r.Name)] = r
	}
	return declared
}

// moduleOf returns the name under which a project is imported.
func (e *exam) moduleOf(project string) string {
	lib := remedy.ByProject(project)
	if lib.Known {
		return lib.Module
	}
	if dist, ok := e.site.Dist(project); ok {
		modules := e.site.Modules(dist)
		public := slices.IndexFunc(modules, func(m string) bool { return m[0] != '_' && !strings.HasPrefix(m, "test") })
		if !slices.Contains(modules, lib.Module) && public >= 0 {
			return modules[public]
		}
	}
	return lib.Module
}

// library names the project of a module. Metadata on this machine is as good as our table.
func (q *inquiry) library(module string) remedy.Library {
	lib := remedy.ByModule(module)
	project := q.declared[lib.Module].Name
	if dist, ok := q.site.DistOf(lib.Module, ""); ok && project == "" && q.site.FromIndex(dist) {
		project = dist.Name
	}
	if !lib.Known && project != "" {
		lib.Project, lib.Known = project, true
	}
	return lib
}

// effect says what a missing library costs.
func (e *exam) effect(module string) string {
	for _, need := range salt.Needs(e.version) {
		if need.Module == module && hasSalt(e.facts) {
			return "Without it, " + need.Effect + ". "
		}
	}
	return ""
}
