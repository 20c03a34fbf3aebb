package remedy

import (
	"fmt"
	"slices"
	"strings"

	"github.com/saltup/saltup/internal/cause"
	"github.com/saltup/saltup/internal/pkgmgr"
	"github.com/saltup/saltup/internal/python"
	"github.com/saltup/saltup/internal/text"
)

// distributionTool changes the system's Python, through the package manager.
type distributionTool struct{}

func (distributionTool) with(Target) string { return "with the system's package manager" }

func (distributionTool) install(t Target, libs []Library) Remedy {
	const notPip = " Do not use pip on this Python: the package manager owns it, and a copy from pip would hide later updates."
	if t.prefix() == "" {
		return Advise("Install " + text.List(projects(libs), "and") + " with the system's package manager: " +
			packageHint(t, libs) + "." + notPip)
	}
	var r Remedy
	if names := packageNames(t, libs); len(names) > 0 {
		r = Advise(fmt.Sprintf("Install the distribution's %s with %s.%s", text.List(names, "and"), t.manager(), notPip),
			t.InstallPackages(names...))
	}
	if lacking := slices.DeleteFunc(slices.Clone(libs), func(l Library) bool { return l.Package(t) != "" }); len(lacking) > 0 {
		r = r.Then(unpackaged(t, lacking...))
	}
	return r
}

func (distributionTool) obtain(t Target, lib Library) Remedy {
	if t.live().Packages == nil {
		return Install(t, lib)
	}
	r, found := findPackage(t, lib)
	if !found && t.isProgram(lib) {
		if name, ok := t.packageOf(t.Live.Script); ok {
			return ReinstallPackage(t, name)
		}
	}
	switch {
	case found:
	case !lib.Known:
		r = Install(t, lib)
	case lib.Optional:
		r = unpackaged(t, lib)
	default:
		r = Advise(unpackaged(t, lib).Advice, t.Bundle.Install)
	}
	if t.Live.Managed {
		r.Advice += " pip is the wrong tool: this Python is externally managed (PEP 668), so pip refuses to change it."
	} else if found {
		r.Advice += " Do not use pip on this Python: its copy would hide the package's updates."
	}
	return r
}

// findPackage looks for a library's package in the repositories of a live machine.
func findPackage(t Target, lib Library) (Remedy, bool) {
	// A name that was only guessed counts only if the package manager confirms it, which it cannot do without its lists.
	name := lib.Package(t)
	if r, ok := FromRepository(t, name); ok && (lib.Known || t.installed(name) || t.available(name) == pkgmgr.Yes) {
		return r, true
	}
	// A repository may have a library that our table thinks too new for it, or may name the package after the module.
	anyRelease := t
	if t.family().since != nil && !t.python2() {
		anyRelease.PythonVersion = ""
	}
	for _, other := range []string{lib.Package(anyRelease), ByModule(lib.Module).Package(anyRelease)} {
		if other != name && other != "" && t.available(other) == pkgmgr.Yes {
			return FromRepository(t, other)
		}
	}
	return Remedy{}, false
}

func (d distributionTool) reinstall(t Target, c Copy) Remedy {
	switch name := c.Package(t); {
	case c.Path != "":
		return d.replaceWithPackage(t, c)
	case name != "":
		return Advise("Reinstall the distribution's "+name+", in the version that is installed, to put its files back.",
			t.reinstallCommand(name))
	}
	return unknownTool{}.reinstall(t, c)
}

// replaceWithPackage puts the distribution's package in the place of a damaged copy that no package owns.
func (d distributionTool) replaceWithPackage(t Target, c Copy) Remedy {
	lib := ByModule(c.Module)
	if !lib.Known && c.Known {
		lib = c.Library
	}
	install := d.obtain(t, lib)
	if !install.Automatic() || c.Gone || (t.isProgram(lib) && c.Place != python.System) {
		return Advise("No package owns it: install it again the way that it was installed, or in a venv.")
	}
	return Do("No package owns this copy: move it out of the way.", c.Files).Then(install)
}

func (distributionTool) replace(t Target, _ cause.Pair, _ Copy, advice string) Remedy {
	return Advise(advice + " from the distribution. If it has no such version, give the program " + t.Bundle.ownPython())
}

func (distributionTool) installPip(t Target) Remedy {
	t.Owner = Distribution
	pip := ByModule("pip")
	return checkedAgainstRepository(t, pip.Package(t), Install(t, pip))
}

// checkedAgainstRepository takes a remedy that installs one package. It keeps only the advice if the repositories of a
// live machine do not have the package. Without a live machine, the remedy stays as it is.
func checkedAgainstRepository(t Target, name string, fromTable Remedy) Remedy {
	if t.Live == nil {
		return fromTable
	}
	if r, ok := FromRepository(t, name); ok {
		return r
	}
	return Advise(fromTable.Advice)
}

// FromRepository installs a package on a live machine, or reinstalls one that is there. It reports false when the
// package manager knows that there is no such package.
func FromRepository(t Target, name string) (Remedy, bool) {
	m := t.live().Packages
	if m == nil || pkgmgr.CheckName(name) != nil {
		return Remedy{}, false
	}
	if t.installed(name) {
		return ReinstallPackage(t, name), true
	}
	advice, offered := fmt.Sprintf("Install the distribution's %s with %s.", name, m.Name()), t.available(name)
	if offered == pkgmgr.NoLists {
		advice += " The package lists have not been fetched yet, so that comes first."
	}
	return Do(advice, AddPackage{Manager: m, Name: name, NoLists: offered == pkgmgr.NoLists}), offered != pkgmgr.No
}

// ReinstallPackage puts back the files of a live machine's package, in the version that is installed. Where the
// repositories no longer have that version it offers nothing, since any other would be an upgrade that nobody asked for.
func ReinstallPackage(t Target, name string) Remedy {
	same := t.Live.Packages.PlanReinstall(t.Live.Context, name)
	if same.Offered == pkgmgr.No {
		return Advise(fmt.Sprintf("The package %s has to be reinstalled, but the repositories no longer have its version, %s, "+
			"and saltup does not change a version in a repair. "+
			"Install that version from a package file or an archive, or decide to upgrade.", name, same.Version))
	}
	return Do("Reinstall the package "+name+" to put its files back.", RestorePackage{Manager: t.Live.Packages, Name: name, Same: same})
}

func unpackaged(t Target, libs ...Library) Remedy {
	return Advise("This distribution has no package of " + text.List(projects(libs), "or") + ". Give the program " + t.Bundle.ownPython())
}

// packageNames returns the target's packages of those libraries whose projects are known.
func packageNames(t Target, libs []Library) []string {
	var names []string
	for _, l := range libs {
		if name := l.Package(t); name != "" && l.Known && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// packageHint names the packages in the target's family, or in the common families if the target's is unknown.
func packageHint(t Target, libs []Library) string {
	var hints []string
	if names := packageNames(t, libs); t.prefix() != "" && len(names) > 0 {
		hints = []string{strings.Join(names, " ")}
	}
	for _, row := range families {
		names := packageNames(Target{Family: row.name, PythonVersion: t.PythonVersion, Bundle: t.Bundle}, libs)
		if t.prefix() == "" && row.label != "" && len(names) > 0 {
			hints = append(hints, strings.Join(names, " ")+" on "+row.label)
		}
	}
	if len(hints) == 0 {
		return "the distribution's package, if it has one"
	}
	return "the distribution's package (" + strings.Join(hints, ", ") + ")"
}

// ExternallyManaged says why pip refuses to touch the target, and how to get the libraries instead.
func ExternallyManaged(t Target, libs ...Library) Remedy {
	const why = "The distribution owns this Python and marks it as externally managed (PEP 668), so pip refuses to change it. "
	elsewhere := "For what the distribution lacks, make a venv (`python3 -m venv DIR`) and use DIR/bin/pip"
	if t.Bundle.Program != "" {
		elsewhere += "; for a " + t.Bundle.Program + " onedir, use " + t.Bundle.PipWrapper
	}
	elsewhere += "."
	switch names := packageNames(t, libs); {
	case len(names) > 0:
		return Advise(why+"Install "+text.List(names, "and")+" with "+t.manager()+". "+elsewhere, t.InstallPackages(names...))
	case len(libs) > 0:
		return Advise(why + "Look for " + packageHint(t, libs) + ". " + elsewhere)
	}
	return Advise(why + "Install the distribution's package of the library. " + elsewhere)
}
