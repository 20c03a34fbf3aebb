package explain

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/saltup/saltup/internal/python"
	"github.com/saltup/saltup/internal/remedy"
	"github.com/saltup/saltup/internal/salt"
)

// readOnly matches the commands that only look at a machine. Every other command counts as a change, so that a new
// one is held to the checks in this file until someone lists it here.
var readOnly = regexp.MustCompile(`^(?:` + strings.Join([]string{
	`(?:ausearch|cat|date|findmnt|freebsd-version|getent|grep|head|journalctl|ldd|ls|` +
		`mount$|namei|openssl|pgrep|sockstat|ss|tail|uname)(?: |$)`,
	`saltup (?:detect|explain |install --dry-run|doctor(?:$| --program| --module))`,
	`systemctl (?:cat|status|list-unit-files) |service \S+ status$|apt-cache |pkg (?:rquery|search) `,
	`salt-run pillar\.show_top |salt-key -[LF]$|salt-call (?:--version$|--local (?:key\.finger|grains\.item))`,
	`(?:.*salt-pip|.+ -m pip) (?:config list|index versions|show )|.+ -c import ssl$`,
}, "|") + `)`)

func changesMachine(args []string) bool { return !readOnly.MatchString(strings.Join(args, " ")) }

// checkCommands is the last check of every proposal's commands. An inference knows only whether its own line establishes
// a command. This withholds the commands when the rest of the log speaks against one.
func (lc lineContext) checkCommands(p *proposal) {
	if slices.ContainsFunc(p.commands, func(args []string) bool { return changesMachine(args) && !lc.allows(args) }) {
		p.withholdChanges(lc.doctorCommand())
	}
}

var (
	pipInstall     = regexp.MustCompile(`^(?:.*salt-pip|.+ -m pip) install `)
	freeBSDFlavour = regexp.MustCompile(`^pkg install .*\bpy3\d+-`)
	saltReinstall  = regexp.MustCompile(`^(?:apt-get|dnf|yum) .*reinstall salt(?:-common)?(?:/now)?$`)
)

// allows reports whether the log leaves no doubt about the place in which a command makes its change.
func (lc lineContext) allows(args []string) bool {
	t, command := lc.target(), strings.Join(args, " ")
	switch {
	case saltReinstall.MatchString(command):
		// A onedir from an archive has the same paths as one from Salt's package, which would be installed over it.
		return false
	case freeBSDFlavour.MatchString(command):
		// The package of another flavour would bring a second Python along, and mend nothing.
		return t.Minor() != ""
	case pipInstall.MatchString(command) && t.Root == "/opt/salt":
		// That path is the onedir's on macOS and often a venv's elsewhere, so the log does not show which pip is
		// right.
		return false
	case pipInstall.MatchString(command) && t.Owner == remedy.Onedir:
		// When a onedir's pip changes the version of a bundled library, it deletes the bundled copy.
		return !salt.Bundles(remedy.ByProject(python.RequirementName(args[len(args)-1])).Module)
	case pipInstall.MatchString(command), args[0] == "mv", slices.Contains(args, "ensurepip"):
		return !lc.mayBeConda()
	}
	return true
}

// mayBeConda reports whether the failing Python could be a conda environment under a name that does not say so. Such
// an environment has the paths of a venv, except that it also holds the standard library.
func (lc lineContext) mayBeConda() bool {
	home := lc.programLocation()
	if home.kind != venvDir {
		return lc.machine.has("conda") && home.kind != systemDir
	}
	ownLibrary := lc.stack.hasFrame(func(f frame) bool { return f.at.kind == stdlibDir && f.at.root == home.root })
	return lc.machine.has("conda") || ownLibrary || path.Base(path.Dir(home.root)) == "envs"
}

// previewOnedir returns the command that shows what installing a onedir would do. It is only a preview, because a log
// does not show which release and roles the machine should keep.
func previewOnedir() []string {
	return []string{"saltup", "install", "--dry-run", "--method", "onedir"}
}
