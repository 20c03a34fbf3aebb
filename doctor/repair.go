package doctor

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/saltup/saltup/doctor/internal/check"
	"github.com/saltup/saltup/internal/plan"
)

// ErrNotRepairable is the error of Report.Plan and Repair for a report that Diagnose did not return, such as one that
// was read from JSON. The means to repair a finding are not a part of its data.
var ErrNotRepairable = errors.New("this report cannot be repaired, because it did not come straight from Diagnose: " +
	"diagnose the machine again")

// repairs is what a Report keeps in order to make plans.
type repairs struct {
	machine *check.Machine
	issues  []check.Issue
	// reinstall is Options.Reinstall, and restarts are the steps that restart the running daemons.
	reinstall func(context.Context) (Plan, error)
	restarts  []plan.Step
}

// Plan returns the steps that repair the given findings of this report. Those that are ignored or not fixable add
// nothing, so it may have no steps. For a report that has been through JSON, the error is [ErrNotRepairable].
func (r Report) Plan(ctx context.Context, findings ...Finding) (Plan, error) {
	if r.repairs == nil {
		return Plan{}, ErrNotRepairable
	}
	chosen := map[findingKey]bool{}
	for _, f := range findings {
		if !f.Ignored {
			chosen[keyOf(f)] = true
		}
	}
	var all check.Repair
	for _, issue := range r.repairs.issues {
		if issue.Fixable && chosen[keyOf(issue.Finding)] {
			all = all.With(issue.Repair)
		}
	}
	var rebuild Plan
	if all.Rebuild {
		var err error
		if rebuild, err = r.repairs.reinstall(ctx); err != nil {
			return Plan{}, fmt.Errorf("cannot plan to install Salt again: %w", err)
		}
	}
	p, err := all.Plan(ctx, r.repairs.machine, plan.Plan(rebuild), r.repairs.restarts)
	return Plan(p), err
}

// maxRounds bounds Repair, should each repair bring a new fault.
const maxRounds = 10

// Repair mends the findings of a report, diagnoses again, and repeats while that
// uncovers a fault that it has not tried to mend. It returns the last report,
// with apply's error too.
//
// The function again makes each new report, and apply shows a plan, asks and
// applies it; it returns false when the plan was not run, which ends the repair.
func Repair(ctx context.Context, report Report, again func(context.Context) (Report, error),
	apply func(context.Context, Plan) (bool, error)) (Report, error) {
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
