package fetch

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"
)

// xzCommand prepares the host's xz as a filter between two pipes, which package host cannot do. If saltup dies, those
// pipes close, and xz ends too.
func xzCommand(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	// xz gets no XZ_OPT from the environment, and its own process group keeps the terminal's Ctrl-C away from it.
	cmd.Env = []string{"LC_ALL=C"}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return cmd
}

// isXZUtils reports whether program runs and takes our options, as BusyBox's xz does not.
func isXZUtils(ctx context.Context, program string) bool {
	if program == "" {
		return false
	}
	version, err := xzCommand(ctx, program, "--version").Output()
	return err == nil && bytes.Contains(version, []byte("XZ Utils"))
}

func (a Archive) decodeWithProgram(ctx context.Context, packed io.Reader) io.Reader {
	plain, stdout, err := os.Pipe()
	if err != nil {
		return a.decodeBuiltIn(ctx, packed)
	}
	defer stdout.Close()
	widen(plain)
	var stderr bytes.Buffer
	cmd := xzCommand(ctx, a.XZ, "--decompress", "--stdout", "--threads=1")
	cmd.Stdin, cmd.Stdout, cmd.Stderr = packed, stdout, &stderr
	if cmd.Start() != nil {
		plain.Close()
		return a.decodeBuiltIn(ctx, packed)
	}
	exit := make(chan error, 1)
	go func() { exit <- cmd.Wait() }()
	forget := context.AfterFunc(ctx, func() { plain.Close() })
	drained := false
	return readerFunc(func(p []byte) (int, error) {
		// xz writes 8 KiB at a time. Letting the pipe fill a little, rather than
		// waking for each, halves the time spent in the kernel.
		if drained {
			time.Sleep(2 * time.Millisecond)
		}
		n, err := plain.Read(p)
		drained = n < min(len(p), 32<<10)
		if err != io.EOF {
			return n, err
		}
		forget()
		plain.Close()
		if err := <-exit; err != nil {
			if complaint := strings.TrimSpace(stderr.String()); complaint != "" {
				return 0, errors.New(strings.ReplaceAll(complaint, "(stdin): ", ""))
			}
			return 0, fmt.Errorf("%s: %w", a.XZ, err)
		}
		return 0, io.EOF
	})
}
