package installers

import (
	"context"
	"fmt"
	"slices"

	"github.com/saltup/saltup/doctor"
	"github.com/saltup/saltup/internal/plan"
	"github.com/saltup/saltup/internal/text"
)

// addPackageProof checks the imports of a packaged Salt. A package may forget a
// dependency, as Arch's forgot tornado: the doctor's repair then supplies it.
func (j *job) addPackageProof(proven func() bool) {
	var report *doctor.Report
	diagnose := func(ctx context.Context) (doctor.Report, error) {
		return j.diagnoseImports(ctx, j.launcher(j.mainProgram()))
	}
	j.add(plan.Step{Title: importsTitle, Check: true, Done: func(context.Context) bool { return proven() }, Apply: func(ctx context.Context, _ *plan.Tx) error {
		first, err := diagnose(ctx)
		if err != nil {
			return fmt.Errorf("Salt's package is installed, but cannot be started: %w", err) //nolint:staticcheck // Salt is a name.
		}
		if report = &first; len(j.forgotten(first)) > 0 {
			return nil
		}
		return j.failOn(first)
	}})
	j.add(plan.Step{
		Title: "Add any library that Salt's package left out", Irreversible: true,
		Done: func(context.Context) bool { return proven() || (report != nil && importFailure(*report) == nil) },
		Apply: func(ctx context.Context, tx *plan.Tx) (err error) {
			// Each library may uncover the next, but none is tried twice.
			var tried []string
			for missing := j.forgotten(*report); len(missing) > 0 && !slices.Contains(tried, missing[0].Subject); missing = j.forgotten(*report) {
				tried = append(tried, missing[0].Subject)
				if err := j.supply(ctx, tx, *report, missing); err != nil {
					j.Findings = append(j.Findings, report.Findings...)
					return err
				}
				if *report, err = diagnose(ctx); err != nil {
					return err
				}
			}
			return j.failOn(*report)
		},
	}, j.roles...)
}

// forgotten returns the findings that installing a library would mend.
func (j *job) forgotten(report doctor.Report) []doctor.Finding {
	return slices.DeleteFunc(errorsOf(report), func(f doctor.Finding) bool {
		return j.req.NoDependencies || !f.Fixable || (f.Kind != doctor.MissingModule && f.Kind != doctor.NativeLibrary)
	})
}

func (j *job) supply(ctx context.Context, tx *plan.Tx, report doctor.Report, missing []doctor.Finding) error {
	repair, err := report.Plan(ctx, missing...)
	if err != nil {
		return err
	}
	var names []string
	for _, f := range missing {
		names = append(names, f.Subject)
	}
	for _, step := range repair.Steps {
		if step.Done != nil && step.Done(ctx) {
			continue
		}
		said := fmt.Sprintf("Salt's package needs %s and did not bring it. %s.", text.List(names, "and"), step.Title)
		tx.Notify(said)
		if err := step.Apply(ctx, tx); err != nil {
			return err
		}
		j.Findings = append(j.Findings, doctor.Finding{
			Kind: doctor.MissingModule, Severity: doctor.Info, Subject: names[0], Summary: said, Advice: "It is installed now, and needs no action.",
		})
	}
	return nil
}
