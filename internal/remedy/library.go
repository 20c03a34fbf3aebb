package remedy

import (
	"cmp"
	_ "embed"
	"slices"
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
	// Ceiling is the upper limit that the program declares for its version, such as "<81", or is empty.
	Ceiling string
	// Optional is true when only a feature of the program needs it, and Requested when the user asked for it by name.
	Optional, Requested bool

	// packages holds the exceptions to a family's naming rule.
	packages map[string]string
}

// Copy is a library where it lies on a live machine.
type Copy struct {
	Library
	// Path is its file or folder, and Place the kind of the directory that holds it. Gone means that Path no longer exists.
	Path  string
	Place python.Place
	Gone  bool
	// Files moves it away, with everything else that was installed together with it.
	Files SetAside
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
	top := python.Top(module)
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
// of a library that is not in the table follows the family's rule, unless
// it is an extension of a program: those are taken to be on PyPI only, but for its PackagedExtensions.
func (l Library) Package(t Target) string {
	name := cmp.Or(l.packages[t.Family], strings.TrimPrefix(strings.ToLower(l.Project), "python-"))
	if whole, ok := strings.CutPrefix(name, "="); ok {
		return whole
	}
	prefix, tooNew := t.prefix(), versions.Below(t.PythonVersion, t.family().since[l.Module])
	if t.Bundle.Extensions != "" && strings.HasPrefix(name, t.Bundle.Extensions) {
		name = t.Bundle.packagedExtension(t.Family, name)
	}
	if name == "-" || name == "" || prefix == "" || tooNew {
		return ""
	}
	return prefix + name
}

// packagedExtension returns a family's spelling of an extension's name, or "" if it has no package of that.
func (b Bundle) packagedExtension(family, project string) string {
	for _, name := range b.PackagedExtensions[family] {
		if python.Normalize(name) == python.Normalize(project) {
			return name
		}
	}
	return ""
}

// condaName returns the name of the library in conda's channels.
func (l Library) condaName() string { return cmp.Or(l.packages["conda"], strings.ToLower(l.Project)) }

// projects returns the names of the libraries' projects, each once.
func projects(libs []Library) []string {
	return distinct(libs, func(l Library) string { return l.Project })
}

// requirements returns the arguments with which pip installs the libraries.
func requirements(libs []Library) []string {
	return distinct(libs, func(l Library) string { return l.Project + l.Ceiling })
}

func distinct(libs []Library, nameOf func(Library) string) []string {
	var names []string
	for _, l := range libs {
		if name := nameOf(l); !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}
