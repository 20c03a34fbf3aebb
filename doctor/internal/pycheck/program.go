package pycheck

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/saltup/saltup/doctor/internal/check"
	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/pkgmgr"
	"github.com/saltup/saltup/internal/python"
)

// Request is what the caller asked to have examined. doctor.Options describes its fields.
type Request struct {
	Program, Python string
	Modules         []string
	ImportsOnly     bool
	KeepBytecode    bool
	// CanRebuild is true when the caller has given a way to make saltup's own install again.
	CanRebuild bool
	// As is the account that examines the program in the place of root, and AlsoAs the one that does so besides root.
	As, AlsoAs *check.Viewer
	// Launcher is the program, if the caller has followed it already. Inferred is true when the user did not name it.
	Launcher *python.Launcher
	Inferred bool
}

// Program is the program under examination, with what the checks have learnt about it and about the other Pythons.
// Its exported fields do not change while the checks run.
type Program struct {
	Machine *check.Machine
	Request Request
	Profile Profile
	// Launcher starts the program. Its Path is empty when there is none. Its Python is empty when it could not be
	// followed, for the reason in launcherErr.
	Launcher    python.Launcher
	launcherErr error
	// untrusted is true when the user neither named the launcher nor has it on PATH.
	untrusted bool
	host      *host.Host

	probed           check.Memo[*ProbedProgram]
	sites            check.Memo[probedSite]
	importAnswer     check.Memo[answer]
	launchers        check.Memo[[]python.Launcher]
	knownInvocations check.Memo[invocation]
	accounts         check.Memo[[]host.User]
	treeScan         check.Memo[scan]
	debianPackages   check.Memo[debianPackages]
	condaEnvs        check.Memo[python.CondaEnv]
	// removal is the package whose removal took the program away, if there is no launcher for that reason.
	removal pkgmgr.Removal
	// probeSlots has one value for each probe of another Python that is running.
	probeSlots chan struct{}
}

// Find locates the program and its interpreter. It starts neither.
func Find(ctx context.Context, m *check.Machine, request Request, profile Profile) (*Program, error) {
	for _, module := range request.Modules {
		if !python.IsModuleName(module) {
			return nil, check.BadInput("%q is not the name of a module. "+
				"Give the name that follows `import`, such as yaml or tornado.gen", module)
		}
	}
	prog := &Program{Machine: m, Request: request, Profile: profile, host: m.Host, probeSlots: make(chan struct{}, maxProbes())}
	if err := prog.findLauncher(ctx); err != nil {
		return nil, err
	}
	return prog, prog.choosePython()
}

// HasPython reports whether there is an interpreter to examine.
func (prog *Program) HasPython() bool { return prog.Launcher.Python != "" }

// IsWanted reports whether a program is to be examined, and not only an interpreter.
func (prog *Program) IsWanted() bool {
	return prog.Launcher.Path != "" || prog.Profile.NotInstalled != nil || prog.removal.Package != ""
}

func (prog *Program) findLauncher(ctx context.Context) error {
	if l := prog.Request.Launcher; l != nil && l.Python != "" {
		prog.Launcher, prog.untrusted = *l, (prog.Request.As != nil || prog.Request.Inferred) && !onSearchPath(prog.host, l.Path)
		return nil
	}
	name := prog.Request.Program
	var path string
	switch {
	case strings.Contains(name, "/"):
		if path, _ = filepath.Abs(name); !prog.host.Occupied(path) {
			return check.BadInput("%s does not exist. Give the path of a Python program, or its name on PATH", name)
		}
	case prog.Profile.NotInstalled != nil:
		path = prog.Profile.Launcher
		prog.untrusted = path != "" && !onSearchPath(prog.host, path)
	case name != "":
		if path = check.OnPath(prog.host, name); path == "" {
			if prog.removal = prog.findRemoval(name); prog.removal.Package != "" {
				return nil
			}
			return check.BadInput("there is no program %q on PATH. "+
				"Give its full path, or name an interpreter with Options.Python", name)
		}
	}
	if path == "" {
		return nil
	}
	if python.IsInterpreter(path) {
		return check.BadInput("%s is an interpreter, not a program. Name it with Options.Python", path)
	}
	if info, err := prog.host.Stat(path); err == nil && !info.Mode().IsRegular() {
		return check.BadInput("%s is not a file. Give the path of a Python program", path)
	}
	h := prog.host
	if as := prog.Request.As; as != nil {
		h, prog.untrusted = as.On(h), !onSearchPath(h, path)
	} else if prog.untrusted {
		h = check.GuardedHost(h, prog.serviceRunning(path).User)
	}
	prog.Launcher, prog.launcherErr = prog.follow(ctx, h, path)
	switch {
	case name == "":
	case errors.Is(prog.launcherErr, python.ErrNotPython):
		return check.BadInput("%w. If it starts one, name that program, or its interpreter with Options.Python", prog.launcherErr)
	case errors.Is(prog.launcherErr, fs.ErrPermission):
		return check.BadInput("cannot read %s: permission denied. Run the doctor as a user who can", path)
	}
	return nil
}

// serviceRunning returns the service that runs a launcher, or the zero value.
func (prog *Program) serviceRunning(path string) Service {
	for _, service := range prog.Profile.Services {
		if service.Program == path {
			return service
		}
	}
	return Service{}
}

// follow is python.Follow, with one addition: when a onedir's launcher is not a script, its Python is still in its bin.
func (prog *Program) follow(ctx context.Context, h *host.Host, path string) (python.Launcher, error) {
	l, err := python.Follow(ctx, h, path)
	if prog.Profile.Name != "" && errors.Is(err, python.ErrNotPython) {
		file, _ := h.Resolve(path)
		if bundled := filepath.Join(filepath.Dir(file), "bin/python3"); h.Occupied(bundled) {
			return python.Launcher{Path: path, Python: bundled}, nil
		}
	}
	return l, err
}

// choosePython applies Request.Python. If modules were given without a program, they are tested on python3.
func (prog *Program) choosePython() error {
	name := prog.Request.Python
	if name == "" {
		if prog.Launcher.Path == "" && len(prog.Request.Modules) > 0 {
			prog.Launcher.Python = prog.host.LookPath("python3")
		}
		return nil
	}
	path := check.OnPath(prog.host, name)
	if strings.Contains(name, "/") {
		path, _ = filepath.Abs(name)
	}
	venv, _ := python.VenvOf(prog.host, path)
	if path == "" || (!prog.host.Occupied(path) && venv == "") {
		return check.BadInput("there is no interpreter %s. Give the path of a Python, such as /usr/bin/python3", name)
	}
	if prog.host.Exists(path) && !prog.host.Executable(path) {
		return check.BadInput("%s is not a program. Give the path of a Python, such as /usr/bin/python3", name)
	}
	// The probe starts whatever it is given, which must not be just any program.
	if target, err := prog.host.Resolve(path); err == nil && !namedLikePython(path) && !namedLikePython(target) {
		return check.BadInput("%s is not a Python interpreter. To examine a program, name it with Options.Program", name)
	}
	prog.Launcher.Python, prog.launcherErr = path, nil
	prog.untrusted = prog.untrusted || (prog.Request.As != nil && !onSearchPath(prog.host, path))
	return nil
}

func namedLikePython(path string) bool {
	return strings.Contains(strings.ToLower(filepath.Base(path)), "py")
}
