package mirror

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/plan"
	"github.com/saltup/saltup/internal/repo"
)

// The mirror keeps its own working files in one hidden folder. No machine that installs from it needs them.
const (
	workPath = ".saltup"
	lockPath = workPath + "/lock"
	// partialPath holds downloads until they are whole and checked, and indexes until they are complete.
	partialPath = workPath + "/partial"
	// runtimesPath remembers what was read from each build about its Python.
	runtimesPath = workPath + "/runtimes"
)

// folder is the mirror on disk. Its methods take paths relative to its top, with slashes.
type folder struct {
	dir  string
	lock *os.File
	// created is set when this run has made dir.
	created bool
	// changed is set once anything that the mirror serves has been written.
	changed bool
	// whole remembers the files that were found to have their digest, since reading one takes a while.
	whole map[repo.File]bool
}

func newFolder(dir string) *folder { return &folder{dir: dir, whole: map[repo.File]bool{}} }

func (f *folder) name(path string) string { return filepath.Join(f.dir, filepath.FromSlash(path)) }

func (f *folder) exists(path string) bool {
	_, err := os.Lstat(f.name(path))
	return err == nil
}

// checkOwnership refuses a folder in which the mirror would replace indexes that something else has made.
func (f *folder) checkOwnership() error {
	if info, err := os.Stat(f.dir); err == nil && !info.IsDir() {
		return fmt.Errorf("%s is a file: name a folder for the mirror", f.dir)
	}
	if f.exists(repo.ManifestPath) || f.exists(lockPath) {
		return nil
	}
	for _, top := range []string{repo.OnedirsPath, repo.DebsPath, repo.RPMsPath, repo.KeyPath, wheelsPath} {
		if f.exists(top) {
			return fmt.Errorf("%s was not made by saltup, which would replace its indexes. Name another folder", f.name(top))
		}
	}
	return nil
}

// open makes the folder, and keeps other runs out of it until close.
func (f *folder) open(ctx context.Context, notify func(string)) error {
	for f.lock == nil {
		f.created = !f.exists("")
		if err := os.MkdirAll(f.name(workPath), 0o755); err != nil {
			return fmt.Errorf("cannot make the mirror's folder: %w", err)
		}
		// The lock is readable, so that any user can copy the whole folder.
		lock, err := os.OpenFile(f.name(lockPath), os.O_RDWR|os.O_CREATE, 0o644)
		if err != nil {
			return fmt.Errorf("cannot write to the mirror's folder: %w", err)
		}
		if err := plan.Acquire(ctx, lock, notify); err != nil {
			_ = lock.Close()
			return err
		}
		// The run that held the lock has removed it, if that run copied nothing.
		held, _ := lock.Stat()
		if named, err := os.Stat(lock.Name()); err == nil && os.SameFile(held, named) {
			f.lock = lock
		} else {
			_ = lock.Close()
		}
	}
	return nil
}

// close releases the lock. A folder that this run has made and left empty goes too.
func (f *folder) close() {
	if f.lock == nil {
		return
	}
	_ = os.Remove(f.name(partialPath))
	if work, _ := os.ReadDir(f.name(workPath)); f.created && !f.changed && len(work) == 1 {
		for _, path := range []string{lockPath, workPath, ""} {
			_ = os.Remove(f.name(path))
		}
	}
	_ = f.lock.Close()
	f.lock = nil
}

// readManifest returns an empty manifest for a new mirror.
func (f *folder) readManifest() (*repo.Manifest, error) {
	data, err := os.ReadFile(f.name(repo.ManifestPath))
	if errors.Is(err, fs.ErrNotExist) {
		return &repo.Manifest{Format: repo.ManifestFormat}, nil
	} else if err != nil {
		return nil, err
	}
	m, err := repo.ParseManifest(data)
	if err == nil {
		err = checkManifest(m)
	}
	if err != nil {
		return nil, fmt.Errorf("%s %w. Move it away and name every release again: files that are whole are not fetched twice",
			f.name(repo.ManifestPath), err)
	}
	return m, nil
}

func checkManifest(m *repo.Manifest) error {
	files := slices.Clone(m.Wheels)
	for _, b := range m.Builds {
		if files = append(files, b.Files...); len(b.Files) == 0 || b.Release().IsZero() || machineNames[b.Arch] == "" {
			return errors.New("is damaged: it lists an incomplete build")
		}
	}
	for _, file := range files {
		if err := checkListing(file, path.Dir(file.Path)); err != nil {
			return fmt.Errorf("is damaged: %w", err)
		}
	}
	if err := (&Request{Dir: "/", Asked: m.Asked}).normalize(); err != nil {
		return fmt.Errorf("is damaged: %w", err)
	}
	return nil
}

// holds reports whether the mirror has a file, with the right digest.
func (f *folder) holds(file repo.File) bool {
	if _, known := f.whole[file]; !known {
		f.whole[file] = file.Digest != "" && checkFile(f.name(file.Path), file) == nil
	}
	return f.whole[file]
}

// lacking returns those of the files that the mirror does not hold.
func (f *folder) lacking(files []repo.File) []repo.File {
	return slices.DeleteFunc(slices.Clone(files), f.holds)
}

// page is a small file that the mirror writes from memory, such as an index.
type page struct {
	path    string
	content []byte
}

// shows reports whether the mirror has these pages already.
func (f *folder) shows(pages ...page) bool {
	return !slices.ContainsFunc(pages, func(p page) bool {
		now, err := os.ReadFile(f.name(p.path))
		return err != nil || !bytes.Equal(now, p.content)
	})
}

// write replaces each page that differs, whole or not at all, in the given order.
func (f *folder) write(pages ...page) error {
	for _, p := range pages {
		if f.shows(p) {
			continue
		}
		f.changed = true
		if err := writeFile(f.name(p.path), p.content); err != nil {
			return err
		}
	}
	return nil
}

func writeFile(name string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		return err
	}
	return host.Replace(name, content, 0o644)
}

// place moves a checked download to where the mirror serves it.
func (f *folder) place(download string, file repo.File) error {
	f.changed = true
	if err := move(download, f.name(file.Path)); err != nil {
		return err
	}
	f.whole[file] = true
	return nil
}

func move(from, to string) error {
	if err := os.MkdirAll(filepath.Dir(to), 0o755); err != nil {
		return err
	}
	defer host.SyncDir(filepath.Dir(to))
	return os.Rename(from, to)
}

// replaceTree puts the folder staged in the place of the one at path, so that a reader never sees a mix of the two.
// Where the file system cannot exchange two names, path is absent for a moment, and a run that is killed then leaves
// it absent until the next one.
func (f *folder) replaceTree(staged, path string) error {
	f.changed = true
	live, aside := f.name(path), staged+".old"
	if f.exists(path) && host.Exchange(staged, live) == nil {
		host.SyncDir(filepath.Dir(live))
		return nil
	}
	if err := host.RemoveAll(aside); err != nil {
		return err
	}
	if err := os.Rename(live, aside); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return move(staged, live)
}
