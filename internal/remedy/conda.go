package remedy

import (
	"cmp"
	"strings"

	"github.com/saltup/saltup/internal/cause"
	"github.com/saltup/saltup/internal/python"
	"github.com/saltup/saltup/internal/text"
)

// condaTool changes a conda environment. Its remedies are left to the user, since a change of one package may move others.
type condaTool struct{}

const withConda = " with conda. Do not use pip here: it would replace conda's packages without conda's knowledge."

func (condaTool) with(Target) string { return "with conda" }

func (condaTool) install(t Target, libs []Library) Remedy {
	var packages []string
	for _, l := range libs {
		packages = append(packages, l.condaName())
	}
	return Advise("Install "+text.List(projects(libs), "and")+withConda, condaInstall(t, packages...))
}

func (condaTool) obtain(t Target, lib Library) Remedy { return Install(t, lib) }

func (condaTool) reinstall(t Target, c Copy) Remedy {
	if c.Version == "" {
		return Advise("Reinstall " + c.Project + ", in the version that `conda list` shows," + withConda)
	}
	return Advise("Reinstall "+c.Project+withConda, condaInstall(t, "--force-reinstall", "--no-deps", c.condaName()+"=="+c.Version))
}

func (condaTool) replace(t Target, pair cause.Pair, _ Copy, advice string) Remedy {
	if l := ByProject(pair.Project); l.Known {
		return Advise(advice+withConda, condaInstall(t, l.condaName()+pair.Good))
	}
	return Advise(advice + withConda)
}

func (condaTool) installPip(t Target) Remedy {
	return Advise("Install pip with conda.", condaInstall(t, "pip"))
}

// condaInstall returns a command that installs into the target's environment, or nil when its place is unknown.
func condaInstall(t Target, args ...string) []string {
	if t.Root == "" {
		return nil
	}
	return append([]string{cmp.Or(t.CondaProgram, "conda"), "install", "--prefix", t.Root}, args...)
}

// ReinstallBuild returns the command that installs the very same build of a conda package again, and nothing else.
func ReinstallBuild(t Target, p python.CondaPackage) []string {
	return condaInstall(t, "--force-reinstall", "--no-deps", strings.TrimSuffix(p.Name+"=="+p.Version+"="+p.Build, "="))
}
