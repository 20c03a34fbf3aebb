package pycheck

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/saltup/saltup/doctor/internal/check"
	"github.com/saltup/saltup/finding"
	"github.com/saltup/saltup/internal/cause"
	"github.com/saltup/saltup/internal/remedy"
)

// CheckVersions finds the libraries that import together, and break only in use.
func (prog *Program) CheckVersions(ctx context.Context) ([]check.Issue, error) {
	p, err := prog.Working(ctx)
	if err != nil {
		return nil, err
	}
	var issues []check.Issue
	for _, pair := range p.installedPairs() {
		// The other pairs fail on import, unless a distribution has patched them. pip has a check of its own.
		if pair.OnUse && pair.Module != "pip" && p.uses(pair.Module) {
			issues = append(issues, p.NewDiagnosis().conflictInUse(ctx, pair))
		}
	}
	if p.Release.MadeFor != "" && prog.Profile.UnfitPython != nil {
		issues = append(issues, prog.Profile.UnfitPython(p)...)
	}
	return issues, nil
}

func (p *ProbedProgram) installedPairs() []cause.Pair {
	return cause.InstalledPairs(p.Release.BadPairs, p.installedVersion)
}

// uses reports whether the program has imported a library or is set to use it, or the user asked for it.
func (p *ProbedProgram) uses(module string) bool {
	late := p.program.Profile.LateImports
	return p.Loaded(module) || slices.Contains(p.program.Request.Modules, module) || (late != nil && slices.Contains(late(p), module))
}

func (p *ProbedProgram) installedVersion(project string) string {
	if c, ok := p.Site.Find(remedy.ByProject(project).Module); ok {
		return p.Site.VersionOf(c)
	}
	return ""
}

// conflictInUse reports a known-bad pair, or the copy that causes it by hiding a version that fits.
func (d *ImportDiagnosis) conflictInUse(ctx context.Context, c cause.Pair) check.Issue {
	if copies := d.site.Copies(c.Module); len(copies) > 1 && d.overrides(copies[0]) {
		if version := d.site.VersionOf(copies[1]); version != "" && !c.Excludes(version) {
			return d.shadowed(ctx, copies[0], copies[1], []string{c.Why, c.Source})
		}
	}
	return d.probed.conflict(c)
}

// conflict reports a known-bad pair that is installed.
func (p *ProbedProgram) conflict(c cause.Pair) check.Issue {
	other := strings.TrimSpace(p.Name() + " " + p.Release.Version)
	if c.Other != "" {
		other = c.Other + " " + p.installedVersion(c.Other)
	}
	found, _ := p.Site.Find(c.Module)
	f := finding.Finding{
		Kind: finding.IncompatibleDependency, Severity: finding.Error, Subject: c.Module,
		Summary:  fmt.Sprintf("%s %s does not work with %s, which breaks %s", c.Project, p.Site.VersionOf(found), other, c.Breaks),
		Evidence: []string{found.Path, c.Source},
		Advice:   c.Why + " ",
	}
	return p.WithRemedy(f, p.resolve(c))
}
