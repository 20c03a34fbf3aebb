package host

import (
	"fmt"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// FileSystem is what the kernel says of a mounted file system.
type FileSystem struct {
	// Size, Free and Available are in bytes. Available leaves out what is reserved for root. Size is 0 if it is not counted.
	Size, Free, Available int64
	// Inodes is 0 on a file system that has no fixed number of them.
	Inodes, FreeInodes int64
	ReadOnly           bool
}

// readOnlyFlag is ST_RDONLY on Linux, and MNT_RDONLY on FreeBSD.
const readOnlyFlag = 1

// FileSystemOf describes the file system that holds a path.
func (h *Host) FileSystemOf(path string) (FileSystem, error) {
	var stat unix.Statfs_t
	if err := unix.Statfs(h.Path(path), &stat); err != nil {
		return FileSystem{}, fmt.Errorf("cannot ask about the file system of %s: %w", path, err)
	}
	block := count(stat.Bsize)
	return FileSystem{
		Size: count(stat.Blocks) * block, Free: count(stat.Bfree) * block, Available: count(stat.Bavail) * block,
		Inodes: count(stat.Files), FreeInodes: count(stat.Ffree), ReadOnly: stat.Flags&readOnlyFlag != 0,
	}, nil
}

// count converts a field whose type differs between systems. On FreeBSD it is negative once root has used its reserve.
func count[T int32 | uint32 | int64 | uint64](n T) int64 { return max(int64(n), 0) }

// MountPointOf returns where the file system that holds a path is mounted. It needs no table of mounts, and so tells a
// bind mount from its surroundings only if one of the two is read-only.
func (h *Host) MountPointOf(path string) string {
	identity := func(path string) string {
		var stat unix.Stat_t
		_ = unix.Stat(h.Path(path), &stat)
		system, _ := h.FileSystemOf(path)
		return fmt.Sprint(stat.Dev, system.ReadOnly)
	}
	if resolved, err := h.Resolve(path); err == nil {
		path = resolved
	}
	for filepath.Dir(path) != path && identity(filepath.Dir(path)) == identity(path) {
		path = filepath.Dir(path)
	}
	return path
}
