package pycheck

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/saltup/saltup/doctor/internal/check"
	"github.com/saltup/saltup/finding"
	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/python"
)

// ImportDiagnosis finds the causes of failed imports. Once it has found that a copy of a module does harm, it goes on as
// if that copy were gone. Each check makes its own, since it is not safe for concurrent use.
type ImportDiagnosis struct {
	// Optional is true when the modules in question are not among those that the program ships with.
	Optional bool
	// Err is why a probe gave up.
	Err error

	program *Program
	probed  *ProbedProgram
	host    *host.Host
	// probe and site start as those of the probed program, and leave out each harmful copy as it is found.
	probe python.Probe
	site  *python.Site
	// attempted has each top-level module that anything tried to import.
	attempted map[string]bool
	// seen has the failures that were explained already.
	seen map[string]bool
	// issues have a known cause. vague are the failures without one, which are often the effect of another.
	issues, vague []check.Issue
	// declared has the requirements of the program, by module.
	declared map[string]python.Requirement
	// crashes are the imports that ended the interpreter.
	crashes []error

	// scan is the comparison of the files with their records. damaged has the module of each damaged file, and
	// compiledDamage is true when one of those files is compiled code.
	scan           scan
	damaged        []string
	compiledDamage bool
	// late are the libraries that the program imports only when it comes to use them.
	late []string
}

// NewDiagnosis returns a diagnosis that has found nothing yet.
func (p *ProbedProgram) NewDiagnosis() *ImportDiagnosis {
	d := &ImportDiagnosis{
		program: p.program, probed: p, host: p.host, probe: p.invocation.probe, site: p.Site,
		attempted: map[string]bool{}, seen: map[string]bool{}, declared: maps.Clone(p.dependencies().direct),
	}
	d.probe.Prefer = map[string]string{}
	d.note(p.Outcome)
	return d
}

// Declare adds a requirement that the program's metadata leaves out.
func (d *ImportDiagnosis) Declare(module string, r python.Requirement) { d.declared[module] = r }

// note remembers which modules a probe saw being imported.
func (d *ImportDiagnosis) note(outcome python.Outcome) {
	for module := range outcome.Wanted {
		d.attempted[module] = true
	}
}

// Run does tasks in a new probe, and returns those that failed. It does nothing once a probe has given up.
func (d *ImportDiagnosis) Run(ctx context.Context, tasks ...python.Task) []python.Result {
	if len(tasks) == 0 || d.Err != nil {
		return nil
	}
	var outcome python.Outcome
	outcome, d.Err = d.probe.Run(ctx, tasks...)
	d.note(outcome)
	return outcome.Failed()
}

// Try imports modules, and explains those that fail.
func (d *ImportDiagnosis) Try(ctx context.Context, modules ...string) {
	var tasks []python.Task
	if len(modules) > 0 {
		tasks = d.probe.Launcher.Setup()
	}
	for _, module := range modules {
		if task := python.Import(module); !slices.Contains(tasks, task) {
			tasks = append(tasks, task)
		}
	}
	d.Explain(ctx, d.Run(ctx, tasks...))
	for _, module := range modules {
		if d.site.Vacant(python.Top(module)) && !slices.Contains(d.damaged, python.Top(module)) {
			empty := &python.Failure{Message: module + " imports as an empty namespace package, with nothing in it"}
			d.add(d.missingModule(ctx, python.Result{Module: module, Failure: empty}, module)...)
		}
	}
}

// Explain finds the cause of each failed import, and adds it to the diagnosis.
func (d *ImportDiagnosis) Explain(ctx context.Context, failed []python.Result) {
	for _, result := range failed {
		key := result.Failure.String() + strings.Join(result.Failure.Files()[:min(1, len(result.Failure.Files()))], "")
		if d.seen[key] {
			continue
		}
		d.seen[key] = true
		if slices.ContainsFunc(result.Failure.Chain(), (*python.Failure).IsNative) {
			d.findBadSharedLibraries(ctx, result.Failure)
		}
		if d.dueToDamage(result) || d.lacksOptionalCompanion(result) {
			continue
		}
		if rest, cured := d.withoutShadow(ctx, result); cured {
			d.Explain(ctx, rest)
			continue
		}
		found, certain := d.causeOf(ctx, result)
		for i := range found {
			if result.IsPlugin() {
				found[i].Evidence = append(found[i].Evidence, d.probed.Name()+" loads "+result.Module+" as a plug-in.")
			}
		}
		if certain {
			d.add(found...)
		} else {
			d.vague = append(d.vague, found...)
		}
	}
}

// add records issues, but only the first of each kind for a subject.
func (d *ImportDiagnosis) add(issues ...check.Issue) {
	for _, f := range issues {
		if !slices.ContainsFunc(d.issues, func(known check.Issue) bool { return known.Kind == f.Kind && known.Subject == f.Subject }) {
			d.issues = append(d.issues, f)
		}
	}
}

// Conclude returns the issues. If one is a certain error, the vague failures are listed as its effects: a program that
// swallows a failed import, for example, fails later with a NameError.
func (d *ImportDiagnosis) Conclude() []check.Issue {
	i := slices.IndexFunc(d.issues, func(f check.Issue) bool { return f.Severity == finding.Error })
	if i < 0 {
		d.add(d.vague...)
		return d.issues
	}
	for _, effect := range d.vague {
		line := "Also seen, and probably an effect: " + effect.Evidence[0]
		if !slices.Contains(d.issues[i].Evidence, line) {
			d.issues[i].Evidence = append(d.issues[i].Evidence, line)
		}
	}
	return d.issues
}
