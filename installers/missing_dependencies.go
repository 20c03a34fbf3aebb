package installers

import (
	"context"
	"fmt"
	"slices"

	"github.com/saltup/saltup/doctor"
	"github.com/saltup/saltup/internal/plan"
	"github.com/saltup/saltup/internal/text"
)

// addPackageSteps checks the imports of a packaged Salt, unless alreadyWorks. A package may
// lack a dependency, as Arch's lacked tornado. With mayInstall, the doctor's repair then installs it.
func (c *importCheck) addPackageSteps(alreadyWorks func() bool, mayInstall bool) {
	var report *doctor.Report
	c.draft.add(plan.Step{
		Title: importsTitle, Check: true,
		Done: func(context.Context) bool { return alreadyWorks() },
		Apply: func(ctx context.Context, _ *plan.Tx) error {
			first, err := c.diagnose(ctx, c.mainLauncher(), false)
			if err != nil {
				return fmt.Errorf("Salt's package is installed, but cannot be started: %w", err) //nolint:staticcheck // Salt is a name.
			}
			if report = &first; mayInstall && len(missingDependencies(first)) > 0 {
				return nil
			}
			return c.failWithFindings(first)
		},
	})
	c.draft.add(plan.Step{
		Title: "Add any library that Salt's package left out", Irreversible: true,
		Done:  func(context.Context) bool { return alreadyWorks() || (report != nil && importFailure(*report) == nil) },
		Apply: func(ctx context.Context, tx *plan.Tx) error { return c.installUntilItImports(ctx, tx, *report) },
	}, c.roles.all...)
}

// missingDependencies returns the errors that installing a library, or Salt's own package again, would mend.
func missingDependencies(report doctor.Report) []doctor.Finding {
	return slices.DeleteFunc(errorsOf(report), func(f doctor.Finding) bool {
		return !f.Fixable || (f.Kind != doctor.MissingModule && f.Kind != doctor.NativeLibrary && !isInSaltItself(f))
	})
}

func isInSaltItself(f doctor.Finding) bool { return f.Subject == "salt" }

// installUntilItImports repeats, because installing one library may reveal that the next is missing. It tries none twice.
func (c *importCheck) installUntilItImports(ctx context.Context, tx *plan.Tx, report doctor.Report) (err error) {
	for tried := map[string]bool{}; ; {
		missing := missingDependencies(report)
		if len(missing) == 0 || tried[missing[0].Subject] {
			return c.failWithFindings(report)
		}
		tried[missing[0].Subject] = true
		if err := c.installMissing(ctx, tx, report, missing); err != nil {
			c.draft.report(report.Findings...)
			return err
		}
		if report, err = c.diagnose(ctx, c.mainLauncher(), false); err != nil {
			return err
		}
	}
}

// installMissing runs the doctor's repair of some findings as a part of the present step, and tells the user so.
func (c *importCheck) installMissing(ctx context.Context, tx *plan.Tx, report doctor.Report, missing []doctor.Finding) error {
	repair, err := report.Plan(ctx, missing...)
	if err != nil {
		return err
	}
	var names []string
	for _, f := range missing {
		names = append(names, f.Subject)
	}
	cause := fmt.Sprintf("Salt's package needs %s and did not bring it", text.List(names, "and"))
	if isInSaltItself(missing[0]) {
		cause = missing[0].Summary
	}
	return tx.RunSteps(ctx, repair.Steps, func(i int, status plan.Status) {
		summary := cause + ". " + repair.Steps[i].Title + "."
		switch status {
		case plan.Running:
			tx.Notify(summary)
		case plan.Done:
			c.draft.report(doctor.Finding{
				Kind: doctor.MissingModule, Severity: doctor.Info, Subject: names[0], Summary: summary,
				Advice: "It is installed now, and needs no action.",
			})
		}
	})
}
