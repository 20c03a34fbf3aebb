package remedy

import (
	"fmt"
	"slices"
	"strings"

	"github.com/saltup/saltup/internal/cause"
)

// Restore says what to do when user, a library or a program, needs a part of
// the standard library that is gone.
func Restore(t Target, r cause.Removal, user string) Remedy {
	advice := fmt.Sprintf("Upgrade %s to a release made for Python %s, or run it on an older Python.", user, r.In)
	if strings.EqualFold(user, "salt") && t.Owner != Onedir {
		advice += " A onedir brings a Python that fits: `saltup install --method onedir`."
	}
	if r.Backport == "" {
		return advise(advice)
	}
	advice += fmt.Sprintf(" Meanwhile the project %s brings %s back", r.Backport, r.Name)
	t.SaltBroken = t.SaltBroken || strings.EqualFold(user, "salt")
	if slices.Contains([]Owner{Onedir, Venv, Pip}, t.Owner) {
		return advise(advice+".", t.Pip("install", r.Backport))
	}
	if l := ByProject(r.Backport); l.Known && t.Owner == Distribution {
		return advise(advice+".", Install(t, l).Commands...)
	}
	return advise(advice + ", if your distribution packages it.")
}

// SplitOff returns the package that holds a standard module which the target's
// distribution ships apart from Python itself, or "".
func SplitOff(t Target, module string) string {
	top, _, _ := strings.Cut(module, ".")
	name := splitOff[t.Family][strings.TrimPrefix(top, "_")]
	if _, gone := cause.Removed(top, t.PythonVersion); name == "" || (gone && t.PythonVersion != "") {
		return ""
	}
	return t.prefix() + name
}

var splitOff = map[string]map[string]string{
	"debian":  {"distutils": "distutils", "ensurepip": "venv", "tkinter": "tk", "gdbm": "gdbm", "lib2to3": "lib2to3"},
	"freebsd": {"sqlite3": "sqlite3", "tkinter": "tkinter", "gdbm": "gdbm"},
	"rhel":    {"tkinter": "tkinter"},
}
