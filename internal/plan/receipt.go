package plan

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"

	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/lists"
)

// Where saltup keeps its state. docs/architecture.md describes the formats.
const (
	StateDir    = "/var/lib/saltup"
	BackupDir   = StateDir + "/backups"
	receiptPath = StateDir + "/receipt.json"
	journalPath = StateDir + "/journal.json"
	lockPath    = StateDir + "/lock"

	format         = 1
	stateSizeLimit = 16 << 20
)

// Receipt is what saltup has put on a machine. Anyone may read it, so it holds
// no secret.
type Receipt struct {
	Format int `json:"format"`
	// Files maps each file and link to its fingerprint when it was written.
	Files map[string]string `json:"files,omitempty"`
	Dirs  []string          `json:"dirs,omitempty"`
	Trees []string          `json:"trees,omitempty"`
	// Retained are trees that were replaced, and are kept for a later run to bring back.
	Retained []string `json:"retained,omitempty"`
	// Packages are those that saltup installed, and the user had not.
	Packages []string `json:"packages,omitempty"`
	// Pending names work that a change has made necessary, such as a restart.
	Pending []string `json:"pending,omitempty"`
	// Install is the Record of the last plan that had one. The engine does not look into it.
	Install json.RawMessage `json:"install,omitempty"`

	// unfinished marks a receipt that was read from the journal of a run in progress.
	unfinished bool
	// notes are those of that run: see Tx.Note.
	notes []string
}

// Noted reports whether an unfinished run has left this note.
func (r *Receipt) Noted(note string) bool { return slices.Contains(r.notes, note) }

// NotesWith returns the rest of each note of an unfinished run that starts with a prefix.
func (r *Receipt) NotesWith(prefix string) []string { return lists.Unprefixed(prefix, r.notes) }

// ReadReceipt returns the receipt, with what an unfinished run has added. It is
// empty where saltup has changed nothing.
func ReadReceipt(h *host.Host) (*Receipt, error) {
	j, err := readJournal(h)
	if err != nil {
		return nil, err
	}
	if j != nil && j.State != undoing {
		if j.Receipt.unfinished = true; j.State == running {
			j.Receipt.notes = j.Notes
		}
		return j.Receipt, nil
	}
	return readStoredReceipt(h)
}

// ReadSettledReceipt returns the receipt without the changes that an unfinished run may still undo.
func ReadSettledReceipt(h *host.Host) (*Receipt, error) {
	if j, _ := readJournal(h); j != nil && j.State == committing {
		return j.Receipt, nil
	}
	return readStoredReceipt(h)
}

func readStoredReceipt(h *host.Host) (*Receipt, error) {
	r := &Receipt{Format: format}
	data, err := readState(h, receiptPath)
	if data == nil || err != nil {
		return r, err
	}
	if err = json.Unmarshal(data, r); err == nil {
		err = r.validate()
	}
	if err != nil {
		return nil, damaged(receiptPath, err)
	}
	return r, nil
}

func (r *Receipt) validate() error {
	return checkPaths(slices.Concat(r.paths(), r.Dirs, r.Trees, r.Retained)...)
}

func checkPaths(paths ...string) error {
	for _, path := range paths {
		if !filepath.IsAbs(path) || filepath.Clean(path) != path || path == "/" {
			return fmt.Errorf("%q is not a path that saltup writes", path)
		}
	}
	return nil
}

// Made reports whether path is still exactly as saltup wrote it.
func (r *Receipt) Made(h *host.Host, path string) bool {
	return r.Files[path] != "" && r.Files[path] == fingerprint(h.LinkPath(path))
}

// Edited reports whether saltup wrote path and someone has changed it since.
func (r *Receipt) Edited(h *host.Host, path string) bool {
	return r.Files[path] != "" && h.Occupied(path) && !r.Made(h, path)
}

// Wrote reports whether data is what saltup last wrote to path.
func (r *Receipt) Wrote(path string, data []byte) bool { return r.Files[path] == digest(data) }

// enter puts a file on the receipt, or takes it off, after the file has been changed.
func (r *Receipt) enter(change record) {
	if change.New == "" || change.Users {
		delete(r.Files, change.Path)
		return
	}
	if r.Files == nil {
		r.Files = map[string]string{}
	}
	r.Files[change.Path] = change.New
}

func (r *Receipt) encode() []byte {
	data, _ := json.MarshalIndent(r, "", "  ") // Encoding strings and checked JSON cannot fail.
	return append(data, '\n')
}

func (r *Receipt) equal(other *Receipt) bool { return bytes.Equal(r.encode(), other.encode()) }

// readState returns the contents of a state file in this release's format, or
// nil when there is none.
func readState(h *host.Host, path string) ([]byte, error) {
	file, err := h.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("cannot read saltup's state: %w", err)
	}
	defer func() { _ = file.Close() }()
	data, err := io.ReadAll(io.LimitReader(file, stateSizeLimit))
	if err != nil {
		return nil, fmt.Errorf("cannot read saltup's state: %w", err)
	}
	return data, checkFormat(path, data)
}

func checkFormat(path string, data []byte) error {
	var header struct {
		Format int `json:"format"`
	}
	switch err := json.Unmarshal(data, &header); {
	case err != nil:
		return damaged(path, err)
	case header.Format > format:
		return fmt.Errorf("%s has format %d, from a newer saltup; this one reads format %d. Upgrade saltup and run it again",
			path, header.Format, format)
	case header.Format < 1:
		return damaged(path, errors.New("it names no format"))
	}
	return nil
}

func damaged(path string, cause error) error {
	return fmt.Errorf("%s is damaged (%w), and saltup does not guess at it. Restore it, or move it away and run the command again: "+
		"saltup then adopts the Salt that it finds", path, cause)
}

func (r *Receipt) paths() []string { return slices.Sorted(maps.Keys(r.Files)) }
