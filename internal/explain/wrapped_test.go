package explain

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/saltup/saltup/finding"
	"github.com/saltup/saltup/internal/text"
)

// A wrapper turns one line into the rows that show it.
type wrapper func(line []rune, width int) []string

func terminal(line []rune, width int) (rows []string) {
	for row := range slices.Chunk(line, width) {
		rows = append(rows, string(row))
	}
	return rows
}

// copied is a terminal from which the rows were copied without the spaces at their ends.
func copied(line []rune, width int) []string {
	rows := terminal(line, width)
	for i, row := range rows {
		rows[i] = strings.TrimRight(row, " ")
	}
	return rows
}

// foldAtSpaces does what `fold -s` does.
func foldAtSpaces(line []rune, width int) (rows []string) {
	for len(line) > width {
		end := width
		for end > 0 && line[end-1] != ' ' {
			end--
		}
		if end == 0 {
			end = width
		}
		rows, line = append(rows, string(line[:end])), line[end:]
	}
	return append(rows, string(line))
}

var chunk = regexp.MustCompile(` *[^ ]+`)

// mail breaks lines between words, drops the space there, and lets a long word stick out.
func mail(line []rune, width int) (rows []string) {
	row := ""
	for _, word := range chunk.FindAllString(string(line), -1) {
		if row != "" && len([]rune(row+word)) > width {
			rows, row, word = append(rows, row), "", strings.TrimLeft(word, " ")
		}
		row += word
	}
	return append(rows, row)
}

func pager(line []rune, width int) []string {
	if len(line) > width {
		return []string{string(line[:width-1]) + ">"}
	}
	return []string{string(line)}
}

func (w wrapper) apply(log string, width int) string {
	var b strings.Builder
	for line := range strings.Lines(text.StripEscapes(log)) {
		b.WriteString(strings.Join(w([]rune(strings.TrimSuffix(line, "\n")), width), "\n") + "\n")
	}
	return b.String()
}

// answers returns what must not depend on how a log was wrapped.
func answers(findings []finding.Finding) []string {
	var list []string
	for _, f := range findings {
		list = append(list, fmt.Sprintf("%s %s:%s %q", f.Severity, f.Kind, f.Subject, f.Commands))
	}
	return list
}

// screenLogs returns the logs of testdata, or those in the folder that EXPLAIN_LOGS names.
func screenLogs(t *testing.T) []logCase {
	dir := os.Getenv("EXPLAIN_LOGS")
	if dir == "" {
		return slices.Concat(loadCases(t), loadMessages(t))
	}
	names, _ := filepath.Glob(filepath.Join(dir, "*.log"))
	var cases []logCase
	for _, name := range names {
		data, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		cases = append(cases, logCase{File: filepath.Base(name), log: string(data)})
	}
	return cases
}

func TestWrappedLogsGiveTheSameAnswers(t *testing.T) {
	for i, c := range screenLogs(t) {
		want := answers(explain(t, c.log))
		for _, way := range []struct {
			name   string
			wrap   wrapper
			widths []int
		}{
			{"terminal", terminal, []int{80, 120, 50 + i%100}},
			{"copied", copied, []int{80}},
			{"fold", foldAtSpaces, []int{72}},
			{"mail", mail, []int{72}},
		} {
			for _, width := range way.widths {
				if diff := cmp.Diff(want, answers(explain(t, way.wrap.apply(c.log, width)))); diff != "" {
					t.Errorf("%s, %s at %d (-plain +wrapped):\n%s", c.File, way.name, width, diff)
				}
			}
		}
	}
}

func TestWrappingSurvivesOtherLayers(t *testing.T) {
	long := strings.Repeat("[INFO    ] All is well\n", windowRows-3) + noTornado
	for name, log := range map[string]string{
		"CRLF":                   encodings["CRLF"](wrapper(terminal).apply(noTornado, 40)),
		"quoted in a mail":       prefixes["Markdown"](wrapper(mail).apply(noTornado, 40)),
		"in a report":            strings.Repeat("It fails. ", 30) + encodings["fenced"](wrapper(terminal).apply(noTornado, 40)),
		"in the journal":         wrapper(terminal).apply(prefixes["journal"](noTornado), 80),
		"one long line of JSON":  wrapper(terminal).apply(encodings["a long JSON line"](noTornado), 80),
		"across a window's edge": wrapper(terminal).apply(long, 40),
	} {
		if diff := cmp.Diff(explain(t, noTornado), explain(t, log)); diff != "" {
			t.Errorf("%s (-plain +wrapped):\n%s", name, diff)
		}
	}
}

var nameInAnswer = regexp.MustCompile(`[\w.-]*\w`)

func TestCutLogsSaySoAndInventNoName(t *testing.T) {
	for i, c := range screenLogs(t) {
		want := answers(explain(t, c.log))
		for _, width := range []int{80, 120, 50 + i%100} {
			log := wrapper(pager).apply(c.log, width)
			got := explain(t, log)
			saysCut := slices.ContainsFunc(got, func(f finding.Finding) bool { return strings.Contains(f.Summary, "looks cut") })
			if !saysCut && !slices.Equal(answers(got), want) {
				t.Errorf("%s, cut at %d: got %q, want %q or a remark", c.File, width, answers(got), want)
			}
			said := nameInAnswer.FindAllString(strings.Join(answers(got), " "), -1)
			whole := nameInAnswer.FindAllString(text.StripEscapes(c.log)+" "+strings.Join(want, " "), -1)
			for row := range strings.Lines(log) {
				words := nameInAnswer.FindAllString(row, -1)
				if !strings.HasSuffix(row, ">\n") || len(words) == 0 {
					continue
				}
				if half := words[len(words)-1]; slices.Contains(said, half) && !slices.Contains(whole, half) && half != "log" {
					t.Errorf("%s, cut at %d: the half word %q is in %q", c.File, width, half, answers(got))
				}
			}
		}
	}
}

func TestACutLogShowsNoPasswordAndChangesNothing(t *testing.T) {
	log := noTornado + "E: Failed to fetch a list, which the mirror keeps at its own https://me:hunter2>\n"
	got := explain(t, log)
	want := []string{`error missing-module:tornado ["saltup doctor"]`, `info configuration:cut log []`}
	if !slices.Equal(answers(got), want) || strings.Contains(fmt.Sprint(got), "hunter") {
		t.Errorf("got %+v", got)
	}
}
