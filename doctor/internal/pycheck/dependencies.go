package pycheck

import (
	"fmt"
	"slices"
	"strings"

	"github.com/saltup/saltup/doctor/internal/check"
	"github.com/saltup/saltup/finding"
	"github.com/saltup/saltup/internal/pkgmgr"
	"github.com/saltup/saltup/internal/python"
	"github.com/saltup/saltup/internal/remedy"
)

// This file follows what the program declares that it needs, and what that needs in turn. A module's name often says
// little about its project, so a declared dependency that is absent is the best evidence of what to install.

// dependencies is what the metadata of a program and of its libraries declares.
type dependencies struct {
	// direct has the program's own requirements, by module.
	direct map[string]python.Requirement
	// dists are the program's distribution and all that it needs. absent are the requirements that none meets.
	dists  []python.Dist
	absent []requirementOf
	// misfit is true when one of them is installed in a version that is not asked for.
	misfit bool
}

// requirementOf is a requirement, with the distribution that declares it.
type requirementOf struct {
	python.Requirement
	by python.Dist
}

func (p *ProbedProgram) dependencies() dependencies {
	return p.declared.Get("", func() dependencies {
		found := dependencies{direct: map[string]python.Requirement{}}
		own, _ := p.Site.Find(p.Module)
		program, ok := p.Site.DistOf(p.Module, own.Dir)
		if !ok && p.Site.Place(own.Dir) == python.Other {
			// An editable install has its metadata in one directory, and its code in another.
			program, ok = p.Site.Dist(p.Module)
		}
		if !ok || p.Module == "" {
			return found
		}
		found.dists = []python.Dist{program}
		seen := map[string]bool{python.Normalize(program.Name): true}
		for i := 0; i < len(found.dists); i++ {
			for _, r := range p.Site.Requires(found.dists[i]) {
				if i == 0 {
					found.direct[p.moduleOf(r.Name)] = r
				}
				// A profile's table, or the system's own packages, say better what the libraries need.
				if seen[python.Normalize(r.Name)] || p.program.Profile.Name != "" {
					continue
				}
				seen[python.Normalize(r.Name)] = true
				if dist, ok := p.Site.Dist(r.Name); !ok {
					found.absent = append(found.absent, requirementOf{r, found.dists[i]})
				} else if !p.isPackaged(dist) {
					found.misfit = found.misfit || r.Refuses(dist.Version)
					found.dists = append(found.dists, dist)
				}
			}
		}
		return found
	})
}

// absentLibraries returns the absent modules that a library of the program declares, and imports once it is used.
func (d *ImportDiagnosis) absentLibraries() (modules []string) {
	all := d.probed.dependencies()
	for _, r := range all.absent {
		module := d.probed.moduleOf(r.Name)
		if r.by == all.dists[0] || d.site.Has(module) {
			continue
		}
		var code []string
		for _, name := range d.site.Modules(r.by) {
			if c, ok := d.site.Find(name); ok {
				code = append(code, c.Path)
			}
		}
		if d.site.Uses(module, code...) >= python.ImportedInFunction {
			modules = append(modules, module)
		}
	}
	return modules
}

// resembles reports whether a project or a package seems to be named after a module, as python-slugify is after slugify.
func resembles(name, module string) bool {
	bare := strings.NewReplacer("python3-", "", "python-", "", "-", "")
	name, module = bare.Replace(python.Normalize(name)), bare.Replace(python.Normalize(python.Top(module)))
	return min(len(name), len(module)) >= 3 && (strings.Contains(name, module) || strings.Contains(module, name)) || name == module
}

// absentProjectOf returns the declared project that is absent and is named after a module.
func (d *ImportDiagnosis) absentProjectOf(module string) (python.Requirement, bool) {
	for _, r := range d.probed.dependencies().absent {
		if r.URL == "" && (d.probed.moduleOf(r.Name) == module || resembles(r.Name, module)) {
			return r.Requirement, true
		}
	}
	return python.Requirement{}, false
}

// unmetPackages returns the absent Debian packages that the program depends on. A profile's table takes their place.
func (d *ImportDiagnosis) unmetPackages() []pkgmgr.Unmet {
	if d.program.Profile.Name != "" || d.probed.Target.Owner != remedy.Distribution {
		return nil
	}
	return d.program.debian(d.probe.Launcher).unmet
}

// unmetPackageOf returns the absent dependency that should have brought a module.
func (d *ImportDiagnosis) unmetPackageOf(lib remedy.Library) (string, bool) {
	unmet := d.unmetPackages()
	i := slices.IndexFunc(unmet, func(u pkgmgr.Unmet) bool { return u.Package == lib.Package(d.probed.Target) })
	if i < 0 {
		i = slices.IndexFunc(unmet, func(u pkgmgr.Unmet) bool { return resembles(u.Package, lib.Module) })
	}
	if i < 0 && len(unmet) == 1 && !lib.Known && !lib.Requested && !d.Optional {
		i = 0
	}
	if i < 0 {
		return "", false
	}
	return unmet[i].Package, true
}

// findUnmetPackages reports each absent dependency of the program's Debian packages that no failed import has named.
func (d *ImportDiagnosis) findUnmetPackages() {
	for _, u := range d.unmetPackages() {
		module := d.probed.moduleOf(strings.TrimPrefix(u.Package, "python3-"))
		named := slices.ContainsFunc(d.issues, func(issue check.Issue) bool {
			return issue.Subject == module || slices.Contains(issue.Repair.Install, u.Package)
		})
		install, offered := remedy.FromRepository(d.probed.Target, u.Package)
		// A copy from pip may have taken the package's place.
		if named || !offered || d.site.Has(module) {
			continue
		}
		f := finding.Finding{
			Kind: finding.MissingModule, Severity: finding.Error, Subject: module,
			Summary:  fmt.Sprintf("%s needs the package %s, which is not installed", d.probed.Name(), u.Package),
			Evidence: []string{u.NeededBy + " depends on " + u.Package},
			Advice:   "Whatever uses it fails, and apt installs nothing else until it is back.",
		}
		if strings.HasPrefix(u.Package, "lib") {
			f.Kind, f.Subject = finding.NativeLibrary, u.Package
		}
		d.add(d.probed.WithRemedy(f, install))
	}
}
