package plan

import (
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/saltup/saltup/internal/host"
)

// SetAside moves a file or a directory into BackupDir, and returns where it
// went. Moving it back restores it.
func (tx *Tx) SetAside(path string) (string, error) {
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

// backupPath returns a free name, BackupDir/TIME/PATH, and makes its directory.
func (tx *Tx) backupPath(path string) (string, error) {
	stamp := time.Now().UTC().Format("20060102T150405Z")
	backup := filepath.Join(BackupDir, stamp, path)
	for n := 2; tx.h.Occupied(backup); n++ {
		backup = filepath.Join(BackupDir, fmt.Sprintf("%s-%d", stamp, n), path)
	}
	// Private, since a backup may hold keys.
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

// release deletes the previous file or tree of a change that is final, or moves
// it into BackupDir when saltup did not make it.
func (tx *Tx) release(r record) error {
	if r.Kind != fileRecord && r.Kind != treeRecord {
		return nil
	}
	if r.Kind == treeRecord && !r.switched(tx.h) {
		return r.undoTree(tx.h)
	}
	_ = os.Remove(host.TempName(tx.h.LinkPath(r.Path)))
	old := r.Old
	if r.Kind == treeRecord {
		old = r.previousTree(tx.h)
	}
	if old == "" || !tx.h.Occupied(old) {
		return nil
	}
	if !r.Keep {
		return os.RemoveAll(tx.h.LinkPath(old))
	}
	backup, err := tx.backupPath(r.Path)
	if err == nil {
		err = host.Move(tx.h.LinkPath(old), tx.h.LinkPath(backup))
	}
	if err == nil {
		tx.kept = append(tx.kept, fmt.Sprintf("The previous %s is kept as %s", r.Path, backup))
	}
	return err
}
