package tui

import (
	"fmt"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/saltup/saltup/doctor"
	"github.com/saltup/saltup/internal/ui"
)

// The header is the title and the tabs. The footer is a rule, any status, and the keys.
const headerRows = 2

func (m *model) View() tea.View {
	view := tea.NewView(m.render())
	view.AltScreen = true
	return view
}

// render draws the whole screen, in exactly its rows and never more than its columns.
func (m *model) render() string {
	if m.width <= 0 || m.height <= 0 {
		return ""
	}
	body := m.body()
	header, rule := []string{m.title(), m.tabBar()}, []string{m.rule("", m.position(body))}
	lines := slices.Concat(header, fill(body.lines, m.bodyRows()), rule, m.footer())
	lines = lines[:min(len(lines), m.height)]
	for i, line := range lines {
		if line != "" {
			lines[i] = strings.TrimRight(" "+m.theme.Clip(line, m.width-1), " ")
		}
	}
	return strings.Join(lines, "\n")
}

// columns is the width inside the margins.
func (m *model) columns() int { return max(m.width-2, 1) }

func (m *model) bodyRows() int { return max(m.height-headerRows-1-len(m.footer()), 1) }

func (m *model) page(width int) *ui.Page {
	return &ui.Page{Theme: m.theme, Width: width, Screen: true}
}

// line makes text one line of at most width columns.
func (m *model) line(s string, width int) string {
	return m.theme.Clip(m.theme.Line(s), width)
}

func (m *model) title() string {
	const name = "saltup doctor"
	paint, state := m.theme.Paint, m.state()
	room := m.columns() - ansi.StringWidth(state)
	if room <= len(name) {
		return state
	}
	// The subject loses words from its end, the platform first, until it fits.
	subject := strings.Fields(m.theme.Cells(m.report.Subject()))
	for len(subject) > 0 && (ansi.StringWidth(strings.Join(subject, " ")) > room-len(name)-4 || subject[len(subject)-1] == "on") {
		subject = subject[:len(subject)-1]
	}
	return ui.Pad(paint(ui.Accent, name)+"  "+strings.TrimSuffix(strings.Join(subject, " "), ","), room) + state
}

// state says what is going on, or how the machine is, in a few words.
func (m *model) state() string {
	switch {
	case m.repairing():
		return m.theme.Spinner(m.frame) + " Repairing"
	case m.checking != nil:
		return m.theme.Spinner(m.frame) + " Checking"
	}
	// The verdict's remarks on skipped and failed checks are left out here, because the checks have their own tab.
	verdict, tone := m.report.Verdict()
	verdict, _, _ = strings.Cut(strings.TrimSuffix(verdict, "."), " (")
	return m.theme.Mark(tone) + " " + m.theme.Paint(tone, verdict)
}

func (m *model) tabs() []string {
	names := []string{"Findings", "Interpreters", "Checks"}
	for _, status := range []doctor.Status{doctor.Failed, doctor.Skipped} {
		if n := len(slices.DeleteFunc(slices.Clone(m.report.Checks), func(c doctor.Check) bool { return c.Status != status })); n > 0 {
			names[checksTab] += fmt.Sprintf(" (%d %s)", n, status)
			break
		}
	}
	if len(m.repairs) > 0 {
		names = append(names, "Repair")
	}
	return names
}

// tabBar is a rule with the tabs in it, the open one in brackets.
func (m *model) tabBar() string {
	paint := m.theme.Paint
	switch {
	case m.help:
		return m.rule(paint(ui.Accent, "[Keys]"), "")
	case m.proposal != nil:
		return m.rule(paint(ui.Accent, "[Plan]"), "")
	}
	var full, short []string
	for i, name := range m.tabs() {
		label := fmt.Sprintf("%d %s", i+1, name)
		if tab(i) == m.tab {
			label = paint(ui.Accent, "["+label+"]")
			full, short = append(full, label), append(short, label)
		} else {
			full, short = append(full, label), append(short, fmt.Sprint(i+1))
		}
	}
	if bar := strings.Join(full, " "+m.dashes(1)+" "); ansi.StringWidth(bar)+3 <= m.columns() {
		return m.rule(bar, "")
	}
	return m.rule(strings.Join(short, " "), "")
}

func (m *model) dashes(n int) string {
	return m.theme.Paint(ui.Muted, strings.Repeat(m.theme.Pick("─", "-"), max(n, 0)))
}

// rule is a line across the screen, with a label near either end.
func (m *model) rule(left, right string) string {
	if left != "" {
		left = m.dashes(1) + " " + left + " "
	}
	if right != "" {
		right = " " + right + " " + m.dashes(1)
	}
	return left + m.dashes(m.columns()-ansi.StringWidth(left+right)) + right
}

// position says which part of something too long is in view.
func (m *model) position(w window) string {
	if w.total <= w.rows || m.repairing() {
		return ""
	}
	hint := "PgDn for more"
	if w.first+w.rows >= w.total {
		hint = "PgUp to go back"
	}
	return fmt.Sprintf("%d-%d of %d, %s", w.first+1, w.first+w.rows, w.total, hint)
}

func (m *model) footer() []string {
	p := m.page(m.columns())
	switch {
	case m.repairing() && m.lastRepair().state.Stopping:
		p.Prose("", ui.Caution, ui.StoppingNotice)
	case m.leaving:
		p.Prose("", ui.Caution, "Quitting once the repair has ended and been checked...")
	default:
		p.Prose("", m.statusTone, m.status)
	}
	return append(p.Lines[:min(len(p.Lines), m.height/4)], m.hints())
}

// hints names the keys that do something now. In a narrow pane the last two stay.
func (m *model) hints() string {
	var hints []string
	offer := func(when bool, name, does string) {
		if when {
			hints = append(hints, m.theme.Paint(ui.Accent, name)+" "+does)
		}
	}
	f, _ := m.finding()
	switch {
	case m.repairing():
		offer(true, "Ctrl-C", "stop at a safe point")
		return hints[0]
	case m.help, m.tab == repairTab:
		offer(true, "Esc", "back")
	case m.proposal != nil:
		offer(m.proposal.ready && m.doctor.Sudo == "", "y", "apply")
		offer(true, "n", "back")
		offer(true, "c", "copy")
	case m.checking == nil:
		offer(m.listing() && f.Fixable && !f.Ignored, "f", "fix")
		offer(len(m.report.Fixable()) > 0, "a", "fix all")
		offer(m.listing() && len(f.Commands) > 0, "c", "copy")
		offer(true, "r", "recheck")
		offer(true, "s", "save")
		offer(true, "Tab", "page")
	}
	offer(true, "?", "keys")
	offer(true, "q", "quit")
	const gap = "   "
	for len(hints) > 2 && ansi.StringWidth(strings.Join(hints, gap)) > m.columns() {
		hints = slices.Delete(hints, len(hints)-3, len(hints)-2)
	}
	return strings.Join(hints, gap)
}

// window holds the lines to show. Some of them are a scrolled part of a longer text, which starts at that text's row
// number first.
type window struct {
	lines              []string
	first, rows, total int
}

// scrolled shows as much of middle as fits between top and bottom. When they leave
// it too little room, all three scroll together.
func scrolled(top, middle, bottom []string, rows, first int) window {
	if cramped(top, middle, bottom, rows) {
		top, middle, bottom = nil, slices.Concat(top, middle, bottom), nil
	}
	rows = max(min(rows-len(top)-len(bottom), len(middle)), 0)
	first = min(first, len(middle)-rows)
	return window{slices.Concat(top, middle[first:first+rows], bottom), first, rows, len(middle)}
}

func cramped(top, middle, bottom []string, rows int) bool {
	const fewestRows = 3
	return rows-len(top)-len(bottom) < min(fewestRows, len(middle))
}

// fill makes lines exactly rows long.
func fill(lines []string, rows int) []string {
	return slices.Concat(lines, make([]string, max(rows-len(lines), 0)))[:rows]
}
