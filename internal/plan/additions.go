package plan

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/saltup/saltup/internal/host"
)

// KeepAdditions copies into BackupDir the files that were added to one of
// saltup's trees, or edited in it, since it went live. Call it before the tree
// is replaced or removed. Names that match a pattern in skip are passed over.
func (tx *Tx) KeepAdditions(tree string, skip ...string) error {
	mark, err := tx.h.Stat(filepath.Join(tree, markerName))
	if err != nil {
		return nil // Someone else's tree is kept whole.
	}
	top, backup := tx.h.Path(tree), ""
	err = fs.WalkDir(os.DirFS(top), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		skipped := slices.ContainsFunc(skip, func(pattern string) bool {
			matches, _ := filepath.Match(pattern, entry.Name())
			return matches
		})
		if skipped && entry.IsDir() {
			return fs.SkipDir
		}
		if info, err := entry.Info(); err != nil || skipped || !info.Mode().IsRegular() || !info.ModTime().After(mark.ModTime()) {
			return nil
		}
		if backup == "" {
			if backup, err = tx.backupPath(tree); err != nil {
				return err
			}
			tx.kept = append(tx.kept, fmt.Sprintf("What was added to or edited in %s is kept in %s", tree, backup))
		}
		kept := tx.h.LinkPath(filepath.Join(backup, name))
		if err := os.MkdirAll(filepath.Dir(kept), 0o700); err != nil {
			return err
		}
		return host.Clone(filepath.Join(top, name), kept)
	})
	if err != nil {
		return fmt.Errorf("cannot keep what was added to %s: %w", tree, err)
	}
	return nil
}
