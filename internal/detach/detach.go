// Package detach runs a command of saltup out of the reach of the Salt daemon that started it.
//
// A job's processes die with their minion, in three ways. systemd, and OpenRC where it is set to, kill the service's whole
// cgroup. Salt signals every descendant that it can find. And a session's end signals its process group. So saltup
// starts itself again as an orphan, in a new session and another cgroup. The first process, the caller, stays behind only
// to hand the exit status to the job. The second, the worker, writes to the same output for as long as anyone reads it.
package detach

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"

	"github.com/saltup/saltup/internal/host"
)

// orderVariable carries the order to the worker. Its arguments do not go on its command line, because systemd-run
// would expand a "$" in them.
const orderVariable = "SALTUP_DETACHED_ORDER"

// The worker's two extra descriptors.
const (
	reportFD = 3
	stdinFD  = 4
)

// order is what the caller tells the worker.
type order struct {
	Args []string
	// Job is the process that sends the caller's output to Salt's master, or 0.
	Job int
}

// ErrCallerStopped means that the caller was told to end, as by a minion that stops, while the worker goes on.
var ErrCallerStopped = errors.New("this command was stopped, but its run goes on by itself. `saltup status` shows how it ends")

// Run has a worker run saltup with these arguments, and returns the exit status that it reports. A worker has no
// terminal and asks nothing, so the user must have agreed already.
func Run(ctx context.Context, h *host.Host, args []string) (int, error) {
	self, err := os.Executable()
	if err != nil {
		return 0, fmt.Errorf("cannot find saltup's own program, to run it apart from this session: %w", err)
	}
	job, _ := saltAncestor(ctx, h)
	encoded, _ := json.Marshal(order{args, job}) // Encoding strings cannot fail.
	commands := [][]string{{self}}
	if h.Exists("/run/systemd/system") && h.LookPath("systemd-run") != "" {
		scope := fmt.Sprintf("--unit=saltup-%d", os.Getpid())
		commands = [][]string{{h.LookPath("systemd-run"), "--scope", "--quiet", scope, "--description=saltup", self}, {self}}
	}
	// Without systemd-run, or if it fails, the worker leaves the cgroup by itself.
	for _, command := range commands {
		var status int
		if status, err = runWorker(ctx, command, string(encoded)); !errors.Is(err, errNoWorker) {
			return status, err
		}
	}
	return 0, err
}

var errNoWorker = errors.New("saltup could not start itself apart from this session, so nothing was changed")

func runWorker(ctx context.Context, command []string, encodedOrder string) (int, error) {
	reports, workersEnd, err := os.Pipe()
	if err != nil {
		return 0, err
	}
	defer func() { _ = reports.Close() }()
	// The shell ends at once, which makes the worker an orphan. It would give a background command no standard input.
	shell := exec.Command("/bin/sh", append([]string{"-c", fmt.Sprintf(`"$@" <&%d %[1]d<&- &`, stdinFD), "sh"}, command...)...)
	shell.Env = append(os.Environ(), orderVariable+"="+encodedOrder)
	shell.Stdout, shell.Stderr, shell.ExtraFiles = os.Stdout, os.Stderr, []*os.File{workersEnd, os.Stdin}
	shell.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err = errors.Join(shell.Run(), workersEnd.Close()); err != nil {
		return 0, fmt.Errorf("%w: %w", errNoWorker, err)
	}
	return awaitStatus(ctx, reports)
}

// awaitStatus reads the worker's two reports: its process id, and then its exit status.
func awaitStatus(ctx context.Context, reports *os.File) (int, error) {
	numbers := make(chan int, 2)
	go func() {
		defer close(numbers)
		lines := bufio.NewReader(reports)
		for range cap(numbers) {
			var n int
			if _, err := fmt.Fscanln(lines, &n); err != nil {
				return
			}
			numbers <- n
		}
	}()
	worker, started := <-numbers
	if !started {
		return 0, errNoWorker
	}
	// Ctrl-C comes from a person who wants the run stopped. The other signals come from the daemon, and must not stop it.
	interrupts := make(chan os.Signal, 1)
	signal.Notify(interrupts, os.Interrupt)
	defer signal.Stop(interrupts)
	for stopped := ctx.Done(); ; {
		select {
		case status, reported := <-numbers:
			if !reported {
				return 0, errors.New("the run was killed. Run the same command again to finish it")
			}
			return status, nil
		case <-interrupts:
			_ = syscall.Kill(worker, syscall.SIGTERM)
		case <-stopped:
			if stopped = nil; !strings.Contains(context.Cause(ctx).Error(), os.Interrupt.String()) {
				return 0, ErrCallerStopped
			}
		}
	}
}
