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
	// Root is the top directory of a onedir or a virtual environment.
	Root string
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

// Pip returns a command that runs the pip of the target's own Python.
func (t Target) Pip(args ...string) []string {
	if t.Owner == Onedir {
		return append([]string{path.Join(t.Root, "salt-pip")}, args...)
	}
	return append([]string{t.Interpreter(), "-m", "pip"}, args...)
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

// reinstallPackages is like InstallPackages, for packages whose files are damaged.
func (t Target) reinstallPackages(names ...string) []string {
	return t.command(pkgmgr.Reinstall, names)
}

func (t Target) command(op pkgmgr.Op, names []string) []string {
	// Spelling a command needs no machine.
	manager := pkgmgr.For(nil, t.manager())
	if manager == nil || len(names) == 0 {
		return nil
	}
	return manager.Command(op, names...)
}
