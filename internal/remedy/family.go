package remedy

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/saltup/saltup/internal/pkgmgr"
)

// family is what the remedies know about one family of distributions. Single libraries whose packages break its
// naming rule are in libraries.txt.
type family struct {
	// name is as package detect gives it. label is set for the common families, which advice for an unknown one names.
	name, label string
	manager     string
	// prefix starts the name of a Python 3 library's package, and prefix2 that of a Python 2 library's.
	// Where each library is built once for each Python, "%" stands for the version, and defaultPython is the usual one.
	prefix, prefix2, defaultPython string
	// sameVersion is the format of the argument that reinstalls a package in the version that it has. It is empty
	// where the package manager takes the newest unless it is told a version.
	sameVersion string
	// nativeColumn is the family's column in the table of shared libraries, from 1. It is 0 where there is none.
	nativeColumn int
	// splitOff gives, without the prefix, the package of each standard module that is shipped apart from Python.
	splitOff map[string]string
	// venvApart is true where ensurepip comes in a package of its own, named python3.N-venv.
	venvApart bool
	// since gives, for each library that came late, the Python of the first release that has it.
	// Going by the version of Python serves the derivatives too.
	since map[string]string
}

var families = []family{
	{
		// To apt, the release "now" is whatever is installed.
		name: "debian", label: "Debian", manager: "apt", prefix: "python3-", prefix2: "python-", sameVersion: "%s/now", nativeColumn: 1,
		splitOff:  map[string]string{"distutils": "distutils", "ensurepip": "venv", "tkinter": "tk", "gdbm": "gdbm", "lib2to3": "lib2to3"},
		venvApart: true, since: map[string]string{"looseversion": "3.12", "truststore": "3.12"},
	},
	{
		name: "rhel", label: "RHEL", manager: "dnf", prefix: "python3-", prefix2: "python2-", sameVersion: "%s", nativeColumn: 4,
		splitOff: map[string]string{"tkinter": "tkinter"},
	},
	{name: "arch", label: "Arch", manager: "pacman", prefix: "python-", prefix2: "python2-", nativeColumn: 2},
	{
		name: "freebsd", label: "FreeBSD", manager: "pkg", prefix: "py%-", prefix2: "py27-", defaultPython: "3.12", nativeColumn: 3,
		splitOff: map[string]string{"sqlite3": "sqlite3", "tkinter": "tkinter", "gdbm": "gdbm"},
	},
	{name: "alpine", manager: "apk", prefix: "py3-", prefix2: "py2-", sameVersion: "%s", nativeColumn: 5},
	{name: "suse", manager: "zypper", prefix: "python3-", prefix2: "python2-"},
}

// family returns the target's row, or the zero value for an unknown family.
func (t Target) family() family {
	for _, row := range families {
		if row.name == t.Family {
			return row
		}
	}
	return family{}
}

// prefix returns the start of the name of a Python library's package, or "" for an unknown family.
func (t Target) prefix() string {
	row := t.family()
	if t.python2() {
		return row.prefix2
	}
	return strings.ReplaceAll(row.prefix, "%", strings.ReplaceAll(cmp.Or(t.Minor(), row.defaultPython), ".", ""))
}

func (t Target) manager() string { return cmp.Or(t.Manager, t.family().manager) }

// InstallPackages returns the command that installs packages of the target's distribution. It is nil when there are
// none, or when the package manager is unknown.
func (t Target) InstallPackages(names ...string) []string {
	return t.packageCommand(pkgmgr.Install, names...)
}

// reinstallCommand returns the command that installs a package again in the version that it has, or nil if that takes
// knowing the version.
func (t Target) reinstallCommand(name string) []string {
	if format := t.family().sameVersion; format != "" {
		return t.packageCommand(pkgmgr.Reinstall, fmt.Sprintf(format, name))
	}
	return nil
}

func (t Target) packageCommand(op pkgmgr.Op, names ...string) []string {
	// Spelling a command needs no machine.
	manager := pkgmgr.For(nil, t.manager())
	if manager == nil || len(names) == 0 {
		return nil
	}
	return manager.Command(op, names...)
}
