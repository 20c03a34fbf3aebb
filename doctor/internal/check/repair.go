package check

import (
	"context"
	"slices"

	"github.com/saltup/saltup/finding"
	"github.com/saltup/saltup/internal/lists"
	"github.com/saltup/saltup/internal/pkgmgr"
	"github.com/saltup/saltup/internal/plan"
	"github.com/saltup/saltup/internal/text"
)

const (
	// RepairTitle is the title of every plan that repairs findings.
	RepairTitle = "Repair"
	// PackageMark starts an entry in the receipt's Pending that names a package which a repair has begun to install.
	PackageMark = "repair-package:"
)

// Repair is what mends one issue. The zero value mends nothing. When several are applied together, their parts run in
// the order of these fields, so that the package manager, for example, is called once for all of them.
type Repair struct {
	// SetAside are files and directories to move into the backups.
	SetAside []SeenFile
	// MakeDirs are directories that a package has lost, and that its scripts expect.
	MakeDirs []string
	// Install and Reinstall name packages of the system.
	Install, Reinstall []string
	// Rebuild makes saltup's own onedir or venv again.
	Rebuild bool
	// Steps are any other work. Steps with the same title run once.
	Steps []plan.Step
	// Restart is true for a change that a running daemon does not see until it restarts.
	Restart bool
}

// Possible reports whether the repair does anything.
func (r Repair) Possible() bool {
	return r.Rebuild || len(r.SetAside)+len(r.Install)+len(r.Reinstall)+len(r.Steps) > 0
}

// With returns one repair that does the work of both.
func (r Repair) With(other Repair) Repair {
	return Repair{
		SetAside:  slices.Concat(r.SetAside, other.SetAside),
		MakeDirs:  lists.Union(r.MakeDirs, other.MakeDirs...),
		Install:   lists.Union(r.Install, other.Install...),
		Reinstall: lists.Union(r.Reinstall, other.Reinstall...),
		Rebuild:   r.Rebuild || other.Rebuild,
		Steps:     slices.Concat(r.Steps, other.Steps),
		Restart:   r.Restart || other.Restart,
	}
}

// OneStep returns a repair that consists of a single step.
func OneStep(title string, apply func(context.Context, *plan.Tx) error, details ...string) Repair {
	return Repair{Steps: []plan.Step{{Title: title, Details: details, Apply: apply}}}
}

// Plan turns the repair into a plan. rebuild is the plan that makes saltup's install again, or the zero value if the
// repair does not need that. restarts are the steps that restart the running daemons.
func (r Repair) Plan(ctx context.Context, m *Machine, rebuild plan.Plan, restarts []plan.Step) (plan.Plan, error) {
	var before []plan.Step
	if len(r.SetAside) > 0 {
		before = append(before, SetAsideStep(m.Host, r.SetAside))
	}
	for _, dir := range r.MakeDirs {
		before = append(before, makeDirStep(dir))
	}
	if len(r.Install) > 0 {
		before = append(before, packageStep(m.Packages, "Install ", pkgmgr.Install, r.Install))
	}
	if len(r.Reinstall) > 0 {
		before = append(before, reinstallStep(ctx, m.Packages, r.Reinstall))
	}
	after := r.Steps
	// Rebuilding restarts the daemons itself.
	if r.Restart && !r.Rebuild {
		after = slices.Concat(after, restarts)
	}
	p := rebuild
	p.Title, p.Host = RepairTitle, m.Host
	p.Steps = slices.Concat(checkpointed(before), p.Steps, checkpointed(after))
	return p, plan.CheckMounts(ctx, m.Host, p.Steps)
}

// checkpointed drops repeated steps. It ends each step with a checkpoint, so that its work is kept when a later step fails.
func checkpointed(steps []plan.Step) []plan.Step {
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

// InstallTogether makes each issue's command for apt name all the absent packages, because apt refuses to install one
// dependency of a package while another is missing.
func InstallTogether(m pkgmgr.Manager, issues []Issue) {
	if m == nil || m.Name() != "apt" {
		return
	}
	var all []string
	for _, issue := range issues {
		if issue.Severity == finding.Error {
			all = lists.Union(all, issue.Repair.Install...)
		}
	}
	for _, issue := range issues {
		own := issue.Repair.Install
		others := lists.Without(all, own...)
		if i := slices.Index(issue.Commands, text.Command(m.Command(pkgmgr.Install, own...)...)); i >= 0 && len(own) > 0 {
			issue.Commands[i] = text.Command(m.Command(pkgmgr.Install, slices.Concat(own, others)...)...)
		}
	}
}
