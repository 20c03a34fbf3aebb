package doctor

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/saltup/saltup/internal/python"
	"github.com/saltup/saltup/internal/text"
)

var pipName = regexp.MustCompile(`^pip-?([23](?:\.\d+)?)?$`)

// pythonCommands returns python3 and each pip on PATH, with their interpreters.
func (f *facts) pythonCommands(ctx context.Context) []python.Launcher {
	return f.commands.get("pythons", func() []python.Launcher {
		var launchers []python.Launcher
		if path := cmp.Or(f.host.LookPath("python3"), f.host.LookPath("python")); path != "" {
			launchers = append(launchers, python.Launcher{Path: path, Python: path})
		}
		for _, path := range f.findOnPath(func(name string) bool { return strings.HasPrefix(name, "pip") && pipName.MatchString(name) }) {
			// pyenv and asdf have a shim for every version, and choose python as they choose pip.
			if dir := filepath.Dir(path); filepath.Base(dir) == "shims" {
				if !strings.Contains(filepath.Base(path), ".") && !strings.HasSuffix(path, "2") {
					launchers = append(launchers, python.Launcher{Path: path, Python: filepath.Join(dir, "python3")})
				}
			} else if l, err := python.Follow(ctx, f.host, path); err == nil {
				launchers = append(launchers, l)
			}
		}
		return launchers
	})
}

// shown returns the commands that the picture has.
func (f *facts) shown(ctx context.Context) []python.Launcher {
	if f.opts.ImportsOnly {
		return []python.Launcher{f.launcher}
	}
	launchers := slices.Concat([]python.Launcher{f.launcher}, f.copies(ctx))
	for _, role := range f.roles {
		launchers = append(launchers, f.serviceStart(ctx, role).probe.Launcher)
	}
	return append(launchers, f.pythonCommands(ctx)...)
}

// checkPythons asks each Python of the picture about itself. That one of the
// others is broken is no fault of the program's.
func checkPythons(ctx context.Context, f *facts) ([]fault, error) {
	launchers := f.shown(ctx)
	errs := make([]error, len(launchers))
	var asking sync.WaitGroup
	for i, l := range launchers {
		if f.host.Exists(l.Python) && l.Python != "" && !f.samePython(l, f.launcher) {
			asking.Go(func() { _, errs[i] = f.siteOf(ctx, l.Python) })
		}
	}
	asking.Wait()
	return nil, cmp.Or(errs...)
}

// picture describes the program and the interpreters, from what the checks have learnt.
func picture(ctx context.Context, f *facts, faults []fault) (*Program, []Interpreter) {
	interpreters := []Interpreter{}
	if f.opts.MasterOnly {
		return nil, interpreters
	}
	index := map[string]int{}
	for _, l := range f.shown(ctx) {
		if l.Python == "" {
			continue
		}
		site, err := f.siteOf(ctx, l.Python)
		id := identity(f.host, cmp.Or(site.Executable, l.Python))
		if _, known := index[id]; !known {
			index[id] = len(interpreters)
			interpreters = append(interpreters, portrait(l.Python, site, err))
		}
		if commands := &interpreters[index[id]].Commands; l.Path != "" && !slices.Contains(*commands, l.Path) {
			*commands = append(*commands, l.Path)
		}
	}
	if !hasPython(f) {
		return nil, interpreters
	}
	e := f.main(ctx)
	interpreters[0].Examined, interpreters[0].SearchPath = true, e.searchPath(faults)
	if f.launcher.Path == "" {
		return nil, interpreters
	}
	program := &Program{Name: e.name(), Path: f.launcher.Path, Method: f.install(ctx).method, Version: e.version.String()}
	if own, ok := e.site.Find(e.module); ok && program.Version == "" {
		program.Version = e.site.VersionOf(own)
	}
	if f.salt {
		program.Name = "salt"
	}
	return program, interpreters
}

func portrait(path string, site *python.Site, err error) Interpreter {
	i := Interpreter{Path: path, Version: site.Version, Commands: []string{}, Venv: site.Venv, ExternallyManaged: site.Marker != ""}
	if filepath.Base(filepath.Dir(path)) == "shims" {
		i.Path = cmp.Or(site.Executable, path)
	}
	if version, ok := site.Pip(); ok {
		i.Pip = cmp.Or(version, "unknown")
	}
	if failed, ok := errors.AsType[*python.StartError](err); ok {
		i.Problem = text.Safe(failed.Reason)
	} else if err != nil && !unasked(err) {
		i.Problem = text.Safe(err.Error())
	}
	return i
}

func (e *exam) searchPath(faults []fault) []SearchDir {
	modules := []string{e.module}
	for _, f := range faults {
		if python.IsModuleName(f.Subject) {
			modules = append(modules, python.Top(f.Subject))
		}
	}
	for _, module := range e.site.Doubled() {
		if len(e.outcome.Wanted[module]) > 0 {
			modules = append(modules, module)
		}
	}
	slices.Sort(modules)
	var dirs []SearchDir
	for i, dir := range e.site.Path {
		if slices.Index(e.site.Path, dir) == i && e.host.Exists(dir) {
			dirs = append(dirs, SearchDir{Path: dir, Kind: string(e.site.Place(dir))})
		}
	}
	for _, module := range slices.Compact(modules) {
		for rank, c := range e.site.Copies(module) {
			if i := slices.IndexFunc(dirs, func(d SearchDir) bool { return d.Path == c.Dir }); i >= 0 && !c.Hollow {
				dirs[i].Modules = append(dirs[i].Modules, ModuleCopy{Name: module, Version: e.site.VersionOf(c), Hidden: rank > 0})
			}
		}
	}
	return dirs
}
