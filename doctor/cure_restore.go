package doctor

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/saltup/saltup/internal/pkgmgr"
	"github.com/saltup/saltup/internal/python"
	"github.com/saltup/saltup/internal/remedy"
	"github.com/saltup/saltup/internal/text"
)

// reinstallPackage puts a package's files back in the version that is installed. Where the repositories no longer have
// that version it offers nothing, since any other would be an upgrade that nobody asked for.
func (f *facts) reinstallPackage(ctx context.Context, name string) cure {
	same := pkgmgr.PlanReinstall(ctx, f.packages, name)
	if same.Offered == pkgmgr.No {
		return cure{advice: fmt.Sprintf("The package %s has to be reinstalled, but the repositories no longer have its version, %s, "+
			"and saltup does not change a version in a repair. "+
			"Install that version from a package file or an archive, or decide to upgrade.",
			name, same.Version)}
	}
	c := cure{advice: fmt.Sprintf("Reinstall the package %s to put its files back.", name), repair: repair{reinstall: []string{name}}}
	if refresh := f.packages.Command(pkgmgr.Refresh); same.Offered == pkgmgr.NoLists && refresh != nil {
		c.commands = []string{text.Command(refresh...)}
	}
	c.commands = append(c.commands, text.Command(f.packages.Command(pkgmgr.Reinstall, same.Argument)...))
	return c
}

// restore puts back the files of a copy that is damaged, through whoever put them there, and in the same version.
func (q *inquiry) restore(ctx context.Context, c python.Copy) cure {
	for _, path := range []string{filepath.Join(c.Path, "__init__.py"), c.Path, c.Path + ".py"} {
		if owner, ok := q.owner(ctx, path); ok {
			return q.reinstallPackage(ctx, owner)
		}
	}
	if target, lib, ok := condaOwner(q.exam, c); ok {
		return advised(remedy.Reinstall(target, lib))
	}
	lib, place := installedLibrary(q.site, c), q.site.Place(c.Dir)
	switch {
	case place == python.PythonPath || place == python.Other || place == python.Stdlib:
		return cure{advice: "Restore " + c.Path + " from where it came."}
	case q.target.Owner == remedy.Onedir:
		return restoreInOnedir(ctx, q.exam, c, lib)
	case q.target.Owner == remedy.Distribution:
		return q.replaceWithPackage(ctx, c, q.library(c.Module))
	case c.Module == q.module && q.madeBySaltup():
		return q.rebuild()
	case !lib.Known || lib.Version == "":
		return unknownOrigin(c)
	}
	// pip put this copy into a conda environment, and with --no-deps it touches nothing of conda's.
	target := q.target
	if target.Owner == remedy.Conda {
		target.Owner = remedy.Pip
	}
	return runPip(q.exam, target, "Reinstall "+lib.Project+" with the pip of this same Python.",
		"install", "--force-reinstall", "--no-deps", lib.Project+"=="+lib.Version)
}

// installedLibrary names the project and the version of a copy. The project is Known only if an index can supply it.
func installedLibrary(site *python.Site, c python.Copy) remedy.Library {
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

func unknownOrigin(c python.Copy) cure {
	return cure{advice: "Nothing here says which release on a package index " + c.Path + " is, so install it again the way that it came."}
}

// condaOwner reports whether conda installed a copy, and returns that environment and that package.
func condaOwner(e *exam, c python.Copy) (remedy.Target, remedy.Library, bool) {
	if e.target.Owner == remedy.Onedir {
		return remedy.Target{}, remedy.Library{}, false
	}
	env := python.ReadCondaEnv(e.host, c.Dir)
	owner, ok := env.Owner(c.Path)
	target := e.target
	target.Owner, target.Root, target.CondaProgram = remedy.Conda, env.Dir, condaProgram(e)
	return target, remedy.Library{Module: c.Module, Project: owner.Name, Version: owner.Version, Known: true}, ok
}

// condaProgram returns the first of the programs that manage conda environments that this machine has, or "".
func condaProgram(e *exam) string {
	for _, name := range []string{"conda", "mamba", "micromamba"} {
		if e.host.LookPath(name) != "" {
			return name
		}
	}
	return ""
}

// installedByPip reports whether pip put the examined program into its conda environment. pip then looks after the
// program's other libraries too.
func installedByPip(e *exam) bool {
	own, _ := e.site.Find(e.module)
	dist, ok := e.site.DistOf(e.module, own.Dir)
	if !ok || e.site.Installer(dist) != "pip" {
		return false
	}
	// Many of conda's own packages were built with pip, and say so.
	_, owned := python.ReadCondaEnv(e.host, own.Dir).Owner(own.Path)
	return !owned
}

// replaceWithPackage is for a copy on a distribution's Python that no package owns.
func (q *inquiry) replaceWithPackage(ctx context.Context, c python.Copy, lib remedy.Library) cure {
	install := q.fromDistribution(ctx, lib)
	if !install.repair.possible() || !q.host.Exists(c.Path) || (c.Module == q.module && q.site.Place(c.Dir) != python.System) {
		return cure{advice: "No package owns it: install it again the way that it was installed, or in a venv."}
	}
	aside := setAside(q.host, q.site, c)
	return cure{
		advice:   "No package owns this copy: move it out of the way. " + install.advice,
		commands: append(aside.commands, install.commands...),
		repair:   aside.repair.with(install.repair),
	}
}
