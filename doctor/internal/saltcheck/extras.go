package saltcheck

import (
	"context"
	"fmt"
	"slices"

	"github.com/saltup/saltup/doctor/internal/check"
	"github.com/saltup/saltup/doctor/internal/pycheck"
	"github.com/saltup/saltup/finding"
	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/python"
	"github.com/saltup/saltup/internal/remedy"
	"github.com/saltup/saltup/internal/text"
)

// CheckExtras finds the libraries that a onedir lost when its Python changed.
func (setup *Setup) CheckExtras(ctx context.Context) ([]check.Issue, error) {
	p, err := setup.program.Working(ctx)
	if err != nil {
		return nil, err
	}
	var issues []check.Issue
	for _, dir := range p.Site.Siblings() {
		if p.Site.Place(dir) != python.Extras {
			continue
		}
		known, unknown := lostIn(setup.host, p.Site, dir)
		lost := slices.Concat(known, unknown)
		if len(lost) == 0 {
			continue
		}
		r := remedy.Advise("Install them again for this Python. Then, or if you no longer want them, remove the old directory.")
		if len(unknown) > 0 {
			r.Advice += " Nothing says which project on a package index " + text.List(unknown, "or") +
				" is, so install that the way that it came."
		}
		if len(known) > 0 {
			r = remedy.PipInstall(p.Target, r.Advice, known...)
		}
		found := finding.Finding{
			Kind: finding.OrphanedSitePackages, Severity: finding.Warning, Subject: dir,
			Summary: fmt.Sprintf("%s holds %s for Python %s, and Salt now runs on Python %s", dir, text.List(lost, "and"),
				python.VersionIn(dir), p.Site.Minor()),
			Advice: "Each Python of a onedir has its own extras, so the modules that need these no longer load. ",
		}
		issues = append(issues, p.WithRemedy(found, r))
	}
	return issues, nil
}

// lostIn returns what lies in dir and the examined Python does not have: the projects whose names are established, and
// the modules that nothing ties to a project on an index.
func lostIn(h *host.Host, site *python.Site, dir string) (projects, modules []string) {
	old := python.NewSite(h, python.Info{Path: []string{dir}})
	for _, module := range old.All() {
		c, _ := old.Find(module)
		lib := pycheck.InstalledLibrary(old, c)
		switch _, present := site.Dist(lib.Project); {
		case present || site.Has(module) || slices.Contains(projects, lib.Project):
		case lib.Known:
			projects = append(projects, lib.Project)
		default:
			modules = append(modules, module)
		}
	}
	return projects, modules
}
