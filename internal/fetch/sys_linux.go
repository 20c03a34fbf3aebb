package fetch

import (
	"context"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// flushBehind keeps the disk writing while the archive is still being read, so
// that little is left for flush, which returns once all of dir is durable. One
// syncfs costs far less than an fsync for each of thousands of files.
func flushBehind(ctx context.Context, dir string) (flush func() error) {
	last, result := make(chan struct{}), make(chan error, 1)
	// A descriptor hears of the write errors since it was opened.
	file, err := os.Open(dir)
	go func() {
		defer file.Close()
		for finished := false; err == nil && !finished; {
			select {
			case <-ctx.Done():
				err = context.Cause(ctx)
				continue
			case <-last:
				finished = true
			case <-time.After(500 * time.Millisecond):
			}
			err = os.NewSyscallError("syncfs", unix.Syncfs(int(file.Fd())))
		}
		result <- err
	}()
	return func() error {
		close(last)
		return <-result
	}
}

// widen lets a pipe hold a megabyte, so that its two ends seldom wait for each other.
func widen(pipe *os.File) {
	if raw, err := pipe.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { _, _ = unix.FcntlInt(fd, unix.F_SETPIPE_SZ, 1<<20) })
	}
}
