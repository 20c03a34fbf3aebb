package installers

import (
	"bytes"
	"cmp"
	"context"
	"slices"

	"github.com/saltup/saltup/internal/plan"
)

// holds reports whether a file has exactly these contents.
func (j *job) holds(path string, data []byte) bool {
	now, err := j.h.ReadFile(path)
	return err == nil && bytes.Equal(now, data)
}

// settled reports whether one of saltup's files needs no writing: it is as
// wanted, or it was and the user has edited it since.
func (j *job) settled(path string, data []byte) bool {
	return j.holds(path, data) || (j.receipt.Wrote(path, data) && j.h.Exists(path))
}

// addSuppliedFile places a file of the caller's.
func (j *job) addSuppliedFile(f File) {
	if j.h.Occupied(f.Path) && !f.Overwrite && !j.holds(f.Path, f.Data) {
		j.warn("%s exists and stays as it is. The new one is not used: -F replaces it.", f.Path)
	}
	j.add(plan.Step{
		Title: "Write " + f.Path, Removes: []string{f.Path},
		Done: func(context.Context) bool { return j.holds(f.Path, f.Data) || (j.h.Occupied(f.Path) && !f.Overwrite) },
		Apply: func(_ context.Context, tx *plan.Tx) error {
			for _, dir := range f.PrivateDirs {
				if err := tx.MkdirAll(dir, 0o700); err != nil {
					return err
				}
			}
			if info, err := j.h.Stat(f.Path); err == nil && f.Bak {
				old, err := j.h.ReadFile(f.Path)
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

// addSourceRemoval completes the move of supplied files. It comes last, so that
// a failed run leaves the caller's keys where they were.
func (j *job) addSourceRemoval() {
	moved := slices.DeleteFunc(slices.Clone(j.req.Files), func(f File) bool {
		return f.Source == "" || j.sameFile(f.Source, f.Path) || (j.h.Occupied(f.Path) && !f.Overwrite && !j.holds(f.Path, f.Data))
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
			if !j.holds(f.Path, f.Data) || !j.holds(f.Source, f.Data) {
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
	j.add(step)
}
