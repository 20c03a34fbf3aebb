package preflight

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/saltup/saltup/finding"
	"github.com/saltup/saltup/internal/sls"
	"github.com/saltup/saltup/internal/text"
)

// UpgradeWarnings returns the warnings of an upgrade's plan: one sentence for each thing that req.Target will break
// on this machine, and last the --pip flags that add the extensions. It needs no network, and never fails:
// what it could not read is a warning too. It leaves out the extra libraries, which the upgrade restores.
func UpgradeWarnings(ctx context.Context, req Request) []string {
	report, err := Run(ctx, req)
	if err != nil {
		return []string{fmt.Sprintf("What Salt %s will break is unknown: %v.", req.Target.Name, err)}
	}
	var warnings, unread []string
	for _, f := range report.Findings {
		switch {
		case f.Kind == finding.OrphanedSitePackages, f.Severity == finding.Info && f.Subject != masterSubject:
		case strings.HasSuffix(f.Summary, unreadSummary):
			unread = append(unread, f.Subject)
		default:
			warnings = append(warnings, f.Summary+firstOf(f.Evidence)+".")
		}
	}
	if len(unread) > 0 {
		warnings = append(warnings,
			fmt.Sprintf("%s could not be checked for what the upgrade breaks%s.", text.Count(len(unread), "file"), firstOf(unread)))
	}
	var flags []string
	for _, extension := range report.Pip {
		flags = append(flags, "--pip", extension)
	}
	if len(flags) > 0 {
		warnings = append(warnings, "To add the extensions that hold those modules, run the same command with "+text.Command(flags...)+".")
	}
	if slices.ContainsFunc(report.Findings, func(f finding.Finding) bool { return f.Severity == finding.Error }) {
		warnings = append(warnings, "`"+text.Command("saltup", "preflight", req.Target.Name)+"` lists every place, and says what to do.")
	}
	return warnings
}

func firstOf(places []string) string {
	switch len(places) {
	case 0:
		return ""
	case 1:
		return " (" + strings.TrimSuffix(places[0], ".") + ")"
	}
	return fmt.Sprintf(" (%s, and %d more)", places[0], len(places)-1)
}

// LossesIn returns the modules that some states use, and that the Salt which is installed lacks. That Salt is
// req.Target, and sites is its module path. The states are the files of req.States, and those that are already parsed.
func LossesIn(ctx context.Context, req Request, sites []string, parsed []sls.State) ([]Loss, error) {
	// A file that an installed release should have, and lacks, is damage and no removal.
	req.Target.partial = req.Target.Version.Line <= newestTabledLine()
	m := readMachine(req.Host, req.Platform, installation{version: req.Target.Version, sites: sites, prefix: "/"})
	s := newSurvey(m)
	byFile := map[string][]sls.State{}
	for _, state := range parsed {
		byFile[state.Path] = append(byFile[state.Path], state)
	}
	var files []string
	for _, path := range req.States {
		// A file is read again for the exact lines. A pipe can be read only once.
		if info, err := req.Host.Stat(path); err == nil && info.Mode().IsRegular() {
			files = append(files, path)
		} else {
			s.recordStates(path, byFile[path])
		}
	}
	if err := s.readTrees(ctx, namedTrees(files)); err != nil {
		return nil, err
	}
	return judge{req.Target, s}.losses(), nil
}
