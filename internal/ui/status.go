package ui

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/saltup/saltup/installers"
	"github.com/saltup/saltup/internal/fetch"
	"github.com/saltup/saltup/internal/runs"
)

// Status is the JSON document of `saltup status`.
type Status struct {
	installers.Inventory
	// Runs are newest first.
	Runs     []runs.Entry `json:"runs"`
	Warnings []string     `json:"warnings,omitempty"`
}

// shownRuns is how many runs the text shows. The JSON document has them all.
const shownRuns = 5

// Status shows what is installed, and the last runs.
func (t Terminal) Status(s Status) error {
	s = Clean(s)
	p := t.page()
	row := func(label, value string) {
		if value != "" {
			p.Verbatim(p.Paint(Muted, Pad(label, 13)), Normal, value)
		}
	}
	switch {
	case !s.Installed:
		row("Salt", "not installed")
	case !s.Managed:
		row("Salt", fmt.Sprintf("%s (%s), not installed by saltup", cmp.Or(s.Version, "of an unknown version"), s.Method))
	default:
		row("Salt", fmt.Sprintf("%s (%s)", cmp.Or(s.Version, "of an unknown version"), s.Method))
	}
	row("Asked for", s.Requested)
	row("Repository", s.Repo)
	row("Roles", strings.Join(s.Roles, ", "))
	if s.Masterless {
		row("", "The minion is masterless, and has no daemon.")
	}
	row("Proxies", strings.Join(s.Proxies, ", "))
	row("User", s.User)
	list := func(label string, settings []installers.Setting) {
		for _, setting := range settings {
			row(label, strings.TrimPrefix(setting.Role+":", "minion:")+setting.Name+"="+setting.Value)
			label = ""
		}
	}
	list("Settings", s.Settings)
	list("Grains", s.Grains)
	row("Libraries", strings.Join(s.Pip, ", "))
	if s.Previous != "" {
		row("Previous", fmt.Sprintf("%s, which takes %s in %s", s.Previous, fetch.Bytes(s.PreviousBytes), s.PreviousPath))
		row("", "`saltup rollback` returns to it, and `saltup rollback --drop` deletes it.")
	}
	if len(s.Runs) > 0 {
		p.Gap()
		p.Heading("Last runs")
	}
	for _, run := range s.Runs[:min(len(s.Runs), shownRuns)] {
		p.run(run)
	}
	if len(s.Runs) > 0 && s.Runs[0].Result == runs.Killed {
		p.Gap()
		p.Prose("", Caution, "The last run was killed. Run the same command again to finish it.")
	}
	p.warnings(s.Warnings)
	return p.write(t.out)
}

func (p *Page) run(run runs.Entry) {
	const indent = "      "
	tone := map[runs.Result]Tone{
		runs.Done: Good, runs.Running: Accent, runs.Undone: Caution, runs.Failed: Bad, runs.Killed: Bad,
	}[run.Result]
	started := p.Paint(Muted, run.Started.Local().Format(time.DateTime))
	p.Prose("  "+started+"  "+p.Paint(tone, Pad(string(run.Result), 9)), Normal, run.Title)
	if cause, _, _ := strings.Cut(run.Error, "\n"); cause != "" {
		p.Prose(indent, Normal, cause)
	}
	if run.Log != "" {
		p.Verbatim(indent, Muted, run.Log)
	}
}
