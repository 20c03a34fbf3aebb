package preflight

import (
	"cmp"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/preflight/uses"
	"github.com/saltup/saltup/internal/python"
	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/versions"
)

// provided is the modules that come from outside Salt: from a tree's own folders, and from extensions.
type provided struct {
	host *host.Host
	// names has the key LOADER/NAME.
	names map[string]bool
	// extensions has the version of each project that is installed.
	extensions map[string]string
}

func newProvided(h *host.Host) provided {
	return provided{host: h, names: map[string]bool{}, extensions: map[string]string{}}
}

func (p provided) has(loader string, names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return p.names[loader+"/"+name] })
}

// addFolder adds the modules in one folder of a loader, and returns how many there are.
func (p provided) addFolder(loader, dir string) int {
	// A folder that cannot be listed provides nothing. The survey names it if it is part of a tree.
	entries, _ := p.host.ReadDir(dir)
	n := 0
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		file, isPython := strings.CutSuffix(entry.Name(), ".py")
		if !isPython {
			path += "/__init__.py"
		}
		if strings.HasPrefix(file, "_") || !p.host.Exists(path) {
			continue
		}
		for _, name := range uses.NamesOf(file, p.host.ReadText(path)) {
			p.names[loader+"/"+name] = true
		}
		n++
	}
	return n
}

// addLoaders adds the folders in dir that are named after a loader, with a prefix. It returns how many modules they hold.
func (p provided) addLoaders(dir, prefix string) int {
	entries, _ := p.host.ReadDir(dir)
	n := 0
	for _, entry := range entries {
		if loader, ok := strings.CutPrefix(entry.Name(), prefix); ok && salt.IsLoader(loader) {
			n += p.addFolder(loader, filepath.Join(dir, entry.Name()))
		}
	}
	return n
}

// addAbove adds the _modules, _states and so on of the folders above a path, which may be only a part of its tree.
func (p provided) addAbove(path string) {
	for dir, _ := filepath.Abs(path); dir != filepath.Dir(dir); {
		dir = filepath.Dir(dir)
		p.addLoaders(dir, "_")
	}
}

// addConfigured adds the modules that Salt has synced, and those in the folders that its settings name.
func (p provided) addConfigured(m *machine) {
	for _, config := range m.configs() {
		p.addLoaders(cmp.Or(config.String("extension_modules"), config.CacheDir()+"/extmods"), "")
		for _, key := range config.Keys() {
			tag, ok := strings.CutSuffix(key, "_dirs")
			if !ok {
				continue
			}
			tag = cmp.Or(map[string]string{"render": salt.RendererLoader, "outputter": "output"}[tag], tag)
			if !salt.IsLoader(tag) {
				tag += "s"
			}
			for _, dir := range config.Strings(key) {
				if p.addFolder(tag, dir); key == "module_dirs" {
					p.addLoaders(dir, "")
					p.addLoaders(dir, "_")
				}
			}
		}
	}
}

var (
	loaderEntryPoints = regexp.MustCompile(`(?m)^\[salt\.loader\]\n((?:[^\[].*\n?)*)`)
	entryPointPackage = regexp.MustCompile(`=\s*((?:saltext\.)?\w+)`)
)

// addExtensions adds the modules of the extensions among Salt's libraries. Their files count, because an
// extension's releases differ. The table speaks only for one whose files are not found.
func (p provided) addExtensions(sites []string) {
	for _, dist := range python.NewSite(p.host, python.Info{Path: sites}).Dists() {
		project := python.Normalize(dist.Name)
		var packages []string
		if name, ok := strings.CutPrefix(project, "saltext-"); ok {
			packages = append(packages, "saltext/"+strings.ReplaceAll(name, "-", "_"))
		}
		if section := loaderEntryPoints.FindStringSubmatch(p.host.ReadText(dist.Path + "/entry_points.txt")); section != nil {
			for _, m := range entryPointPackage.FindAllStringSubmatch(section[1], -1) {
				packages = append(packages, strings.ReplaceAll(m[1], ".", "/"))
			}
		}
		// Salt's own distribution may have entry points too.
		if len(packages) == 0 || project == "salt" {
			continue
		}
		p.extensions[project] = dist.Version
		modules := 0
		for _, pkg := range slices.Compact(packages) {
			modules += p.addLoaders(filepath.Join(dist.Dir, pkg), "")
		}
		if modules == 0 {
			p.addTabled(project, dist.Version)
		}
	}
}

var requirement = regexp.MustCompile(`^\s*([A-Za-z0-9][\w.-]*)(?:\s*==\s*([\w.]+))?`)

// addRequirements adds the extensions among requirements that have yet to be installed.
func (p provided) addRequirements(requirements []string) {
	for _, r := range requirements {
		if m := requirement.FindStringSubmatch(r); m != nil {
			p.extensions[python.Normalize(m[1])] = m[2]
			p.addTabled(python.Normalize(m[1]), m[2])
		}
	}
}

// addTabled adds the modules that the table gives a project. An empty version is its newest.
func (p provided) addTabled(project, version string) {
	for _, m := range salt.Modules() {
		tooOld := m.ExtensionAfter != "" && version != "" && versions.AtLeast(m.ExtensionAfter, version)
		if m.Extension == project && m.Renamed == "" && !tooOld {
			for _, name := range m.Names {
				p.names[m.Loader+"/"+name] = true
			}
		}
	}
}
