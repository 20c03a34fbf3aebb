package fetch

import (
	"context"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// flushBehind starts writing dir's files to the disk while the archive is still being unpacked. The function that it
// returns waits until all of dir is on the disk, and by then little is left to write. It uses syncfs, which costs far
// less than an fsync for each of thousands of files.
func flushBehind(ctx context.Context, dir string) (flush func() error) {
	last, result := make(chan struct{}), make(chan error, 1)
	// syncfs reports only the write errors that happened after its descriptor was opened, so the descriptor is opened
	// first.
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
