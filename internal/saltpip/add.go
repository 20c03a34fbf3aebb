package saltpip

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/lists"
	"github.com/saltup/saltup/internal/plan"
	"github.com/saltup/saltup/internal/python"
)

// constraintsPath exists while pip runs. It is readable by all, because salt-pip changes to the minion's user.
const constraintsPath = plan.StateDir + "/constraints.txt"

// harmfulError is a library that was refused or taken out again because it would harm Salt.
type harmfulError struct{ error }

func (e harmfulError) Unwrap() error { return e.error }

// IsHarmful reports whether Add failed because a library would harm Salt. Nobody should be told to install that one with pip.
func IsHarmful(err error) bool {
	_, harmful := errors.AsType[harmfulError](err)
	return harmful
}

// Addition describes libraries to add to Salt's Python.
type Addition struct {
	Client       Client
	Requirements []string
	// Stale lists the directories of extras that Salt does not see.
	Stale []string
	// CheckImports returns nil if Salt imports.
	CheckImports func(context.Context) error
}

// Add installs libraries into the Python of a Salt that imports, and checks that
// it still does. When Add fails, that Python is as it was before.
func (e Environment) Add(ctx context.Context, tx *plan.Tx, a Addition) error {
	snapshot, err := tx.Snapshot(e.Home, e.BinDir()+"/salt-call", e.extrasElsewhere()...)
	if err != nil {
		return err
	}
	if err = e.runConstrained(ctx, tx, a); err == nil && !e.IsVenv {
		// pip deletes the bundled copy of a library that it replaces. A package may own
		// that copy, so it is put back. The new one in the extras is still imported first.
		err = errors.Join(snapshot.PutBack("lib"), snapshot.PutBack("bin"))
	}
	if err == nil {
		if err = a.CheckImports(ctx); err != nil && ctx.Err() == nil {
			err = harmfulError{fmt.Errorf("with what pip installed, %w\n"+
				"saltup has taken it out again. Choose another version, or leave it out", err)}
		}
	}
	if err != nil {
		return errors.Join(err, snapshot.Restore())
	}
	return snapshot.Complete()
}

// extrasElsewhere returns the directories of extras that are links or mount points, which a snapshot of Home leaves out.
func (e Environment) extrasElsewhere() []string {
	h := e.Host
	return slices.DeleteFunc(e.ExtrasDirs(), func(dir string) bool {
		info, err := h.Stat(dir)
		return err != nil || !info.IsDir() || (h.Readlink(dir) == "" && !host.IsMountPoint(h.LinkPath(dir)))
	})
}

// runConstrained runs pip with constraints that hold Salt and its bundled libraries at their versions.
func (e Environment) runConstrained(ctx context.Context, tx *plan.Tx, a Addition) error {
	h := e.Host
	held, extras := installedVersions(h, h.GlobIn(e.Home, SitePackages)), installedVersions(h, lists.Without(e.ExtrasDirs(), a.Stale...))
	chosen := chosenProjects(a.Requirements)
	maps.DeleteFunc(held, func(project, _ string) bool {
		// A venv bundles nothing, but even there no library may change Salt itself.
		return project != "salt" && (e.IsVenv || extras[project] != "" || slices.Contains(chosen, project))
	})
	if err := host.Replace(h.Path(constraintsPath), python.Constraints(held).File(), 0o644); err != nil {
		return err
	}
	defer func() { _ = os.Remove(h.Path(constraintsPath)) }()
	options := []string{"--constraint", constraintsPath}
	if slices.ContainsFunc(chosen, func(project string) bool { return extras[project] != "" }) {
		// The salt-pip of 3006.0 is plain `pip --target`, which without this leaves the older copy in place.
		options = append(options, "--upgrade")
	}
	result, err := a.Client.Run(ctx, tx, e.InstallCommand(append(options, a.Requirements...)...)...)
	if refusal := displacementRefusal(result.Stdout+result.Stderr, held); err != nil && refusal != nil {
		return harmfulError{refusal}
	}
	return err
}
