package pycheck

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/saltup/saltup/doctor/internal/check"
	"github.com/saltup/saltup/finding"
	"github.com/saltup/saltup/internal/python"
	"github.com/saltup/saltup/internal/remedy"
)

// This file recognises a program that is sent to the wrong Python, or to another Python's standard library, by a link
// or a variable. Its imports then fail as if modules were missing, and installing those would only add to the mess.

// wrongPython returns the link or the variable to blame for a program that fails, or nothing.
func (p *ProbedProgram) wrongPython(ctx context.Context) []check.Issue {
	return p.misdirection.Get("", func() []check.Issue {
		_, stopped := errors.AsType[*python.StartError](p.Err)
		if (!stopped && len(p.failedImports()) == 0) || !p.host.Exists(p.Python()) {
			return nil
		}
		for _, find := range []func(context.Context) (check.Issue, bool){p.misleadingVariable, p.repointedLink, p.repointedVenv} {
			if issue, ok := find(ctx); ok {
				issue.Evidence = append(issue.Evidence, p.symptom()...)
				return []check.Issue{issue}
			}
		}
		return nil
	})
}

// failedImports returns the imports of the program's start that failed, and are not harmless.
func (p *ProbedProgram) failedImports() []python.Result {
	return slices.DeleteFunc(p.Outcome.Failed(), p.excused)
}

// symptom returns what Python said as it failed.
func (p *ProbedProgram) symptom() []string {
	if failed, ok := errors.AsType[*python.StartError](p.Err); ok {
		return []string{failed.Error()}
	}
	return p.failedImports()[0].Failure.Traceback(p.host)
}

// getsFurther reports whether a changed probe starts, and no longer fails as the program does.
func (p *ProbedProgram) getsFurther(ctx context.Context, trial python.Probe) bool {
	outcome, err := runProbe(ctx, trial, p.program.startTasks(trial.Launcher)...)
	return err == nil && !slices.ContainsFunc(outcome.Failed(), func(now python.Result) bool {
		return p.Started() && now.Failure.String() == p.failedImports()[0].Failure.String()
	})
}

func (p *ProbedProgram) misleadingVariable(ctx context.Context) (check.Issue, bool) {
	for _, name := range []string{"PYTHONHOME", "PYTHONPATH"} {
		value := p.invocation.getenv(name)
		// A single library on PYTHONPATH is found by the search for copies that hide others.
		holdsStdlib := slices.ContainsFunc(filepath.SplitList(value), func(dir string) bool {
			return p.host.Exists(filepath.Join(dir, "os.py"))
		})
		if value == "" || (name == "PYTHONPATH" && p.Started() && !holdsStdlib) {
			continue
		}
		trial := p.invocation.probe
		if trial.Env == nil {
			trial.Env = p.host.CommandEnv()
		}
		trial.Env = slices.DeleteFunc(slices.Clone(trial.Env), func(entry string) bool { return strings.HasPrefix(entry, name+"=") })
		if !p.getsFurther(ctx, trial) {
			continue
		}
		f := finding.Finding{
			Kind: finding.Configuration, Severity: finding.Error, Subject: name,
			Summary: fmt.Sprintf("%s sends %s to %s, which does not hold that Python's own libraries", name, p.Python(), value),
			Advice:  "The failure goes away without it.",
		}
		if service := p.invocation.service; service != "" {
			return p.WithRemedy(f, remedy.Advise("Take it out of the "+service+" service, and restart that.")), true
		}
		return p.WithRemedy(f, remedy.Advise("Unset it, and take it out of the profile that sets it.", []string{"unset", name})), true
	}
	return check.Issue{}, false
}

// repointedLink finds a python3 of the system's, or of conda's, that someone has linked to another Python.
func (p *ProbedProgram) repointedLink(ctx context.Context) (check.Issue, bool) {
	now, _ := p.host.Resolve(p.Python())
	chain := linkChain(p.host, p.Python())
	for _, link := range slices.Backward(chain[:len(chain)-1]) {
		target, owner := p.intendedTarget(ctx, link)
		if right, err := p.host.Resolve(target); target == "" || err != nil || right == now {
			continue
		}
		trial := p.invocation.probe
		trial.Launcher.Python = target
		if venv, settings := python.VenvOf(p.host, p.Python()); venv != "" {
			if "python"+venvVersion(settings) != filepath.Base(target) {
				continue
			}
		} else if !p.getsFurther(ctx, trial) {
			continue
		}
		f := finding.Finding{
			Kind: finding.InterpreterMismatch, Severity: finding.Error, Subject: link, Evidence: describeLinks(p.host, chain),
			Summary: fmt.Sprintf("%s was linked to %s, and %s is installed for %s", link, now, p.Name(), target),
			Advice:  "Every program that names that link now runs on a Python which lacks its libraries.",
		}
		return p.WithRemedy(f, p.relinkPackaged(link, filepath.Base(target), owner)), true
	}
	return check.Issue{}, false
}

// repointedVenv finds a venv whose link leads to another version of Python than it was made with, while that version is
// still there.
func (p *ProbedProgram) repointedVenv(ctx context.Context) (check.Issue, bool) {
	venv, settings := python.VenvOf(p.host, p.Python())
	now, _ := p.host.Resolve(p.Python())
	made, running := venvVersion(settings), p.Site.Minor()
	if !p.Started() {
		running = python.VersionIn(now)
	}
	if made == "" || running == "" || made == running || p.Target.Live.MadeBySaltup {
		return check.Issue{}, false
	}
	relink, ok := p.relink(ctx, made)
	f := finding.Finding{
		Kind: finding.InterpreterMismatch, Severity: finding.Error, Subject: venv,
		Summary:  fmt.Sprintf("The venv %s was made with Python %s, and now runs on Python %s (%s)", venv, made, running, now),
		Evidence: describeLinks(p.host, linkChain(p.host, p.Python())),
	}
	return p.WithRemedy(f, relink), ok
}
