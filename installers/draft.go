package installers

import (
	"context"
	"fmt"
	"slices"

	"github.com/saltup/saltup/doctor"
	"github.com/saltup/saltup/internal/daemon"
	"github.com/saltup/saltup/internal/plan"
	"github.com/saltup/saltup/internal/salt"
)

// draft is a Change while it is being planned. Every part of an install or a removal adds its steps to the same draft.
type draft struct {
	*Change
	// record is what the receipt will say about the install.
	record   *salt.Record
	restarts *restarts
	daemons  *daemon.Supervisor
	// units returns the daemons of some roles.
	units func(roles []string) []salt.Unit
	// doubts are the daemons that have not shown in time that they work.
	doubts []daemon.Doubt
	// packagesChanged is set once the package manager has changed Salt, and packagesStay if that cannot be undone.
	packagesChanged, packagesStay bool

	// replacements are the steps that put another Salt in place. replaced is set once one has begun, in this run or in
	// the unfinished one that it continues. replacementNotes go into the journal just before that.
	replacements     []plan.Step
	replaced         bool
	replacementNotes []string
}

func newDraft(m *machine, dryRun bool) *draft {
	d := &draft{Change: &Change{}, record: &salt.Record{}, restarts: newRestarts(m.receipt), daemons: m.daemons}
	d.units = roleChoice{}.units
	d.Plan = Plan{Basis: m.receipt, Record: d.record}
	d.replaced, d.replacementNotes = m.receipt.Noted(replacingNote), []string{replacingNote}
	if !dryRun {
		d.Plan.Host = m.h
	}
	return d
}

// add appends a step. If the step runs, the daemons of the given roles must be restarted afterwards.
func (d *draft) add(step plan.Step, restartRoles ...string) {
	d.addRestarting(step, func() []string { return restartRoles })
}

// addRestarting is add for a step whose roles are known only once the steps before it have run.
func (d *draft) addRestarting(step plan.Step, roles func() []string) {
	cause := restartCause{step: step, units: func() []salt.Unit { return d.units(roles()) }}
	d.restarts.causes = append(d.restarts.causes, cause)
	step.Apply = func(ctx context.Context, tx *plan.Tx) error {
		defer d.daemons.Refresh()
		if err := d.restarts.owe(tx, cause); err != nil {
			return err
		}
		return cause.step.Apply(ctx, tx)
	}
	d.Plan.Steps = append(d.Plan.Steps, step)
}

// addReplacement is addRestarting for a step that puts another Salt in place.
func (d *draft) addReplacement(step plan.Step, roles func() []string) {
	d.replacements = append(d.replacements, step)
	apply := step.Apply
	step.Apply = func(ctx context.Context, tx *plan.Tx) error {
		d.replaced = true
		if err := tx.Note(d.replacementNotes...); err != nil {
			return err
		}
		return apply(ctx, tx)
	}
	d.addRestarting(step, roles)
}

// replacesSalt reports whether the run has put another Salt in place, or is going to.
func (d *draft) replacesSalt(ctx context.Context) bool {
	return d.replaced || slices.ContainsFunc(d.replacements, func(step plan.Step) bool { return !step.IsDone(ctx) })
}

// always returns the Done of a step whose answer was known at planning time. That is
// safe because the engine refuses the plan if another run has changed the machine since.
func always(done bool) func(context.Context) bool {
	return func(context.Context) bool { return done }
}

func (d *draft) note(format string, args ...any) {
	d.Plan.Notes = append(d.Plan.Notes, fmt.Sprintf(format, args...))
}

func (d *draft) warn(format string, args ...any) {
	d.Plan.Warnings = append(d.Plan.Warnings, fmt.Sprintf(format, args...))
}

// warnOnce is warn for what several steps may have to say.
func (d *draft) warnOnce(format string, args ...any) {
	if !slices.Contains(d.Plan.Warnings, fmt.Sprintf(format, args...)) {
		d.warn(format, args...)
	}
}

// warnLate is warn for a step, which runs after the plan's warnings have been shown.
func (d *draft) warnLate(tx *plan.Tx, format string, args ...any) {
	d.warn(format, args...)
	tx.Notify(fmt.Sprintf(format, args...))
}

func (d *draft) report(findings ...doctor.Finding) { d.Findings = append(d.Findings, findings...) }

func (d *draft) setVersion(v salt.Version) { d.Version, d.record.Version = v.String(), v.String() }
