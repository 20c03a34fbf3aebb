package python

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/csv"
	"encoding/hex"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/saltup/saltup/internal/lists"
	"github.com/saltup/saltup/internal/record"
	"github.com/saltup/saltup/internal/text"
)

// Dist is the metadata of an installed distribution.
type Dist struct {
	Name, Version string
	// Dir is on the module path. Path is the .dist-info or .egg-info in it.
	Dir, Path string
}

var metadataName = regexp.MustCompile(`^(.+?)(?:-(\d[^-]*)(?:-.*)?)?\.(?:dist|egg)-info$`)

// Normalize returns a distribution's name as PEP 503 compares it.
func Normalize(name string) string {
	name = strings.ReplaceAll(strings.ReplaceAll(strings.ToLower(name), "_", "-"), ".", "-")
	for strings.Contains(name, "--") {
		name = strings.ReplaceAll(name, "--", "-")
	}
	return name
}

// Dists returns the distributions on the module path, in its order.
func (s *Site) Dists() []Dist { return s.dists() }

func (s *Site) findDists() []Dist {
	var dists []Dist
	for _, dir := range s.Path {
		for _, name := range s.listing()[dir] {
			if !strings.HasSuffix(name, "-info") {
				continue
			}
			if m := metadataName.FindStringSubmatch(name); m != nil {
				d := Dist{Name: m[1], Version: m[2], Dir: dir, Path: filepath.Join(dir, name)}
				if d.Version == "" {
					d.Version = strings.Join(MetadataFields(s.metadata(d), "Version"), "")
				}
				dists = append(dists, d)
			}
		}
	}
	return dists
}

// Dist returns the first distribution of this name.
func (s *Site) Dist(name string) (Dist, bool) {
	name = Normalize(name)
	return first(s.Dists(), func(d Dist) bool { return Normalize(d.Name) == name })
}

// DistOf returns the distribution that installed a module in dir. An empty dir means anywhere on the module path. The
// module's files need not exist any more.
func (s *Site) DistOf(module, dir string) (Dist, bool) {
	here := slices.DeleteFunc(slices.Clone(s.Dists()), func(d Dist) bool { return dir != "" && d.Dir != dir })
	if d, ok := first(here, func(d Dist) bool { return strings.EqualFold(d.Name, module) }); ok {
		return d, true
	}
	return first(here, func(d Dist) bool { return slices.Contains(s.Modules(d), module) })
}

func first[T any](list []T, match func(T) bool) (T, bool) {
	if i := slices.IndexFunc(list, match); i >= 0 {
		return list[i], true
	}
	var none T
	return none, false
}

// Modules returns the top-level modules that a distribution installed.
func (s *Site) Modules(d Dist) []string {
	if listed := text.Lines(s.host.ReadText(filepath.Join(d.Path, "top_level.txt"))); len(listed) > 0 {
		return slices.DeleteFunc(listed, func(name string) bool { return !IsModuleName(name) })
	}
	var modules []string
	for _, file := range s.Files(d) {
		name, _, nested := strings.Cut(strings.TrimPrefix(file, d.Dir+"/"), "/")
		if !nested {
			name = Top(name)
		}
		if IsModuleName(name) && !strings.Contains(name, ".") && !slices.Contains(modules, name) {
			modules = append(modules, name)
		}
	}
	return modules
}

// Record returns the modules' files that a distribution's RECORD lists.
func (s *Site) Record(d Dist) []record.File {
	return slices.DeleteFunc(s.WholeRecord(d).Files, func(file record.File) bool {
		return !strings.HasSuffix(file.Path, ".py") && !strings.HasSuffix(file.Path, ".so")
	})
}

// WholeRecord returns all that a distribution's RECORD lists in its directory of the module path, except for bytecode.
func (s *Site) WholeRecord(d Dist) record.Set {
	known, ok := s.records.Load(d)
	if !ok {
		known, _ = s.records.LoadOrStore(d, s.readRecord(d))
	}
	set, _ := known.(record.Set)
	set.Files = slices.Clone(set.Files)
	return set
}

func (s *Site) readRecord(d Dist) (set record.Set) {
	path := filepath.Join(d.Path, "RECORD")
	info, err := s.host.Stat(path)
	if d.Path == "" || err != nil {
		return set
	}
	set.Written = info.ModTime()
	reader := csv.NewReader(strings.NewReader(s.host.ReadText(path)))
	reader.FieldsPerRecord, reader.LazyQuotes = -1, true
	rows, _ := reader.ReadAll()
	for _, row := range rows {
		if strings.HasSuffix(row[0], ".pyc") || !filepath.IsLocal(row[0]) {
			continue
		}
		file := record.File{Path: filepath.Join(d.Dir, row[0])}
		if file.Size, err = strconv.ParseInt(row[len(row)-1], 10, 64); err != nil {
			file.Size = record.UnknownSize
		}
		if algorithm, encoded, _ := strings.Cut(row[min(1, len(row)-1)], "="); algorithm == "sha256" {
			if digest, _ := base64.RawURLEncoding.DecodeString(encoded); len(digest) == sha256.Size {
				file.Digest = hex.EncodeToString(digest)
			}
		}
		set.Files = append(set.Files, file)
	}
	return set
}

// Files returns the paths in a distribution's Record.
func (s *Site) Files(d Dist) []string {
	var paths []string
	for _, file := range s.Record(d) {
		paths = append(paths, file.Path)
	}
	return paths
}

// EntryPoints returns the modules that a distribution's entry points of one group name.
func (s *Site) EntryPoints(d Dist, group string) []string {
	var modules []string
	var section string
	for _, line := range text.Lines(s.host.ReadText(filepath.Join(d.Path, "entry_points.txt"))) {
		if strings.HasPrefix(line, "[") {
			section = strings.Trim(line, "[] ")
		} else if _, target, ok := strings.Cut(line, "="); ok && section == group && !strings.ContainsAny(line[:1], "#;") {
			module, _, _ := strings.Cut(strings.ReplaceAll(target, "[", ":"), ":")
			if module = strings.TrimSpace(module); IsModuleName(module) {
				modules = lists.Union(modules, module)
			}
		}
	}
	return modules
}

func (s *Site) metadata(d Dist) string {
	for _, file := range []string{"METADATA", "PKG-INFO", ""} {
		if content := s.host.ReadText(filepath.Join(d.Path, file)); content != "" {
			header, _, _ := strings.Cut(content, "\n\n")
			return header
		}
	}
	return ""
}

// MetadataFields returns the values of a field in the header of a METADATA file.
func MetadataFields(header, name string) []string {
	var values []string
	for line := range strings.Lines(header) {
		if key, value, ok := strings.Cut(line, ":"); ok && strings.EqualFold(key, name) {
			values = append(values, strings.TrimSpace(value))
		}
	}
	return values
}

// Requires returns what a distribution declares that it needs on this Python,
// without its extras.
func (s *Site) Requires(d Dist) []Requirement {
	lines := MetadataFields(s.metadata(d), "Requires-Dist")
	if len(lines) == 0 {
		lines = eggRequirements(s.host.ReadText(filepath.Join(d.Path, "requires.txt")))
	}
	var needed []Requirement
	for _, line := range lines {
		if r, ok := ParseRequirement(line); ok && s.holds(r.marker) {
			needed = append(needed, r)
		}
	}
	return needed
}

// eggRequirements reads requires.txt, whose sections are [extra:marker].
func eggRequirements(content string) []string {
	var lines []string
	var extra, marker string
	for _, line := range text.Lines(content) {
		if section, ok := strings.CutPrefix(line, "["); ok {
			extra, marker, _ = strings.Cut(strings.TrimSuffix(section, "]"), ":")
		} else if extra == "" {
			lines = append(lines, line+";"+marker)
		}
	}
	return lines
}

var versionLine = regexp.MustCompile(`(?m)^(?:__version__|version)\b[^=\n]*=\s*(?:\w+\s*=\s*)?['"](\d[\w.+!-]*)['"]`)

// VersionOf returns the version of a copy, from its metadata or else its source, or "".
func (s *Site) VersionOf(c Copy) string {
	if d, ok := s.DistOf(c.Module, c.Dir); ok {
		return d.Version
	}
	return s.sourceVersion(c)
}

// sourceVersion returns the version that a copy's source states, or "".
func (s *Site) sourceVersion(c Copy) string {
	for _, file := range []string{"", "__init__.py", "_version.py", "version.py", "__version__.py"} {
		if m := versionLine.FindStringSubmatch(s.host.ReadText(filepath.Join(c.Path, file))); m != nil {
			return m[1]
		}
	}
	return ""
}
