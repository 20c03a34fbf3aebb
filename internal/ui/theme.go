package ui

import (
	"fmt"
	"strings"
	"unicode"

	"charm.land/lipgloss/v2"

	"github.com/saltup/saltup/doctor"
	"github.com/saltup/saltup/internal/plan"
)

// Theme says which colours and symbols text gets. The zero Theme is plain ASCII.
//
// It uses only the terminal's own palette, which the user has already matched to
// a light or a dark background. Whatever has a colour also has a symbol or a word.
type Theme struct {
	Color, Unicode bool
}

// Tone is what a piece of text means to the reader.
type Tone int

// The tones.
const (
	Normal Tone = iota
	Strong
	Muted
	Accent
	Good
	Caution
	Bad
)

// Paint gives one line of text the colour of a tone.
func (th Theme) Paint(tone Tone, s string) string {
	if !th.Color || tone == Normal || s == "" {
		return s
	}
	style := lipgloss.NewStyle().Bold(tone != Muted).Faint(tone == Muted)
	switch tone {
	case Accent:
		style = style.Foreground(lipgloss.Cyan)
	case Good:
		style = style.Foreground(lipgloss.Green)
	case Caution:
		style = style.Foreground(lipgloss.Yellow)
	case Bad:
		style = style.Foreground(lipgloss.Red)
	}
	return style.Render(s)
}

// Pick returns the first symbol where the terminal can show it, else the second.
func (th Theme) Pick(symbol, ascii string) string {
	if th.Unicode {
		return symbol
	}
	return ascii
}

// Mark returns the one-column symbol of a tone, in its colour.
func (th Theme) Mark(tone Tone) string {
	symbol := th.Pick("·", "-")
	switch tone {
	case Good:
		symbol = th.Pick("✓", "+")
	case Bad:
		symbol = th.Pick("✗", "x")
	case Caution:
		symbol = "!"
	case Accent:
		symbol = "i"
	}
	return th.Paint(tone, symbol)
}

// Spinner returns one frame of the sign that something is running.
func (th Theme) Spinner(frame int) string {
	frames := []rune(th.Pick("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏", `|/-\`))
	return th.Paint(Accent, string(frames[frame%len(frames)]))
}

// Cells makes clean text fit for a screen on which every column counts: tabs
// become spaces, and what the terminal cannot show becomes an escape such as \u00e9.
func (th Theme) Cells(s string) string {
	var b strings.Builder
	for _, r := range s {
		switch {
		case r == '\t':
			b.WriteString("    ")
		case r > unicode.MaxASCII && !th.Unicode:
			b.WriteString(strings.Trim(fmt.Sprintf("%+q", r), "'"))
		default:
			b.WriteRune(r)
		}
	}
	return b.String()
}

// Line is Cells for text that must stay on one line.
func (th Theme) Line(s string) string { return th.Cells(strings.ReplaceAll(s, "\n", " ")) }

// Grade returns the word for how much a finding matters, and its tone.
func Grade(f doctor.Finding) (string, Tone) {
	switch {
	case f.Ignored:
		return "ignored", Muted
	case f.Severity == doctor.Error:
		return string(f.Severity), Bad
	case f.Severity == doctor.Warning:
		return string(f.Severity), Caution
	}
	return string(f.Severity), Accent
}

func stepTone(status plan.Status) Tone {
	switch status {
	case plan.Done:
		return Good
	case plan.Failed:
		return Bad
	case plan.Undone:
		return Caution
	}
	return Muted
}
