package tui

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/saltup/saltup/detect"
	"github.com/saltup/saltup/doctor"
	"github.com/saltup/saltup/internal/plan"
	"github.com/saltup/saltup/internal/text"
	"github.com/saltup/saltup/internal/ui"
)

func healthyReport() doctor.Report {
	return doctor.Report{
		Host:    detect.Platform{OS: "linux", ID: "debian", Version: "12", Arch: "amd64"},
		Program: &doctor.Program{Name: "salt", Version: "3006.9", Method: "package"},
		Interpreters: []doctor.Interpreter{{
			Path: "/usr/bin/python3.11", Version: "3.11.2", Examined: true, Pip: "23.0.1", ExternallyManaged: true,
			Commands: []string{"/usr/bin/salt-minion", "/usr/bin/salt-call", "/usr/bin/python3"},
			SearchPath: []doctor.SearchDir{
				{Path: "/usr/lib/python3.11", Kind: "stdlib"},
				{
					Path: "/usr/local/lib/python3.11/dist-packages", Kind: "local",
					Modules: []doctor.ModuleCopy{{Name: "jinja2", Version: "2.10"}},
				},
				{Path: "/usr/lib/python3/dist-packages", Kind: "system", Modules: []doctor.ModuleCopy{
					{Name: "salt", Version: "3006.9"}, {Name: "jinja2", Version: "3.1.2", Hidden: true},
				}},
			},
		}, {Path: "/usr/local/bin/python3.12", Version: "3.12.4", Pip: "24.0", Commands: []string{"/usr/local/bin/pip"}}},
		Checks: []doctor.Check{
			{ID: "imports", Title: "Salt's modules import", Status: doctor.OK},
			{ID: "pip", Title: "pip imports in Salt's Python", Status: doctor.OK},
			{ID: "service", Title: "The daemons are running", Status: doctor.OK},
			{ID: "master", Title: "The master answers", Status: doctor.OK},
		},
	}
}

func brokenReport() doctor.Report {
	r := healthyReport()
	r.Checks[0].Status = doctor.Problem
	r.Findings = []doctor.Finding{{
		Kind: doctor.MissingModule, Severity: doctor.Error, Subject: "tornado", Fixable: true,
		Summary: "Salt cannot import tornado: it is not installed",
		Evidence: []string{
			"ModuleNotFoundError: No module named 'tornado'",
			`  File "/usr/bin/salt-minion", line 8, in <module>`, "    sys.exit(salt_minion())",
			`  File "/usr/lib/python3/dist-packages/salt/scripts.py", line 168, in salt_minion`, "    import salt.cli.daemons",
			`  File "/usr/lib/python3/dist-packages/salt/utils/process.py", line 28, in <module>`, "    from tornado import gen",
		},
		Advice:   "No Salt command starts without it. pip refuses to install into Debian's Python (PEP 668), so use Debian's package.",
		Commands: []string{"apt-get install python3-tornado"},
	}, {
		Kind: doctor.ShadowedPackage, Severity: doctor.Error, Subject: "jinja2", Fixable: true,
		Summary:  "jinja2 2.10 in /usr/local hides Debian's jinja2 3.1.2",
		Evidence: []string{"ImportError: cannot import name 'soft_unicode' from 'markupsafe'"},
		Advice:   "Move the copy in /usr/local aside.",
		Commands: []string{"mv /usr/local/lib/python3.11/dist-packages/jinja2 /root/"},
	}, {
		Kind: doctor.UnsupportedVersion, Severity: doctor.Warning, Subject: "3006.9",
		Summary: "Salt 3006.9 lacks security fixes", Advice: "Upgrade within the line.", Commands: []string{"saltup install 3006"},
	}}
	return r
}

// standIn is a machine on which a repair removes its findings, once release is closed.
type standIn struct {
	report           doctor.Report
	chosen           []doctor.Finding
	started, release chan struct{}
	failure          error
	applied          int
}

func newStandIn(report doctor.Report) *standIn {
	return &standIn{report: report, started: make(chan struct{}, 9), release: make(chan struct{})}
}

func (s *standIn) doctor() Doctor {
	return Doctor{
		Diagnose: func(context.Context, func(doctor.Check)) (ui.Report, error) { return ui.Report{Report: s.report}, nil },
		Plan: func(_ doctor.Report, _ context.Context, findings ...doctor.Finding) (doctor.Plan, error) {
			s.chosen = findings
			return doctor.Plan{Title: "Repair", Steps: []plan.Step{
				{Title: "Refresh the package lists", Commands: [][]string{{"apt-get", "update"}}},
				{Title: "Install python3-tornado", Commands: [][]string{{"apt-get", "install", "python3-tornado"}}, Irreversible: true},
			}}, nil
		},
		Apply: s.apply,
		Save:  func(ui.Report) (string, error) { return "/root/saltup-report.md", nil },
	}
}

func (s *standIn) apply(ctx context.Context, _ doctor.Plan, observe func(plan.Event)) (plan.Result, error) {
	s.applied++
	observe(plan.Event{Step: 0, Status: plan.Done})
	observe(plan.Event{Step: 1, Status: plan.Running})
	output := []string{
		"Reading package lists...", "The following NEW packages will be installed:", "  python3-tornado",
		"Unpacking python3-tornado (6.2.0-3) ...",
	}
	for _, line := range output {
		observe(plan.Event{Step: 1, Line: line})
	}
	s.started <- struct{}{}
	<-s.release
	if err := errors.Join(ctx.Err(), s.failure); err != nil {
		observe(plan.Event{Step: 1, Status: plan.Failed})
		return plan.Result{}, err
	}
	s.report.Findings = slices.DeleteFunc(slices.Clone(s.report.Findings), func(f doctor.Finding) bool {
		return slices.ContainsFunc(s.chosen, func(c doctor.Finding) bool { return c.Subject == f.Subject })
	})
	observe(plan.Event{Step: 1, Status: plan.Done})
	return plan.Result{Changed: true}, nil
}

// session drives a model as Bubble Tea would, but one message at a time and with no clock.
type session struct {
	*model
	t       testing.TB
	machine *standIn
	quit    bool
	others  []tea.Msg
}

func start(t testing.TB, report doctor.Report, theme ui.Theme, width, height int) *session {
	s := &session{t: t, machine: newStandIn(report)}
	s.model = newModel(t.Context(), s.machine.doctor(), theme)
	s.send(tea.WindowSizeMsg{Width: width, Height: height})
	s.ticking = true
	s.run(s.diagnose())
	return s
}

func (s *session) send(msg tea.Msg) {
	_, cmd := s.Update(msg)
	s.run(cmd)
}

func (s *session) run(cmd tea.Cmd) {
	if cmd == nil {
		return
	}
	switch msg := cmd().(type) {
	case tea.BatchMsg:
		for _, cmd := range msg {
			s.run(cmd)
		}
	case tea.QuitMsg:
		s.quit = true
	case diagnosis, planned:
		s.send(msg)
	default:
		s.others = append(s.others, msg)
	}
}

// press sends keys, given by their names with spaces between.
func (s *session) press(keys string) {
	named := map[string]tea.KeyPressMsg{
		"esc": {Code: tea.KeyEscape}, "tab": {Code: tea.KeyTab}, "down": {Code: tea.KeyDown}, "up": {Code: tea.KeyUp},
		"pgdown": {Code: tea.KeyPgDown}, "ctrl+c": {Code: 'c', Mod: tea.ModCtrl},
	}
	for name := range strings.FieldsSeq(keys) {
		msg, ok := named[name]
		if !ok {
			msg = tea.KeyPressMsg{Code: rune(name[0]), Text: name}
		}
		s.send(msg)
	}
}

// untilRunning lets an accepted repair reach its middle.
func (s *session) untilRunning() {
	select {
	case <-s.machine.started:
	case <-time.After(time.Minute):
		s.t.Fatal("the repair did not start")
	}
	s.lastRepair().state = s.lastRepair().job.State()
}

// finish lets the running repair end.
func (s *session) finish() {
	close(s.machine.release)
	_ = s.lastRepair().job.Wait()
	s.run(s.watchRepair())
}

func (s *session) shows(wanted ...string) {
	s.t.Helper()
	for _, want := range wanted {
		absent, negated := strings.CutPrefix(want, "!")
		if screen := text.StripEscapes(s.render()); strings.Contains(screen, absent) == negated {
			s.t.Errorf("want %q on this screen:\n%s", want, screen)
		}
	}
}
