package pkgmgr

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/lists"
)

// machine is a Host with scripted commands, and the Tx that runs them.
type machine struct {
	*host.Host
	t *testing.T
	// replies holds the results for commands that start with each key, in turn.
	// The last one repeats. Any other command succeeds in silence.
	replies map[string][]host.Result
	changes []host.Cmd
	notices []string
	kept    []string
}

func newMachine(t *testing.T, replies map[string][]host.Result) *machine {
	m := &machine{Host: host.New(t.TempDir()), t: t, replies: replies}
	m.Env = nil
	m.Runner = func(_ context.Context, c host.Cmd) host.Result {
		line, best := plain(c.Args), ""
		for prefix := range m.replies {
			if strings.HasPrefix(line, prefix) && len(prefix) > len(best) {
				best = prefix
			}
		}
		results := m.replies[best]
		if len(results) == 0 {
			return host.Result{}
		}
		if len(results) > 1 {
			m.replies[best] = results[1:]
		}
		return results[0]
	}
	return m
}

// plain leaves out the settings, which tests look at apart.
func plain(args []string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(args), func(arg string) bool {
		return strings.HasPrefix(arg, "-o") || strings.HasPrefix(arg, "--setopt") || strings.HasPrefix(arg, "-f=")
	}), " ")
}

func (m *machine) Run(ctx context.Context, c host.Cmd) (host.Result, error) {
	m.changes = append(m.changes, c)
	return m.Host.Run(ctx, c)
}

func (m *machine) KeepCopies(paths ...string) error {
	m.kept = append(m.kept, paths...)
	return nil
}

func (m *machine) Notify(notice string) { m.notices = append(m.notices, notice) }

func (m *machine) do(manager string, op Op, names ...string) error {
	return For(m.Host, manager).Do(m.t.Context(), m, op, names...)
}

func (m *machine) write(path, content string) {
	m.t.Helper()
	must(m.t, os.MkdirAll(filepath.Dir(m.Path(path)), 0o755))
	must(m.t, os.WriteFile(m.Path(path), []byte(content), 0o644))
}

func (m *machine) link(target, path string) {
	m.t.Helper()
	must(m.t, os.MkdirAll(filepath.Dir(m.Path(path)), 0o755))
	must(m.t, os.Symlink(target, m.LinkPath(path)))
}

func (m *machine) wantChanges(want ...string) {
	m.t.Helper()
	var got []string
	for _, c := range m.changes {
		got = append(got, plain(c.Args))
	}
	equal(m.t, got, want)
}

func (m *machine) wantNotice(part string) {
	m.t.Helper()
	if !strings.Contains(strings.Join(m.notices, "\n"), part) {
		m.t.Errorf("no notice with %q among %q", part, m.notices)
	}
}

func out(stdout string) host.Result { return host.Result{Stdout: stdout} }

func fails(code int, stderr string) host.Result { return host.Result{Code: code, Stderr: stderr} }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got the error %v, want one with %q", err, part)
		}
	}
}

func wantAll(t *testing.T, got []string, want ...string) {
	t.Helper()
	if missing := lists.Without(want, got...); len(missing) > 0 {
		t.Errorf("%q lacks %q", got, missing)
	}
}
