package main

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"
)

// underSilentTerminal runs a shell line on a terminal that never answers a query,
// as under `ssh -tt`. It types keys once cue has appeared, and returns all that
// the terminal was sent.
func underSilentTerminal(t *testing.T, line, cue, keys string) string {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, "sh", "-c", line)
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "TERM=xterm-256color", "LANG=C.UTF-8", "GOCOVERDIR=" + t.TempDir()}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	terminal, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 24, Cols: 80})
	if err != nil {
		t.Skipf("no pseudo-terminal: %v", err)
	}
	defer terminal.Close()
	var seen strings.Builder
	for buffer := make([]byte, 4096); err == nil; {
		var n int
		n, err = terminal.Read(buffer)
		if seen.Write(buffer[:n]); keys != "" && strings.Contains(seen.String(), cue) {
			_, err = terminal.WriteString(keys)
			keys = ""
		}
	}
	if _ = cmd.Wait(); ctx.Err() != nil {
		t.Fatalf("%s stalled after %q", line, seen.String())
	}
	return seen.String()
}

// A command that sends no escape sequence but colours has asked nothing, so it has no answer to wait for.
func TestCommandsAskASilentTerminalNothing(t *testing.T) {
	t.Parallel()
	const doctor = "saltup doctor --program no-such-program"
	colour := regexp.MustCompile("\x1b\\[[0-9;]*m")
	for _, line := range []string{
		"saltup", "saltup --version", "saltup detect --json", "saltup detect", doctor + " --json",
		doctor + " --plain", doctor + " --yes", "CI=1 " + doctor, "TERM=dumb " + doctor,
	} {
		onTerminal := underSilentTerminal(t, line, "", "")
		if onTerminal == "" || strings.Contains(colour.ReplaceAllString(onTerminal, ""), "\x1b") {
			t.Errorf("%s sent %q", line, onTerminal)
		}
	}
}

func TestTheTUIWorksOnASilentTerminalWithAScriptOnStandardInput(t *testing.T) {
	t.Parallel()
	program := filepath.Join(t.TempDir(), "orphan")
	if err := os.WriteFile(program, []byte("#!/nowhere/bin/python3\n"), 0o755); err != nil {
		t.Fatal(err)
	}
	line := "before=$(stty -g); echo saltup doctor --program " + program + " | sh; echo exit=$?; [ $before = $(stty -g) ] && echo restored"
	seen := underSilentTerminal(t, line, "recheck", "q")
	const enter, leave = "\x1b[?1049h", "\x1b[?1049l"
	_, scrollback, left := strings.Cut(seen, leave)
	if !strings.Contains(seen, enter) || !left || !strings.Contains(scrollback, "exit=1\r\nrestored") {
		t.Errorf("want the screen entered, left and restored, got %q", seen)
	}
}
