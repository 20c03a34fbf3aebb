package ui

import (
	"cmp"
	"fmt"

	"github.com/saltup/saltup/detect"
	"github.com/saltup/saltup/doctor"
	"github.com/saltup/saltup/internal/plan"
)

// Change is the outcome of install, bootstrap or uninstall, and their JSON document.
type Change struct {
	Changed  bool              `json:"changed"`
	DryRun   bool              `json:"dry_run,omitempty"`
	Method   string            `json:"method"`
	Version  string            `json:"version"`
	Host     detect.Platform   `json:"host,omitzero"`
	Steps    []plan.StepResult `json:"steps"`
	Findings []doctor.Finding  `json:"findings"`
	Notes    []string          `json:"notes,omitempty"`
	Warnings []string          `json:"warnings,omitempty"`
	// NotUndone says what a failed run could not put back.
	NotUndone []string `json:"not_undone,omitempty"`
	// Summary is the closing sentence of a run that went well.
	Summary string `json:"summary,omitempty"`
	// Detached is true when the run has only started. Steps and Changed are then those of its plan.
	Detached bool `json:"detached,omitempty"`
	// Log is the file that has the run's output.
	Log string `json:"log,omitempty"`
	// Next holds the commands that start what the run has left unstarted.
	Next []string `json:"next,omitempty"`
}

// Platform shows what detect found.
func (t Terminal) Platform(platform detect.Platform) error {
	platform = Clean(platform)
	p := t.page()
	for _, row := range [][2]string{
		{"OS", platform.OS},
		{"Distribution", platform.ID},
		{"Family", platform.Family},
		{"Version", cmp.Or(platform.Version, "none")},
		{"CPU", platform.Arch},
		{"C library", platform.Libc},
		{"Init system", platform.Init},
		{"Package manager", platform.PackageManager},
		{"Install method", platform.Method},
	} {
		p.Verbatim(p.Paint(Muted, Pad(row[0], 17)), Normal, row[1])
	}
	return p.write(t.out)
}

// Plan shows what a plan would do, given its preview.
func (t Terminal) Plan(proposed doctor.Plan, preview plan.Result) {
	p := t.page()
	p.Plan(proposed, preview)
	p.Gap()
	t.tell(p)
}

// Plan adds a plan's title, notes, steps and warnings.
func (p *Page) Plan(proposed doctor.Plan, preview plan.Result) {
	p.Heading(Clean(proposed.Title))
	for _, note := range Clean(proposed.Notes) {
		p.Prose("  ", Normal, note)
	}
	p.Gap()
	p.steps(Clean(preview.Steps))
	p.Gap()
	p.warnings(proposed.Warnings)
}

func (p *Page) steps(steps []plan.StepResult) {
	const indent = "     "
	for i, step := range steps {
		number := p.Paint(Muted, fmt.Sprintf("%3d. ", i+1))
		if step.Status == plan.Unchanged {
			p.Prose(number, Muted, step.Title+" (already done)")
			continue
		}
		p.Prose(number, Normal, step.Title)
		for _, command := range step.Commands {
			p.Command(indent, command)
		}
		for _, detail := range step.Details {
			p.Prose(indent, Muted, detail)
		}
		if step.Irreversible {
			p.Prose(indent, Muted, "Not undone if the run fails.")
		}
	}
}

// Outcome shows how a change ended. The plan and the progress have already shown its steps.
func (t Terminal) Outcome(c Change) {
	c = Clean(c)
	p := t.page()
	for _, finding := range c.Findings {
		p.finding(finding)
	}
	p.notUndone(c.NotUndone)
	p.Gap()
	p.Prose("", Strong, c.Summary)
	if len(c.Next) > 0 {
		p.Prose("", Normal, "To start it:")
	}
	for _, next := range c.Next {
		p.Verbatim("  ", Normal, next)
	}
	t.tell(p)
}

func (p *Page) notUndone(things []string) {
	if len(things) > 0 {
		p.Heading("Not undone")
	}
	for _, thing := range Clean(things) {
		p.Prose("  "+p.Mark(Caution)+" ", Normal, thing)
	}
}

// Say shows a sentence.
func (t Terminal) Say(s string) {
	p := t.page()
	p.Prose("", Normal, Clean(s))
	t.tell(p)
}

// Fail shows the error that ends a command, on standard error.
func (t Terminal) Fail(err error) {
	t = t.Aside()
	p := t.page()
	p.add(p.Paint(Bad, "saltup:")+" ", "", Normal, Clean(err.Error()), 0)
	t.tell(p)
}

// tell writes a page and ignores any error, because a closed terminal is no reason to stop a change half-way.
func (t Terminal) tell(p *Page) { _ = p.write(t.out) }
