package text

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
)

var (
	// escapeSequence has three alternatives: CSI sequences, string sequences (OSC, DCS and the like), and short
	// sequences.
	escapeSequence = regexp.MustCompile(`\x1b(?:\[[0-?]*[ -/]*[@-~]|[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)|[ -/]*[0-~])`)
	shellSafe      = regexp.MustCompile(`^[A-Za-z0-9_@%+=:,./-]+$`)
)

// StripEscapes removes terminal escape sequences, such as colour codes.
func StripEscapes(s string) string {
	return escapeSequence.ReplaceAllString(s, "")
}

// Safe returns s in a form that is safe to show. It hides secrets, and removes escape sequences and all control
// characters except line feed and tab.
func Safe(s string) string {
	return Redact(strings.Map(func(r rune) rune {
		switch {
		case r == '\n' || r == '\t':
			return r
		case unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r):
			return -1
		}
		return r
	}, StripEscapes(s)))
}

// Command writes an argument list as a line that a person can paste into a shell.
func Command(args ...string) string {
	words := make([]string, len(args))
	for i, arg := range args {
		if words[i] = Redact(arg); !shellSafe.MatchString(words[i]) {
			words[i] = "'" + strings.ReplaceAll(words[i], "'", `'\''`) + "'"
		}
	}
	return strings.Join(words, " ")
}

// List joins words as a sentence does, as in "a, b and c". last is the word before the final item: "and" or "or".
func List(words []string, last string) string {
	if len(words) < 2 {
		return strings.Join(words, "")
	}
	return strings.Join(words[:len(words)-1], ", ") + " " + last + " " + words[len(words)-1]
}

// Count writes a number with its noun: "1 error", "2 errors".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}
