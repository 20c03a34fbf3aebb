package salt

import (
	_ "embed"
	"slices"
	"strings"
	"sync"
)

// The loaders that code refers to by name. Each is called after its folder in Salt's source.
const (
	ExecutionLoader = "modules"
	StateLoader     = "states"
	RunnerLoader    = "runners"
	RendererLoader  = "renderers"
	ReturnerLoader  = "returners"
)

// NewestTabledRelease is the last release whose files went into the table of modules.
// The table takes every later release to have the same modules.
const NewestTabledRelease = "3008.2"

// Module is one file of one of Salt's loaders, in any release since 3006.0.
type Module struct {
	// Loader is "states" and File is "mysql_user" for salt/states/mysql_user.py.
	Loader, File string
	// Names are what users call it: "docker" for the file dockermod. Several files may share a name, as those of "pkg" do.
	Names []string
	// Functions lists every function of a state module. For an execution module it is filled only if this file adds
	// functions to a name that other files share.
	Functions []string
	// Needs is the file of the execution module without which this module does not work, or "".
	Needs string
	// Extension is the project that is known to hold the module, or "".
	Extension string
	// ExtensionAfter is a version of that project which did not hold the module yet, or "".
	ExtensionAfter string
	// Renamed is the module's name in the extension, or "" when the name is the same.
	Renamed string
	// Left is the first release without the file, and Added is the first that has it, or has it again.
	// Both are zero for a file that every release has.
	Left, Added Version
}

// In reports whether a release has the module's file.
func (m Module) In(v Version) bool {
	if !m.Left.IsZero() && v.Compare(m.Left) < 0 {
		return true
	}
	return m.Left.IsZero() && m.Added.IsZero() || !m.Added.IsZero() && v.Compare(m.Added) >= 0
}

// PublishedExtension returns the module's extension if pip can install that by its name, and else "".
// A few extensions exist only as git repositories, and anyone could register their names.
func (m Module) PublishedExtension() string {
	if slices.Contains([]string{"saltext-moosefs", "saltext-rsync", "saltext-sqlite3"}, m.Extension) {
		return ""
	}
	return m.Extension
}

// Renaming returns a sentence that says how the extension has renamed the module, with a space after it, or "".
func (m Module) Renaming() string {
	if m.Renamed == "" {
		return ""
	}
	return "The extension " + m.Extension + " has it under another name: rename " + m.Names[0] + " to " + m.Renamed +
		" in every state and call, and check their arguments. "
}

//go:embed modules.tsv
var modulesTSV string

type moduleTable struct {
	all []Module
	// byName and byFile have the keys LOADER/NAME and LOADER/FILE.
	byName  map[string][]Module
	byFile  map[string]Module
	loaders []string
}

var modules = sync.OnceValue(func() moduleTable {
	table := moduleTable{byName: map[string][]Module{}, byFile: map[string]Module{}}
	for line := range strings.Lines(modulesTSV) {
		if strings.HasPrefix(line, "#") {
			continue
		}
		m := parseModule(strings.TrimRight(line, "\r\n"))
		table.all, table.byFile[m.Loader+"/"+m.File] = append(table.all, m), m
		for _, name := range m.Names {
			table.byName[m.Loader+"/"+name] = append(table.byName[m.Loader+"/"+name], m)
		}
		if !slices.Contains(table.loaders, m.Loader) {
			table.loaders = append(table.loaders, m.Loader)
		}
	}
	return table
})

func parseModule(row string) Module {
	var column [7]string
	copy(column[:], strings.Split(row, "\t"))
	m := Module{Names: strings.Fields(column[1]), Renamed: column[4], Needs: column[5], Functions: strings.Fields(column[6])}
	m.Loader, m.File, _ = strings.Cut(column[0], "/")
	if len(m.Names) == 0 {
		m.Names = []string{m.File}
	}
	left, added, _ := strings.Cut(column[2], "..")
	m.Left, m.Added = LooseVersion(left), LooseVersion(added)
	m.Extension, m.ExtensionAfter, _ = strings.Cut(column[3], ">")
	return m
}

// Modules returns every row of the table. The caller must not change them.
func Modules() []Module { return modules().all }

// IsLoader reports whether the table has a loader of this name.
func IsLoader(name string) bool { return slices.Contains(modules().loaders, name) }

// ModuleFile returns the module in one file of a loader.
func ModuleFile(loader, file string) (Module, bool) {
	m, ok := modules().byFile[loader+"/"+file]
	return m, ok
}

// ModulesNamed returns the files that a loader has offered under a name, in any release. When no module
// has that name, it returns the file of that name, since the setting "providers" and Salt's logs go by file.
func ModulesNamed(loader, name string) []Module {
	if named := modules().byName[loader+"/"+name]; len(named) > 0 {
		return named
	}
	if m, ok := ModuleFile(loader, name); ok {
		return []Module{m}
	}
	return nil
}

// Lacking returns the missing file that makes a module's function unavailable. That is either the module's own file,
// or the file of the execution module that it needs. function may be empty, and present reports whether a file exists.
// Lacking returns false for a name that Salt never had, since such a name is misspelt or is the user's own module.
func Lacking(loader, name, function string, present func(Module) bool) (Module, bool) {
	named := ModulesNamed(loader, name)
	if loader == ExecutionLoader {
		// When several files share a name and only some have the function, only those files matter.
		adds := func(m Module) bool { return slices.Contains(m.Functions, function) }
		if slices.ContainsFunc(named, adds) {
			named = slices.DeleteFunc(slices.Clone(named), func(m Module) bool { return !adds(m) })
		}
	}
	if i := slices.IndexFunc(named, present); i >= 0 {
		needed, ok := ModuleFile(ExecutionLoader, named[i].Needs)
		return needed, ok && !present(needed)
	}
	if len(named) == 0 {
		return Module{}, false
	}
	return named[max(0, slices.IndexFunc(named, func(m Module) bool { return m.Extension != "" }))], true
}

// Removed returns the file whose removal from Salt explains why a release lacks a module, given as "docker" or as
// "mysql_user.present". loader is empty when the caller does not know it, as Salt's messages seldom say.
func Removed(v Version, loader, call string) (Module, bool) {
	name, function, _ := strings.Cut(call, ".")
	if loader == "" {
		loader = likeliestLoader(name, function)
	}
	m, lacking := Lacking(loader, name, function, func(m Module) bool { return m.In(v) })
	if !lacking || m.Left.IsZero() || v.Compare(m.Left) < 0 {
		return Module{}, false
	}
	return m, true
}

// likeliestLoader guesses which loader a call belongs to. That matters where one loader lost a name that another kept:
// the state npm.installed is gone, but the execution function npm.list is not.
func likeliestLoader(name, function string) string {
	if slices.ContainsFunc(ModulesNamed(StateLoader, name), func(m Module) bool { return slices.Contains(m.Functions, function) }) {
		return StateLoader
	}
	for _, loader := range slices.Concat([]string{ExecutionLoader, StateLoader}, modules().loaders) {
		if len(ModulesNamed(loader, name)) > 0 {
			return loader
		}
	}
	return ""
}

// LoaderOf returns the loader whose modules a setting lists by name, such as "pillar" for ext_pillar, or "".
func LoaderOf(setting string) string {
	switch setting {
	case "return", "returner", "event_return", "master_job_cache", "ext_job_cache":
		return ReturnerLoader
	case "beacons", "cache", "engines", "output", "roster":
		return setting
	case "ext_pillar":
		return "pillar"
	case "external_auth":
		return "auth"
	case "fileserver_backend":
		return "fileserver"
	case "master_tops":
		return "tops"
	case "module_executors":
		return "executors"
	case "eauth_tokens":
		return "tokens"
	}
	return ""
}
