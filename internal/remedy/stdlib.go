package remedy

import (
	"fmt"
	"slices"
	"strings"

	"github.com/saltup/saltup/internal/cause"
	"github.com/saltup/saltup/internal/python"
	"github.com/saltup/saltup/internal/text"
)

// Restore says what to do when user, a library or a program, needs a part of
// the standard library that is gone.
func Restore(t Target, r cause.Removal, user string) Remedy {
	advice := fmt.Sprintf("Upgrade %s to a release made for Python %s, or run it on an older Python.", user, r.In)
	isProgram := t.Bundle.Program != "" && strings.EqualFold(user, t.Bundle.Program)
	var onedir []string
	if isProgram && t.Owner != Onedir {
		advice += " A onedir brings a Python that fits: `" + text.Command(t.Bundle.Install...) + "`."
		if t.Live != nil {
			onedir = t.Bundle.Install
		}
	}
	if r.Backport == "" {
		return Advise(advice, onedir)
	}
	advice += fmt.Sprintf(" Meanwhile the project %s brings %s back", r.Backport, r.Name)
	// On a live machine the caller knows whether the program imports. If a log shows that the program itself needs the
	// removed module, it cannot import, and its pip wrapper cannot run.
	t.ProgramBroken = t.ProgramBroken || (isProgram && t.Live == nil)
	if slices.Contains([]Owner{Onedir, Venv, Pip}, t.Owner) {
		return PipInstall(t, advice+".", r.Backport)
	}
	lib := ByProject(r.Backport)
	var install Remedy
	if t.Owner == Distribution {
		install = checkedAgainstRepository(t, lib.Package(t), Install(t, lib))
	}
	if t.Owner != Distribution || !lib.Known {
		advice += ", if your distribution packages it"
	}
	return install.saying(advice + ".")
}

// partOfPython returns the advice for a module that only Python itself can have, whatever project has taken its name.
func partOfPython(lib Library, version string) (string, bool) {
	const noIndex = "It is a part of Python itself, which no package index supplies. Reinstall this Python, or "
	kind, cLibrary := cause.KindOfAbsentModule(lib.Module, version)
	switch {
	case lib.Known:
	case kind == cause.Python2Module:
		return "Only Python 2 has a module of that name, and no package brings it back. Upgrade the code that imports it.", true
	case kind == cause.UnbuiltModule:
		return noIndex + "build it again with " + cLibrary + ".", true
	case cause.IsStandard(lib.Module) && !strings.HasPrefix(version, "2."):
		return noIndex + "use a newer one.", true
	}
	return "", false
}

// SplitOff returns the package that holds a standard module which the target's
// distribution ships apart from Python itself, or "".
func SplitOff(t Target, module string) string {
	top := python.Top(module)
	name := t.family().splitOff[strings.TrimPrefix(top, "_")]
	if _, gone := cause.Removed(top, t.PythonVersion); name == "" || (gone && t.PythonVersion != "") {
		return ""
	}
	return t.prefix() + name
}
