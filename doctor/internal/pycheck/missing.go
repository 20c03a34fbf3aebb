package pycheck

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/saltup/saltup/doctor/internal/check"
	"github.com/saltup/saltup/finding"
	"github.com/saltup/saltup/internal/python"
	"github.com/saltup/saltup/internal/remedy"
	"github.com/saltup/saltup/internal/text"
)

// missingModule tells apart the ways in which a module can be absent. It returns nothing when the module's package is
// undamaged, and is merely a version that does not have the module.
func (d *ImportDiagnosis) missingModule(ctx context.Context, r python.Result, name string) []check.Issue {
	lib := d.Library(name)
	f := finding.Finding{Kind: finding.MissingModule, Severity: finding.Error, Subject: lib.Module, Evidence: r.Failure.Traceback(d.host)}
	if c, whole := d.site.Find(python.Top(name)); whole && !strings.Contains(lib.Module, ".") {
		return d.incomplete(ctx, r, f, c, name)
	}
	if dist, ok := d.site.Dist(name); ok && slices.Contains(d.program.Request.Modules, name) {
		if modules := d.site.Modules(dist); !slices.Contains(modules, name) && slices.ContainsFunc(modules, d.site.Has) {
			f.Summary = fmt.Sprintf("%s is the name of a project, which is installed, and not of a module", name)
			f.Advice = "Give --module the name that follows `import`: " + text.List(modules, "or") + "."
			return []check.Issue{{Finding: f}}
		}
	}
	if lib.Module == d.probed.Module {
		if mismatch, ok := d.wrongInterpreter(ctx, f); ok {
			return []check.Issue{mismatch}
		}
	}
	if stranded := d.site.Stranded(lib.Module); len(stranded) > 0 {
		return []check.Issue{d.stranded(ctx, f, lib, stranded[len(stranded)-1])}
	}

	f.Summary = fmt.Sprintf("%s cannot import %s: it is not installed for %s", d.probed.Name(), lib.Module, d.probed.PythonName())
	if d.program.Launcher.Path == "" {
		f.Summary = fmt.Sprintf("%s is not installed for %s", lib.Module, d.probed.PythonName())
	}
	leftovers, howToGet := d.describeLeftovers(ctx, lib)
	if leftovers != "" {
		f.Summary = fmt.Sprintf("%s cannot import %s: %s", d.probed.Name(), lib.Module, leftovers)
	}
	f.Advice = d.probed.effect(lib.Module)
	return append([]check.Issue{d.probed.WithRemedy(f, howToGet)}, d.presentElsewhere(ctx, lib.Module)...)
}

// describeLeftovers says what is left of a library that was once there, and says how to get it.
func (d *ImportDiagnosis) describeLeftovers(ctx context.Context, lib remedy.Library) (string, remedy.Remedy) {
	var left string
	if copies := d.site.Copies(lib.Module); len(copies) > 0 {
		left = "only the folder " + copies[0].Path + " is left of it, without its files"
	}
	if owner, ok := d.packageOfModule(ctx, lib.Module); ok {
		return fmt.Sprintf("the package %s is installed, but its files were deleted", owner),
			remedy.ReinstallPackage(d.probed.Target, owner)
	}
	if name, ok := d.unmetPackageOf(lib); ok && name != lib.Package(d.probed.Target) {
		if install, offered := remedy.FromRepository(d.probed.Target, name); offered {
			return "the package " + name + ", which it depends on, is not installed", install
		}
	}
	for _, dir := range d.site.Sites {
		env := d.program.condaEnvOf(dir)
		if owner, ok := env.Owner(filepath.Join(dir, strings.ReplaceAll(lib.Module, ".", "/"))); ok {
			return fmt.Sprintf("conda's package %s is installed, but its files were deleted", owner.Name),
				d.probed.restoreCondaPackage(env, owner)
		}
	}
	if dist, ok := d.site.DistOf(lib.Module, ""); ok && !strings.Contains(lib.Module, ".") {
		gone := python.Copy{Module: lib.Module, Dir: dist.Dir, Path: filepath.Join(dist.Dir, lib.Module)}
		if left == "" {
			left = "its files were deleted, and only " + dist.Path + " is left"
		}
		if d.probed.Target.Owner != remedy.Distribution {
			return left, d.reinstallCopy(gone)
		}
	}
	r := remedy.Obtain(d.probed.Target, lib)
	for _, action := range r.Actions {
		if restored, ok := action.(remedy.RestorePackage); ok && left == "" && d.probed.Target.Owner == remedy.Distribution {
			left = fmt.Sprintf("the package %s is installed, but its files are not where %s looks", restored.Name, d.probed.PythonName())
		}
	}
	return left, r
}

// packageOfModule asks the package manager who should have put a module on the path.
func (d *ImportDiagnosis) packageOfModule(ctx context.Context, module string) (string, bool) {
	for _, dir := range d.site.Path {
		if d.probed.Target.Owner != remedy.Distribution || d.site.Place(dir) != python.System || !d.host.Exists(dir) {
			continue
		}
		path := filepath.Join(dir, strings.ReplaceAll(module, ".", "/"))
		for _, file := range []string{path + "/__init__.py", path + ".py"} {
			if owner, ok := d.program.Machine.PackageOf(ctx, file); ok {
				return owner, true
			}
		}
	}
	return "", false
}

// incomplete reports a package that is installed, but has lost a part of itself.
func (d *ImportDiagnosis) incomplete(ctx context.Context, r python.Result, f finding.Finding, c python.Copy, name string) []check.Issue {
	importer, _ := d.culprit(r)
	if importer != c && name != c.Module && !d.probed.recorded(name) {
		if _, packaged := d.packageOfModule(ctx, name); !packaged {
			return nil
		}
	}
	// A module that the user named may never have existed.
	if len(r.Failure.Frames) == 0 && slices.Contains(d.program.Request.Modules, name) && name != c.Module && !d.probed.recorded(name) {
		f.Subject, f.Summary = name, fmt.Sprintf("%s in %s has no module %s", d.label(c), c.Dir, name)
		f.Advice = "Check the name, and whether it takes another version of " + c.Module + "."
		return []check.Issue{{Finding: f}}
	}
	f.Summary = fmt.Sprintf("%s in %s is damaged: %s", d.label(c), c.Dir, r.Failure)
	f.Advice = "Some of its files were deleted, or were built for another Python. " + d.probed.effect(c.Module)
	return []check.Issue{d.probed.WithRemedy(f, d.reinstallCopy(c))}
}

// stranded reports a module that an upgrade of Python left behind.
func (d *ImportDiagnosis) stranded(ctx context.Context, f finding.Finding, lib remedy.Library, c python.Copy) check.Issue {
	old := python.VersionIn(c.Dir)
	f.Kind = finding.OrphanedSitePackages
	f.Summary = fmt.Sprintf("%s was installed for Python %s, in %s, and %s now runs on Python %s", lib.Module, old, c.Dir,
		d.probed.Name(), d.site.Minor())
	f.Evidence = append(f.Evidence, "Left behind: "+c.Path)
	f.Advice = "Each minor version of Python has directories of its own, so an upgrade leaves packages behind. " +
		"Copying them across breaks compiled ones. "
	// All the packages of a venv are left behind together.
	if t := d.probed.Target; t.Owner == remedy.Venv && !t.Live.MadeBySaltup && d.probed.packagesVersion() == old {
		if remake, ok := d.probed.remakeVenv(ctx, old); ok {
			return d.probed.WithRemedy(f, remake)
		}
	}
	there := python.NewSite(d.host, python.Info{Path: []string{c.Dir}})
	if dist, ok := there.DistOf(lib.Module, ""); ok {
		lib.Project, lib.Version, lib.Known = dist.Name, dist.Version, there.FromIndex(dist)
	}
	return d.probed.WithRemedy(f, remedy.ReinstallStranded(d.probed.Target, remedy.Copy{Library: lib, Path: c.Path}))
}

// wrongInterpreter recognises a launcher whose program is installed for another Python.
func (d *ImportDiagnosis) wrongInterpreter(ctx context.Context, f finding.Finding) (check.Issue, bool) {
	// If the launcher works from a shell, the fault is in the service, which runs it on another interpreter.
	shell := d.program.Probed(ctx)
	sameScript := d.program.Launcher.Script == d.probe.Launcher.Script
	if d.probed.invocation.service != "" && sameScript && shell.Site.Has(d.probed.Module) &&
		!d.program.samePython(d.program.Launcher, d.probe.Launcher) {
		f.Kind, f.Subject = finding.InterpreterMismatch, d.probed.invocation.service
		f.Summary = fmt.Sprintf("The %s service runs on %s, but %s is installed for %s", d.probed.invocation.service,
			d.probed.PythonName(), d.probed.Module, shell.PythonName())
		f.Advice = fmt.Sprintf("Have the service start %s on that Python, and restart it.", d.probe.Launcher.Script)
		return check.Issue{Finding: f}, true
	}
	sites := d.probed.otherPythons(ctx)
	i := slices.IndexFunc(sites, func(site *python.Site) bool { return site.Has(d.probed.Module) })
	// A onedir or a venv that has lost its program is damaged, whatever else has a copy.
	if i < 0 || (d.probed.Target.Root != "" && python.Within(d.probe.Launcher.Script, d.probed.Target.Root)) {
		return check.Issue{}, false
	}
	right := sites[i]
	c, _ := right.Find(d.probed.Module)
	// If python3 itself was upgraded, the launcher is right, and the packages were left behind.
	if slices.Contains(d.site.Stranded(d.probed.Module), c) &&
		Identity(d.host, d.host.LookPath("python3")) == Identity(d.host, d.probed.Python()) {
		return check.Issue{}, false
	}
	f.Kind, f.Subject = finding.InterpreterMismatch, d.probe.Launcher.Path
	f.Summary = fmt.Sprintf("%s runs on %s, but %s is installed for Python %s (%s)", f.Subject, d.probed.PythonName(),
		d.probed.Module, right.Version, right.Executable)
	f.Evidence = append(f.Evidence, "Installed in "+c.Path)
	return d.probed.WithRemedy(f, d.probed.repoint(ctx, right.Executable)), true
}

// presentElsewhere notes that another Python has the module, which is why it seems to be installed.
func (d *ImportDiagnosis) presentElsewhere(ctx context.Context, module string) []check.Issue {
	for _, site := range d.probed.otherPythons(ctx) {
		if c, ok := site.Find(module); ok && site.Place(c.Dir) != python.Stdlib {
			return []check.Issue{{Finding: finding.Finding{
				Kind: finding.InterpreterMismatch, Severity: finding.Info, Subject: module,
				Summary: fmt.Sprintf("%s is installed for Python %s (%s), but not for %s", module, site.Version,
					site.Executable, d.probed.PythonName()),
				Evidence: []string{c.Path},
				Advice:   "Each Python has its own libraries, and a pip installs only for the Python that it runs on.",
			}}}
		}
	}
	return nil
}
