//go:build !linux

package fetch

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
)

// flushBehind writes nothing in the background on this system, because only Linux has syncfs. The function that it
// returns does all the work.
func flushBehind(_ context.Context, dir string) (flush func() error) {
	return func() error { return syncEach(dir) }
}

func syncEach(dir string) error {
	return filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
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
