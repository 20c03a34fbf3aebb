package doctor

import (
	"context"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/pkgmgr"
	"github.com/saltup/saltup/internal/plan"
	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/text"
)

// repair is what mends one fault. The zero value mends nothing. Its parts run in
// the order of the fields, each together with the same part of the other faults.
type repair struct {
	// setAside are files and directories to move into the backups.
	setAside []seenFile
	// makeDirs are directories that a package has lost, and that its scripts expect.
	makeDirs []string
	// install and reinstall name packages of the system.
	install, reinstall []string
	// rebuild makes saltup's own onedir or venv again.
	rebuild bool
	// Steps with the same title run once.
	steps []plan.Step
	// restart is for a change that a running daemon does not see.
	restart bool
}

func (r repair) possible() bool {
	return r.rebuild || len(r.setAside)+len(r.install)+len(r.reinstall)+len(r.steps) > 0
}

func (r repair) with(other repair) repair {
	return repair{
		setAside:  slices.Concat(r.setAside, other.setAside),
		makeDirs:  union(r.makeDirs, other.makeDirs),
		install:   union(r.install, other.install),
		reinstall: union(r.reinstall, other.reinstall),
		rebuild:   r.rebuild || other.rebuild,
		steps:     slices.Concat(r.steps, other.steps),
		restart:   r.restart || other.restart,
	}
}

func union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

// mender keeps what a Report needs to make plans.
type mender struct {
	facts  *facts
	faults []fault
}

// Plan returns the steps that repair the given findings of this report. Those
// that are ignored or not fixable add nothing, so it may have no steps.
func (r Report) Plan(ctx context.Context, findings ...Finding) (Plan, error) {
	if r.mender == nil {
		return Plan{Title: repairTitle, Host: host.New("")}, nil
	}
	chosen := map[findingKey]bool{}
	for _, f := range findings {
		if !f.Ignored {
			chosen[keyOf(f)] = true
		}
	}
	var all repair
	for _, f := range r.mender.faults {
		if f.Fixable && chosen[keyOf(f.Finding)] {
			all = all.with(f.repair)
		}
	}
	return all.plan(ctx, r.mender.facts)
}

func (r repair) plan(ctx context.Context, f *facts) (Plan, error) {
	var p Plan
	if r.rebuild {
		var err error
		if p, err = f.opts.Reinstall(ctx); err != nil {
			return Plan{}, fmt.Errorf("cannot plan to install Salt again: %w", err)
		}
	}
	var before []plan.Step
	if len(r.setAside) > 0 {
		before = append(before, setAsideStep(f.host, r.setAside))
	}
	for _, dir := range r.makeDirs {
		before = append(before, makeDirStep(dir))
	}
	if len(r.install) > 0 {
		before = append(before, packageStep(f.packages, "Install ", pkgmgr.Install, r.install))
	}
	if len(r.reinstall) > 0 {
		before = append(before, reinstallStep(ctx, f.packages, r.reinstall))
	}
	after := slices.Clone(r.steps)
	// Rebuilding restarts the daemons itself.
	if r.restart && !r.rebuild {
		after = append(after, restartSteps(f)...)
	}
	p.Title, p.Host = repairTitle, f.host
	p.Steps = slices.Concat(final(before), p.Steps, final(after))
	return p, plan.CheckMounts(ctx, f.host, p.Steps)
}

// final drops repeated steps, and keeps what each has mended when a later one fails.
func final(steps []plan.Step) []plan.Step {
	var kept []plan.Step
	for _, step := range steps {
		if slices.ContainsFunc(kept, func(k plan.Step) bool { return k.Title == step.Title }) {
			continue
		}
		apply := step.Apply
		step.Apply = func(ctx context.Context, tx *plan.Tx) error {
			if err := apply(ctx, tx); err != nil {
				return err
			}
			return tx.Checkpoint()
		}
		kept = append(kept, step)
	}
	return kept
}

// seenFile is a file as the diagnosis found it.
type seenFile struct {
	path string
	// dir is where the directory of the path led.
	dir string
	// info is nil if the file was not there.
	info fs.FileInfo
}

func see(h *host.Host, path string) seenFile {
	dir, _ := h.Resolve(filepath.Dir(path))
	info, _ := h.Lstat(path)
	return seenFile{path, dir, info}
}

// confirm fails if the path leads elsewhere now. The owner of a directory on the way may have put a link into it while
// the plan waited for an answer. It does not compare inodes, since an earlier step may have copied the whole tree.
func (s seenFile) confirm(h *host.Host) error {
	if now := see(h, s.path); now.info == nil || s.info == nil || now.dir != s.dir || now.info.Mode().Type() != s.info.Mode().Type() {
		return fmt.Errorf("%s: %w. Run the command again", s.path, host.ErrReplaced)
	}
	return nil
}

func setAsideStep(h *host.Host, files []seenFile) plan.Step {
	var paths []string
	for _, file := range files {
		paths = union(paths, []string{file.path})
	}
	return plan.Step{
		Title: "Move the harmful copies into " + plan.BackupDir, Details: paths, Removes: paths,
		Done: func(context.Context) bool { return !slices.ContainsFunc(paths, h.Occupied) },
		Apply: func(_ context.Context, tx *plan.Tx) error {
			for _, file := range files {
				path := file.path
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
			marks := packageMarks(names)
			if err := tx.Owe(marks...); err != nil {
				return err
			}
			defer tx.Paid(marks...)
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

// reinstallStep shows the versions in its command. The package manager keeps them by itself.
func reinstallStep(ctx context.Context, m pkgmgr.Manager, names []string) plan.Step {
	var arguments []string
	for _, name := range names {
		arguments = append(arguments, pkgmgr.PlanReinstall(ctx, m, name).Argument)
	}
	step := packageStep(m, "Reinstall ", pkgmgr.Reinstall, names)
	step.Commands = [][]string{m.Command(pkgmgr.Reinstall, arguments...)}
	return step
}

// restartSteps restart the daemons that run, which still have the old modules in memory.
func restartSteps(f *facts) []plan.Step {
	var steps []plan.Step
	for _, role := range f.roles {
		if name := salt.Program(role); f.daemons[role].Running {
			for _, step := range startService(f, name).steps {
				step.Title, step.Done = "Restart "+name, nil
				steps = append(steps, step)
			}
		}
	}
	return steps
}

// maxRounds bounds Repair, should each repair bring a new fault.
const maxRounds = 10

// Repair mends the findings of a report, diagnoses again, and repeats while that
// uncovers a fault that it has not tried to mend. It returns the last report,
// with apply's error too.
//
// The function again makes each new report, and apply shows a plan, asks and
// applies it; it returns false when the plan was not run, which ends the repair.
func Repair(ctx context.Context, report Report, again func(context.Context) (Report, error), apply func(context.Context, Plan) (bool, error)) (Report, error) {
	tried := map[findingKey]bool{}
	for range maxRounds {
		fresh := slices.DeleteFunc(slices.Clone(report.Findings), func(f Finding) bool { return tried[keyOf(f)] })
		p, err := report.Plan(ctx, fresh...)
		if err != nil || len(p.Steps) == 0 {
			return report, err
		}
		for _, f := range fresh {
			tried[keyOf(f)] = true
		}
		ran, failure := apply(ctx, p)
		if !ran || ctx.Err() != nil {
			return report, failure
		}
		next, err := again(ctx)
		if err != nil {
			return report, err
		}
		if report = next; failure != nil {
			return report, failure
		}
	}
	return report, nil
}
