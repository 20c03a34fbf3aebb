// Package ui writes everything that saltup shows: documents, plans, questions
// and progress. What it is handed may come from a log or a probe, so it passes
// through Clean before it is shown, in every format.
package ui

import (
	"cmp"
	"io"
	"os"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/colorprofile"
	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

// Terminal is where a person reads and answers. It learns its size and abilities from the environment and the kernel.
// It sends the terminal no query, because some terminals never answer one.
type Terminal struct {
	in       io.Reader
	out, err io.Writer
	getenv   func(string) string
	plain    bool
}

// New describes the three standard streams.
func New(stdin io.Reader, stdout, stderr io.Writer, getenv func(string) string) Terminal {
	return Terminal{in: stdin, out: stdout, err: stderr, getenv: getenv}
}

// Plain returns a terminal that only writes lines, as --plain and --yes ask.
func (t Terminal) Plain() Terminal {
	t.plain = true
	return t
}

// Aside returns a plain terminal that writes to standard error, for when
// standard output holds a document.
func (t Terminal) Aside() Terminal {
	t.out = t.err
	return t.Plain()
}

// Interactive reports whether a TUI may open.
func (t Terminal) Interactive() bool {
	return !t.plain && isTerminal(t.out) && !t.dumb() && t.CanAsk()
}

// CanAsk reports whether someone is there to answer a question.
func (t Terminal) CanAsk() bool {
	keys, release := t.keyboard()
	defer release()
	return keys != nil
}

// keyboard returns what the user types on, or nil when nobody can be asked.
func (t Terminal) keyboard() (keys *os.File, release func()) {
	release = func() {}
	// CI systems often give a job a terminal, and nobody to type on it.
	inCI := !slices.Contains([]string{"", "0", "false"}, strings.ToLower(t.getenv("CI")))
	if inCI || !isTerminal(t.out) && !isTerminal(t.err) {
		return nil, release
	}
	keys, _ = t.in.(*os.File)
	if !isTerminal(t.in) {
		// Under `curl | sh`, standard input is the script.
		tty, err := os.Open("/dev/tty")
		if err != nil {
			return nil, release
		}
		keys, release = tty, func() { tty.Close() }
	}
	// The kernel stops a background job that touches its terminal.
	if group, err := unix.IoctlGetInt(int(keys.Fd()), unix.TIOCGPGRP); err == nil && group != unix.Getpgrp() {
		return nil, release
	}
	return keys, release
}

func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

func (t Terminal) dumb() bool { return t.getenv("TERM") == "dumb" }

// width is the number of columns to wrap prose at, or 0 in a pipe, where whole
// lines are easier to search.
func (t Terminal) width() int {
	const readable = 100
	file, ok := t.out.(*os.File)
	if !ok {
		return 0
	}
	columns, _, _ := term.GetSize(int(file.Fd()))
	return min(columns, readable)
}

// Theme returns the colours and symbols that this terminal can show.
func (t Terminal) Theme() Theme {
	locale := strings.ToLower(cmp.Or(t.getenv("LC_ALL"), t.getenv("LC_CTYPE"), t.getenv("LANG")))
	name := t.getenv("TERM")
	// A console's font and a serial line lack the symbols, whatever the locale says.
	console := name == "linux" || strings.HasPrefix(name, "vt")
	capable := isTerminal(t.out) && !t.dumb()
	return Theme{
		Color:   capable && t.getenv("NO_COLOR") == "",
		Unicode: capable && !console && strings.Contains(strings.ReplaceAll(locale, "-", ""), "utf8"),
	}
}

// Run shows a model until it quits, and leaves the terminal as it was found, also
// after a panic. Signals are left to the caller, who knows when it is safe to stop.
func (t Terminal) Run(model tea.Model) error {
	keys, release := t.keyboard()
	defer release()
	if keys == nil {
		return ErrNoTerminal
	}
	_, err := tea.NewProgram(model, tea.WithInput(keys), tea.WithOutput(t.out),
		tea.WithColorProfile(colorprofile.ANSI), tea.WithoutSignalHandler()).Run()
	return err
}
