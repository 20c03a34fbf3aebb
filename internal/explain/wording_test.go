package explain

import (
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"testing"

	"github.com/saltup/saltup/finding"
	"github.com/saltup/saltup/internal/logs"
)

// gap matches what an empty value leaves behind in a sentence.
var gap = regexp.MustCompile(`^[ ,.:;]|[ ,:;(]$|  | [,:;)]| \.(?: |$)|\(\)|,,|''|""|` + "``" + `|%!|\{\w+[|}]|` +
	`\b(?:the|an?|of|from|than) (?:is|of|than|does)\b|than its Python|runs on (?:its|the) Python(?:$| in use)|` +
	`\bPython Python\b|\bfor Python$|^(?:is|does|uses|needs|cannot) `)

func wantWholeSentences(t *testing.T, from string, f finding.Finding) {
	t.Helper()
	for _, s := range []string{f.Subject, f.Summary, f.Advice} {
		if s == "" || gap.MatchString(s) {
			t.Errorf("%s: %q in %q", from, gap.FindString(s), s)
		}
	}
}

// sureCaptures returns the names that every match of a rule captures.
func sureCaptures(t *testing.T, r *logs.Rule) []string {
	lines := "(?:" + strings.ReplaceAll(strings.TrimSpace(r.Match), "\n", ")|(?:") + ")"
	parsed, err := syntax.Parse(regexp.MustCompile(`\{([a-z_]+)\}`).ReplaceAllString(lines, "(?P<$1>x)"), syntax.Perl)
	if err != nil {
		t.Fatal(err)
	}
	var sure func(re *syntax.Regexp) []string
	sure = func(re *syntax.Regexp) []string {
		names := []string{re.Name}
		switch re.Op {
		case syntax.OpConcat, syntax.OpCapture, syntax.OpPlus:
			for _, sub := range re.Sub {
				names = append(names, sure(sub)...)
			}
		case syntax.OpAlternate:
			names = sure(re.Sub[0])
			for _, sub := range re.Sub[1:] {
				inSub := sure(sub)
				names = slices.DeleteFunc(names, func(name string) bool { return !slices.Contains(inSub, name) })
			}
		}
		return names
	}
	return sure(parsed)
}

func TestEveryTemplateReadsWithItsCapturesEmpty(t *testing.T) {
	for _, r := range logs.Builtin().Rules() {
		if r.Note+r.Infer != "" {
			continue
		}
		// A capture stays empty unless every way of matching the rule fills it.
		always := append(sureCaptures(t, r), "etc", "python")
		f := r.Finding(func(name string) string {
			if slices.Contains(always, name) {
				return "X"
			}
			return ""
		})
		wantWholeSentences(t, r.Match, f)
	}
}

func TestEveryInferenceReadsWithLittleToGoOn(t *testing.T) {
	for _, c := range slices.Concat(loadCases(t), loadMessages(t)) {
		lines := slices.Collect(strings.Lines(c.log))
		variants := []string{c.log}
		// One line alone, or with the two before it, lacks the versions and the paths that the sentences name.
		for i := range lines {
			variants = append(variants, lines[i], strings.Join(lines[max(0, i-2):i+1], ""))
		}
		for _, log := range variants {
			for _, f := range explain(t, log) {
				wantWholeSentences(t, c.File, f)
			}
		}
	}
}

func TestAdviceOffersOnlyWhatThePlatformHas(t *testing.T) {
	elsewhere := regexp.MustCompile(`saltstack/salt|onedir|relenv|salt-pip|salt-ssh|_salt/|/pyall/`)
	for line, lacking := range map[string]string{
		"dist: freebsd 14.1": `sudo|onedir|salt-pip|/opt/saltstack|systemctl|journalctl|systemd|apt|apt-get|dpkg|dnf|yum|pacman|` +
			`findmnt|namei|ausearch|ss|ldconfig|pgrep -af?`,
		"dist: alpine 3.21": `--method onedir|systemctl|journalctl`,
		"machine: armv7l":   `--method onedir`,
		"system: Windows":   `saltup doctor|sudo|systemctl`,
	} {
		forbidden, checked := regexp.MustCompile(`(?:^|[^\w-])(?:`+lacking+`)(?:$|[^\w-])`), 0
		for _, c := range slices.Concat(loadCases(t), loadMessages(t)) {
			// A log that itself shows such a tool, a onedir or the target of salt-ssh is not from that platform.
			if forbidden.MatchString(c.log) || elsewhere.MatchString(c.log) {
				continue
			}
			for _, f := range explain(t, c.log+"\n"+line) {
				checked++
				wantWholeSentences(t, c.File+", "+line, f)
				if said := f.Advice + "\n" + strings.Join(f.Commands, "\n"); forbidden.MatchString(said) {
					t.Errorf("%s, %s: %q in %q", c.File, line, forbidden.FindString(said), said)
				}
			}
		}
		if checked < 100 {
			t.Errorf("%s: only %d findings were checked", line, checked)
		}
	}
}
