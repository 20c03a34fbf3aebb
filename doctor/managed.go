package doctor

import (
	"context"
	"fmt"
	"slices"

	"github.com/saltup/saltup/internal/python"
	"github.com/saltup/saltup/internal/remedy"
	"github.com/saltup/saltup/internal/text"
)

// checkManaged says whether PEP 668 stands between pip and the examined Python,
// or each Python on PATH when there is no program.
func checkManaged(ctx context.Context, f *facts) ([]fault, error) {
	launchers := []python.Launcher{f.launcher}
	if !hasPython(f) {
		launchers = f.pythonCommands(ctx)
	}
	var faults []fault
	var seen []string
	for _, l := range launchers {
		site, err := f.siteOf(ctx, l.Python)
		if err != nil && hasPython(f) {
			return nil, whyNotStarted(err)
		}
		if site.Marker != "" && !slices.Contains(seen, site.Marker) {
			faults, seen = append(faults, externallyManaged(ctx, f, l.Python, site)), append(seen, site.Marker)
		}
	}
	return faults, nil
}

func externallyManaged(ctx context.Context, f *facts, interpreter string, site *python.Site) fault {
	finding := Finding{
		Kind: ExternallyManaged, Severity: Info, Subject: interpreter,
		Summary:  fmt.Sprintf("pip refuses to install into Python %s (%s), which is externally managed", site.Version, interpreter),
		Evidence: []string{site.Marker + " exists, and this Python is not in a venv."},
	}
	target := remedy.Target{Owner: remedy.Distribution, Family: f.platform.Family, PythonVersion: site.Version}
	finding.Advice = remedy.ExternallyManaged(target).Advice
	if exemption := site.Exemption(); exemption != "" {
		finding.Summary = fmt.Sprintf("Python %s (%s) is externally managed, but pip installs into it: %s", site.Version, interpreter, exemption)
		finding.Advice = "What pip puts there hides the distribution's packages, and stays behind when they are upgraded. Use those packages, or a venv."
	} else if missing := missingFrom(ctx, f, site); len(missing) > 0 {
		finding.Severity = Warning
		finding.Summary = fmt.Sprintf("pip cannot supply %s: Python %s (%s) is externally managed", text.List(missing, "or"), site.Version, interpreter)
	}
	return fault{Finding: finding}
}

func missingFrom(ctx context.Context, f *facts, site *python.Site) []string {
	if !hasPython(f) {
		return nil
	}
	var modules []string
	faults, _ := checkImports(ctx, f)
	for _, found := range faults {
		if found.Kind == MissingModule && !site.Has(found.Subject) && !slices.Contains(modules, found.Subject) {
			modules = append(modules, found.Subject)
		}
	}
	return modules
}
