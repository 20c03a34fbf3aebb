// Package remedy says what to do about a Python library, given who owns the Python that needs it. The doctor and the
// reader of logs share it. It changes nothing, and knows no particular program.
package remedy

import (
	"slices"
	"strings"

	"github.com/saltup/saltup/internal/pkgmgr"
	"github.com/saltup/saltup/internal/text"
)

// Remedy is what to do about a fault.
type Remedy struct {
	Advice string
	// Commands are for a person to run, in order.
	Commands [][]string
	// Actions are the same work in a form that the doctor can carry out. There are none when it is left to the user.
	Actions []Action
}

// Do returns a remedy that consists of actions, with the commands that stand for them.
func Do(advice string, actions ...Action) Remedy {
	r := Remedy{Advice: advice, Actions: actions}
	for _, action := range actions {
		r.Commands = append(r.Commands, action.Commands()...)
	}
	return r
}

// Advise returns a remedy that is left to the user. It drops the commands that are nil.
func Advise(advice string, commands ...[]string) Remedy {
	return Remedy{Advice: advice, Commands: slices.DeleteFunc(commands, func(args []string) bool { return args == nil })}
}

// LeftToUser returns the same advice and commands, without the actions.
func (r Remedy) LeftToUser() Remedy { return Advise(r.Advice, r.Commands...) }

// Automatic reports whether the doctor can carry the remedy out.
func (r Remedy) Automatic() bool { return len(r.Actions) > 0 }

// Then returns one remedy that does r first and next afterwards.
func (r Remedy) Then(next Remedy) Remedy {
	advice := strings.TrimSpace(r.Advice + " " + next.Advice)
	return Remedy{advice, slices.Concat(r.Commands, next.Commands), slices.Concat(r.Actions, next.Actions)}
}

func (r Remedy) saying(advice string) Remedy {
	r.Advice = advice
	return r
}

// Lines returns the commands as a person would type them.
func (r Remedy) Lines() []string {
	lines := make([]string, len(r.Commands))
	for i, args := range r.Commands {
		lines[i] = text.Command(args...)
	}
	return lines
}

// Action is one change to a machine. Its commands are written here, and the doctor turns it into steps of a plan.
type Action interface {
	Commands() [][]string
}

// AddPackage installs a package of the system that is not installed yet.
type AddPackage struct {
	Manager pkgmgr.Manager
	Name    string
	// NoLists is true when the package lists have never been fetched.
	NoLists bool
}

// Commands implements Action.
func (a AddPackage) Commands() [][]string {
	install := a.Manager.Command(pkgmgr.Install, a.Name)
	if !a.NoLists {
		return [][]string{install}
	}
	refresh := a.Manager.Command(pkgmgr.Refresh)
	if refresh == nil {
		refresh = a.Manager.Command(pkgmgr.UpgradeSystem)
	}
	return [][]string{refresh, install}
}

// RestorePackage installs a package of the system again, in the version that it has.
type RestorePackage struct {
	Manager pkgmgr.Manager
	Name    string
	Same    pkgmgr.Reinstallation
}

// Commands implements Action.
func (a RestorePackage) Commands() [][]string {
	reinstall := a.Manager.Command(pkgmgr.Reinstall, a.Same.Argument)
	if refresh := a.Manager.Command(pkgmgr.Refresh); a.Same.Offered == pkgmgr.NoLists && refresh != nil {
		return [][]string{refresh, reinstall}
	}
	return [][]string{reinstall}
}

// RunPip installs requirements with the pip of the target's own Python.
type RunPip struct {
	Target       Target
	Requirements []string
	// Reinstall installs a requirement that is already met. KeepInstalledCopy does so too, but leaves the installed copy
	// where it is. With either of them, pip installs no dependencies.
	Reinstall, KeepInstalledCopy bool
	// Replaces has the files that must move away first. They come back if pip fails.
	Replaces SetAside
}

// Args returns the command line of pip, or nil where pip would do harm.
func (a RunPip) Args() []string {
	args := []string{"install"}
	if a.Reinstall {
		args = append(args, "--force-reinstall", "--no-deps")
	} else if a.KeepInstalledCopy {
		args = append(args, "--ignore-installed", "--no-deps")
	}
	return a.Target.Pip(append(args, a.Requirements...)...)
}

// Commands implements Action.
func (a RunPip) Commands() [][]string {
	return append(a.Replaces.Commands(), a.Target.asInstaller(a.Args()))
}

// EnsurePip installs the pip that comes with the target's Python.
type EnsurePip struct{ Target Target }

// Args returns the command line of ensurepip.
func (a EnsurePip) Args() []string {
	return []string{a.Target.Interpreter(), "-m", "ensurepip", "--upgrade"}
}

// Commands implements Action.
func (a EnsurePip) Commands() [][]string { return [][]string{a.Target.asInstaller(a.Args())} }

// SetAside moves files out of Dir, which is on the module path. Uninstalling them is no alternative: pip refuses that
// too under PEP 668, and it cannot be undone.
type SetAside struct {
	Dir   string
	Paths []string
}

// Commands implements Action.
func (a SetAside) Commands() [][]string {
	if len(a.Paths) == 0 {
		return nil
	}
	aside := a.Dir + ".aside"
	return [][]string{{"mkdir", "-p", aside}, slices.Concat([]string{"mv"}, a.Paths, []string{aside})}
}

// MakeDir creates a directory that a package has lost, and that its scripts expect.
type MakeDir struct{ Path string }

// Commands implements Action.
func (a MakeDir) Commands() [][]string { return [][]string{{"mkdir", "-p", a.Path}} }

// RebuildInstall makes the onedir or the venv that saltup installed again.
type RebuildInstall struct{}

// Commands implements Action.
func (RebuildInstall) Commands() [][]string { return [][]string{{"saltup", "doctor", "--fix"}} }
