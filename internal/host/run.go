package host

import (
	"bytes"
	"context"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/saltup/saltup/internal/text"
)

// Cmd is a program to run on the running machine, whatever the Host's Root. No
// shell is involved.
type Cmd struct {
	Args []string
	// Env is added to the Host's environment, or replaces it with CleanEnv.
	Env      []string
	CleanEnv bool
	Dir      string
	// User is the account to run as. It needs root.
	User  string
	Stdin []byte
	// Timeout kills the command and its children. Zero means none.
	Timeout time.Duration
	// Finish lets the command run to its end when the context is cancelled, for
	// tools that must not be cut short, such as dpkg.
	Finish bool
	// OnLine receives each line of both output streams as it arrives.
	OnLine func(string)
	// OnStart receives the ID of the process, which is also that of its session.
	OnStart func(pid int)
}

// Result is what a command did. Each stream keeps its last 16 MiB.
type Result struct {
	Stdout, Stderr string
	// Code is the exit status, or -1 when Err is set.
	Code int
	// Err says why there is no exit status: not started, killed or timed out.
	Err error
}

// Error is a command that did not exit 0.
type Error struct {
	Args []string
	Result
}

func (e *Error) Error() string {
	message := fmt.Sprintf("`%s` exited with status %d", text.Command(e.Args...), e.Code)
	if e.Err != nil {
		message = fmt.Sprintf("`%s`: %v", text.Command(e.Args...), e.Err)
	}
	output := e.Stderr
	if strings.TrimSpace(output) == "" {
		output = e.Stdout
	}
	if lines := text.Tail(output, 12); len(lines) > 0 {
		message += ":\n  " + text.Safe(strings.Join(lines, "\n  "))
	}
	return message
}

func (e *Error) Unwrap() error { return e.Err }

// Run runs a command. Anything but exit status 0 is an *Error; the Result is
// filled in either way.
func (h *Host) Run(ctx context.Context, c Cmd) (Result, error) {
	run := h.Runner
	if run == nil {
		run = h.execute
	}
	result := run(ctx, c)
	if result.Err != nil {
		result.Code = -1
	}
	if result.Code != 0 {
		return result, &Error{Args: c.Args, Result: result}
	}
	return result, nil
}

// Query runs a command that changes nothing, in the C locale, and returns its
// output without the space around it.
func (h *Host) Query(ctx context.Context, args ...string) (string, error) {
	result, err := h.Run(ctx, Cmd{Args: args, Env: []string{"LC_ALL=C"}, Timeout: 2 * time.Minute})
	return strings.TrimSpace(result.Stdout), err
}

func (h *Host) execute(ctx context.Context, c Cmd) Result {
	if c.Finish {
		ctx = context.WithoutCancel(ctx)
	}
	if c.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, c.Timeout, fmt.Errorf("no answer in %s: %w", c.Timeout, context.DeadlineExceeded))
		defer cancel()
	}
	cmd, err := h.command(ctx, c)
	if err != nil {
		return Result{Err: err}
	}
	var lock sync.Mutex
	stdout, stderr := &capture{lock: &lock, onLine: c.OnLine}, &capture{lock: &lock, onLine: c.OnLine}
	cmd.Stdout, cmd.Stderr = stdout, stderr
	if err = cmd.Start(); err == nil {
		if c.OnStart != nil {
			c.OnStart(cmd.Process.Pid)
		}
		err = cmd.Wait()
	}
	result := Result{Stdout: stdout.close(), Stderr: stderr.close()}
	switch {
	case cmd.ProcessState != nil && cmd.ProcessState.Exited():
		result.Code = cmd.ProcessState.ExitCode()
	case ctx.Err() != nil:
		result.Err = context.Cause(ctx)
	default:
		result.Err = err
	}
	return result
}

// CommandEnv returns the environment that a command gets unless it has CleanEnv. Of two values for PATH, the later counts.
func (h *Host) CommandEnv() []string {
	return slices.Concat(h.Env, []string{"PATH=" + strings.Join(h.SearchPath(), ":")})
}

func (h *Host) command(ctx context.Context, c Cmd) (*exec.Cmd, error) {
	live := Host{Env: h.Env}
	program := c.Args[0]
	if !strings.Contains(program, "/") {
		if program = live.LookPath(program); program == "" {
			return nil, exec.ErrNotFound
		}
	}
	cmd := exec.CommandContext(ctx, program, c.Args[1:]...)
	cmd.Dir = c.Dir
	cmd.Env = append([]string{}, c.Env...)
	if !c.CleanEnv {
		cmd.Env = append(h.CommandEnv(), c.Env...)
	}
	if c.Stdin != nil {
		cmd.Stdin = bytes.NewReader(c.Stdin)
	}
	// In a session of its own the command gets no Ctrl-C or hang-up from the
	// terminal, and cannot prompt there: saltup decides when it ends.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if !c.Finish {
		cmd.SysProcAttr.Pdeathsig = syscall.SIGKILL
	}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	// A daemon that the command started may hold its output open for ever.
	cmd.WaitDelay = 2 * time.Second
	if c.User != "" {
		account, err := LookupUser(c.User)
		if err != nil {
			return nil, err
		}
		cmd.SysProcAttr.Credential = account.credential()
	}
	return cmd, nil
}

const captureLimit = 16 << 20

// capture keeps the end of a stream and passes on its lines.
type capture struct {
	lock    *sync.Mutex
	onLine  func(string)
	data    []byte
	partial []byte
}

func (c *capture) Write(p []byte) (int, error) {
	c.lock.Lock()
	defer c.lock.Unlock()
	if c.data = append(c.data, p...); len(c.data) > 2*captureLimit {
		c.data = slices.Clone(c.data[len(c.data)-captureLimit:])
	}
	if c.onLine == nil {
		return len(p), nil
	}
	for _, b := range p {
		if b == '\n' || b == '\r' {
			c.flush()
		} else if len(c.partial) < 4096 {
			c.partial = append(c.partial, b)
		}
	}
	return len(p), nil
}

func (c *capture) flush() {
	if len(c.partial) > 0 {
		c.onLine(string(c.partial))
		c.partial = c.partial[:0]
	}
}

func (c *capture) close() string {
	c.lock.Lock()
	defer c.lock.Unlock()
	c.flush()
	return string(c.data[max(0, len(c.data)-captureLimit):])
}
