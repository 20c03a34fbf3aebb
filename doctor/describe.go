package doctor

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"

	"github.com/saltup/saltup/doctor/internal/check"
	"github.com/saltup/saltup/doctor/internal/pycheck"
	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/python"
	"github.com/saltup/saltup/internal/text"
)

// describeProgram returns nil when no program was found, or only an interpreter was named.
func describeProgram(ctx context.Context, program *pycheck.Program) *Program {
	if !program.HasPython() || program.Launcher.Path == "" {
		return nil
	}
	p := program.Probed(ctx)
	described := &Program{Name: cmp.Or(program.Profile.Module, p.Name()), Path: program.Launcher.Path, Method: p.Method(),
		Version: p.Release.Version}
	if own, ok := p.Site.Find(p.Module); ok && described.Version == "" {
		described.Version = p.Site.VersionOf(own)
	}
	return described
}

// describeInterpreters lists each Python once, the examined one first, from what the checks have learnt.
func describeInterpreters(ctx context.Context, program *pycheck.Program, issues []check.Issue) []Interpreter {
	h, interpreters, index := program.Machine.Host, []Interpreter{}, map[string]int{}
	for _, l := range program.Launchers(ctx) {
		if l.Python == "" {
			continue
		}
		site, err := program.SiteOf(ctx, l.Python)
		id := pycheck.Identity(h, cmp.Or(site.Executable, l.Python))
		if _, known := index[id]; !known {
			index[id] = len(interpreters)
			interpreters = append(interpreters, describeInterpreter(l.Python, site, err))
		}
		if commands := &interpreters[index[id]].Commands; l.Path != "" && !slices.Contains(*commands, l.Path) {
			*commands = append(*commands, l.Path)
		}
	}
	if program.HasPython() {
		interpreters[0].Examined, interpreters[0].SearchPath = true, searchPath(h, program.Probed(ctx), issues)
	}
	return interpreters
}

func describeInterpreter(path string, site *python.Site, err error) Interpreter {
	i := Interpreter{Path: path, Version: site.Version, Commands: []string{}, Venv: site.Venv, ExternallyManaged: site.Marker != ""}
	if filepath.Base(filepath.Dir(path)) == "shims" {
		i.Path = cmp.Or(site.Executable, path)
	}
	if version, ok := site.Pip(); ok {
		i.Pip = cmp.Or(version, "unknown")
	}
	if failed, ok := errors.AsType[*python.StartError](err); ok {
		i.Problem = text.Safe(failed.Reason)
	} else if err != nil && !pycheck.Inconclusive(err) {
		i.Problem = text.Safe(err.Error())
	}
	return i
}

// searchPath lists the directories on a Python's module path, each with the modules in it that matter to the report.
func searchPath(h *host.Host, p *pycheck.ProbedProgram, issues []check.Issue) []SearchDir {
	modules := []string{p.Module}
	for _, f := range issues {
		if python.IsModuleName(f.Subject) {
			modules = append(modules, python.Top(f.Subject))
		}
	}
	for _, module := range p.Site.Doubled() {
		if len(p.Outcome.Wanted[module]) > 0 {
			modules = append(modules, module)
		}
	}
	slices.Sort(modules)
	var dirs []SearchDir
	for i, dir := range p.Site.Path {
		if slices.Index(p.Site.Path, dir) == i && h.Exists(dir) {
			dirs = append(dirs, SearchDir{Path: dir, Kind: string(p.Site.Place(dir))})
		}
	}
	for _, module := range slices.Compact(modules) {
		for rank, c := range p.Site.Copies(module) {
			if i := slices.IndexFunc(dirs, func(d SearchDir) bool { return d.Path == c.Dir }); i >= 0 && !c.Hollow {
				dirs[i].Modules = append(dirs[i].Modules, ModuleCopy{Name: module, Version: p.Site.VersionOf(c), Hidden: rank > 0})
			}
		}
	}
	return dirs
}
