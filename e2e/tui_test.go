package e2e

import (
	"strings"
	"testing"
	"time"

	"github.com/saltup/saltup/internal/lab"
)

// A pane is a shell line running in tmux at 80×24, in a root.
type pane struct {
	t      *testing.T
	root   *lab.Root
	socket string
}

// openPane runs a line, and then shows its exit status as "exit=N".
func openPane(t *testing.T, r *lab.Root, line string) pane {
	p := pane{t, r, strings.ReplaceAll(t.Name(), "/", "-")}
	p.tmux("set", "-s", "set-clipboard", "on", ";",
		"new-session", "-d", "-x", "80", "-y", "24", "trap : INT; "+line+"; echo exit=$?; sleep 600")
	return p
}

func (p pane) tmux(args ...string) string {
	p.t.Helper()
	return p.root.Must(p.t, append([]string{"env", "LANG=C.UTF-8", "SHELL=/bin/sh", "tmux", "-L", p.socket}, args...)...)
}

// press sends keys, and waits until the screen shows every text.
func (p pane) press(keys string, texts ...string) {
	p.t.Helper()
	p.tmux(append([]string{"send-keys"}, strings.Fields(keys)...)...)
	p.await(texts...)
}

func (p pane) await(texts ...string) {
	p.t.Helper()
	deadline := time.Now().Add(2 * time.Minute)
	for _, want := range texts {
		for screen := ""; !strings.Contains(screen, want); time.Sleep(50 * time.Millisecond) {
			if screen = p.tmux("capture-pane", "-p", "-J"); time.Now().After(deadline) {
				p.t.Fatalf("want %q on this screen:\n%s", want, screen)
			}
		}
	}
}

func TestTheTUIRepairsCertbot(t *testing.T) {
	t.Parallel()
	r := lab.Start(t, lab.Options{NoInit: true})
	r.Must(t, "dpkg", "--remove", "--force-depends", "python3-josepy")

	t.Run("as a user", func(t *testing.T) {
		p := openPane(t, r, "cd /; runuser -u user -- saltup doctor --program certbot")
		p.await("josepy", "f fix")
		p.press("c", "Copied")
		if copied := p.tmux("show-buffer"); !strings.Contains(copied, "python3-josepy") {
			t.Errorf("the clipboard holds %q", copied)
		}
		p.press("s", "Saved the report as /tmp/saltup-report.md")
		if report := r.Read(t, "/tmp/saltup-report.md"); !strings.Contains(report, "No module named 'josepy'") {
			t.Errorf("the report lacks the exception:\n%s", report)
		}
		p.press("f", "sudo saltup doctor --program certbot --fix")
		p.press("y C-c", "exit=1", "josepy")
	})
	t.Run("asked first", func(t *testing.T) {
		fix := []string{"saltup", "doctor", "--program", "certbot", "--fix"}
		r.Run(t, fix...).Want(t, 2, "--yes")
		if doc := saltup(t, r, 1, append(fix[1:], "--dry-run")...); len(doc.Steps) == 0 || doc.Steps[0].Status != "planned" {
			t.Errorf("want a plan from %s", doc)
		}
		p := openPane(t, r, strings.Join(fix, " "))
		p.await("[y/N]")
		p.press("n Enter", "exit=1")
		r.Run(t, "certbot", "--version").Want(t, 1, "josepy")
	})
	t.Run("as root", func(t *testing.T) {
		p := openPane(t, r, "saltup doctor --program certbot")
		p.await("missing-module:josepy", "No module named 'josepy'")
		p.press("f", "Apply this plan?", "apt-get install", "python3-josepy")
		p.press("y", "fixed", "No problems found")
		p.press("q", "exit=0", "No problems found")
		r.Run(t, "certbot", "--version").Want(t, 0, "certbot")
	})
}
