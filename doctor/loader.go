package doctor

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/saltup/saltup/internal/python"
	"github.com/saltup/saltup/internal/remedy"
	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/saltconf"
	"github.com/saltup/saltup/internal/text"
)

// feature is a part of Salt that someone relies on.
type feature struct {
	salt.Backend
	// asked is its name as it was given, and why says where.
	asked, why string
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
				features = append(features, feature{Backend: backend, asked: name, why: fmt.Sprintf("%s sets %s", config.Where(key), key)})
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
	_, left := salt.LeftCore(e.version, name)
	return backend || left || e.moduleFile(python.Top(name)) != "" || e.isVirtual(python.Top(name))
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

// checkFeatures asks why the modules that the configuration or the user needs did not load.
func checkFeatures(ctx context.Context, f *facts) ([]fault, error) {
	e := f.main(ctx)
	if !e.started() {
		return nil, skip("its Python does not start")
	}
	var faults []fault
	var unanswered error
	for _, wanted := range e.features() {
		q := e.inquire()
		q.optional = true
		found := q.feature(ctx, wanted)
		if faults = append(faults, found...); q.err != nil {
			return faults, q.err
		}
		if len(found)+len(wanted.Modules) == 0 && e.moduleFile(wanted.asked) == "" {
			unanswered = skip("only Salt knows which module is behind " + wanted.asked + " here: ask it with `salt-call --local sys.list_functions " + wanted.asked + "`")
		}
	}
	return faults, unanswered
}

func (q *inquiry) feature(ctx context.Context, wanted feature) []fault {
	f := Finding{Kind: OptionalDependency, Severity: Error, Subject: wanted.Name, Evidence: []string{"Needed because of " + wanted.why}}
	if found, left := q.extension(ctx, f, wanted); left {
		return found
	}
	failed := q.run(ctx, python.Imports(wanted.Modules...)...)
	usable := len(failed) < len(wanted.Modules)
	if usable && !wanted.named {
		return nil
	}
	reason, answered := q.askLoader(ctx, wanted)
	switch {
	case answered && reason == nil && wanted.named, !answered && len(failed) == 0, !answered && usable:
		return nil
	case reason != nil:
		f.Evidence = append(append([]string{"Salt's loader says: " + cmp.Or(reason.String(), "__virtual__ returned False")}, reason.Traceback(q.host)[1:]...), f.Evidence...)
	}
	if usable || len(failed) == 0 {
		if reason.Missing() == "" {
			f.Summary = fmt.Sprintf("Salt's %s module does not load: %s", wanted.Name, cmp.Or(reason.String(), "it gives no reason"))
			f.Advice = "Salt logs this only at trace level. The module wants a program, a library or a setting that this machine lacks."
			return []fault{{Finding: f}}
		}
		failed = []python.Result{{Module: reason.Missing(), Failure: reason, Task: python.Import(reason.Missing())}}
	}
	return q.libraryOf(ctx, f, wanted, failed)
}

// libraryOf explains why none of a feature's libraries imports.
func (q *inquiry) libraryOf(ctx context.Context, f Finding, wanted feature, failed []python.Result) []fault {
	// One that is installed and broken says more than one that is absent.
	i := slices.IndexFunc(failed, func(r python.Result) bool { return q.site.Has(r.Module) || len(q.site.Stranded(r.Module)) > 0 })
	if i < 0 {
		i = max(0, slices.IndexFunc(failed, func(r python.Result) bool { return q.obtain(ctx, q.library(r.Module)).repair.possible() }))
	}
	q.explain(ctx, failed[i:i+1])
	faults := q.conclude()
	for j := range faults {
		found := &faults[j]
		if found.Severity != Error {
			continue
		}
		found.Evidence = append(slices.Clone(f.Evidence), found.Evidence...)
		found.Advice = fmt.Sprintf("Salt says only that %s is not available. %s", wanted.Name, found.Advice)
		if found.Kind == MissingModule && found.Subject == python.Top(failed[i].Module) {
			var projects []string
			for _, r := range failed {
				projects = append(projects, remedy.ByModule(r.Module).Project)
			}
			found.Kind, found.Subject = OptionalDependency, wanted.Name
			found.Summary = fmt.Sprintf("Salt's %s support needs %s, which is not installed for %s", wanted.Name, text.List(projects, "or"), q.pythonName())
		}
	}
	return faults
}

// extension is for a module that is no longer a part of Salt.
func (q *inquiry) extension(ctx context.Context, f Finding, wanted feature) ([]fault, bool) {
	project, left := salt.LeftCore(q.version, wanted.asked)
	if own, ok := q.site.Find("salt"); !left || !ok || len(q.host.Glob(filepath.Join(own.Path, "*", wanted.asked+".py"))) > 0 || q.moduleFile(wanted.asked, wanted.Files...) != "" {
		return nil, false
	}
	if slices.ContainsFunc(q.site.Dists(), func(d python.Dist) bool {
		name := python.Normalize(d.Name)
		return name == project || (strings.HasPrefix(name, "saltext-") && strings.Contains(name, wanted.Name))
	}) {
		return nil, false
	}
	f.Summary = fmt.Sprintf("Salt %s has no %s module: it takes an extension, and a library alone does not help", q.version, wanted.asked)
	f.Advice = "Salt 3008 moved its community modules into extensions. "
	if project == "" {
		return []fault{cure{advice: "Look for one named saltext-" + wanted.Name + ", or copy the module from Salt 3006 into _modules."}.onto(f)}, true
	}
	// Whether the extension is on PyPI under that name is not confirmed, so it stays advice.
	c := q.obtain(ctx, remedy.Library{Module: "saltext", Project: project, Known: true})
	c.repair = repair{}
	if len(c.commands) == 0 {
		f.Advice += "This one is " + project + ". "
	}
	return []fault{c.onto(f)}, true
}

// askLoader returns the reason that Salt's loader keeps to itself, or nil for a
// module that loads. A Salt that is too broken to ask does not answer.
func (q *inquiry) askLoader(ctx context.Context, wanted feature) (reason *python.Failure, answered bool) {
	file := q.moduleFile(wanted.asked, wanted.Files...)
	if file == "" {
		return nil, false
	}
	family := cmp.Or(map[string]string{"debian": "Debian", "arch": "Arch", "freebsd": "FreeBSD", "rhel": "RedHat", "suse": "Suse", "alpine": "Alpine"}[q.platform.Family], "Linux")
	kernel := map[string]string{"linux": "Linux", "freebsd": "FreeBSD"}[q.platform.OS]
	failed := q.run(ctx, python.Grain("kernel", kernel), python.Grain("os", family), python.Grain("os_family", family), python.SaltModule(file))
	if len(failed) == 0 {
		return nil, q.err == nil
	}
	// A module that wants a grain which we did not make up has not answered either.
	if failed[0].Unasked || strings.Contains(failed[0].Failure.Message, "Exception raised when processing __virtual__") {
		return nil, false
	}
	return failed[0].Failure, true
}
