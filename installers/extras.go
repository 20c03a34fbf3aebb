package installers

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/saltup/saltup/doctor"
	"github.com/saltup/saltup/internal/plan"
	"github.com/saltup/saltup/internal/python"
	"github.com/saltup/saltup/internal/remedy"
	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/text"
)

// ownsPython reports whether Salt has a Python of its own, into which pip may
// install. Of a package, that is known only once it is installed.
func (j *job) ownsPython() bool {
	return j.Method != salt.Package || j.h.Exists(j.pythonHome()+"/salt-pip")
}

// pythonHome is the onedir or the venv that Salt runs from.
func (j *job) pythonHome() string {
	switch {
	case j.Method != salt.Package:
		return j.dir
	case slices.Contains(j.found.packages, aurOnedir):
		return salt.AUROnedirDir
	}
	return salt.OnedirDir
}

func (j *job) pipArguments(requirements ...string) []string {
	if j.Method == salt.Venv {
		return append([]string{j.dir + "/bin/python", "-m", "pip", "install"}, requirements...)
	}
	return append([]string{j.pythonHome() + "/salt-pip", "install"}, requirements...)
}

// addExtras installs the libraries that were asked for, and brings back those of
// the Salt that this one replaces.
func (j *job) addExtras(ctx context.Context) error {
	switch {
	case j.req.ConfigOnly || (j.isImage() && !j.req.DryRun):
		return nil
	case !j.ownsPython() && !j.usesSaltRepository():
		return j.addPackagedExtras(ctx)
	}
	if len(j.record.Pip) > 0 {
		// An earlier upgrade may have failed to bring them back.
		j.stranded = j.strandedExtras(ctx)
	}
	if len(j.req.Pip) > 0 {
		j.add(j.extrasStep(), j.roles...)
	}
	j.addRestore()
	return nil
}

// extrasStep uses pip. Salt's own debs and rpms hold a onedir, but a mirror's may
// turn out to run on the distribution's Python.
func (j *job) extrasStep() plan.Step {
	title := "Add " + text.List(redacted(j.req.Pip), "and") + " to Salt's Python"
	packaged := j.dependencyStep(title, func(ctx context.Context) []string { return j.libraryPackages(ctx, j.req.Pip) })
	return plan.Step{
		Title: title, Commands: [][]string{j.pipArguments(j.req.Pip...)},
		Details:      []string{"Salt must still import afterwards, or pip's work is undone."},
		Irreversible: j.found.method == salt.Package && !j.ownsPython(),
		Done: func(ctx context.Context) bool {
			if !j.ownsPython() {
				return j.h.Exists(j.launcher(j.mainProgram())) && j.checkPackagedExtras(ctx) == nil && packaged.Done(ctx)
			}
			return len(j.lacking(j.req.Pip)) == 0
		},
		Apply: func(ctx context.Context, tx *plan.Tx) (err error) {
			if j.ownsPython() {
				if err = addLibraries(ctx, j, tx, j.lacking(j.req.Pip)); err != nil {
					err = fmt.Errorf("cannot add %s: %w", text.List(redacted(j.req.Pip), "and"), err)
				}
			} else if err = j.checkPackagedExtras(ctx); err == nil {
				err = packaged.Apply(ctx, tx)
			}
			if err == nil {
				j.recordExtras()
			}
			return err
		},
	}
}

// recordExtras notes the libraries of the request, each in place of an earlier
// requirement for the same project.
func (j *job) recordExtras() {
	pip := slices.Clone(j.record.Pip)
	for _, requirement := range j.req.Pip {
		requirement = text.WithoutCredentials(requirement)
		pip = append(slices.DeleteFunc(pip, func(old string) bool { return projectOf(old) == projectOf(requirement) }), requirement)
	}
	j.record.Pip = pip
}

var requirementName = regexp.MustCompile(`^\s*([A-Za-z0-9][\w.-]*)\s*(?:$|[\[<>=!~;@(])`)

// projectOf returns the project that a requirement names. A path or a URL stands for itself.
func projectOf(requirement string) string {
	if m := requirementName.FindStringSubmatch(requirement); m != nil {
		return python.Normalize(m[1])
	}
	return requirement
}

// lacking returns the requirements that are not both on record and installed.
func (j *job) lacking(requirements []string) []string {
	var present []string
	for _, pattern := range []string{"extras-*", sitePackages} {
		for _, dir := range j.glob(j.pythonHome(), pattern) {
			if !slices.Contains(j.stranded, dir) {
				present = append(present, j.projectsIn(dir, false)...)
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(requirements), func(requirement string) bool {
		return slices.Contains(j.record.Pip, text.WithoutCredentials(requirement)) &&
			(slices.Contains(present, projectOf(requirement)) || (!requirementName.MatchString(requirement) && !j.replaced))
	})
}

const sitePackages = "lib/python*/site-packages"

// projectsIn lists the projects installed in a directory. With requested, it
// leaves out those that pip marks as mere dependencies.
func (j *job) projectsIn(dir string, requested bool) []string {
	infos := j.glob(dir, "*-*.*-info")
	marked := slices.DeleteFunc(slices.Clone(infos), func(info string) bool { return !j.h.Exists(info + "/REQUESTED") })
	if requested && len(marked) > 0 {
		infos = marked
	}
	var projects []string
	for _, info := range infos {
		name, _, _ := strings.Cut(filepath.Base(info), "-")
		projects = append(projects, python.Normalize(name))
	}
	return projects
}

// addPackagedExtras is for a Salt on the distribution's Python, which pip must not touch.
func (j *job) addPackagedExtras(ctx context.Context) error {
	j.recordExtras()
	if len(j.record.Pip) > 0 {
		// FreeBSD's names follow Salt's flavour, which is known only once Salt is there.
		j.add(j.dependencyStep("Add "+text.List(j.record.Pip, "and")+" to Salt's Python", func(ctx context.Context) []string {
			return j.libraryPackages(ctx, j.record.Pip)
		}), j.roles...)
	}
	return j.checkPackagedExtras(ctx)
}

func (j *job) checkPackagedExtras(ctx context.Context) error {
	for _, requirement := range j.req.Pip {
		if m := requirementName.FindStringSubmatch(requirement); m == nil || m[1] != strings.TrimSpace(requirement) {
			return fmt.Errorf("--pip %s: this Salt takes its libraries from %s, which cannot choose a version or a source. Give the name alone, or use --method venv",
				text.Redact(requirement), j.packages.Name())
		}
		if len(j.libraryPackages(ctx, []string{requirement})) == 0 && j.platform.OS != "freebsd" {
			return fmt.Errorf("--pip %s: this distribution has no package of it, and pip must not touch the system's Python. Use --method onedir or --method venv", requirement)
		}
	}
	return nil
}

func (j *job) libraryPackages(ctx context.Context, requirements []string) []string {
	target := remedy.Target{Owner: remedy.Distribution, Family: j.platform.Family, Manager: j.packages.Name()}
	if j.platform.OS == "freebsd" {
		if target.PythonVersion = j.portPython(ctx); target.PythonVersion == "" {
			return nil
		}
	}
	var names []string
	for _, requirement := range requirements {
		if name := remedy.ByProject(projectOf(requirement)).Package(target); name != "" {
			names = append(names, name)
		}
	}
	return names
}

func notRestored(project string, command []string, cause error) doctor.Finding {
	f := doctor.Finding{
		Kind: doctor.OrphanedSitePackages, Severity: doctor.Warning, Subject: project,
		Summary:  project + " was among Salt's extra libraries, and could not be installed for its new Python.",
		Evidence: text.Lines(cause.Error()),
		Advice:   "Whatever needs it fails until it is installed.",
	}
	if _, harmful := errors.AsType[harmfulLibraryError](cause); !harmful {
		f.Commands = []string{text.Command(command...)}
	}
	return f
}
