package lab

import (
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"
)

// A Result is what a command did.
type Result struct {
	Args           []string
	Stdout, Stderr string
	Exit           int // -1 if a signal ended it
}

// Run runs a command with no terminal and no input. Put "env NAME=VALUE" in
// front to set a variable, and "runuser -u user --" to be an ordinary user.
func (r *Root) Run(t testing.TB, args ...string) Result {
	t.Helper()
	var stdout, stderr strings.Builder
	cmd := r.Command(args...)
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = &stdout, &stderr, tiedToParent()
	// A daemon that it started may keep the pipes open. On a busy host, a shorter delay loses output.
	cmd.WaitDelay = 5 * time.Second
	var exit *exec.ExitError
	if err := cmd.Run(); err != nil && !errors.As(err, &exit) && !errors.Is(err, exec.ErrWaitDelay) {
		t.Fatalf("run %q: %v", args, err)
	}
	return Result{args, stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// Must runs a command that has to succeed, and returns its trimmed output.
func (r *Root) Must(t testing.TB, args ...string) string {
	t.Helper()
	return strings.TrimSpace(r.Run(t, args...).Want(t, 0).Stdout)
}

// Sh is Must for a shell script, which stops at its first failure.
func (r *Root) Sh(t testing.TB, script string) string {
	t.Helper()
	return r.Must(t, "sh", "-ec", script)
}

// Want fails the test unless the command had this exit status and printed each text, on either stream.
func (res Result) Want(t testing.TB, exit int, texts ...string) Result {
	t.Helper()
	if res.Exit != exit {
		t.Fatalf("want exit status %d from %s", exit, res)
	}
	for _, text := range texts {
		if !strings.Contains(res.Output(), text) {
			t.Fatalf("want %q from %s", text, res)
		}
	}
	return res
}

// JSON decodes standard output, which must be one document and nothing else.
func (res Result) JSON(t testing.TB, into any) {
	t.Helper()
	if err := json.Unmarshal([]byte(res.Stdout), into); err != nil {
		t.Fatalf("%v in the output of %s", err, res)
	}
}

// Output returns both streams.
func (res Result) Output() string { return res.Stdout + res.Stderr }

func (res Result) String() string {
	return fmt.Sprintf("%q: exit status %d\n--- stdout\n%s--- stderr\n%s", res.Args, res.Exit, res.Stdout, res.Stderr)
}

func sortedLines(text string) []string { return slices.Sorted(strings.Lines(text)) }
