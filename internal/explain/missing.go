package explain

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/saltup/saltup/finding"
	"github.com/saltup/saltup/internal/cause"
	"github.com/saltup/saltup/internal/python"
	"github.com/saltup/saltup/internal/remedy"
	"github.com/saltup/saltup/internal/salt"
)

// compiled matches the names of the modules that libraries commonly build from C.
var compiled = regexp.MustCompile(`\._\w+$|^apt_pkg$|^_\w+_bindings$|\.backend\.`)

// missingModule explains "No module named", and what stands for it.
func missingModule(s scene, l cause.Cause) *verdict {
	t, library, blame := s.target(), remedy.ByModule(l.Module), s.trace.blame()
	// A package that imports its own compiled part by name reports it as a circular import.
	if strings.Contains(s.trace.message, "partially initialized") && library.Known && (strings.HasPrefix(l.Name, "_") || compiled.MatchString(l.Module)) {
		return compiledPartMissing(s, library)
	}
	if l.Module == "" || l.Name != "" {
		return nil
	}
	nested := l.Module != library.Module && !cause.IsNamespace(l.Package()) &&
		(strings.Contains(s.trace.message, "'") || !strings.Contains(s.trace.message, "named "+l.Package()))
	switch split := remedy.SplitOff(t, l.Module); {
	case l.Module == "_contextvars":
		// Salt tries this first, and falls back to contextvars.
		return nil
	case l.Module == "ensurepip":
		return judgeNoEnsurepip(s)
	case split != "":
		return fault(finding.MissingModule, l.Package(), s.who()+" needs "+l.Module+", which this distribution ships apart from Python",
			advise("Install "+split+".", t.InstallPackages(split)))
	case l.Kind == cause.UnbuiltModule, l.Kind == cause.Python2Module:
		return s.described(l, remedy.Remedy{})
	case l.Package() == "salt" && nested:
		return changedSalt(s, l)
	case l.Package() == "salt", s.trace.inLauncher() && l.Package() != "pkg_resources" && !s.aboutSalt() && s.ownsLauncher(library):
		return programGone(s, l.Package())
	case compiled.MatchString(l.Module) && (blame.pkg == l.Package() || (l.Module == "apt_pkg" && blame.zone == system)):
		return compiledPartMissing(s, library)
	case l.Kind == cause.AbsentStandardModule:
		return standardMissing(s, l)
	case nested && library.Known && !isProof(l.Module):
		// The library is there, since Python got as far as a part of it.
		return nil
	case nested && library.Known:
		v := fault(finding.MissingModule, library.Module, "The files of "+library.Project+" are gone, though its folder is there", remedy.Reinstall(t, library))
		v.grave = true
		return v
	}
	if cause.IsNamespace(l.Package()) && !library.Known {
		parts := strings.SplitN(l.Module, ".", 3)
		library = remedy.ByProject(strings.Join(parts[:min(2, len(parts))], "."))
		library.Module = library.Project
	}
	return absent(s, library, l.Module)
}

func compiledPartMissing(s scene, library remedy.Library) *verdict {
	return fault(finding.InterpreterMismatch, library.Project, fmt.Sprintf("The compiled part of %s does not load in %s", library.Project, pythonName(s.target())),
		advise("Likely causes, in order: it was built for another version of Python, as after python3 is pointed at a new one; its files are damaged. Run the Python that it was installed for, or reinstall it for this one.", s.doctorCommand()))
}

// ownsLauncher reports whether a launcher's failed import is that of its own
// program, and not that of a library which a plain script wants.
func (s scene) ownsLauncher(library remedy.Library) bool {
	name, module := python.Normalize(s.trace.launcher().program), python.Normalize(library.Module)
	source := s.trace.launcherSource()
	if strings.HasPrefix(source, "import ") && name != module {
		// The launchers that pip writes say "from MODULE import FUNCTION".
		return false
	}
	return name != "" && (strings.HasPrefix(name, module) || strings.HasPrefix(module, name) || strings.Contains(source, "import main"))
}

func isProof(module string) bool {
	return slices.ContainsFunc(salt.Needs(salt.LooseVersion("3008")), func(n salt.Need) bool { return n.Proof == module })
}

func standardMissing(s scene, l cause.Cause) *verdict {
	switch l.Package() {
	case "fcntl", "pwd", "grp", "resource", "termios":
		// Windows has none of these, and no install would change that.
		return nil
	case "importlib", "zoneinfo", "tomllib":
		return tooOldPython(s, l).as(effect)
	}
	return fault(finding.MissingModule, l.Module, "The standard module "+l.Module+" is missing from "+pythonName(s.target()),
		advise("Likely causes, in order: Python was upgraded or removed under a running program or a venv; only a minimal Python is installed. Restart the program, then reinstall Python or make the venv again.", s.doctorCommand()))
}

// absent explains a library that the failing Python does not have.
func absent(s scene, library remedy.Library, module string) *verdict {
	t := s.target()
	if v := installedElsewhere(s, t, library); v != nil {
		return v
	}
	needed := salt.EverNeeds(library.Module) && s.aboutSalt()
	summary := fmt.Sprintf("%s cannot import %s: %s is not installed for %s", s.who(), module, library.Project, pythonName(t))
	r := s.install(t, library)
	switch {
	case t.Owner == remedy.Onedir && salt.Bundles(library.Module):
		r = reinstallOnedir()
	case library.Module == "pkg_resources" && (t.Owner == remedy.Venv || t.Owner == remedy.Pip):
		r = advise("pkg_resources comes with setuptools, which new environments lack and which dropped it in release 82. Install an older setuptools.", t.Pip("install", "setuptools<81"))
	case s.has("no-dependencies") && t.Owner == remedy.Venv && s.saltVersion().String() == "3008.0":
		r.Advice += " Salt 3008.0 on PyPI declares no dependencies, so the others are missing too: 3008.1 mends that."
		r.Commands = append(r.Commands, t.Pip("install", "--upgrade", "salt>=3008.1,<3009"))
	}
	v := fault(finding.MissingModule, library.Module, summary, r)
	if v.grave = needed && library.Module != "psutil" && s.has("failure"); s.aboutSalt() && !needed && !salt.Bundles(library.Module) && s.inPlugin(library) {
		v.Kind = finding.OptionalDependency
	}
	return v
}

// reinstallOnedir leaves the reinstall to the doctor, which can see whether a package or an archive brought the onedir.
func reinstallOnedir() remedy.Remedy {
	return remedy.ReinstallOnedir(remedy.Target{Owner: remedy.Onedir})
}

// install is remedy.Install, with what to run where the log leaves the owner open.
func (s scene) install(t remedy.Target, library remedy.Library) remedy.Remedy {
	r := remedy.Install(t, library)
	switch {
	case !library.Known:
	case t.Owner == "" && s.home().zone == thin:
		r.Advice = "salt-ssh runs Salt with the target's own Python. Install " + library.Project + " on the target, or send it along with thin_extra_mods."
	case t.Owner == "" && s.home().zone == local:
		t.Owner, t.Family = remedy.Distribution, "freebsd"
		r.Advice = fmt.Sprintf("Install %s the way that this Python's other packages came. /usr/local is pkg's directory on FreeBSD (`pkg install %s`), and pip's elsewhere (`%s`).",
			library.Project, library.Package(t), strings.Join(t.Pip("install", library.Project), " "))
	}
	if at := s.installed[python.Normalize(library.Project)]; at.site != "" && at.site == s.home().site {
		r.Advice += " The log shows it in " + at.site + ": if it is still there, it is damaged or fails to import."
	}
	if len(r.Commands) == 0 && s.home().zone != thin && (s.aboutSalt() || s.trace.launcher().program != "") {
		r.Advice += " On that machine, the doctor gives the exact command."
		r.Commands = [][]string{s.doctorCommand()}
	}
	return r
}

var pluginPath = regexp.MustCompile(`/(?:extmods|saltext|_?(?:modules|states|pillar|returners|beacons|engines|grains|runners|renderers|proxy|clouds|netapi|auth|sdb|cache))/`)

// inPlugin reports whether the import was that of one feature, and not of Salt's core.
func (s scene) inPlugin(library remedy.Library) bool {
	_, backend := salt.BackendOf(library.Module)
	_, loaded := s.trace.lastIn(func(f frame) bool { return pluginPath.MatchString(f.path) })
	return backend || loaded || s.clue.debug
}

// plainRequirement is a project's name and a range of versions, with nothing else.
var plainRequirement = regexp.MustCompile(`^[A-Za-z][\w.-]*(?:[<>=!~]=?[\w.*]+,?)+$`)

// unmetRequirement explains the check that a launcher makes of its program's metadata.
func unmetRequirement(s scene, l cause.Cause) *verdict {
	t := s.target()
	own := func(project string) bool {
		return project == "salt" || (s.trace.launcher().program != "" && s.ownsLauncher(remedy.ByProject(project)))
	}
	if l.Kind == cause.WrongProjectVersion {
		at := locate(l.Path)
		at.pkg = remedy.ByProject(l.Project).Module
		at.path = at.site + "/" + at.pkg
		if s.trace.launcher().zone == system && (at.zone == local || at.zone == user) {
			// The log names a project, and the name of its folder is only our guess.
			return s.shadow(at, t).unproven(s.doctorCommand())
		}
		v := fault(finding.IncompatibleDependency, l.Project, fmt.Sprintf("%s %s is installed in %s, but %s is required", l.Project, l.Version, l.Path, l.Requirement),
			remedy.Resolve(t, cause.Pair{Project: l.Requirement}))
		// The project may be a private one, and the requirement may hold a URL or an option.
		if !remedy.ByProject(projectName.FindString(l.Requirement)).Known || !plainRequirement.MatchString(l.Requirement) {
			v.unproven(s.doctorCommand())
		}
		return v
	}
	if l.Kind != cause.AbsentProject {
		return nil
	}
	project := l.Project
	if own(project) {
		return programGone(s, project)
	}
	library := remedy.ByProject(project)
	v := absent(s, library, library.Module)
	if v.grave = true; v.Kind == finding.MissingModule || v.Kind == finding.OptionalDependency {
		v.Kind, v.Summary = finding.MissingModule, fmt.Sprintf("%s requires %s, which is not installed for %s", s.who(), l.Requirement, pythonName(t))
		v.Advice = "The check goes by the installed metadata, so it fails even where the module itself would import. " + v.Advice
	}
	return v
}
