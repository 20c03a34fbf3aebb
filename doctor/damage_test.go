package doctor

import (
	"fmt"
	"strings"
	"testing"
)

// The file under test is one that nothing imports at the start, so only its record can show the damage.
func TestDamagedFiles(t *testing.T) {
	t.Parallel()
	const file = "site/salt/modules/pkg.py"
	whole := strings.Repeat("def install(name):\n    return name  # a comment\n", 20)
	cut := []string{"incompatible-dependency salt"}
	for _, c := range []struct {
		name, content string
		want, says    []string
		severity      Severity
	}{
		{name: "whole", content: whole},
		{name: "a patch that adds", content: whole + "FIXED = True\n"},
		{name: "a patch that takes a little away", content: strings.Replace(whole, "  # a comment", "", 3)},
		{name: "a patch without a last line end", content: strings.TrimSpace(whole)},
		{name: "CRLF and a BOM", content: "\ufeff" + strings.ReplaceAll(whole, "\n", "\r\n")},

		{name: "cut in a statement", content: whole[:len(whole)-40], want: cut, severity: Error,
			says: []string{"salt/modules/pkg.py is cut short", "--force-reinstall --no-deps salt==3008.1"}},
		{name: "cut in a comment", content: whole[:len(whole)/2-4], want: cut, severity: Error, says: []string{"is cut short"}},
		{name: "cut between two functions", content: whole[:len(whole)/2], want: cut, severity: Warning, says: []string{"may be cut"}},
		{name: "empty", content: "", want: cut, severity: Error, says: []string{"is empty"}},
		{name: "a patch that does not compile", content: whole + "<<<<<<< ours\n", want: cut, severity: Error,
			says: []string{"no longer compiles"}},
		{name: "NULs at the end", content: whole + "\x00\x00", want: cut, severity: Error},
		{name: "deleted", content: "gone", want: []string{"missing-module salt"}, severity: Error, says: []string{"pkg.py was deleted"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			s := newSandbox(t, "3.6", standIn())
			record := fmt.Sprintf("salt/modules/pkg.py,sha256=x,%d\r\nsalt/tests/test_a.py,,5\r\n", len(whole))
			s.write(t, changes{
				file:                                c.content,
				"site/salt-3008.1.dist-info/RECORD": record,
			})
			for _, importsOnly := range []bool{false, true} {
				report := s.diagnose(t, Options{Program: s.path("bin/salt-call"), ImportsOnly: importsOnly})
				s.wantProblems(t, report, c.want, c.says...)
				if len(c.want) > 0 && (report.Findings[0].Severity != c.severity || report.Findings[0].Fixable != (c.severity == Error)) {
					t.Errorf("want a finding of severity %s, fixable only as an error: %+v", c.severity, report.Findings[0])
				}
			}
		})
	}
}
