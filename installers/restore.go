package installers

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/plan"
	"github.com/saltup/saltup/internal/salt"
)

// carryExtras gives a staged onedir the libraries that salt-pip put in the live one.
func carryExtras(extras []string, staging *plan.Staging) error {
	for _, path := range extras {
		if err := staging.Carry(filepath.Base(path)); err != nil {
			return err
		}
	}
	return nil
}

// strandedExtras returns a onedir's extras that are for another Python than its own.
func (j *job) strandedExtras(ctx context.Context) []string {
	dirs := slices.DeleteFunc(j.glob(j.pythonHome(), "extras-*"), func(dir string) bool { return len(j.glob(dir, "*")) == 0 })
	if len(dirs) == 0 || j.Method == salt.Venv || j.isImage() {
		return nil
	}
	version, err := j.query(ctx, j.pythonHome()+"/bin/python3", "-c", "import sys; print('%d.%d' % sys.version_info[:2])")
	return slices.DeleteFunc(dirs, func(dir string) bool { return err != nil || filepath.Base(dir) == "extras-"+version })
}

// oweStranded notes, just after Salt was replaced, the libraries that it no longer sees.
func (j *job) oweStranded(ctx context.Context, tx *plan.Tx) error {
	j.replaced = true
	j.stranded = j.strandedExtras(ctx)
	for _, dir := range j.stranded {
		j.lost = append(j.lost, j.projectsIn(dir, true)...)
	}
	if len(j.lost) == 0 {
		return nil
	}
	return tx.Owe(marks(pipMark, j.lost)...)
}

// toRestore returns the recorded requirements that are not met, and the projects
// that the user had added by hand.
func (j *job) toRestore() []string {
	requirements := j.lacking(j.record.Pip)
	projects := slices.Clone(j.lost)
	for _, mark := range j.receipt.Pending {
		if project, ok := strings.CutPrefix(mark, pipMark); ok {
			projects = append(projects, project)
		}
	}
	for _, project := range slices.Compact(slices.Sorted(slices.Values(projects))) {
		if !slices.ContainsFunc(j.record.Pip, func(recorded string) bool { return projectOf(recorded) == project }) {
			requirements = append(requirements, project)
		}
	}
	return requirements
}

// addRestore names a library that cannot be brought back, and goes on: a Salt
// that runs without it is worth more than an upgrade undone.
func (j *job) addRestore() {
	if len(j.glob(j.pythonHome(), "extras-*/*"))+len(j.record.Pip)+len(j.toRestore())+len(j.addedToVenv()) == 0 {
		return
	}
	j.add(plan.Step{
		Title: restoreTitle,
		Done:  func(context.Context) bool { return !j.ownsPython() || len(j.toRestore()) == 0 },
		Apply: j.restore,
	}, j.roles...)
}

const restoreTitle = "Bring back any extra library that Salt's Python lacks"

func (j *job) restore(ctx context.Context, tx *plan.Tx) error {
	requirements, failed := j.toRestore(), 0
	for _, requirement := range requirements {
		if err := addLibraries(ctx, j, tx, []string{requirement}); ctx.Err() != nil {
			return err
		} else if err != nil {
			failed++
			j.Findings = append(j.Findings, notRestored(projectOf(requirement), j.pipArguments(requirement), err))
		}
	}
	owed := slices.DeleteFunc(slices.Clone(tx.Receipt().Pending), func(mark string) bool { return !strings.HasPrefix(mark, pipMark) })
	tx.Paid(owed...)
	switch {
	case failed == len(requirements):
		j.daemons.spare(tx, restoreTitle)
	case failed == 0 && len(owed) > 0:
		// Only then has everything in the old directories been tried.
		return setAside(tx, slices.DeleteFunc(j.strandedExtras(ctx), func(dir string) bool {
			// One with a mount in it does no harm where it is.
			return host.CheckUnmounted(j.h.LinkPath(dir)) != nil
		}))
	}
	return nil
}

func setAside(tx *plan.Tx, paths []string) error {
	for _, path := range paths {
		backup, err := tx.SetAside(path)
		if err != nil {
			return err
		}
		tx.Notify(path + " is kept as " + backup)
	}
	return nil
}

// addedToVenv returns the projects that someone asked pip for in the live venv.
func (j *job) addedToVenv() []string {
	if j.Method != salt.Venv {
		return nil
	}
	var projects []string
	for _, dir := range j.glob(j.dir, sitePackages) {
		projects = append(projects, j.projectsIn(dir, true)...)
	}
	return slices.DeleteFunc(projects, func(project string) bool {
		return slices.Contains([]string{"salt", "pip", "setuptools", "wheel"}, project)
	})
}
