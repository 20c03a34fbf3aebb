package ui

import (
	"bytes"
	"encoding/json"
	"encoding/xml"
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/saltup/saltup/detect"
	"github.com/saltup/saltup/doctor"
)

func piped() (Terminal, *bytes.Buffer) {
	var out bytes.Buffer
	return New(nil, &out, &out, func(string) string { return "" }), &out
}

func written(t *testing.T, format Format, r Report, failure error) string {
	t.Helper()
	term, out := piped()
	if err := term.Report(format, r, failure); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func reportOf(findings ...doctor.Finding) Report {
	return Report{Report: doctor.Report{Host: detect.Platform{OS: "linux", ID: "debian", Arch: "amd64"}, Findings: findings}}
}

func TestNoFormatShowsSecretsOrEscapes(t *testing.T) {
	const dirty = "kept\x1b[2J\x1b]0;title\a\u009b\r https://me:SECRET@example.org/"
	key := []string{"-----BEGIN RSA PRIVATE KEY-----", "SECRET", "-----END RSA PRIVATE KEY-----", "after the key"}
	r := reportOf(doctor.Finding{
		Severity: doctor.Error, Subject: dirty, Summary: dirty, Advice: dirty, Evidence: key, Commands: []string{dirty},
	})
	r.Program = &doctor.Program{Name: dirty}
	r.Checks = []doctor.Check{{ID: dirty, Title: dirty, Status: doctor.Failed, Detail: dirty}}
	r.Interpreters = []doctor.Interpreter{{Path: dirty, Commands: []string{dirty}, SearchPath: []doctor.SearchDir{{Path: dirty}}}}
	for _, format := range Formats() {
		got := written(t, format, r, errors.New(dirty))
		if strings.ContainsAny(got, "\x1b\a\u009b\r") || strings.Contains(got, "SECRET") || strings.Contains(got, `\u001b`) {
			t.Errorf("%s lets something through:\n%q", format, got)
		}
		if !strings.Contains(got, "kept") || !strings.Contains(got, "after the key") {
			t.Errorf("%s drops too much:\n%s", format, got)
		}
	}
	if r.Program.Name != dirty || r.Findings[0].Commands[0] != dirty {
		t.Error("writing a report changed it")
	}
}

func TestJSONDocuments(t *testing.T) {
	compact := func(document string) string {
		var b bytes.Buffer
		if err := json.Compact(&b, []byte(document)); err != nil {
			t.Fatal(err)
		}
		return b.String()
	}
	for _, c := range []struct {
		body    any
		failure error
		want    string
	}{
		{nil, errors.New("a <b> & c"), `{"schema":1,"error":"a <b> & c"}`},
		{Change{}, nil, `{"schema":1,"changed":false,"method":"","version":"","steps":[],"findings":[]}`},
	} {
		term, out := piped()
		if err := term.JSON(c.body, c.failure); err != nil || compact(out.String()) != c.want {
			t.Errorf("got %s (%v), want %s", out, err, c.want)
		}
	}
	if got := compact(written(t, JSON, Report{FromLog: true}, nil)); got != `{"schema":1,"findings":[]}` {
		t.Errorf("explain's document is %s", got)
	}
	r := reportOf(doctor.Finding{})
	r.Repair = &Repair{}
	if got := compact(written(t, JSON, r, nil)); strings.Contains(got, "null") || !strings.HasSuffix(got, `"changed":false,"steps":[]}`) {
		t.Errorf("the document of --fix is %s", got)
	}
}

func TestVerdictAndExitStatus(t *testing.T) {
	fault, warning := doctor.Finding{Severity: doctor.Error}, doctor.Finding{Severity: doctor.Warning}
	for _, c := range []struct {
		findings []doctor.Finding
		failOn   doctor.Severity
		check    doctor.Status
		want     string
		failed   bool
	}{
		{[]doctor.Finding{{Severity: doctor.Info}}, doctor.Warning, doctor.OK, "No problems found.", false},
		{nil, "", doctor.Failed, "No problems found (1 check got no answer).", false},
		{[]doctor.Finding{warning}, "", doctor.Skipped, "1 warning (1 check skipped).", false},
		{[]doctor.Finding{warning}, doctor.Warning, doctor.OK, "1 warning.", true},
		{[]doctor.Finding{fault, fault, warning}, "", doctor.OK, "2 errors and 1 warning.", true},
		{[]doctor.Finding{{Severity: doctor.Error, Ignored: true}}, "", doctor.OK, "No other problems found (1 finding ignored).", false},
	} {
		r := reportOf(c.findings...)
		r.FailOn, r.Checks = c.failOn, []doctor.Check{{Status: c.check}}
		if got, _ := r.Verdict(); got != c.want || r.Failed() != c.failed {
			t.Errorf("got %q and failed = %v, want %q and %v", got, r.Failed(), c.want, c.failed)
		}
	}
}

func TestJUnitFailsWhatFailsTheRun(t *testing.T) {
	r := reportOf(
		doctor.Finding{Kind: doctor.MissingModule, Subject: "a", Severity: doctor.Error, Summary: `<"&]]>`},
		doctor.Finding{Kind: doctor.MissingModule, Subject: "b", Severity: doctor.Error, Ignored: true},
		doctor.Finding{Kind: doctor.Service, Severity: doctor.Warning},
	)
	r.Checks = []doctor.Check{{ID: "imports", Status: doctor.Problem}, {ID: "pip", Status: doctor.OK}}
	for _, c := range []struct {
		report  Report
		failure error
		want    junitCounts
	}{
		{r, nil, junitCounts{Name: "saltup doctor", Tests: 4, Failures: 1, Skipped: 1}},
		{Report{FromLog: true}, nil, junitCounts{Name: "saltup explain", Tests: 1}},
		{Report{}, errors.New("no such file"), junitCounts{Name: "saltup doctor", Tests: 1, Errors: 1}},
	} {
		var got struct {
			Suite junitSuite `xml:"testsuite"`
		}
		if err := xml.Unmarshal([]byte(written(t, JUnit, c.report, c.failure)), &got); err != nil {
			t.Fatal(err)
		}
		if got.Suite.junitCounts != c.want || len(got.Suite.Cases) != c.want.Tests {
			t.Errorf("got %+v, want %+v", got.Suite, c.want)
		}
		if failure := got.Suite.Cases[0].Failure; c.want.Failures > 0 && failure.Message != r.Findings[0].Summary {
			t.Errorf("the message came back as %q", failure.Message)
		}
	}
}

func TestGitHubKeepsAFindingOnOneLine(t *testing.T) {
	r := reportOf(doctor.Finding{
		Kind: doctor.Service, Subject: "a,b", Severity: doctor.Error, Summary: "100%", Evidence: []string{"::add-mask::x"},
	})
	want := "::error title=service%3Aa%2Cb::100%25%0A::add-mask::x\n1 error.\n"
	if diff := cmp.Diff(want, written(t, GitHub, r, nil)); diff != "" {
		t.Error(diff)
	}
}

func TestMarkdownRendersAsItReads(t *testing.T) {
	r := reportOf(doctor.Finding{
		Kind: doctor.MissingModule, Severity: doctor.Error, Subject: "pkg_resources", Summary: "<module> in __init__\nfails",
		Evidence: []string{"```", "# not a heading"}, Advice: "Use `env_vars: <x>`, not [this](x):\n  env:\n    - A: b",
		Commands: []string{"true"},
	})
	want := strings.ReplaceAll(`# saltup doctor

debian on amd64

**1 error.**

## 1. \<module\> in \_\_init\_\_ fails

**error**, missing-module: pkg_resources

''''text
'''
# not a heading
''''

Use 'env_vars: <x>', not \[this\](x):

'''text
  env:
    - A: b
'''

'''sh
true
'''
`, "'", "`")
	if diff := cmp.Diff(want, written(t, Markdown, r, nil)); diff != "" {
		t.Error(diff)
	}
}

func TestProseWrapsAndCommandsStayWhole(t *testing.T) {
	p := &Page{Width: 20}
	p.Prose("- ", Normal, "Install the python3-zmq package in /usr/lib/python3/dist-packages")
	p.Prose("", Normal, "Afterwards run `salt-key -A`.")
	p.Command("", "apt-get install python3-zmq")
	p.Screen = true
	p.Prose("", Normal, "in /usr/lib/python3/dist-packages")
	p.Command("", "apt-get install python3-zmq")
	want := []string{
		"- Install the", "  python3-zmq", "  package in", "  /usr/lib/python3/dist-packages",
		"Afterwards run", "`salt-key -A`.", "$ apt-get install python3-zmq",
		"in /usr/lib/python3/", "dist-packages", `$ apt-get install \`, "  python3-zmq",
	}
	if diff := cmp.Diff(want, p.Lines); diff != "" {
		t.Error(diff)
	}
}
