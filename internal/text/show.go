package text

import (
	"regexp"
	"strings"
	"unicode"
)

var (
	// The password runs to the last "@" of the authority: people do not escape theirs.
	urlPassword = regexp.MustCompile(`(?i)([a-z][a-z0-9+.-]*://[^\s/:]*):(?:[^\s/]*|[^\s/@0-9][^\s@]*)@`)
	// A user name alone, when it is this long, is an access token.
	urlToken   = regexp.MustCompile(`(?i)(https?://)[^\s/:@]{20,}@`)
	privateKey = regexp.MustCompile(`(?s)-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----.*?(?:-----END [A-Z ]*PRIVATE KEY[A-Z ]*-----|\z)`)
	// CSI, then the string sequences (OSC, DCS and the like), then the short ones.
	escapeSequence = regexp.MustCompile(`\x1b(?:\[[0-?]*[ -/]*[@-~]|[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)|[ -/]*[0-~])`)
	shellSafe      = regexp.MustCompile(`^[A-Za-z0-9_@%+=:,./-]+$`)
)

// Redact hides the passwords in URLs, and private keys.
func Redact(s string) string {
	if strings.Contains(s, "@") {
		s = urlToken.ReplaceAllString(urlPassword.ReplaceAllString(s, "${1}:xxxxx@"), "${1}xxxxx@")
	}
	return privateKey.ReplaceAllString(s, "[private key]")
}

var urlLogin = regexp.MustCompile(`(?i)[a-z][a-z0-9+.-]*://[^\s/]*@`)

// WithoutCredentials makes a URL, or text that holds one, fit to store where anyone
// can read it and to use again. An ssh URL keeps a user alone, which is no secret.
func WithoutCredentials(s string) string {
	return Redact(urlLogin.ReplaceAllStringFunc(s, func(start string) string {
		scheme, login, _ := strings.Cut(start, "://")
		if strings.HasSuffix(scheme, "ssh") && !strings.Contains(login, ":") {
			return start
		}
		return scheme + "://"
	}))
}

// StripEscapes removes terminal escape sequences, such as colour codes.
func StripEscapes(s string) string {
	return escapeSequence.ReplaceAllString(s, "")
}

// Safe makes s fit to show: no secrets, no escape sequences, and no control
// characters but line feed and tab.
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

// List joins words as a sentence does: "a, b and c", with "and" or "or" as last.
func List(words []string, last string) string {
	if len(words) < 2 {
		return strings.Join(words, "")
	}
	return strings.Join(words[:len(words)-1], ", ") + " " + last + " " + words[len(words)-1]
}
