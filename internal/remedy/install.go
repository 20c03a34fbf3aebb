package remedy

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/saltup/saltup/internal/cause"
	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/text"
)

// Install says how to add libraries to the target. A library whose name is only guessed gets no command.
func Install(t Target, libs ...Library) Remedy {
	var known []Library
	var guessed []string
	for _, l := range libs {
		if l.Known {
			known = append(known, l)
		} else {
			guessed = append(guessed, l.Module)
		}
	}
	var r Remedy
	if len(known) > 0 {
		r = installKnown(t, known)
	}
	if len(guessed) > 0 {
		r.Advice = strings.TrimSpace(r.Advice + " " + unknownSource(t, guessed))
	}
	return r
}

// unknownSource is the advice for modules that nothing ties to a project. It names no project and no command.
func unknownSource(t Target, modules []string) string {
	how := map[Owner]string{
		Onedir: "with " + t.onedirPip(), Venv: "with the virtual environment's own pip", Pip: "with the pip of this same Python",
		Distribution: "with the system's package manager", Conda: "with conda",
	}[t.Owner]
	return fmt.Sprintf("saltup does not know where %s comes from, and a public project of the same name may be a stranger's. "+
		"If it is your own code, put it back. Otherwise the documentation of the code that imports it names the project: install that %s.",
		text.List(modules, "or"), cmp.Or(how, "for the Python that runs the program"))
}

func installKnown(t Target, libs []Library) Remedy {
	names := projects(libs)
	list := text.List(names, "and")
	t.SaltBroken = t.SaltBroken || slices.ContainsFunc(libs, func(l Library) bool { return salt.EverNeeds(l.Module) })
	pip := t.Pip(append([]string{"install"}, names...)...)
	switch t.Owner {
	case Onedir:
		return advise("Install "+list+" with "+t.onedirPip()+", then restart Salt. A onedir has its own Python, "+
			"which sees neither the distribution's packages nor what the system's pip installs.", pip)
	case Venv:
		return advise("Install "+list+" with the virtual environment's own pip.", pip)
	case Pip:
		return advise("Install "+list+" with the pip of this same Python.", pip)
	case Conda:
		var packages []string
		for _, l := range libs {
			packages = append(packages, l.condaName())
		}
		return advise("Install "+list+" with conda."+notOverConda, t.conda(packages...))
	case Distribution:
		return fromDistribution(t, libs)
	}
	inOnedir := "`" + text.Command(append([]string{"salt-pip", "install"}, names...)...) + "`"
	if t.SaltBroken {
		inOnedir = "a reinstall of Salt"
	}
	return advise(fmt.Sprintf("Install %s for the Python that runs the program: %s in a Salt onedir (Salt's own packages since 3006), "+
		"the environment's own pip in a venv, or else %s.", list, inOnedir, packageHint(t, libs)))
}

const notOverConda = " Do not use pip here: it would replace conda's packages without conda's knowledge."

func fromDistribution(t Target, libs []Library) Remedy {
	const notPip = " Do not use pip on this Python: the package manager owns it, and a copy from pip would hide later updates."
	if t.prefix() == "" {
		return advise("Install " + text.List(projects(libs), "and") + " with the system's package manager: " + packageHint(t, libs) + "." + notPip)
	}
	var names, lacking []string
	for _, l := range libs {
		if name := l.Package(t); name == "" {
			lacking = append(lacking, l.Project)
		} else if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	var advice []string
	if len(names) > 0 {
		advice = append(advice, fmt.Sprintf("Install the distribution's %s with %s.%s", text.List(names, "and"), t.manager(), notPip))
	}
	if len(lacking) > 0 {
		advice = append(advice, Unpackaged(lacking...).Advice)
	}
	return advise(strings.Join(advice, " "), t.InstallPackages(names...))
}

// Unpackaged says what to do when the distribution has no package of a project.
func Unpackaged(projects ...string) Remedy {
	return advise("This distribution has no package of " + text.List(projects, "or") +
		". Give the program a Python of its own: a venv, or for Salt `saltup install --method onedir`.")
}

// packageHint names the packages in the target's family, or else in the common ones.
func packageHint(t Target, libs []Library) string {
	candidates := [][2]string{{"debian", "Debian"}, {"rhel", "RHEL"}, {"arch", "Arch"}, {"freebsd", "FreeBSD"}}
	if t.prefix() != "" {
		candidates = [][2]string{{t.Family, ""}}
	}
	var hints []string
	for _, c := range candidates {
		t.Family = c[0]
		var names []string
		for _, l := range libs {
			if name := l.Package(t); name != "" && l.Known {
				names = append(names, name)
			}
		}
		if len(names) > 0 {
			hints = append(hints, strings.TrimSuffix(strings.Join(names, " ")+" on "+c[1], " on "))
		}
	}
	if len(hints) == 0 {
		return "the distribution's package, if it has one"
	}
	return "the distribution's package (" + strings.Join(hints, ", ") + ")"
}

func projects(libs []Library) []string {
	var names []string
	for _, l := range libs {
		if !slices.Contains(names, l.Project) {
			names = append(names, l.Project)
		}
	}
	return names
}

// Reinstall says how to put back the files of a library that is installed but damaged. It keeps the version, so pip
// and conda get a command only when that is known.
func Reinstall(t Target, l Library) Remedy {
	switch {
	case t.Owner == Onedir:
		return ReinstallOnedir(t)
	case !l.Known:
		return advise("Reinstall " + l.Module + " from where it came, with the tool that installed it.")
	case t.Owner == Conda && l.Version != "":
		return advise("Reinstall "+l.Project+" with conda."+notOverConda,
			t.conda("--force-reinstall", "--no-deps", l.condaName()+"=="+l.Version))
	case t.Owner == Conda:
		return advise("Reinstall " + l.Project + " with conda, in the version that `conda list` shows." + notOverConda)
	case (t.Owner == Venv || t.Owner == Pip) && l.Version != "":
		return advise("Reinstall "+l.Project+" with the pip of this same Python.",
			t.Pip("install", "--force-reinstall", "--no-deps", l.Project+"=="+l.Version))
	case t.Owner == Venv || t.Owner == Pip:
		return advise("Reinstall "+l.Project+" with the pip of this same Python (`--force-reinstall --no-deps`). "+
			"Name the version that this command shows, or pip takes the newest.", t.Pip("show", l.Project))
	case t.Owner == Distribution && l.Package(t) != "":
		return advise("Reinstall the distribution's "+l.Package(t)+", in the version that is installed, to put its files back.",
			t.reinstallPackage(l.Package(t)))
	}
	return advise("Reinstall " + l.Project + " with the tool that installed it.")
}

// ReinstallOnedir says how to restore what a onedir ships with.
func ReinstallOnedir(t Target) Remedy {
	const advice = "The onedir ships with it, so the install is damaged. Reinstall Salt; its keys and configuration stay."
	switch t.Family {
	case "debian":
		return advise(advice, t.reinstallPackage("salt-common"))
	case "rhel":
		return advise(advice, t.reinstallPackage("salt"))
	}
	return advise(advice, []string{"saltup", "doctor", "--fix"})
}

// Resolve says how to get out of a known-bad pair.
func Resolve(t Target, c cause.Pair) Remedy {
	advice := "Install " + c.Requirement()
	if c.FixedIn != "" {
		advice = fmt.Sprintf("Upgrade to %s or later. Until then, install %s", c.FixedIn, c.Requirement())
	}
	// A pair from our table that does not wait to be used breaks the import of Salt itself.
	t.SaltBroken = t.SaltBroken || (c.Source != "" && !c.OnUse && salt.Bundles(c.Module))
	switch t.Owner {
	case Onedir:
		// With --upgrade, a onedir's pip would delete a bundled copy that meets the requirement.
		return advise(advice+" with "+t.onedirPip()+", and restart Salt.", t.Pip("install", c.Requirement()))
	case Conda:
		if l := ByProject(c.Project); l.Known {
			return advise(advice+" with conda."+notOverConda, t.conda(l.condaName()+c.Good))
		}
		return advise(advice + " with conda." + notOverConda)
	case Venv, Pip:
		return advise(advice+" with the pip of this same Python.", t.Pip("install", c.Requirement()))
	case Distribution:
		return advise(advice + " from the distribution. If it has no such version, give the program a Python of its own: a venv, or for Salt `saltup install --method onedir`.")
	}
	return advise(advice + " for the Python that runs the program: with " + t.onedirPip() +
		" in a onedir, or with the environment's own pip in a venv.")
}

// ExternallyManaged says why pip refuses to touch the target, and how to get
// the libraries instead.
func ExternallyManaged(t Target, libs ...Library) Remedy {
	const why = "The distribution owns this Python and marks it as externally managed (PEP 668), so pip refuses to change it. "
	const elsewhere = "For what the distribution lacks, make a venv (`python3 -m venv DIR`) and use DIR/bin/pip; for a Salt onedir, use salt-pip."
	var names []string
	for _, l := range libs {
		if name := l.Package(t); name != "" && l.Known {
			names = append(names, name)
		}
	}
	if len(names) == 0 {
		if len(libs) == 0 {
			return advise(why + "Install the distribution's package of the library. " + elsewhere)
		}
		return advise(why + "Look for " + packageHint(t, libs) + ". " + elsewhere)
	}
	return advise(why+"Install "+text.List(names, "and")+" with "+t.manager()+". "+elsewhere, t.InstallPackages(names...))
}

// InstallPip says how to give the target a pip that it can import.
func InstallPip(t Target) Remedy {
	switch t.Owner {
	case Onedir:
		return ReinstallOnedir(t)
	case Venv, Pip:
		return advise("Install pip into this Python with ensurepip.", []string{t.Interpreter(), "-m", "ensurepip", "--upgrade"})
	case Conda:
		return advise("Install pip with conda.", t.conda("pip"))
	}
	t.Owner = Distribution
	return Install(t, ByModule("pip"))
}

// VenvSupport says how to make the target able to create environments with pip in them.
func VenvSupport(t Target) Remedy {
	if t.Family == "debian" && t.Owner != Onedir {
		name := "python" + cmp.Or(t.Minor(), "3") + "-venv"
		return advise("Debian ships ensurepip apart, in "+name+". Install it, or use virtualenv; then make the environment again.", t.InstallPackages(name))
	}
	t.Owner = Distribution
	return advise("Make the environment with the distribution's virtualenv, which brings its own pip and needs no ensurepip (in a state: `venv_bin: virtualenv`). Move the half-made one aside first: Salt takes it for finished.",
		Install(t, ByModule("virtualenv")).Commands...)
}

// RebuildVenv says how to replace a virtual environment whose Python is gone.
func RebuildVenv(root string) Remedy {
	const why = "A venv only links to the Python that made it, and breaks when that Python is upgraded or removed. "
	if _, name, ok := strings.Cut(root, "/pipx/venvs/"); ok {
		return advise(why+"Have pipx make it again.", []string{"pipx", "reinstall", name})
	}
	if root == "" {
		return advise(why + "Make it again with `python3 -m venv`, and install its packages.")
	}
	return advise(why+"Move it aside, make it again, and install its packages; the old copy's site-packages shows which they were.",
		[]string{"mv", root, root + ".old"}, []string{"python3", "-m", "venv", root})
}
