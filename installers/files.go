package installers

import (
	"cmp"
	"context"
	"slices"

	"github.com/saltup/saltup/internal/plan"
)

// addSuppliedFile places a file of the caller's.
func (c configuration) addSuppliedFile(f File) {
	if c.isPassedOver(f) {
		c.draft.warn("%s exists and stays as it is. The new one is not used: File.Overwrite replaces it.", f.Path)
	}
	c.draft.add(plan.Step{
		Title: "Write " + f.Path, Removes: []string{f.Path},
		Done: func(context.Context) bool { return c.holds(f.Path, f.Data) || (c.h.Occupied(f.Path) && !f.Overwrite) },
		Apply: func(_ context.Context, tx *plan.Tx) error {
			for _, dir := range f.PrivateDirs {
				if err := tx.MkdirAll(dir, 0o700); err != nil {
					return err
				}
			}
			if info, err := c.h.Stat(f.Path); err == nil && f.Bak {
				old, err := c.h.ReadFile(f.Path)
				if err == nil {
					err = tx.WriteUsersFile(f.Path+".bak", old, info.Mode().Perm())
				}
				if err != nil {
					return err
				}
			}
			return tx.WriteUsersFile(f.Path, f.Data, cmp.Or(f.Mode, 0o644))
		},
	}, f.Role)
}

// isPassedOver reports whether a supplied file is not used, because a different one is already in its place.
func (c configuration) isPassedOver(f File) bool {
	return c.h.Occupied(f.Path) && !f.Overwrite && !c.holds(f.Path, f.Data)
}

// addSourceRemoval completes the move of supplied files. It comes last, so that
// a failed run leaves the caller's keys where they were.
func (c configuration) addSourceRemoval(files []File) {
	moved := slices.DeleteFunc(slices.Clone(files), func(f File) bool {
		return f.Source == "" || c.sameFile(f.Source, f.Path) || c.isPassedOver(f)
	})
	if len(moved) == 0 {
		return
	}
	step := plan.Step{Title: "Remove the files that were moved", Irreversible: true, Apply: func(_ context.Context, tx *plan.Tx) error {
		if err := tx.Checkpoint(); err != nil {
			return err
		}
		for _, f := range moved {
			// The source may have been edited since it was read.
			if !c.holds(f.Path, f.Data) || !c.holds(f.Source, f.Data) {
				continue
			}
			if err := tx.Destroy(f.Source); err != nil {
				tx.Notify("Could not remove " + f.Source + ": " + err.Error())
			}
		}
		return nil
	}}
	for _, f := range moved {
		step.Details = append(step.Details, f.Source)
	}
	c.draft.add(step)
}
