package remedy

import (
	"path"
	"slices"

	"github.com/saltup/saltup/internal/cause"
	"github.com/saltup/saltup/internal/python"
	"github.com/saltup/saltup/internal/text"
)

// Bundle describes the onedir of a program: a directory that holds the program, a Python of its own and its libraries.
// What the user adds goes into a separate directory, the extras. The zero value is a program that has no onedir.
type Bundle struct {
	// Program is the program's name in a sentence, and FoundIn says which of its installs are onedirs.
	Program, FoundIn string
	// Dir is where the onedir usually is.
	Dir string
	// Launchers are files at the top of the onedir. The package that owns one of them owns the onedir.
	Launchers []string
	// PipWrapper is the launcher that installs into the extras. It imports the program first.
	PipWrapper string
	// Packages names the package that holds the onedir, for each family of distributions that has one.
	Packages map[string]string
	// Install is the command that installs the onedir. A version may follow it.
	Install []string
	// Extensions starts the name of each project that extends the program.
	Extensions string
	// PackagedExtensions lists by family those that a distribution has packages of, spelled as those packages do.
	PackagedExtensions map[string][]string
	// Needs reports whether the program cannot work without a module, and Ships whether the onedir comes with it.
	Needs, Ships func(module string) bool
}

func (b Bundle) needs(module string) bool { return b.Needs != nil && b.Needs(module) }
func (b Bundle) ships(module string) bool { return b.Ships != nil && b.Ships(module) }

// ownPython ends a sentence that advises giving a program a Python of its own.
func (b Bundle) ownPython() string {
	if b.Program == "" {
		return "a Python of its own: a venv."
	}
	return "a Python of its own: a venv, or for " + b.Program + " `" + text.Command(b.Install...) + "`."
}

// onedirTool changes a onedir. Its pip takes the bundled libraries for installed ones, and deletes the bundled copy
// whenever it puts another version into the extras (relenv/runtime.py). These remedies never let it do that.
type onedirTool struct{}

func (onedirTool) with(t Target) string {
	switch {
	case !t.ProgramBroken:
		return "with " + t.Bundle.PipWrapper
	case t.ExtrasDir() == "":
		return "with the onedir's own Python (`" + t.Interpreter() + " -m pip install --target DIR`, where DIR is its extras directory)"
	}
	return "with the onedir's own Python (" + t.Bundle.Program + "'s pip wrapper runs only while " + t.Bundle.Program + " imports)"
}

func (o onedirTool) install(t Target, libs []Library) Remedy {
	return PipInstall(t, "Install "+text.List(projects(libs), "and")+" "+o.with(t)+", then restart "+t.Bundle.Program+
		". A onedir has its own Python, which sees neither the distribution's packages nor what the system's pip installs.",
		requirements(libs)...)
}

func (onedirTool) obtain(t Target, lib Library) Remedy {
	if t.isProgram(lib) {
		return ReinstallOnedir(t)
	}
	// A onedir comes with everything that its program imports by itself.
	shipped := t.Bundle.needs(lib.Module) || lib.Module == "pip" || lib.Module == "pkg_resources" || (!lib.Optional && !lib.Requested)
	if shipped {
		if r, ok := reinstallByPackageOrSaltup(t); ok {
			return r
		}
	}
	return Install(t, lib)
}

func (onedirTool) reinstall(t Target, c Copy) Remedy {
	if r, ok := restoreBundledCopy(t, c); ok {
		return r
	}
	onIndex := c.Path != "" && c.Known && c.Version != ""
	if c.Place != python.Extras && c.Place != python.User {
		if t.isProgram(c.Library) || !onIndex {
			return ReinstallOnedir(t)
		}
		if r, ok := reinstallByPackageOrSaltup(t); ok {
			return r
		}
	}
	if !onIndex {
		return unknownOrigin(c)
	}
	return replaceInExtras(t, c, "Put a sound copy of the same version into the extras.", c.Project+"=="+c.Version)
}

func (o onedirTool) replace(t Target, pair cause.Pair, present Copy, advice string) Remedy {
	advice += " " + o.with(t) + ", and restart " + t.Bundle.Program + "."
	if t.Live == nil {
		// With --upgrade, a onedir's pip would delete a bundled copy that meets the requirement.
		return PipInstall(t, advice, pair.Requirement())
	}
	if r, ok := restoreBundledCopy(t, present); ok {
		return r
	}
	return replaceInExtras(t, present, advice, pair.Requirement())
}

func (onedirTool) installPip(t Target) Remedy { return ReinstallOnedir(t) }

const damagedOnedir = "The onedir ships with it, so the install is damaged."

// ReinstallOnedir says how to restore what a onedir ships with.
func ReinstallOnedir(t Target) Remedy {
	if r, ok := reinstallByPackageOrSaltup(t); ok {
		return r
	}
	b := t.Bundle
	if t.Live != nil {
		command := slices.Clone(b.Install)
		if t.Live.Version != "" {
			command = append(command, t.Live.Version)
		}
		return Advise(damagedOnedir+" Install "+b.Program+" again; its keys and configuration stay.", command)
	}
	advice := damagedOnedir + " Reinstall " + b.Program + "; its keys and configuration stay."
	if name := b.Packages[t.Family]; name != "" {
		return Advise(advice, t.reinstallCommand(name))
	}
	return Advise(advice, RebuildInstall{}.Commands()...)
}

// reinstallByPackageOrSaltup restores a onedir that a package or saltup put there. It reports false for any other.
func reinstallByPackageOrSaltup(t Target) (Remedy, bool) {
	for _, launcher := range t.Bundle.Launchers {
		if name, ok := t.packageOf(path.Join(t.Root, launcher)); ok {
			return Advise(damagedOnedir).Then(ReinstallPackage(t, name)), true
		}
	}
	return Rebuild(t), t.live().MadeBySaltup
}

// restoreBundledCopy removes a harmful copy, in the extras, of a library that the onedir ships with. pip has usually deleted
// the bundled copy, so the onedir is installed again too. It reports false for any other copy, or if saltup cannot do that.
func restoreBundledCopy(t Target, c Copy) (Remedy, bool) {
	if c.Place != python.Extras || !t.Bundle.ships(c.Module) {
		return Remedy{}, false
	}
	reinstall, ok := reinstallByPackageOrSaltup(t)
	advice := "This copy in the extras has taken the place of the one that " + t.Bundle.Program + " ships with: move it out of the way."
	return Do(advice, c.Files).Then(reinstall), ok && reinstall.Automatic()
}

// replaceInExtras installs one library into the extras, and leaves any bundled copy of it where it is.
func replaceInExtras(t Target, c Copy, advice, requirement string) Remedy {
	install := RunPip{Target: t, KeepInstalledCopy: true, Requirements: []string{requirement}}
	if c.Place == python.Extras {
		install.Replaces = c.Files
	}
	return install.remedy(advice)
}
