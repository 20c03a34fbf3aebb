package explain

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/saltup/saltup/internal/remedy"
	"github.com/saltup/saltup/internal/salt"
)

// maxLibraries bounds the libraries and directories that the facts remember.
const maxLibraries = 512

// facts are what a log tells of its machine, apart from any fault.
type facts struct {
	// notes gives the last line at which each note was made.
	notes map[string]int
	// fields holds the latest value of each field that a note has.
	fields fields
	// installed and versions are keyed by a project's normalised name.
	installed map[string]place
	versions  map[string]string
	// salt is where Salt is installed.
	salt place
	// extras gives the onedir's extras directories by their Python.
	extras map[string]string
	// layout is the family that the paths suggest.
	layout string
}

func newFacts() *facts {
	return &facts{notes: map[string]int{}, fields: fields{}, installed: map[string]place{}, versions: map[string]string{}, extras: map[string]string{}}
}

func (f *facts) has(note string) bool { return f.notes[note] > 0 }

func (f *facts) note(name string, found fields, line int) {
	f.notes[name] = line
	switch project := remedy.Normalize(found["project"]); name {
	case "path":
		f.notePath(locate(found["path"]))
	case "installed":
		if len(f.installed) < maxLibraries {
			f.installed[project] = locate(found["path"])
		}
	case "installed-by-pip":
		for word := range strings.FieldsSeq(found["text"]) {
			if i := strings.LastIndex(word, "-"); i > 0 {
				f.noteVersion(remedy.Normalize(word[:i]), word[i+1:])
			}
		}
	case "library":
		f.noteVersion(project, found["version"])
	default:
		maps.Copy(f.fields, found)
	}
}

func (f *facts) noteVersion(project, version string) {
	if len(f.versions) < maxLibraries {
		f.versions[project] = version
	}
}

func (f *facts) notePath(p place) {
	f.layout = cmp.Or(f.layout, p.family())
	if p.pkg == "salt" && p.zone != elsewhere && p.zone != thin {
		f.salt = p
	}
	if p.zone == extras && len(f.extras) < maxLibraries {
		f.extras[p.python] = p.site
	}
}

// family goes by the firmest evidence: a name given outright, then the layout
// of paths, then a package manager's output, then a mention.
func (f *facts) family() string {
	latest := func(suffix string) string {
		names := []string{"debian", "rhel", "arch", "freebsd", "alpine", "suse"}
		name := slices.MaxFunc(names, func(a, b string) int { return f.notes[a+suffix] - f.notes[b+suffix] })
		if f.has(name + suffix) {
			return name
		}
		return ""
	}
	return cmp.Or(latest(""), f.layout, latest("-tools"), latest("-mention"))
}

// scene is a clue with all that is known around it. Judges work from one.
type scene struct {
	*facts
	clue *clue
	// trace is never nil: a bare message has one with no frames.
	trace *traceback
	// found holds the fields of the rule that matched.
	found fields
}

// get returns a field: the rule's own, or the last before the clue, or any after it.
func (s scene) get(name string) string {
	return cmp.Or(s.found[name], s.clue.before[name], s.fields[name])
}

func (s scene) saltVersion() salt.Version { return salt.LooseVersion(s.get("salt_version")) }

// home returns where the failing program is installed, as far as the log says.
func (s scene) home() place {
	home := s.trace.home()
	if home.pkg == "" && s.salt.zone != elsewhere && s.aboutSalt() {
		return s.salt
	}
	return home
}

// program names what failed, or is empty.
func (s scene) program() string {
	home, launcher := s.trace.home(), s.trace.launcher().program
	switch {
	case home.pkg == "salt", slices.Contains(salt.Launchers(), launcher):
		return "salt"
	case launcher != "":
		return launcher
	case len(s.trace.frames) == 0 && s.has("salt"):
		return "salt"
	}
	return home.pkg
}

func (s scene) aboutSalt() bool { return s.program() == "salt" }

// who names the failing program at the start of a sentence.
func (s scene) who() string {
	if s.aboutSalt() {
		return "Salt"
	}
	return cmp.Or(s.program(), "The program")
}

// target describes the failing Python to the remedy tables. Where the log does
// not show who owns it, the owner stays unknown and the advice covers each.
func (s scene) target() remedy.Target {
	home := s.home()
	t := remedy.Target{Family: cmp.Or(home.family(), s.family())}
	t.PythonVersion = cmp.Or(s.trace.python(), minorOf(home.python), s.get("python_version"), home.python)
	if t.Family == "rhel" && s.has("yum") {
		t.Manager = "yum"
	}
	switch {
	case home.zone == onedir, home.zone == extras:
		t.Owner = remedy.Onedir
		// At the usual place, salt-pip is on PATH.
		if home.zone == onedir && !strings.Contains(home.root, salt.OnedirDir) && strings.HasPrefix(home.root, "/") {
			t.Root = home.root
		}
	case home.zone == venv:
		t.Owner, t.Root = remedy.Venv, home.root
	case home.zone == standalone:
		t.Owner = remedy.Pip
	case home.zone == local && t.Family == "debian" && strings.HasSuffix(home.site, "/site-packages"):
		// Debian's own Python says dist-packages, so this one was built by hand or is a container's.
		t.Owner = remedy.Pip
	case home.zone == system && (home.pkg != "" || !s.has("onedir")):
		t.Owner = remedy.Distribution
	case home.zone == thin:
	case home.pkg == "" && s.has("onedir") && s.aboutSalt():
		t.Owner = remedy.Onedir
	case t.Family != "" && (home.zone != elsewhere || s.onSystemPython(t.Family)):
		t.Owner = remedy.Distribution
	}
	return t
}

// onSystemPython reports whether a Salt of which no path shows must be the
// distribution's: on Debian and RHEL it may as well be a onedir.
func (s scene) onSystemPython(family string) bool {
	if v := s.saltVersion(); !v.IsZero() && v.Line < 3005 {
		return true
	}
	return s.aboutSalt() && family != "debian" && family != "rhel"
}

// minorOf returns "3.11" for "3.11.2", and "" for "3".
func minorOf(version string) string { return remedy.Target{PythonVersion: version}.Minor() }

// pythonName names the target's Python in a sentence.
func pythonName(t remedy.Target) string {
	name := strings.TrimSpace("Python " + cmp.Or(t.Minor(), t.PythonVersion))
	switch {
	case t.Owner == remedy.Onedir:
		return "the onedir's " + name
	case t.Owner == remedy.Venv:
		return "the " + name + " of the venv " + t.Root
	case t.PythonVersion == "":
		return "its Python"
	}
	return name
}

// doctorCommand returns the command that settles, on the machine itself, what a log cannot.
func (s scene) doctorCommand(args ...string) []string {
	command := []string{"saltup", "doctor"}
	if launcher := s.trace.launcher(); launcher.program != "" && !s.aboutSalt() && strings.HasPrefix(launcher.path, "/") {
		command = append(command, "--program", launcher.path)
	}
	return append(command, args...)
}
