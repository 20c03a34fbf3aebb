package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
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
		return nil, whyNotStarted(e.err)
	}
	if e.err != nil {
		return e.hung(e.err), e.err
	}
	q := e.inquire()
	entries := slices.DeleteFunc(e.outcome.Failed(), e.excused)
	q.explain(ctx, entries)

	modules, notes := q.libraries(ctx, len(entries) > 0)
	if len(entries) > 0 {
		modules = append(modules, q.behindTheFirst()...)
	}
	modules = append(modules, q.emptied()...)
	for _, module := range e.opts.Modules {
		if !e.isSaltModule(module) {
			modules = append(modules, module)
		}
	}
	q.try(ctx, modules...)
	if !e.opts.ImportsOnly {
		q.add(append(e.shutOut(), e.unreadableCode()...)...)
	}
	return slices.Concat(q.conclude(), notes, e.hung(q.err)), cmp.Or(append(q.crashes, q.err)...)
}

// excused reports whether a failure of an entry point is no fault.
func (e *exam) excused(r python.Result) bool {
	// A module that reads its command line as it is imported has not been given one.
	if r.Failure.Type == "SystemExit" && slices.ContainsFunc(r.Failure.Files(), func(file string) bool {
		return slices.Contains([]string{"argparse.py", "optparse.py"}, filepath.Base(file))
	}) {
		return true
	}
	if r.Inner && e.unprepared(r.Failure) {
		return true
	}
	// Our list of Salt's entry points names a module that this Salt never had. A
	// launcher that holds the whole program has none of them.
	_, installed := e.site.Find("salt")
	if script := e.probe.Launcher.Script; !installed && script != "" && !e.probe.Launcher.Thin {
		installed = e.site.Uses("salt", script) == python.Unused
	}
	return installed && r.Task == python.Import(r.Module) && python.Top(r.Module) == "salt" &&
		r.Failure.Missing() != "" && len(r.Failure.Frames) == 0 && !e.site.Has(r.Module) &&
		!e.recorded(r.Module) && e.site.Uses(r.Module, e.code...) < python.Deferred
}

// unprepared reports whether the program's own code failed in a way that the
// statements which the probe left out might have prevented.
func (e *exam) unprepared(failure *python.Failure) bool {
	lacking := failure.Incomplete()
	if c, ok := e.site.Find(python.Top(lacking)); lacking != "" && (!ok || (c.Module != e.module && e.site.Place(c.Dir) != python.Stdlib)) {
		return false
	}
	if slices.ContainsFunc(failure.Chain(), func(f *python.Failure) bool {
		return slices.Contains([]string{"ImportError", "ModuleNotFoundError", "SyntaxError", python.Crashed, python.Exited}, f.Type)
	}) {
		return false
	}
	for _, file := range failure.Files() {
		if c, ok := e.site.Holder(file); ok && e.site.Place(c.Dir) != python.Stdlib {
			return c.Module == e.module
		}
	}
	return false
}

// behindTheFirst returns the modules that Python has not come to yet, because
// it stops at the first that fails.
func (q *inquiry) behindTheFirst() []string {
	var files []string
	if script := q.probe.Launcher.Script; script != "" {
		files = append(files, script)
	}
	for _, result := range q.outcome.Results {
		files = append(files, q.site.Sources(result.Module)...)
	}
	present, absent := q.site.Reach(files...)
	present = slices.DeleteFunc(present, func(module string) bool { return q.attempted[module] })
	return slices.DeleteFunc(append(absent, present...), q.loaded)
}

// emptied returns the modules that the program imports without an error, although
// only their folders are left. It fails when it comes to use them.
func (q *inquiry) emptied() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(q.outcome.Wanted)), func(module string) bool {
		return q.loaded(module) || slices.Contains(q.outcome.Abandoned, module) || !q.site.Vacant(module) || q.site.Uses(module, q.code...) < python.Deferred
	})
}

func (e *exam) loaded(module string) bool { return e.outcome.Loaded[module] != "" }

func (e *exam) hung(err error) []fault {
	hung, ok := errors.AsType[*python.HungError](err)
	if !ok || hung.Module == "" || hung.Starved {
		return nil
	}
	return []fault{{Finding: Finding{
		Kind: IncompatibleDependency, Severity: Error, Subject: hung.Module,
		Summary:  fmt.Sprintf("Importing %s does not end", hung.Module),
		Evidence: []string{hung.Error()},
		Advice: "The module, or one that it imports, waits for something: often DNS, a lock or a network file system. " +
			"The last line that this command prints is the last import that ended.",
		Commands: []string{typedAs(e.host, e.account(), e.python(), "-v", "-c", "import "+hung.Module)},
	}}}
}
