package doctor

import (
	"context"
	"slices"
	"strings"

	"github.com/saltup/saltup/internal/python"
)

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
	for _, module := range modules {
		if q.site.Vacant(python.Top(module)) {
			empty := &python.Failure{Message: module + " imports as an empty namespace package, with nothing in it"}
			q.add(q.missing(ctx, python.Result{Module: module, Failure: empty}, module)...)
		}
	}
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
