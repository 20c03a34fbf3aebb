package fleet

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/saltup/saltup/finding"
)

const (
	debian  = `{"id": "debian", "version": "12", "arch": "amd64"}`
	arch    = `{"id": "arch", "arch": "amd64"}`
	healthy = `{"schema": 1, "findings": []}`
)

func document(platform string, findings ...string) string {
	return fmt.Sprintf("{\n\"schema\": 1,\n\"host\": %s,\n\"findings\": [%s]\n}\n", platform, strings.Join(findings, ","))
}

func findingOf(severity, subject, command string) string {
	return fmt.Sprintf(`{"kind": "missing-module", "severity": %q, "subject": %q, "summary": "no %[2]s", "commands": [%q]}`,
		severity, subject, command)
}

func write(t testing.TB, files map[string]string) string {
	dir := t.TempDir()
	for name, content := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func ignoreNone(finding.Finding) bool { return false }

func summarize(t testing.TB, paths ...string) Summary {
	summary, err := Summarize(t.Context(), paths, ignoreNone)
	if err != nil {
		t.Fatal(err)
	}
	return summary
}

func TestGroupsByCauseCommonestFirst(t *testing.T) {
	got := summarize(t, write(t, map[string]string{
		"a.json":          document(arch, findingOf("error", "yaml", "pacman yaml"), findingOf("warning", "tornado", "pacman tornado")),
		"b.json":          document(debian, findingOf("error", "tornado", "apt tornado"), findingOf("error", "tornado", "apt tornado")),
		"c.example.JSON":  document(debian, findingOf("ERROR", "tornado", "apt tornado")),
		"down.json":       `{"schema": 1, "unreachable": true, "error": "refused"}`,
		"failed.json":     `{"schema": 1, "error": "no space\nat /opt", "findings": []}`,
		"fresh.json":      `{"schema": 1, "changed": true, "findings": []}`,
		"planned.json":    `{"schema": 1, "changed": true, "dry_run": true, "findings": []}`,
		"quiet.json":      document(debian, findingOf("info", "docker", ""), `{"kind": "service", "severity": "error", "ignored": true}`),
		"notes.txt":       "not a report",
		"._resource.json": "not a report",
	}))
	onArch, onDebian := []string{"arch on amd64"}, []string{"debian 12 on amd64"}
	want := Summary{
		Hosts: 8,
		Causes: []Cause{
			{
				Kind: finding.MissingModule, Subject: "tornado", Severity: finding.Error, Summary: "no tornado",
				Group: Group{[]string{"a", "b", "c.example"}, slices.Concat(onArch, onDebian)},
				Remedies: []Remedy{
					{Commands: []string{"apt tornado"}, Group: Group{[]string{"b", "c.example"}, onDebian}},
					{Commands: []string{"pacman tornado"}, Group: Group{[]string{"a"}, onArch}},
				},
			},
			{
				Kind: finding.MissingModule, Subject: "yaml", Severity: finding.Error, Summary: "no yaml",
				Group:    Group{[]string{"a"}, onArch},
				Remedies: []Remedy{{Commands: []string{"pacman yaml"}, Group: Group{[]string{"a"}, onArch}}},
			},
			{Kind: "failed", Severity: finding.Error, Summary: "no space", Group: Group{Hosts: []string{"failed"}}},
			{Kind: finding.Service, Severity: finding.Error, Ignored: true, Group: Group{[]string{"quiet"}, onDebian}},
		},
		Healthy: []string{"fresh", "quiet"}, Changed: []string{"fresh"}, Pending: []string{"planned"},
		Unreachable: []Unreachable{{"down", "refused"}},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestDamagedFileIsNamedAndTheRestAreRead(t *testing.T) {
	for want, content := range map[string]string{
		"is empty":          " \r\n",
		"not JSON: line 3":  document(debian)[:24],
		"not JSON: line 1":  healthy + healthy,
		`no "schema"`:       `[1, 2]`,
		"schema 2":          `{"schema": 2, "findings": {}}`,
		"schema 0":          `{"schema": 0, "findings": []}`,
		`"findings" cannot`: `{"schema": 1, "findings": "none"}`,
		`no "findings"`:     `{"schema": 1, "os": "linux"}`,
		"finding 1":         document(debian, findingOf("fatal", "yaml", "")),
		"larger than":       healthy + strings.Repeat(" ", maxReport),
	} {
		dir := write(t, map[string]string{"bad.json": content, "good.json": healthy})
		got := summarize(t, dir)
		if len(got.Damaged) != 1 || got.Damaged[0].File != dir+"/bad.json" ||
			!strings.Contains(got.Damaged[0].Error, want) || len(got.Healthy) != 1 {
			t.Errorf("%s: got %+v", want, got)
		}
	}
}

func TestPaths(t *testing.T) {
	t.Chdir(write(t, map[string]string{
		"east/web.json": healthy, "west/web.json": healthy, "west/db.json": healthy, "empty/x": "", "saved": healthy,
	}))
	if err := syscall.Mkfifo("west/pipe.json", 0o644); err != nil {
		t.Fatal(err)
	}
	got := summarize(t, "west/", "east", "./west/db.json", "saved", "absent", "empty")
	want := Summary{Hosts: 4, Healthy: []string{"db", "east/web", "saved", "west/web"}, Damaged: []Damaged{
		{"absent", "no such file or directory"}, {"empty", "it holds no .json file"}, {"west/pipe.json", "it is not a regular file"},
	}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	_, err := Summarize(t.Context(), []string{"empty"}, ignoreNone)
	if err == nil || !strings.Contains(err.Error(), "empty: it holds no .json file") {
		t.Errorf("a directory with no report: %v", err)
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	clean := document(debian, findingOf("error", "é", "apt"))
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	want := summarize(t, write(t, map[string]string{"a.json": clean}))
	for _, saved := range []string{"\ufeff" + clean, strings.ReplaceAll(clean, "\n", "\r\n\r\n"), wide} {
		if diff := cmp.Diff(want, summarize(t, write(t, map[string]string{"a.json": saved}))); diff != "" {
			t.Errorf("%q: %s", saved, diff)
		}
	}
}

func TestFails(t *testing.T) {
	for content, want := range map[string][2]bool{
		healthy: {false, false},
		document(arch, findingOf("warning", "x", "")): {false, true},
		document(arch, findingOf("error", "x", "")):   {true, true},
		`{"schema": 1, "error": "x"}`:                 {true, true},
		`{"schema": 1, "unreachable": true}`:          {true, true},
		"damaged":                                     {true, true},
	} {
		s := summarize(t, write(t, map[string]string{"a.json": healthy, "b.json": content}))
		if got := [2]bool{s.Fails(finding.Error), s.Fails(finding.Warning)}; got != want {
			t.Errorf("%s: fails on error and on warning: %v, want %v", content, got, want)
		}
	}
}

func TestFindingsSurviveAndNoCutReportIsAccepted(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		findings := []finding.Finding{{
			Kind: finding.Service, Subject: rapid.String().Draw(t, "subject"), Commands: []string{rapid.String().Draw(t, "command")},
			Severity: rapid.SampledFrom([]finding.Severity{finding.Error, finding.Warning}).Draw(t, "severity"),
		}}
		data, _ := json.Marshal(map[string]any{"schema": 1, "findings": findings})
		if r, err := parse(data); err != nil || !cmp.Equal(r.problems(ignoreNone), findings) {
			t.Fatalf("got %+v, %v", r, err)
		}
		if _, err := parse(data[:rapid.IntRange(0, len(data)-1).Draw(t, "cut")]); err == nil {
			t.Fatal("a cut report was accepted")
		}
	})
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(document(debian, findingOf("error", "yaml", "apt"))))
	f.Add([]byte(`{"schema": 1, "unreachable": true, "error": "x"}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		r, err := parse(data)
		if err == nil && r.Error != "" && len(r.problems(ignoreNone)) == 0 {
			t.Error("a failed run counts as healthy")
		}
	})
}

// BenchmarkSummarize reports the time for a report among 10,000 over that for one
// among 1,000: 1 is linear, 10 is quadratic. A third of the hosts share a cause but
// not its remedy, and a third have a cause of their own.
func BenchmarkSummarize(b *testing.B) {
	fleet := func(size int) string {
		files := map[string]string{}
		for i := range size {
			own := fmt.Sprint("host", i)
			files[own+".json"] = []string{
				document(debian),
				document(arch, findingOf("error", "tornado", own)),
				document(debian, findingOf("error", own, own), findingOf("warning", "docker", "pip")),
			}[i%3]
		}
		return write(b, files)
	}
	small, large := fleet(1_000), fleet(10_000)
	var tenSmall, oneLarge time.Duration
	for b.Loop() {
		start := time.Now()
		for range 10 {
			summarize(b, small)
		}
		middle := time.Now()
		summarize(b, large)
		tenSmall, oneLarge = tenSmall+middle.Sub(start), oneLarge+time.Since(middle)
	}
	b.ReportMetric(float64(oneLarge)/float64(tenSmall), "ratio")
	b.ReportMetric(oneLarge.Seconds()*1e3/float64(b.N), "ms/10k-reports")
}
