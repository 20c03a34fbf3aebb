package mirror

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/saltup/saltup/internal/lists"
	"github.com/saltup/saltup/internal/python"
	"github.com/saltup/saltup/internal/repo"
	"github.com/saltup/saltup/internal/text"
	"github.com/saltup/saltup/internal/wheels"
)

// libraryChoice chooses the wheels that the extra libraries need, for the Python of every build in the mirror.
type libraryChoice struct {
	job      *Job
	resolver *wheels.Resolver
	// requirements are those of this run and of earlier ones, as they were written.
	requirements []string

	wheels   []wheels.Wheel
	warnings []string
	// failures holds why requirements of this run cannot be met for its own builds. failed holds those requirements.
	failures, failed []string
}

// chooseWheels never stops at a requirement that cannot be met, so that one run names them all and copies the rest.
func (j *Job) chooseWheels(ctx context.Context, notify func(string), download wheels.Downloader) (*libraryChoice, error) {
	c := &libraryChoice{job: j, resolver: wheels.NewResolver(j.wheelIndex, download), requirements: j.allRequirements()}
	for _, b := range j.manifest.Builds {
		rt, err := j.runtimeOf(ctx, b, notify)
		if err != nil {
			return nil, err
		}
		target := wheels.Target{Python: rt.Python, Machine: machineNames[b.Arch], Installed: rt.Bundled, Replaceable: c.replaceable()}
		bundled, err := c.chooseFor(ctx, b, target)
		if err != nil {
			return nil, err
		}
		if rt.pipSeesBundled(b) {
			continue
		}
		// This build's pip may ask for the bundled libraries too, so they are copied where the index has them.
		target.Installed = nil
		for _, m := range bundled {
			if _, _, err := c.resolve(ctx, target, m.Project+"=="+m.Version); err != nil {
				return nil, err
			}
		}
	}
	return c, nil
}

// replaceable returns the projects of which the user has named a version. `saltup install` lets only those replace a
// bundled library, so a wheel that needs any other to change would be of no use.
func (c *libraryChoice) replaceable() []string {
	var projects []string
	for _, line := range c.requirements {
		if requirement, _ := parseRequirement(line); requirement.Specifier != "" {
			projects = append(projects, python.Normalize(requirement.Name))
		}
	}
	return projects
}

func (j *Job) allRequirements() []string {
	return appendNew(slices.Clone(j.manifest.Asked.Pip), j.req.Pip...)
}

// chooseFor resolves each requirement alone and then all of them together, since a machine may ask for either.
// It returns the bundled libraries that they need, without Salt itself.
func (c *libraryChoice) chooseFor(ctx context.Context, b repo.Build, target wheels.Target) ([]wheels.Metadata, error) {
	var met []string
	var bundled []wheels.Metadata
	for _, requirement := range c.requirements {
		chosen, unmet, err := c.resolve(ctx, target, requirement)
		switch {
		case err != nil:
			return nil, err
		case unmet == nil:
			met, bundled = append(met, requirement), append(bundled, chosen.Kept...)
			c.warnOfCompromises(ctx, target, requirement, chosen.Wheels)
		case slices.Contains(c.job.req.Pip, requirement) && c.job.isAsked(b):
			c.failed = appendNew(c.failed, requirement)
			c.failures = appendNew(c.failures, fmt.Sprintf("cannot copy %s for Salt %s: %v", requirement, b.Version, unmet))
		default:
			c.warn("Salt %s cannot install %s from this mirror: %v.", b.Version, requirement, unmet)
		}
	}
	_, unmet, err := c.resolve(ctx, target, met...)
	if unmet != nil {
		c.warn("Each library is copied, but Salt %s cannot install them all at once: %v.", b.Version, unmet)
	}
	return slices.DeleteFunc(bundled, func(m wheels.Metadata) bool { return m.Project == "salt" }), err
}

// resolve adds the wheels of some requirements to the choice, or says why the index cannot meet them.
func (c *libraryChoice) resolve(ctx context.Context, target wheels.Target, lines ...string) (
	wheels.Solution, *wheels.Unsatisfiable, error,
) {
	var requirements []python.Requirement
	for _, line := range lines {
		requirement, _ := parseRequirement(line) // The request and the manifest have both been checked.
		requirements = append(requirements, requirement)
	}
	chosen, err := c.resolver.Resolve(ctx, target, requirements)
	if unmet, ok := errors.AsType[*wheels.Unsatisfiable](err); ok {
		return chosen, unmet, nil
	}
	for _, w := range chosen.Wheels {
		if !slices.ContainsFunc(c.wheels, func(other wheels.Wheel) bool { return other.Filename == w.Filename }) {
			c.wheels = append(c.wheels, w)
		}
	}
	return chosen, nil, err
}

// warnOfCompromises says where the choice is not what a machine with a network would get, or does not serve them all.
func (c *libraryChoice) warnOfCompromises(ctx context.Context, target wheels.Target, line string, chosen []wheels.Wheel) {
	requirement, _ := parseRequirement(line)
	newest, found := c.resolver.Newest(ctx, requirement)
	for _, w := range chosen {
		if found && w.Project == newest.Project && w.Version.LessThan(newest.Version) {
			c.warn("%s gets %s %s, since version %s does not fit it, or needs a library that does not.",
				target, w.Project, w.Version, newest.Version)
		}
		if glibc, _ := w.Glibc(target.Machine); glibc > wheels.PortableGlibc {
			c.warn("%s needs glibc 2.%d, so it does not install on an older distribution, such as RHEL 8.", w.Filename, glibc)
		}
	}
}

func (c *libraryChoice) warn(format string, args ...any) {
	c.warnings = appendNew(c.warnings, fmt.Sprintf(format, args...))
}

func (c *libraryChoice) failure() error {
	if len(c.failures) == 0 {
		return nil
	}
	return errors.New(strings.Join(c.failures, "\n") + "\nThe rest of the mirror is complete. saltup copies only wheels: " +
		"ask for a version that has one, or build it with `pip wheel` and name an index that has it with --index-url")
}

// checkProjects fails on a misspelt library before any of Salt's large files has been fetched.
func (j *Job) checkProjects(ctx context.Context) error {
	for _, line := range j.req.Pip {
		requirement, _ := parseRequirement(line)
		if has, err := j.wheelIndex.Has(ctx, requirement.Name); err != nil {
			return err
		} else if !has {
			return fmt.Errorf("%s has no project %s. Check the name, or name another index with --index-url",
				j.wheelIndex, requirement.Name)
		}
	}
	return nil
}

// wheelFile returns where a wheel goes and its digest. Where the index gives none, it is that of the mirror's copy.
func (j *Job) wheelFile(w wheels.Wheel) repo.File {
	file := repo.File{Path: path.Join(wheelsPath, w.Project, w.Filename), Size: w.Size, Digest: w.Digest}
	if at := j.wheelAt(file.Path); at >= 0 {
		file.Digest = cmp.Or(file.Digest, j.manifest.Wheels[at].Digest)
	}
	return file
}

func (j *Job) wheelAt(path string) int {
	return slices.IndexFunc(j.manifest.Wheels, func(held repo.File) bool { return held.Path == path })
}

// dropSpoiltWheels takes the wheels that are gone or damaged off the mirror's pages. They are copied again if a
// library still needs them.
func (j *Job) dropSpoiltWheels() {
	for _, wheel := range j.folder.lacking(j.manifest.Wheels) {
		j.emptiedProjects = append(j.emptiedProjects, path.Base(path.Dir(wheel.Path)))
		j.note("%s is gone or damaged.", wheel.Path)
	}
	j.manifest.Wheels = slices.DeleteFunc(j.manifest.Wheels, func(wheel repo.File) bool { return !j.folder.holds(wheel) })
}

// previewWheels makes the choice if that takes no download but the index's pages. Otherwise it returns nil.
func (j *Job) previewWheels(ctx context.Context) *libraryChoice {
	if slices.ContainsFunc(j.manifest.Builds, func(b repo.Build) bool { return !j.folder.holds(b.Files[0]) }) {
		return nil
	}
	choice, _ := j.chooseWheels(ctx, j.req.Notify, func(_ context.Context, w wheels.Wheel) (string, error) {
		if file := j.wheelFile(w); j.folder.holds(file) {
			return j.folder.name(file.Path), nil
		}
		return "", errors.New("the wheel would have to be downloaded")
	})
	return choice
}

// lackingWheels returns the names of the chosen wheels that the mirror does not offer yet.
func (j *Job) lackingWheels(choice *libraryChoice) []string {
	var names []string
	for _, w := range choice.wheels {
		if file := j.wheelFile(w); j.wheelAt(file.Path) < 0 || !j.folder.holds(file) {
			names = append(names, w.Filename)
		}
	}
	return names
}

// copyWheels chooses the wheels, copies them, and then publishes them.
func (j *Job) copyWheels(ctx context.Context, report *reporter) error {
	downloads := map[string]string{}
	download := func(ctx context.Context, w wheels.Wheel) (name string, err error) {
		file := j.wheelFile(w)
		if j.folder.holds(file) {
			return j.folder.name(file.Path), nil
		}
		if downloads[file.Path] == "" {
			report.done, report.total = 0, file.Size
			downloads[file.Path], err = j.download(ctx, w.URL, file, report)
		}
		return downloads[file.Path], err
	}
	choice, err := j.chooseWheels(ctx, report.notify, download)
	if err != nil {
		return err
	}
	lacking := j.lackingWheels(choice)
	for _, w := range choice.wheels {
		if !slices.Contains(lacking, w.Filename) {
			continue
		}
		name, err := download(ctx, w)
		if err == nil {
			err = j.addWheel(name, w)
		}
		if err != nil {
			return err
		}
		report.notify(w.Filename)
	}
	for _, warning := range choice.warnings {
		j.warn("%s", warning)
	}
	j.manifest.Asked.Pip = appendNew(j.manifest.Asked.Pip, lists.Without(j.req.Pip, choice.failed...)...)
	return cmp.Or(j.folder.write(j.pages()...), choice.failure())
}

// addWheel moves a checked download into place and lists it, always with a SHA-256 for pip to check.
func (j *Job) addWheel(name string, w wheels.Wheel) (err error) {
	file := j.wheelFile(w)
	if w.Digest == "" {
		j.warn("%s gives no digests, so its wheels are taken as they come.", j.wheelIndex)
	}
	if _, err := wheels.ReadMetadata(name); err != nil {
		return fmt.Errorf("%s from %s is not a wheel: %w", text.Safe(w.Filename), j.wheelIndex, err)
	}
	if file.Digest, file.Size, err = digestOfFile(name, "sha256"); err != nil {
		return err
	}
	file.RequiresPython = w.RequiresPython
	if err := j.folder.place(name, file); err != nil {
		return err
	}
	j.manifest.Wheels = append(slices.DeleteFunc(j.manifest.Wheels, func(held repo.File) bool { return held.Path == file.Path }), file)
	slices.SortFunc(j.manifest.Wheels, func(a, b repo.File) int { return strings.Compare(a.Path, b.Path) })
	return nil
}
