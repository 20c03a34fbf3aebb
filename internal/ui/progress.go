package ui

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/saltup/saltup/internal/fetch"
	"github.com/saltup/saltup/internal/plan"
)

// StoppingNotice is shown between Ctrl-C and the end of a change.
const StoppingNotice = "Stopping at the next safe point..."

// Progress runs work on the steps of a previewed plan, and shows how far it is. It returns only after work has
// returned. Ctrl-C cancels work's context, but a failure of the display does not.
func (t Terminal) Progress(ctx context.Context, steps []plan.StepResult, work Work) error {
	if !t.Interactive() {
		lines := progressLines{terminal: t, steps: Clean(steps)}
		defer context.AfterFunc(ctx, func() { lines.observe(plan.Event{Notice: StoppingNotice}) })()
		defer t.tell(&Page{Lines: []string{""}})
		return work(ctx, lines.observe)
	}
	job := StartJob(ctx, steps, work)
	_ = t.Run(&progressModel{job: job, theme: t.Theme(), state: job.State()})
	err := job.Wait()
	t.Job(job.State(), plan.Result{})
	return err
}

// progressLines writes progress for a log: a line for each event, and a few for a download.
type progressLines struct {
	terminal Terminal
	steps    []plan.StepResult

	mu      sync.Mutex
	key     keyFilter
	quarter int64
}

func (l *progressLines) observe(e plan.Event) {
	const indent = "    "
	l.mu.Lock()
	defer l.mu.Unlock()
	p := &Page{Theme: l.terminal.Theme()}
	switch {
	case e.Status != "" && e.Step >= 0 && e.Step < len(l.steps):
		l.quarter = 0
		number, title := p.Paint(Muted, fmt.Sprintf("[%d/%d] ", e.Step+1, len(l.steps))), l.steps[e.Step].Title
		switch e.Status {
		case plan.Running:
			p.Prose(number, Strong, title)
		case plan.Unchanged:
			p.Prose(number, Muted, title+" (already done)")
		case plan.Failed, plan.Undone:
			p.Prose(number, stepTone(e.Status), fmt.Sprintf("%s (%s)", title, e.Status))
		}
	case e.Notice != "":
		p.Prose(indent, Normal, Clean(e.Notice))
	case e.Line != "" && !l.key.hides(e.Line):
		p.Quote(indent, Clean(e.Line))
	case e.Total > 0 && e.Done*4/e.Total > l.quarter:
		l.quarter = e.Done * 4 / e.Total
		p.Prose(indent, Muted, fetch.Bytes(e.Done)+" of "+fetch.Bytes(e.Total))
	}
	l.terminal.tell(p)
}

// Tick is the message on which a screen looks at running work again.
type Tick struct{}

// NextTick asks for the next Tick.
func NextTick() tea.Cmd {
	return tea.Tick(80*time.Millisecond, func(time.Time) tea.Msg { return Tick{} })
}

// progressModel shows a job below what is already on the terminal.
type progressModel struct {
	job                  *Job
	state                JobState
	theme                Theme
	width, height, frame int
}

func (m *progressModel) Init() tea.Cmd { return NextTick() }

func (m *progressModel) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	switch msg := msg.(type) {
	case tea.WindowSizeMsg:
		m.width, m.height = msg.Width, msg.Height
	case tea.KeyPressMsg:
		if msg.String() == "ctrl+c" {
			m.job.Stop()
		}
	case Tick:
		m.frame++
		if m.state = m.job.State(); m.state.Finished {
			return m, tea.Quit
		}
		return m, NextTick()
	}
	return m, nil
}

func (m *progressModel) View() tea.View {
	const outputLines = 3
	if m.state.Finished || m.height == 0 {
		// The view is cleared at the end, because the last state may be taller than the terminal. Progress prints it
		// as plain lines.
		return tea.NewView("")
	}
	// The steps to come are left out, because the plan just above has already listed them.
	s := m.state.SoFar()
	p := &Page{Theme: m.theme, Width: m.width, Screen: true}
	p.Job(s, m.frame)
	for _, line := range s.Output[len(s.Output)-min(s.Fresh, outputLines):] {
		p.Lines = append(p.Lines, "  "+p.Paint(Muted, p.Clip(p.Line(line), m.width-3)))
	}
	if s.Stopping {
		p.Prose("", Caution, StoppingNotice)
	}
	return tea.NewView(strings.Join(p.Lines[max(len(p.Lines)-m.height+1, 0):], "\n"))
}
