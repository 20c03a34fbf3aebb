package installers

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/lists"
	"github.com/saltup/saltup/internal/pkgmgr"
	"github.com/saltup/saltup/internal/plan"
	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/service"
	"github.com/saltup/saltup/internal/text"
)

// Uninstall plans the removal of what saltup put on this machine. It changes nothing.
func Uninstall(ctx context.Context, removal Removal) (*Change, error) {
	return uninstall(ctx, host.New(removal.Root), removal)
}

// uninstaller plans one removal.
type uninstaller struct {
	*machine
	draft *draft
	// method is the one by which saltup installed Salt.
	method method
}

func uninstall(ctx context.Context, h *host.Host, removal Removal) (*Change, error) {
	m, err := openMachine(ctx, h, Request{Root: removal.Root})
	if err != nil {
		return nil, err
	}
	d, previous := newDraft(m, removal.Root != ""), m.previous
	d.Plan.Title, d.Method, d.Version = "Uninstall Salt", previous.Method, previous.Version
	u := uninstaller{machine: m, draft: d, method: methodNamed(previous.Method, m, installation{}, previous.Dir)}
	staying := u.describeUsersSalt(ctx)
	if removal.Purge && staying != "" {
		return nil, fmt.Errorf("%s Removal.Purge would take the keys from under it: remove that Salt first", staying)
	}
	if staying != "" {
		d.note("%s", staying)
	}
	// While packages of the user's stay, so do the repository that keeps them patched and the record that leads to it.
	packagesStay := staying != "" && u.method.layout().packaged
	if previous.Method != "" {
		u.addStops(ctx)
		u.addPackageRemoval(ctx, removal.Purge)
		u.addTreeRemoval(ctx)
		addDropOfPrevious(m, d, keptPaths(m.receipt))
		if !packagesStay {
			u.addFileRemoval()
		}
	} else {
		d.note("saltup has installed no Salt here.")
	}
	if removal.Purge {
		u.addPackagePurge(ctx)
		u.addPurge()
	} else if h.Exists(m.configDir) {
		d.note("Keys and configuration stay in %s. Removal.Purge removes them too.", m.configDir)
	}
	var remaining salt.Record
	if packagesStay {
		remaining = previous
		remaining.Previous = nil
		remaining.Roles = slices.DeleteFunc(slices.Clone(previous.Roles), func(role string) bool {
			return !u.method.survivesUninstall(role)
		})
	}
	if !removal.Purge && len(previous.Pip) > 0 {
		remaining.Pip = previous.Pip
		d.note("The next install adds these libraries again, unless Removal.Purge forgets them: %s.", text.List(previous.Pip, "and"))
	}
	u.recordAtEnd(remaining)
	return d.Change, plan.CheckMounts(ctx, h, d.Plan.Steps)
}

// recordAtEnd replaces the record of the install only once the last step is done,
// so that the run after a killed one still knows what to remove.
func (u uninstaller) recordAtEnd(remaining salt.Record) {
	d := u.draft
	if len(d.Plan.Steps) == 0 {
		if *d.record = remaining; u.previous.Method == "" && len(u.previous.Pip) == 0 {
			d.Plan.Record = nil
		}
		return
	}
	*d.record = u.previous
	last := &d.Plan.Steps[len(d.Plan.Steps)-1]
	apply := last.Apply
	last.Apply = func(ctx context.Context, tx *plan.Tx) error {
		err := apply(ctx, tx)
		if err == nil {
			*d.record = remaining
			tx.ClearPending(u.receipt.Pending...)
		}
		return err
	}
}

// describeUsersSalt says which Salt stays because saltup did not install it. It returns "" if there is none.
func (u uninstaller) describeUsersSalt(ctx context.Context) string {
	for _, found := range installations(ctx, u.machine, "") {
		if found.hasUsersPackages(u.machine) || found.method != u.previous.Method {
			return fmt.Sprintf("%s. saltup did not put it there, so it stays: %s would remove it.", found, found.removalAdvice(u.machine))
		}
		if found.dir != "" && !u.mayReplaceTree(found.dir) {
			return fmt.Sprintf("%s. saltup did not make that venv, so it stays.", found)
		}
	}
	return ""
}

func (u uninstaller) addStops(ctx context.Context) {
	for _, unit := range slices.Backward(salt.UnitsOf(salt.Roles(), u.previous.Proxies...)) {
		ours := slices.Contains(u.previous.Roles, unit.Role) ||
			u.sameFile(u.daemons.Status(ctx, unit).Program, u.method.launcher(salt.Program(unit.Role)))
		if ours && !u.method.survivesUninstall(unit.Role) {
			addStop(ctx, u.machine, u.draft, unit)
		}
	}
}

// addStop stops and disables a daemon that is in use.
func addStop(ctx context.Context, m *machine, d *draft, unit salt.Unit) {
	switch status := m.daemons.Status(ctx, unit); {
	case !status.Enabled && !status.Running && !status.Starting && !status.Failed:
	case !m.hasInit():
		d.warn("%s runs without an init system, so saltup cannot stop it: `kill %d` does.", unit.Name(), status.PID)
	default:
		d.add(plan.Step{
			Title:    "Stop and disable " + unit.Name(),
			Commands: [][]string{m.daemons.Command(service.Stop, unit), m.daemons.Command(service.Disable, unit)},
			Apply:    func(ctx context.Context, tx *plan.Tx) error { return m.daemons.StopAndDisable(ctx, tx, unit) },
		})
	}
}

func (u uninstaller) addPackageRemoval(ctx context.Context, purge bool) {
	names := u.receipt.Packages
	if len(names) == 0 || u.packages == nil {
		return
	}
	// The base package must stay if the user has since installed the package of another role.
	if installed := slices.Collect(maps.Keys(u.installedPackages(ctx))); len(lists.Without(installed, names...)) > 0 {
		names = lists.Without(names, u.packaging.base)
	}
	op := pkgmgr.Remove
	if purge {
		op = pkgmgr.Purge
	}
	step := managerStep(u.packages, "Remove "+text.List(names, "and"), op, names...)
	if u.packaging.hasSaltRepository() && slices.Contains(names, u.packaging.base) {
		step.Removes = []string{salt.OnedirDir}
	}
	remove := step.Apply
	step.Apply = func(ctx context.Context, tx *plan.Tx) error {
		if err := keepingConfigNames(u.machine, tx, func() error { return remove(ctx, tx) }); err != nil {
			return err
		}
		tx.Disown(u.receipt.Packages...)
		return errors.Join(u.releaseZypperLock(tx), u.clearPackagedOnedir(tx))
	}
	u.draft.add(step)
}

// clearPackagedOnedir clears what the removal of Salt's own packages leaves behind
// because no package owns it. The extra libraries go to the backups.
func (u uninstaller) clearPackagedOnedir(tx *plan.Tx) error {
	if !u.packaging.hasSaltRepository() || hasSalt(u.h, salt.OnedirDir) {
		return nil
	}
	if err := setAside(tx, u.h.GlobIn(salt.OnedirDir, "extras-*")); err != nil {
		return err
	}
	if holdsOnlyBytecode(u.h, salt.OnedirDir) {
		if err := tx.Destroy(salt.OnedirDir); err != nil {
			return err
		}
	}
	_ = unix.Rmdir(u.h.Path(filepath.Dir(salt.OnedirDir))) // The parent stays if it holds anything.
	return nil
}

// holdsOnlyBytecode reports whether a directory has nothing in it but Python's caches.
func holdsOnlyBytecode(h *host.Host, dir string) bool {
	return host.Walk(h.LinkPath(dir), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && !plan.IsBytecode(path, entry) {
			return fs.ErrExist
		}
		return err
	}) == nil
}

// addTreeRemoval removes the onedir or the venv. The engine keeps whatever saltup did not put there.
func (u uninstaller) addTreeRemoval(ctx context.Context) {
	tree := u.method.layout().tree
	if tree == "" || !u.h.Occupied(tree) || u.isPackaged(ctx, tree) {
		return
	}
	dir, err := u.h.Resolve(tree)
	if err != nil || !u.mayReplaceTree(tree) {
		return
	}
	step := plan.Step{Title: "Remove " + dir, Removes: []string{dir}, Details: []string{whatIsKept(u.h, dir)}}
	if added := u.method.layout().python.AddedToVenv(); len(added) > 0 {
		step.Details = append(step.Details, "These libraries go there too: "+text.List(added, "and")+".")
	}
	step.Apply = func(_ context.Context, tx *plan.Tx) error { return tx.RemoveTree(dir) }
	u.draft.add(step)
}

// addFileRemoval removes the links, services and repository files that saltup wrote. Its configuration files stay.
func (u uninstaller) addFileRemoval() {
	paths := slices.DeleteFunc(append(slices.Sorted(maps.Keys(u.receipt.Files)), aptLogin), func(path string) bool {
		isDropIn := slices.Contains([]string{"minion.d", "master.d", "proxy.d"}, filepath.Base(filepath.Dir(path)))
		return isDropIn || strings.HasPrefix(path, u.configDir+"/") || !u.h.Occupied(path)
	})
	if len(paths) == 0 {
		return
	}
	step := plan.Step{Title: "Remove the files that saltup wrote", Details: paths, Removes: paths}
	step.Apply = func(ctx context.Context, tx *plan.Tx) error {
		for _, path := range paths {
			remove := tx.Remove
			if path == aptLogin {
				remove = tx.Destroy // A backup would keep the password.
			}
			if err := remove(path); err != nil {
				return err
			}
		}
		if err := u.daemons.Reload(ctx, tx); err != nil {
			return err
		}
		if err := tx.Checkpoint(); err != nil {
			return err
		}
		tx.RemoveEmptyDirs()
		return nil
	}
	u.draft.add(step)
}
