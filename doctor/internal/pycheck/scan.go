package pycheck

import (
	"encoding/binary"
	"errors"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/python"
	"github.com/saltup/saltup/internal/record"
)

// This file compares files with their records. Reading every file would take longer than the program's own start. So a
// file is read only when a cheap sign calls for it: it has another size, it was written after its record, or an import
// has failed.

const (
	// deleted is the size of a file that is not there.
	deleted = -1
	// slack is how far apart the times of two files may be that one tool wrote together.
	slack = time.Second
)

// suspect is a file that is not as its record has it.
type suspect struct {
	record.File
	// size is the one that it has now, and pkg is the system's package that it belongs to, or "".
	size int64
	pkg  string
}

// scan is what a comparison of files with their records found.
type scan struct {
	changed []suspect
	// private are the files and directories that not everyone can read.
	private []string
	// bytecode are the .pyc files that may be damaged.
	bytecode []string
	// recorded has each file that was compared, and the directories above it.
	recorded map[string]bool
}

// with returns the findings of both scans. It may reuse the memory of s, but not that of other.
func (s scan) with(other scan) scan {
	if s.recorded == nil {
		s.recorded = map[string]bool{}
	}
	maps.Copy(s.recorded, other.recorded)
	return scan{append(s.changed, other.changed...), append(s.private, other.private...), append(s.bytecode, other.bytecode...), s.recorded}
}

// covers reports whether the files of a copy were compared.
func (s scan) covers(c python.Copy) bool { return s.recorded[c.Path] }

// scanFiles compares the code in some records. When thorough, it reads each file, whatever its size and time.
func (prog *Program) scanFiles(thorough bool, sets ...record.Set) scan {
	found := scan{recorded: map[string]bool{}}
	for _, set := range sets {
		for _, file := range set.Files {
			if !isCode(file.Path) || found.recorded[file.Path] {
				continue
			}
			found.recorded[file.Path] = true
			if strings.Contains(file.Path, "/tests/") {
				continue // Tests are the larger part of some libraries, and no program loads them.
			}
			found.compare(prog, set, file, thorough)
			for dir := filepath.Dir(file.Path); isSource(file.Path) && !found.recorded[dir]; dir = filepath.Dir(dir) {
				found.recorded[dir] = true
				found.lookAtDir(prog, dir)
			}
		}
	}
	return found
}

func (s *scan) compare(prog *Program, set record.Set, file record.File, thorough bool) {
	info, err := prog.host.Stat(file.Path)
	if errors.Is(err, fs.ErrNotExist) {
		s.changed = append(s.changed, suspect{file, deleted, set.Package})
		return
	}
	if err != nil || info.Mode()&0o004 == 0 {
		s.private = append(s.private, file.Path)
	}
	if err != nil {
		return
	}
	changed := file.Size != record.UnknownSize && info.Size() != file.Size
	if !changed && file.HasDigest() && (thorough || info.ModTime().After(set.Written) || (info.Size() == 0 && !file.IsEmpty())) {
		_, unreadable := prog.host.ReadStart(file.Path, 1)
		changed = unreadable == nil && !file.Matches(prog.host, file.Path)
	}
	// Some wheels give neither sizes nor digests. The time then shows which files to look into.
	if file.Size == record.UnknownSize && !file.HasDigest() && !set.Written.IsZero() {
		changed = info.ModTime().After(set.Written.Add(slack))
	}
	if changed {
		s.changed = append(s.changed, suspect{file, info.Size(), set.Package})
	}
}

// lookAtDir notes whether a directory of modules is private, and which of its .pyc files show a sign of damage.
func (s *scan) lookAtDir(prog *Program, dir string) {
	if info, err := prog.host.Stat(dir); err == nil && info.Mode()&0o005 != 0o005 {
		s.private = append(s.private, dir)
	}
	cache := filepath.Join(dir, "__pycache__")
	info, err := prog.host.Stat(cache)
	if err != nil || prog.Request.ImportsOnly {
		return
	}
	// Python writes bytecode under another name and renames it, so no sound file is newer than its directory. A full
	// disk or a power cut leaves whole blocks.
	const block = 4096
	entries, _ := prog.host.ReadDir(cache)
	for _, entry := range entries {
		file, err := entry.Info()
		if err == nil && strings.HasSuffix(entry.Name(), ".pyc") && !strings.Contains(entry.Name(), ".opt-") && file.Size() > 0 &&
			(file.Size()%block == 0 || file.ModTime().After(info.ModTime().Add(slack))) {
			s.bytecode = append(s.bytecode, filepath.Join(cache, entry.Name()))
		}
	}
}

// compiledSize returns the size that a file of source had when it was last compiled, which its bytecode notes (PEP 552).
func (prog *Program) compiledSize(source string) int64 {
	const flags, size, end = 4, 12, 16
	stem := strings.TrimSuffix(filepath.Base(source), ".py")
	for _, file := range prog.host.GlobIn(filepath.Dir(source), "__pycache__/"+host.QuoteGlob(stem)+".*.pyc") {
		if header, _ := prog.host.ReadStart(file, end); len(header) == end && binary.LittleEndian.Uint32(header[flags:]) == 0 {
			return int64(binary.LittleEndian.Uint32(header[size:]))
		}
	}
	return record.UnknownSize
}

// maxUnrecordedFiles bounds the files that are looked at in a package which has no record.
const maxUnrecordedFiles = 1000

// recordFromBytecode stands in for the record of a package that has none, such as an editable install.
func (prog *Program) recordFromBytecode(top string) (set record.Set) {
	_ = host.Walk(prog.host.Path(top), func(path string, entry fs.DirEntry, err error) error {
		switch path = strings.TrimPrefix(path, prog.host.Root); {
		case len(set.Files) == maxUnrecordedFiles:
			return filepath.SkipAll
		case err == nil && entry.IsDir() && slices.Contains([]string{"__pycache__", "node_modules", ".git"}, entry.Name()):
			return filepath.SkipDir
		case err == nil && isSource(path) && entry.Type().IsRegular():
			set.Files = append(set.Files, record.File{Path: path, Size: prog.compiledSize(path)})
		}
		return nil
	})
	return set
}
