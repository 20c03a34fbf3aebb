package doctor

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/saltup/saltup/detect"
	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/pkgmgr"
	"github.com/saltup/saltup/internal/python"
	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/saltconf"
	"github.com/saltup/saltup/internal/service"
)

// facts is what the checks share. Its fields do not change while they run, and
// what is slow to learn is learnt once, by the first check that asks.
type facts struct {
	opts     Options
	host     *host.Host
	platform detect.Platform
	// packages is nil where saltup cannot drive the package manager.
	packages pkgmgr.Manager
	services service.Manager

	// salt is true when the program to examine is Salt, installed or not.
	salt bool
	// launcher starts the program. Its Path is empty when there is none, and its
	// Python when it could not be followed, for the reason in launcherErr.
	launcher    python.Launcher
	launcherErr error
	// launcherFound is true when the user neither named the launcher nor has it on PATH. See accounts.go.
	launcherFound bool
	// roles are the daemons that were asked for, or else those that have a service.
	roles []string
	// daemons has the service of each of Salt's daemons, by role.
	daemons map[string]service.Status

	stateSets   memo[stateSet]
	configs     memo[*saltconf.Config]
	exams       memo[*exam]
	sites       memo[described]
	verdicts    memo[verdict]
	commands    memo[[]python.Launcher]
	knownStarts memo[start]
	accounts    memo[[]host.User]
	exemptions  memo[string]
	// probeSlots has one value for each probe of another Python that is running.
	probeSlots chan struct{}
}

// memo computes one value for each key, and makes a second caller wait for the first.
type memo[V any] struct{ values sync.Map }

func (m *memo[V]) get(key string, compute func() V) V {
	once, _ := m.values.LoadOrStore(key, sync.OnceValue(compute))
	return once.(func() V)()
}

// hasSalt is the condition of the checks that need an installed Salt.
func hasSalt(f *facts) bool { return f.salt && f.launcher.Path != "" }

// hasPython is the condition of the checks that need an interpreter to examine.
func hasPython(f *facts) bool { return f.launcher.Python != "" }

func hasSaltPython(f *facts) bool { return hasSalt(f) && hasPython(f) }

func wantsProgram(f *facts) bool { return f.salt || f.launcher.Path != "" }

// saltConfig returns a role's configuration, from the directory that its service uses.
func (f *facts) saltConfig(role string) *saltconf.Config {
	return f.configs.get(role, func() *saltconf.Config {
		daemon := f.daemons[role]
		if !daemon.Exists {
			daemon.Env = f.host.Env
		}
		return saltconf.Read(f.host, saltconf.Dir(daemon.Args, daemon.Env, salt.ConfigDir(f.platform.OS)), role)
	})
}

func gather(ctx context.Context, opts Options) (*facts, error) {
	f := &facts{opts: opts, host: opts.Host, probeSlots: make(chan struct{}, maxProbes())}
	if f.host == nil {
		f.host = host.New("")
	}
	for _, module := range opts.Modules {
		if !python.IsModuleName(module) {
			return nil, badInput("%q is not the name of a module. Give the name that follows `import`, such as yaml or tornado.gen", module)
		}
	}
	var err error
	if f.platform, err = detect.Detect(ctx, f.host.Root); err != nil {
		return nil, badInput("%w", err)
	}
	f.packages, f.services = pkgmgr.For(f.host, f.platform.PackageManager), service.For(f.host, f.platform.Init)
	f.salt = slices.Contains(salt.Launchers(), filepath.Base(opts.Program)) || (opts.Program == "" && opts.Python == "")
	if f.salt && !opts.ImportsOnly {
		f.readDaemons(ctx)
	}
	if err := f.findProgram(ctx); err != nil {
		return nil, err
	}
	return f, f.choosePython()
}

func (f *facts) readDaemons(ctx context.Context) {
	roles := salt.Daemons()
	statuses := make([]service.Status, len(roles))
	var asking sync.WaitGroup
	for i, role := range roles {
		asking.Go(func() { statuses[i] = f.services.Status(ctx, salt.Program(role)) })
	}
	asking.Wait()
	f.daemons = map[string]service.Status{}
	for i, role := range roles {
		f.daemons[role] = statuses[i]
		if slices.Contains(f.opts.Roles, role) || (len(f.opts.Roles) == 0 && statuses[i].Exists) {
			f.roles = append(f.roles, role)
		}
	}
}

func (f *facts) findProgram(ctx context.Context) error {
	name := f.opts.Program
	var path string
	switch {
	case strings.Contains(name, "/"):
		if path, _ = filepath.Abs(name); !f.host.Occupied(path) {
			return badInput("%s does not exist. Give the path of a Python program, or its name on PATH", name)
		}
	case f.salt:
		path = f.findSalt()
		f.launcherFound = path != "" && !onSearchPath(f.host, path)
	case name != "":
		if path = f.onPath(name); path == "" {
			return badInput("there is no program %q on PATH. Give its full path, or name an interpreter with --python", name)
		}
	}
	if path == "" {
		return nil
	}
	if python.IsInterpreter(path) {
		return badInput("%s is an interpreter, not a program. Name it with --python", path)
	}
	if info, err := f.host.Stat(path); err == nil && !info.Mode().IsRegular() {
		return badInput("%s is not a file. Give the path of a Python program", path)
	}
	h := f.host
	if f.launcherFound {
		h = guardedHost(h, f.daemonRunning(path).User)
	}
	f.launcher, f.launcherErr = f.follow(ctx, h, path)
	switch {
	case name == "":
	case errors.Is(f.launcherErr, python.ErrNotPython):
		return badInput("%w. If it starts one, name that program, or its interpreter with --python", f.launcherErr)
	case errors.Is(f.launcherErr, fs.ErrPermission):
		return badInput("cannot read %s: permission denied. Run the doctor as a user who can", path)
	}
	return nil
}

// daemonRunning returns the service that runs a program, or the zero value.
func (f *facts) daemonRunning(program string) service.Status {
	for _, role := range f.roles {
		if f.daemons[role].Program == program {
			return f.daemons[role]
		}
	}
	return service.Status{}
}

// follow knows one thing more than python.Follow: whatever its launchers say, a
// onedir's Python is in its bin.
func (f *facts) follow(ctx context.Context, h *host.Host, path string) (python.Launcher, error) {
	l, err := python.Follow(ctx, h, path)
	if f.salt && errors.Is(err, python.ErrNotPython) {
		file, _ := h.Resolve(path)
		if bundled := filepath.Join(filepath.Dir(file), "bin/python3"); h.Occupied(bundled) {
			return python.Launcher{Path: path, Python: bundled}, nil
		}
	}
	return l, err
}

// onPath finds a program as a shell does, or else a link of that name that leads nowhere.
func (f *facts) onPath(name string) string {
	if path := f.host.LookPath(name); path != "" {
		return path
	}
	for _, dir := range f.host.SearchPath() {
		if path := filepath.Join(dir, name); f.host.Occupied(path) && !f.host.Exists(path) {
			return path
		}
	}
	return ""
}

// findSalt looks on PATH, then in the services, then where Salt is usually put.
func (f *facts) findSalt() string {
	names := []string{"salt-minion", "salt-call", "salt-master", "salt", "salt-ssh"}
	if f.opts.Program != "" {
		names = []string{f.opts.Program}
	}
	for _, name := range names {
		if path := f.onPath(name); path != "" {
			return path
		}
	}
	var places []string
	for _, role := range f.roles {
		places = append(places, f.daemons[role].Program)
	}
	for _, dir := range []string{salt.OnedirDir, salt.VenvDir + "/bin", salt.AUROnedirDir} {
		for _, name := range names {
			places = append(places, filepath.Join(dir, name))
		}
	}
	for _, path := range places {
		if slices.Contains(names, filepath.Base(path)) && f.host.Exists(path) {
			return path
		}
	}
	return ""
}

// choosePython applies Options.Python. Modules with no program are for python3.
func (f *facts) choosePython() error {
	name := f.opts.Python
	if name == "" {
		if f.launcher.Path == "" && len(f.opts.Modules) > 0 {
			f.launcher.Python = f.host.LookPath("python3")
		}
		return nil
	}
	path := f.onPath(name)
	if strings.Contains(name, "/") {
		path, _ = filepath.Abs(name)
	}
	venv, _ := python.VenvOf(f.host, path)
	if path == "" || (!f.host.Occupied(path) && venv == "") {
		return badInput("there is no interpreter %s. Give the path of a Python, such as /usr/bin/python3", name)
	}
	if f.host.Exists(path) && !f.host.Executable(path) {
		return badInput("%s is not a program. Give the path of a Python, such as /usr/bin/python3", name)
	}
	// The probe starts whatever it is given, which must not be just any program.
	if target, err := f.host.Resolve(path); err == nil && !namedLikePython(path) && !namedLikePython(target) {
		return badInput("%s is not a Python interpreter. To examine a program, name it with --program", name)
	}
	f.launcher.Python, f.launcherErr = path, nil
	return nil
}

func namedLikePython(path string) bool {
	return strings.Contains(strings.ToLower(filepath.Base(path)), "py")
}
