package check

import (
	"context"
	"slices"

	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/lists"
	"github.com/saltup/saltup/internal/pkgmgr"
	"github.com/saltup/saltup/internal/plan"
	"github.com/saltup/saltup/internal/text"
)

// SetAsideStep moves files into the backups, and tells the user how to bring each back.
func SetAsideStep(h *host.Host, files []SeenFile) plan.Step {
	var paths []string
	for _, file := range files {
		paths = lists.Union(paths, file.Path)
	}
	return plan.Step{
		Title: "Move the harmful copies into " + plan.BackupDir, Details: paths, Removes: paths,
		Done: func(context.Context) bool { return !slices.ContainsFunc(paths, h.Occupied) },
		Apply: func(_ context.Context, tx *plan.Tx) error {
			for _, file := range files {
				path := file.Path
				if !h.Occupied(path) {
					continue
				}
				if err := file.confirm(h); err != nil {
					return err
				}
				backup, err := tx.SetAside(path)
				if err != nil {
					return err
				}
				tx.Notify("To bring it back: " + text.Command("mv", backup, path))
			}
			return nil
		},
	}
}

func packageStep(m pkgmgr.Manager, verb string, op pkgmgr.Op, names []string) plan.Step {
	return plan.Step{
		Title: verb + text.List(names, "and"), Commands: [][]string{m.Command(op, names...)}, Irreversible: true,
		Apply: func(ctx context.Context, tx *plan.Tx) error {
			// A package manager that is killed may leave the files whole and its own work undone.
			marks := lists.Prefixed(PackageMark, names)
			if err := tx.MarkPending(marks...); err != nil {
				return err
			}
			defer tx.ClearPending(marks...)
			return m.Do(ctx, tx, op, names...)
		},
	}
}

func makeDirStep(dir string) plan.Step {
	return plan.Step{
		Title: "Make " + dir + " again", Commands: [][]string{{"mkdir", "-p", dir}},
		Apply: func(_ context.Context, tx *plan.Tx) error {
			// The directories are the package's, so they stay off the receipt.
			own := slices.Clone(tx.Receipt().Dirs)
			err := tx.MkdirAll(dir, 0o755)
			tx.Receipt().Dirs = own
			return err
		},
	}
}

// reinstallStep reinstalls packages. Its command shows their versions for the reader; the package manager keeps them
// anyway.
func reinstallStep(ctx context.Context, m pkgmgr.Manager, names []string) plan.Step {
	var arguments []string
	for _, name := range names {
		arguments = append(arguments, m.PlanReinstall(ctx, name).Argument)
	}
	step := packageStep(m, "Reinstall ", pkgmgr.Reinstall, names)
	step.Commands = [][]string{m.Command(pkgmgr.Reinstall, arguments...)}
	return step
}

// EditStep changes files in one directory. If only root can change that directory, edit does the work, through the
// journal. Otherwise the commands run as its owner, who could swap the directory for a link and so make root write
// anywhere.
func EditStep(h *host.Host, title, dir string, commands [][]string, edit func(*plan.Tx) error) plan.Step {
	step := plan.Step{Title: title, Commands: commands, Apply: func(_ context.Context, tx *plan.Tx) error { return edit(tx) }}
	control := h.ControlOf(dir)
	if len(control.Owners) == 0 {
		return step
	}
	account := AccountFor(h, "", func() host.Control { return control })
	step.Details, step.Irreversible = []string{"As the user " + account.Name}, true
	step.Apply = func(ctx context.Context, tx *plan.Tx) error {
		for _, args := range commands {
			if _, err := tx.Run(ctx, CommandAs(account, host.Cmd{Args: args})); err != nil {
				return err
			}
		}
		return nil
	}
	return step
}
