package doctor

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/saltup/saltup/internal/cause"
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
	f.Advice = strings.TrimSpace(strings.TrimSpace(f.Advice) + " " + strings.TrimSpace(c.advice))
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
	if advice, ok := partOfPython(lib, q.site.Version); ok {
		return cure{advice: advice}
	}
	own := lib.Module == q.module
	if q.target.Owner == remedy.Distribution {
		return q.fromDistribution(ctx, lib)
	}
	// The libraries of a packaged program are the package manager's, whichever Python its launcher has come to name.
	if owner, packaged := q.packageOfProgram(ctx); own && packaged && q.target.Owner != remedy.Onedir {
		return cure{advice: fmt.Sprintf("The program belongs to the package %s, so pip is the wrong tool. "+
			"Run it on the Python that the package was made for, or reinstall the package.", owner)}
	}
	switch q.target.Owner {
	case remedy.Onedir:
		if c, ok := q.reinstallOnedir(ctx); own || (ok && q.shipped(lib.Module)) {
			return c
		}
	case remedy.Venv:
		if q.madeBySaltup() && (own || (lib.Known && !q.site.Has("pip"))) {
			return q.rebuild()
		}
	case "":
		return cure{advice: "This Python is marked as externally managed (PEP 668), so pip refuses to change it. Make a venv from it, and install " + lib.Project + " there."}
	}
	target := q.target
	target.SaltBroken = target.SaltBroken || salt.EverNeeds(lib.Module)
	install := remedy.Install(target, lib)
	if !lib.Known || q.target.Owner == remedy.Conda {
		return advised(install)
	}
	c := runPip(q.exam, target, install.Advice, "install", lib.Project+q.declared[lib.Module].Ceiling())
	// The program's own release is unknown.
	if own {
		c.repair = repair{}
	}
	return c
}

func (e *exam) packageOfProgram(ctx context.Context) (string, bool) {
	return e.owner(ctx, e.probe.Launcher.Script)
}

// partOfPython is the advice for a module that only Python itself can have, whatever project has taken its name.
func partOfPython(lib remedy.Library, version string) (string, bool) {
	absent := cause.Of(cause.Exception{Type: "ImportError", Message: "No module named '" + lib.Module + "'"}, cause.Context{Python: version})
	switch {
	case lib.Known:
	case absent.Kind == cause.Python2Module:
		return "Only Python 2 has a module of that name, and no package brings it back. Upgrade the code that imports it.", true
	case absent.Kind == cause.UnbuiltModule:
		return "It is a part of Python itself, which no package index supplies. " +
			"Reinstall this Python, or build it again with " + absent.Library + ".", true
	case cause.IsStandard(lib.Module) && !strings.HasPrefix(version, "2."):
		return "It is a part of Python itself, which no package index supplies. Reinstall this Python, or use a newer one.", true
	}
	return "", false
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
	// Without its lists, the package manager cannot confirm a name that was only guessed.
	if ok && !lib.Known && len(c.repair.install) > 0 && q.packages.Available(ctx, name) != pkgmgr.Yes {
		c, ok = cure{}, false
	}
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
	if owner, packaged := q.packageOfProgram(ctx); !ok && packaged && lib.Module == q.module {
		return q.reinstallPackage(ctx, owner)
	}
	if !ok && !lib.Known {
		c = advised(remedy.Install(q.target, lib))
	} else if !ok {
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
		return f.reinstallPackage(ctx, name), true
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
		if len(own) == 0 {
			continue
		}
		others := slices.DeleteFunc(slices.Clone(all), func(name string) bool { return slices.Contains(own, name) })
		if i := slices.Index(f.Commands, text.Command(m.Command(pkgmgr.Install, own...)...)); i >= 0 {
			f.Commands[i] = text.Command(m.Command(pkgmgr.Install, slices.Concat(own, others)...)...)
		}
	}
}

// reinstallOnedir reports false when that is left to the user.
func (e *exam) reinstallOnedir(ctx context.Context) (cure, bool) {
	for _, name := range []string{"salt-call", "salt-minion"} {
		if owner, ok := e.owner(ctx, filepath.Join(e.target.Root, name)); ok {
			c := e.reinstallPackage(ctx, owner)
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
