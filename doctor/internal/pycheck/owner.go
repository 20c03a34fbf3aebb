package pycheck

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/saltup/saltup/doctor/internal/check"
	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/python"
	"github.com/saltup/saltup/internal/remedy"
)

// findTarget works out who looks after this Python's libraries, and tells package remedy what only this machine knows.
func (p *ProbedProgram) findTarget(ctx context.Context) remedy.Target {
	machine, profile := p.program.Machine, p.program.Profile
	t := remedy.Target{Family: machine.Platform.Family, Python: p.Python(), PythonVersion: p.Site.Version}
	if machine.Packages != nil {
		t.Manager = machine.Packages.Name()
	}
	t.Owner, t.Root = p.findOwner()
	t.CondaProgram = condaProgram(p.host, t.Root)
	if t.Owner == remedy.Venv {
		t.Keeper = p.findKeeper(t.Root)
	}
	// Advice for any other program has no reason to mention the onedir.
	if profile.Name != "" || t.Owner == remedy.Onedir {
		t.Bundle = profile.Bundle
	}
	if t.Owner == remedy.Onedir {
		imports := profile.Name != "" && p.Err == nil && len(p.failedImports()) == 0
		t.ProgramBroken = !imports || !p.host.Exists(filepath.Join(t.Root, t.Bundle.PipWrapper))
		if i := slices.IndexFunc(p.Site.Path, func(dir string) bool { return p.Site.Place(dir) == python.Extras }); i >= 0 {
			t.Extras = p.Site.Path[i]
		}
	}
	t.Live = &remedy.Live{
		Context: ctx, Packages: machine.Packages,
		Module: p.Module, Script: p.invocation.probe.Launcher.Script, Version: p.Release.Version,
		Prefix: p.Site.Prefix, Managed: p.Site.Marker != "", LacksPip: !p.Site.Has("pip"), LacksEnsurepip: !p.Site.Has("ensurepip"),
		// An install that is too damaged to show its root is taken for the one that saltup made.
		MadeBySaltup: profile.MadeBySaltup != "" && (t.Root == profile.MadeBySaltup || (t.Root == "" && !p.Started())),
		CanRebuild:   p.program.Request.CanRebuild,
		AsInstaller:  func(command []string) []string { return check.TypedAs(p.host, p.pipAccount(), command...) },
	}
	return t
}

// findOwner returns the owner of this Python's libraries, and the top directory of its environment if it has one.
func (p *ProbedProgram) findOwner() (remedy.Owner, string) {
	bundle, script := p.program.Profile.Bundle, p.invocation.probe.Launcher.Script
	top := filepath.Dir(filepath.Dir(p.Python()))
	atTop := func(name string) bool { return name != "" && p.host.Exists(filepath.Join(top, name)) }
	venv, _ := python.VenvOf(p.host, p.Python())
	system := p.Site.Prefix == "/usr" || (p.program.Machine.Platform.OS == "freebsd" && top == "/usr/local") ||
		(!p.Started() && top == "/usr")
	switch {
	case filepath.IsAbs(top) && (slices.ContainsFunc(bundle.Launchers, atTop) || atTop(bundle.PipWrapper)):
		return remedy.Onedir, top
	case filepath.Dir(script) == bundle.Dir && python.Within(p.Code[len(p.Code)-1], bundle.Dir):
		return remedy.Onedir, bundle.Dir
	case venv != "" || p.Site.Venv:
		return remedy.Venv, cmp.Or(venv, p.Site.Prefix)
	case python.IsCondaEnv(p.host, p.Site.Prefix) && !installedByPip(p):
		return remedy.Conda, p.Site.Prefix
	case system && (p.Site.Marker != "" || !p.fromPip()):
		return remedy.Distribution, ""
	case p.Site.Marker == "":
		return remedy.Pip, ""
	}
	return "", ""
}

// fromPip reports whether the program lies where only pip puts things.
func (p *ProbedProgram) fromPip() bool {
	own, ok := p.Site.Find(p.Module)
	return ok && slices.Contains([]python.Place{python.Local, python.User}, p.Site.Place(own.Dir)) &&
		p.program.Machine.Platform.OS != "freebsd"
}

// installedByPip reports whether pip put the examined program into its conda environment. pip then looks after the
// program's other libraries too.
func installedByPip(p *ProbedProgram) bool {
	own, _ := p.Site.Find(p.Module)
	dist, ok := p.Site.DistOf(p.Module, own.Dir)
	if !ok || p.Site.Installer(dist) != "pip" {
		return false
	}
	// Many of conda's own packages were built with pip, and say so.
	_, owned := p.program.condaEnvOf(own.Dir).Owner(own.Path)
	return !owned
}

// Method says how the program was installed: "package", "onedir", "venv" or "pip". A package that holds a onedir counts
// as a onedir.
func (p *ProbedProgram) Method() string {
	switch owner := p.Target.Owner; {
	case owner == remedy.Onedir || owner == remedy.Venv:
		return string(owner)
	case owner == remedy.Distribution && !p.fromPip():
		return "package"
	}
	return "pip"
}

// ownerOfCopy describes one copy of a module to package remedy. The copy's owner may differ from the Python's: conda
// and pip can both install into one environment.
func (p *ProbedProgram) ownerOfCopy(site *python.Site, c python.Copy) (t remedy.Target, described remedy.Copy, ownedByConda bool) {
	t = p.Target
	described = remedy.Copy{
		Library: InstalledLibrary(site, c), Path: c.Path, Place: site.Place(c.Dir), Gone: !p.host.Exists(c.Path),
		Files: filesOf(site, c),
	}
	env := p.program.condaEnvOf(c.Dir)
	owner, ok := env.Owner(c.Path)
	if !ok || t.Owner == remedy.Onedir {
		return t, described, false
	}
	t.Owner, t.Root = remedy.Conda, env.Dir
	described.Library = remedy.Library{Module: c.Module, Project: owner.Name, Version: owner.Version, Known: true}
	return t, described, true
}

// InstalledLibrary names the project and the version of a copy. The project is Known only if an index can supply it.
func InstalledLibrary(site *python.Site, c python.Copy) remedy.Library {
	lib := remedy.ByModule(c.Module)
	if dist, ok := site.DistOf(c.Module, c.Dir); ok {
		if python.Normalize(dist.Name) != python.Normalize(lib.Project) {
			lib.Project = dist.Name
		}
		lib.Known = site.FromIndex(dist)
	}
	lib.Version = site.VersionOf(c)
	return lib
}

// filesOf returns the action that moves a copy away, together with the rest of its distribution.
func filesOf(site *python.Site, c python.Copy) remedy.SetAside {
	paths := []string{c.Path}
	if dist, ok := site.DistOf(c.Module, c.Dir); ok {
		for _, module := range site.Modules(dist) {
			for _, sibling := range site.Copies(module) {
				// A folder without __init__.py stays, since it may be a namespace that other projects share.
				if sibling.Dir == c.Dir && !sibling.Hollow && !slices.Contains(paths, sibling.Path) {
					paths = append(paths, sibling.Path)
				}
			}
		}
		paths = append(paths, dist.Path)
	}
	return remedy.SetAside{Dir: c.Dir, Paths: paths}
}

// condaProgram returns the first of the programs that manage conda environments that this machine has, or "".
// The PATH of sudo seldom has conda, so it also looks in the environment, and in the base that holds it as envs/NAME.
func condaProgram(h *host.Host, env string) string {
	for _, name := range []string{"conda", "mamba", "micromamba"} {
		if h.LookPath(name) != "" {
			return name
		}
	}
	for _, base := range []string{env, strings.TrimSuffix(filepath.Dir(env), "/envs")} {
		program := filepath.Join(base, "bin/conda")
		if python.IsCondaEnv(h, base) && h.Executable(program) && check.OwnerOf(h, program).UID == check.OwnerOf(h, env).UID {
			return program
		}
	}
	return ""
}

// pipAccount returns the account as which to change this Python. That is its owner, who must still be able to change it
// afterwards, and whose code pip runs.
func (p *ProbedProgram) pipAccount() host.User {
	switch {
	case p.invocation.untrusted:
		return check.AccountFor(p.host, "", func() host.Control { return p.program.controlOfPython(p.invocation.probe.Launcher, nil) })
	case p.Target.Owner != remedy.Onedir:
		return check.OwnerOf(p.host, cmp.Or(p.Target.Root, filepath.Dir(filepath.Dir(p.Python()))))
	}
	// A package may give the onedir to an account of its own, but the pip wrapper changes only to the profile's user.
	// When pip runs without the wrapper, it must do the same.
	owner, user := check.OwnerOf(p.host, p.Target.ExtrasDir()), p.program.Profile.BundleUser
	if p.Target.ProgramBroken && user != nil && owner.Name == user() {
		return owner
	}
	return check.CurrentAccount()
}
