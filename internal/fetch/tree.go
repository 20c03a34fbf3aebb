package fetch

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// tree writes an archive's entries below one folder. No entry can land outside that folder, because each parent is
// first checked to be a real folder and not a link, and a folder is never replaced afterwards.
type tree struct {
	archive Archive
	root    *os.File
	fd      int
	// folders holds the paths that are known to be real folders.
	folders map[string]bool
	entries int
	buffer  []byte
}

func newTree(dir string, a Archive) (*tree, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	root, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	return &tree{archive: a, root: root, fd: int(root.Fd()), folders: map[string]bool{".": true}, buffer: make([]byte, chunkSize)}, nil
}

func (t *tree) close() { t.root.Close() }

// localName returns where an entry goes below the target: "." for the folders
// that strip drops, and false for a name that could leave the target.
func localName(name string, strip int) (string, bool) {
	parts := slices.DeleteFunc(strings.Split(name, "/"), func(part string) bool { return part == "" || part == "." })
	if strings.HasPrefix(name, "/") || strings.ContainsRune(name, 0) || slices.Contains(parts, "..") {
		return "", false
	}
	if len(parts) <= strip {
		return ".", true
	}
	return strings.Join(parts[strip:], "/"), true
}

func (t *tree) unsafe(format string, args ...any) error {
	return fail(Unsafe, "check where the archive came from",
		"refusing the unsafe archive %s: %s", t.archive.Name, fmt.Sprintf(format, args...))
}

func (t *tree) count() error {
	if t.entries++; t.entries > t.archive.limits.entries {
		return t.archive.tooLarge(fmt.Sprintf("has more than %d files", t.archive.limits.entries))
	}
	return nil
}

func (t *tree) add(header *tar.Header, content io.Reader) error {
	if err := t.count(); err != nil || header.Typeflag == tar.TypeXGlobalHeader {
		return err
	}
	name, ok := localName(header.Name, t.archive.Strip)
	switch {
	case len(header.Name) > unix.PathMax:
		return t.archive.tooLarge(fmt.Sprintf("has a name longer than %d bytes", unix.PathMax))
	case !ok:
		return t.unsafe("the path %q leads outside the target", header.Name)
	case name == "." && header.Typeflag == tar.TypeSymlink:
		return t.unsafe("its top folder %q is a link, which could lead outside the target", header.Name)
	case name == ".":
		return nil
	}
	if err := t.folder(path.Dir(name)); err != nil {
		return err
	}
	// The setuid, setgid and sticky bits are dropped, and only the owner may write.
	mode := uint32(header.Mode & 0o755)
	var err error
	switch header.Typeflag {
	case tar.TypeDir:
		if err = t.makeFolder(name); err == nil {
			err = unix.Fchmodat(t.fd, name, mode|0o700, 0)
		}
	case tar.TypeReg, tar.TypeGNUSparse, tar.TypeCont:
		err = t.file(name, mode|0o400, header, content)
	case tar.TypeSymlink:
		err = t.create(name, func() error { return unix.Symlinkat(header.Linkname, t.fd, name) })
	case tar.TypeLink:
		err = t.hardLink(name, header.Linkname)
	default:
		// Devices and pipes are left out.
	}
	return t.pathError(name, err)
}

func (t *tree) pathError(name string, err error) error {
	if errno, ok := err.(unix.Errno); ok { //nolint:errorlint // Only a bare errno lacks its path.
		return &fs.PathError{Op: "write", Path: path.Join(t.root.Name(), name), Err: errno}
	}
	return err
}

// kind returns the type bits of what is at name, or zero when nothing is.
func (t *tree) kind(name string) uint32 {
	var stat unix.Stat_t
	if unix.Fstatat(t.fd, name, &stat, unix.AT_SYMLINK_NOFOLLOW) != nil {
		return 0
	}
	return uint32(stat.Mode) & unix.S_IFMT //nolint:unconvert // Mode is narrower on FreeBSD.
}

// folder makes the parent folders that an entry needs. Each counts towards the limit on entries.
func (t *tree) folder(name string) error {
	if t.folders[name] {
		return nil
	}
	if err := t.folder(path.Dir(name)); err != nil {
		return err
	}
	if err := t.count(); err != nil {
		return err
	}
	return t.makeFolder(name)
}

// makeFolder makes name, or proves that it is a real folder.
func (t *tree) makeFolder(name string) error {
	err := unix.Mkdirat(t.fd, name, 0o755)
	if errors.Is(err, unix.EEXIST) {
		switch t.kind(name) {
		case unix.S_IFDIR:
			err = nil
		case unix.S_IFLNK:
			return t.throughLink(name)
		default:
			return t.unsafe("%q is both a file and a folder", name)
		}
	}
	if err == nil {
		err = unix.Fchmodat(t.fd, name, 0o755, 0)
	}
	t.folders[name] = err == nil
	return t.pathError(name, err)
}

func (t *tree) throughLink(name string) error {
	return t.unsafe("it writes through the symbolic link %q, which could lead outside the target", name)
}

// create runs call, which makes name and fails if name exists. In that case it removes the old file and tries again,
// since in a tar archive a later file replaces an earlier one.
func (t *tree) create(name string, call func() error) error {
	if err := call(); !errors.Is(err, unix.EEXIST) {
		return err
	}
	switch t.kind(name) {
	case unix.S_IFLNK:
		return t.throughLink(name)
	case unix.S_IFDIR:
		return t.unsafe("%q is both a file and a folder", name)
	}
	if err := unix.Unlinkat(t.fd, name, 0); err != nil {
		return err
	}
	return call()
}

func (t *tree) hardLink(name, linkname string) error {
	target, ok := localName(linkname, t.archive.Strip)
	if !ok || !t.folders[path.Dir(target)] || t.kind(target) == 0 || t.folders[target] {
		return t.unsafe("the hard link %q leads to %q, which is outside the archive", name, linkname)
	}
	if target == name {
		return nil
	}
	// With no flags, linkat never follows a symbolic link.
	return t.create(name, func() error { return unix.Linkat(t.fd, target, t.fd, name, 0) })
}

// file writes a regular file with bare system calls: package os makes twice as many.
func (t *tree) file(name string, mode uint32, header *tar.Header, content io.Reader) error {
	var fd int
	err := t.create(name, func() (err error) {
		fd, err = unix.Openat(t.fd, name, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, mode)
		return err
	})
	if err != nil {
		return err
	}
	if err = t.copy(fd, content, header.Size); err == nil {
		err = unix.Fchmod(fd, mode)
	}
	if closed := unix.Close(fd); err == nil {
		err = closed
	}
	if err != nil {
		return err
	}
	// The file keeps its time from the archive, because Python trusts a .pyc only while its source has the time
	// recorded in it.
	when, err := unix.TimeToTimespec(header.ModTime)
	if err != nil {
		return nil // A time that this system cannot store is not worth failing for.
	}
	return unix.UtimesNanoAt(t.fd, name, []unix.Timespec{when, when}, unix.AT_SYMLINK_NOFOLLOW)
}

func (t *tree) copy(fd int, content io.Reader, size int64) error {
	for size > 0 {
		chunk := t.buffer[:min(size, chunkSize)]
		if _, err := io.ReadFull(content, chunk); err != nil {
			return t.archive.damaged(err)
		}
		size -= int64(len(chunk))
		for len(chunk) > 0 {
			n, err := unix.Write(fd, chunk)
			if err != nil && !errors.Is(err, unix.EINTR) {
				return err
			}
			chunk = chunk[max(n, 0):]
		}
	}
	return nil
}
