package fetch

import (
	"os"

	"golang.org/x/sys/unix"
)

// syncTree flushes the file system that holds dir, which costs far less than an
// fsync for each of thousands of files.
func syncTree(dir *os.File) error {
	return os.NewSyscallError("syncfs", unix.Syncfs(int(dir.Fd())))
}

// widen lets a pipe hold a megabyte, so that its two ends seldom wait for each other.
func widen(pipe *os.File) {
	if raw, err := pipe.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { _, _ = unix.FcntlInt(fd, unix.F_SETPIPE_SZ, 1<<20) })
	}
}
