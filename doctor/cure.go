package doctor

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/saltup/saltup/internal/pkgmgr"
	"github.com/saltup/saltup/internal/python"
	"github.com/saltup/saltup/internal/remedy"
	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/text"
)

// cure is what to do about a fault of the program's Python: in words, as
// commands for a person, and as a repair.
type cure struct {
	advice   string
	commands []string
	repair   repair
}

// installOnedir gives Salt a Python of its own.
const installOnedir = "saltup install --method onedir"

func advised(r remedy.Remedy) cure { return cure{advice: r.Advice, commands: r.Lines()} }

// onto completes a finding, whose advice so far says why it matters.
func (c cure) onto(f Finding) fault {
	f.Advice = strings.TrimSpace(f.Advice + c.advice)
	f.Commands = c.commands
	c.repair.restart = true
	return fault{Finding: f, repair: c.repair}
}

// owner names the package that put a file there.
func (f *facts) owner(ctx context.Context, path string) (string, bool) {
	if f.packages == nil {
		return "", false
	}
	return f.packages.Owner(ctx, path)
}

// obtain gets a library that is absent, from whoever looks after this Python.
func (q *inquiry) obtain(ctx context.Context, lib remedy.Library) cure {
	if name := remedy.SplitOff(q.target, lib.Module); name != "" && q.target.Owner != remedy.Onedir {
		if c, ok := q.fromRepository(ctx, name); ok {
			c.advice = "The distribution ships this part of Python apart, in " + name + "."
			return c
		}
	}
	own := lib.Module == q.module
	switch q.target.Owner {
	case remedy.Distribution:
		return q.fromDistribution(ctx, lib)
	case remedy.Onedir:
		if c, ok := q.reinstallOnedir(ctx); own || (ok && q.shipped(lib.Module)) {
			if !own {
				c.advice += fmt.Sprintf(" `%s` would add a copy to the extras instead.", text.Command(q.target.Pip("install", lib.Project)...))
			}
			return c
		}
	case remedy.Venv:
		if q.madeBySaltup() && (own || !q.site.Has("pip")) {
			return q.rebuild()
		}
	case "":
		return cure{advice: "This Python is marked as externally managed (PEP 668), so pip refuses to change it. Make a venv from it, and install " + lib.Project + " there."}
	}
	c := q.pip(remedy.Install(q.target, lib).Advice, "install", lib.Project+q.declared[lib.Module].Ceiling())
	// Anyone can register a name that was guessed, and the program's own release is unknown.
	if !lib.Known || own {
		c.repair = repair{}
	}
	return c
}

// shipped reports whether a onedir came with a module, as it does with all that Salt imports.
func (q *inquiry) shipped(module string) bool {
	return salt.EverNeeds(module) || module == "pip" || module == "pkg_resources" || (!q.optional && !slices.ContainsFunc(q.opts.Modules, func(m string) bool { return python.Top(m) == module }))
}

func (q *inquiry) fromDistribution(ctx context.Context, lib remedy.Library) cure {
	if q.packages == nil {
		return advised(remedy.Install(q.target, lib))
	}
	name := lib.Package(q.target)
	c, ok := q.fromRepository(ctx, name)
	// A repository may have what our table does not expect, or name it after the module.
	anyRelease := q.target
	if anyRelease.Family == "debian" && !strings.HasPrefix(q.site.Version, "2.") {
		anyRelease.PythonVersion = ""
	}
	for _, other := range []string{lib.Package(anyRelease), remedy.ByModule(lib.Module).Package(anyRelease)} {
		if !ok && other != name && other != "" && q.packages.Available(ctx, other) == pkgmgr.Yes {
			c, ok = q.fromRepository(ctx, other)
		}
	}
	if owner, packaged := q.owner(ctx, q.probe.Launcher.Script); !ok && packaged && lib.Module == q.module {
		return q.reinstallPackage(owner)
	}
	if !ok {
		c = advised(remedy.Unpackaged(lib.Project))
		if hasSalt(q.facts) && !q.optional {
			c.commands = []string{installOnedir}
		}
	}
	if q.site.Marker != "" {
		c.advice += " pip is the wrong tool: this Python is externally managed (PEP 668), so pip refuses to change it."
	} else if ok {
		c.advice += " Do not use pip on this Python: its copy would hide the package's updates."
	}
	return c
}

// fromRepository installs a package of the system, unless the package manager
// knows that there is none.
func (f *facts) fromRepository(ctx context.Context, name string) (cure, bool) {
	if f.packages == nil || pkgmgr.CheckName(name) != nil {
		return cure{}, false
	}
	if _, installed := f.packages.Installed(ctx, name); installed {
		return f.reinstallPackage(name), true
	}
	c := cure{advice: fmt.Sprintf("Install the distribution's %s with %s.", name, f.packages.Name()), repair: repair{install: []string{name}}}
	switch f.packages.Available(ctx, name) {
	case pkgmgr.No:
		return cure{}, false
	case pkgmgr.NoLists:
		c.advice += " The package lists have not been fetched yet, so that comes first."
		refresh := f.packages.Command(pkgmgr.Refresh)
		if refresh == nil {
			refresh = f.packages.Command(pkgmgr.UpgradeSystem)
		}
		c.commands = []string{text.Command(refresh...)}
	}
	c.commands = append(c.commands, text.Command(f.packages.Command(pkgmgr.Install, name)...))
	return c, true
}

// installTogether has each command for apt name all the absent packages: apt
// refuses to install one dependency of a package while another is missing.
func installTogether(m pkgmgr.Manager, faults []fault) {
	if m == nil || m.Name() != "apt" {
		return
	}
	var all []string
	for _, f := range faults {
		if f.Severity == Error {
			all = union(all, f.repair.install)
		}
	}
	for _, f := range faults {
		own := f.repair.install
		others := slices.DeleteFunc(slices.Clone(all), func(name string) bool { return slices.Contains(own, name) })
		if i := slices.Index(f.Commands, text.Command(m.Command(pkgmgr.Install, own...)...)); i >= 0 {
			f.Commands[i] = text.Command(m.Command(pkgmgr.Install, slices.Concat(own, others)...)...)
		}
	}
}

func (f *facts) reinstallPackage(name string) cure {
	return cure{
		advice:   fmt.Sprintf("Reinstall the package %s to put its files back.", name),
		commands: []string{text.Command(f.packages.Command(pkgmgr.Reinstall, name)...)},
		repair:   repair{reinstall: []string{name}},
	}
}

// restore puts back the files of a copy that is damaged, through whoever put them there.
func (q *inquiry) restore(ctx context.Context, c python.Copy) cure {
	for _, path := range []string{filepath.Join(c.Path, "__init__.py"), c.Path} {
		if owner, ok := q.owner(ctx, path); ok {
			return q.reinstallPackage(owner)
		}
	}
	lib, place := q.library(c.Module), q.site.Place(c.Dir)
	dist, fromIndex := q.site.DistOf(c.Module, c.Dir)
	switch {
	case place == python.PythonPath || place == python.Other || place == python.Stdlib:
		return cure{advice: "Restore " + c.Path + " from where it came."}
	case q.target.Owner == remedy.Onedir && place != python.Extras && place != python.User:
		if reinstall, ok := q.reinstallOnedir(ctx); ok || c.Module == q.module {
			return reinstall
		}
		return q.pip("Put a sound copy in the extras with salt-pip.", "install", "--upgrade", pinned(lib, dist))
	case q.target.Owner == remedy.Distribution:
		return q.replaceWithPackage(ctx, c, lib)
	case c.Module == q.module && q.madeBySaltup():
		return q.rebuild()
	}
	reinstall := q.pip("Reinstall "+lib.Project+" with the pip of this same Python.", "install", "--upgrade", "--force-reinstall", "--no-deps", pinned(lib, dist))
	// A program that was not installed from an index may not be the one of its name there.
	if !fromIndex && (!lib.Known || c.Module == q.module) {
		reinstall.repair = repair{}
	}
	return reinstall
}

func pinned(lib remedy.Library, dist python.Dist) string {
	if dist.Version == "" {
		return lib.Project
	}
	return lib.Project + "==" + dist.Version
}

// replaceWithPackage is for a copy on a distribution's Python that no package owns.
func (q *inquiry) replaceWithPackage(ctx context.Context, c python.Copy, lib remedy.Library) cure {
	install := q.fromDistribution(ctx, lib)
	if !install.repair.possible() || !q.host.Exists(c.Path) || (c.Module == q.module && q.site.Place(c.Dir) != python.System) {
		return cure{advice: "No package owns it: install it again the way that it was installed, or in a venv."}
	}
	aside := q.setAside(c)
	install.repair.setAside = aside.repair.setAside
	return cure{"No package owns this copy: move it out of the way. " + install.advice, append(aside.commands, install.commands...), install.repair}
}

// reinstallOnedir reports false when that is left to the user.
func (e *exam) reinstallOnedir(ctx context.Context) (cure, bool) {
	for _, name := range []string{"salt-call", "salt-minion"} {
		if owner, ok := e.owner(ctx, filepath.Join(e.target.Root, name)); ok {
			c := e.reinstallPackage(owner)
			c.advice = "The onedir ships with it, so the install is damaged. " + c.advice
			return c, true
		}
	}
	if e.madeBySaltup() {
		return e.rebuild(), true
	}
	return cure{
		advice:   "The onedir ships with it, so the install is damaged. Install Salt again; its keys and configuration stay.",
		commands: []string{strings.TrimSpace(installOnedir + " " + e.version.String())},
	}, false
}

func (e *exam) madeBySaltup() bool {
	record, ok := salt.ReadRecord(e.host)
	return ok && e.salt && record.Method != salt.Package && record.Dir != "" && record.Dir == cmp.Or(e.target.Root, record.Dir) && (e.target.Root != "" || !e.started())
}

func (f *facts) rebuild() cure {
	return cure{
		advice:   "saltup made this install, and can make it again; its keys, configuration and extra libraries stay.",
		commands: []string{"saltup doctor --fix"},
		repair:   repair{rebuild: f.opts.Reinstall != nil},
	}
}
