// Package explain finds the root causes in a log from another machine. It
// reads only the log: it looks at no file and runs nothing.
//
// The log is decoded (input.go), the rows of wrapped lines are joined (rejoin.go), and JSON and colours are taken off
// (unwrap.go). Each line is then scanned for tracebacks, for facts about the machine, and for the messages in rules/
// (scan.go). When the log ends, each clue is judged in the light of all the facts (judge.go), its commands are checked
// against them (commands.go), and the verdicts are folded and ranked here.
package explain

import (
	"cmp"
	"fmt"
	"io"
	"slices"

	"github.com/saltup/saltup/finding"
	"github.com/saltup/saltup/internal/text"
)

const (
	// maxEvidence is how many lines one finding quotes.
	maxEvidence = 8
	// maxNoise is how many harmless debug messages are reported one by one.
	maxNoise = 3
)

// Read returns the findings of one machine's log, the root cause first. The
// memory that it takes does not grow with the log.
func Read(r io.Reader) ([]finding.Finding, error) {
	book, err := loadRules()
	if err != nil {
		return nil, err
	}
	if r, err = decode(r); err != nil {
		return nil, err
	}
	s := newScanner(book)
	u := unwrapper{emit: s.line}
	rejoined := newRejoiner(r, book)
	if err := eachLine(rejoined, u.line); err != nil {
		return nil, err
	}
	var verdicts []*verdict
	for _, c := range s.finish() {
		if v := s.facts.judge(c); v != nil {
			verdicts = append(verdicts, v)
		}
	}
	return fold(rejoined.cuts.apply(rank(verdicts))), nil
}

// Merge joins the findings of several logs, the worst first. Findings that say
// the same become one.
func Merge(logs ...[]finding.Finding) []finding.Finding {
	var all []finding.Finding
	for _, f := range slices.Concat(logs...) {
		i := slices.IndexFunc(all, func(g finding.Finding) bool {
			return g.Summary == f.Summary && g.Severity == f.Severity && g.Advice == f.Advice
		})
		if i < 0 {
			all = append(all, f)
		} else {
			all[i].Evidence = addEvidence(all[i].Evidence, f.Evidence)
		}
	}
	slices.SortStableFunc(all, func(a, b finding.Finding) int { return severity(a) - severity(b) })
	return all
}

func severity(f finding.Finding) int {
	return slices.Index([]finding.Severity{finding.Error, finding.Warning, finding.Info}, f.Severity)
}

// rank drops what another finding explains, and puts the rest in order.
func rank(verdicts []*verdict) []*verdict {
	quieten(verdicts)
	explained := func(v *verdict) bool {
		return slices.ContainsFunc(verdicts, func(w *verdict) bool {
			return w.role < v.role && severity(w.Finding) <= severity(v.Finding) &&
				(v.role == symptom || (w.Kind == v.Kind && w.Subject != v.Subject))
		})
	}
	ranked := slices.DeleteFunc(slices.Clone(verdicts), explained)
	slices.SortStableFunc(ranked, func(a, b *verdict) int {
		return cmp.Or(severity(a.Finding)-severity(b.Finding), int(a.role-b.role), layer(a.Kind)-layer(b.Kind), a.clue.first-b.clue.first)
	})
	return ranked
}

// quieten deals with what Salt logs at debug level on any machine: a line for
// each of its several hundred modules that it cannot use.
func quieten(verdicts []*verdict) {
	const why = "Salt logs this at debug level, also on healthy machines, for every module that it cannot use."
	noise := slices.DeleteFunc(slices.Clone(verdicts), func(v *verdict) bool { return !v.clue.debug || v.grave })
	for _, v := range noise {
		v.role = symptom
		if v.dismiss(why); len(noise) > maxNoise {
			v.Kind, v.Subject, v.Summary = finding.OptionalDependency, "debug log", "Salt left out modules whose dependencies are not installed"
			v.Advice = why + " It matters only for a module that you need: `saltup doctor --module NAME` on that machine says what it lacks."
		}
	}
}

// layer orders the kinds by what rests on what: a Salt that cannot import
// cannot load a backend, stay up, or reach its master.
func layer(kind finding.Kind) int {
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

// fold makes one finding of all the verdicts with one kind and subject.
func fold(verdicts []*verdict) []finding.Finding {
	var findings []finding.Finding
	var counts []int
	for _, v := range verdicts {
		v.Subject, v.Summary, v.Advice = text.Safe(v.Subject), text.Safe(v.Summary), text.Safe(v.Advice)
		for _, args := range v.commands {
			v.Commands = append(v.Commands, text.Safe(text.Command(args...)))
		}
		i := slices.IndexFunc(findings, func(f finding.Finding) bool { return f.Kind == v.Kind && f.Subject == v.Subject })
		if i < 0 {
			findings, counts = append(findings, v.Finding), append(counts, v.clue.count)
			continue
		}
		findings[i].Evidence, counts[i] = addEvidence(findings[i].Evidence, v.Evidence), max(counts[i], v.clue.count)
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
