//go:build !linux

package fetch

import (
	"io/fs"
	"os"
	"path/filepath"
)

// syncTree flushes each file and folder: only Linux has syncfs.
func syncTree(dir *os.File) error {
	return filepath.WalkDir(dir.Name(), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Type() == fs.ModeSymlink {
			return err
		}
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer file.Close()
		return file.Sync()
	})
}

// widen does nothing where a pipe's size cannot be set.
func widen(*os.File) {}
