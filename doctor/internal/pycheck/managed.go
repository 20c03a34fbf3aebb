package pycheck

import (
	"context"
	"fmt"
	"slices"

	"github.com/saltup/saltup/doctor/internal/check"
	"github.com/saltup/saltup/finding"
	"github.com/saltup/saltup/internal/python"
	"github.com/saltup/saltup/internal/remedy"
	"github.com/saltup/saltup/internal/text"
)

// CheckManaged says whether PEP 668 stands between pip and the examined Python,
// or each Python on PATH when there is no program.
func (prog *Program) CheckManaged(ctx context.Context) ([]check.Issue, error) {
	launchers := []python.Launcher{prog.Launcher}
	if !prog.HasPython() {
		launchers = prog.pythonCommands(ctx)
	}
	var issues []check.Issue
	var seen []string
	for _, l := range launchers {
		site, err := prog.SiteOf(ctx, l.Python)
		if err != nil && prog.HasPython() {
			return nil, whyNotStarted(err)
		}
		if site.Marker != "" && !slices.Contains(seen, site.Marker) {
			issues, seen = append(issues, externallyManaged(ctx, prog, l.Python, site)), append(seen, site.Marker)
		}
	}
	return issues, nil
}

func externallyManaged(ctx context.Context, prog *Program, interpreter string, site *python.Site) check.Issue {
	found := finding.Finding{
		Kind: finding.ExternallyManaged, Severity: finding.Info, Subject: interpreter,
		Summary:  fmt.Sprintf("pip refuses to install into Python %s (%s), which is externally managed", site.Version, interpreter),
		Evidence: []string{site.Marker + " exists, and this Python is not in a venv."},
	}
	target := remedy.Target{Owner: remedy.Distribution, Family: prog.Machine.Platform.Family, PythonVersion: site.Version,
		Bundle: prog.Profile.Bundle}
	found.Advice = remedy.ExternallyManaged(target).Advice
	if exemption := site.Exemption(); exemption != "" {
		found.Summary = fmt.Sprintf("Python %s (%s) is externally managed, but pip installs into it: %s", site.Version,
			interpreter, exemption)
		found.Advice = "What pip puts there hides the distribution's packages, and stays behind when they are upgraded. " +
			"Use those packages, or a venv."
	} else if missing := missingFrom(ctx, prog, site); len(missing) > 0 {
		found.Severity = finding.Warning
		found.Summary = fmt.Sprintf("pip cannot supply %s: Python %s (%s) is externally managed", text.List(missing, "or"),
			site.Version, interpreter)
	}
	return check.Issue{Finding: found}
}

// missingFrom returns the modules that the check of imports found missing, and that the site does not have.
func missingFrom(ctx context.Context, prog *Program, site *python.Site) []string {
	if !prog.HasPython() {
		return nil
	}
	var modules []string
	issues, _ := prog.CheckImports(ctx)
	for _, found := range issues {
		if found.Kind == finding.MissingModule && !site.Has(found.Subject) && !slices.Contains(modules, found.Subject) {
			modules = append(modules, found.Subject)
		}
	}
	return modules
}
