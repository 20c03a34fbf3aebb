package explain

import (
	"cmp"
	"slices"
	"strings"

	"github.com/saltup/saltup/internal/remedy"
	"github.com/saltup/saltup/internal/salt"
)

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
	t := remedy.Target{Family: cmp.Or(home.family(), s.family()), SaltBroken: s.has("salt-broken")}
	t.PythonVersion = cmp.Or(s.trace.python(), minorOf(home.python), s.get("report_version"), dotted(s.get("salt_flavour_number")), s.get("python_version"), home.python)
	if t.Family == "rhel" && s.has("yum") {
		t.Manager = "yum"
	}
	switch {
	case home.zone == onedir, home.zone == extras:
		t.Owner = remedy.Onedir
		// At the usual place, salt-pip is on PATH.
		if !strings.Contains(home.root, salt.OnedirDir) && strings.HasPrefix(home.root, "/") {
			t.Root = home.root
		}
	case home.zone == venv:
		t.Owner, t.Root = remedy.Venv, home.root
	case home.zone == conda:
		t.Owner, t.Root = remedy.Conda, home.root
	case home.zone == standalone:
		t.Owner = remedy.Pip
	case home.zone == local && t.Family == "debian" && strings.HasSuffix(home.site, "/site-packages"):
		// Debian's own Python says dist-packages, so this one was built by hand or is a container's.
		t.Owner = remedy.Pip
	case home.zone == system && (home.pkg != "" || !s.has("onedir")):
		t.Owner = remedy.Distribution
	case home.zone == thin:
	case home.zone == elsewhere && home.root != "":
		// The program lies under a prefix of its own, which says nothing about the Python that runs it.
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

// dotted returns "3.11" for the "311" in a package's name.
func dotted(flavour string) string {
	if len(flavour) < 2 {
		return flavour
	}
	return flavour[:1] + "." + flavour[1:]
}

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
