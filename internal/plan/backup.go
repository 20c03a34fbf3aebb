package plan

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/saltup/saltup/internal/host"
)

// SetAside moves a file or a directory into BackupDir, and returns where it
// went. Moving it back restores it.
func (tx *Tx) SetAside(path string) (string, error) {
	if err := host.CheckUnmounted(tx.h.LinkPath(path)); err != nil {
		return "", err
	}
	backup, err := tx.backupPath(path)
	if err != nil {
		return "", err
	}
	if err := tx.log(record{Kind: asideRecord, Path: path, Old: backup}); err != nil {
		return "", err
	}
	if err := host.Move(tx.h.LinkPath(path), tx.h.LinkPath(backup)); err != nil {
		return "", fmt.Errorf("cannot move %s to %s: %w", path, backup, err)
	}
	return backup, nil
}

// CloneInto puts a copy of a directory in the place of one that is absent or empty. An undo leaves the copy, so this
// belongs in an Irreversible step.
func (tx *Tx) CloneInto(from, to string) error {
	whole := host.TempName(tx.h.LinkPath(to))
	err := host.RemoveAll(whole)
	if err == nil {
		err = host.Clone(tx.h.LinkPath(from), whole)
	}
	if err == nil {
		err = syscall.Rename(whole, tx.h.LinkPath(to))
	}
	if err != nil {
		return fmt.Errorf("cannot copy %s to %s: %w", from, to, err)
	}
	return nil
}

// KeepCopies copies files into BackupDir, before a program that saltup does not control overwrites them. It passes
// over a path that does not exist.
func (tx *Tx) KeepCopies(paths ...string) error {
	paths = slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return !tx.h.Occupied(path) })
	if len(paths) == 0 {
		return nil
	}
	top := filepath.Dir(paths[0])
	for _, path := range paths {
		for top != "/" && !strings.HasPrefix(path, top+"/") {
			top = filepath.Dir(top)
		}
	}
	names := make([]string, len(paths))
	for i, path := range paths {
		names[i] = strings.TrimPrefix(path, top)
	}
	if err := tx.keepEntries(tx.h.Path(top), names, top); err != nil {
		return fmt.Errorf("cannot keep a copy of what was edited in %s: %w", top, err)
	}
	return nil
}

// backupPath returns a free name, BackupDir/TIME/PATH, and makes its directory.
func (tx *Tx) backupPath(path string) (string, error) {
	stamp := time.Now().UTC().Format("20060102T150405Z")
	backup := filepath.Join(BackupDir, stamp, path)
	for n := 2; tx.h.Occupied(backup); n++ {
		backup = filepath.Join(BackupDir, fmt.Sprintf("%s-%d", stamp, n), path)
	}
	// The directory is private, because a backup may hold keys.
	return backup, os.MkdirAll(tx.h.Path(filepath.Dir(backup)), 0o700)
}

func (r record) undoAside(h *host.Host) error {
	if !h.Occupied(r.Old) {
		return nil
	}
	if h.Occupied(r.Path) {
		return fmt.Errorf("something else has its name, and it stays in %s", r.Old)
	}
	return host.Move(h.LinkPath(r.Old), h.LinkPath(r.Path))
}

// release is called once a change is final. It deletes the previous file or tree that was
// kept for an undo, or moves that into BackupDir if saltup had not made it.
func (tx *Tx) release(r record) error {
	switch r.Kind {
	case treeRecord:
		return tx.releaseTree(r)
	case snapshotRecord:
		return r.dropSnapshot(tx.h)
	case fileRecord:
		_ = os.Remove(host.TempName(tx.h.LinkPath(r.Path)))
		switch {
		case r.Old == "" || !tx.h.Occupied(r.Old):
		case r.Keep:
			return tx.keepWhole(r.Old, r.Path)
		default:
			return os.Remove(tx.h.LinkPath(r.Old))
		}
	}
	return nil
}

// keepWhole moves old, which used to be at path, into BackupDir.
func (tx *Tx) keepWhole(old, path string) error { return tx.backUp(host.Move, old, path) }

// keepCopyOfWhole is keepWhole for a tree that must also stay where it is.
func (tx *Tx) keepCopyOfWhole(old, path string) error { return tx.backUp(host.Clone, old, path) }

func (tx *Tx) backUp(transfer func(from, to string) error, old, path string) error {
	backup, err := tx.backupPath(path)
	if err == nil {
		err = transfer(tx.h.LinkPath(old), tx.h.LinkPath(backup))
	}
	if err == nil {
		tx.kept = append(tx.kept, fmt.Sprintf("The previous %s is kept as %s", path, backup))
	}
	return err
}
