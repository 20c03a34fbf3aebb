package tui

import (
	"context"

	tea "charm.land/bubbletea/v2"

	"github.com/saltup/saltup/doctor"
	"github.com/saltup/saltup/internal/ui"
)

// tab is a page of the screen.
type tab int

const (
	findingsTab tab = iota
	interpretersTab
	checksTab
	repairTab
)

// model is the state of the screen. Whatever it holds has passed ui.Clean.
type model struct {
	ctx    context.Context
	doctor Doctor
	theme  ui.Theme
	keys   keyMap

	width, height int
	tab           tab
	// proposal and help each cover the tab while they are set.
	proposal         *proposal
	help             bool
	selected, scroll int
	// status is a message that lasts until the next key.
	status     string
	statusTone ui.Tone
	frame      int
	ticking    bool

	// checking is set while a diagnosis runs.
	checking *checklist
	report   ui.Report
	// diagnosed is true once there is a report. stale is true when a repair has run since that report was made.
	diagnosed, stale bool
	// mended holds the findings that the last repair made go away.
	mended  []doctor.Finding
	repairs []*repair
	saved   []string
	// leaving is set when the user has asked to quit once the running work has ended.
	leaving bool
	failure error
}

// interrupted is the message that a signal has ended the context.
type interrupted struct{}

func newModel(ctx context.Context, d Doctor, theme ui.Theme) *model {
	return &model{ctx: ctx, doctor: d, theme: theme, keys: newKeyMap(theme)}
}

func (m *model) Init() tea.Cmd {
	return tea.Batch(m.diagnose(), func() tea.Msg {
		<-m.ctx.Done()
		return interrupted{}
	})
}

func (m *model) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	switch msg := msg.(type) {
	case tea.WindowSizeMsg:
		m.width, m.height = msg.Width, msg.Height
	case tea.KeyPressMsg:
		return m, m.press(msg)
	case ui.Tick:
		return m, m.advance()
	case diagnosis:
		return m, m.endDiagnosis(msg)
	case planned:
		m.showPlan(msg)
	case interrupted:
		return m, m.interrupt()
	}
	return m, nil
}

// tick starts the clock, which runs only while there is work to watch.
func (m *model) tick() tea.Cmd {
	if m.ticking {
		return nil
	}
	m.ticking = true
	return ui.NextTick()
}

func (m *model) advance() tea.Cmd {
	m.ticking = false
	m.frame++
	if m.repairing() {
		return m.watchRepair()
	}
	if m.checking != nil {
		return m.tick()
	}
	return nil
}

// quit ends the screen. If a repair is running, it first waits for that and for the diagnosis after it, so that the
// exit status describes the machine as it is left.
func (m *model) quit() tea.Cmd {
	if !m.repairing() && (!m.stale || m.leaving) {
		return tea.Quit
	}
	m.leaving = true
	return nil
}

func (m *model) interrupt() tea.Cmd {
	if !m.repairing() {
		return tea.Quit
	}
	m.lastRepair().job.Stop()
	return nil
}

func (m *model) say(tone ui.Tone, status string) {
	m.status, m.statusTone = ui.Clean(status), tone
}

func (m *model) open(t tab) {
	m.tab, m.proposal, m.help, m.scroll = t, nil, false, 0
}

// finding returns the selected finding, if there is one.
func (m *model) finding() (doctor.Finding, bool) {
	if m.selected >= len(m.report.Findings) {
		return doctor.Finding{}, false
	}
	return m.report.Findings[m.selected], true
}
