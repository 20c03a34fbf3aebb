package doctor

import (
	"context"
	"slices"

	"github.com/saltup/saltup/internal/plan"
	"github.com/saltup/saltup/internal/python"
	"github.com/saltup/saltup/internal/remedy"
	"github.com/saltup/saltup/internal/salt"
)

// A onedir's pip takes the bundled libraries for installed ones. Whenever it puts another version of one into the
// extras, it deletes the bundled copy (relenv/runtime.py). The repairs in this file never let it do that.

// isBundled reports whether a directory of the module path holds the libraries that the onedir came with.
func isBundled(e *exam, dir string) bool {
	place := e.site.Place(dir)
	return python.Within(dir, e.target.Root) && (place == python.System || place == python.Venv)
}

// restoreInOnedir puts back a damaged library of a onedir.
func restoreInOnedir(ctx context.Context, e *exam, c python.Copy, lib remedy.Library) cure {
	if back, ok := bundledCopyBack(ctx, e, c); ok {
		return back
	}
	if place := e.site.Place(c.Dir); place != python.Extras && place != python.User {
		if reinstall, ok := e.reinstallOnedir(ctx); ok || c.Module == e.module || !lib.Known || lib.Version == "" {
			return reinstall
		}
	}
	if !lib.Known || lib.Version == "" {
		return unknownOrigin(c)
	}
	return replaceInExtras(e, c, "Put a sound copy of the same version into the extras.", lib.Project+"=="+lib.Version)
}

// bundledCopyBack is for a harmful copy in the extras of a library that Salt ships with. pip has usually deleted the
// bundled copy, so Salt must be installed again too. It reports false for any other copy, or if saltup cannot do that.
func bundledCopyBack(ctx context.Context, e *exam, c python.Copy) (cure, bool) {
	if e.site.Place(c.Dir) != python.Extras || !salt.Bundles(c.Module) {
		return cure{}, false
	}
	reinstall, ok := e.reinstallOnedir(ctx)
	if !ok || !reinstall.repair.possible() {
		return cure{}, false
	}
	aside := setAside(e.host, e.site, c)
	return cure{
		advice:   "This copy in the extras has taken the place of the one that Salt ships with: move it out of the way. " + reinstall.advice,
		commands: append(aside.commands, reinstall.commands...),
		repair:   aside.repair.with(reinstall.repair),
	}, true
}

// replaceInExtras installs one library into the extras, and leaves any bundled copy of it where it is. A copy that is
// in the extras already moves to the backups first, and comes back if pip fails.
func replaceInExtras(e *exam, c python.Copy, advice, requirement string) cure {
	install := e.pip(advice, "install", "--ignore-installed", "--no-deps", requirement)
	if e.site.Place(c.Dir) != python.Extras || len(install.repair.steps) != 1 {
		return install
	}
	aside := setAside(e.host, e.site, c)
	move, step := setAsideStep(e.host, aside.repair.setAside), &install.repair.steps[0]
	pip := step.Apply
	step.Details = append(slices.Clone(step.Details), "The present copy moves into "+plan.BackupDir)
	step.Apply = func(ctx context.Context, tx *plan.Tx) error {
		if err := move.Apply(ctx, tx); err != nil {
			return err
		}
		return pip(ctx, tx)
	}
	install.commands = append(aside.commands, install.commands...)
	return install
}
