package host

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/moby/sys/mountinfo"

	"github.com/saltup/saltup/internal/text"
)

// What is mounted inside a directory belongs to someone else, and lives
// elsewhere too. So RemoveAll, Move and Clone refuse a path that has a mount
// point in it, and Walk passes over one. Comparing devices would not do on Linux,
// where a bind mount of the same file system has the same device.

// MountError is the refusal to remove, move or copy a path that has mount points in it.
type MountError struct {
	Path string
	// Points are the mount points at or under Path, outermost first.
	Points []string
}

func (e *MountError) Error() string {
	where := "is a mount point"
	if !slices.Equal(e.Points, []string{e.Path}) {
		where = "has something mounted at " + text.List(e.Points, "and")
	}
	innermostFirst := slices.Clone(e.Points)
	slices.Reverse(innermostFirst)
	return fmt.Sprintf("%s %s, and saltup never removes, replaces or copies what is mounted. "+
		"Unmount it with `%s`, run the same command again, and mount it back if you still need it",
		e.Path, where, text.Command(append([]string{"umount"}, innermostFirst...)...))
}

// CheckUnmounted returns a *MountError if something is mounted at path or under
// it. It takes a path as the operating system sees it, and does not follow a link
// in its last element.
func CheckUnmounted(path string) error {
	if points := mountPoints(path); len(points) > 0 {
		return &MountError{Path: path, Points: points}
	}
	return nil
}

// RemoveAll is os.RemoveAll, but removes nothing if there is a mount point in path.
func RemoveAll(path string) error {
	if err := CheckUnmounted(path); err != nil {
		return err
	}
	return os.RemoveAll(path)
}

// Walk is filepath.WalkDir, but passes over whatever is mounted under top.
func Walk(top string, visit fs.WalkDirFunc) error {
	top = filepath.Clean(top)
	points := mountPoints(top)
	return filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case path == top || !slices.Contains(points, path):
			return visit(path, entry, err)
		case entry.IsDir():
			return fs.SkipDir
		}
		return nil
	})
}

// IsMountPoint reports whether something is mounted at path itself.
func IsMountPoint(path string) bool { return slices.Contains(mountPoints(path), filepath.Clean(path)) }

// mountPoints returns the mount points at or under path in order of name, spelt
// with path as their prefix.
func mountPoints(path string) []string {
	path = filepath.Clean(path)
	if _, err := os.Lstat(path); err != nil {
		return nil
	}
	points, err := listedMountPoints(path)
	// A chroot often has no /proc, and a FreeBSD jail is not told of its mounts.
	if err != nil || runtime.GOOS != "linux" {
		points = append(points, probedMountPoints(path)...)
	}
	slices.Sort(points)
	return slices.Compact(points)
}

// listedMountPoints reads the kernel's table, which needs no right to read the files.
func listedMountPoints(path string) ([]string, error) {
	parent, err := filepath.Abs(filepath.Dir(path))
	if err == nil {
		parent, err = filepath.EvalSymlinks(parent)
	}
	if err != nil {
		return nil, err
	}
	resolved := filepath.Join(parent, filepath.Base(path))
	mounts, err := mountinfo.GetMounts(mountinfo.PrefixFilter(resolved))
	var points []string
	for _, mount := range mounts {
		// The table also lists mounts that a later one, further up, has hidden.
		if point := filepath.Join(path, strings.TrimPrefix(mount.Mountpoint, resolved)); !surelyNotMounted(point) {
			points = append(points, point)
		}
	}
	return points, err
}

// probedMountPoints asks about each entry in turn.
func probedMountPoints(top string) (points []string) {
	_ = filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Type() == fs.ModeSymlink || !seemsMounted(path, entry) {
			return nil
		}
		if points = append(points, path); entry.IsDir() {
			return fs.SkipDir
		}
		return nil
	})
	return points
}
