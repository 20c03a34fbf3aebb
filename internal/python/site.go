package python

import (
	"io/fs"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/saltup/saltup/internal/host"
)

// Site reads what lies on an interpreter's module path. It is safe for
// concurrent use, and lists each directory once.
type Site struct {
	Info
	host    *host.Host
	listing func() map[string][]string
	dists   func() []Dist
	// records has the record.Set of each Dist that was asked for.
	records *sync.Map
	ignored []Copy
}

// NewSite returns the module path of an interpreter.
func NewSite(h *host.Host, info Info) *Site {
	s := &Site{Info: info, host: h, records: &sync.Map{}}
	s.listing = sync.OnceValue(func() map[string][]string {
		names := map[string][]string{}
		for _, dir := range info.Path {
			entries, _ := h.ReadDir(dir)
			names[dir] = nil
			for _, entry := range entries {
				names[dir] = append(names[dir], entry.Name())
			}
		}
		return names
	})
	s.dists = sync.OnceValue(s.findDists)
	return s
}

// Without returns the module path as it would be with a copy taken away.
func (s *Site) Without(c Copy) *Site {
	smaller := *s
	smaller.ignored = append(slices.Clone(s.ignored), c)
	return &smaller
}

// Copy is a top-level module in one directory.
type Copy struct {
	Module string
	// Dir is on the module path. Path is the module's file or folder in it.
	Dir, Path string
	// Hollow is true for a folder without __init__.py, which is either the remains of a removed package or a namespace
	// package. Python takes such a folder only when it finds no other copy.
	Hollow bool
}

// Copies returns the copies of a top-level module, with the one that wins first.
func (s *Site) Copies(module string) []Copy {
	if module == "" {
		return nil
	}
	var whole, hollow []Copy
	for i, dir := range s.Path {
		if slices.Index(s.Path, dir) < i {
			continue
		}
		switch c, ok := s.copyIn(dir, module); {
		case slices.Contains(s.ignored, c):
		case ok && c.Hollow:
			hollow = append(hollow, c)
		case ok:
			whole = append(whole, c)
		}
	}
	return append(whole, hollow...)
}

func (s *Site) copyIn(dir, module string) (Copy, bool) {
	var found Copy
	for _, name := range s.listing()[dir] {
		suffix, ok := strings.CutPrefix(name, module)
		if !ok {
			continue
		}
		c := Copy{Module: module, Dir: dir, Path: filepath.Join(dir, name)}
		switch {
		case suffix == "" && len(s.host.GlobIn(c.Path, "__init__.*")) > 0:
			return c, true
		case suffix == "" && s.isDir(c.Path):
			found, found.Hollow = c, true
		case suffix == ".py", suffix == ".pyc", strings.HasPrefix(suffix, ".") && strings.HasSuffix(suffix, ".so"):
			return c, true
		}
	}
	return found, found.Hollow
}

func (s *Site) isDir(path string) bool {
	info, err := s.host.Stat(path)
	return err == nil && info.IsDir()
}

// Find returns the copy of a top-level module that wins, unless it is hollow.
func (s *Site) Find(module string) (Copy, bool) {
	if copies := s.Copies(module); len(copies) > 0 && !copies[0].Hollow {
		return copies[0], true
	}
	return Copy{}, false
}

// Vacant reports whether all that is left of a top-level module is folders with
// no code in them. Python imports those without complaint.
func (s *Site) Vacant(module string) bool {
	copies := s.Copies(module)
	return len(copies) > 0 && !slices.ContainsFunc(copies, s.HasCode)
}

// HasCode reports whether a copy is a module, a package or a part of a namespace package, and not only empty folders.
func (s *Site) HasCode(c Copy) bool { return !c.Hollow || s.holdsCode(c.Path) }

// holdsCode reports whether a folder has any Python code in it. A folder that cannot be read is assumed to have some.
func (s *Site) holdsCode(dir string) bool {
	entries, err := s.host.ReadDir(dir)
	return err != nil || slices.ContainsFunc(entries, func(entry fs.DirEntry) bool {
		if entry.IsDir() {
			return entry.Name() != "__pycache__" && s.holdsCode(filepath.Join(dir, entry.Name()))
		}
		return slices.Contains([]string{".py", ".pyc", ".so"}, filepath.Ext(entry.Name()))
	})
}

// All returns the top-level modules on the module path, in order of name.
func (s *Site) All() []string {
	return slices.DeleteFunc(s.named(1), func(module string) bool { return !s.Has(module) })
}

// Doubled returns the top-level modules of which there are two copies or more.
func (s *Site) Doubled() []string {
	return slices.DeleteFunc(s.named(2), func(module string) bool {
		copies := s.Copies(module)
		return len(copies) < 2 || !s.HasCode(copies[1])
	})
}

// named returns the names that could be modules, and that occur in at least the given number of directories.
func (s *Site) named(least int) []string {
	dirs := map[string][]string{}
	for dir, names := range s.listing() {
		for _, name := range names {
			if module := Top(name); !strings.HasSuffix(name, "-info") && !slices.Contains(dirs[module], dir) {
				dirs[module] = append(dirs[module], dir)
			}
		}
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(dirs)), func(module string) bool {
		return len(dirs[module]) < least || !IsModuleName(module)
	})
}

// Holder returns the copy that a file belongs to.
func (s *Site) Holder(file string) (Copy, bool) {
	c := s.HolderByName(file)
	if c.Dir == "" {
		return Copy{}, false
	}
	return s.copyIn(c.Dir, c.Module)
}

// HolderByName is Holder for a file that may be gone, together with its whole module. It returns the zero value for a
// file outside the module path.
func (s *Site) HolderByName(file string) Copy {
	var dir string
	for _, candidate := range s.Path {
		if Within(file, candidate) && file != candidate && len(candidate) > len(dir) {
			dir = candidate
		}
	}
	if dir == "" {
		return Copy{}
	}
	name, _, _ := strings.Cut(strings.TrimPrefix(file[len(dir):], "/"), "/")
	return Copy{Module: Top(name), Dir: dir, Path: filepath.Join(dir, name)}
}

// NameOf returns the dotted name under which a file, which may be gone, is imported. It is empty outside the module path.
func (s *Site) NameOf(file string) string {
	dir := s.HolderByName(file).Dir
	if dir == "" {
		return ""
	}
	return strings.TrimSuffix(strings.ReplaceAll(Top(strings.TrimPrefix(file, dir+"/")), "/", "."), ".__init__")
}

// CompiledFiles returns the compiled file of a module, dotted or not, if it has one.
func (s *Site) CompiledFiles(module string) []string {
	c, ok := s.Find(Top(module))
	if !ok {
		return nil
	}
	dir, name := filepath.Split(filepath.Join(c.Dir, strings.ReplaceAll(module, ".", "/")))
	return s.host.GlobIn(dir, host.QuoteGlob(name)+".*so")
}

// Stranded returns the copies of a module that were installed for other versions of this Python. It looks in the
// directories whose names differ from this Python's only in the version.
func (s *Site) Stranded(module string) []Copy {
	var found []Copy
	for _, dir := range s.Siblings() {
		if c, ok := NewSite(s.host, Info{Path: []string{dir}}).Find(module); ok {
			found = append(found, c)
		}
	}
	return found
}

// Siblings returns the package directories of other versions of this Python.
func (s *Site) Siblings() []string {
	major, _, _ := strings.Cut(s.Version, ".")
	widen := strings.NewReplacer("python"+s.Minor(), "python"+major+".*", "extras-"+s.Minor(), "extras-"+major+".*",
		"dist-packages", "*-packages", "site-packages", "*-packages")
	var dirs []string
	// Python leaves a directory that does not exist off its path, so the path alone would miss the siblings of that
	// one.
	for _, own := range slices.Concat(s.Path, s.Sites, []string{s.UserSite, filepath.Join(s.Prefix, "extras-"+s.Minor())}) {
		if own == "" || s.Place(own) == Stdlib {
			continue
		}
		for _, dir := range s.host.Glob(widen.Replace(host.QuoteGlob(own))) {
			if !slices.Contains(dirs, dir) && !s.onPath(dir) && VersionIn(dir) != "" && VersionIn(dir) != s.Minor() {
				dirs = append(dirs, dir)
			}
		}
	}
	return dirs
}

var versionedDir = regexp.MustCompile(`.*/(?:python|extras-)(\d+\.\d+)(?:/|$)`)

// VersionIn returns the Python that a directory is named after, such as 3.11, or "".
func VersionIn(dir string) string {
	if m := versionedDir.FindStringSubmatch(dir); m != nil {
		return m[1]
	}
	return ""
}

// onPath reports whether a directory is on the module path, also through a link such as conda's lib/python3.1 or a
// venv's lib64.
func (s *Site) onPath(dir string) bool {
	target, _ := s.host.Resolve(dir)
	return slices.ContainsFunc(s.Path, func(own string) bool {
		resolved, _ := s.host.Resolve(own)
		return resolved == target
	})
}
