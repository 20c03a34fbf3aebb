package installers

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/saltup/saltup/internal/plan"
	"github.com/saltup/saltup/internal/python"
	"github.com/saltup/saltup/internal/remedy"
	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/saltpip"
	"github.com/saltup/saltup/internal/text"
)

// extras adds the user's extra libraries to Salt's Python, and brings them back after Salt has been replaced.
type extras struct {
	*machine
	draft   *draft
	req     Request
	release *releaseChoice
	imports *importCheck
	// roles are restarted when a library changes.
	roles  []string
	layout layout
	// wasPackaged is whether Salt was installed from packages before this run.
	wasPackaged bool

	// replaced is set once this run has put another Salt in place.
	replaced bool
	// stale lists the directories of extras that were made for another Python, which Salt no longer sees.
	stale []string
	// lost lists the projects that the previous Salt had and this one lacks.
	lost []string
}

func newExtras(in *installer) *extras {
	return &extras{
		machine: in.machine, draft: in.draft, req: in.req, release: in.release, imports: in.imports, roles: in.roles.all,
		layout: in.method.layout(), wasPackaged: in.found.method == salt.Package,
	}
}

// usesPip reports whether Salt has a Python of its own, into which pip may install.
// For a package, that is known only once the package is installed.
func (e *extras) usesPip() bool {
	return !e.layout.packaged || e.h.Exists(e.layout.python.Home+"/salt-pip")
}

func (e *extras) addSteps(ctx context.Context) error {
	switch {
	case e.image && !e.req.DryRun:
		return nil
	case !e.usesPip() && !e.packaging.usesSaltRepository(e.req):
		return e.addAsPackages(ctx)
	}
	if len(e.draft.record.Pip) > 0 {
		// An earlier upgrade may have failed to bring the libraries back.
		e.stale = e.findStale(ctx)
	}
	if len(e.req.Pip) > 0 {
		e.draft.add(e.requestedStep(), e.roles...)
	}
	e.addRestore()
	return nil
}

// requestedStep installs the libraries of the request with pip. Salt's own debs and rpms hold a onedir,
// but a mirror's may turn out to run on the distribution's Python. The step then installs packages instead.
func (e *extras) requestedStep() plan.Step {
	var shown []string
	for _, requirement := range e.req.Pip {
		shown = append(shown, text.Redact(requirement))
	}
	asPackages := e.packagesStep(shown, e.req.Pip)
	return plan.Step{
		Title: asPackages.Title, Commands: [][]string{e.layout.python.InstallCommand(e.req.Pip...)},
		Details:      []string{"Salt must still import afterwards, or pip's work is undone."},
		Irreversible: e.wasPackaged && !e.usesPip(),
		Done: func(ctx context.Context) bool {
			if !e.usesPip() {
				return e.h.Exists(e.imports.mainLauncher()) && e.checkPackagesExist(ctx) == nil && asPackages.Done(ctx)
			}
			return len(e.unmet(e.req.Pip)) == 0
		},
		Apply: func(ctx context.Context, tx *plan.Tx) (err error) {
			if e.usesPip() {
				if err = e.pipInstall(ctx, tx, e.unmet(e.req.Pip)...); err != nil {
					err = fmt.Errorf("cannot add %s: %w", text.List(shown, "and"), err)
				}
			} else if err = e.checkPackagesExist(ctx); err == nil {
				err = asPackages.Apply(ctx, tx)
			}
			if err == nil {
				e.recordRequested()
			}
			return err
		},
	}
}

func (e *extras) pipInstall(ctx context.Context, tx *plan.Tx, requirements ...string) error {
	return e.layout.python.Add(ctx, tx, saltpip.Addition{
		Client: e.pipClient(ctx), Requirements: requirements, Stale: e.stale, CheckImports: e.imports.verify,
	})
}

// recordRequested records the libraries of the request, each in place of an earlier requirement for the same project.
func (e *extras) recordRequested() {
	recorded := slices.Clone(e.draft.record.Pip)
	for _, requirement := range e.req.Pip {
		requirement = text.WithoutCredentials(requirement)
		recorded = slices.DeleteFunc(recorded, func(old string) bool { return saltpip.ProjectOf(old) == saltpip.ProjectOf(requirement) })
		recorded = append(recorded, requirement)
	}
	e.draft.record.Pip = recorded
}

// unmet returns the requirements that are not both recorded and installed. A path or a URL
// names no project to look for, so a recorded one counts as installed until Salt is replaced.
func (e *extras) unmet(requirements []string) []string {
	installed := e.layout.python.Projects(e.stale...)
	return slices.DeleteFunc(slices.Clone(requirements), func(requirement string) bool {
		return slices.Contains(e.draft.record.Pip, text.WithoutCredentials(requirement)) &&
			(slices.Contains(installed, saltpip.ProjectOf(requirement)) || (python.RequirementName(requirement) == "" && !e.replaced))
	})
}

// addAsPackages is for a Salt that runs on the distribution's Python, which pip must not touch.
func (e *extras) addAsPackages(ctx context.Context) error {
	e.recordRequested()
	if recorded := e.draft.record.Pip; len(recorded) > 0 {
		e.draft.add(e.packagesStep(recorded, recorded), e.roles...)
	}
	return e.checkPackagesExist(ctx)
}

// packagesStep installs requirements as packages of the distribution. shown is how the title names them.
func (e *extras) packagesStep(shown, requirements []string) plan.Step {
	return installAbsentStep(e.packages, "Add "+text.List(shown, "and")+" to Salt's Python", func(ctx context.Context) []string {
		return e.packagesFor(ctx, requirements...)
	})
}

// checkPackagesExist refuses a requested library that the distribution's packages cannot provide.
func (e *extras) checkPackagesExist(ctx context.Context) error {
	for _, requirement := range e.req.Pip {
		if python.RequirementName(requirement) != strings.TrimSpace(requirement) {
			return fmt.Errorf("Request.Pip %s: this Salt takes its libraries from %s, which cannot choose a version or a source. "+
				"Give the name alone, or use Request.Method venv", text.Redact(requirement), e.packages.Name())
		}
		if !e.packaging.isPort() && len(e.packagesFor(ctx, requirement)) == 0 {
			return fmt.Errorf("Request.Pip %s: this distribution has no package of it, and pip must not touch the system's Python. "+
				"Use Request.Method onedir or Request.Method venv", requirement)
		}
	}
	return nil
}

// packagesFor returns the distribution's packages of some libraries. On FreeBSD their names
// follow the flavour of Salt's own package, so there are none until Salt is installed.
func (e *extras) packagesFor(ctx context.Context, requirements ...string) []string {
	target := remedy.Target{Owner: remedy.Distribution, Family: e.platform.Family, Manager: e.packages.Name(), Bundle: salt.Bundle()}
	if e.packaging.isPort() {
		if target.PythonVersion = portPython(ctx, e.h); target.PythonVersion == "" {
			return nil
		}
	}
	var names []string
	for _, requirement := range requirements {
		if name := remedy.ByProject(saltpip.ProjectOf(requirement)).Package(target); name != "" {
			names = append(names, name)
		}
	}
	return names
}
