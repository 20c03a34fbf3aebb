package remedy

import (
	"path"
	"slices"
	"strings"
)

// The programs that make and look after virtual environments.
const (
	Pipx = "pipx"
	Uv   = "uv"
)

// Keeper is pipx or uv, as the maker of one virtual environment. The zero value is neither.
type Keeper struct {
	// Name is Pipx or Uv. Program is the command that runs it, and is empty when the machine no longer has it.
	Name, Program string
	// Requirement names the application that the environment was made for, if an index supplied that.
	Requirement string
}

func (k Keeper) isUv() bool { return k.Name == Uv && k.Program != "" }

// pip returns the keeper's own way to run `pip install`, or nil. uv puts no pip into an environment.
func (k Keeper) pip(t Target, args []string) []string {
	switch {
	case k.Program == "" || len(args) == 0 || args[0] != "install":
		return nil
	case k.Name == Uv:
		return append([]string{k.Program, "pip", "install", "--python", t.Interpreter()}, args[1:]...)
	}
	return append([]string{k.Program, "runpip", path.Base(t.Root)}, args...)
}

const whyVenvsBreak = "A venv only links to the Python that made it, and breaks when that Python is upgraded or removed. "

// RebuildVenv says how to replace a virtual environment whose Python is gone, when its packages are unknown.
func RebuildVenv(root string) Remedy {
	if _, name, ok := strings.Cut(root, "/pipx/venvs/"); ok {
		return Advise(whyVenvsBreak+"Have pipx make it again.", []string{"pipx", "reinstall", name})
	}
	if _, name, ok := strings.Cut(root, "/uv/tools/"); ok {
		return Advise(whyVenvsBreak+"Have uv make it again.", []string{"uv", "tool", "install", "--reinstall", name})
	}
	if root == "" {
		return Advise(whyVenvsBreak + "Make it again with `python3 -m venv`, and install its packages.")
	}
	return Advise(whyVenvsBreak+
		"Move it aside, make it again, and install its packages; the old copy's site-packages shows which they were.",
		[]string{"mv", root, root + ".old"}, []string{"python3", "-m", "venv", root})
}

// RemakeVenv makes a virtual environment again on another Python, with the packages that it had.
type RemakeVenv struct {
	Target Target
	// Base is the Python to make it on, and Old is the unused name under which the present one is kept.
	Base, Old string
	// Requirements are the arguments with which pip installs the same packages.
	Requirements []string
	// SeesSystem is true when the environment also sees the packages of its base.
	SeesSystem bool
	// Carried are the names of the other files at its top, such as the keeper's receipt, which the new one gets too.
	Carried []string
}

// Remedy returns the remedy that consists of this action.
func (a RemakeVenv) Remedy() Remedy {
	return Do(whyVenvsBreak+"Make it again on "+a.Base+", with the same versions of its packages. The old one stays, as "+a.Old+".", a)
}

// Args returns the command lines, of which the first moves the old environment away. A venv has its own path written
// into its launchers, so the new one cannot be made elsewhere and then moved.
func (a RemakeVenv) Args() [][]string {
	root, keeper := a.Target.Root, a.Target.Keeper
	interpreter := path.Join(root, "bin/python")
	create, install := []string{a.Base, "-m", "venv"}, []string{interpreter, "-m", "pip", "install"}
	if keeper.isUv() {
		create = []string{keeper.Program, "venv", "--python", a.Base}
		install = keeper.pip(Target{Python: interpreter}, []string{"install"})
	}
	if a.SeesSystem {
		create = append(create, "--system-site-packages")
	}
	commands := [][]string{{"mv", root, a.Old}, append(create, root)}
	if len(a.Requirements) > 0 {
		commands = append(commands, slices.Concat(install, a.Requirements))
	}
	for _, name := range a.Carried {
		commands = append(commands, []string{"cp", "-RPp", path.Join(a.Old, name), root})
	}
	return commands
}

// Commands implements Action.
func (a RemakeVenv) Commands() (commands [][]string) {
	for _, args := range a.Args() {
		commands = append(commands, a.Target.asInstaller(args))
	}
	return commands
}

// ReinstallApplication says how to get back an application whose environment, once in root, is gone. It reports false
// unless the path shows that pipx or uv made it.
func ReinstallApplication(root string) (Remedy, bool) {
	switch dir, name := path.Split(root); {
	case strings.HasSuffix(dir, "/pipx/venvs/"):
		return Advise("pipx made it: have pipx install it again.", []string{"pipx", "install", "--force", name}), true
	case strings.HasSuffix(dir, "/uv/tools/"):
		return Advise("uv made it: have uv install it again.", []string{"uv", "tool", "install", "--force", name}), true
	}
	return Remedy{}, false
}
