package scenarios

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/saltup/saltup/internal/lab"
)

// A report is what a command of saltup prints with --json.
type report struct {
	Error    string
	Findings []finding

	lab.Result `json:"-"`
}

type finding struct {
	Kind, Severity, Subject, Summary, Advice string
	Evidence, Commands                       []string
}

// saltup runs a shell line that ends in a command of saltup, with --json added.
func (m *machine) saltup(t *testing.T, r *lab.Root, line string) report {
	t.Helper()
	result := report{Result: m.run(t, r, line+" --json")}
	result.JSON(t, &result)
	return result
}

// problems returns the errors and warnings.
func (r report) problems() []finding {
	return slices.DeleteFunc(slices.Clone(r.Findings), func(f finding) bool { return f.Severity == "info" })
}

// outcome describes the report for the table. Its arguments say what is wrong with it, if anything.
func (r report) outcome(wrong string, args ...any) outcome {
	first := "(no problems found)"
	if problems := r.problems(); len(problems) > 0 {
		first = fmt.Sprintf("%s %s: %s", problems[0].Severity, problems[0].Kind, problems[0].Summary)
	} else if r.Error != "" {
		first = r.Error
	}
	return outcome{first: strings.Join(strings.Fields(first), " "), wrong: fmt.Sprintf(wrong, args...), output: r.Result}
}

// told is what a finding says in its own words. The evidence is left out: a path in a traceback does not name a cause.
func (f finding) told() string {
	return strings.Join(append([]string{f.Subject, f.Summary, f.Advice}, f.Commands...), " ")
}
