package doctor

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/saltup/saltup/doctor/internal/check"
	"github.com/saltup/saltup/doctor/internal/pycheck"
	"github.com/saltup/saltup/doctor/internal/saltcheck"
	"github.com/saltup/saltup/internal/advice"
	"github.com/saltup/saltup/internal/host"
)

// Options say what to examine. The zero value examines Salt on the running machine.
type Options struct {
	// Program is the name or path of a Python program. Salt's launchers get Salt's checks.
	Program string
	// Python is an interpreter to examine, in place of the one that the program runs on.
	Python string
	// Command is a command that fails. The diagnosis runs it once, with no input, and looks for the cause of what it
	// prints. The program to examine is then the one that it starts, unless Program or Python names another.
	Command []string
	// As is the account that examines the program, and runs Command, in the place of root.
	As string
	// SudoUser is the user who started the caller through sudo. Unless As is set, the program is examined as that
	// user too. Command, and a program that this user can change, run only as that user.
	SudoUser string
	// Modules must import too. For Salt they may also be its own, such as mysql.
	Modules []string
	// States are SLS files, or the JSON of state.show_sls.
	States []string
	// Roles limits Salt's checks to these daemons. The default is those installed.
	Roles []string
	// ImportsOnly proves that Program imports, and checks nothing else. When it
	// does, that takes one start of its interpreter.
	ImportsOnly bool
	// KeepBytecode lets the Python of Program save what it compiles, which is the only change that Diagnose then makes.
	KeepBytecode bool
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

// Diagnose examines the machine and changes nothing on it, beyond what Options.Command
// does. A fault is a finding, never an error:
// the error is an *InputError, or that of the context.
func Diagnose(ctx context.Context, opts Options) (Report, error) {
	machine, err := check.NewMachine(ctx, cmp.Or(opts.Host, host.New("")))
	if err != nil {
		return Report{}, inputErrorIn(err)
	}
	return diagnose(ctx, machine, opts, checks)
}

// checkList returns the checks to run.
type checkList func(Options, *pycheck.Program, *saltcheck.Setup) []check.Check

// examination is one run of the checks.
type examination struct {
	view    view
	setup   *saltcheck.Setup
	program *pycheck.Program
	results []Check
	issues  []check.Issue
}

// examine finds the program and runs the checks. run is nil unless the user gave a command.
func examine(ctx context.Context, machine *check.Machine, opts Options, list checkList, run *commandRun) (examination, error) {
	v, err := chooseView(machine.Host, opts)
	if err != nil {
		return examination{}, inputErrorIn(err)
	}
	opts = v.withViewersPaths(machine.Host, opts)
	request := pycheck.Request{
		Program: opts.Program, Python: opts.Python, Modules: opts.Modules, ImportsOnly: opts.ImportsOnly,
		KeepBytecode: opts.KeepBytecode, CanRebuild: opts.Reinstall != nil, As: v.as, AlsoAs: v.alsoAs,
	}
	named := opts.Program
	if run != nil && named == "" {
		named = run.args[0]
		if l := run.launcher; l != nil {
			named, request.Launcher, request.Program, request.Inferred = cmp.Or(l.Path, named), l, l.Path, run.inferred
		}
	}
	setup := saltcheck.ReadSetup(ctx, machine, saltcheck.Request{
		Program: named, Python: opts.Python, States: opts.States, Roles: opts.Roles, ImportsOnly: opts.ImportsOnly,
	})
	profile := setup.PlainProfile()
	if setup.IsSalt {
		profile = setup.SaltProfile()
	}
	program, err := pycheck.Find(ctx, machine, request, profile)
	if err != nil {
		return examination{}, inputErrorIn(err)
	}
	setup.Attach(program)

	chosen := list(opts, program, setup)
	if run != nil {
		afterImports := slices.IndexFunc(chosen, func(c check.Check) bool { return c.ID == "imports" }) + 1
		chosen = slices.Insert(chosen, afterImports, run.check(program))
	}
	results, issues, err := runChecks(ctx, chosen, opts.Progress)
	return examination{v, setup, program, results, rootCauseFirst(issues)}, err
}

func diagnose(ctx context.Context, machine *check.Machine, opts Options, list checkList) (Report, error) {
	machine = withRootsHome(machine, opts.SudoUser)
	var run *commandRun
	if len(opts.Command) > 0 {
		var err error
		if run, err = runCommand(ctx, machine.Host, opts); err != nil {
			return Report{}, cmp.Or(inputErrorIn(err), err)
		}
	}
	found, err := examine(ctx, machine, opts, list, run)
	if err != nil {
		return Report{}, err
	}
	setup, program, results := found.setup, found.program, found.results
	again := func(env []string) ([]check.Issue, error) {
		quiet := opts
		quiet.Progress = nil
		other, err := examine(ctx, withEnvironment(machine, env), quiet, list, run)
		return other.issues, err
	}
	issues := judgeVariables(ctx, machine.Host, program.Launcher, found.issues, again)
	issues = judgeUserSite(machine.Host, found.view, issues, again)
	if run != nil {
		issues = run.settle(issues)
	}
	check.InstallTogether(machine.Packages, issues)
	report := Report{Host: machine.Platform, Checks: results, Findings: []Finding{}, Interpreters: []Interpreter{}}
	report.repairs = &repairs{machine: machine, issues: issues, reinstall: opts.Reinstall, restarts: setup.RestartSteps()}
	for _, issue := range issues {
		report.Findings = append(report.Findings, advice.For(machine.Platform).Finding(issue.Finding))
	}
	if !opts.MasterOnly {
		report.Program, report.Interpreters = describeProgram(ctx, program), describeInterpreters(ctx, program, issues)
	}
	return report, ctx.Err()
}
