package installers

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/saltup/saltup/doctor"
	"github.com/saltup/saltup/internal/plan"
	"github.com/saltup/saltup/internal/salt"
)

const importsTitle = "Check that Salt imports"

// importCheck asks the doctor whether the Salt of an install can be imported.
type importCheck struct {
	*machine
	draft  *draft
	method method
	roles  roleChoice
	// installedWorks reports whether the Salt that was there before this run imports. It may wait for the probe.
	installedWorks func() bool
}

// canRun reports whether this Salt can be run from here. The packages of an image cannot, since they depend on its system.
func (c *importCheck) canRun() bool {
	return c.canRunPrograms() && (!c.image || !c.method.layout().packaged)
}

func (c *importCheck) mainLauncher() string { return c.method.launcher(c.roles.mainProgram()) }

func (c *importCheck) diagnose(ctx context.Context, launcher string, keepBytecode bool) (doctor.Report, error) {
	opts := doctor.Options{
		Program: launcher, ImportsOnly: true, KeepBytecode: keepBytecode, Roles: salt.OnlyDaemons(c.roles.all), Host: c.h,
	}
	if c.image {
		opts.Program, opts.Host = c.h.Path(launcher), nil
	}
	return doctor.Diagnose(ctx, opts)
}

// verify returns nil if the live Salt imports. It passes on none of the doctor's findings.
func (c *importCheck) verify(ctx context.Context) error {
	report, err := c.diagnose(ctx, c.mainLauncher(), false)
	if err != nil {
		return err
	}
	return importFailure(report)
}

// startProbe begins to verify the installed Salt in the background.
func (c *importCheck) startProbe(ctx context.Context) {
	c.installedWorks = sync.OnceValue(func() bool { return c.verify(ctx) == nil })
	go c.installedWorks()
}

// addLiveCheck adds a step that fails, with the doctor's findings, unless the Salt that is in place imports.
func (c *importCheck) addLiveCheck() {
	c.draft.add(plan.Step{Title: importsTitle, Check: true, Apply: func(ctx context.Context, _ *plan.Tx) error {
		report, err := c.diagnose(ctx, c.mainLauncher(), false)
		if err != nil {
			return err
		}
		return c.failWithFindings(report)
	}})
}

// checkStaged fails, with the doctor's findings, unless the release in a staged tree imports.
func (c *importCheck) checkStaged(ctx context.Context, staged, releaseName string, keepBytecode bool) error {
	live := c.method.layout()
	report, err := c.diagnose(ctx, live.python.At(staged).BinDir()+"/"+c.roles.mainProgram(), keepBytecode)
	if _, cannotRun := errors.AsType[*doctor.InputError](err); cannotRun && c.image {
		c.draft.report(doctor.Finding{
			Kind: doctor.InterpreterMismatch, Severity: doctor.Warning, Subject: c.mainLauncher(),
			Summary: "The image's Salt cannot be run from outside it, so its imports are not checked.", Evidence: []string{err.Error()},
			Advice: "Run `saltup doctor` inside the image.",
		})
		return nil
	}
	if err != nil {
		return fmt.Errorf("the new Salt cannot be started: %w", err)
	}
	// The staging directory is about to be removed, so the findings name the tree's real place.
	rename := strings.NewReplacer(c.h.Path(staged), live.tree).Replace
	for i := range report.Findings {
		f := &report.Findings[i]
		f.Subject, f.Summary, f.Advice = rename(f.Subject), rename(f.Summary), rename(f.Advice)
		for k := range f.Evidence {
			f.Evidence[k] = rename(f.Evidence[k])
		}
		if f.Severity != doctor.Error {
			continue
		}
		next := "Choose another version, or have the mirror's copy checked."
		if strings.Contains(strings.Join(f.Evidence, "\n"), live.tree+"/extras-") {
			next = "The fault lies in an extra library that was carried over: " +
				"move that out of its directory, and run the same command again."
		}
		f.Fixable, f.Commands, f.Advice = false, nil, "Salt "+releaseName+" was not installed, and what was here before stays. "+next
	}
	return c.failWithFindings(report)
}

// failWithFindings returns nil for a clean report. Otherwise it passes on the findings, and returns the failure.
func (c *importCheck) failWithFindings(report doctor.Report) error {
	err := importFailure(report)
	if err != nil {
		c.draft.report(report.Findings...)
	}
	return err
}

// importFailure is nil only when the imports were tried and worked.
func importFailure(report doctor.Report) error {
	if faults := errorsOf(report); len(faults) > 0 {
		return errors.New("Salt does not import: " + faults[0].Summary) //nolint:staticcheck // Salt is a name.
	}
	for _, check := range report.Checks {
		if check.Status == doctor.Failed {
			return fmt.Errorf("Salt's imports could not be checked: %s", check.Detail) //nolint:staticcheck // Salt is a name.
		}
	}
	return nil
}

func errorsOf(report doctor.Report) []doctor.Finding {
	return slices.DeleteFunc(slices.Clone(report.Findings), func(f doctor.Finding) bool { return f.Severity != doctor.Error })
}
