package doctor

import (
	"context"
	"slices"

	"github.com/saltup/saltup/internal/plan"
)

// repair is what mends one fault. The zero value mends nothing.
type repair struct {
	// install and reinstall name packages of the system. Those of all faults go
	// to the package manager together.
	install, reinstall []string
	// steps run after the packages. Steps with the same title run once.
	steps []plan.Step
}

func (r repair) possible() bool { return len(r.install)+len(r.reinstall)+len(r.steps) > 0 }

// mender keeps what a Report needs to make plans.
type mender struct {
	facts  *facts
	faults []fault
}

// Plan returns the steps that repair the given findings of this report. Those
// that are ignored or not fixable add nothing, so it may have no steps.
func (r Report) Plan(_ context.Context, findings ...Finding) (plan.Plan, error) {
	p := plan.Plan{Title: "Repair"}
	if r.mender == nil {
		return p, nil
	}
	for _, f := range r.mender.faults {
		if slices.ContainsFunc(findings, func(chosen Finding) bool { return !chosen.Ignored && f.same(chosen) }) {
			p.Steps = append(p.Steps, f.repair.steps...)
		}
	}
	return p, nil
}

// maxRounds bounds Repair, should each repair bring a new fault.
const maxRounds = 10

// Repair mends the findings of a report, diagnoses again, and repeats while that
// uncovers a fault that it has not tried to mend. It returns the last report,
// with apply's error too.
//
// The caller's diagnose makes each new report. Its apply shows a plan, asks and
// applies it; it returns false when the plan was not run, which ends the repair.
func Repair(ctx context.Context, report Report, diagnose func(context.Context) (Report, error), apply func(context.Context, plan.Plan) (bool, error)) (Report, error) {
	var tried []Finding
	for range maxRounds {
		fresh := slices.DeleteFunc(slices.Clone(report.Findings), func(f Finding) bool {
			return slices.ContainsFunc(tried, f.same)
		})
		p, err := report.Plan(ctx, fresh...)
		if err != nil || len(p.Steps) == 0 {
			return report, err
		}
		tried = append(tried, fresh...)
		ran, failure := apply(ctx, p)
		if !ran || ctx.Err() != nil {
			return report, failure
		}
		next, err := diagnose(ctx)
		if err != nil {
			return report, err
		}
		if report = next; failure != nil {
			return report, failure
		}
	}
	return report, nil
}
