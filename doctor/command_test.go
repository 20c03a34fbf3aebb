package doctor

import (
	"os"
	"slices"
	"strings"
	"testing"
)

// lazyTool is a program that starts well, and loads the code of each subcommand only when that is asked for.
func lazyTool() changes {
	return changes{
		"bin/tool": "#!VENV\nfrom tool import main\nmain()\n",
		"site/tool/__init__.py": "import sys\ndef main():\n    open('TOP/runs', 'a').write('x')\n" +
			"    sys.modules[__name__].__dict__.get(sys.argv[-1], lambda: __import__('tool.' + sys.argv[-1]))()\n" +
			"def late():\n    from jinja2 import Markup\ndef refuse():\n    sys.exit('no such target')\n" +
			"def bug():\n    import jinja2\n    jinja2.divide(0)\n",
		"site/tool/build.py":      "import yaml\n",
		"site/yaml/__init__.py":   "",
		"site/jinja2/__init__.py": "Markup = str\ndef divide(n):\n    return 1 / n\n",
		"site/pip/__init__.py":    "",
	}
}

func TestACommandThatFails(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name, command string
		changes       changes
		want, says    []string
		fixable       bool
	}{
		{name: "it succeeds", command: "TOP/bin/tool build"},
		{name: "a library that only it needs", command: "TOP/bin/tool build", changes: changes{"site/yaml": "gone"},
			want: []string{"missing-module yaml"}, says: []string{"pip install PyYAML", "exits with status 1"}, fixable: true},
		{name: "behind a shell script", command: "TOP/path/wrapper",
			changes: changes{"site/yaml": "gone", "path/wrapper": "#!/bin/sh\nif true; then TOP/bin/tool build; fi\n"},
			want:    []string{"missing-module yaml"}, fixable: true},
		{name: "through env and an interpreter", command: "env A=b TOP/bin/python TOP/bin/tool build",
			changes: changes{"site/yaml": "gone"}, want: []string{"missing-module yaml"}, fixable: true},
		{name: "a name that a copy in front lacks", command: "TOP/bin/tool late", changes: changes{"pythonpath/jinja2.py": ""},
			want: []string{"shadowed-package jinja2"}, says: []string{"unset PYTHONPATH"}},
		{name: "a refusal", command: "TOP/bin/tool refuse", want: []string{"unexplained tool"}, says: []string{"no such target"}},
		{name: "an exception in a library that is whole", command: "TOP/bin/tool bug",
			changes: changes{"pythonpath/jinja2.py": "def divide(n):\n    return 1 / n\n"},
			want:    []string{"unexplained tool"}, says: []string{"ZeroDivisionError"}},
		{name: "no Python at all", command: "false", want: []string{"unexplained false"}, says: []string{"status 1"}},
		{name: "a signal", command: "TOP/path/dies", changes: changes{"path/dies": "#!/bin/sh\nkill -9 $$\n"},
			want: []string{"unexplained dies"}, says: []string{"was ended"}},
		{name: "a message that only the rules for logs know", command: "TOP/path/installs",
			changes: changes{"path/installs": "#!/bin/sh\necho 'error: externally-managed-environment' >&2; exit 1\n"},
			want:    []string{"externally-managed pip"}, says: []string{"output alone"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			s := newSandbox(t, "3.6", lazyTool())
			s.write(t, c.changes)
			report := s.diagnose(t, Options{Command: strings.Fields(strings.ReplaceAll(c.command, "TOP", s.top))})
			s.wantProblems(t, report, c.want, c.says...)
			if got := slices.ContainsFunc(report.Findings, func(f Finding) bool { return f.Fixable }); got != c.fixable {
				t.Errorf("fixable is %v in %+v", got, report.Findings)
			}
			if runs, _ := os.ReadFile(s.path("runs")); len(runs) > 1 {
				t.Errorf("the program ran %d times", len(runs))
			}
		})
	}
}

func TestNothingRunsWithoutACommand(t *testing.T) {
	t.Parallel()
	s := newSandbox(t, "3.6", lazyTool())
	s.wantProblems(t, s.diagnose(t, Options{Program: s.path("bin/tool")}), nil)
	if s.host.Exists(s.path("runs")) {
		t.Error("the program was run")
	}
}

func TestAFaultThatAVariableCausesHasNoRepair(t *testing.T) {
	t.Parallel()
	s := newSandbox(t, "3.6", lazyTool())
	s.write(t, changes{"site/tool/__init__.py": "import os\nif os.getenv('PYTHONPATH'):\n  import requests\nmain = 0\n"})
	report := s.diagnose(t, Options{Program: s.path("bin/tool")})
	s.wantProblems(t, report, []string{"configuration PYTHONPATH", "missing-module requests"}, "unset PYTHONPATH")
	if effect := report.Findings[1]; effect.Fixable || len(effect.Commands) > 0 {
		t.Errorf("the effect has a remedy: %+v", effect)
	}
}
