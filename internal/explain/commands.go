package explain

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/saltup/saltup/internal/remedy"
	"github.com/saltup/saltup/internal/salt"
)

// readOnly matches the commands that only look at a machine. Every other command counts as a change, so that a new
// one is held to the checks in this file until someone lists it here.
var readOnly = regexp.MustCompile(`^(?:` + strings.Join([]string{
	`(?:ausearch|cat|date|findmnt|freebsd-version|getent|grep|head|journalctl|ldd|ls|namei|openssl|pgrep|sockstat|ss|tail|uname)(?: |$)`,
	`saltup (?:detect|explain |install --dry-run|doctor(?:$| --program| --module))`,
	`systemctl (?:cat|status|list-unit-files) |service \S+ status$|apt-cache |pkg rquery `,
	`salt-key -[LF]$|salt-call (?:--version$|--local (?:key\.finger|grains\.item))`,
	`(?:.*salt-pip|.+ -m pip) (?:config list|index versions|show )|.+ -c import ssl$`,
}, "|") + `)`)

func changesMachine(args []string) bool { return !readOnly.MatchString(strings.Join(args, " ")) }

// unproven takes away a verdict's commands that change the machine, because the log does not establish that they are
// right. The command that decides, on the machine itself, takes their place.
func (v *verdict) unproven(decides []string) *verdict {
	if !slices.ContainsFunc(v.commands, changesMachine) {
		return v
	}
	v.commands = slices.DeleteFunc(v.commands, changesMachine)
	if !slices.ContainsFunc(v.commands, func(args []string) bool { return args[0] == decides[0] }) {
		v.commands = append(v.commands, decides)
	}
	v.Advice += " This log is not enough to be sure of that, so check on that machine before you change anything."
	return v
}

// vet is the last check of every verdict's commands. A judge knows whether its own clue establishes a command. This
// looks at what the rest of the log can show against it.
func (s scene) vet(v *verdict) {
	if slices.ContainsFunc(v.commands, func(args []string) bool { return changesMachine(args) && !s.allows(args) }) {
		v.unproven(s.doctorCommand())
	}
}

var (
	pipInstall     = regexp.MustCompile(`^(?:.*salt-pip|.+ -m pip) install `)
	freeBSDFlavour = regexp.MustCompile(`^pkg install .*\bpy3\d+-`)
	saltReinstall  = regexp.MustCompile(`^(?:apt-get|dnf|yum) .*reinstall salt(?:-common)?(?:/now)?$`)
)

// allows reports whether the log leaves no doubt about the place in which a command makes its change.
func (s scene) allows(args []string) bool {
	t, command := s.target(), strings.Join(args, " ")
	switch {
	case saltReinstall.MatchString(command):
		// A onedir from an archive has the same paths as one from Salt's package, which would be installed over it.
		return false
	case freeBSDFlavour.MatchString(command):
		// The package of another flavour would bring a second Python along, and mend nothing.
		return t.Minor() != ""
	case pipInstall.MatchString(command) && t.Root == "/opt/salt":
		// That is the onedir's place on macOS, and a usual one for a venv elsewhere.
		return false
	case pipInstall.MatchString(command) && t.Owner == remedy.Onedir:
		// When a onedir's pip changes the version of a bundled library, it deletes the bundled copy.
		return !salt.Bundles(remedy.ByProject(projectName.FindString(args[len(args)-1])).Module)
	case pipInstall.MatchString(command), args[0] == "mv", slices.Contains(args, "ensurepip"):
		return !s.mayBeConda()
	}
	return true
}

// mayBeConda reports whether the failing Python could be a conda environment under a name that does not say so. Such
// an environment has the paths of a venv, except that it also holds the standard library.
func (s scene) mayBeConda() bool {
	home := s.home()
	if home.zone != venv {
		return s.has("conda") && home.zone != system
	}
	_, ownLibrary := s.trace.lastIn(func(f frame) bool { return f.zone == stdlib && f.root == home.root })
	return s.has("conda") || ownLibrary || path.Base(path.Dir(home.root)) == "envs"
}

// rebuildVenv says how to replace a venv. Its directory is moved only when the name says that it is a venv and nothing
// else, because people also run `python3 -m venv .` in a project or a home.
func rebuildVenv(root string) remedy.Remedy {
	if namedAsVenv(root) {
		return remedy.RebuildVenv(root)
	}
	r := remedy.RebuildVenv("")
	r.Advice += " The log does not prove that " + root + " is a venv, nor show what else it holds. A venv has a pyvenv.cfg, " +
		"which names the Python that made it."
	r.Commands = [][]string{{"cat", "--", path.Join(root, "pyvenv.cfg")}}
	return r
}

// previewOnedir returns the command that shows what installing a onedir would do. It is only a preview, because a log
// does not show which release and roles the machine should keep.
func previewOnedir() []string {
	return []string{"saltup", "install", "--dry-run", "--method", "onedir"}
}
