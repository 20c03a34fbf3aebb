package ui

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/creack/pty"
	"github.com/google/go-cmp/cmp"
	"golang.org/x/term"

	"github.com/saltup/saltup/internal/plan"
	"github.com/saltup/saltup/internal/text"
)

// console is a terminal that never answers a query.
type console struct {
	Terminal
	user, tty *os.File
	mu        sync.Mutex
	seen      bytes.Buffer
}

func newConsole(t *testing.T, env ...string) *console {
	user, tty, err := pty.Open()
	if err != nil {
		t.Skipf("no pseudo-terminal: %v", err)
	}
	t.Cleanup(func() { tty.Close(); user.Close() })
	if err := pty.Setsize(user, &pty.Winsize{Rows: 24, Cols: 80}); err != nil {
		t.Fatal(err)
	}
	c := &console{user: user, tty: tty}
	c.Terminal = New(tty, tty, tty, func(name string) string {
		for _, entry := range env {
			if value, ok := strings.CutPrefix(entry, name+"="); ok {
				return value
			}
		}
		return ""
	})
	go func() { _, _ = io.Copy(c, user) }()
	return c
}

func (c *console) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.seen.Write(p)
}

func (c *console) await(t *testing.T, want string) {
	for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(5 * time.Millisecond) {
		c.mu.Lock()
		seen := c.seen.String()
		c.mu.Unlock()
		if strings.Contains(text.StripEscapes(seen), want) {
			return
		}
		if time.Now().After(deadline) {
			t.Errorf("never saw %q in %q", want, seen)
			return
		}
	}
}

func (c *console) typeIn(keys string) { _, _ = c.user.WriteString(keys) }

func TestWhatATerminalCanDo(t *testing.T) {
	for env, want := range map[string]struct {
		Theme
		Interactive bool
	}{
		"LANG=en_GB.UTF-8":          {Theme{Color: true, Unicode: true}, true},
		"LANG=C.utf8 NO_COLOR=yes":  {Theme{Unicode: true}, true},
		"LANG=C.UTF-8 LC_ALL=C":     {Theme{Color: true}, true},
		"LANG=C.UTF-8 TERM=linux":   {Theme{Color: true}, true},
		"LANG=C.UTF-8 TERM=dumb":    {Theme{}, false},
		"CI=true":                   {Theme{Color: true}, false},
		"CI=false LANG=de_DE.88591": {Theme{Color: true}, true},
	} {
		c := newConsole(t, strings.Fields(env)...)
		if c.Theme() != want.Theme || c.Interactive() != want.Interactive || c.Plain().Interactive() || c.Aside().Interactive() {
			t.Errorf("with %s: %+v, interactive %v; want %+v", env, c.Theme(), c.Interactive(), want)
		}
	}
	pipe, _ := piped()
	if _, err := pipe.Confirm(t.Context(), "Go?"); !errors.Is(err, ErrNoTerminal) || pipe.Interactive() || pipe.Theme() != (Theme{}) {
		t.Errorf("a pipe passes for a terminal: %v", err)
	}
}

func TestQuestions(t *testing.T) {
	c := newConsole(t)
	c.typeIn("maybe\n YES \n\n\n\x04")
	for _, want := range []bool{true, false} {
		if yes, err := c.Confirm(t.Context(), "Go?"); yes != want || err != nil {
			t.Errorf("got %v, %v; want %v", yes, err, want)
		}
	}
	c.await(t, "answer y or n")
	if role, err := c.Ask(t.Context(), "Role", "minion", func(string) error { return nil }); role != "minion" || err != nil {
		t.Errorf("got %q, %v; want the default", role, err)
	}
	if yes, err := c.Confirm(t.Context(), "Go?"); yes || !errors.Is(err, errNoAnswer) {
		t.Errorf("Ctrl-D gave %v, %v", yes, err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	go func() { c.await(t, "Wait?"); cancel() }()
	if yes, err := c.Confirm(ctx, "Wait?"); yes || !errors.Is(err, context.Canceled) {
		t.Errorf("Ctrl-C gave %v, %v", yes, err)
	}
}

func twoSteps() []plan.StepResult {
	return []plan.StepResult{{Title: "Download", Status: plan.Planned}, {Title: "Start", Status: plan.Planned}}
}

func TestProgressInALog(t *testing.T) {
	pipe, out := piped()
	err := pipe.Progress(t.Context(), twoSteps(), func(_ context.Context, observe func(plan.Event)) error {
		observe(plan.Event{Step: -1, Notice: "Waiting"})
		observe(plan.Event{Status: plan.Running})
		for done := range int64(600) {
			observe(plan.Event{Done: done << 10, Total: 1000 << 10})
		}
		for _, line := range []string{"\x1b[31mred", "-----BEGIN PRIVATE KEY-----", "SECRET", "-----END PRIVATE KEY-----"} {
			observe(plan.Event{Line: line})
		}
		observe(plan.Event{Status: plan.Failed})
		return io.ErrUnexpectedEOF
	})
	want := "    Waiting\n[1/2] Download\n    250 KiB of 1000 KiB\n    500 KiB of 1000 KiB\n" +
		"    | red\n    | [private key]\n[1/2] Download (failed)\n\n"
	if diff := cmp.Diff(want, out.String()); diff != "" || !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Error(diff, err)
	}
}

func TestCtrlCWaitsForTheSafePoint(t *testing.T) {
	c := newConsole(t)
	err := c.Progress(t.Context(), twoSteps(), func(ctx context.Context, observe func(plan.Event)) error {
		observe(plan.Event{Status: plan.Running})
		observe(plan.Event{Done: 1 << 20, Total: 2 << 20})
		c.await(t, "####....")
		c.await(t, "50%")
		c.typeIn("\x03")
		c.await(t, StoppingNotice)
		observe(plan.Event{Status: plan.Undone})
		return ctx.Err()
	})
	if c.await(t, "! Download (undone)"); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want the work's own error", err)
	}
}

func TestWorkOutlivesItsTerminal(t *testing.T) {
	c := newConsole(t)
	err := c.Progress(t.Context(), twoSteps(), func(ctx context.Context, observe func(plan.Event)) error {
		observe(plan.Event{Status: plan.Running})
		c.await(t, "Download")
		c.user.Close()
		for range 1000 {
			observe(plan.Event{Line: strings.Repeat("output ", 20)})
		}
		return ctx.Err()
	})
	if err != nil {
		t.Error(err)
	}
}

type panicking struct{ progressModel }

func (*panicking) Update(tea.Msg) (tea.Model, tea.Cmd) { panic("on purpose") }

func TestAPanicRestoresTheTerminal(t *testing.T) {
	c := newConsole(t)
	before, _ := term.GetState(int(c.tty.Fd()))
	err := c.Run(&panicking{})
	if after, _ := term.GetState(int(c.tty.Fd())); !errors.Is(err, tea.ErrProgramPanic) || *after != *before {
		t.Errorf("got %v, and a terminal in state %v, not %v", err, after, before)
	}
}
