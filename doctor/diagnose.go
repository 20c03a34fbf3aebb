package doctor

import (
	"cmp"
	"context"
	"errors"

	"github.com/saltup/saltup/doctor/internal/check"
	"github.com/saltup/saltup/doctor/internal/pycheck"
	"github.com/saltup/saltup/doctor/internal/saltcheck"
	"github.com/saltup/saltup/internal/host"
)

// Options say what to examine. The zero value examines Salt on the running machine.
type Options struct {
	// Program is the name or path of a Python program. Salt's launchers get Salt's checks.
	Program string
	// Python is an interpreter to examine, in place of the one that the program runs on.
	Python string
	// Modules must import too. For Salt they may also be its own, such as mysql.
	Modules []string
	// States are SLS files, or the JSON of state.show_sls.
	States []string
	// Roles limits Salt's checks to these daemons. The default is those installed.
	Roles []string
	// ImportsOnly proves that Program imports, and checks nothing else. When it
	// does, that takes one start of its interpreter.
	ImportsOnly bool
	// MasterOnly checks the way to Salt's master, and nothing else.
	MasterOnly bool
	// Progress is told of each check as it starts and ends, never from two goroutines at once.
	Progress func(Check)
	// Reinstall returns the plan that builds again the onedir or venv that saltup
	// made: give installers.Rebuild. Without it, that repair is only advice.
	Reinstall func(context.Context) (Plan, error)
	// Host is for saltup's own packages. Leave it nil, for the running machine.
	Host *host.Host
}

// InputError is an option that cannot be examined, such as a program that is
// not Python or a file that does not exist.
type InputError struct{ Err error }

func (e *InputError) Error() string { return e.Err.Error() }

func (e *InputError) Unwrap() error { return e.Err }

// inputErrorIn returns the bad input among the errors in err as an *InputError, or nil if there is none.
func inputErrorIn(err error) error {
	if input, ok := errors.AsType[*check.InputError](err); ok {
		return &InputError{input.Err}
	}
	return nil
}

// Diagnose examines the machine and changes nothing on it. A fault is a finding,
// never an error: the error is an *InputError, or that of the context.
func Diagnose(ctx context.Context, opts Options) (Report, error) {
	machine, err := check.NewMachine(ctx, cmp.Or(opts.Host, host.New("")))
	if err != nil {
		return Report{}, inputErrorIn(err)
	}
	return diagnose(ctx, machine, opts, checks)
}

// checkList returns the checks to run.
type checkList func(Options, *pycheck.Program, *saltcheck.Setup) []check.Check

func diagnose(ctx context.Context, machine *check.Machine, opts Options, list checkList) (Report, error) {
	setup := saltcheck.ReadSetup(ctx, machine, saltcheck.Request{
		Program: opts.Program, Python: opts.Python, States: opts.States, Roles: opts.Roles, ImportsOnly: opts.ImportsOnly,
	})
	profile := setup.PlainProfile()
	if setup.IsSalt {
		profile = setup.SaltProfile()
	}
	program, err := pycheck.Find(ctx, machine, pycheck.Request{
		Program: opts.Program, Python: opts.Python, Modules: opts.Modules, ImportsOnly: opts.ImportsOnly,
		CanRebuild: opts.Reinstall != nil,
	}, profile)
	if err != nil {
		return Report{}, inputErrorIn(err)
	}
	setup.Attach(program)

	results, issues, err := runChecks(ctx, list(opts, program, setup), opts.Progress)
	if err != nil {
		return Report{}, err
	}
	issues = rootCauseFirst(issues)
	check.InstallTogether(machine.Packages, issues)
	report := Report{Host: machine.Platform, Checks: results, Findings: []Finding{}, Interpreters: []Interpreter{}}
	report.repairs = &repairs{machine: machine, issues: issues, reinstall: opts.Reinstall, restarts: setup.RestartSteps()}
	for _, issue := range issues {
		report.Findings = append(report.Findings, issue.Finding)
	}
	if !opts.MasterOnly {
		report.Program, report.Interpreters = describeProgram(ctx, program), describeInterpreters(ctx, program, issues)
	}
	return report, ctx.Err()
}
