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
	"github.com/saltup/saltup/internal/plan"
	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/text"
)

// installation is a Salt on this machine, whoever put it there. The zero value is none.
type installation struct {
	method string
	// dir is a onedir or a venv.
	dir      string
	version  salt.Version
	packages []string
}

func (i installation) String() string {
	name := strings.TrimSpace("Salt " + i.version.String())
	if i.method == salt.Package {
		return name + " is installed from packages"
	}
	return fmt.Sprintf("%s is installed as a %s in %s", name, i.method, i.dir)
}

// findInstalled finds the Salt to adopt or upgrade. Where there are several, it
// is the one that was asked for, else the one that saltup manages.
func (j *job) findInstalled(ctx context.Context) error {
	all := j.installations(ctx)
	for _, method := range []string{j.req.Method, j.previous.Method} {
		if at := slices.IndexFunc(all, func(i installation) bool { return i.method == method }); at > 0 {
			all[0], all[at] = all[at], all[0]
			break
		} else if at == 0 {
			break
		}
	}
	if len(all) == 0 {
		return j.checkStrays()
	}
	j.found = all[0]
	for _, other := range all[1:] {
		j.warn("%s too, and saltup leaves that one alone. `saltup doctor` shows which one runs.", other)
	}
	return nil
}

func (j *job) installations(ctx context.Context) []installation {
	var all []installation
	packaged := j.installedPackages(ctx)
	// A package manager that was killed has left files, and no package.
	if len(packaged) > 0 || slices.Contains(j.receipt.Pending, packagesMark) {
		names := slices.Sorted(maps.Keys(packaged))
		found := installation{method: salt.Package, packages: names}
		if len(names) > 0 {
			found.version = j.packageVersion(packaged[names[0]])
		}
		all = append(all, found)
	}
	// Salt's own packages put their files where a onedir goes, also over one of saltup's.
	_, ours := plan.TreeLabel(j.h, salt.OnedirDir)
	if (len(all) == 0 && j.hasSalt(salt.OnedirDir)) || (ours && (len(packaged) == 0 || !j.isPackaged(ctx, salt.OnedirDir))) {
		all = append(all, installation{method: salt.Onedir, dir: salt.OnedirDir, version: j.treeVersion(ctx, salt.OnedirDir, salt.OnedirDir)})
	}
	if dir := j.findVenv(); dir != "" {
		all = append(all, installation{method: salt.Venv, dir: dir, version: j.treeVersion(ctx, dir, dir+"/bin")})
	}
	return all
}

// isPackaged reports whether the Salt in a directory belongs to a package.
func (j *job) isPackaged(ctx context.Context, dir string) bool {
	if j.packages == nil {
		return false
	}
	_, owned := j.packages.Owner(ctx, dir+"/salt-call")
	return owned
}

func (j *job) findVenv() string {
	dirs := []string{j.req.VenvDir, j.previous.Dir, salt.VenvDir}
	if launcher := j.launcherOnPath(); launcher != "" {
		dirs = append(dirs, filepath.Dir(filepath.Dir(launcher)))
	}
	for _, dir := range dirs {
		_, ours := plan.TreeLabel(j.h, dir)
		if dir != "" && dir != salt.OnedirDir && (ours || (j.h.Exists(dir+"/pyvenv.cfg") && j.hasSalt(dir+"/bin"))) {
			return dir
		}
	}
	return ""
}

func (j *job) hasSalt(binDir string) bool {
	return j.h.Exists(binDir+"/salt-call") || j.h.Exists(binDir+"/salt-minion")
}

func (j *job) launcherOnPath() string {
	path := cmp.Or(j.h.LookPath("salt-minion"), j.h.LookPath("salt-master"))
	if path == "" {
		return ""
	}
	resolved, _ := j.h.Resolve(path)
	return resolved
}

// checkStrays refuses to install beside a Salt that no method of ours explains,
// such as one that pip put into the system's Python.
func (j *job) checkStrays() error {
	if launcher := j.launcherOnPath(); launcher != "" && !j.req.ConfigOnly {
		return fmt.Errorf("%s belongs to a Salt that is neither a package, a venv nor the onedir in %s, and a second Salt would fight it. "+
			"Stop its daemons, move its salt-* programs out of %s, and run this again. Its keys and configuration are then used as they are",
			launcher, salt.OnedirDir, filepath.Dir(launcher))
	}
	return nil
}

// treeVersion goes by saltup's label, then by Salt's files, and only then starts Salt.
func (j *job) treeVersion(ctx context.Context, dir, binDir string) salt.Version {
	label, _ := plan.TreeLabel(j.h, dir)
	if v := salt.LooseVersion(label); !v.IsZero() {
		return v
	}
	for _, path := range j.glob(dir, "lib/python*/site-packages/salt/_version.txt") {
		data, _ := j.h.ReadFile(path)
		if v := salt.LooseVersion(strings.TrimSpace(text.Decode(data))); !v.IsZero() {
			return v
		}
	}
	for _, path := range j.glob(dir, "lib/python*/site-packages/salt-[0-9]*-info") {
		return salt.LooseVersion(strings.TrimPrefix(filepath.Base(path), "salt-"))
	}
	if !j.canRun() {
		return salt.Version{}
	}
	output, _ := j.query(ctx, j.h.Path(binDir+"/salt-call"), "--version")
	for word := range strings.FieldsSeq(output) {
		if v := salt.LooseVersion(word); !v.IsZero() {
			return v
		}
	}
	return salt.Version{}
}

// glob matches a pattern under a directory whose own name is no pattern.
func (j *job) glob(dir, pattern string) []string {
	return j.h.Glob(host.QuoteGlob(dir) + "/" + pattern)
}

// binDir is where the launchers of a onedir or a venv are.
func (j *job) binDir(dir string) string {
	if j.Method == salt.Venv {
		return dir + "/bin"
	}
	return dir
}

// launcher returns the path of one of the programs of the Salt being installed.
func (j *job) launcher(name string) string {
	if j.Method != salt.Package {
		return j.binDir(j.dir) + "/" + name
	}
	dirs := []string{"/usr/bin", salt.OnedirDir, salt.AUROnedirDir}
	if j.platform.OS == "freebsd" {
		dirs = []string{"/usr/local/bin"}
	}
	at := slices.IndexFunc(dirs, func(dir string) bool { return j.h.Exists(dir + "/" + name) })
	return dirs[max(0, at)] + "/" + name
}

// mainProgram is the launcher whose imports stand for the install.
func (j *job) mainProgram() string {
	if daemons := onlyDaemons(j.asked); len(daemons) > 0 {
		return salt.Program(daemons[0])
	}
	return salt.Program(j.asked[0])
}
