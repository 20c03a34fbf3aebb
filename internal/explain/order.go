package explain

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/saltup/saltup/finding"
	"github.com/saltup/saltup/internal/logs"
	"github.com/saltup/saltup/internal/text"
)

const (
	// maxEvidence is how many lines one finding quotes.
	maxEvidence = 8
	// maxNoise is how many harmless debug messages are reported one by one.
	maxNoise = 3
)

func severityOrder(f finding.Finding) int {
	return slices.Index([]finding.Severity{finding.Error, finding.Warning, finding.Info}, f.Severity)
}

// rootCausesFirst drops each draft that another one explains, and puts the rest in order.
func rootCausesFirst(drafts []*draft) []*draft {
	downgradeDebugNoise(drafts)
	explained := func(d *draft) bool {
		return slices.ContainsFunc(drafts, func(other *draft) bool {
			return other.rank < d.rank && severityOrder(other.finding) <= severityOrder(d.finding) &&
				(d.rank == logs.Symptom || (other.finding.Kind == d.finding.Kind && other.finding.Subject != d.finding.Subject))
		})
	}
	ranked := slices.DeleteFunc(slices.Clone(drafts), explained)
	slices.SortStableFunc(ranked, func(a, b *draft) int {
		return cmp.Or(severityOrder(a.finding)-severityOrder(b.finding), int(a.rank-b.rank),
			dependencyOrder(a.finding.Kind)-dependencyOrder(b.finding.Kind), a.line.first-b.line.first)
	})
	return ranked
}

// downgradeDebugNoise turns into information what Salt logs at debug level on any machine, which is a line for each of
// the several hundred modules that it cannot use.
func downgradeDebugNoise(drafts []*draft) {
	const why = "Salt logs this at debug level, also on healthy machines, for every module that it cannot use."
	noise := slices.DeleteFunc(slices.Clone(drafts), func(d *draft) bool { return !d.line.debug || d.neverHarmless })
	for _, d := range noise {
		d.rank = logs.Symptom
		if d.downgrade(why); len(noise) > maxNoise {
			d.finding.Kind, d.finding.Subject = finding.OptionalDependency, "debug log"
			d.finding.Summary = "Salt left out modules whose dependencies are not installed"
			d.finding.Advice = why + " It matters only for a module that you need: " +
				"`saltup doctor --module NAME` on that machine says what it lacks."
		}
	}
}

// dependencyOrder orders the kinds so that each comes after those that can cause it. A Salt that does not import
// cannot load a backend, stay up, or reach its master.
func dependencyOrder(kind finding.Kind) int {
	switch kind {
	case finding.ShadowedPackage, finding.NativeLibrary:
		return 0
	case finding.OptionalDependency, finding.Service:
		return 2
	case finding.MasterConnection:
		return 3
	}
	return 1
}

// foldRepeats makes one finding of all the drafts that have the same kind and subject.
func foldRepeats(drafts []*draft) []finding.Finding {
	var findings []finding.Finding
	var counts []int
	for _, d := range drafts {
		f := d.finding
		f.Subject, f.Summary, f.Advice = text.Safe(f.Subject), text.Safe(f.Summary), text.Safe(f.Advice)
		for _, args := range d.commands {
			f.Commands = append(f.Commands, text.Safe(text.Command(args...)))
		}
		i := slices.IndexFunc(findings, func(old finding.Finding) bool { return old.Kind == f.Kind && old.Subject == f.Subject })
		if i < 0 {
			findings, counts = append(findings, f), append(counts, d.line.count)
			continue
		}
		findings[i].Evidence, counts[i] = addEvidence(findings[i].Evidence, f.Evidence), max(counts[i], d.line.count)
	}
	for i, n := range counts {
		if n > 1 {
			findings[i].Evidence = append(findings[i].Evidence, fmt.Sprintf("(%d times in the log)", n))
		}
	}
	return findings
}

func addEvidence(have, more []string) []string {
	for _, line := range more {
		if len(have) < maxEvidence && !slices.Contains(have, line) {
			have = append(have, line)
		}
	}
	return have
}
