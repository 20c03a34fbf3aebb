package host

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"
)

func surelyNotMounted(path string) bool {
	if info, err := os.Lstat(path); err != nil || info.Mode().Type() == fs.ModeSymlink {
		return errors.Is(err, fs.ErrNotExist)
	}
	mounted, sure, err := mountinfo.MountedFast(path)
	return !mounted && sure && err == nil
}

// seemsMounted needs no /proc.
func seemsMounted(path string, entry fs.DirEntry) bool {
	if mounted, sure, err := mountinfo.MountedFast(path); sure && err == nil {
		return mounted
	}
	// Before Linux 5.6 no call answers this. But rename(2) checks that its two
	// names are on one mount before it refuses "." as a name, so this changes nothing.
	return entry.IsDir() && errors.Is(unix.Rename(path+"/.", filepath.Dir(path)+"/."), unix.EXDEV)
}
