package explain

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/saltup/saltup/finding"
	"github.com/saltup/saltup/internal/logs"
)

// A logCase is a log with what must be said of it. testdata/README.md gives the rule.
type logCase struct {
	File          string
	Kinds         []finding.Kind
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

func explain(t testing.TB, log string) []finding.Finding {
	t.Helper()
	findings, err := Read(strings.NewReader(log))
	if err != nil {
		t.Fatal(err)
	}
	return findings
}

func (c logCase) check(t *testing.T, findings []finding.Finding) {
	t.Helper()
	var said, commands, shown string
	for _, f := range findings {
		commands += strings.ToLower(strings.Join(f.Commands, "\n")) + "\n"
		said += strings.ToLower(f.Subject+"\n"+f.Summary+"\n"+f.Advice) + "\n"
		shown += fmt.Sprintf("\n%s %s %q: %s\n  %s\n  %q", f.Severity, f.Kind, f.Subject, f.Summary, f.Advice, f.Commands)
	}
	faulty := len(findings) > 0 && findings[0].Severity != finding.Info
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

func loadMessages(t testing.TB) []logCase {
	t.Helper()
	archive, err := txtar.ParseFile("testdata/messages.txtar")
	if err != nil {
		t.Fatal(err)
	}
	var cases []logCase
	for _, file := range archive.Files {
		name, labels, _ := strings.Cut(file.Name, ": ")
		c := logCase{File: name, log: string(file.Data)}
		for i, label := range strings.Split(labels, ", ") {
			switch harm, forbidden := strings.CutPrefix(label, "!"); {
			case forbidden:
				c.MustNotAdvise = append(c.MustNotAdvise, harm)
			case i > 0:
				c.MustMention = append(c.MustMention, label)
			case label != "none":
				c.Kinds = []finding.Kind{finding.Kind(label)}
			}
		}
		cases = append(cases, c)
	}
	return cases
}

func TestMessages(t *testing.T) {
	for _, c := range loadMessages(t) {
		c.check(t, explain(t, c.log))
	}
}

func TestEveryRuleAndKindHasACase(t *testing.T) {
	met, kinds := map[*logs.Rule]bool{}, map[finding.Kind]bool{}
	for _, c := range slices.Concat(loadCases(t), loadMessages(t)) {
		for _, kind := range c.Kinds {
			kinds[kind] = true
		}
		for raw := range strings.Lines(c.log) {
			for line := range logs.NewScanner(logs.Notes{}).Scan(tidy(raw)) {
				for _, m := range line.Faults {
					met[m.Rule] = true
				}
			}
		}
	}
	for _, r := range logs.Builtin().Rules() {
		if r.Note == "" && !met[r] {
			t.Errorf("no case meets %q", r.Match)
		}
		if r.Infer != "" && inferences[r.Infer] == nil {
			t.Errorf("there is no inference named %s", r.Infer)
		}
	}
	for _, kind := range finding.Kinds() {
		// Only preflight reports a removed module, and unplaced_test.go has "unexplained".
		if !kinds[kind] && kind != finding.Unexplained && kind != finding.RemovedModule {
			t.Errorf("no case of %s", kind)
		}
	}
}
