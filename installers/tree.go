package installers

import (
	"context"
	"slices"
	"sync"

	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/plan"
	"github.com/saltup/saltup/internal/salt"
)

// treeBuilder fills a staging directory, and returns the label that tells later
// runs what the tree holds.
type treeBuilder func(ctx context.Context, tx *plan.Tx, staging *plan.Staging) (label string, err error)

// addTree adds the steps that a onedir and a venv share: build the new tree
// beside the live one, prove it, switch, and link its programs.
func (j *job) addTree(current bool, build plan.Step, builder treeBuilder) {
	var staging *plan.Staging
	var label string
	build.Done = always(current)
	build.Apply = func(ctx context.Context, tx *plan.Tx) (err error) {
		if staging, err = tx.Stage(j.dir); err == nil {
			label, err = builder(ctx, tx, staging)
		}
		return err
	}
	j.add(build)
	if j.canRun() {
		j.add(plan.Step{Title: importsTitle, Check: true, Done: always(current), Apply: func(ctx context.Context, _ *plan.Tx) error {
			// A onedir is final by now, so its record is made while the other core waits for Python.
			var recording sync.WaitGroup
			defer recording.Wait()
			if j.Method == salt.Onedir {
				recording.Go(func() { _ = staging.Record() }) // Switch tries again, and reports a failure.
			}
			return j.proveImports(ctx, staging.Dir)
		}})
	} else {
		j.warn("The image is for %s and cannot run here, so its imports are not checked.", j.platform.Arch)
	}
	put := plan.Step{Title: "Put Salt in " + j.dir, Removes: []string{plan.TreeLocation(j.h, j.dir)}, Done: always(current)}
	if entries, _ := j.h.ReadDir(j.dir); len(entries) > 0 && !current {
		put.Details = []string{whatIsKept(j.h, j.dir)}
	}
	put.Apply = func(ctx context.Context, tx *plan.Tx) error {
		if j.Method == salt.Venv {
			if err := j.prepareVenv(tx, staging.Dir); err != nil {
				return err
			}
		}
		if err := staging.Switch(label); err != nil {
			return err
		}
		return j.oweStranded(ctx, tx)
	}
	j.add(put, j.roles...)
	j.addLinks()
	j.addConfiguration()
}

// whatIsKept says what becomes of a tree that is replaced or removed.
func whatIsKept(h *host.Host, dir string) string {
	if plan.HasRecord(h, dir) {
		return "Whatever was added to it or edited in it is kept in " + plan.BackupDir + "."
	}
	return "The present one has no record of what was added to it, so all of it is kept in " + plan.BackupDir + "."
}

func (j *job) addLinks() {
	missing := func() []string {
		return slices.DeleteFunc(salt.Launchers(), func(name string) bool {
			link := salt.LinkDir + "/" + name
			// salt-pip refuses to run outside a onedir.
			return !j.h.Exists(j.launcher(name)) || (name == "salt-pip" && j.Method == salt.Venv) ||
				j.sameFile(link, j.launcher(name)) || j.receipt.Edited(j.h, link)
		})
	}
	var replaced []string
	for _, name := range salt.Launchers() {
		if link := salt.LinkDir + "/" + name; !j.sameFile(link, j.launcher(name)) && !j.receipt.Edited(j.h, link) {
			replaced = append(replaced, link)
		}
	}
	j.add(plan.Step{
		Title: "Link Salt's programs into " + salt.LinkDir, Removes: replaced,
		Done: func(context.Context) bool { return j.hasSalt(j.binDir(j.dir)) && len(missing()) == 0 },
		Apply: func(_ context.Context, tx *plan.Tx) error {
			for _, name := range missing() {
				if err := tx.Symlink(j.launcher(name), salt.LinkDir+"/"+name); err != nil {
					return err
				}
			}
			return nil
		},
	})
}

func (j *job) sameFile(a, b string) bool {
	first, err := j.h.Resolve(a)
	second, _ := j.h.Resolve(b)
	return err == nil && first == second
}
