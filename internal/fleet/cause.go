package fleet

import (
	"cmp"
	"slices"
	"strings"

	"github.com/saltup/saltup/finding"
)

// runFailed is the kind of a failure that no finding explains.
const runFailed finding.Kind = "failed"

// Cause is one kind of finding about one subject, and the hosts that have it.
type Cause struct {
	Kind    finding.Kind `json:"kind"`
	Subject string       `json:"subject"`
	// Severity is the worst that any host gave it, and Summary is from the first such host.
	Severity finding.Severity `json:"severity"`
	Summary  string           `json:"summary"`
	// Ignored marks the hosts on which the user has accepted it.
	Ignored bool `json:"ignored,omitempty"`
	Group
	// Remedies has the commonest first. They differ with platform and install method.
	Remedies []Remedy `json:"remedies"`
}

// Remedy is what to do on some of a cause's hosts.
type Remedy struct {
	Advice   string   `json:"advice"`
	Commands []string `json:"commands"`
	Fixable  bool     `json:"fixable"`
	Group
}

// Group is some hosts, and the platforms that they run.
type Group struct {
	Hosts     []string `json:"hosts"`
	Platforms []string `json:"platforms"`
}

// add puts a host in the group. It looks for a repeat only at the end of the list, since the findings of one host
// arrive together.
func (g *Group) add(host, platform string) {
	if n := len(g.Hosts); n > 0 && g.Hosts[n-1] == host {
		return
	}
	g.Hosts = append(g.Hosts, host)
	if platform != "" {
		g.Platforms = append(g.Platforms, platform)
	}
}

func (g *Group) finish() {
	slices.Sort(g.Platforms)
	g.Platforms = slices.Compact(g.Platforms)
}

type causeKey struct {
	kind    finding.Kind
	subject string
	// summary is set only for findings that have no subject, so that those are still told apart.
	summary string
	ignored bool
}

type remedyKey struct {
	cause   int
	action  string
	fixable bool
}

// causeSet gathers findings into causes. Its maps hold indexes, and keep the work
// linear even where every host has a cause or a remedy of its own.
type causeSet struct {
	causes   []Cause
	byKey    map[causeKey]int
	remedies map[remedyKey]int
}

func (s *causeSet) add(host, platform string, f finding.Finding) {
	if s.byKey == nil {
		s.byKey, s.remedies = map[causeKey]int{}, map[remedyKey]int{}
	}
	key := causeKey{kind: f.Kind, subject: f.Subject, ignored: f.Ignored}
	if f.Subject == "" {
		key.summary = f.Summary
	}
	i, known := s.byKey[key]
	if !known {
		i, s.byKey[key] = len(s.causes), len(s.causes)
		s.causes = append(s.causes, Cause{Kind: f.Kind, Subject: f.Subject, Ignored: f.Ignored})
	}
	cause := &s.causes[i]
	if !known || f.Severity == finding.Error && cause.Severity != finding.Error {
		cause.Severity, cause.Summary = f.Severity, f.Summary
	}
	cause.add(host, platform)

	// The same commands are the same remedy, however the advice is worded.
	remedy := remedyKey{i, cmp.Or(strings.Join(f.Commands, "\n"), f.Advice), f.Fixable}
	if remedy.action == "" && !f.Fixable {
		return
	}
	j, known := s.remedies[remedy]
	if !known {
		j, s.remedies[remedy] = len(cause.Remedies), len(cause.Remedies)
		cause.Remedies = append(cause.Remedies, Remedy{Advice: f.Advice, Commands: f.Commands, Fixable: f.Fixable})
	}
	cause.Remedies[j].add(host, platform)
}

func (c Cause) weight() int {
	if c.Ignored {
		return 0
	}
	return len(c.Hosts)
}

// sorted puts the causes with the most hosts first, and among those the errors before the warnings. Causes that still
// tie keep the order in which they were read, which puts a host's root cause before its effects.
func (s *causeSet) sorted() []Cause {
	for i := range s.causes {
		cause := &s.causes[i]
		cause.finish()
		for j := range cause.Remedies {
			cause.Remedies[j].finish()
		}
		slices.SortStableFunc(cause.Remedies, func(a, b Remedy) int { return len(b.Hosts) - len(a.Hosts) })
	}
	slices.SortStableFunc(s.causes, func(a, b Cause) int {
		// "error" sorts before "warning".
		return cmp.Or(b.weight()-a.weight(), cmp.Compare(a.Severity, b.Severity))
	})
	return s.causes
}
