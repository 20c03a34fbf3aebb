package installers

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/saltup/saltup/doctor"
	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/salt"
)

const importsTitle = "Check that Salt imports"

// canRun reports whether the Salt being installed can run on this machine.
func (j *job) canRun() bool {
	if !j.isImage() {
		return true
	}
	musl := host.New("").Glob("/lib/ld-musl-*")
	return j.Method != salt.Package && j.platform.OS == runtime.GOOS && j.platform.Arch == runtime.GOARCH &&
		(len(musl) == 0 || len(host.New("").Glob("/lib*/ld-linux*")) > 0)
}

// query runs a Python program that must write nothing.
func (j *job) query(ctx context.Context, args ...string) (string, error) {
	result, err := j.h.Run(ctx, host.Cmd{Args: args, Env: []string{"PYTHONDONTWRITEBYTECODE=1"}, Dir: "/", Timeout: time.Minute})
	return strings.TrimSpace(result.Stdout), err
}

// diagnoseImports asks the doctor whether a launcher's Salt imports.
func (j *job) diagnoseImports(ctx context.Context, launcher string) (doctor.Report, error) {
	opts := doctor.Options{Program: launcher, ImportsOnly: true, Roles: onlyDaemons(j.roles), Host: j.h}
	if j.isImage() {
		opts.Program, opts.Host = j.h.Path(launcher), nil
	}
	return doctor.Diagnose(ctx, opts)
}

// probeInstalled starts the slowest part of a second run, so that it overlaps
// the questions to the repository and the init system.
func (j *job) probeInstalled(ctx context.Context) {
	if j.found.method == "" || j.rebuild || j.req.ConfigOnly || !j.canRun() {
		j.healthy = func() bool { return j.found.method != "" && !j.rebuild }
		return
	}
	launcher := j.launcher(j.mainProgram())
	j.healthy = sync.OnceValue(func() bool {
		report, err := j.diagnoseImports(ctx, launcher)
		return err == nil && importFailure(report) == nil
	})
	go j.healthy()
	for _, role := range onlyDaemons(j.roles) {
		j.status(ctx, role)
	}
}

// proveImports fails, with the doctor's findings, unless a staged tree imports.
func (j *job) proveImports(ctx context.Context, staged string) error {
	report, err := j.diagnoseImports(ctx, j.binDir(staged)+"/"+j.mainProgram())
	if _, cannotRun := errors.AsType[*doctor.InputError](err); cannotRun && j.isImage() {
		j.Findings = append(j.Findings, doctor.Finding{
			Kind: doctor.InterpreterMismatch, Severity: doctor.Warning, Subject: j.launcher(j.mainProgram()),
			Summary: "The image's Salt cannot be run from outside it, so its imports are not checked.", Evidence: []string{err.Error()},
			Advice: "Run `saltup doctor` inside the image.",
		})
		return nil
	}
	if err != nil {
		return fmt.Errorf("the new Salt cannot be started: %w", err)
	}
	// The staging directory is about to go, so findings name the tree's real place.
	rename := strings.NewReplacer(j.h.Path(staged), j.dir).Replace
	for i := range report.Findings {
		f := &report.Findings[i]
		f.Subject, f.Summary, f.Advice = rename(f.Subject), rename(f.Summary), rename(f.Advice)
		for k := range f.Evidence {
			f.Evidence[k] = rename(f.Evidence[k])
		}
		if f.Severity == doctor.Error {
			f.Fixable, f.Commands = false, nil
			f.Advice = "Salt " + j.targetName() + " was not installed, and what was here before stays. Choose another version, or have the mirror's copy checked."
			if strings.Contains(strings.Join(f.Evidence, "\n"), j.dir+"/extras-") {
				f.Advice = "Salt " + j.targetName() + " was not installed, and what was here before stays. " +
					"The fault lies in an extra library that was carried over: move that out of its directory, and run the same command again."
			}
		}
	}
	return j.failOn(report)
}

// failOn keeps the findings of a report that is not clean, and returns why.
func (j *job) failOn(report doctor.Report) error {
	err := importFailure(report)
	if err != nil {
		j.Findings = append(j.Findings, report.Findings...)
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
