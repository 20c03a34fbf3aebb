package doctor

import (
	"slices"
	"strings"
	"testing"
)

func TestStatesThatUseARemovedModule(t *testing.T) {
	t.Parallel()
	s := newSandbox(t, "3.6", standIn())
	s.write(t, map[string]string{
		"states/a.sls":          "{{ id }}:\n  mysql_user.present: []\n  pkg.installed: []\n  npm.installed: []\n",
		"states/_states/npm.py": "",
	})
	opts := Options{Program: s.path("bin/salt-call"), States: []string{s.path("states/a.sls")}}
	report := s.diagnose(t, opts, "state-modules")
	s.wantProblems(t, report, []string{"optional-dependency states/mysql_user"})
	got := report.Findings[0]
	if got.Kind != OptionalDependency || got.Subject != "states/mysql_user" || got.Fixable ||
		!slices.Equal(got.Evidence, []string{s.path("states/a.sls") + ":2: mysql_user.present"}) ||
		!strings.Contains(strings.Join(got.Commands, "\n"), "pip install saltext-mysql") {
		t.Errorf("got %+v", got)
	}
}
