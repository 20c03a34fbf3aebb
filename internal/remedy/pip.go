package remedy

import (
	"cmp"
	"slices"
	"strings"

	"github.com/saltup/saltup/internal/cause"
	"github.com/saltup/saltup/internal/text"
)

// pipTool changes a virtual environment, or any other Python that pip may change.
type pipTool struct{ name string }

const samePythonsPip = "the pip of this same Python"

func (p pipTool) with(Target) string { return "with " + p.name }

func (p pipTool) install(t Target, libs []Library) Remedy {
	return PipInstall(t, "Install "+text.List(projects(libs), "and")+" with "+p.name+".", requirements(libs)...)
}

func (pipTool) obtain(t Target, lib Library) Remedy {
	switch live := t.live(); {
	case live.MadeBySaltup && (t.isProgram(lib) || (lib.Known && live.LacksPip)):
		return Rebuild(t)
	case t.isProgram(lib) && t.Keeper.Requirement != "":
		return PipInstall(t, "Install "+t.Keeper.Requirement+" again, as "+t.Keeper.Name+" has it on record.", t.Keeper.Requirement)
	case t.isProgram(lib):
		// Nothing says which release of the program was installed, so the user must choose.
		return Install(t, lib).LeftToUser()
	}
	return Install(t, lib)
}

func (p pipTool) reinstall(t Target, c Copy) Remedy {
	advice := "Reinstall " + c.Project + " with " + samePythonsPip
	if t.Keeper.Program != "" {
		advice = "Reinstall " + c.Project + " " + p.with(t)
	}
	switch {
	case t.isProgram(c.Library) && t.Live.MadeBySaltup:
		return Rebuild(t)
	case c.Known && c.Version != "":
		return RunPip{Target: t, Reinstall: true, Requirements: []string{c.Project + "==" + c.Version}}.remedy(advice + ".")
	case c.Path != "":
		return unknownOrigin(c)
	}
	return Advise(advice+" (`--force-reinstall --no-deps`). Name the version that this command shows, or pip takes the newest.",
		t.Pip("show", c.Project))
}

func (pipTool) replace(t Target, pair cause.Pair, _ Copy, advice string) Remedy {
	return PipInstall(t, advice+" with "+samePythonsPip+".", pair.Requirement())
}

func (pipTool) installPip(t Target) Remedy {
	switch live := t.live(); {
	case live.MadeBySaltup:
		return Rebuild(t)
	case live.Prefix == "/usr":
		return distributionTool{}.installPip(t)
	}
	return ensurePip(t)
}

func ensurePip(t Target) Remedy {
	r := Do("Install pip into this Python with ensurepip.", EnsurePip{t})
	if !t.live().LacksEnsurepip {
		return r
	}
	if t.family().venvApart {
		r = VenvSupport(t).saying("").Then(r)
	}
	return r.LeftToUser()
}

// PipInstall says how to install requirements with the target's own pip, after giving it one if it has none.
// There is no command where pip would do harm, or where the owner is unknown.
func PipInstall(t Target, advice string, requirements ...string) Remedy {
	return RunPip{Target: t, Requirements: requirements}.remedy(advice)
}

func (a RunPip) remedy(advice string) Remedy {
	t := a.Target
	isOption := func(requirement string) bool { return strings.HasPrefix(requirement, "-") }
	if a.Args() == nil || t.Owner == "" || slices.ContainsFunc(a.Requirements, isOption) {
		return Advise(advice)
	}
	if t.Owner == Onedir || !t.live().LacksPip || t.Keeper.isUv() {
		return Do(advice, a)
	}
	first := ensurePip(t)
	if t.Owner == Distribution {
		first = InstallPip(t).LeftToUser()
	}
	r := first.saying("").Then(Do(advice, a))
	if !first.Automatic() {
		return r.LeftToUser()
	}
	return r
}

// VenvSupport says how to make the target able to create environments with pip in them.
func VenvSupport(t Target) Remedy {
	if t.family().venvApart && t.Owner != Onedir {
		name := "python" + cmp.Or(t.Minor(), "3") + "-venv"
		return Advise("Debian ships ensurepip apart, in "+name+". Install it, or use virtualenv; then make the environment again.",
			t.InstallPackages(name))
	}
	t.Owner = Distribution
	return Advise("Make the environment with the distribution's virtualenv, which brings its own pip and needs no ensurepip "+
		"(in a state: `venv_bin: virtualenv`). Move the half-made one aside first: "+
		cmp.Or(t.Bundle.Program, "the next run")+" takes it for finished.", Install(t, ByModule("virtualenv")).Commands...)
}
