package doctor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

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

func badInput(format string, args ...any) error {
	return &InputError{fmt.Errorf(format, args...)}
}

// Diagnose examines the machine and changes nothing on it. A fault is a finding,
// never an error: the error is an *InputError, or that of the context.
func Diagnose(ctx context.Context, opts Options) (Report, error) {
	f, err := gather(ctx, opts)
	if err != nil {
		return Report{}, err
	}
	return diagnose(ctx, f, checks())
}

func diagnose(ctx context.Context, f *facts, list []check) (Report, error) {
	results, faults, err := runChecks(ctx, f, list)
	if err != nil {
		return Report{}, err
	}
	report := Report{Host: f.platform, Checks: results, Findings: []Finding{}}
	faults = rootCauseFirst(faults)
	installTogether(f.packages, faults)
	report.mender = &mender{facts: f, faults: faults}
	for _, fault := range faults {
		report.Findings = append(report.Findings, fault.Finding)
	}
	report.Program, report.Interpreters = picture(ctx, f, faults)
	return report, ctx.Err()
}

// runChecks runs the checks side by side, and returns their results in the order of the list.
func runChecks(ctx context.Context, f *facts, list []check) ([]Check, []fault, error) {
	list = slices.DeleteFunc(list, func(c check) bool { return !c.wanted(f) })
	results, found, errs := make([]Check, len(list)), make([][]fault, len(list)), make([]error, len(list))
	var lock sync.Mutex
	tell := func(c Check) {
		lock.Lock()
		defer lock.Unlock()
		if f.opts.Progress != nil {
			f.opts.Progress(c)
		}
	}
	for _, c := range list {
		tell(Check{ID: c.id, Title: c.title, Status: Running})
	}
	var running sync.WaitGroup
	for i, c := range list {
		running.Go(func() {
			found[i], errs[i] = guard(func() ([]fault, error) { return c.run(ctx, f) })
			results[i] = c.result(found[i], errs[i])
			tell(results[i])
		})
	}
	running.Wait()
	if input, ok := errors.AsType[*InputError](errors.Join(errs...)); ok {
		return nil, nil, input
	}
	return results, slices.Concat(found...), nil
}
