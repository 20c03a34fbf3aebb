package ui

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/saltup/saltup/doctor"
)

var (
	// A code span is kept as it is. An underscore inside a word has no meaning.
	markdownSpecial = regexp.MustCompile("`[^`|\n]+`|[\\\\`*<>\\[\\]|&#~]|\\b_+|_+\\b")
	backticks       = regexp.MustCompile("`+")
)

// markdown writes a clean report for a bug tracker.
func markdown(r Report, failure string) []string {
	p := &Page{}
	paragraph := func(lines ...string) {
		p.Gap()
		p.Lines = append(p.Lines, lines...)
	}
	paragraph("# " + r.command())
	if subject := r.Subject(); subject != "" {
		paragraph(escapeMarkdown(subject))
	}
	if failure != "" {
		paragraph("**The run failed:**")
		paragraph(fence("text", failure))
	} else {
		verdict, _ := r.Verdict()
		paragraph("**" + verdict + "**")
	}
	for i, f := range r.Findings {
		paragraph(fmt.Sprintf("## %d. %s", i+1, escapeMarkdown(f.Summary)))
		for _, block := range markdownFinding(f) {
			paragraph(block)
		}
	}
	if r.Repair != nil && len(r.Steps) > 0 {
		paragraph("## Repair")
		paragraph(tableRow("Step", "Status"), tableRow("---", "---"))
		for _, step := range r.Steps {
			p.Lines = append(p.Lines, tableRow(step.Title, string(step.Status)))
		}
	}
	if len(r.Interpreters) > 0 {
		picture := &Page{}
		picture.Interpreters(r.Report, true)
		paragraph("## Interpreters")
		paragraph(fence("text", picture.Lines...))
	}
	if len(r.Checks) > 0 {
		paragraph("## Checks")
		paragraph(tableRow("Check", "Status", "Detail"), tableRow("---", "---", "---"))
		for _, c := range r.Checks {
			p.Lines = append(p.Lines, tableRow(c.Title, string(c.Status), c.Detail))
		}
	}
	return p.Lines
}

func markdownFinding(f doctor.Finding) []string {
	word, _ := Grade(f)
	grade := fmt.Sprintf("**%s**, %s", word, escapeMarkdown(string(f.Kind)))
	if f.Subject != "" {
		grade += ": " + escapeMarkdown(f.Subject)
	}
	blocks := []string{grade}
	if len(f.Evidence) > 0 {
		blocks = append(blocks, fence("text", f.Evidence...))
	}
	advice, sample := splitAdvice(f.Advice)
	if advice != "" {
		blocks = append(blocks, escapeMarkdown(advice))
	}
	if sample != "" {
		blocks = append(blocks, fence("text", sample))
	}
	if len(f.Commands) > 0 {
		blocks = append(blocks, fence("sh", f.Commands...))
	}
	return blocks
}

// escapeMarkdown makes text one line that renders as it reads.
func escapeMarkdown(s string) string {
	return markdownSpecial.ReplaceAllStringFunc(strings.Join(strings.Fields(s), " "), func(match string) string {
		if len(match) > 1 && match[0] == '`' {
			return match
		}
		return strings.Repeat(`\`+match[:1], len(match))
	})
}

// fence makes a code block that no line inside it can close.
func fence(language string, lines ...string) string {
	body, marker := strings.Join(lines, "\n"), "```"
	for _, run := range backticks.FindAllString(body, -1) {
		if len(run) >= len(marker) {
			marker = run + "`"
		}
	}
	return marker + language + "\n" + body + "\n" + marker
}

func tableRow(cells ...string) string {
	row := "|"
	for _, cell := range cells {
		row += " " + escapeMarkdown(cell) + " |"
	}
	return row
}
