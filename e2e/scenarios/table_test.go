package scenarios

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"text/tabwriter"

	"github.com/saltup/saltup/internal/lab"
)

// An outcome is how saltup did in a scenario.
type outcome struct {
	// first is its first error or warning, for the table.
	first string
	// wrong says what saltup did wrong. It is empty if saltup passed.
	wrong string
	// output is that of the command which was judged.
	output lab.Result
}

// A table collects the verdicts on one release.
type table struct {
	subject

	mu   sync.Mutex
	rows [][3]string
}

func (tb *table) add(name, first, verdict string) {
	tb.mu.Lock()
	defer tb.mu.Unlock()
	tb.rows = append(tb.rows, [3]string{name, first, verdict})
}

func (tb *table) judge(t *testing.T, name string, o outcome) {
	switch {
	case evidenceDir() != "":
		tb.add(name, "", "proved")
	case o.wrong == "":
		tb.add(name, o.first, "ok")
	default:
		tb.add(name, o.first, "FAILED: "+o.wrong)
		t.Errorf("%s\n%s", o.wrong, o.output)
	}
}

// print writes to standard output, which `go test` shows with -v or after a failure.
func (tb *table) print(t *testing.T) {
	slices.SortFunc(tb.rows, func(a, b [3]string) int { return strings.Compare(a[0], b[0]) })
	fmt.Printf("\nScenarios on %s, release %s\n", tb.salt, tb.release)
	w := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, "SCENARIO\tFIRST FINDING\tVERDICT")
	passed := 0
	for _, row := range tb.rows {
		fmt.Fprintf(w, "%s\t%.100s\t%s\n", row[0], row[1], row[2])
		if row[2] == "ok" || row[2] == "proved" {
			passed++
		}
	}
	fmt.Fprintf(w, "%d of %d passed.\n\n", passed, len(tb.rows))
	if err := w.Flush(); err != nil {
		t.Error(err)
	}
}

// evidenceDir is where a run that only proves the faults saves what Salt did. It is empty in a run that judges saltup.
func evidenceDir() string { return os.Getenv("SALTUP_EVIDENCE") }

// saveEvidence writes what the machine shows to RELEASE/TOPIC-NAME under evidenceDir.
func (m *machine) saveEvidence(t *testing.T, name, story string) {
	dir := filepath.Join(evidenceDir(), m.release, strings.ReplaceAll(name, "/", "-"))
	files := map[string]string{"scenario.txt": story, "logs.txt": m.said(t)}
	for _, r := range m.roots() {
		files["status.txt"] += fmt.Sprintf("== The root with the roles %s\n%s", m.rolesOf(r), m.run(t, r, "describe_daemons 2>&1").Stdout)
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		t.Fatal(err)
	}
	for file, content := range files {
		if err := os.WriteFile(filepath.Join(dir, file), []byte(content), 0o644); err != nil {
			t.Error(err)
		}
	}
}

func lastLines(text string, n int) string {
	lines := strings.SplitAfter(text, "\n")
	return strings.Join(lines[max(0, len(lines)-n):], "")
}
