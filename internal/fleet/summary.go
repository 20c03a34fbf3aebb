package fleet

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/saltup/saltup/finding"
)

// Summary is a fleet at a glance, and the JSON document of summarize. Every list
// of hosts is in order of name.
type Summary struct {
	// Hosts counts the reports that could be read.
	Hosts int `json:"hosts"`
	// Causes has the commonest first, and ignored ones last. A host stands under each of its causes.
	Causes []Cause `json:"causes"`
	// Healthy lists the hosts that have no error and no warning, apart from ignored ones.
	Healthy []string `json:"healthy"`
	// Changed hosts were changed by the run that wrote their report.
	Changed []string `json:"changed"`
	// Pending hosts had a dry run that would change them.
	Pending     []string      `json:"pending"`
	Unreachable []Unreachable `json:"unreachable"`
	Damaged     []Damaged     `json:"damaged"`
}

// Unreachable is a host on which saltup could not be started.
type Unreachable struct {
	Host  string `json:"host"`
	Error string `json:"error"`
}

// Damaged is a file that could not be read as a report.
type Damaged struct {
	File  string `json:"file"`
	Error string `json:"error"`
}

// Summarize reads reports from files, and from the .json files in directories. The
// findings that ignore accepts do not count against a host. It fails only when not one
// report can be read; the summary then lists the files as damaged.
func Summarize(ctx context.Context, paths []string, ignore func(finding.Finding) bool) (Summary, error) {
	var summary Summary
	var causes causeSet
	for _, source := range sources(paths) {
		if ctx.Err() != nil {
			return Summary{}, context.Cause(ctx)
		}
		r, err := source.read()
		if err != nil {
			summary.Damaged = append(summary.Damaged, Damaged{source.path, reason(err)})
			continue
		}
		summary.Hosts++
		if r.Unreachable {
			summary.Unreachable = append(summary.Unreachable, Unreachable{source.host, r.Error})
			continue
		}
		healthy := true
		for _, problem := range r.problems(ignore) {
			causes.add(source.host, r.platform(), problem)
			healthy = healthy && problem.Ignored
		}
		pending := r.Changed && r.DryRun
		if pending {
			summary.Pending = append(summary.Pending, source.host)
		} else if r.Changed {
			summary.Changed = append(summary.Changed, source.host)
		}
		if healthy && !pending {
			summary.Healthy = append(summary.Healthy, source.host)
		}
	}
	summary.Causes = causes.sorted()
	if summary.Hosts == 0 {
		return summary, noReports(summary.Damaged)
	}
	return summary, nil
}

func noReports(damaged []Damaged) error {
	var message strings.Builder
	for _, file := range damaged {
		fmt.Fprintf(&message, "cannot read %s: %s\n", file.File, file.Error)
	}
	return fmt.Errorf("%sGive the files that `saltup doctor --json` wrote, one for each host, or their directory", &message)
}

// Fails reports whether any host has a finding at or above a severity, was unreachable, or has a damaged report.
func (s Summary) Fails(threshold finding.Severity) bool {
	return len(s.Unreachable) > 0 || len(s.Damaged) > 0 || slices.ContainsFunc(s.Causes, func(c Cause) bool {
		return !c.Ignored && (c.Severity == finding.Error || c.Severity == threshold)
	})
}
