package python

import (
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/saltup/saltup/internal/host"
)

// Use says how much some code depends on a module.
type Use int

// The uses, weakest first.
const (
	Unused Use = iota
	// Mentioned is a module's name in quotes, which may be imported by name.
	Mentioned
	// ImportedUnderTry is an import under try or if.
	ImportedUnderTry
	// ImportedInFunction is an import in a function.
	ImportedInFunction
	// Always is an import that runs whenever its file is imported.
	Always
)

// statement is one module of an import statement.
type statement struct {
	// module starts with dots when the import is relative.
	module string
	// names are what follows "from module import". Each may be a submodule.
	names []string
	use   Use
}

var (
	stringOrComment = regexp.MustCompile(`(?s)"""(?:\\.|[^\\])*?"""|'''(?:\\.|[^\\])*?'''|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|#[^\n]*`)
	importList      = regexp.MustCompile(`\bimport\s*\([^()]*\)|\\\n`)
	importLine      = regexp.MustCompile(`^(?:from\s+([\w.]+)\s+)?import\b[\s(]*([^;)]+)`)
	blockStart      = regexp.MustCompile(`^(?:async\s+)?(def|class|try|except|finally|if|elif|else|with|for|while)\b`)
)

// imports finds the import statements in Python source.
func imports(source string) []statement {
	source = stringOrComment.ReplaceAllString(source, "")
	source = importList.ReplaceAllStringFunc(source, strings.NewReplacer("\\\n", " ", "\n", " ").Replace)
	type block struct {
		indent int
		use    Use
	}
	var found []statement
	blocks := []block{{-1, Always}}
	for line := range strings.Lines(source) {
		code := strings.TrimSpace(line)
		// A closing bracket may be indented less than its block, so it does not end that block.
		if code == "" || strings.ContainsAny(code[:1], ")]}") {
			continue
		}
		indent := len(line) - len(strings.TrimLeft(line, " \t"))
		blocks = slices.DeleteFunc(blocks, func(b block) bool { return b.indent >= indent })
		use := blocks[len(blocks)-1].use
		if indent > 0 && use == Always {
			use = ImportedUnderTry
		}
		if m := blockStart.FindStringSubmatch(code); m != nil {
			inner := ImportedUnderTry
			if m[1] == "def" || m[1] == "class" {
				inner = ImportedInFunction
			}
			blocks = append(blocks, block{indent, min(blocks[len(blocks)-1].use, inner)})
		} else if m := importLine.FindStringSubmatch(code); m != nil {
			found = append(found, split(m[1], m[2], use)...)
		}
	}
	return found
}

func split(from, list string, use Use) []statement {
	var names []string
	for item := range strings.SplitSeq(list, ",") {
		if words := strings.Fields(item); len(words) > 0 && IsModuleName(words[0]) {
			names = append(names, words[0])
		}
	}
	if from != "" {
		return []statement{{from, names, use}}
	}
	found := make([]statement, len(names))
	for i, name := range names {
		found[i] = statement{module: name, use: use}
	}
	return found
}

// Uses returns the strongest use of a module in the Python files at or
// under the paths.
func (s *Site) Uses(module string, paths ...string) Use {
	return s.strongestIn(paths, func(source string) Use { return useIn(source, module) })
}

// Mentions reports whether a word occurs in the Python files at or under the paths.
func (s *Site) Mentions(word string, paths ...string) bool {
	whole := regexp.MustCompile(`\b` + regexp.QuoteMeta(strings.ToValidUTF8(word, "")) + `\b`)
	return s.strongestIn(paths, func(source string) Use {
		if strings.Contains(source, word) && whole.MatchString(source) {
			return Always
		}
		return Unused
	}) == Always
}

func (s *Site) strongestIn(paths []string, useOf func(source string) Use) Use {
	strongest := Unused
	for _, root := range paths {
		resolved, err := s.host.Resolve(root)
		if err != nil {
			continue
		}
		_ = host.Walk(s.host.Path(resolved), func(path string, entry fs.DirEntry, err error) error {
			path = strings.TrimPrefix(path, s.host.Root)
			switch {
			case err != nil:
			case strongest == Always:
				return filepath.SkipAll
			case entry.IsDir() && path != resolved && slices.Contains([]string{"tests", "test", "__pycache__"}, entry.Name()):
				return filepath.SkipDir
			case path == resolved || strings.HasSuffix(path, ".py"):
				strongest = max(strongest, useOf(s.host.ReadText(path)))
			}
			return nil
		})
	}
	return strongest
}

func useIn(source, module string) Use {
	use := Unused
	mayImport := false
	for line := range strings.Lines(source) {
		if !strings.Contains(line, module) {
			continue
		}
		mayImport = mayImport || strings.Contains(line, "import")
		for _, quoted := range []string{`"` + module + `"`, `'` + module + `'`, `"` + module + `.`, `'` + module + `.`} {
			if strings.Contains(line, quoted) {
				use = Mentioned
			}
		}
	}
	if mayImport {
		for _, st := range imports(source) {
			if strings.HasPrefix(st.module+".", module+".") {
				use = max(use, st.use)
			}
		}
	}
	return use
}

// Reach starts from these files, and follows the imports that always run. It returns the top-level modules that are on
// the module path, except for the standard library, and then the modules that are absent or hollow. Python itself would
// stop at the first import that fails.
func (s *Site) Reach(files ...string) (present, absent []string) {
	seen := map[string]bool{}
	for queue := slices.Clone(files); len(queue) > 0; queue = queue[1:] {
		file := queue[0]
		if seen[file] {
			continue
		}
		seen[file] = true
		for _, st := range imports(s.host.ReadText(file)) {
			if st.use != Always {
				continue
			}
			dir, name, ok := s.base(file, st.module)
			if !ok && !slices.Contains(absent, st.module) {
				absent = append(absent, st.module)
			}
			if dir == "" {
				continue
			}
			if top := Top(st.module); top != "" && s.Has(top) && !slices.Contains(present, top) {
				present = append(present, top)
			}
			queue = append(queue, s.sources(dir, name)...)
			for _, member := range st.names {
				queue = append(queue, s.sources(filepath.Join(dir, strings.ReplaceAll(name, ".", "/")), member)...)
			}
		}
	}
	return present, absent
}

// base resolves an import in a file. It returns the directory that holds the module, and the module's name relative to
// that. The directory is empty for a module of the standard library.
func (s *Site) base(file, module string) (dir, name string, ok bool) {
	name = strings.TrimLeft(module, ".")
	if up := len(module) - len(name); up > 0 {
		return filepath.Join(file, strings.Repeat("../", up)), name, true
	}
	top := Top(name)
	if slices.Contains(s.Builtin, top) || top == "__main__" {
		return "", "", true
	}
	if c, found := s.Find(top); found {
		if s.Place(c.Dir) == Stdlib {
			return "", "", true
		}
		return c.Dir, name, true
	}
	// A script imports from its own directory first, and in Python 2 so does every module.
	dir = filepath.Dir(file)
	beside := strings.HasPrefix(s.Version, "2.") || !s.host.Exists(filepath.Join(dir, "__init__.py"))
	if beside && len(s.sources(dir, top)) > 0 {
		return dir, name, true
	}
	return "", "", false
}

// Sources returns the files that importing a module runs: its own and its packages'.
func (s *Site) Sources(module string) []string {
	c, ok := s.Find(Top(module))
	if !ok || s.Place(c.Dir) == Stdlib {
		return nil
	}
	return s.sources(c.Dir, module)
}

func (s *Site) sources(dir, module string) []string {
	var files []string
	for part := range strings.SplitSeq(module, ".") {
		dir = filepath.Join(dir, part)
		if file, ok := first([]string{dir + "/__init__.py", dir + ".py"}, s.host.Exists); ok {
			files = append(files, file)
		}
	}
	return files
}

// Has reports whether the file of a module, dotted or not, is on the module path.
func (s *Site) Has(module string) bool {
	c, ok := s.Find(Top(module))
	if !ok || module == c.Module {
		return ok
	}
	path := filepath.Join(c.Dir, strings.ReplaceAll(module, ".", "/"))
	return s.host.Exists(path) || len(s.host.Glob(host.QuoteGlob(path)+".*")) > 0
}
