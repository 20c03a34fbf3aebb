package ui

import (
	"strings"

	"github.com/saltup/saltup/doctor"
)

// finding adds what was found, how we know, why it matters and what to type.
func (p *Page) finding(f doctor.Finding) {
	const indent = "  "
	word, tone := Grade(f)
	p.Gap()
	p.Prose(p.Paint(tone, word+":")+" ", Strong, f.Summary)
	p.Verbatim(indent, Muted, "["+Label(f)+"]")
	p.Quote(indent, strings.Join(f.Evidence, "\n"))
	advice, sample := splitAdvice(f.Advice)
	p.Prose(indent, Normal, advice)
	p.Verbatim(indent, Normal, sample)
	for _, command := range f.Commands {
		p.Verbatim(indent+indent, Accent, command)
	}
}

// splitAdvice returns the first line of the advice, and the rest. The rest is a sample, such as a state, whose line
// breaks and indentation must be kept.
func splitAdvice(s string) (advice, sample string) {
	advice, sample, _ = strings.Cut(s, "\n")
	return advice, strings.Trim(sample, "\n")
}

// Label names a finding as --ignore takes it: KIND:SUBJECT.
func Label(f doctor.Finding) string {
	if f.Subject == "" {
		return string(f.Kind)
	}
	return string(f.Kind) + ":" + f.Subject
}
