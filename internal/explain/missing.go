package explain

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/saltup/saltup/doctor"
	"github.com/saltup/saltup/internal/python"
	"github.com/saltup/saltup/internal/remedy"
	"github.com/saltup/saltup/internal/salt"
)

// builtIn gives the system library that Python must be built with to have a module.
var builtIn = map[string]string{
	"_ssl": "OpenSSL", "_hashlib": "OpenSSL", "_ctypes": "libffi", "_sqlite3": "SQLite", "_bz2": "bzip2",
	"_lzma": "xz", "zlib": "zlib", "_curses": "ncurses", "readline": "readline", "_tkinter": "Tk",
}

var (
	python2Module = regexp.MustCompile(`^(?:ConfigParser|StringIO|cStringIO|cPickle|urllib2|urlparse|httplib|Queue|__builtin__|commands|exceptions)$`)
	compiled      = regexp.MustCompile(`\._\w+$|^apt_pkg$|^_\w+_bindings$|\.backend\.`)
)

// missingModule explains "No module named", and what stands for it.
func missingModule(s scene, l lack) *verdict {
	t, library, blame := s.target(), remedy.ByModule(l.module), s.trace.blame()
	// A package that imports its own compiled part by name reports it as a circular import.
	if strings.Contains(s.trace.message, "partially initialized") && library.Known && (strings.HasPrefix(l.name, "_") || compiled.MatchString(l.module)) {
		return compiledPartMissing(s, library)
	}
	if l.module == "" || l.name != "" {
		return nil
	}
	nested := l.module != library.Module && !slices.Contains(namespaces, l.top()) &&
		(strings.Contains(s.trace.message, "'") || !strings.Contains(s.trace.message, "named "+l.top()))
	switch split := remedy.SplitOff(t, l.module); {
	case l.module == "_contextvars":
		// Salt tries this first, and falls back to contextvars.
		return nil
	case l.module == "ensurepip":
		return judgeNoEnsurepip(s)
	case split != "":
		return fault(doctor.MissingModule, l.top(), s.who()+" needs "+l.module+", which this distribution ships apart from Python",
			advise("Install "+split+".", t.InstallPackages(split)))
	case builtIn[l.module] != "":
		return fault(doctor.NativeLibrary, l.module, fmt.Sprintf("%s is missing from %s: it was built without %s", l.module, pythonName(t), builtIn[l.module]),
			advise("This is a part of Python itself, so pip cannot supply it. Install the development package of "+builtIn[l.module]+" and build Python again, or use the distribution's Python."))
	case l.top() == "salt" && nested:
		return changedSalt(s, l)
	case l.top() == "salt", s.trace.inLauncher() && l.top() != "pkg_resources" && !s.aboutSalt() && s.ownsLauncher(library):
		return programGone(s, l.top())
	case compiled.MatchString(l.module) && (blame.pkg == l.top() || (l.module == "apt_pkg" && blame.zone == system)):
		return compiledPartMissing(s, library)
	case python2Module.MatchString(l.module) && !strings.HasPrefix(t.PythonVersion, "2"):
		return fault(doctor.StdlibRemoved, l.module, l.module+" is a module of Python 2, and this is Python 3",
			advise("No package brings it back. Upgrade "+cmp.Or(blame.pkg, blame.path, "the code that imports it")+" to a release for Python 3."))
	case isStandard(l.top()) && !strings.HasPrefix(t.PythonVersion, "2") && l.top() != "contextvars" && l.top() != "dataclasses":
		return standardMissing(s, l)
	case nested && library.Known && !isProof(l.module):
		// The library is there, since Python got as far as a part of it.
		return nil
	case nested && library.Known:
		v := fault(doctor.MissingModule, library.Module, "The files of "+library.Project+" are gone, though its folder is there", remedy.Reinstall(t, library))
		v.grave = true
		return v
	}
	if slices.Contains(namespaces, l.top()) && !library.Known {
		parts := strings.SplitN(l.module, ".", 3)
		library = remedy.ByProject(strings.Join(parts[:min(2, len(parts))], "."))
		library.Module = library.Project
	}
	return absent(s, library, l.module)
}

func compiledPartMissing(s scene, library remedy.Library) *verdict {
	return fault(doctor.InterpreterMismatch, library.Project, fmt.Sprintf("The compiled part of %s does not load in %s", library.Project, pythonName(s.target())),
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

func standardMissing(s scene, l lack) *verdict {
	switch l.top() {
	case "fcntl", "pwd", "grp", "resource", "termios":
		// Windows has none of these, and no install would change that.
		return nil
	case "importlib", "zoneinfo", "tomllib":
		return tooOldPython(s, l).as(effect)
	}
	return fault(doctor.MissingModule, l.module, "The standard module "+l.module+" is missing from "+pythonName(s.target()),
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
	v := fault(doctor.MissingModule, library.Module, summary, r)
	if v.grave = needed && library.Module != "psutil" && s.has("failure"); s.aboutSalt() && !needed && !salt.Bundles(library.Module) && s.inPlugin(library) {
		v.Kind = doctor.OptionalDependency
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

var (
	notFound = regexp.MustCompile(`The '(\w[\w.-]*)([^']*)' distribution was not found|DistributionNotFound: (\w[\w.-]*)(\S*)$|No package metadata was found for (\w[\w.-]*)|PackageNotFoundError: (\w[\w.-]*)$`)
	conflict = regexp.MustCompile(`\((\w[\w.-]*) (\d\S*) \(([^)]*)\), Requirement\.parse\('([^']*)'\)`)
	// plainRequirement is a project's name and a range of versions, with nothing else.
	plainRequirement = regexp.MustCompile(`^[A-Za-z][\w.-]*(?:[<>=!~]=?[\w.*]+,?)+$`)
)

// unmetRequirement explains the check that a launcher makes of its program's metadata.
func unmetRequirement(s scene, _ lack) *verdict {
	said, t := s.trace.name+": "+s.trace.message, s.target()
	own := func(project string) bool {
		return project == "salt" || (s.trace.launcher().program != "" && s.ownsLauncher(remedy.ByProject(project)))
	}
	if m := conflict.FindStringSubmatch(said); m != nil {
		at := locate(m[3])
		at.pkg = remedy.ByProject(m[1]).Module
		at.path = at.site + "/" + at.pkg
		if s.trace.launcher().zone == system && (at.zone == local || at.zone == user) {
			// The log names a project, and the name of its folder is only our guess.
			return s.shadow(at, t).unproven(s.doctorCommand())
		}
		v := fault(doctor.IncompatibleDependency, m[1], fmt.Sprintf("%s %s is installed in %s, but %s is required", m[1], m[2], m[3], m[4]),
			remedy.Resolve(t, salt.Conflict{Project: m[4]}, salt.Version{}))
		// The project may be a private one, and the requirement may hold a URL or an option.
		if !remedy.ByProject(projectName.FindString(m[4])).Known || !plainRequirement.MatchString(m[4]) {
			v.unproven(s.doctorCommand())
		}
		return v
	}
	m := notFound.FindStringSubmatch(said)
	if m == nil {
		return nil
	}
	project, wanted := m[1]+m[3]+m[5]+m[6], m[2]+m[4]
	if own(project) {
		return programGone(s, project)
	}
	library := remedy.ByProject(project)
	v := absent(s, library, library.Module)
	if v.grave = true; v.Kind == doctor.MissingModule || v.Kind == doctor.OptionalDependency {
		v.Kind, v.Summary = doctor.MissingModule, fmt.Sprintf("%s requires %s%s, which is not installed for %s", s.who(), project, wanted, pythonName(t))
		v.Advice = "The check goes by the installed metadata, so it fails even where the module itself would import. " + v.Advice
	}
	return v
}
