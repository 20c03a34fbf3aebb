package explain

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/saltup/saltup/finding"
	"github.com/saltup/saltup/internal/cause"
	"github.com/saltup/saltup/internal/logs"
	"github.com/saltup/saltup/internal/python"
	"github.com/saltup/saltup/internal/remedy"
	"github.com/saltup/saltup/internal/salt"
)

// compiled matches the names of the modules that libraries commonly build from C.
var compiledModule = regexp.MustCompile(`\._\w+$|^apt_pkg$|^_\w+_bindings$|\.backend\.`)

// missingModule explains "No module named", and what stands for it.
func missingModule(lc lineContext, c cause.Cause) *draft {
	t, library, blame := lc.target(), remedy.ByModule(c.Module), lc.stack.blamedFrame()
	// A package that imports its own compiled part by name reports it as a circular import.
	if strings.Contains(lc.stack.exception.Message, "partially initialized") && library.Known && (strings.HasPrefix(c.Name, "_") || compiledModule.MatchString(c.Module)) {
		return compiledPartMissing(lc, library)
	}
	if c.Module == "" || c.Name != "" {
		return nil
	}
	nested := c.Module != library.Module && !cause.IsNamespace(c.Package()) &&
		(strings.Contains(lc.stack.exception.Message, "'") || !strings.Contains(lc.stack.exception.Message, "named "+c.Package()))
	switch split := remedy.SplitOff(t, c.Module); {
	case c.Module == "_contextvars":
		// Salt tries this first, and falls back to contextvars.
		return nil
	case c.Module == "ensurepip":
		return inferNoEnsurepip(lc)
	case split != "":
		return newDraft(finding.MissingModule, c.Package(), lc.programInSentence()+" needs "+c.Module+", which this distribution ships apart from Python",
			advise("Install "+split+".", t.InstallPackages(split)))
	case c.Kind == cause.UnbuiltModule, c.Kind == cause.Python2Module:
		return lc.describe(c, remedy.Remedy{})
	case c.Package() == "salt" && nested:
		return changedSalt(lc, c)
	case c.Package() == "salt", lc.stack.inLauncher() && c.Package() != "pkg_resources" && !lc.aboutSalt() && lc.ownsLauncher(library):
		return programGone(lc, c.Package())
	case compiledModule.MatchString(c.Module) && (blame.at.pkg == c.Package() || (c.Module == "apt_pkg" && blame.at.kind == systemDir)):
		return compiledPartMissing(lc, library)
	case c.Kind == cause.AbsentStandardModule:
		return standardMissing(lc, c)
	case nested && library.Known && !provesLibrary(c.Module):
		// The library is there, since Python got as far as a part of it.
		return nil
	case nested && library.Known:
		d := newDraft(finding.MissingModule, library.Module, "The files of "+library.Project+" are gone, though its folder is there", remedy.Reinstall(t, library))
		d.neverHarmless = true
		return d
	}
	if cause.IsNamespace(c.Package()) && !library.Known {
		parts := strings.SplitN(c.Module, ".", 3)
		library = remedy.ByProject(strings.Join(parts[:min(2, len(parts))], "."))
		library.Module = library.Project
	}
	return libraryNotInstalled(lc, library, c.Module)
}

func compiledPartMissing(lc lineContext, library remedy.Library) *draft {
	return newDraft(finding.InterpreterMismatch, library.Project, fmt.Sprintf("The compiled part of %s does not load in %s", library.Project, pythonName(lc.target())),
		advise("Likely causes, in order: it was built for another version of Python, as after python3 is pointed at a new one; its files are damaged. Run the Python that it was installed for, or reinstall it for this one.", lc.doctorCommand()))
}

// ownsLauncher reports whether a launcher's failed import is that of its own
// program, and not that of a library which a plain script wants.
func (lc lineContext) ownsLauncher(library remedy.Library) bool {
	name, module := python.Normalize(lc.stack.launcher().program), python.Normalize(library.Module)
	source := lc.stack.launcherSource()
	if strings.HasPrefix(source, "import ") && name != module {
		// The launchers that pip writes say "from MODULE import FUNCTION".
		return false
	}
	return name != "" && (strings.HasPrefix(name, module) || strings.HasPrefix(module, name) || strings.Contains(source, "import main"))
}

func provesLibrary(module string) bool {
	return slices.ContainsFunc(salt.Needs(salt.LooseVersion("3008")), func(n salt.Need) bool { return n.Proof == module })
}

func standardMissing(lc lineContext, c cause.Cause) *draft {
	switch c.Package() {
	case "fcntl", "pwd", "grp", "resource", "termios":
		// Windows has none of these, and no install would change that.
		return nil
	case "importlib", "zoneinfo", "tomllib":
		return tooOldPython(lc, c).ranked(logs.Effect)
	}
	return newDraft(finding.MissingModule, c.Module, "The standard module "+c.Module+" is missing from "+pythonName(lc.target()),
		advise("Likely causes, in order: Python was upgraded or removed under a running program or a venv; only a minimal Python is installed. Restart the program, then reinstall Python or make the venv again.", lc.doctorCommand()))
}

// absent explains a library that the failing Python does not have.
func libraryNotInstalled(lc lineContext, library remedy.Library, module string) *draft {
	t := lc.target()
	if d := installedElsewhere(lc, t, library); d != nil {
		return d
	}
	needed := salt.EverNeeds(library.Module) && lc.aboutSalt()
	summary := fmt.Sprintf("%s cannot import %s: %s is not installed for %s", lc.programInSentence(), module, library.Project, pythonName(t))
	r := lc.installRemedy(t, library)
	switch {
	case t.Owner == remedy.Onedir && salt.Bundles(library.Module):
		r = reinstallOnedir()
	case library.Module == "pkg_resources" && (t.Owner == remedy.Venv || t.Owner == remedy.Pip):
		r = advise("pkg_resources comes with setuptools, which new environments lack and which dropped it in release 82. Install an older setuptools.", t.Pip("install", "setuptools<81"))
	case lc.machine.has("no-dependencies") && t.Owner == remedy.Venv && lc.saltVersion().String() == "3008.0":
		r.Advice += " Salt 3008.0 on PyPI declares no dependencies, so the others are missing too: 3008.1 mends that."
		r.Commands = append(r.Commands, t.Pip("install", "--upgrade", "salt>=3008.1,<3009"))
	}
	d := newDraft(finding.MissingModule, library.Module, summary, r)
	if d.neverHarmless = needed && library.Module != "psutil" && lc.machine.has("failure"); lc.aboutSalt() && !needed && !salt.Bundles(library.Module) && lc.inPlugin(library) {
		d.finding.Kind = finding.OptionalDependency
	}
	return d
}

// reinstallOnedir leaves the reinstall to the doctor, which can see whether a package or an archive brought the onedir.
func reinstallOnedir() remedy.Remedy {
	return remedy.ReinstallOnedir(remedy.Target{Owner: remedy.Onedir})
}

// install is remedy.Install, with what to run where the log leaves the owner open.
func (lc lineContext) installRemedy(t remedy.Target, library remedy.Library) remedy.Remedy {
	r := remedy.Install(t, library)
	switch {
	case !library.Known:
	case t.Owner == "" && lc.programLocation().kind == thinDir:
		r.Advice = "salt-ssh runs Salt with the target's own Python. Install " + library.Project + " on the target, or send it along with thin_extra_mods."
	case t.Owner == "" && lc.programLocation().kind == localDir:
		t.Owner, t.Family = remedy.Distribution, "freebsd"
		r.Advice = fmt.Sprintf("Install %s the way that this Python's other packages came. /usr/local is pkg's directory on FreeBSD (`pkg install %s`), and pip's elsewhere (`%s`).",
			library.Project, library.Package(t), strings.Join(t.Pip("install", library.Project), " "))
	}
	if at := lc.machine.libraryLocations[python.Normalize(library.Project)]; at.site != "" && at.site == lc.programLocation().site {
		r.Advice += " The log shows it in " + at.site + ": if it is still there, it is damaged or fails to import."
	}
	if len(r.Commands) == 0 && lc.programLocation().kind != thinDir && (lc.aboutSalt() || lc.stack.launcher().program != "") {
		r.Advice += " On that machine, the doctor gives the exact command."
		r.Commands = [][]string{lc.doctorCommand()}
	}
	return r
}

var pluginPath = regexp.MustCompile(`/(?:extmods|saltext|_?(?:modules|states|pillar|returners|beacons|engines|grains|runners|renderers|proxy|clouds|netapi|auth|sdb|cache))/`)

// inPlugin reports whether the import was that of one feature, and not of Salt's core.
func (lc lineContext) inPlugin(library remedy.Library) bool {
	_, backend := salt.BackendOf(library.Module)
	_, loaded := lc.stack.lastIn(func(f frame) bool { return pluginPath.MatchString(f.at.path) })
	return backend || loaded || lc.line.debug
}

// plainRequirement is a project's name and a range of versions, with nothing else.
var plainRequirement = regexp.MustCompile(`^[A-Za-z][\w.-]*(?:[<>=!~]=?[\w.*]+,?)+$`)

// unmetRequirement explains the check that a launcher makes of its program's metadata.
func unmetRequirement(lc lineContext, c cause.Cause) *draft {
	t := lc.target()
	own := func(project string) bool {
		return project == "salt" || (lc.stack.launcher().program != "" && lc.ownsLauncher(remedy.ByProject(project)))
	}
	if c.Kind == cause.WrongProjectVersion {
		at := locate(c.Path)
		at.pkg = remedy.ByProject(c.Project).Module
		at.path = at.site + "/" + at.pkg
		if lc.stack.launcher().kind == systemDir && (at.kind == localDir || at.kind == userDir) {
			// The log names a project, and the name of its folder is only our guess.
			return lc.hidingCopy(at, t).withholdChanges(lc.doctorCommand())
		}
		d := newDraft(finding.IncompatibleDependency, c.Project, fmt.Sprintf("%s %s is installed in %s, but %s is required", c.Project, c.Version, c.Path, c.Requirement),
			remedy.Resolve(t, cause.Pair{Project: c.Requirement}))
		// The project may be a private one, and the requirement may hold a URL or an option.
		if !remedy.ByProject(projectName.FindString(c.Requirement)).Known || !plainRequirement.MatchString(c.Requirement) {
			d.withholdChanges(lc.doctorCommand())
		}
		return d
	}
	if c.Kind != cause.AbsentProject {
		return nil
	}
	project := c.Project
	if own(project) {
		return programGone(lc, project)
	}
	library := remedy.ByProject(project)
	d := libraryNotInstalled(lc, library, library.Module)
	if d.neverHarmless = true; d.finding.Kind == finding.MissingModule || d.finding.Kind == finding.OptionalDependency {
		d.finding.Kind, d.finding.Summary = finding.MissingModule, fmt.Sprintf("%s requires %s, which is not installed for %s", lc.programInSentence(), c.Requirement, pythonName(t))
		d.finding.Advice = "The check goes by the installed metadata, so it fails even where the module itself would import. " + d.finding.Advice
	}
	return d
}
