package remedy

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/saltup/saltup/internal/pkgmgr"
	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/text"
)

// Owner is who looks after the libraries of a Python. It decides the remedy.
// The zero value is an unknown owner.
type Owner string

// The owners.
const (
	// Distribution is the system's package manager.
	Distribution Owner = "distribution"
	// Onedir is Salt's own Python, whether from a tarball or from Salt's deb or rpm.
	Onedir Owner = "onedir"
	// Venv is a virtual environment.
	Venv Owner = "venv"
	// Pip is pip, on a Python that is not externally managed.
	Pip Owner = "pip"
	// Conda is a conda environment. pip would replace its packages without conda's knowledge.
	Conda Owner = "conda"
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
	// SaltBroken is true when Salt itself does not import. salt-pip imports Salt first, so it cannot run then.
	SaltBroken bool
	// Extras is a onedir's directory for added libraries, where that is not the usual one.
	Extras string
	// CondaProgram is the program that manages a conda environment. The default is conda.
	CondaProgram string
}

// Remedy is what to tell the user.
type Remedy struct {
	Advice string
	// Commands are to be run in order.
	Commands [][]string
}

// Lines returns the commands as a person would type them.
func (r Remedy) Lines() []string {
	lines := make([]string, len(r.Commands))
	for i, args := range r.Commands {
		lines[i] = text.Command(args...)
	}
	return lines
}

func advise(advice string, commands ...[]string) Remedy {
	return Remedy{advice, slices.DeleteFunc(commands, func(args []string) bool { return args == nil })}
}

// Minor returns the target's Python as "3.11", or "" when it is unknown.
func (t Target) Minor() string {
	parts := strings.SplitN(t.PythonVersion, ".", 3)
	if len(parts) < 2 {
		return ""
	}
	return parts[0] + "." + parts[1]
}

func (t Target) python2() bool { return strings.HasPrefix(t.PythonVersion, "2") }

// Interpreter returns the best name we have for the target's Python.
func (t Target) Interpreter() string {
	switch {
	case t.Python != "":
		return t.Python
	case t.Owner == Onedir:
		return path.Join(cmp.Or(t.Root, salt.OnedirDir), "bin/python3")
	case t.Root != "":
		return path.Join(t.Root, "bin/python")
	case t.Minor() != "":
		return "python" + t.Minor()
	case t.python2():
		return "python2"
	}
	return "python3"
}

// Pip returns a command that runs the pip of the target's own Python. It is nil where pip would do harm: for a change
// to a conda environment, and for an install into a broken onedir whose extras directory is unknown.
func (t Target) Pip(args ...string) []string {
	pip := []string{t.Interpreter(), "-m", "pip"}
	installs := len(args) > 0 && args[0] == "install"
	switch {
	case t.Owner == Conda && (installs || slices.Contains(args, "uninstall")):
		return nil
	case t.Owner == Onedir && !t.SaltBroken:
		return append([]string{path.Join(t.Root, "salt-pip")}, args...)
	case t.Owner == Onedir && installs && t.ExtrasDir() == "":
		return nil
	case t.Owner == Onedir && installs:
		// This is the last step of salt-pip, which needs no Salt (salt/scripts.py).
		return slices.Concat(pip, []string{"install", "--target", t.ExtrasDir()}, args[1:])
	}
	return append(pip, args...)
}

// ExtrasDir returns a onedir's directory for added libraries, or "" when the version of its Python is unknown.
func (t Target) ExtrasDir() string {
	if t.Extras != "" || t.Minor() == "" {
		return t.Extras
	}
	return path.Join(cmp.Or(t.Root, salt.OnedirDir), "extras-"+t.Minor())
}

// onedirPip names the way to install into a onedir, for a sentence.
func (t Target) onedirPip() string {
	switch {
	case !t.SaltBroken:
		return "salt-pip"
	case t.ExtrasDir() == "":
		return "the onedir's own Python (`" + t.Interpreter() + " -m pip install --target DIR`, where DIR is its extras directory)"
	}
	return "the onedir's own Python (Salt's pip wrapper cannot run while Salt does not import)"
}

// conda returns a command that installs into the target's conda environment, or nil when its place is unknown.
func (t Target) conda(args ...string) []string {
	if t.Root == "" {
		return nil
	}
	return append([]string{cmp.Or(t.CondaProgram, "conda"), "install", "--prefix", t.Root}, args...)
}

// prefix starts the name of a Python library's package in the target's family.
func (t Target) prefix() string {
	row, ok := families[t.Family]
	switch {
	case !ok:
		return ""
	case t.Family == "freebsd":
		// FreeBSD builds each library once for each Python. 3.12 is its default.
		if t.python2() {
			return "py27-"
		}
		return "py" + strings.ReplaceAll(cmp.Or(t.Minor(), "3.12"), ".", "") + "-"
	case t.python2():
		return row.prefix2
	}
	return row.prefix
}

var families = map[string]struct{ manager, prefix, prefix2 string }{
	"debian":  {"apt", "python3-", "python-"},
	"arch":    {"pacman", "python-", "python2-"},
	"freebsd": {"pkg", "", ""},
	"rhel":    {"dnf", "python3-", "python2-"},
	"alpine":  {"apk", "py3-", "py2-"},
	"suse":    {"zypper", "python3-", "python2-"},
}

func (t Target) manager() string { return cmp.Or(t.Manager, families[t.Family].manager) }

// InstallPackages returns the command that installs packages of the target's
// distribution, or nil when there are none or its package manager is unknown.
func (t Target) InstallPackages(names ...string) []string {
	return t.command(pkgmgr.Install, names)
}

// reinstallPackage returns the command that installs a damaged package again in the version that it has. It is nil for
// the package managers that take the newest unless they are told a version.
func (t Target) reinstallPackage(name string) []string {
	switch t.manager() {
	case "apt":
		// To apt, the release "now" is whatever is installed.
		return t.command(pkgmgr.Reinstall, []string{name + "/now"})
	case "dnf", "yum", "apk":
		return t.command(pkgmgr.Reinstall, []string{name})
	}
	return nil
}

func (t Target) command(op pkgmgr.Op, names []string) []string {
	// Spelling a command needs no machine.
	manager := pkgmgr.For(nil, t.manager())
	if manager == nil || len(names) == 0 {
		return nil
	}
	return manager.Command(op, names...)
}
