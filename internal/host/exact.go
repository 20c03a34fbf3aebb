package host

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// ErrReplaced means that a path no longer leads to the file that was examined.
var ErrReplaced = errors.New("it was replaced after it was examined")

// Inode returns the number that tells a file from the others on its file system.
func Inode(info fs.FileInfo) uint64 {
	if stat, ok := info.Sys().(*syscall.Stat_t); ok {
		return stat.Ino
	}
	return 0
}

// HasOtherNames reports whether a regular file has hard links.
func HasOtherNames(info fs.FileInfo) bool {
	stat, ok := info.Sys().(*syscall.Stat_t)
	return ok && info.Mode().IsRegular() && stat.Nlink > 1
}

// Direct reports whether path exists and goes through no link.
func (h *Host) Direct(path string) bool {
	resolved, err := h.Resolve(path)
	return err == nil && resolved == filepath.Clean(path)
}

// OpenExact opens a file or a directory, and follows no link in any part of its path. The error is ErrReplaced when it
// meets a link, or a file with another inode. A change through the descriptor then reaches that file and no other,
// whatever the owner of a directory on the way does meanwhile.
func (h *Host) OpenExact(path string, inode uint64) (*os.File, error) {
	const flags = unix.O_RDONLY | unix.O_NOFOLLOW | unix.O_NONBLOCK | unix.O_NOCTTY | unix.O_CLOEXEC
	fd, err := unix.Open(cmp.Or(h.Root, "/"), flags&^unix.O_NOFOLLOW, 0)
	for name := range strings.SplitSeq(strings.Trim(filepath.Clean(path), "/"), "/") {
		if err != nil {
			break
		}
		dir := fd
		fd, err = unix.Openat(dir, name, flags, 0)
		_ = unix.Close(dir)
	}
	// Linux answers a link with ELOOP, and FreeBSD with EMLINK.
	if errors.Is(err, unix.ELOOP) || errors.Is(err, unix.EMLINK) || errors.Is(err, unix.ENOTDIR) {
		err = ErrReplaced
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	file := os.NewFile(uintptr(fd), path)
	if info, err := file.Stat(); err != nil || Inode(info) != inode {
		_ = file.Close()
		return nil, fmt.Errorf("%s: %w", path, cmp.Or(err, ErrReplaced))
	}
	return file, nil
}
