package doctor

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/saltup/saltup/internal/cause"
	"github.com/saltup/saltup/internal/python"
	"github.com/saltup/saltup/internal/remedy"
	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/text"
)

// checkVersions finds the pairs that import together, and break only in use.
func checkVersions(ctx context.Context, f *facts) ([]fault, error) {
	e := f.main(ctx)
	if !e.started() {
		return nil, whyNotStarted(e.err)
	}
	q := e.inquire()
	var faults []fault
	for _, c := range cause.InstalledPairs(salt.PairsBreaking(e.version), e.installedVersion) {
		// The other pairs fail on import, where a distribution has not patched them.
		if c.OnUse && c.Module != "pip" && (e.loaded(c.Module) || e.asksFor(c.Module)) {
			faults = append(faults, q.conflictInUse(ctx, c))
		}
	}
	return append(faults, q.pythonTooNew(ctx)...), nil
}

func (e *exam) installedVersion(project string) string {
	if c, ok := e.site.Find(remedy.ByProject(project).Module); ok {
		return e.site.VersionOf(c)
	}
	return ""
}

func (e *exam) knownConflict(module string) (cause.Pair, bool) {
	conflicts := cause.InstalledPairs(salt.PairsBreaking(e.version), e.installedVersion)
	if i := slices.IndexFunc(conflicts, func(c cause.Pair) bool { return c.Module == module }); i >= 0 {
		return conflicts[i], true
	}
	return cause.Pair{}, false
}

// asksFor reports whether Salt is set to use a library, which it imports only then.
func (e *exam) asksFor(module string) bool {
	return slices.Contains(e.opts.Modules, module) || slices.ContainsFunc(e.features(), func(f feature) bool { return slices.Contains(f.Modules, module) })
}

func (q *inquiry) conflictInUse(ctx context.Context, c cause.Pair) fault {
	if copies := q.site.Copies(c.Module); len(copies) > 1 && q.overrides(copies[0]) {
		if version := q.site.VersionOf(copies[1]); version != "" && !c.Excludes(version) {
			return q.shadowed(ctx, copies[0], copies[1], []string{c.Why, c.Source})
		}
	}
	return q.conflict(ctx, c, Error)
}

func (e *exam) conflict(ctx context.Context, c cause.Pair, severity Severity) fault {
	other := strings.TrimSpace(e.name() + " " + e.version.String())
	if c.Other != "" {
		other = c.Other + " " + e.installedVersion(c.Other)
	}
	found, _ := e.site.Find(c.Module)
	return e.resolve(ctx, c).onto(Finding{
		Kind: IncompatibleDependency, Severity: severity, Subject: c.Module,
		Summary:  fmt.Sprintf("%s %s does not work with %s, which breaks %s", c.Project, e.site.VersionOf(found), other, c.Breaks),
		Evidence: []string{found.Path, c.Source},
		Advice:   c.Why + " ",
	})
}

// pythonTooNew is a Salt whose entry points import on a Python that it was not
// made for. Its loader then finds Salt's own crypt.py in place of the removed one.
func (q *inquiry) pythonTooNew(ctx context.Context) []fault {
	if salt.SupportsPython(q.version, q.site.Version) {
		return nil
	}
	oldest, newest := salt.Pythons(q.version)
	made := fmt.Sprintf("Salt %s was made for Python %s to %s", q.version, oldest, newest)
	removal, gone := cause.Removed("crypt", q.site.Version)
	if gone && !q.site.Has("crypt") && q.site.Uses("crypt", q.code...) >= python.Guarded {
		f := Finding{
			Kind: StdlibRemoved, Severity: Error, Subject: "crypt",
			Summary:  fmt.Sprintf("Salt needs crypt, which Python %s removed, and runs on %s", removal.In, q.pythonName()),
			Evidence: []string{made + "."},
			Advice:   "A ping works, but the shadow module does not load, passwords cannot be set, and the log says that 'crypt' has no attribute 'methods'. ",
		}
		return []fault{q.bringBack(ctx, removal, "Salt").onto(f)}
	}
	return []fault{{Finding: Finding{
		Kind: UnsupportedVersion, Severity: Info, Subject: q.python(),
		Summary: fmt.Sprintf("%s, and runs on %s", made, q.site.Version),
		Advice:  "Single modules may fail on it, unless a distribution has patched them.",
	}}}
}

// checkExtras finds the libraries that a onedir lost when its Python changed.
func checkExtras(ctx context.Context, f *facts) ([]fault, error) {
	e := f.main(ctx)
	if !e.started() {
		return nil, whyNotStarted(e.err)
	}
	var faults []fault
	for _, dir := range e.site.Siblings() {
		if e.site.Place(dir) != python.Extras {
			continue
		}
		known, unknown := e.lostIn(dir)
		lost := slices.Concat(known, unknown)
		if len(lost) == 0 {
			continue
		}
		c := cure{advice: "Install them again for this Python. Then, or if you no longer want them, remove the old directory."}
		if len(unknown) > 0 {
			c.advice += " Nothing says which project on a package index " + text.List(unknown, "or") +
				" is, so install that the way that it came."
		}
		if len(known) > 0 {
			c = e.pip(c.advice, append([]string{"install"}, known...)...)
		}
		faults = append(faults, c.onto(Finding{
			Kind: OrphanedSitePackages, Severity: Warning, Subject: dir,
			Summary: fmt.Sprintf("%s holds %s for Python %s, and Salt now runs on Python %s", dir, text.List(lost, "and"), python.VersionIn(dir), e.site.Minor()),
			Advice:  "Each Python of a onedir has its own extras, so the modules that need these no longer load. ",
		}))
	}
	return faults, nil
}

// lostIn returns what lies in dir and the examined Python does not have: the projects whose names are established, and
// the modules that nothing ties to a project on an index.
func (e *exam) lostIn(dir string) (projects, modules []string) {
	old := python.NewSite(e.host, python.Info{Path: []string{dir}})
	for _, module := range old.All() {
		c, _ := old.Find(module)
		lib := installedLibrary(old, c)
		switch _, present := e.site.Dist(lib.Project); {
		case present || e.site.Has(module) || slices.Contains(projects, lib.Project):
		case lib.Known:
			projects = append(projects, lib.Project)
		default:
			modules = append(modules, module)
		}
	}
	return projects, modules
}
