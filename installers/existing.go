package installers

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/lists"
	"github.com/saltup/saltup/internal/pkgmgr"
	"github.com/saltup/saltup/internal/plan"
	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/saltpip"
	"github.com/saltup/saltup/internal/text"
)

// installation is a Salt on this machine, whoever put it there. The zero value means that there is none.
type installation struct {
	method string
	// dir is the onedir or the venv. It is empty for packages.
	dir      string
	version  salt.Version
	packages []string
}

func (i installation) exists() bool { return i.method != "" }

func (i installation) String() string {
	name := strings.TrimSpace("Salt " + i.version.String())
	if i.dir == "" {
		return name + " is installed from packages"
	}
	return fmt.Sprintf("%s is installed as a %s in %s", name, i.method, i.dir)
}

// hasUsersPackages reports whether the user, and not saltup, installed one of the packages.
func (i installation) hasUsersPackages(m *machine) bool {
	return len(lists.Without(i.packages, m.receipt.Packages...)) > 0
}

// removalAdvice names the commands that remove this Salt.
func (i installation) removalAdvice(m *machine) string {
	switch {
	case i.hasUsersPackages(m):
		return "`" + text.Command(m.packages.Command(pkgmgr.Remove, i.packages...)...) + "`"
	case m.previous.Method == "":
		return "`" + text.Command("saltup", "install", cmp.Or(i.version.String(), "latest")) + "` (to adopt it) and then `saltup uninstall`"
	}
	return "`saltup uninstall`"
}

// findInstalled finds the Salt to adopt or upgrade. Where there are several, it takes
// the one of the method that was asked for, or else the one that saltup manages.
func (in *installer) findInstalled(ctx context.Context) error {
	all := installations(ctx, in.machine, in.req.VenvDir)
	if len(all) == 0 {
		return in.refuseUnknownSalt()
	}
	for _, name := range []string{in.req.Method, in.previous.Method} {
		if at := slices.IndexFunc(all, func(i installation) bool { return i.method == name }); at >= 0 {
			all[0], all[at] = all[at], all[0]
			break
		}
	}
	in.found = all[0]
	if len(in.receipt.NotesWith(leavingNote)) > 0 {
		return nil
	}
	for _, other := range all[1:] {
		in.draft.warn("%s too, and saltup leaves that one alone. `saltup doctor` shows which one runs.", other)
	}
	return nil
}

// refuseUnknownSalt refuses to install beside a Salt that none of the methods
// accounts for, such as one that pip has put into the system's Python.
func (in *installer) refuseUnknownSalt() error {
	if launcher := launcherOnPath(in.h); launcher != "" && !in.req.ConfigOnly {
		return fmt.Errorf("%s belongs to a Salt that is neither a package, a venv nor the onedir in %s, and a second Salt would fight it. "+
			"Stop its daemons, move its salt-* programs out of %s, and run this again. "+
			"Its keys and configuration are then used as they are", launcher, salt.OnedirDir, filepath.Dir(launcher))
	}
	return nil
}

// installations returns every Salt on a machine. venvDir is one more place to look for a venv.
func installations(ctx context.Context, m *machine, venvDir string) []installation {
	var all []installation
	packaged := m.installedPackages(ctx)
	// A package manager that was killed may have left Salt's files and no record of a package.
	if len(packaged) > 0 || m.isPending(packagesMark) {
		found := installation{method: salt.Package, packages: slices.Sorted(maps.Keys(packaged))}
		if len(packaged) > 0 {
			found.version = m.packaging.releaseOf(packaged[found.packages[0]])
		}
		all = append(all, found)
	}
	// Salt's own packages put their files where a onedir goes, even over a onedir that saltup made.
	dir := salt.OnedirDir
	if (len(all) == 0 && hasSalt(m.h, dir)) || (m.madeTree(dir) && (len(packaged) == 0 || !m.isPackaged(ctx, dir))) {
		all = append(all, installation{method: salt.Onedir, dir: dir, version: treeVersion(ctx, m, dir, dir)})
	}
	if dir := findVenv(m, venvDir); dir != "" {
		all = append(all, installation{method: salt.Venv, dir: dir, version: treeVersion(ctx, m, dir, dir+"/bin")})
	}
	return all
}

func findVenv(m *machine, venvDir string) string {
	dirs := []string{venvDir, m.previous.Dir, salt.VenvDir}
	if launcher := launcherOnPath(m.h); launcher != "" {
		dirs = append(dirs, filepath.Dir(filepath.Dir(launcher)))
	}
	for _, dir := range dirs {
		if dir != "" && dir != salt.OnedirDir && (m.madeTree(dir) || (m.h.Exists(dir+"/pyvenv.cfg") && hasSalt(m.h, dir+"/bin"))) {
			return dir
		}
	}
	return ""
}

func hasSalt(h *host.Host, binDir string) bool {
	return h.Exists(binDir+"/salt-call") || h.Exists(binDir+"/"+salt.Program(salt.Minion))
}

// launcherOnPath returns the file behind the minion's or the master's launcher on PATH, or "".
func launcherOnPath(h *host.Host) string {
	path := cmp.Or(h.LookPath(salt.Program(salt.Minion)), h.LookPath(salt.Program(salt.Master)))
	if path == "" {
		return ""
	}
	resolved, _ := h.Resolve(path)
	return resolved
}

// treeVersion returns the release in a onedir or a venv. It reads saltup's label first and
// then Salt's files. Only if neither says does it run Salt, which is slow.
func treeVersion(ctx context.Context, m *machine, dir, binDir string) salt.Version {
	label, _ := plan.TreeLabel(m.h, dir)
	if v := salt.LooseVersion(label); !v.IsZero() {
		return v
	}
	for _, path := range m.h.GlobIn(dir, saltpip.SitePackages+"/salt/_version.txt") {
		if v := salt.LooseVersion(strings.TrimSpace(m.h.ReadText(path))); !v.IsZero() {
			return v
		}
	}
	if infos := m.h.GlobIn(dir, saltMetadata); len(infos) > 0 {
		return salt.LooseVersion(strings.TrimPrefix(filepath.Base(infos[0]), "salt-"))
	}
	if !m.canRunPrograms() {
		return salt.Version{}
	}
	output, _ := saltpip.Query(ctx, m.h, m.h.Path(binDir+"/salt-call"), "--version")
	for word := range strings.FieldsSeq(output) {
		if v := salt.LooseVersion(word); !v.IsZero() {
			return v
		}
	}
	return salt.Version{}
}

// saltMetadata matches the directory in which pip has recorded Salt's version.
const saltMetadata = saltpip.SitePackages + "/salt-[0-9]*-info"
