package installers

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/saltup/saltup/internal/host"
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

func uninstall(ctx context.Context, h *host.Host, removal Removal) (*Change, error) {
	j, err := newJob(ctx, h, Request{Root: removal.Root, DryRun: removal.Root != ""})
	if err != nil {
		return nil, err
	}
	j.Plan.Title = "Uninstall Salt"
	j.Method, j.Version, j.dir = j.previous.Method, j.previous.Version, j.previous.Dir
	staying := j.whatStays(ctx)
	if removal.Purge && staying != "" {
		return nil, fmt.Errorf("%s --purge would take the keys from under it: remove that Salt first", staying)
	}
	if staying != "" {
		j.note("%s", staying)
	}
	if j.Method != "" {
		j.addStops(ctx)
		j.addPackageRemoval(ctx, removal.Purge)
		j.addTreeRemoval(ctx)
		j.addFileRemoval(staying != "")
	} else {
		j.note("saltup has installed no Salt here.")
	}
	if removal.Purge {
		j.addPackagePurge(ctx)
		j.addPurge()
	} else if j.h.Exists(j.configDir()) {
		j.note("Keys and configuration stay in %s. --purge removes them too.", j.configDir())
	}
	lasting := j.lastingRecord(staying != "")
	if !removal.Purge && len(j.previous.Pip) > 0 {
		lasting.Pip = j.previous.Pip
		j.note("The next install adds these libraries again, unless --purge forgets them: %s.", text.List(lasting.Pip, "and"))
	}
	j.forgetAtEnd(lasting)
	return j.Change, plan.CheckMounts(ctx, j.h, j.Plan.Steps)
}

// lastingRecord is empty, unless packages of the user's stay. saltup's files for
// them stay too, and a run after the packages have gone must find those.
func (j *job) lastingRecord(saltStays bool) salt.Record {
	if !saltStays || j.Method != salt.Package {
		return salt.Record{}
	}
	record := j.previous
	record.Roles = slices.DeleteFunc(slices.Clone(record.Roles), j.loses)
	return record
}

// forgetAtEnd keeps the record until the last step is done, so that the run
// after a killed one still knows what to remove.
func (j *job) forgetAtEnd(lasting salt.Record) {
	if len(j.Plan.Steps) == 0 {
		if *j.record = lasting; j.Method == "" && len(j.previous.Pip) == 0 {
			j.Plan.Record = nil
		}
		return
	}
	*j.record = j.previous
	last := &j.Plan.Steps[len(j.Plan.Steps)-1]
	apply := last.Apply
	last.Apply = func(ctx context.Context, tx *plan.Tx) error {
		err := apply(ctx, tx)
		if err == nil {
			*j.record = lasting
			tx.Paid(j.receipt.Pending...)
		}
		return err
	}
}

// whatStays says which Salt is not saltup's to remove, if there is one.
func (j *job) whatStays(ctx context.Context) string {
	for _, j.found = range j.installations(ctx) {
		foreign := slices.ContainsFunc(j.found.packages, func(name string) bool { return !slices.Contains(j.receipt.Packages, name) })
		if foreign || j.found.method != j.Method {
			return fmt.Sprintf("%s. saltup did not put it there, so it stays: %s would remove it.", j.found, j.removalAdvice())
		}
		if _, ours := plan.TreeLabel(j.h, j.found.dir); j.found.method == salt.Venv && j.found.dir != salt.VenvDir && !ours {
			return fmt.Sprintf("%s. saltup did not make that venv, so it stays.", j.found)
		}
	}
	return ""
}

// loses reports whether a role's program is gone, or among what is being removed.
func (j *job) loses(role string) bool {
	switch {
	case j.Method != salt.Package || !j.h.Exists(j.launcher(salt.Program(role))):
		return true
	case basePackages[j.packages.Name()].split:
		return slices.Contains(j.receipt.Packages, salt.Program(role))
	}
	return len(j.receipt.Packages) > 0
}

func (j *job) addStops(ctx context.Context) {
	for _, role := range slices.Backward(salt.Daemons()) {
		status := j.status(ctx, role)
		ours := slices.Contains(j.previous.Roles, role) || j.sameFile(status.Program, j.launcher(salt.Program(role)))
		switch {
		case !ours || !j.loses(role) || (!status.Enabled && !status.Running && !status.Starting && !status.Failed):
			continue
		case j.services.Name() == "none":
			j.warn("%s runs without an init system, so saltup cannot stop it: `kill %d` does.", salt.Program(role), status.PID)
			continue
		}
		j.add(plan.Step{
			Title:    "Stop and disable " + salt.Program(role),
			Commands: [][]string{j.command(service.Stop, role), j.command(service.Disable, role)},
			Apply:    func(ctx context.Context, tx *plan.Tx) error { return j.stopAndDisable(ctx, tx, role) },
		})
	}
}

func (j *job) stopAndDisable(ctx context.Context, tx *plan.Tx, role string) error {
	status := j.status(ctx, role)
	if err := tx.AfterUndo(j.command(service.Reload, role)...); err != nil {
		return err
	}
	for _, change := range []struct {
		needed   bool
		op, undo service.Op
	}{{status.Enabled, service.Disable, service.Enable}, {status.Running || status.Starting, service.Stop, service.Start}} {
		if change.needed {
			if err := tx.AfterUndo(j.command(change.undo, role)...); err != nil {
				return err
			}
		}
	}
	if status.Running || status.Starting || status.Failed {
		// rc.d calls stopping a stopped service a failure.
		if err := j.stop(ctx, tx, role); err != nil && status.Running {
			return err
		}
	}
	if status.Failed {
		_ = j.run(ctx, tx, service.ResetFailed, role) // It only tidies the list of failed units.
	}
	if !status.Enabled {
		return nil
	}
	return j.run(ctx, tx, service.Disable, role)
}

func (j *job) addPackageRemoval(ctx context.Context, purge bool) {
	names := j.receipt.Packages
	if len(names) == 0 || j.packages == nil {
		return
	}
	// The base package must stay for a role that the user has added since.
	if installed := j.installedPackages(ctx); slices.ContainsFunc(slices.Collect(maps.Keys(installed)), func(name string) bool { return !slices.Contains(names, name) }) {
		names = slices.DeleteFunc(slices.Clone(names), func(name string) bool { return name == basePackages[j.packages.Name()].name })
	}
	op := pkgmgr.Remove
	if purge {
		op = pkgmgr.Purge
	}
	var removes []string
	if j.hasSaltRepository() && slices.Contains(names, basePackages[j.packages.Name()].name) {
		removes = []string{salt.OnedirDir}
	}
	j.add(plan.Step{
		Title: "Remove " + text.List(names, "and"), Commands: [][]string{j.packages.Command(op, names...)}, Irreversible: true,
		Removes: removes,
		Apply: func(ctx context.Context, tx *plan.Tx) error {
			remove := func() error { return j.packages.Do(ctx, tx, op, names...) }
			if err := keepingConfigNames(j.h, tx, j.packages.Name(), j.configDir(), remove); err != nil {
				return err
			}
			tx.Disown(j.receipt.Packages...)
			return j.clearPackagedOnedir(tx)
		},
	})
}

// clearPackagedOnedir sets aside the extra libraries that Salt's own packages
// leave behind, since no package owns them.
func (j *job) clearPackagedOnedir(tx *plan.Tx) error {
	if !j.hasSaltRepository() || j.hasSalt(salt.OnedirDir) {
		return nil
	}
	if err := setAside(tx, j.glob(salt.OnedirDir, "extras-*")); err != nil {
		return err
	}
	if j.holdsOnlyBytecode(salt.OnedirDir) {
		if err := tx.Destroy(salt.OnedirDir); err != nil {
			return err
		}
	}
	_ = unix.Rmdir(j.h.Path(filepath.Dir(salt.OnedirDir))) // It stays if it holds anything.
	return nil
}

// holdsOnlyBytecode is true of a directory in which Python has left nothing but its caches.
func (j *job) holdsOnlyBytecode(dir string) bool {
	return host.Walk(j.h.LinkPath(dir), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && !plan.IsBytecode(path, entry) {
			return fs.ErrExist
		}
		return err
	}) == nil
}

// addTreeRemoval removes the onedir or the venv. The engine keeps what saltup did not put there.
func (j *job) addTreeRemoval(ctx context.Context) {
	if j.Method == salt.Package || !j.h.Occupied(j.dir) || j.isPackaged(ctx, j.dir) {
		return
	}
	dir, err := j.h.Resolve(j.dir)
	_, ours := plan.TreeLabel(j.h, j.dir)
	if err != nil || (!ours && j.dir != salt.OnedirDir && j.dir != salt.VenvDir) {
		return
	}
	step := plan.Step{Title: "Remove " + dir, Removes: []string{dir}, Details: []string{whatIsKept(j.h, dir)}}
	if added := j.addedToVenv(); len(added) > 0 {
		step.Details = append(step.Details, "These libraries go there too: "+text.List(added, "and")+".")
	}
	step.Apply = func(_ context.Context, tx *plan.Tx) error { return tx.RemoveTree(dir) }
	j.add(step)
}

// addFileRemoval removes links, services and repository files. While a Salt
// stays, so does the repository that keeps it patched.
func (j *job) addFileRemoval(saltStays bool) {
	var paths []string
	for _, path := range append(slices.Sorted(maps.Keys(j.receipt.Files)), aptLogin) {
		isConfig := strings.HasSuffix(filepath.Dir(path), "minion.d") || strings.HasSuffix(filepath.Dir(path), "master.d") || strings.HasPrefix(path, j.configDir()+"/")
		if j.h.Occupied(path) && !isConfig && (!saltStays || j.Method != salt.Package) {
			paths = append(paths, path)
		}
	}
	if len(paths) == 0 {
		return
	}
	j.add(plan.Step{Title: "Remove the files that saltup wrote", Details: paths, Removes: paths, Apply: func(ctx context.Context, tx *plan.Tx) error {
		for _, path := range paths {
			remove := tx.Remove
			if path == aptLogin {
				remove = tx.Destroy // A backup would keep the password.
			}
			if err := remove(path); err != nil {
				return err
			}
		}
		if err := j.reload(ctx, tx); err != nil {
			return err
		}
		if err := tx.Checkpoint(); err != nil {
			return err
		}
		tx.RemoveEmptyDirs()
		return nil
	}})
}
