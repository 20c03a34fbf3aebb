package plan

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/saltup/saltup/internal/host"
)

// keepAdditions copies into BackupDir whatever in a tree does not match the tree's record.
// The tree used to be at path, and is about to be deleted. A file that the tree now at
// path also has, such as a library that was carried over, needs no copy.
func (tx *Tx) keepAdditions(tree, path string) error {
	return tx.keepAdditionsWhere(tree, path, func(string, fs.DirEntry) bool { return true })
}

// keepAdditionsWhere is keepAdditions for only some of the tree's entries.
func (tx *Tx) keepAdditionsWhere(tree, path string, counts func(file string, entry fs.DirEntry) bool) error {
	top := tx.h.LinkPath(tree)
	if err := host.CheckUnmounted(top); err != nil {
		return err
	}
	recorded, summaries := readContents(top), newSummariser()
	var added []string
	err := walkNames(top, func(name string, entry fs.DirEntry) error {
		file := filepath.Join(top, name)
		if name == markerName || name == contentsName || name == retainedName || IsBytecode(name, entry) || !counts(file, entry) {
			return nil
		}
		if recorded[name] != "" {
			if now, err := summaries.of(file, entry.Type()); err == nil && now == recorded[name] {
				return nil
			}
		}
		if !slices.ContainsFunc(tx.placesOf(filepath.Join(path, name)), func(place string) bool { return summaries.same(file, place) }) {
			added = append(added, name)
		}
		return nil
	})
	if err == nil {
		err = tx.keepEntries(top, added, path)
	}
	if err != nil {
		return fmt.Errorf("cannot keep what was added to %s: %w", path, err)
	}
	return nil
}

// placesOf returns where the file at path may be now: still there, or inside something that this run has set aside.
func (tx *Tx) placesOf(path string) []string {
	places := []string{tx.h.LinkPath(path)}
	for _, r := range tx.journal.Records {
		if rest, ok := strings.CutPrefix(path+"/", r.Path+"/"); ok && r.Kind == asideRecord {
			places = append(places, tx.h.LinkPath(filepath.Join(r.Old, rest)))
		}
	}
	return places
}

// keepEntries copies entries of top, each directory before what is in it, into a new backup of path.
func (tx *Tx) keepEntries(top string, names []string, path string) error {
	if len(names) == 0 {
		return nil
	}
	backup, err := tx.backupPath(path)
	if err != nil {
		return err
	}
	for _, name := range names {
		kept := filepath.Join(tx.h.LinkPath(backup), name)
		if err := os.MkdirAll(filepath.Dir(kept), 0o700); err != nil {
			return err
		}
		if err := host.CloneEntry(filepath.Join(top, name), kept); err != nil {
			return err
		}
	}
	// The copies must be on disk before the originals go.
	unix.Sync()
	tx.kept = append(tx.kept, fmt.Sprintf("What was added to or edited in %s is kept in %s", path, backup))
	return nil
}
