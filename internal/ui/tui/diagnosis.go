package tui

import (
	"slices"
	"sync"

	tea "charm.land/bubbletea/v2"

	"github.com/saltup/saltup/doctor"
	"github.com/saltup/saltup/internal/ui"
)

// checklist is the checks of a running diagnosis, in the order that they started.
type checklist struct {
	mu     sync.Mutex
	checks []doctor.Check
}

func (l *checklist) update(c doctor.Check) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if i := slices.IndexFunc(l.checks, func(old doctor.Check) bool { return old.ID == c.ID }); i >= 0 {
		l.checks[i] = c
	} else {
		l.checks = append(l.checks, c)
	}
}

func (l *checklist) list() []doctor.Check {
	l.mu.Lock()
	defer l.mu.Unlock()
	return ui.Clean(l.checks)
}

// diagnosis is the message that the screen receives when a diagnosis has ended.
type diagnosis struct {
	report ui.Report
	err    error
}

func (m *model) diagnose() tea.Cmd {
	checks := &checklist{}
	m.checking = checks
	return tea.Batch(m.tick(), func() tea.Msg {
		report, err := m.doctor.Diagnose(m.ctx, checks.update)
		return diagnosis{report, err}
	})
}

func (m *model) endDiagnosis(d diagnosis) tea.Cmd {
	m.checking = nil
	if d.err != nil {
		if m.ctx.Err() == nil {
			m.failure = d.err
		}
		return tea.Quit
	}
	before := m.report.Findings
	m.report, m.mended = ui.Clean(d.report), nil
	if m.stale {
		m.compare(before)
	}
	m.diagnosed, m.stale, m.selected = true, false, 0
	if m.tab == findingsTab {
		m.scroll = 0
	}
	if m.leaving {
		return tea.Quit
	}
	return nil
}

// compare tells what the last repair changed among the findings.
func (m *model) compare(before []doctor.Finding) {
	remains := func(f doctor.Finding) bool {
		return slices.ContainsFunc(m.report.Findings, func(g doctor.Finding) bool {
			return ui.Label(f) == ui.Label(g) && f.Summary == g.Summary
		})
	}
	for _, f := range before {
		if f.Severity != doctor.Info && !remains(f) {
			m.mended = append(m.mended, f)
		}
	}
	if last := m.lastRepair(); last.err == nil && slices.ContainsFunc(last.findings, remains) {
		m.say(ui.Caution, "The repair ran, but the finding remains. Press 4 for its output.")
	}
}
