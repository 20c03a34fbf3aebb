package ui

import (
	"fmt"
	"slices"
	"strings"

	"github.com/saltup/saltup/doctor"
	"github.com/saltup/saltup/internal/plan"
	"github.com/saltup/saltup/internal/preflight"
	"github.com/saltup/saltup/internal/text"
)

// Format is a way to write a report.
type Format string

// The formats.
const (
	Text     Format = "text"
	JSON     Format = "json"
	Markdown Format = "markdown"
	JUnit    Format = "junit"
	GitHub   Format = "github"
)

// Formats lists every format.
func Formats() []Format { return []Format{Text, JSON, Markdown, JUnit, GitHub} }

// Report is what doctor, preflight or explain found, and their JSON document.
type Report struct {
	doctor.Report
	// Repair is set with --fix.
	*Repair
	// Preflight is set by preflight, whose findings are about a release that is not installed yet.
	Preflight *preflight.Coverage `json:"preflight,omitempty"`
	// FromLog is set by explain, which has only findings.
	FromLog bool `json:"-"`
	// FailOn is the least severity that fails the run. Empty means error.
	FailOn doctor.Severity `json:"-"`
	// FixCommand is the command line that would repair what is fixable.
	FixCommand string `json:"-"`
}

// Repair is what doctor --fix did, or with --dry-run would do.
type Repair struct {
	Changed   bool              `json:"changed"`
	DryRun    bool              `json:"dry_run,omitempty"`
	Steps     []plan.StepResult `json:"steps"`
	NotUndone []string          `json:"not_undone,omitempty"`
	// Kept says where the repair put what it replaced.
	Kept []string `json:"kept,omitempty"`
}

// Add adds the result of one more round of repairs.
func (r *Repair) Add(result plan.Result) {
	r.Changed = r.Changed || result.Changed
	r.Steps = append(r.Steps, result.Steps...)
	r.NotUndone = append(r.NotUndone, result.NotUndone...)
	r.Kept = append(r.Kept, result.Kept...)
}

// Fails reports whether a finding fails the run.
func (r Report) Fails(f doctor.Finding) bool {
	return !f.Ignored && (f.Severity == doctor.Error || f.Severity == doctor.Warning && r.FailOn == doctor.Warning)
}

// Failed reports whether any finding fails the run.
func (r Report) Failed() bool { return slices.ContainsFunc(r.Findings, r.Fails) }

// Fixable returns the findings that a repair would take on.
func (r Report) Fixable() []doctor.Finding {
	return slices.DeleteFunc(slices.Clone(r.Findings), func(f doctor.Finding) bool { return !f.Fixable || f.Ignored })
}

// Verdict sums a report up in one sentence.
func (r Report) Verdict() (string, Tone) {
	grades, statuses := map[string]int{}, map[doctor.Status]int{}
	for _, f := range r.Findings {
		word, _ := Grade(f)
		grades[word]++
	}
	for _, c := range r.Checks {
		statuses[c.Status]++
	}
	var problems, remarks []string
	add := func(list *[]string, n int, noun, rest string) {
		if n > 0 {
			*list = append(*list, text.Count(n, noun)+rest)
		}
	}
	add(&problems, grades["error"], "error", "")
	add(&problems, grades["warning"], "warning", "")
	add(&remarks, grades["ignored"], "finding", " ignored")
	add(&remarks, statuses[doctor.Failed], "check", " got no answer")
	add(&remarks, statuses[doctor.Skipped], "check", " skipped")
	if r.Preflight != nil {
		add(&remarks, r.Preflight.Computed, "computed use", " not judged")
	}

	sentence, tone := "No problems found", Good
	switch {
	case grades["error"] > 0:
		sentence, tone = text.List(problems, "and"), Bad
	case grades["warning"] > 0:
		sentence, tone = text.List(problems, "and"), Caution
	case grades["ignored"] > 0:
		sentence = "No other problems found"
	case slices.ContainsFunc(r.Findings, func(f doctor.Finding) bool { return f.Kind == doctor.Unexplained }):
		sentence, tone = "The log shows an error whose cause saltup does not know", Caution
	case r.FromLog:
		sentence = "The log shows no fault that saltup recognises"
	}
	if tone == Good && statuses[doctor.Failed] > 0 {
		tone = Caution
	}
	if len(remarks) > 0 {
		sentence += " (" + strings.Join(remarks, ", ") + ")"
	}
	return sentence + ".", tone
}

// Subject names what was examined, and on which platform.
func (r Report) Subject() string {
	var parts []string
	if program := r.Program; program != nil {
		name := strings.TrimSpace(program.Name + " " + program.Version)
		if program.Method != "" {
			name += " (" + program.Method + ")"
		}
		parts = append(parts, name)
	}
	if p := r.Preflight; p != nil && p.Installed != "" {
		parts = append(parts, "Salt "+p.Installed+" to "+p.Target)
	} else if p != nil {
		parts = append(parts, strings.TrimSpace("Salt "+p.Target))
	}
	if r.Host.ID != "" {
		parts = append(parts, r.Host.String())
	}
	return strings.Join(parts, ", ")
}

func (r Report) command() string {
	if r.FromLog {
		return "saltup explain"
	}
	if r.Preflight != nil {
		return "saltup preflight"
	}
	return "saltup doctor"
}

// Report writes a report to standard output. A failure that cut the command short
// goes into every format but text, for which standard error is enough.
func (t Terminal) Report(format Format, r Report, failure error) error {
	r = Clean(r)
	cause := ""
	if failure != nil {
		cause = Clean(failure.Error())
	}
	p := t.page()
	switch format {
	case JSON:
		if r.FromLog || r.Host.OS == "" {
			return t.JSON(struct {
				Findings []doctor.Finding `json:"findings"`
			}{r.Findings}, failure)
		}
		return t.JSON(r, failure)
	case JUnit:
		return writeJUnit(t.out, r, cause)
	case Markdown:
		p.Lines = markdown(r, cause)
	case GitHub:
		p.Lines = annotations(r, cause)
	default:
		if failure == nil || len(r.Findings) > 0 {
			p.report(r)
		}
	}
	return p.write(t.out)
}

func (p *Page) report(r Report) {
	p.Heading(r.Subject())
	if len(r.Checks) > 0 {
		p.Gap()
		p.Checks(r.Checks, 0)
	}
	if len(r.Interpreters) > 0 {
		p.Gap()
		p.Interpreters(r.Report, hasHiddenCopy(r.Interpreters))
	}
	for _, f := range r.Findings {
		p.finding(f)
	}
	p.Gap()
	p.verdict(r)
}

func (p *Page) verdict(r Report) {
	sentence, tone := r.Verdict()
	p.Prose(p.Mark(tone)+" ", Strong, sentence)
	if n := len(r.Fixable()); n > 0 && r.FixCommand != "" {
		p.Verbatim(fmt.Sprintf("  To repair %s: ", text.Count(n, "finding")), Accent, r.FixCommand)
	}
}

// Findings shows findings in full, without the rest of a report.
func (t Terminal) Findings(findings []doctor.Finding) {
	p := t.page()
	for _, f := range Clean(findings) {
		p.finding(f)
	}
	p.Gap()
	t.tell(p)
}

// Verdict shows only the last lines of a report.
func (t Terminal) Verdict(r Report) {
	p := t.page()
	p.verdict(Clean(r))
	t.tell(p)
}

// Recap shows a report in a few lines: what stays on the terminal after the TUI.
func (t Terminal) Recap(r Report) {
	r = Clean(r)
	p := t.page()
	p.Heading(r.Subject())
	for _, f := range r.Findings {
		if word, tone := Grade(f); f.Severity != doctor.Info || f.Kind == doctor.NotInstalled {
			p.Prose("  "+p.Paint(tone, word+":")+" ", Normal, f.Summary)
			for _, command := range f.Commands {
				p.Verbatim("    ", Accent, command)
			}
		}
	}
	p.verdict(r)
	t.tell(p)
}

// Checks adds a line for each check, with the reason when it has no answer.
func (p *Page) Checks(checks []doctor.Check, frame int) {
	for _, c := range checks {
		mark, tone, line := p.Mark(Muted), Muted, c.Title
		switch c.Status {
		case doctor.Running:
			mark = p.Spinner(frame)
		case doctor.OK:
			mark, tone = p.Mark(Good), Normal
		case doctor.Problem:
			mark, tone = p.Mark(Bad), Strong
		case doctor.Failed:
			mark, tone = p.Mark(Caution), Strong
		}
		if c.Detail != "" {
			line += " (" + c.Detail + ")"
		}
		p.Prose(Pad(mark+" "+p.Paint(tone, string(c.Status)), len("x problem  ")), tone, line)
	}
}
