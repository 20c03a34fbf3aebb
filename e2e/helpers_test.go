package e2e

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/saltup/saltup/internal/lab"
)

const (
	onedirTop  = "/opt/saltstack/salt"
	onedirSite = onedirTop + "/lib/python3.11/site-packages"
	minionKey  = "/etc/salt/pki/minion/minion.pem"
)

// A document is what --json prints. It is spelt out here, and not taken from
// the program, so that a change to the promised fields fails a test.
type document struct {
	Schema   int
	Error    string
	Changed  bool
	Method   string
	Version  string
	Steps    []struct{ Title, Status string }
	Findings []finding

	lab.Result `json:"-"`
}

type finding struct {
	Kind, Severity, Subject, Summary, Advice string
	Evidence, Commands                       []string
	Fixable                                  bool
}

// saltup runs a subcommand with --json, and checks its exit status.
func saltup(t *testing.T, r *lab.Root, exit int, args ...string) document {
	t.Helper()
	doc := document{Result: r.Run(t, slices.Concat([]string{"saltup"}, args, []string{"--json"})...).Want(t, exit)}
	doc.JSON(t, &doc)
	if doc.Schema != 1 {
		t.Fatalf("want schema 1 from %s", doc)
	}
	return doc
}

// installArgs is an install from the mirror that asks and waits for nothing. Later flags win.
func installArgs(args ...string) []string {
	return append([]string{"install", "--repo", lab.Repo, "--settle", "0", "--yes"}, args...)
}

// install runs an install that has to succeed. The daemons report ready before they have started, so it waits for them.
func install(t *testing.T, r *lab.Root, args ...string) document {
	t.Helper()
	doc := saltup(t, r, 0, installArgs(args...)...)
	if doc.Changed {
		r.AwaitIdle(30 * time.Second)
	}
	return doc
}

// problems returns the errors and warnings, but for those of the given kinds.
func (d document) problems(except ...string) []finding {
	return slices.DeleteFunc(slices.Clone(d.Findings), func(f finding) bool {
		return f.Severity == "info" || slices.Contains(except, f.Kind)
	})
}

// find returns the first finding of a kind whose subject holds a text.
func (d document) find(t *testing.T, kind, subject string) finding {
	t.Helper()
	for _, f := range d.Findings {
		if f.Kind == kind && strings.Contains(f.Subject, subject) {
			return f
		}
	}
	t.Fatalf("want a %s finding about %q from %s", kind, subject, d)
	return finding{}
}

// wantRunning checks that a daemon is enabled and running, and returns its PID.
// It waits until a minion has made its key.
func wantRunning(t *testing.T, r *lab.Root, service string) int {
	t.Helper()
	r.Run(t, "systemctl", "is-enabled", service).Want(t, 0, "enabled")
	pid := r.PID(t, service)
	if pid == 0 {
		t.Fatalf("%s does not run:\n%s", service, r.Run(t, "systemctl", "status", service).Stdout)
	}
	if service == "salt-minion" {
		r.MinionRelease(t)
	}
	return pid
}

// makeKeys is a script that writes NAME.pem and NAME.pub in the current directory.
func makeKeys(name string) string {
	return "openssl genrsa -out " + name + ".pem 2048; openssl rsa -in " + name + ".pem -pubout -out " + name + ".pub\n"
}

// wantVersion checks which release the salt-call on PATH belongs to.
func wantVersion(t *testing.T, r *lab.Root, version string) {
	t.Helper()
	r.Run(t, "salt-call", "--version").Want(t, 0, " "+version+" ")
}

// wantUnchanged checks that nothing in the root is written while run runs.
func wantUnchanged(t *testing.T, r *lab.Root, run func()) {
	t.Helper()
	before := r.Snapshot(t)
	run()
	if diff := cmp.Diff(before, r.Snapshot(t)); diff != "" {
		t.Errorf("the machine changed (-before +after):\n%s", diff)
	}
}
