package remedy

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"

	"github.com/saltup/saltup/internal/pkgmgr"
	"github.com/saltup/saltup/internal/versions"
)

// Target is the Python that needs mending. Any field may be empty: the advice
// then says less.
type Target struct {
	Owner Owner
	// Family is the distribution's, as package detect names it.
	Family string
	// Manager is the package manager, where it is not the family's usual one.
	Manager string
	// Python is the path of the interpreter.
	Python string
	// PythonVersion is "3.11" or "3.11.2".
	PythonVersion string
	// Root is the top directory of a onedir, a virtual environment or a conda environment.
	Root string
	// Bundle describes the program's onedir, whether or not this Python is one: advice may also recommend it.
	Bundle Bundle
	// ProgramBroken is true when the program of a onedir is not known to import, so that its pip wrapper may not run.
	ProgramBroken bool
	// Extras is a onedir's directory for added libraries, where that is not the usual one.
	Extras string
	// CondaProgram is the program that manages a conda environment. The default is conda.
	CondaProgram string
	// Keeper is the program that made a virtual environment and looks after it, if that is pipx or uv.
	Keeper Keeper
	// Live is nil for a target that was read from a log. The remedies then rest on the tables alone.
	Live *Live
}

// Live is what only a live machine can tell about a target and its program.
type Live struct {
	// Packages is nil where saltup cannot drive the package manager. Context bounds the questions that it is asked.
	Packages pkgmgr.Manager
	Context  context.Context
	// Module, Script and Version are the program's own top-level module, its launcher's script and its release.
	Module, Script, Version string
	// Prefix is the interpreter's sys.prefix.
	Prefix string
	// Managed is true when the Python is marked as externally managed (PEP 668).
	Managed                  bool
	LacksPip, LacksEnsurepip bool
	// MadeBySaltup is true when saltup made this install, and CanRebuild when the doctor was given a way to make it again.
	MadeBySaltup, CanRebuild bool
	// AsInstaller changes a command so that it runs as the account that looks after this Python.
	AsInstaller func(command []string) []string
}

// live returns what is known from a live machine, which is nothing for a target that was read from a log.
func (t Target) live() Live {
	if t.Live == nil {
		return Live{}
	}
	return *t.Live
}

func (t Target) isProgram(l Library) bool { return t.Live != nil && l.Module == t.Live.Module }

func (t Target) packageOf(file string) (string, bool) {
	if t.live().Packages == nil {
		return "", false
	}
	return t.Live.Packages.Owner(t.Live.Context, file)
}

func (t Target) installed(name string) bool {
	_, ok := t.Live.Packages.Installed(t.Live.Context, name)
	return ok
}

func (t Target) available(name string) pkgmgr.Availability {
	return t.Live.Packages.Available(t.Live.Context, name)
}

func (t Target) asInstaller(command []string) []string {
	if t.Live == nil {
		return command
	}
	return t.Live.AsInstaller(command)
}

// Minor returns the target's Python as "3.11", or "" when it is unknown.
func (t Target) Minor() string { return versions.Minor(t.PythonVersion) }

func (t Target) python2() bool { return strings.HasPrefix(t.PythonVersion, "2") }

// Interpreter returns the best name we have for the target's Python.
func (t Target) Interpreter() string {
	switch {
	case t.Python != "":
		return t.Python
	case t.Owner == Onedir:
		return path.Join(cmp.Or(t.Root, t.Bundle.Dir), "bin/python3")
	case t.Root != "":
		return path.Join(t.Root, "bin/python")
	case t.Minor() != "":
		return "python" + t.Minor()
	case t.python2():
		return "python2"
	}
	return "python3"
}

// UsesPipWrapper reports whether pip is to be run through the wrapper of a onedir.
func (t Target) UsesPipWrapper() bool { return t.Owner == Onedir && !t.ProgramBroken }

// Pip returns a command that runs the pip of the target's own Python. It is nil where pip would do harm: for a change
// to a conda environment, and for an install into a broken onedir whose extras directory is unknown.
func (t Target) Pip(args ...string) []string {
	pip := []string{t.Interpreter(), "-m", "pip"}
	installs := len(args) > 0 && args[0] == "install"
	switch {
	case t.Owner == Conda && (installs || slices.Contains(args, "uninstall")):
		return nil
	case t.Keeper.pip(t, args) != nil:
		return t.Keeper.pip(t, args)
	case t.UsesPipWrapper():
		return append([]string{path.Join(t.Root, t.Bundle.PipWrapper)}, args...)
	case t.Owner == Onedir && installs && t.ExtrasDir() == "":
		return nil
	case t.Owner == Onedir && installs:
		// This is what the pip wrapper runs in the end, and it does not need the program.
		return slices.Concat(pip, []string{"install", "--target", t.ExtrasDir()}, args[1:])
	}
	return append(pip, args...)
}

// ExtrasDir returns a onedir's directory for added libraries, or "" when the version of its Python is unknown.
func (t Target) ExtrasDir() string {
	if t.Extras != "" || t.Minor() == "" {
		return t.Extras
	}
	return path.Join(cmp.Or(t.Root, t.Bundle.Dir), "extras-"+t.Minor())
}
