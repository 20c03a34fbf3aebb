package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/saltup/saltup/internal/python"
	"github.com/saltup/saltup/internal/text"
)

// verdict is the answer of a check.
type verdict struct {
	faults []fault
	err    error
}

// checkImports really imports the program and what it needs, in each way that it is started.
func checkImports(ctx context.Context, f *facts) ([]fault, error) {
	v := f.verdicts.get("imports", func() verdict {
		starts, unreached := f.starts(ctx)
		faults, err := eachStart(ctx, f, starts, (*exam).imports)
		if err == nil && len(unreached) > 0 {
			err = skip("imported as this user only: it needs root to import as " + text.List(unreached, "and"))
		}
		return verdict{faults, err}
	})
	return v.faults, v.err
}

// eachStart asks one question of several starts, side by side.
func eachStart(ctx context.Context, f *facts, starts []start, ask func(*exam, context.Context) ([]fault, error)) ([]fault, error) {
	verdicts := make([]verdict, len(starts))
	var asking sync.WaitGroup
	for i, s := range starts {
		asking.Go(func() {
			verdicts[i].faults, verdicts[i].err = guard(func() ([]fault, error) { return ask(f.examine(ctx, s), ctx) })
		})
	}
	asking.Wait()
	var all verdict
	for i, v := range verdicts {
		for _, found := range v.faults {
			if s := starts[i]; s.service != "" {
				found.Evidence = append(slices.Clone(found.Evidence), fmt.Sprintf("Seen with the environment of the %s service, as %s.", s.service, s.account().Name))
			}
			all.faults = append(all.faults, found)
		}
		if _, skipped := errors.AsType[skip](all.err); v.err != nil && (all.err == nil || skipped) {
			all.err = v.err
		}
	}
	return all.faults, all.err
}

func (e *exam) imports(ctx context.Context) ([]fault, error) {
	if !e.started() {
		return nil, skip("its Python does not start")
	}
	if e.err != nil {
		return e.hung(e.err), e.err
	}
	q := e.inquire()
	entries := slices.DeleteFunc(e.outcome.Failed(), e.excused)
	q.explain(ctx, entries)

	modules, notes := q.libraries(len(entries) > 0)
	if len(entries) > 0 {
		modules = append(modules, q.behindTheFirst()...)
	}
	for _, module := range e.opts.Modules {
		if !e.isSaltModule(module) {
			modules = append(modules, module)
		}
	}
	q.try(ctx, modules...)
	if !e.opts.ImportsOnly {
		q.add(e.unreadableCode()...)
	}
	return slices.Concat(q.conclude(), notes, e.hung(q.err)), cmp.Or(append(q.crashes, q.err)...)
}

// excused reports whether a failure of an entry point is no fault.
func (e *exam) excused(r python.Result) bool {
	// A module that ends the program with success, as `python -m` may run it.
	if r.Failure.Type == "SystemExit" && slices.Contains([]string{"", "0"}, r.Failure.Message) {
		return true
	}
	// Our list of Salt's entry points names a module that this Salt never had.
	_, installed := e.site.Find("salt")
	return installed && r.Task == python.Import(r.Module) && python.Top(r.Module) == "salt" &&
		r.Failure.Missing() != "" && len(r.Failure.Frames) == 0 && !e.site.Has(r.Module) &&
		!e.recorded(r.Module) && e.site.Uses(r.Module, e.code...) < python.Deferred
}

// behindTheFirst returns the absent modules that Python has not come to yet,
// because it stops at the first.
func (q *inquiry) behindTheFirst() []string {
	var files []string
	if script := q.probe.Launcher.Script; script != "" {
		files = append(files, script)
	}
	for _, result := range q.outcome.Results {
		files = append(files, q.site.Sources(result.Module)...)
	}
	return slices.DeleteFunc(q.site.Absent(files...), q.loaded)
}

func (e *exam) loaded(module string) bool { return e.outcome.Loaded[module] != "" }

func (e *exam) hung(err error) []fault {
	hung, ok := errors.AsType[*python.HungError](err)
	if !ok || hung.Module == "" {
		return nil
	}
	return []fault{{Finding: Finding{
		Kind: IncompatibleDependency, Severity: Error, Subject: hung.Module,
		Summary:  fmt.Sprintf("Importing %s does not end", hung.Module),
		Evidence: []string{hung.Error()},
		Advice: "The module, or one that it imports, waits for something: often DNS, a lock or a network file system. " +
			"The last line that this command prints is the last import that ended.",
		Commands: []string{text.Command(e.python(), "-v", "-c", "import "+hung.Module)},
	}}}
}

// inquiry finds the causes of failed imports. Once it has found that a copy of a
// module does harm, it goes on as if that copy were gone.
type inquiry struct {
	*exam
	probe python.Probe
	site  *python.Site
	// attempted has each top-level module that anything tried to import.
	attempted map[string]bool
	// seen has the failures that were explained, and those that repeat one.
	seen map[string]bool
	// vague are the failures that name no cause. They are often another's effect.
	faults, vague []fault
	// declared has the requirements of the program, by module.
	declared map[string]python.Requirement
	// optional is true when the modules in question are not among those that the program ships with.
	optional bool
	// crashes are the imports that ended the interpreter, and err is why the probe gave up.
	crashes []error
	err     error
}

func (e *exam) inquire() *inquiry {
	q := &inquiry{exam: e, probe: e.probe, site: e.site, attempted: map[string]bool{}, seen: map[string]bool{}}
	q.probe.Prefer = map[string]string{}
	q.declared = e.requirements()
	q.note(e.outcome)
	return q
}

func (q *inquiry) note(outcome python.Outcome) {
	for module := range outcome.Wanted {
		q.attempted[module] = true
	}
}

func (q *inquiry) run(ctx context.Context, tasks ...python.Task) []python.Result {
	if len(tasks) == 0 || q.err != nil {
		return nil
	}
	var outcome python.Outcome
	outcome, q.err = q.probe.Run(ctx, tasks...)
	q.note(outcome)
	return outcome.Failed()
}

// try imports modules, and explains those that fail.
func (q *inquiry) try(ctx context.Context, modules ...string) {
	var tasks []python.Task
	if len(modules) > 0 {
		tasks = q.probe.Launcher.Setup()
	}
	for _, module := range modules {
		if task := python.Import(module); !slices.Contains(tasks, task) {
			tasks = append(tasks, task)
		}
	}
	q.explain(ctx, q.run(ctx, tasks...))
}

func (q *inquiry) explain(ctx context.Context, failed []python.Result) {
	for _, result := range failed {
		key := result.Failure.String() + strings.Join(result.Failure.Files()[:min(1, len(result.Failure.Files()))], "")
		if q.seen[key] {
			continue
		}
		q.seen[key] = true
		if rest, cured := q.withoutShadow(ctx, result); cured {
			q.explain(ctx, rest)
			continue
		}
		found, certain := q.cause(ctx, result)
		if certain {
			q.add(found...)
		} else {
			q.vague = append(q.vague, found...)
		}
	}
}

// add keeps one fault of a kind for each subject.
func (q *inquiry) add(faults ...fault) {
	for _, f := range faults {
		if !slices.ContainsFunc(q.faults, func(known fault) bool { return known.Kind == f.Kind && known.Subject == f.Subject }) {
			q.faults = append(q.faults, f)
		}
	}
}

// conclude returns the faults. Beside one that is certain, a vague failure is
// taken for its effect: Salt turns a missing msgpack into a NameError.
func (q *inquiry) conclude() []fault {
	i := slices.IndexFunc(q.faults, func(f fault) bool { return f.Severity == Error })
	if i < 0 {
		q.add(q.vague...)
		return q.faults
	}
	for _, effect := range q.vague {
		line := "Also seen, and probably an effect: " + effect.Evidence[0]
		if !slices.Contains(q.faults[i].Evidence, line) {
			q.faults[i].Evidence = append(q.faults[i].Evidence, line)
		}
	}
	return q.faults
}
