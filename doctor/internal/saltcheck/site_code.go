package saltcheck

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/saltup/saltup/doctor/internal/check"
	"github.com/saltup/saltup/doctor/internal/pycheck"
	"github.com/saltup/saltup/internal/python"
	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/saltconf"
)

// Site code is what a site adds to Salt's loaders: files synced from _modules, _grains and the like, and extensions.
// Salt logs a failed import of one only at the level debug, and otherwise says that the function is not available. So
// the doctor loads each file as the loader does. It calls none of their functions, not even __virtual__.

// plugin is one piece of site code.
type plugin struct {
	// name is the path of a file, or the module that an extension's entry point names.
	name string
	task python.Task
	// extension is the distribution that holds it. It is the zero value for a file of the site's own.
	extension python.Dist
	// syncedFrom is the folder of the state tree from which the file was copied, such as _modules, or "".
	syncedFrom string
}

// CheckSiteCode loads the site code of the minion and of the master.
func (setup *Setup) CheckSiteCode(ctx context.Context) (issues []check.Issue, err error) {
	var roles []string
	for _, d := range setup.daemons() {
		if d.role == salt.Master || d.role == salt.Minion {
			roles = append(roles, d.role)
		}
	}
	for i, role := range roles {
		// Both daemons have the same extensions. The minion comes last, and it runs most of their code.
		found, roleErr := setup.siteCodeIssues(ctx, role, i == len(roles)-1)
		if issues = append(issues, found...); roleErr != nil && (err == nil || check.IsSkip(err)) {
			err = roleErr
		}
	}
	return issues, err
}

func (setup *Setup) siteCodeIssues(ctx context.Context, role string, withExtensions bool) ([]check.Issue, error) {
	config := setup.config(role)
	synced := syncedDir(config)
	if setup.isClosed(synced) {
		return nil, check.Skip("needs root to read " + synced)
	}
	plugins, dirs := setup.siteFiles(config)
	if len(plugins) == 0 && (!withExtensions || len(setup.extensionsOf(setup.program.Probed(ctx))) == 0) {
		return nil, nil
	}
	utils := config.Strings("utils_dirs")
	if len(utils) == 0 {
		utils = []string{filepath.Join(synced, "utils")}
	}
	p, err := setup.program.PluginHost(ctx, salt.Program(role), slices.DeleteFunc(append(dirs, utils...), setup.isAbsent)...)
	if err != nil {
		return nil, err
	}
	if withExtensions {
		plugins = append(plugins, setup.extensionsOf(p)...)
	}
	tasks := make([]python.Task, len(plugins))
	for i, plugin := range plugins {
		tasks[i] = plugin.task
	}
	failed, err := p.LoadPlugins(ctx, utils, tasks...)
	var issues []check.Issue
	for _, result := range failed {
		i := slices.Index(tasks, result.Task)
		// One fault of an extension often fails all its files.
		if i >= 0 && !slices.ContainsFunc(issues, func(known check.Issue) bool { return known.Subject == plugins[i].subject() }) {
			issues = append(issues, setup.pluginFailure(p, plugins[i], result.Failure)...)
		}
	}
	if hung, ok := errors.AsType[*python.HungError](err); ok && hung.Module != "" && !hung.Starved {
		issues = append(issues, hungPlugin(hung))
	}
	return issues, err
}

func (setup *Setup) isAbsent(path string) bool { return !setup.host.Exists(path) }

// isClosed reports whether this user may not list a directory.
func (setup *Setup) isClosed(dir string) bool {
	_, err := setup.host.ReadDir(dir)
	return errors.Is(err, fs.ErrPermission)
}

// syncedDir returns the directory into which saltutil.sync_all copies the site's code.
func syncedDir(config *saltconf.Config) string {
	return cmp.Or(config.String("extension_modules"), filepath.Join(config.CacheDir(), "extmods"))
}

// loaderDirSettings each name more directories for one loader.
const loaderDirSettings = "grains_dirs states_dirs returner_dirs render_dirs runner_dirs pillar_dirs engines_dirs beacons_dirs"

// siteFiles returns the files that a daemon's loaders find outside Salt, and the directories that hold them.
func (setup *Setup) siteFiles(config *saltconf.Config) (plugins []plugin, dirs []string) {
	add := func(dir, syncedFrom string) {
		if !filepath.IsAbs(dir) {
			return
		}
		for _, file := range setup.loadable(dir) {
			if !slices.Contains(config.Strings("disable_modules"), strings.TrimSuffix(filepath.Base(file), ".py")) {
				plugins = append(plugins, plugin{name: file, task: python.Load(file), syncedFrom: syncedFrom})
			}
		}
		dirs = append(dirs, dir)
	}
	for _, dir := range setup.host.GlobIn(syncedDir(config), "[a-z]*") {
		// The files in utils are mostly libraries of the others, which import those that they need.
		if loader := filepath.Base(dir); loader != "utils" {
			add(dir, "_"+loader)
		}
	}
	for _, top := range config.Strings("module_dirs") {
		for _, name := range []string{"", "modules", "_modules", "grains", "_grains", "states", "_states"} {
			if dir := filepath.Join(top, name); setup.host.Exists(dir) && (name != "" || config.Role == salt.Minion) {
				add(dir, "")
			}
		}
	}
	for setting := range strings.FieldsSeq(loaderDirSettings) {
		for _, dir := range config.Strings(setting) {
			add(dir, "")
		}
	}
	return plugins, dirs
}

// loadable returns the modules and packages in a directory, without those that the loader skips for their names.
func (setup *Setup) loadable(dir string) []string {
	return slices.DeleteFunc(setup.host.GlobIn(dir, "[^_.]*"), func(path string) bool {
		name, isFile := strings.CutSuffix(filepath.Base(path), ".py")
		return strings.Contains(name, ".") || (!isFile && !setup.host.Exists(filepath.Join(path, "__init__.py")))
	})
}

// extensionsOf returns the entry points of the installed extensions, each followed by its modules, states and grains.
func (setup *Setup) extensionsOf(p *pycheck.ProbedProgram) (plugins []plugin) {
	for _, dist := range p.Site.Dists() {
		if first, _ := p.Site.Dist(dist.Name); first != dist {
			continue
		}
		for _, module := range p.Site.EntryPoints(dist, "salt.loader") {
			plugins = append(plugins, plugin{name: module, task: python.Import(module), extension: dist})
			for _, loader := range []string{"modules", "states", "grains"} {
				for _, file := range setup.loadable(filepath.Join(dist.Dir, strings.ReplaceAll(module, ".", "/"), loader)) {
					plugins = append(plugins, plugin{name: file, task: python.Load(file), extension: dist})
				}
			}
		}
	}
	return plugins
}

func (pl plugin) inExtension() bool { return pl.extension.Name != "" }

// subject returns the name of the extension as pip takes it, or else the path of the file.
func (pl plugin) subject() string { return cmp.Or(python.Normalize(pl.extension.Name), pl.name) }

// description returns the subject of a sentence about the plugin.
func (pl plugin) description() string {
	switch {
	case !pl.inExtension():
		return pl.name
	case pl.task == python.Import(pl.name):
		return fmt.Sprintf("The extension %s %s", pl.subject(), pl.extension.Version)
	}
	return fmt.Sprintf("%s, of the extension %s %s,", pl.name, pl.subject(), pl.extension.Version)
}
