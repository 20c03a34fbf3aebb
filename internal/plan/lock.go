package plan

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/saltup/saltup/internal/host"
)

// lockWait is long enough for a short run to end, and short enough that a
// script learns of a stuck one.
const lockWait = 20 * time.Second

// lock keeps other runs out until the returned file is closed. The kernel
// drops it when the process dies, so it is never stale.
func lock(ctx context.Context, h *host.Host, notify func(string)) (*os.File, error) {
	for _, dir := range missingDirs(h, StateDir) {
		if err := makeDir(h.Path(dir), 0o755); err != nil {
			return nil, fmt.Errorf("cannot make saltup's state directory: %w", err)
		}
	}
	// The file is private, because otherwise any user could hold the lock.
	file, err := os.OpenFile(h.Path(lockPath), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, fmt.Errorf("cannot open saltup's lock: %w", err)
	}
	if err := Acquire(ctx, file, notify); err != nil {
		_ = file.Close()
		return nil, err
	}
	return file, nil
}

// Acquire locks an open file until it is closed. It waits a short while for another run that holds it.
func Acquire(ctx context.Context, file *os.File, notify func(string)) error {
	deadline := time.After(lockWait)
	for first := true; ; first = false {
		err := unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB)
		if err == nil {
			// The process ID is written only so that a run which waits can name this one.
			_, _ = file.WriteAt(fmt.Appendf(nil, "%-10d\n", os.Getpid()), 0)
		}
		if !errors.Is(err, unix.EWOULDBLOCK) {
			return os.NewSyscallError("flock "+file.Name(), err)
		}
		if first {
			notify("Waiting for " + holder(file) + " to finish")
		}
		select {
		case <-ctx.Done():
			return interrupted(ctx)
		case <-deadline:
			return fmt.Errorf("%s is running and holds the lock %s. Run this again when it has finished", holder(file), file.Name())
		case <-time.After(100 * time.Millisecond):
		}
	}
}

func holder(file *os.File) string {
	content := make([]byte, 10)
	n, _ := file.ReadAt(content, 0)
	if pid, err := strconv.Atoi(strings.TrimSpace(string(content[:n]))); err == nil {
		return fmt.Sprintf("another saltup (process %d)", pid)
	}
	return "another saltup"
}

// missingDirs returns the directories to make so that dir exists, top first.
func missingDirs(h *host.Host, dir string) []string {
	if dir == "/" || h.Exists(dir) {
		return nil
	}
	return append(missingDirs(h, filepath.Dir(dir)), dir)
}

// makeDir makes a directory with exactly this mode, whatever the umask is.
func makeDir(path string, mode os.FileMode) error {
	if err := os.Mkdir(path, mode); err != nil && !errors.Is(err, os.ErrExist) {
		return err
	}
	return os.Chmod(path, mode)
}
