package doctor

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/saltup/saltup/internal/python"
	"github.com/saltup/saltup/internal/remedy"
	"github.com/saltup/saltup/internal/salt"
)

// exam is the program as one start of it finds the machine.
type exam struct {
	*facts
	start
	// outcome has the imports of the program's entry points.
	outcome python.Outcome
	err     error
	site    *python.Site
	target  remedy.Target
	// module is the program's own top-level module, and code the files that are its.
	module string
	code   []string
	// version is zero unless the program is Salt.
	version salt.Version
}

// main examines the program as the user's shell starts it.
func (f *facts) main(ctx context.Context) *exam { return f.examine(ctx, f.shellStart()) }

func (f *facts) examine(ctx context.Context, s start) *exam {
	return f.exams.get(s.key(), func() *exam {
		e := &exam{facts: f, start: s}
		tasks := s.probe.Launcher.Tasks()
		if hasSalt(f) {
			tasks = append(tasks, python.Imports(salt.EntryPoints()...)...)
		}
		if s.probe.Launcher.Python != "" {
			e.outcome, e.err = runProbe(ctx, s.probe, tasks...)
		}
		info := e.outcome.Info
		info.Path = e.modulePath(info.Path)
		e.site = python.NewSite(f.host, info)
		e.findOwnCode()
		e.target = e.findTarget()
		return e
	})
}

// modulePath adds the directories that the launcher put on the path as it ran.
func (e *exam) modulePath(path []string) []string {
	var added []string
	for _, module := range slices.Sorted(maps.Keys(e.outcome.Loaded)) {
		file := e.outcome.Loaded[module]
		if filepath.Base(file) == "__init__.py" {
			file = filepath.Dir(file)
		}
		dir := filepath.Dir(file)
		if len(e.outcome.Wanted[module]) > 0 && python.Top(filepath.Base(file)) == module && !slices.Contains(path, dir) && !slices.Contains(added, dir) {
			added = append(added, dir)
		}
	}
	// A file beside the script that hides a module has failed, and so is not loaded.
	script := e.probe.Launcher.Script
	for _, result := range e.outcome.Failed() {
		for _, file := range result.Failure.Files() {
			holds := func(dir string) bool { return python.Within(file, dir) }
			if file != script && script != "" && holds(filepath.Dir(script)) && !slices.ContainsFunc(slices.Concat(added, path), holds) {
				added = append(added, filepath.Dir(script))
			}
		}
	}
	return append(added, path...)
}

func (e *exam) started() bool { return e.outcome.Info.Version != "" }

// name is what to call the program in a sentence.
func (e *exam) name() string {
	switch {
	case hasSalt(e.facts):
		return "Salt"
	case e.launcher.Path != "":
		return filepath.Base(e.launcher.Path)
	}
	return e.python()
}

func (e *exam) python() string { return e.probe.Launcher.Python }

// pythonName is the interpreter with its version, for a sentence.
func (e *exam) pythonName() string { return fmt.Sprintf("Python %s (%s)", e.site.Version, e.python()) }

// findOwnCode tells the program from its libraries. Its module is the one that
// is named like it, or else the last that a generated launcher imports.
func (e *exam) findOwnCode() {
	script := e.probe.Launcher.Script
	if script != "" {
		e.code = []string{script}
	}
	if hasSalt(e.facts) {
		e.module = "salt"
	} else {
		e.module = e.entryModule()
	}
	own, found := e.site.Find(e.module)
	if found {
		e.code = append(e.code, own.Path)
	}
	if found && hasSalt(e.facts) {
		e.version = e.saltVersion(own)
	}
}

func (e *exam) entryModule() string {
	if module := e.probe.Launcher.Module; module != "" {
		return python.Top(module)
	}
	name := python.Normalize(strings.TrimSuffix(e.name(), ".py"))
	var last string
	for _, result := range e.outcome.Results {
		top := python.Top(result.Module)
		if c, ok := e.site.Find(top); result.Inner || slices.Contains(e.site.Builtin, top) || (ok && e.site.Place(c.Dir) == python.Stdlib) {
			continue
		}
		if strings.HasPrefix(name+"-", python.Normalize(top)+"-") {
			return strings.ReplaceAll(top, "-", "_")
		}
		last = top
	}
	if !e.probe.Launcher.Thin {
		return ""
	}
	return strings.ReplaceAll(last, "-", "_")
}

func (e *exam) saltVersion(own python.Copy) salt.Version {
	if v := salt.LooseVersion(e.site.VersionOf(own)); !v.IsZero() {
		return v
	}
	for _, file := range []string{"_version.txt", "_version.py"} {
		data, _ := e.host.ReadFile(filepath.Join(own.Path, file))
		// The second holds SaltStackVersion(2018, 3, 0, ...).
		_, arguments, _ := strings.Cut(string(data), "SaltStackVersion(")
		numbers := strings.SplitN(strings.ReplaceAll(arguments, " ", ""), ",", 4)
		for _, text := range []string{string(data), strings.Join(numbers[:min(3, len(numbers))], "."), strings.Join(numbers[:min(2, len(numbers))], ".")} {
			if v := salt.LooseVersion(text); !v.IsZero() {
				return v
			}
		}
	}
	return salt.Version{}
}

// findTarget works out who looks after this Python's libraries.
func (e *exam) findTarget() remedy.Target {
	t := remedy.Target{Family: e.platform.Family, Python: e.python(), PythonVersion: e.site.Version}
	if e.packages != nil {
		t.Manager = e.packages.Name()
	}
	top := filepath.Dir(filepath.Dir(t.Python))
	venv, _ := python.VenvOf(e.host, t.Python)
	system := e.site.Prefix == "/usr" || (e.platform.OS == "freebsd" && top == "/usr/local") || (!e.started() && top == "/usr")
	switch {
	case filepath.IsAbs(top) && slices.ContainsFunc([]string{"salt-call", "salt-minion", "salt-pip"}, func(name string) bool { return e.host.Exists(filepath.Join(top, name)) }):
		t.Owner, t.Root = remedy.Onedir, top
	case filepath.Dir(e.probe.Launcher.Script) == salt.OnedirDir && python.Within(e.code[len(e.code)-1], salt.OnedirDir):
		t.Owner, t.Root = remedy.Onedir, salt.OnedirDir
	case venv != "" || e.site.Venv:
		t.Owner, t.Root = remedy.Venv, cmp.Or(venv, e.site.Prefix)
	case python.IsCondaEnv(e.host, e.site.Prefix) && !installedByPip(e):
		t.Owner, t.Root, t.CondaProgram = remedy.Conda, e.site.Prefix, condaProgram(e)
	case system && (e.site.Marker != "" || !e.fromPip()):
		t.Owner = remedy.Distribution
	case e.site.Marker == "":
		t.Owner = remedy.Pip
	}
	if t.Owner == remedy.Onedir {
		t.SaltBroken = !saltPipRuns(e, t.Root)
		if i := slices.IndexFunc(e.site.Path, func(dir string) bool { return e.site.Place(dir) == python.Extras }); i >= 0 {
			t.Extras = e.site.Path[i]
		}
	}
	return t
}

// saltPipRuns reports whether a onedir has a salt-pip, and the probe has shown that the Salt which it imports works.
func saltPipRuns(e *exam, root string) bool {
	failed := slices.DeleteFunc(e.outcome.Failed(), e.excused)
	return hasSalt(e.facts) && e.err == nil && len(failed) == 0 && e.host.Exists(filepath.Join(root, "salt-pip"))
}

// fromPip reports whether the program lies where only pip puts things.
func (e *exam) fromPip() bool {
	own, ok := e.site.Find(e.module)
	return ok && slices.Contains([]python.Place{python.Local, python.User}, e.site.Place(own.Dir)) && e.platform.OS != "freebsd"
}

// install describes the examined program and its Python.
type install struct {
	// method is salt.Package, salt.Onedir, salt.Venv or "pip". Salt's own deb and
	// rpm packages hold a onedir, and count as one here.
	method string
	// version is zero when the program is not Salt, or its version is unknown.
	version salt.Version
	// python is zero when the interpreter does not start.
	python python.Info
}

// install waits for the probe of the program, which runs once.
func (f *facts) install(ctx context.Context) install {
	e := f.main(ctx)
	i := install{method: "pip", version: e.version, python: e.outcome.Info}
	switch {
	case e.target.Owner == remedy.Onedir:
		i.method = salt.Onedir
	case e.target.Owner == remedy.Venv:
		i.method = salt.Venv
	case e.target.Owner == remedy.Distribution && !e.fromPip():
		i.method = salt.Package
	}
	return i
}
