package python

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/saltup/saltup/internal/host"
)

func TestTheScratchHomeIsPrivateBeforeItsNameShows(t *testing.T) {
	t.Parallel()
	var home string
	h := &host.Host{Runner: func(_ context.Context, c host.Cmd) host.Result {
		home = c.Args[slices.Index(c.Args, "home")+1]
		if info, err := os.Lstat(home); err != nil || info.Mode() != os.ModeDir|0o700 {
			t.Errorf("as the probe starts, its home is %v, %v", info, err)
		}
		return host.Result{}
	}}
	_, _ = Probe{Host: h, Launcher: Launcher{Python: "python3"}}.Run(t.Context())
	if _, err := os.Lstat(home); home == "" || !errors.Is(err, os.ErrNotExist) {
		t.Errorf("the home %q is left: %v", home, err)
	}
}

func TestWaitingForTheProcessorIsNoHang(t *testing.T) {
	t.Parallel()
	session := func(script string) int {
		cmd := exec.CommandContext(t.Context(), "/bin/sh", "-c", script)
		cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = cmd.Wait() })
		return cmd.Process.Pid
	}
	// To the kernel, a process that spins is one that is ready to run. This one has had far less than an hour.
	busy, asleep := session("while :; do :; done"), session("exec sleep 600")
	for !starved(t.Context(), busy, time.Hour) || starved(t.Context(), asleep, time.Hour) {
		time.Sleep(10 * time.Millisecond)
	}
	dog := newWatchdog(time.Millisecond)
	dog.started <- asleep
	if err := dog.watch(t.Context()); !errors.Is(err, errHung) {
		t.Errorf("one that sleeps: %v", err)
	}
	// A process that could not even be started yet has shown no fault.
	if err := newWatchdog(time.Millisecond).watch(t.Context()); !errors.Is(err, errStarved) {
		t.Errorf("one that never got to start: %v", err)
	}
}
