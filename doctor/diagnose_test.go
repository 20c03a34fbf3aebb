package doctor

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/saltup/saltup/doctor/internal/check"
	"github.com/saltup/saltup/internal/host"
)

func TestBadInput(t *testing.T) {
	t.Parallel()
	s := sandbox{top: t.TempDir()}
	s.write(t, changes{"script": "#!/bin/sh\necho hello\n"})
	for want, opts := range map[string]Options{
		"does not exist":              {Program: s.path("nothing")},
		"no program \"no-such-tool\"": {Program: "no-such-tool"},
		"not a Python program":        {Program: s.path("script")},
		"not a file":                  {Program: s.top},
		"no interpreter":              {Python: s.path("python3")},
		"not a Python interpreter":    {Python: s.path("script")},
		"not the name of a module":    {Modules: []string{"os; print(1)"}},
	} {
		_, err := Diagnose(t.Context(), opts)
		if _, ok := errors.AsType[*InputError](err); !ok || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), " --") {
			t.Errorf("%+v: got %v, want %q", opts, err, want)
		}
	}
}

func TestTheProofTakesOneStart(t *testing.T) {
	t.Parallel()
	s := newSandbox(t, "3.6", standIn())
	starts := s.countStarts()
	opts := Options{Program: s.path("bin/salt-call"), ImportsOnly: true, Host: s.host}
	report, err := Diagnose(t.Context(), opts)
	if err != nil || len(report.Findings) > 0 || starts() != 1 {
		t.Errorf("%d starts, %v, %+v", starts(), err, report.Findings)
	}
	s.write(t, changes{"site/zmq": "gone"})
	s.wantProblems(t, s.diagnose(t, opts), []string{"missing-module zmq"})
}

func TestAPanicFailsOneCheckOnly(t *testing.T) {
	t.Parallel()
	var told []string
	_, _, err := runChecks(t.Context(), []check.Check{
		{ID: "a", Run: func(context.Context) ([]check.Issue, error) { panic("oops") }},
		{ID: "b", Run: func(context.Context) ([]check.Issue, error) { return nil, check.Skip("needs root") }},
	}, func(c Check) { told = append(told, c.ID+" "+string(c.Status)) })
	slices.Sort(told)
	if want := []string{"a failed", "a running", "b running", "b skipped"}; err != nil || !slices.Equal(told, want) {
		t.Errorf("got %q, %v", told, err)
	}
}

func reportOf(subjects ...string) Report {
	report := Report{repairs: &repairs{machine: &check.Machine{}}}
	for _, subject := range subjects {
		issue := check.Issue{Finding: Finding{Subject: subject, Fixable: true}, Repair: check.OneStep("Mend "+subject, nil)}
		report.Findings, report.repairs.issues = append(report.Findings, issue.Finding), append(report.repairs.issues, issue)
	}
	return report
}

func TestRepairGoesOnWhileItUncoversFaults(t *testing.T) {
	t.Parallel()
	reports := []Report{reportOf("stubborn", "second"), reportOf("stubborn")}
	again := func(context.Context) (Report, error) {
		next := reports[0]
		reports = reports[1:]
		return next, nil
	}
	var ran []string
	first := reportOf("first", "stubborn", "accepted")
	first.Findings[2].Ignored = true
	last, err := Repair(t.Context(), first, again, func(_ context.Context, p Plan) (bool, error) {
		for _, step := range p.Steps {
			ran = append(ran, step.Title)
		}
		return true, nil
	})
	if want := []string{"Mend first", "Mend stubborn", "Mend second"}; err != nil || !slices.Equal(ran, want) || len(last.Findings) != 1 {
		t.Errorf("ran %q and left %v, %v", ran, last.Findings, err)
	}
}

func TestAReportFromJSONCannotBeRepaired(t *testing.T) {
	t.Parallel()
	var read Report
	data, err := json.Marshal(reportOf("first"))
	if err := errors.Join(err, json.Unmarshal(data, &read)); err != nil {
		t.Fatal(err)
	}
	_, planErr := read.Plan(t.Context(), read.Findings...)
	_, repairErr := Repair(t.Context(), read, nil, nil)
	if !errors.Is(planErr, ErrNotRepairable) || !errors.Is(repairErr, ErrNotRepairable) {
		t.Errorf("got %v and %v", planErr, repairErr)
	}
}

// freebsd plays a FreeBSD whose Salt is of the flavour py311, and whose pip is py312.
type freebsd struct {
	sandbox
	installed []string
}

func (b *freebsd) run(_ context.Context, c host.Cmd) host.Result {
	line := strings.Join(c.Args, " ")
	switch name := filepath.Base(c.Args[0]); {
	case strings.HasPrefix(name, "python"):
		return host.Result{Stdout: b.probe(name, c.Args[slices.Index(c.Args, "-")+1:])}
	case line == "pkg -N":
		return host.Result{}
	case strings.HasPrefix(line, "pkg rquery") && strings.HasSuffix(line, "py311-pip"):
		return host.Result{Stdout: "py311-pip 23.3.2\n"}
	case strings.HasPrefix(line, "pkg install"):
		b.installed = append(b.installed, c.Args[len(c.Args)-1])
		return host.Result{}
	}
	return host.Result{Code: 1}
}

// probe answers as an interpreter would on which all but an absent pip imports.
func (b *freebsd) probe(name string, tasks []string) string {
	lib := "/usr/local/lib/" + name
	lines := []string{fmt.Sprintf(`{"info": {"executable": "/usr/local/bin/%s", "version": "%s.9", "prefix": "/usr/local", `+
		`"stdlib": %[3]q, "path": [%[3]q, "%[3]s/site-packages"]}}`,
		name, strings.TrimPrefix(name, "python"), lib)}
	for task := range slices.Chunk(tasks, 2) {
		if task[1] == "pip" && !(&host.Host{Root: b.top}).Exists(lib+"/site-packages/pip") {
			lines = append(lines, `{"result": {"module": "pip", "failure": `+
				`{"type": "ModuleNotFoundError", "message": "No module named 'pip'"}}}`)
		}
		lines = append(lines, `{"done": true}`)
	}
	return "@saltup " + strings.Join(append(lines, `{"end": {}}`), "\n@saltup ")
}

func TestPipOfAnotherFlavourOnFreeBSD(t *testing.T) {
	t.Parallel()
	b := &freebsd{sandbox: sandbox{top: t.TempDir()}}
	b.host = &host.Host{Root: b.top, Runner: b.run}
	b.write(t, changes{
		"etc/os-release": "ID=freebsd\nVERSION_ID=14.3\n", "usr/sbin/pkg": "", "usr/local/sbin/pkg": "",
		"usr/local/bin/python3.11": "", "usr/local/bin/salt-minion": "#!/usr/local/bin/python3.11\n",
		"usr/local/bin/python3.12": "", "usr/local/bin/pip-3.12": "#!/usr/local/bin/python3.12\n",
		"usr/local/lib/python3.11/site-packages/salt/__init__.py": "", "usr/local/lib/python3.12/site-packages/pip/__init__.py": "",
	})
	diagnose := func() Report {
		report, err := Diagnose(t.Context(), Options{Host: b.host})
		if err != nil {
			t.Fatal(err)
		}
		return report
	}
	report := diagnose()
	b.wantProblems(t, report, []string{"interpreter-mismatch pip"}, "pip-3.12 belongs to Python 3.12", "pkg install py311-pip")

	p, err := report.Plan(t.Context(), report.Findings...)
	if err == nil {
		_, err = p.Apply(t.Context(), nil)
	}
	if err != nil || !slices.Equal(b.installed, []string{"py311-pip"}) {
		t.Fatalf("installed %q, %v", b.installed, err)
	}
	b.write(t, changes{"usr/local/lib/python3.11/site-packages/pip/__init__.py": ""})
	b.wantProblems(t, diagnose(), nil)
}
