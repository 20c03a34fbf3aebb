package explain

import (
	"html"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/saltup/saltup/internal/text"
)

// unwrapper recovers the lines that a program printed from what other programs
// have made of them: JSON strings, escaped line ends, colours, curly quotes.
type unwrapper struct {
	emit func(line string)
	// inJSON stays true through all the pieces of one long line of JSON.
	inJSON bool
}

func (u *unwrapper) line(s string, first bool) {
	u.inJSON = (u.inJSON && !first) || looksLikeJSON(s)
	// Syslog writes a line end as #012.
	for part := range strings.SplitSeq(s, "#012") {
		u.unwrap(part, u.inJSON, 3)
	}
}

// unwrap takes off up to depth layers of quoting, since JSON can hold a repr that holds a traceback.
func (u *unwrapper) unwrap(s string, isJSON bool, depth int) {
	if depth == 0 || (!isJSON && !hasEscapedLines(s)) {
		if s = tidy(s); s != "" {
			u.emit(s)
		}
		return
	}
	parts := []string{s}
	if isJSON {
		parts = jsonTexts(s)
	}
	for _, part := range parts {
		for line := range strings.Lines(unescape(part)) {
			u.unwrap(line, looksLikeJSON(line), depth-1)
		}
	}
}

var jsonStart = regexp.MustCompile(`^[\s>]*\[?\s*"|\w"\s?: ?["\[{]|^[^"]*\s"\s*(?:File \\"|Traceback )`)

func looksLikeJSON(s string) bool {
	return strings.Contains(s, `"`) && (strings.Contains(s, `\"`) || strings.Contains(s, `":`) ||
		strings.HasPrefix(strings.TrimLeft(s, " \t>["), `"`)) && jsonStart.MatchString(s)
}

var windowsPath = regexp.MustCompile(`(?:^|[\s"'(])[A-Za-z]:\\[^\\n]`)

// hasEscapedLines reports whether a line holds others, as JSON and Python's repr write them.
func hasEscapedLines(s string) bool {
	return strings.Contains(s, `\n`) && !windowsPath.MatchString(s)
}

// jsonTexts cuts a line at its unescaped quotes and returns the parts between.
// It needs no valid JSON, so a piece from the middle of a document will do.
func jsonTexts(s string) []string {
	var texts []string
	start := 0
	for i := 0; i <= len(s); i++ {
		switch {
		case i+1 < len(s) && s[i] == '\\':
			i++
		case i == len(s) || s[i] == '"':
			if worthReading(strings.Trim(s[start:i], " \t:,{}[]")) {
				texts = append(texts, s[start:i])
			}
			start = i + 1
		}
	}
	return texts
}

// worthReading reports whether a part of some JSON is prose, code, a path, or the name of a package or state. Bare
// keys and times are dropped, because they would come between the lines of a traceback.
func worthReading(s string) bool {
	return strings.ContainsAny(s, ` (\`) || (strings.ContainsAny(s, "/-") && (s[0] < '0' || s[0] > '9'))
}

func unescape(s string) string {
	var b strings.Builder
	for {
		before, rest, found := strings.Cut(s, `\`)
		if b.WriteString(before); !found || rest == "" {
			return b.String()
		}
		r, _, tail, err := strconv.UnquoteChar(s[len(before):], 0)
		switch {
		case strings.ContainsRune(`"'/`, rune(rest[0])):
			r, tail = rune(rest[0]), rest[1:]
		case err != nil:
			r, tail = '\\', rest
		case r == '\r':
			r = '\n'
		}
		b.WriteRune(r)
		s = tail
	}
}

var (
	// brokenColour matches what is left of a colour code after a pager, syslog or a web form.
	brokenColour = regexp.MustCompile(`(?:\^\[|#033|\\033|\\x1[bB]|\\u001[bB]|\\e|ESC|\x{FFFD}|\x{241B}|←)?\[\d{1,2}(?:;\d{1,3}){0,4}m`)
	entity       = regexp.MustCompile(`&(?:#x?[0-9a-f]+|quot|apos|lt|gt|amp|nbsp);`)
	typography   = strings.NewReplacer("‘", "'", "’", "'", "“", `"`, "”", `"`, "\u00a0", " ", "\u202f", " ", "\ufeff", "",
		"\u200b", "", "\x00", "", "\t", " ")
)

// tidy removes colours and the secrets in URLs, and undoes what editors and web pages do to text.
func tidy(s string) string {
	s = withoutColour(s)
	if strings.Contains(s, "&") && entity.MatchString(s) {
		s = html.UnescapeString(s)
	}
	if strings.ContainsFunc(s, func(r rune) bool { return r < ' ' || r >= utf8.RuneSelf }) {
		s = typography.Replace(strings.ToValidUTF8(s, " "))
	}
	if strings.Contains(s, "://") {
		// A rule may capture a part of a URL, and a part is no longer recognised as holding a secret.
		s = text.Redact(s)
	}
	return strings.TrimSpace(s)
}

func withoutColour(s string) string {
	if strings.Contains(s, "\x1b") {
		s = text.StripEscapes(s)
	}
	if hasBrokenColour(s) {
		s = brokenColour.ReplaceAllString(s, "")
	}
	return s
}

// hasBrokenColour is a cheap test, so that most lines need not meet the regular expression.
func hasBrokenColour(s string) bool {
	for part := range strings.SplitSeq(s, "[") {
		if rest := strings.TrimLeft(part, "0123456789;"); len(rest) < len(part) && strings.HasPrefix(rest, "m") {
			return true
		}
	}
	return false
}
