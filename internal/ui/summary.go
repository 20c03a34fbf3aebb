package ui

import (
	"fmt"
	"strings"

	"github.com/saltup/saltup/doctor"
	"github.com/saltup/saltup/internal/fleet"
	"github.com/saltup/saltup/internal/text"
)

// Summary shows a fleet by cause, then the hosts that have none. Unless all is
// set, it shortens long lists.
func (t Terminal) Summary(s fleet.Summary, all bool) error {
	s = Clean(s)
	p := summaryPage{Page: t.page(), all: all}
	for _, cause := range s.Causes {
		p.cause(cause)
	}
	p.hosts("Healthy", s.Healthy)
	p.hosts("Changed", s.Changed)
	p.hosts("Would change", s.Pending)
	if n := len(s.Unreachable); n > 0 {
		p.Heading("Unreachable: " + text.Count(n, "host"))
		for _, host := range s.Unreachable[:p.shown(n, maxHosts)] {
			p.Prose("  ", Normal, strings.TrimSuffix(host.Host+": "+strings.Join(strings.Fields(host.Error), " "), ": "))
		}
		p.rest(n, maxHosts, "host")
	}
	if n := len(s.Damaged); n > 0 {
		p.Heading("Not read: " + text.Count(n, "file"))
		for _, file := range s.Damaged {
			p.Prose("  ", Normal, file.File+": "+file.Error)
		}
	}
	p.totals(s)
	return p.write(t.out)
}

// How much of a list a summary shows.
const (
	maxHosts    = 50
	maxRemedies = 5
)

type summaryPage struct {
	*Page
	all bool
}

func (p summaryPage) cause(c fleet.Cause) {
	f := doctor.Finding{Kind: c.Kind, Subject: c.Subject, Severity: c.Severity, Ignored: c.Ignored}
	word, tone := Grade(f)
	p.Gap()
	p.Prose(p.Paint(tone, word+" on "+text.Count(len(c.Hosts), "host")+":")+" ", Strong, c.Summary)
	p.Verbatim("  ", Muted, "["+Label(f)+"]")
	p.Prose("  Hosts: ", Normal, p.list(c.Hosts))
	p.Prose("  Platforms: ", Normal, p.list(c.Platforms))
	if c.Ignored {
		return
	}
	for _, remedy := range c.Remedies[:p.shown(len(c.Remedies), maxRemedies)] {
		indent := "  "
		if len(remedy.Hosts) < len(c.Hosts) {
			where := p.list(remedy.Hosts)
			if len(remedy.Platforms) > 0 {
				where += " (" + p.list(remedy.Platforms) + ")"
			}
			p.Prose("  On ", Normal, where+":")
			indent = "    "
		}
		p.Prose(indent, Normal, remedy.Advice)
		for _, command := range remedy.Commands {
			p.Verbatim(indent+"  ", Accent, command)
		}
		if remedy.Fixable {
			p.Prose(indent, Muted, "saltup doctor --fix can repair it.")
		}
	}
	p.rest(len(c.Remedies), maxRemedies, "variant")
}

func (p summaryPage) hosts(title string, hosts []string) {
	if len(hosts) > 0 {
		p.Heading(title + ": " + text.Count(len(hosts), "host"))
		p.Prose("  ", Normal, p.list(hosts))
	}
}

func (p summaryPage) totals(s fleet.Summary) {
	tone := Good
	if s.Fails(doctor.Error) {
		tone = Bad
	} else if s.Fails(doctor.Warning) {
		tone = Caution
	}
	p.Gap()
	p.Prose(p.Mark(tone)+" ", Strong, fmt.Sprintf("%d of %s healthy.", len(s.Healthy), text.Count(s.Hosts, "host")))
}

func (p summaryPage) shown(n, limit int) int {
	if p.all {
		return n
	}
	return min(n, limit)
}

func (p summaryPage) list(names []string) string {
	shown := p.shown(len(names), maxHosts)
	list := strings.Join(names[:shown], ", ")
	if shown < len(names) {
		list += fmt.Sprintf(" and %d more (--all shows them)", len(names)-shown)
	}
	return list
}

func (p summaryPage) rest(n, limit int, noun string) {
	if left := n - p.shown(n, limit); left > 0 {
		p.Prose("  ", Muted, "And "+text.Count(left, "more "+noun)+" (--all shows them).")
	}
}
