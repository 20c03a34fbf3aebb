package pycheck

import (
	"context"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/saltup/saltup/doctor/internal/check"
	"github.com/saltup/saltup/finding"
	"github.com/saltup/saltup/internal/cause"
	"github.com/saltup/saltup/internal/linker"
	"github.com/saltup/saltup/internal/python"
	"github.com/saltup/saltup/internal/remedy"
)

// This file finds a shared library that was cut or deleted, asks who owns it, and has it restored. A cut library kills
// the interpreter with a bus error, which names neither the library nor the module that needs it.

// findBadSharedLibraries follows the compiled modules that did not load to their libraries. A program may catch such a
// failure at its start and fail much later, so failure may be nil.
func (d *ImportDiagnosis) findBadSharedLibraries(ctx context.Context, failure *python.Failure) {
	var files, names []string
	crashed := false
	for _, module := range d.probed.Outcome.FailedImports {
		files = append(files, d.site.CompiledFiles(module)...)
	}
	for _, f := range failure.Chain() {
		crashed = crashed || f.Type == python.Crashed
		if c := cause.OfLinker(f.Message); c.Kind == cause.AbsentLibrary {
			names = append(names, c.Library)
		} else if linker.IsLibrary(c.Path) {
			names = append(names, c.Path)
		}
		if strings.HasSuffix(f.Path, ".so") {
			files = append(files, f.Path)
		}
	}
	if crashed {
		files = append(files, d.compiledModules()...)
	}
	if len(files)+len(names) == 0 {
		return
	}
	search := d.probed.linkerSearch()
	faults := search.Faults(files...)
	for _, name := range names {
		if fault, sound := search.Find(name); !sound && !slices.ContainsFunc(faults, func(f linker.Fault) bool { return f.Name == name }) {
			faults = append(faults, fault)
		}
	}
	if crashed && !d.compiledDamage && !slices.ContainsFunc(faults, func(f linker.Fault) bool { return linker.IsCut(d.host, f.Path) }) {
		for _, path := range search.CutLibraries() {
			faults = append(faults, linker.Fault{Name: filepath.Base(path), Path: path})
		}
	}
	for _, fault := range faults {
		// A library of which there is no trace may be one that an optional module lacks by design.
		if fault.Path == "" && !slices.Contains(names, fault.Name) {
			continue
		}
		if issue, ok := d.probed.sharedLibraryIssue(ctx, fault); ok {
			d.addDamage(issue, "", "", nil)
		}
	}
}

// compiledModules returns those of the standard library, and of the libraries whose files were compared.
func (d *ImportDiagnosis) compiledModules() (files []string) {
	for _, dir := range d.site.Path {
		if filepath.Base(dir) == "lib-dynload" {
			files = append(files, d.host.GlobIn(dir, "*.so")...)
		}
	}
	for _, path := range slices.Sorted(maps.Keys(d.scan.recorded)) {
		if strings.HasSuffix(path, ".so") {
			files = append(files, path)
		}
	}
	return files
}

func (p *ProbedProgram) linkerSearch() linker.Search {
	return linker.NewSearch(p.host, p.invocation.getenv("LD_LIBRARY_PATH"))
}

// interpretersLibrary reports the damaged library, if there is one, for which the interpreter itself does not start.
func (p *ProbedProgram) interpretersLibrary(ctx context.Context) (check.Issue, bool) {
	file, _ := p.host.Resolve(p.Python())
	// A .pth file or a onedir's runtime may import compiled modules as Python starts. Some lack their library by design.
	search, modules := p.linkerSearch(), p.host.GlobIn(filepath.Dir(filepath.Dir(file)), "lib*/python*/lib-dynload/*.so")
	cut := slices.DeleteFunc(search.Faults(modules...), func(fault linker.Fault) bool { return !linker.IsCut(p.host, fault.Path) })
	for _, fault := range append(search.Faults(file), cut...) {
		if issue, ok := p.sharedLibraryIssue(ctx, fault); ok {
			return issue, true
		}
	}
	return check.Issue{}, false
}

// sharedLibraryIssue reports false for a library that nothing shows ever to have been installed.
func (p *ProbedProgram) sharedLibraryIssue(ctx context.Context, fault linker.Fault) (check.Issue, bool) {
	places := []string{fault.Path}
	for _, dir := range fault.Dirs {
		if fault.Path == "" && p.host.Exists(dir) {
			places = append(places, filepath.Join(dir, fault.Name))
		}
	}
	for _, path := range places {
		restore, owned := p.restoreFile(ctx, path)
		if path == "" || (!owned && path != fault.Path) {
			continue
		}
		f := p.damagedSharedLibrary(path, !p.host.Exists(path))
		if fault.NeededBy != "" {
			f.Evidence = []string{fault.NeededBy + " needs " + fault.Name}
		}
		if !owned && !p.host.Exists(path) {
			restore = remedy.Native(p.Target, fault.Name)
		}
		return p.WithRemedy(f, restore), true
	}
	return check.Issue{}, false
}

// damagedSharedLibrary returns the finding for a library, whose subject is the name that code asks for.
func (p *ProbedProgram) damagedSharedLibrary(path string, gone bool) finding.Finding {
	name := filepath.Base(path)
	stem, _, _ := strings.Cut(name, ".so")
	// The shortest of a library's links that has a version is the name that code asks for.
	for _, link := range p.host.GlobIn(filepath.Dir(path), stem+".so.*") {
		if other := filepath.Base(link); filepath.Base(p.host.Readlink(link)) == filepath.Base(path) && len(other) < len(name) {
			name = other
		}
	}
	f := finding.Finding{
		Kind: finding.NativeLibrary, Severity: finding.Error, Subject: name,
		Summary: "The shared library " + name + " is damaged: " + path + " is cut short or overwritten",
		Advice:  "Whatever loads it fails, often with a bus error.",
	}
	if gone {
		f.Summary, f.Advice = "The shared library "+name+" is gone: "+path+" was deleted", "Whatever loads it fails."
	}
	for _, fault := range p.linkerSearch().Faults(p.host.Glob("/usr/lib*/sudo/sudoers.so")...) {
		if fault.Path == path {
			f.Advice += " So does sudo: become root with su, or at the console."
		}
	}
	return f
}

// restoreFile asks who owns a file, and returns that owner's way to put it back. It reports false if nobody does.
func (p *ProbedProgram) restoreFile(ctx context.Context, path string) (remedy.Remedy, bool) {
	if path == "" {
		return remedy.Remedy{}, false
	}
	env := p.program.condaEnvOf(path)
	if owner, ok := env.Owner(path); ok {
		return p.restoreCondaPackage(env, owner), true
	}
	if p.Target.Owner == remedy.Onedir && python.Within(path, p.Target.Root) && p.host.Occupied(path) {
		return remedy.ReinstallOnedir(p.Target), true
	}
	if owner, ok := p.program.Machine.PackageOf(ctx, path); ok {
		return remedy.ReinstallPackage(p.Target, owner), true
	}
	// A wheel brings its libraries in a folder such as numpy.libs.
	if holder := p.Site.HolderByName(path); holder.Module != "" && p.host.Exists(path) {
		return p.NewDiagnosis().reinstallCopy(holder), true
	}
	return remedy.Advise("No package owns it: restore it from where it came."), false
}
