// Package remedy says what to do about a Python library, given who owns the
// Python that wants it. It is tables and pure functions, shared by the doctor
// on a live machine and by the reader of logs.
package remedy

import (
	"cmp"
	_ "embed"
	"strings"
	"sync"

	"github.com/saltup/saltup/internal/python"
	"github.com/saltup/saltup/internal/versions"
)

// Library is a Python library under its several names.
type Library struct {
	// Module is the import name, and Project the name on PyPI.
	Module, Project string
	// Known is true when our table, or metadata that declares it, establishes the project's name. Otherwise the names
	// are only guessed from one another. Anyone can register a guessed name, so no remedy has a command for one.
	Known bool
	// Version is the installed one, where that is known. A reinstall keeps it.
	Version string

	// packages holds the exceptions to a family's naming rule.
	packages map[string]string
}

//go:embed libraries.txt
var libraryTable string

var libraries = sync.OnceValue(func() []Library {
	var list []Library
	for line := range strings.Lines(libraryTable) {
		fields := strings.Fields(line)
		if len(fields) < 2 || fields[0] == "#" {
			continue
		}
		l := Library{Module: fields[0], Project: fields[1], Known: true, packages: map[string]string{}}
		for _, field := range fields[2:] {
			family, name, _ := strings.Cut(field, ":")
			l.packages[family] = name
		}
		list = append(list, l)
	}
	return list
})

// ByModule returns the library that an import name, such as "yaml.loader", belongs to.
func ByModule(module string) Library {
	for _, l := range libraries() {
		if module == l.Module || strings.HasPrefix(module, l.Module+".") {
			return l
		}
	}
	top, _, _ := strings.Cut(module, ".")
	return Library{Module: top, Project: strings.Trim(strings.ReplaceAll(top, "_", "-"), "-")}
}

// formerNames gives today's name of projects that old metadata still asks for.
var formerNames = map[string]string{"msgpack-python": "msgpack", "docker-py": "docker", "mysql-python": "mysqlclient"}

// ByProject returns the library with a name on PyPI, however it is spelled.
func ByProject(project string) Library {
	project = cmp.Or(formerNames[strings.ToLower(project)], project)
	found := Library{Module: strings.ReplaceAll(python.Normalize(project), "-", "_"), Project: project}
	want := python.Normalize(project)
	for _, l := range libraries() {
		// Of a project's several modules, the one named after it is the main one.
		if python.Normalize(l.Project) == want && (!found.Known || found.Module[0] == '_' || python.Normalize(l.Module) == want) {
			found = l
		}
	}
	return found
}

// Package returns the name of the library in the target's distribution. It is
// empty when the family is unknown, or is known to lack the library. The name
// of a library that is not in the table follows the family's rule; Salt's
// extensions are taken to be on PyPI only.
func (l Library) Package(t Target) string {
	name := cmp.Or(l.packages[t.Family], strings.TrimPrefix(strings.ToLower(l.Project), "python-"))
	if whole, ok := strings.CutPrefix(name, "="); ok {
		return whole
	}
	prefix := t.prefix()
	if name == "-" || name == "" || prefix == "" || t.tooOldFor(l) || strings.HasPrefix(name, "saltext") {
		return ""
	}
	return prefix + name
}

// condaName returns the name of the library in conda's channels.
func (l Library) condaName() string { return cmp.Or(l.packages["conda"], strings.ToLower(l.Project)) }

// debianSince gives, for libraries that came late to Debian, the Python of the
// first release that has them. Going by Python serves the derivatives too.
var debianSince = map[string]string{"looseversion": "3.12", "truststore": "3.12"}

func (t Target) tooOldFor(l Library) bool {
	return t.Family == "debian" && versions.Below(t.PythonVersion, debianSince[l.Module])
}
