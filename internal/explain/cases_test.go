package explain

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/saltup/saltup/doctor"
)

// A logCase is a log with what must be said of it. testdata/README.md gives the rule.
type logCase struct {
	File          string
	Kinds         []doctor.Kind
	MustMention   []string `json:"must_mention"`
	MustNotAdvise []string `json:"must_not_advise"`
	log           string
}

func loadCases(t testing.TB) []logCase {
	t.Helper()
	read := func(name string) []byte {
		data, err := os.ReadFile(filepath.Join("testdata/logs", name))
		if err != nil {
			t.Fatal(err)
		}
		return data
	}
	var cases []logCase
	if err := json.Unmarshal(read("cases.json"), &cases); err != nil {
		t.Fatal(err)
	}
	for i, c := range cases {
		cases[i].log = string(read(c.File))
	}
	return cases
}

func explain(t testing.TB, log string) []doctor.Finding {
	t.Helper()
	findings, err := Read(strings.NewReader(log))
	if err != nil {
		t.Fatal(err)
	}
	return findings
}

func (c logCase) check(t *testing.T, findings []doctor.Finding) {
	t.Helper()
	var said, commands, shown string
	for _, f := range findings {
		commands += strings.ToLower(strings.Join(f.Commands, "\n")) + "\n"
		said += strings.ToLower(f.Subject+"\n"+f.Summary+"\n"+f.Advice) + "\n"
		shown += fmt.Sprintf("\n%s %s %q: %s\n  %s\n  %q", f.Severity, f.Kind, f.Subject, f.Summary, f.Advice, f.Commands)
	}
	faulty := len(findings) > 0 && findings[0].Severity != doctor.Info
	if faulty != (len(c.Kinds) > 0) || (faulty && !slices.Contains(c.Kinds, findings[0].Kind)) {
		t.Errorf("%s: want a first finding of %v, got:%s", c.File, c.Kinds, shown)
		return
	}
	for _, word := range c.MustMention {
		if !strings.Contains(said+commands, strings.ToLower(word)) {
			t.Errorf("%s: no mention of %q in:%s", c.File, word, shown)
		}
	}
	for _, harm := range slices.Concat(c.MustNotAdvise, []string{"--break-system-packages", "rm ", "777"}) {
		if strings.Contains(commands, strings.ToLower(harm)) {
			t.Errorf("%s: %q is advised in:%s", c.File, harm, shown)
		}
	}
}

func TestCases(t *testing.T) {
	for _, c := range loadCases(t) {
		c.check(t, explain(t, c.log))
	}
}
