package doctor

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/saltup/saltup/internal/pkgmgr"
	"github.com/saltup/saltup/internal/python"
	"github.com/saltup/saltup/internal/remedy"
	"github.com/saltup/saltup/internal/text"
)

// missing tells apart the ways in which a module is not there. It returns
// nothing when the module's package is whole, and only of another version.
func (q *inquiry) missing(ctx context.Context, r python.Result, name string) []fault {
	lib := q.library(name)
	f := Finding{Kind: MissingModule, Severity: Error, Subject: lib.Module, Evidence: r.Failure.Traceback(q.host)}
	if c, whole := q.site.Find(python.Top(name)); whole && !strings.Contains(lib.Module, ".") {
		return q.incomplete(ctx, r, f, c, name)
	}
	if dist, ok := q.site.Dist(name); ok && slices.Contains(q.opts.Modules, name) {
		if modules := q.site.Modules(dist); !slices.Contains(modules, name) && slices.ContainsFunc(modules, q.site.Has) {
			f.Summary = fmt.Sprintf("%s is the name of a project, which is installed, and not of a module", name)
			f.Advice = "Give --module the name that follows `import`: " + text.List(modules, "or") + "."
			return []fault{{Finding: f}}
		}
	}
	if lib.Module == q.module {
		if mismatch, ok := q.wrongInterpreter(ctx, f); ok {
			return []fault{mismatch}
		}
	}
	if stranded := q.site.Stranded(lib.Module); len(stranded) > 0 {
		return []fault{q.stranded(ctx, f, lib, stranded[len(stranded)-1])}
	}

	f.Summary = fmt.Sprintf("%s cannot import %s: it is not installed for %s", q.name(), lib.Module, q.pythonName())
	if q.launcher.Path == "" {
		f.Summary = fmt.Sprintf("%s is not installed for %s", lib.Module, q.pythonName())
	}
	remains, cure := q.remains(ctx, lib)
	if remains != "" {
		f.Summary = fmt.Sprintf("%s cannot import %s: %s", q.name(), lib.Module, remains)
	}
	f.Advice = q.effect(lib.Module)
	return append([]fault{cure.onto(f)}, q.presentElsewhere(ctx, lib.Module)...)
}

// remains describes what is left of a library that was once there, and says how to get it.
func (q *inquiry) remains(ctx context.Context, lib remedy.Library) (string, cure) {
	var left string
	if copies := q.site.Copies(lib.Module); len(copies) > 0 {
		left = "only the folder " + copies[0].Path + " is left of it, without its files"
	}
	if owner, ok := q.packageOfModule(ctx, lib.Module); ok {
		return fmt.Sprintf("the package %s is installed, but its files were deleted", owner), q.reinstallPackage(ctx, owner)
	}
	if dist, ok := q.site.DistOf(lib.Module, ""); ok && !strings.Contains(lib.Module, ".") {
		gone := python.Copy{Module: lib.Module, Dir: dist.Dir, Path: filepath.Join(dist.Dir, lib.Module)}
		if left == "" {
			left = "its files were deleted, and only " + dist.Path + " is left"
		}
		if q.target.Owner != remedy.Distribution {
			return left, q.restore(ctx, gone)
		}
	}
	c := q.obtain(ctx, lib)
	if left == "" && q.target.Owner == remedy.Distribution && len(c.repair.reinstall) > 0 {
		left = fmt.Sprintf("the package %s is installed, but its files are not where %s looks", c.repair.reinstall[0], q.pythonName())
	}
	return left, c
}

// packageOfModule asks the package manager who should have put a module on the path.
func (q *inquiry) packageOfModule(ctx context.Context, module string) (string, bool) {
	for _, dir := range q.site.Path {
		if q.target.Owner != remedy.Distribution || q.site.Place(dir) != python.System || !q.host.Exists(dir) {
			continue
		}
		path := filepath.Join(dir, strings.ReplaceAll(module, ".", "/"))
		for _, file := range []string{path + "/__init__.py", path + ".py"} {
			if owner, ok := q.owner(ctx, file); ok {
				return owner, true
			}
		}
	}
	return "", false
}

// incomplete is a package that is there, without a part of itself.
func (q *inquiry) incomplete(ctx context.Context, r python.Result, f Finding, c python.Copy, name string) []fault {
	importer, _ := q.culprit(r)
	if importer != c && name != c.Module && !q.recorded(name) {
		if _, packaged := q.packageOfModule(ctx, name); !packaged {
			return nil
		}
	}
	// A module that the user named may never have existed.
	if len(r.Failure.Frames) == 0 && slices.Contains(q.opts.Modules, name) && name != c.Module && !q.recorded(name) {
		f.Subject, f.Summary = name, fmt.Sprintf("%s in %s has no module %s", q.label(c), c.Dir, name)
		f.Advice = "Check the name, and whether it takes another version of " + c.Module + "."
		return []fault{{Finding: f}}
	}
	f.Summary = fmt.Sprintf("%s in %s is damaged: %s", q.label(c), c.Dir, r.Failure)
	f.Advice = "Some of its files were deleted, or were built for another Python. " + q.effect(c.Module)
	return []fault{q.restore(ctx, c).onto(f)}
}

// recorded reports whether a distribution's list of files has this module.
func (e *exam) recorded(module string) bool {
	dist, ok := e.site.DistOf(python.Top(module), "")
	path := filepath.Join(dist.Dir, strings.ReplaceAll(module, ".", "/"))
	return ok && slices.ContainsFunc(e.site.Files(dist), func(file string) bool {
		return strings.HasPrefix(file, path+".") || strings.HasPrefix(file, path+"/")
	})
}

// stranded is a module that an upgrade of Python left behind.
func (q *inquiry) stranded(ctx context.Context, f Finding, lib remedy.Library, c python.Copy) fault {
	old := python.VersionIn(c.Dir)
	f.Kind = OrphanedSitePackages
	f.Summary = fmt.Sprintf("%s was installed for Python %s, in %s, and %s now runs on Python %s", lib.Module, old, c.Dir, q.name(), q.site.Minor())
	f.Evidence = append(f.Evidence, "Left behind: "+c.Path)
	f.Advice = "Each minor version of Python has directories of its own, so an upgrade leaves packages behind. Copying them across breaks compiled ones. "
	there := python.NewSite(q.host, python.Info{Path: []string{c.Dir}})
	dist, known := there.DistOf(lib.Module, "")
	if known {
		lib.Project, lib.Known = dist.Name, there.FromIndex(dist)
	}
	owner, packaged := q.owner(ctx, c.Path)
	switch {
	case lib.Module != q.module:
	case packaged:
		f.Advice += fmt.Sprintf("The package %s needs a build for Python %s: upgrade it, or build it again if it is not from a repository. ", owner, q.site.Minor())
		// Where the repository has only a newer build, taking it is an upgrade, and so the user's decision.
		if pkgmgr.PlanReinstall(ctx, q.packages, owner).Offered == pkgmgr.No && q.packages.Available(ctx, owner) == pkgmgr.Yes {
			return cure{commands: []string{text.Command(q.packages.Command(pkgmgr.Install, owner)...)}}.onto(f)
		}
		return q.reinstallPackage(ctx, owner).onto(f)
	case q.madeBySaltup():
		return q.rebuild().onto(f)
	case known && lib.Known && dist.Version != "" && q.target.Owner != remedy.Conda && q.site.Marker == "" &&
		(q.target.Owner != remedy.Distribution || !python.Within(c.Dir, "/usr/lib")):
		return q.pip("Install the same release for this Python.", "install", dist.Name+"=="+dist.Version).onto(f)
	}
	return q.obtain(ctx, lib).onto(f)
}

// others returns the Pythons on this machine that are not the examined one: those
// behind python3 first, then those behind each pip.
func (e *exam) others(ctx context.Context) []*python.Site {
	interpreters := []string{e.host.LookPath("python3"), "/usr/bin/python3", "/usr/local/bin/python3"}
	for _, command := range e.pythonCommands(ctx) {
		interpreters = append(interpreters, command.Python)
	}
	seen := []string{identity(e.host, e.python()), identity(e.host, e.site.Executable)}
	var sites []*python.Site
	for _, interpreter := range interpreters {
		if !e.host.Executable(interpreter) || slices.Contains(seen, identity(e.host, interpreter)) {
			continue
		}
		if site, err := e.siteOf(ctx, interpreter); err == nil && !slices.Contains(seen, identity(e.host, site.Executable)) {
			sites, seen = append(sites, site), append(seen, identity(e.host, site.Executable))
		}
	}
	return sites
}

// wrongInterpreter is a launcher whose program is installed for another Python.
func (q *inquiry) wrongInterpreter(ctx context.Context, f Finding) (fault, bool) {
	// The launcher is sound when its service puts another interpreter in front of it.
	if shell := q.main(ctx); q.service != "" && shell.probe.Launcher.Script == q.probe.Launcher.Script && shell.site.Has(q.module) && !q.samePython(shell.probe.Launcher, q.probe.Launcher) {
		f.Kind, f.Subject = InterpreterMismatch, q.service
		f.Summary = fmt.Sprintf("The %s service runs on %s, but %s is installed for %s", q.service, q.pythonName(), q.module, shell.pythonName())
		f.Advice = fmt.Sprintf("Have the service start %s on that Python, and restart it.", q.probe.Launcher.Script)
		return fault{Finding: f}, true
	}
	sites := q.others(ctx)
	i := slices.IndexFunc(sites, func(site *python.Site) bool { return site.Has(q.module) })
	// A onedir or a venv that has lost its program is damaged, whatever else has a copy.
	if i < 0 || (q.target.Root != "" && python.Within(q.probe.Launcher.Script, q.target.Root)) {
		return fault{}, false
	}
	right := sites[i]
	c, _ := right.Find(q.module)
	// When python3 itself has moved on, the packages are what is out of place.
	if slices.Contains(q.site.Stranded(q.module), c) && identity(q.host, q.host.LookPath("python3")) == identity(q.host, q.python()) {
		return fault{}, false
	}
	f.Kind, f.Subject = InterpreterMismatch, q.probe.Launcher.Path
	f.Summary = fmt.Sprintf("%s runs on %s, but %s is installed for Python %s (%s)", f.Subject, q.pythonName(), q.module, right.Version, right.Executable)
	f.Evidence = append(f.Evidence, "Installed in "+c.Path)
	return q.repoint(ctx, right.Executable).onto(f), true
}

// presentElsewhere explains why a module seems installed, and still is missing.
func (q *inquiry) presentElsewhere(ctx context.Context, module string) []fault {
	for _, site := range q.others(ctx) {
		if c, ok := site.Find(module); ok && site.Place(c.Dir) != python.Stdlib {
			return []fault{{Finding: Finding{
				Kind: InterpreterMismatch, Severity: Info, Subject: module,
				Summary:  fmt.Sprintf("%s is installed for Python %s (%s), but not for %s", module, site.Version, site.Executable, q.pythonName()),
				Evidence: []string{c.Path},
				Advice:   "Each Python has its own libraries, and a pip installs only for the Python that it runs on.",
			}}}
		}
	}
	return nil
}
