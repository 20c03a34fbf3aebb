package doctor

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/python"
	"github.com/saltup/saltup/internal/remedy"
	"github.com/saltup/saltup/internal/salt"
)

// start is one way in which the program gets started.
type start struct {
	// service names the daemon, or is empty for the user's own shell.
	service string
	probe   python.Probe
}

// proofPatience is long, because a tree that was just unpacked has no bytecode
// and a slow machine is no reason to fail an install.
const proofPatience = 3 * time.Minute

func (f *facts) shellStart() start {
	s := start{probe: python.Probe{Host: f.host, Launcher: f.launcher}}
	if f.opts.ImportsOnly {
		s.probe.Patience = proofPatience
	}
	return s
}

// starts returns the ways of starting the program that could import different
// things, and the users whom it takes root to be.
func (f *facts) starts(ctx context.Context) (starts []start, unreached []string) {
	starts = []start{f.shellStart()}
	for _, role := range f.roles {
		s := f.serviceStart(ctx, role)
		// Salt imports its core as the service's user, and its modules as its own.
		for _, user := range []string{cmp.Or(f.daemons[role].User, "root"), f.saltConfig(role).User()} {
			account, err := host.LookupUser(user)
			if err != nil || s.probe.Launcher.Python == "" {
				continue
			}
			if !f.host.IsRoot() && account.UID != os.Geteuid() {
				unreached = append(unreached, account.Name)
				continue
			}
			as := s.as(account)
			if !slices.ContainsFunc(starts, func(other start) bool { return other.key() == as.key() }) {
				starts = append(starts, as)
			}
		}
	}
	slices.Sort(unreached)
	return starts, slices.Compact(unreached)
}

func (f *facts) serviceStart(ctx context.Context, role string) start {
	daemon := f.daemons[role]
	env := slices.Concat([]string{"PATH=" + host.SystemPath}, daemon.Env)
	s := start{service: salt.Program(role), probe: python.Probe{Host: f.host, Launcher: f.launcher, Env: env}}
	if filepath.Base(daemon.Program) == s.service && f.opts.Python == "" {
		s.probe.Launcher, _ = f.follow(ctx, &host.Host{Root: f.host.Root, Env: env, Runner: f.host.Runner}, daemon.Program)
	}
	return s
}

func (s start) as(account host.User) start {
	s.probe.Env = slices.Concat([]string{"HOME=" + account.Home}, s.probe.Env)
	if account.UID != os.Geteuid() {
		s.probe.User = account.Name
	}
	return s
}

// key is the same for two starts that see the same modules.
func (s start) key() string {
	env := s.probe.Env
	if env == nil {
		env = s.probe.Host.Env
	}
	settings := map[string]string{}
	for _, entry := range slices.Concat(env, s.probe.Launcher.Env) {
		name, value, _ := strings.Cut(entry, "=")
		if strings.HasPrefix(name, "PYTHON") || strings.HasPrefix(name, "LD_") || name == "HOME" || name == "SALT_EXTRAS_DIR" {
			settings[name] = value
		}
	}
	l := s.probe.Launcher
	return fmt.Sprint(identity(s.probe.Host, l.Python), l.Flags, s.probe.User, settings)
}

// identity is the same for all the names of one Python. A venv is a Python of
// its own, although its interpreter is a link.
func identity(h *host.Host, interpreter string) string {
	if venv, _ := python.VenvOf(h, interpreter); venv != "" {
		interpreter = venv
	}
	if resolved, err := h.Resolve(interpreter); err == nil {
		return resolved
	}
	return interpreter
}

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
			e.outcome, e.err = s.probe.Run(ctx, tasks...)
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
	name := python.Normalize(strings.TrimSuffix(e.name(), ".py"))
	var last string
	for _, result := range e.outcome.Results {
		top := python.Top(result.Module)
		if c, ok := e.site.Find(top); slices.Contains(e.site.Builtin, top) || (ok && e.site.Place(c.Dir) == python.Stdlib) {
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
	case venv != "" || e.site.Venv:
		t.Owner, t.Root = remedy.Venv, cmp.Or(venv, e.site.Prefix)
	case system && (e.site.Marker != "" || !e.fromPip()):
		t.Owner = remedy.Distribution
	case e.site.Marker == "":
		t.Owner = remedy.Pip
	}
	return t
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

// described is an interpreter that was only asked about itself.
type described struct {
	site *python.Site
	err  error
}

// siteOf returns the module path of any interpreter. It is empty on an error.
func (f *facts) siteOf(ctx context.Context, interpreter string) (*python.Site, error) {
	id := identity(f.host, interpreter)
	if id == identity(f.host, f.launcher.Python) {
		if e := f.main(ctx); e.started() {
			return e.site, nil
		}
		return f.main(ctx).site, f.main(ctx).err
	}
	d := f.sites.get(id, func() described {
		outcome, err := python.Probe{Host: f.host, Launcher: python.Launcher{Python: interpreter}}.Run(ctx)
		return described{python.NewSite(f.host, outcome.Info), err}
	})
	return d.site, d.err
}

// describe asks any interpreter about itself, once.
func (f *facts) describe(ctx context.Context, interpreter string) (python.Info, error) {
	site, err := f.siteOf(ctx, interpreter)
	return site.Info, err
}
