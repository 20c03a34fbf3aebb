//go:build !linux

package host

import (
	"errors"
	"io/fs"
	"os"

	"github.com/moby/sys/mountinfo"
)

func surelyNotMounted(path string) bool {
	_, err := os.Lstat(path)
	return errors.Is(err, fs.ErrNotExist)
}

// seemsMounted compares devices: on FreeBSD even a nullfs mount has its own.
func seemsMounted(path string, _ fs.DirEntry) bool {
	mounted, err := mountinfo.Mounted(path)
	return mounted && err == nil
}
