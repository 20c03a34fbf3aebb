package logs

import (
	"cmp"
	"maps"
	"regexp"
	"strings"
)

// CutMark stands in a line where a pager has cut it. It replaces the last word, which may be only a part of a name or
// of a password. No pattern captures a name that runs into the mark.
const CutMark = "[…]"

// placeholder matches {name} in a pattern, and {name} or {name|default} in a template.
var placeholder = regexp.MustCompile(`\{([a-z_]+)(?:\|([^}]*))?\}`)

// shapes says what a placeholder matches, by the last word of its name. No shape for a name or a path starts with a
// dash, so that a capture cannot become an option in a command.
var shapes = map[string]string{
	"path":     `/[^\s'"(),:;]*[^\s'"(),:;.?!]`,
	"url":      `(?:https?|ftp|pkg\+https?)://[^\s'"]*[^\s'".,:;)\]]`,
	"unit":     `(?:\w[\w-]*-)?salt[-_](?:minion|master|syndic|api|proxy(?:@[\w-]+)?)`,
	"launcher": `salt(?:-(?:api|call|cloud|cp|key|master|minion|pip|proxy|run|ssh|syndic))?`,
	"version":  `\d+(?:\.\d+)*(?:rc\d+)?`,
	"number":   `\d+`,
	"text":     `\S.{0,200}`,
	"":         `\w(?:[\w.+-]*[\w+])?`,
}

var unitName = regexp.MustCompile(shapes["unit"])

// UnitIn returns the first name of one of Salt's services in a line, or "".
func UnitIn(line string) string { return unitName.FindString(line) }

// expand turns a line of a rule into a regular expression.
func expand(line string) string {
	return "(?i)" + placeholder.ReplaceAllStringFunc(strings.TrimSpace(line), func(ref string) string {
		name := strings.Trim(ref, "{}")
		return "(?P<" + name + ">" + cmp.Or(shapes[name[strings.LastIndex(name, "_")+1:]], shapes[""]) + ")"
	})
}

// Captures holds the named parts of a match.
type Captures map[string]string

// match returns the text that a pattern matches in a line, and its captures. They are nil when it does not match.
func match(re *regexp.Regexp, line string) (string, Captures) {
	at := re.FindStringSubmatchIndex(line)
	if at == nil {
		return "", nil
	}
	found := Captures{}
	for i, name := range re.SubexpNames() {
		start, end := at[2*i], at[2*i+1]
		if name == "" || start == end {
			continue
		}
		if !strings.HasSuffix(name, "text") && strings.Contains(line[start:min(len(line), end+len(CutMark))], CutMark) {
			return "", nil
		}
		if strings.HasSuffix(name, "path") {
			// A pattern starts a path at a slash, and would take ./venv, or the end of "/srv/my app/venv", for /venv.
			start = strings.LastIndexAny(line[:start], " '\"`=([<>:,") + 1
		}
		if found[name] = line[start:end]; start < at[2*i] && line[start] == '-' {
			// The path must not become an option in a command.
			found[name] = "./" + found[name]
		}
	}
	return line[at[0]:at[1]], found
}

// Match is a rule that a line has met.
type Match struct {
	Rule *Rule
	// Text is the part of the line that the pattern matched.
	Text     string
	Captures Captures
}

// Lookahead is how many lines after a match are searched for the rule's Then pattern.
const Lookahead = 5

// Complete returns the match's captures, together with those that the rule's Then pattern finds in the lines after it.
// It also returns the line in which it found them, as evidence.
func (m Match) Complete(after []string) (all Captures, evidence []string) {
	for i := 0; i < len(after) && m.Rule.then != nil; i++ {
		if _, all = match(m.Rule.then, after[i]); all != nil {
			maps.Copy(all, m.Captures)
			return all, []string{Quote(after[i], "")}
		}
	}
	return m.Captures, nil
}

// fill replaces each placeholder of a template with its value, or else with its default.
func fill(template string, value func(name string) string) string {
	return placeholder.ReplaceAllStringFunc(strings.TrimSpace(template), func(ref string) string {
		m := placeholder.FindStringSubmatch(ref)
		return cmp.Or(value(m[1]), m[2])
	})
}
