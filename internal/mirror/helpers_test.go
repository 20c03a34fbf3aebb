package mirror

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"

	"github.com/saltup/saltup/internal/plan"
	"github.com/saltup/saltup/internal/repo"
)

// request reads a line such as "3006 lts method=deb pip=a". The sources are the upstream, unless the line names others.
func (u *upstream) request(dir, line string) Request {
	req := Request{Dir: dir, Getenv: func(string) string { return "" }, Notify: func(string) {}}
	fields := map[string][]string{}
	for word := range strings.FieldsSeq(line) {
		name, value, named := strings.Cut(word, "=")
		if !named {
			name, value = "version", word
		}
		fields[name] = append(fields[name], value)
	}
	req.DryRun = fields["dry"] != nil
	req.Asked = repo.Asked{
		Versions: fields["version"], Methods: fields["method"], Pip: fields["pip"], KeyFingerprint: strings.Join(fields["key"], ""),
		Arches: []string{cmp.Or(strings.Join(fields["arch"], ""), "amd64")},
		Repo:   cmp.Or(strings.Join(fields["repo"], ""), u.URL), IndexURL: u.URL + "/simple",
	}
	return req
}

func run(ctx context.Context, req Request) (Outcome, error) {
	j, err := Prepare(ctx, req)
	if err != nil {
		return Outcome{}, err
	}
	defer j.Close()
	if !req.DryRun {
		err = j.Apply(ctx, func(plan.Event) {})
	}
	return j.Outcome(), err
}

func (u *upstream) mirror(t *testing.T, dir, line string) Outcome {
	t.Helper()
	outcome, err := run(t.Context(), u.request(dir, line))
	if err != nil {
		t.Fatalf("%s: %v", line, err)
	}
	return outcome
}

func (u *upstream) refuses(t *testing.T, dir, line, cause string) Outcome {
	t.Helper()
	outcome, err := run(t.Context(), u.request(dir, line))
	if err == nil || !strings.Contains(err.Error(), cause) {
		t.Fatalf("%s: want an error with %q, got %v", line, cause, err)
	}
	return outcome
}

func wantEqual(t *testing.T, got, want any) {
	t.Helper()
	if diff := gocmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func wantWarning(t *testing.T, outcome Outcome, words string) {
	t.Helper()
	if !strings.Contains(strings.Join(outcome.Warnings, "\n"), words) {
		t.Errorf("want a warning with %q, got %q", words, outcome.Warnings)
	}
}

func held(outcome Outcome) string {
	var names []string
	for _, b := range outcome.Builds {
		names = append(names, fmt.Sprintf("%s/%s/%s", b.Version, b.Arch, b.Kind))
	}
	return strings.Join(names, " ")
}

// served returns the content of every file that a mirror serves.
func served(dir string) map[string]string {
	files := map[string]string{}
	_ = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && !strings.HasPrefix(name, workPath) {
			files[name] = string(must(os.ReadFile(filepath.Join(dir, name))))
		}
		return nil
	})
	return files
}
