package doctor

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/python"
	"github.com/saltup/saltup/internal/remedy"
	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/saltconf"
)

// feature is a part of Salt that someone relies on.
type feature struct {
	salt.Backend
	// asked is its name as it was given, and why says where.
	asked, why string
	// loader is the one of Salt's loaders that the setting refers to, or "" when that is unknown.
	loader string
	// named is true when it comes from Options.Modules.
	named bool
}

// hasFeatures keeps Salt's loader, which is slow, out of a run that does not need it.
func hasFeatures(f *facts) bool {
	return hasSaltPython(f) && (len(f.opts.Modules) > 0 || len(f.configuredFeatures()) > 0)
}

// featureSettings are the settings whose values name modules.
const featureSettings = "fileserver_backend ext_pillar master_tops master_job_cache ext_job_cache event_return return cache beacons engines external_auth"

func (f *facts) configuredFeatures() []feature {
	var features []feature
	for _, role := range []string{"minion", "master"} {
		if len(f.roles) > 0 && !slices.Contains(f.roles, role) {
			continue
		}
		config := f.saltConfig(role)
		for _, key := range config.Keys() {
			for _, name := range namedBy(config, key) {
				backend, ok := salt.BackendFor(name)
				if !ok || slices.ContainsFunc(features, func(known feature) bool { return known.Name == backend.Name }) {
					continue
				}
				if provider := config.String("gitfs_provider"); backend.Name == "gitfs" && provider != "" {
					backend.Modules = []string{remedy.ByProject(provider).Module}
				}
				features = append(features, feature{Backend: backend, asked: name, loader: salt.LoaderOf(key), why: fmt.Sprintf("%s sets %s", config.Where(key), key)})
			}
		}
	}
	return features
}

// namedBy returns the modules that a setting calls for.
func namedBy(config *saltconf.Config, key string) []string {
	if stem, _, _ := strings.Cut(key, "."); slices.Contains([]string{"mysql", "docker", "rest_cherrypy"}, stem) {
		return []string{stem}
	}
	// Only a master, or a minion without one, serves files and compiles pillar.
	serves := config.Role == "master" || config.Masterless()
	if !slices.Contains(strings.Fields(featureSettings), key) || (!serves && (key == "fileserver_backend" || key == "ext_pillar")) {
		return nil
	}
	value, _ := config.Get(key)
	names := namesIn(value)
	if i := slices.Index(names, "git"); i >= 0 {
		names[i] = "gitfs"
	}
	return names
}

// namesIn reads a name, a list of names, or mappings from names to their options.
func namesIn(value any) []string {
	var names []string
	switch value := value.(type) {
	case string:
		names = strings.FieldsFunc(value, func(r rune) bool { return r == ',' || r == ' ' })
	case []any:
		for _, item := range value {
			names = append(names, namesIn(item)...)
		}
	case map[string]any:
		for name := range value {
			names = append(names, name)
		}
		slices.Sort(names)
	}
	return names
}

func (e *exam) features() []feature {
	if !hasSalt(e.facts) {
		return nil
	}
	var features []feature
	for _, name := range e.opts.Modules {
		if e.isSaltModule(name) {
			backend, _ := salt.BackendFor(name)
			backend.Name = cmp.Or(backend.Name, python.Top(name))
			features = append(features, feature{Backend: backend, asked: python.Top(name), why: "--module " + name, named: true})
		}
	}
	return append(features, e.configuredFeatures()...)
}

// isSaltModule tells a module of Salt, such as mysql, from one of Python, such as pymysql.
func (e *exam) isSaltModule(name string) bool {
	if !hasSalt(e.facts) || python.Top(name) == "salt" || name == "pip" || salt.EverNeeds(python.Top(name)) {
		return false
	}
	_, backend := salt.BackendFor(name)
	_, left := salt.Removed(e.version, "", name)
	return backend || left || e.moduleFile(python.Top(name)) != "" || e.isVirtual(python.Top(name)) || isOtherSaltModule(e, name)
}

// isOtherSaltModule reports whether a name that Python does not know is one of Salt's states, or a module that the
// minion has synced from the master's _modules or _states.
func isOtherSaltModule(e *exam, name string) bool {
	if e.site.Has(python.Top(name)) || remedy.ByModule(name).Known {
		return false
	}
	config := e.saltConfig("minion")
	synced := cmp.Or(config.String("extension_modules"), cmp.Or(config.String("cachedir"), "/var/cache/salt/minion")+"/extmods")
	return e.site.Has("salt.states."+name) || len(e.host.Glob(host.QuoteGlob(synced)+"/*/"+python.Top(name)+".py")) > 0
}

// isVirtual reports whether name is one under which Salt offers one of several
// modules, as pkg is for aptpkg.
func (e *exam) isVirtual(name string) bool {
	own, ok := e.site.Find("salt")
	if !ok || e.site.Has(name) {
		return false
	}
	claim := regexp.MustCompile(`(?m)^__virtualname__ = ['"]` + regexp.QuoteMeta(name) + `['"]`)
	return slices.ContainsFunc(e.host.Glob(filepath.Join(own.Path, "modules/*.py")), func(file string) bool {
		source, _ := e.host.ReadFile(file)
		return claim.Match(source)
	})
}

// moduleFile returns the name under which Salt's loader knows an execution module, or "".
func (e *exam) moduleFile(name string, others ...string) string {
	for _, file := range append([]string{name, name + "mod", name + "_mod"}, others...) {
		if e.site.Has("salt.modules." + file) {
			return file
		}
	}
	return ""
}
