package installers

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/plan"
	"github.com/saltup/saltup/internal/salt"
)

// constraintsPath exists while pip runs. It is readable by all, since salt-pip
// changes to the minion's user.
const constraintsPath = plan.StateDir + "/constraints.txt"

// harmfulLibraryError is a library that was refused or taken out again, because it
// would harm Salt. Nobody should be told to install it with pip instead.
type harmfulLibraryError struct{ error }

func (e harmfulLibraryError) Unwrap() error { return e.error }

// addLibraries installs requirements into the Python of a Salt that imports, and
// proves that it still does. When it fails, that Python is as it was before.
func addLibraries(ctx context.Context, j *job, tx *plan.Tx, requirements []string) error {
	home := j.pythonHome()
	snapshot, err := tx.Snapshot(home, j.binDir(home)+"/salt-call", extrasElsewhere(j.h, home)...)
	if err != nil {
		return err
	}
	if err = runConstrainedPip(ctx, j, tx, requirements); err == nil && j.Method != salt.Venv {
		// A library that was asked for hides the bundled copy. That stays beneath it, for a package may own it.
		err = errors.Join(snapshot.PutBack("lib"), snapshot.PutBack("bin"))
	}
	if err == nil {
		err = checkImportsAfterPip(ctx, j)
	}
	if err != nil {
		return errors.Join(err, snapshot.Restore())
	}
	return snapshot.Complete()
}

// extrasElsewhere returns the directories of extras that are links or mount points.
func extrasElsewhere(h *host.Host, home string) []string {
	return slices.DeleteFunc(h.Glob(host.QuoteGlob(home)+"/extras-*"), func(dir string) bool {
		info, err := h.Stat(dir)
		return err != nil || !info.IsDir() || (h.Readlink(dir) == "" && !host.IsMountPoint(h.LinkPath(dir)))
	})
}

func runConstrainedPip(ctx context.Context, j *job, tx *plan.Tx, requirements []string) error {
	home := host.QuoteGlob(j.pythonHome())
	held, extras := installedVersions(j.h, home+"/"+sitePackages), map[string]string{}
	for _, dir := range j.h.Glob(home + "/extras-*") {
		if !slices.Contains(j.stranded, dir) {
			maps.Copy(extras, installedVersions(j.h, host.QuoteGlob(dir)))
		}
	}
	chosen := chosenProjects(requirements)
	maps.DeleteFunc(held, func(project, _ string) bool {
		// A venv bundles nothing, but no library may change its Salt.
		return project != "salt" && (j.Method == salt.Venv || extras[project] != "" || slices.Contains(chosen, project))
	})
	if err := host.Replace(j.h.Path(constraintsPath), constraintsFile(held), 0o644); err != nil {
		return err
	}
	defer func() { _ = os.Remove(j.h.Path(constraintsPath)) }()
	options := []string{"--constraint", constraintsPath}
	if slices.ContainsFunc(chosen, func(project string) bool { return extras[project] != "" }) {
		// The salt-pip of 3006.0 is plain `pip --target`, which without this leaves the older copy in place.
		options = append(options, "--upgrade")
	}
	result, err := j.pipInstall(ctx, tx, j.pythonCommand(j.pipArguments(append(options, requirements...)...)...))
	if refusal := displacementRefusal(result.Stdout+result.Stderr, held); err != nil && refusal != nil {
		return harmfulLibraryError{refusal}
	}
	return err
}

// checkImportsAfterPip passes on none of the doctor's advice, which is for a Python that is about to be restored.
func checkImportsAfterPip(ctx context.Context, j *job) error {
	report, err := j.diagnoseImports(ctx, j.launcher(j.mainProgram()))
	if err == nil {
		err = importFailure(report)
	}
	if err == nil || ctx.Err() != nil {
		return err
	}
	const advice = "saltup has taken it out again. Choose another version, or leave it out"
	return harmfulLibraryError{fmt.Errorf("with what pip installed, %w\n%s", err, advice)}
}
