package host

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestLinksStayInsideTheRoot(t *testing.T) {
	h := New(t.TempDir())
	err := errors.Join(os.MkdirAll(h.Root+"/etc", 0o755), os.WriteFile(h.Root+"/etc/passwd", []byte("inside"), 0o644),
		os.Symlink("/etc", h.Root+"/absolute"), os.Symlink("../../../../etc", h.Root+"/climbing"))
	if err != nil {
		t.Fatal(err)
	}
	paths := h.Glob("/*/passwd")
	if !slices.Equal(paths, []string{"/absolute/passwd", "/climbing/passwd", "/etc/passwd"}) {
		t.Errorf("Glob gives %q", paths)
	}
	for _, path := range paths {
		data, _ := h.ReadFile(path)
		if resolved, _ := h.Resolve(path); string(data) != "inside" || resolved != "/etc/passwd" {
			t.Errorf("%s leads to %s", path, resolved)
		}
	}
}

func TestACommandRunsInAnEmptyEnvironmentAndItsErrorKeepsTheCause(t *testing.T) {
	var lines []string
	result, err := (&Host{}).Run(t.Context(), Cmd{
		Args:   []string{"sh", "-c", "echo out; echo https://a:secret@b >&2; exit 3"},
		OnLine: func(line string) { lines = append(lines, line) },
	})
	if result.Code != 3 || result.Stdout != "out\n" || len(lines) != 2 {
		t.Errorf("got %+v and %q", result, lines)
	}
	if err == nil || !strings.Contains(err.Error(), "status 3:\n  https://a:xxxxx@b") || strings.Contains(err.Error(), "secret") {
		t.Errorf("got %v", err)
	}
}

func TestATimeoutEndsACommandAndCancellingSparesOneThatMustFinish(t *testing.T) {
	h := New("")
	slow := Cmd{Args: []string{"sleep", "600"}, Timeout: time.Millisecond}
	if _, err := h.Run(t.Context(), slow); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if result, err := h.Run(ctx, Cmd{Args: []string{"echo", "done"}, Finish: true}); err != nil || result.Stdout != "done\n" {
		t.Errorf("got %+v, %v", result, err)
	}
}

func TestReplaceSetsTheModeWhateverTheUmask(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0o077))
	path := t.TempDir() + "/file"
	if err := errors.Join(os.WriteFile(TempName(path), []byte("stale"), 0o400), Replace(path, []byte("new"), 0o644)); err != nil {
		t.Fatal(err)
	}
	info, _ := os.Stat(path)
	if _, err := os.Stat(TempName(path)); err == nil || info.Mode() != 0o644 || info.Size() != 3 {
		t.Errorf("the mode is %v, and the temporary file gives %v", info.Mode(), err)
	}
}
