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
	p.Prose(indent, Normal, f.Advice)
	for _, command := range f.Commands {
		p.Verbatim(indent+indent, Accent, command)
	}
}

// Label names a finding as --ignore takes it: KIND:SUBJECT.
func Label(f doctor.Finding) string {
	return strings.TrimSuffix(string(f.Kind)+":"+f.Subject, ":")
}
