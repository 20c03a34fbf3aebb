package tui

import (
	"fmt"
	"slices"
	"strings"

	"github.com/saltup/saltup/doctor"
	"github.com/saltup/saltup/internal/ui"
)

const (
	// From this width the list stands beside the detail, not above it.
	besideFrom = 130
	// Below this width, the screen leaves out its labels and margins to make room for the text.
	narrowBelow = 56
)

// findings shows the list, and the selected finding in full.
func (m *model) findings() window {
	rows := m.bodyRows()
	f, _ := m.finding()
	if m.columns() < besideFrom {
		list := m.list(m.columns(), max(rows/4, 1))
		counter := fmt.Sprintf("%d of %d", m.selected+1, len(m.report.Findings))
		list = append(list, m.rule(m.line(ui.Label(f), m.columns()-len(counter)-7), counter))
		detail := m.detail(f, m.columns(), rows-len(list))
		detail.lines = slices.Concat(list, detail.lines)
		return detail
	}
	left := m.columns() * 2 / 5
	right := m.columns() - left - 3
	list := fill(slices.Concat(m.margin(), m.list(left, max(rows-1, 1))), rows)
	label := append(m.margin(), m.theme.Paint(ui.Muted, m.line(ui.Label(f), right)), "")
	detail := m.detail(f, right, rows-len(label))
	detail.lines = fill(slices.Concat(label, detail.lines), rows)
	for i, line := range detail.lines {
		detail.lines[i] = ui.Pad(list[i], left+1) + m.theme.Paint(ui.Muted, m.theme.Pick("│", "|")) + " " + line
	}
	return detail
}

// list shows the part of the findings around the selected one, then those just mended.
func (m *model) list(width, rows int) []string {
	var lines []string
	for i, f := range m.report.Findings {
		word, tone := ui.Grade(f)
		cursor, textTone, tag := "  ", ui.Normal, ""
		if i == m.selected {
			cursor, textTone = m.theme.Paint(ui.Accent, m.theme.Pick("►", ">"))+" ", ui.Strong
		}
		if f.Fixable && !f.Ignored && width >= narrowBelow {
			tag = "  fixable"
		}
		lines = append(lines, cursor+m.row(tone, word, textTone, f.Summary, width-2-len(tag))+m.theme.Paint(ui.Muted, tag))
	}
	for _, row := range m.mendedRows(width - 2) {
		lines = append(lines, "  "+row)
	}
	return scrolled(nil, lines, nil, rows, max(m.selected-rows/2, 0)).lines
}

func (m *model) mendedRows(width int) []string {
	var rows []string
	for _, f := range m.mended {
		rows = append(rows, m.row(ui.Good, "fixed", ui.Muted, ui.Label(f), width))
	}
	return rows
}

func (m *model) row(tone ui.Tone, word string, textTone ui.Tone, s string, width int) string {
	const gradeWidth = len("x warning ")
	grade := ui.Pad(m.theme.Mark(tone)+" "+m.theme.Paint(tone, word), gradeWidth)
	return ui.Pad(grade+m.theme.Paint(textTone, m.line(s, width-gradeWidth)), width)
}

// detail keeps the advice and the commands in view, and lets the evidence scroll.
func (m *model) detail(f doctor.Finding, width, rows int) window {
	top := m.section(width, "Found", func(p *ui.Page) { p.Prose("", ui.Strong, f.Summary) })
	evidence := m.section(width, "Evidence", func(p *ui.Page) { p.Quote("", strings.Join(f.Evidence, "\n")) })
	advice := m.section(width, "Advice", func(p *ui.Page) { p.Prose("", ui.Normal, f.Advice) })
	commands := m.section(width, "Run", func(p *ui.Page) {
		for _, command := range f.Commands {
			p.Command("", command)
		}
	})
	above, below := top, spaced(advice, commands)
	if len(evidence) > 0 {
		above = slices.Concat(top, []string{""})
	}
	if cramped(above, evidence, below, rows) {
		return scrolled(nil, slices.Concat(top, spaced(commands, evidence, advice)), nil, rows, m.scroll)
	}
	detail := scrolled(above, evidence, below, rows, m.scroll)
	picture := spaced(m.section(width, "Pythons", func(p *ui.Page) { p.Interpreters(m.report.Report, false) }))
	if len(detail.lines)+len(picture) <= rows {
		detail.lines = append(detail.lines, picture...)
	}
	return detail
}

// spaced joins sections, with an empty line above each.
func spaced(sections ...[]string) []string {
	var lines []string
	for _, section := range sections {
		if len(section) > 0 {
			lines = slices.Concat(lines, []string{""}, section)
		}
	}
	return lines
}

// section puts a label to the left of what write adds, or in a narrow pane above it.
func (m *model) section(width int, label string, write func(*ui.Page)) []string {
	gutter := len("Evidence  ")
	if width < narrowBelow {
		gutter = 0
	}
	p := m.page(width - gutter)
	write(p)
	label = m.theme.Paint(ui.Muted, label)
	if gutter == 0 && len(p.Lines) > 0 {
		return append([]string{label}, p.Lines...)
	}
	for i, line := range p.Lines {
		p.Lines[i], label = ui.Pad(label, gutter)+line, ""
	}
	return p.Lines
}
