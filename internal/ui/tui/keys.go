package tui

import (
	"fmt"
	"strings"

	"charm.land/bubbles/v2/key"
	tea "charm.land/bubbletea/v2"

	"github.com/saltup/saltup/internal/text"
	"github.com/saltup/saltup/internal/ui"
)

type keyMap struct {
	up, down, pageUp, pageDown, lineUp, lineDown key.Binding
	next, previous, jump                         key.Binding
	fix, fixAll, apply, back                     key.Binding
	recheck, copy, save, help, quit, interrupt   key.Binding
}

// newKeyMap binds the keys. Those with a label are the rows of the help page.
func newKeyMap(theme ui.Theme) keyMap {
	bind := func(label, does string, keys ...string) key.Binding {
		return key.NewBinding(key.WithKeys(keys...), key.WithHelp(label, does))
	}
	return keyMap{
		down:      bind(theme.Pick("↑ ↓ j k", "Up Down j k"), "select a finding, or scroll the page", "down", "j"),
		up:        bind("", "", "up", "k"),
		pageDown:  bind("PgDn PgUp", "scroll the evidence (also Space and b)", "pgdown", "space"),
		pageUp:    bind("", "", "pgup", "b"),
		lineDown:  bind("J K", "scroll the evidence by a line", "J", "shift+down"),
		lineUp:    bind("", "", "K", "shift+up"),
		next:      bind(theme.Pick("Tab ← →", "Tab"), "turn the page (also its number)", "tab", "right", "l"),
		previous:  bind("", "", "shift+tab", "left", "h"),
		jump:      bind("", "", "1", "2", "3", "4"),
		fix:       bind("f", "show the plan that repairs the selected finding", "f"),
		fixAll:    bind("a", "show the plan for all that can be repaired", "a"),
		apply:     bind("y", "apply the plan on show", "y", "Y"),
		back:      bind("n Esc", "go back", "n", "N", "esc"),
		recheck:   bind("r", "check again", "r"),
		copy:      bind("c", "copy the commands, also over SSH", "c"),
		save:      bind("s", "save a Markdown report for a bug tracker", "s"),
		help:      bind("?", "show or hide these keys", "?"),
		quit:      bind("q", "quit, with the exit status of the last diagnosis", "q"),
		interrupt: bind("Ctrl-C", "quit; a repair first stops at a safe point", "ctrl+c"),
	}
}

func (k keyMap) listed() []key.Binding {
	return []key.Binding{
		k.down, k.pageDown, k.lineDown, k.next, k.fix, k.fixAll, k.apply, k.back,
		k.recheck, k.copy, k.save, k.help, k.quit, k.interrupt,
	}
}

func (m *model) press(pressed tea.KeyPressMsg) tea.Cmd {
	k := m.keys
	m.status = ""
	switch {
	case key.Matches(pressed, k.interrupt):
		return m.interrupt()
	case key.Matches(pressed, k.quit):
		return m.quit()
	case m.repairing():
	case key.Matches(pressed, k.help):
		m.help, m.scroll = !m.help, 0
	case key.Matches(pressed, k.back) && m.help:
		m.help, m.scroll = false, 0
	case key.Matches(pressed, k.back):
		m.open(findingsTab)
	case m.navigate(pressed), m.checking != nil:
	case key.Matches(pressed, k.apply) && m.proposal != nil && !m.help:
		return m.apply()
	case key.Matches(pressed, k.fix):
		return m.fixSelected()
	case key.Matches(pressed, k.fixAll):
		return m.fixAll()
	case key.Matches(pressed, k.recheck):
		m.open(findingsTab)
		return m.diagnose()
	case key.Matches(pressed, k.copy):
		return m.copyCommands()
	case key.Matches(pressed, k.save):
		m.save()
	}
	return nil
}

// navigate handles the keys that only move, and reports whether this was one.
func (m *model) navigate(pressed tea.KeyPressMsg) bool {
	k, tabs := m.keys, tab(len(m.tabs()))
	shown := m.body()
	scroll := func(lines int) { m.scroll = max(min(shown.first+lines, shown.total-shown.rows), 0) }
	move := scroll
	if m.listing() && len(m.report.Findings) > 1 {
		move = func(by int) { m.selected, m.scroll = max(min(m.selected+by, len(m.report.Findings)-1), 0), 0 }
	}
	switch {
	case key.Matches(pressed, k.down):
		move(1)
	case key.Matches(pressed, k.up):
		move(-1)
	case key.Matches(pressed, k.lineDown):
		scroll(1)
	case key.Matches(pressed, k.lineUp):
		scroll(-1)
	case key.Matches(pressed, k.pageDown):
		scroll(max(shown.rows-1, 1))
	case key.Matches(pressed, k.pageUp):
		scroll(-max(shown.rows-1, 1))
	case key.Matches(pressed, k.next):
		m.open((m.tab + 1) % tabs)
	case key.Matches(pressed, k.previous):
		m.open((m.tab + tabs - 1) % tabs)
	case key.Matches(pressed, k.jump):
		m.open(min(tab(pressed.String()[0]-'1'), tabs-1))
	default:
		return false
	}
	return true
}

// copyCommands asks the terminal to set the clipboard (OSC 52), which works over SSH.
func (m *model) copyCommands() tea.Cmd {
	f, _ := m.finding()
	commands := f.Commands
	if m.proposal != nil {
		commands = nil
		for _, step := range m.proposal.preview.Steps {
			commands = append(commands, step.Commands...)
		}
		if m.doctor.Sudo != "" {
			commands = []string{m.doctor.Sudo}
		}
	}
	if len(commands) == 0 {
		m.say(ui.Normal, "There is no command to copy.")
		return nil
	}
	m.say(ui.Good, fmt.Sprintf("Copied %s, if this terminal allows it.", text.Count(len(commands), "command")))
	return tea.SetClipboard(strings.Join(ui.Clean(commands), "\n"))
}

func (m *model) save() {
	path, err := m.doctor.Save(m.report)
	if err != nil {
		m.say(ui.Bad, "Cannot save the report: "+err.Error())
		return
	}
	m.saved = append(m.saved, path)
	m.say(ui.Good, "Saved the report as "+path)
}
