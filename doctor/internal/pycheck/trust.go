package pycheck

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/saltup/saltup/doctor/internal/check"
	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/python"
)

// controlOfPython says who can change what runs when a launcher starts: the launcher, the interpreter, its libraries,
// and the directories that the environment adds to them.
func (prog *Program) controlOfPython(l python.Launcher, env []string) host.Control {
	h := prog.host
	control := h.ControlOf(l.Path, l.Script, l.Python)
	prefixes := []string{filepath.Dir(filepath.Dir(l.Python))}
	if resolved, err := h.Resolve(l.Python); err == nil {
		prefixes = append(prefixes, filepath.Dir(filepath.Dir(resolved)))
	}
	for _, prefix := range slices.Compact(prefixes) {
		// The system's own Python is trusted like the rest of the system.
		if prefix == "/" || prefix == "/usr" || !filepath.IsAbs(prefix) {
			continue
		}
		for _, pattern := range []string{"pyvenv.cfg", "bin/pyvenv.cfg", "lib*/python*", "lib*/pypy*", "extras-*"} {
			for _, path := range h.GlobIn(prefix, pattern) {
				control.AddTree(h, path)
			}
		}
	}
	for _, entry := range slices.Concat(env, l.Env) {
		name, value, _ := strings.Cut(entry, "=")
		for _, dir := range filepath.SplitList(value) {
			if prog.changesImports(name) && filepath.IsAbs(dir) && h.Exists(dir) {
				control.AddTree(h, dir)
			}
		}
	}
	return control
}

// changesImports reports whether an environment variable can change the code that Python loads.
func (prog *Program) changesImports(name string) bool {
	return strings.HasPrefix(name, "PYTHON") || strings.HasPrefix(name, "LD_") || slices.Contains(prog.Profile.ImportVariables, name)
}

// onSearchPath reports whether a program lies in a directory of the user's own PATH.
func onSearchPath(h *host.Host, program string) bool {
	return slices.ContainsFunc(h.SearchPath(), func(dir string) bool { return filepath.Clean(dir) == filepath.Dir(program) })
}

// runProbe is Probe.Run, but skips a probe that must run as another account when saltup is not root.
func runProbe(ctx context.Context, p python.Probe, tasks ...python.Task) (python.Outcome, error) {
	if p.User != "" && !p.Host.IsRoot() {
		return python.Outcome{}, check.Skip("needs root to start " + p.Launcher.Python + " as " + p.User)
	}
	return p.Run(ctx, tasks...)
}
