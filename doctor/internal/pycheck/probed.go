package pycheck

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/saltup/saltup/doctor/internal/check"
	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/python"
	"github.com/saltup/saltup/internal/remedy"
)

// ProbedProgram is the program as one invocation of it finds the machine: what imported, and from where.
type ProbedProgram struct {
	// Outcome has the imports of the program's entry points. Err is why the probe did not start or did not finish.
	Outcome python.Outcome
	Err     error
	Site    *python.Site
	// Target describes this Python to package remedy.
	Target remedy.Target
	// Module is the program's own top-level module. Code has the launcher's script, and then that module's path.
	Module  string
	Code    []string
	Release Release

	program    *Program
	invocation invocation
	host       *host.Host

	declared     check.Memo[dependencies]
	misdirection check.Memo[[]check.Issue]
}

// Probed returns the program as the user's shell starts it. The first call starts the interpreter.
func (prog *Program) Probed(ctx context.Context) *ProbedProgram {
	return prog.probe(ctx, prog.shellInvocation())
}

// Working is Probed for a check that needs an interpreter which starts. The error is the reason to skip that check.
func (prog *Program) Working(ctx context.Context) (*ProbedProgram, error) {
	p := prog.Probed(ctx)
	if !p.Started() {
		return nil, whyNotStarted(p.Err)
	}
	return p, nil
}

func (prog *Program) probe(ctx context.Context, inv invocation) *ProbedProgram {
	return prog.probed.Get(prog.keyOf(inv), func() *ProbedProgram {
		p := &ProbedProgram{program: prog, invocation: inv, host: prog.host}
		if launcher := inv.probe.Launcher; launcher.Python != "" {
			p.Outcome, p.Err = runProbe(ctx, inv.probe, prog.startTasks(launcher)...)
		}
		info := p.Outcome.Info
		info.Path = p.modulePath(info.Path)
		p.Site = python.NewSite(prog.host, info)
		if p.Module = prog.Profile.Module; p.Module == "" {
			p.Module = p.entryModule()
		}
		if script := inv.probe.Launcher.Script; script != "" {
			p.Code = []string{script}
		}
		if own, found := p.Site.Find(p.Module); found {
			p.Code = append(p.Code, own.Path)
		}
		if prog.Profile.Release != nil {
			p.Release = prog.Profile.Release(p)
		}
		p.Target = p.findTarget(ctx)
		return p
	})
}

// startTasks returns the tasks that import what the program does as it starts. A profile knows its program's plug-ins
// better than their entry points tell.
func (prog *Program) startTasks(l python.Launcher) []python.Task {
	tasks := append(l.Tasks(), python.Imports(prog.Profile.EntryPoints...)...)
	if prog.Profile.Name == "" && !prog.Request.ImportsOnly && l.Path != "" {
		tasks = append(tasks, python.Plugins(l.Names(prog.host)...))
	}
	return tasks
}

// modulePath adds to a module path the directories that the launcher put on it as it ran.
func (p *ProbedProgram) modulePath(path []string) []string {
	var added []string
	for _, module := range slices.Sorted(maps.Keys(p.Outcome.Loaded)) {
		file := p.Outcome.Loaded[module]
		if filepath.Base(file) == "__init__.py" {
			file = filepath.Dir(file)
		}
		dir := filepath.Dir(file)
		if len(p.Outcome.Wanted[module]) > 0 && python.Top(filepath.Base(file)) == module && !slices.Contains(path, dir) &&
			!slices.Contains(added, dir) {
			added = append(added, dir)
		}
	}
	// A file beside the script that hides a module has failed, and so is not loaded.
	script := p.invocation.probe.Launcher.Script
	for _, result := range p.Outcome.Failed() {
		files := result.Failure.Files()
		// Nor is a package beside the script whose folder the user cannot read.
		if missing := python.Top(result.Failure.Missing()); missing != "" && script != "" {
			if info, err := p.host.Stat(filepath.Join(filepath.Dir(script), missing)); err == nil && info.IsDir() {
				files = append(files, filepath.Join(filepath.Dir(script), missing))
			}
		}
		for _, file := range files {
			holds := func(dir string) bool { return python.Within(file, dir) }
			if file != script && script != "" && holds(filepath.Dir(script)) && !slices.ContainsFunc(slices.Concat(added, path), holds) {
				added = append(added, filepath.Dir(script))
			}
		}
	}
	return append(added, path...)
}

// entryModule guesses the program's own module. It is the one that is named like the program, or else the last one that
// a generated launcher imports.
func (p *ProbedProgram) entryModule() string {
	if module := p.invocation.probe.Launcher.Module; module != "" {
		return python.Top(module)
	}
	name := python.Normalize(strings.TrimSuffix(p.Name(), ".py"))
	var last string
	for _, result := range p.Outcome.Results {
		top := python.Top(result.Module)
		if c, ok := p.Site.Find(top); result.Inner || result.IsPlugin() || slices.Contains(p.Site.Builtin, top) ||
			(ok && p.Site.Place(c.Dir) == python.Stdlib) {
			continue
		}
		if strings.HasPrefix(name+"-", python.Normalize(top)+"-") {
			return strings.ReplaceAll(top, "-", "_")
		}
		last = top
	}
	if !p.invocation.probe.Launcher.Thin {
		return ""
	}
	return strings.ReplaceAll(last, "-", "_")
}

// Started reports whether the interpreter started.
func (p *ProbedProgram) Started() bool { return p.Outcome.Info.Version != "" }

// Name returns what to call the program in a sentence.
func (p *ProbedProgram) Name() string {
	switch prog := p.program; {
	case prog.Profile.Name != "":
		return prog.Profile.Name
	case prog.Launcher.Path != "":
		return filepath.Base(prog.Launcher.Path)
	}
	return p.Python()
}

// Python returns the path of the interpreter, as the launcher names it.
func (p *ProbedProgram) Python() string { return p.invocation.probe.Launcher.Python }

// PythonName returns the interpreter with its version, for a sentence.
func (p *ProbedProgram) PythonName() string {
	return fmt.Sprintf("Python %s (%s)", p.Site.Version, p.Python())
}

// Loaded reports whether a module was imported from a file while the program started.
func (p *ProbedProgram) Loaded(module string) bool { return p.Outcome.Loaded[module] != "" }

// recorded reports whether a distribution's list of files has this module.
func (p *ProbedProgram) recorded(module string) bool {
	dist, ok := p.Site.DistOf(python.Top(module), "")
	path := filepath.Join(dist.Dir, strings.ReplaceAll(module, ".", "/"))
	return ok && slices.ContainsFunc(p.Site.Files(dist), func(file string) bool {
		return strings.HasPrefix(file, path+".") || strings.HasPrefix(file, path+"/")
	})
}

func (p *ProbedProgram) ownsModule(name string) bool {
	owns := p.program.Profile.OwnsModule
	return owns != nil && owns(p, name)
}
