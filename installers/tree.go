package installers

import (
	"context"
	"slices"

	"github.com/saltup/saltup/internal/plan"
	"github.com/saltup/saltup/internal/salt"
)

// treeBuilder fills a staging directory, and returns the label that tells later
// runs what the tree holds.
type treeBuilder func(ctx context.Context, tx *plan.Tx, staged string) (label string, err error)

// addTree adds the steps that a onedir and a venv share: build the new tree
// beside the live one, prove it, switch, and link its programs.
func (j *job) addTree(current bool, build plan.Step, builder treeBuilder) {
	var staging *plan.Staging
	var label string
	build.Done = always(current)
	build.Apply = func(ctx context.Context, tx *plan.Tx) (err error) {
		if staging, err = tx.Stage(j.dir); err == nil {
			label, err = builder(ctx, tx, staging.Dir)
		}
		return err
	}
	j.add(build)
	if j.canRun() {
		j.add(plan.Step{Title: importsTitle, Check: true, Done: always(current), Apply: func(ctx context.Context, _ *plan.Tx) error {
			return j.proveImports(ctx, staging.Dir)
		}})
	} else {
		j.warn("The image is for %s and cannot run here, so its imports are not checked.", j.platform.Arch)
	}
	j.add(plan.Step{Title: "Put Salt in " + j.dir, Done: always(current), Apply: func(ctx context.Context, tx *plan.Tx) error {
		if j.Method == salt.Venv {
			if err := j.prepareVenv(tx, staging.Dir); err != nil {
				return err
			}
		}
		if err := j.keepAdditions(tx); err != nil {
			return err
		}
		if err := staging.Switch(label); err != nil {
			return err
		}
		return j.oweStranded(ctx, tx)
	}}, j.roles...)
	j.addLinks()
	j.addConfiguration()
}

// keepAdditions saves what someone put into the live tree by hand. Bytecode is
// nobody's, and libraries from pip are carried over or installed again.
func (j *job) keepAdditions(tx *plan.Tx) error {
	skip := []string{"__pycache__", "extras-*"}
	if j.Method == salt.Venv {
		skip = append(skip, "site-packages", "bin")
	}
	return tx.KeepAdditions(j.dir, skip...)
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
	j.add(plan.Step{
		Title: "Link Salt's programs into " + salt.LinkDir,
		Done:  func(context.Context) bool { return j.hasSalt(j.binDir(j.dir)) && len(missing()) == 0 },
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
