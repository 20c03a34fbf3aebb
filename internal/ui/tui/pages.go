package tui

import (
	"math"
	"strings"

	"github.com/saltup/saltup/internal/ui"
)

// listing reports whether the body is the list of findings.
func (m *model) listing() bool {
	return m.tab == findingsTab && m.proposal == nil && !m.help && m.checking == nil && len(m.report.Findings) > 0
}

// body is what lies between the tabs and the footer.
func (m *model) body() window {
	if m.listing() {
		return m.findings()
	}
	p, pinned := m.page(m.columns()), m.page(m.columns())
	switch {
	case m.help:
		m.helpPage(p)
	case m.proposal != nil:
		m.planPage(p, pinned)
	case m.repairing():
		return m.runningRepair()
	case m.tab == repairTab:
		m.endedRepair(p)
	case m.checking != nil:
		m.checkingPage(p)
	case m.tab == interpretersTab && len(m.report.Interpreters) == 0:
		p.Prose("", ui.Normal, "No Python was found.")
	case m.tab == interpretersTab:
		p.Interpreters(m.report.Report, true)
	case m.tab == checksTab:
		p.Checks(m.report.Checks, 0)
	default:
		m.healthyPage(p)
	}
	return scrolled(m.margin(), p.Lines, pinned.Lines, m.bodyRows(), m.scroll)
}

// margin is an empty line, where there are rows to spare.
func (m *model) margin() []string {
	if m.height < 20 {
		return nil
	}
	return []string{""}
}

func (m *model) helpPage(p *ui.Page) {
	for _, binding := range m.keys.listed() {
		p.Prose(ui.Pad(p.Paint(ui.Accent, binding.Help().Key), 13), ui.Normal, binding.Help().Desc)
	}
}

func (m *model) checkingPage(p *ui.Page) {
	if m.stale && m.lastRepair().err == nil {
		p.Prose("", ui.Strong, "The repair has run. Checking again...")
	} else {
		p.Prose("", ui.Strong, "Checking...")
	}
	p.Gap()
	p.Checks(m.checking.list(), m.frame)
}

func (m *model) healthyPage(p *ui.Page) {
	verdict, tone := m.report.Verdict()
	p.Prose(p.Mark(tone)+" ", tone, verdict)
	p.Gap()
	p.Lines = append(p.Lines, m.mendedRows(p.Width)...)
	p.Gap()
	p.Checks(m.report.Checks, 0)
	p.Interpreters(m.report.Report, false)
}

// planPage shows a proposal, with its question pinned below it.
func (m *model) planPage(p, question *ui.Page) {
	if !m.proposal.ready {
		p.Prose("", ui.Normal, "Making the plan...")
		return
	}
	for _, f := range m.proposal.findings {
		_, tone := ui.Grade(f)
		p.Lines = append(p.Lines, p.Mark(tone)+" "+m.line(f.Summary, p.Width-2))
	}
	p.Plan(m.proposal.plan, m.proposal.preview)
	if last := len(p.Lines) - 1; p.Lines[last] == "" {
		p.Lines = p.Lines[:last]
	}
	question.Lines = m.margin()
	if m.doctor.Sudo == "" {
		question.Prose(p.Paint(ui.Accent, "?")+" ", ui.Strong, "Apply this plan? [y/n]")
		return
	}
	question.Prose(p.Mark(ui.Caution)+" ", ui.Strong, "Repairs need root. Quit, and run:")
	question.Command("  ", ui.Clean(m.doctor.Sudo))
}

// runningRepair keeps the steps in view, above the last lines of their output.
func (m *model) runningRepair() window {
	state := m.lastRepair().state
	if len(state.Steps) > m.bodyRows()/2 {
		state = state.SoFar()
	}
	steps, output := m.page(m.columns()), m.page(m.columns())
	steps.Lines = m.margin()
	steps.Job(state, m.frame)
	steps.Gap()
	output.Quote("", strings.Join(state.Output[max(len(state.Output)-m.height, 0):], "\n"))
	return scrolled(steps.Lines, output.Lines, nil, m.bodyRows(), math.MaxInt)
}

func (m *model) endedRepair(p *ui.Page) {
	r := m.lastRepair()
	if r.err != nil {
		p.Prose(p.Mark(ui.Bad)+" ", ui.Bad, "The repair failed")
		p.Prose("  ", ui.Normal, ui.Clean(r.err.Error()))
		p.Heading("Steps")
	}
	p.Job(r.state, 0)
	p.Aftermath(r.result)
	if len(r.state.Output) > 0 {
		p.Heading("Output")
		p.Quote("", strings.Join(r.state.Output, "\n"))
	}
}
