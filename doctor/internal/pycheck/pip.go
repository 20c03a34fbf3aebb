package pycheck

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/saltup/saltup/doctor/internal/check"
	"github.com/saltup/saltup/finding"
	"github.com/saltup/saltup/internal/python"
	"github.com/saltup/saltup/internal/remedy"
)

// UsesPip reports whether pip matters: the program imports it, or only an interpreter is examined.
func (prog *Program) UsesPip() bool {
	return prog.HasPython() && (prog.Profile.Pip.Why != "" || prog.Launcher.Path == "")
}

// CheckPip imports pip into the examined Python, and keeps the exception that a program would discard.
func (prog *Program) CheckPip(ctx context.Context) ([]check.Issue, error) {
	invocations, _ := prog.invocations(ctx)
	invocations = slices.DeleteFunc(invocations, func(inv invocation) bool {
		return slices.ContainsFunc(prog.Profile.Services, func(s Service) bool { return s.Name == inv.service && !s.ImportsPip })
	})
	// pip is slow to import, so this does not wait for the probe of the program.
	tasks := python.PipImports()
	outcomes, errs := map[string]python.Outcome{}, map[string]error{}
	for _, inv := range invocations {
		key := prog.keyOf(inv)
		outcomes[key], errs[key] = runProbe(ctx, inv.probe, tasks...)
	}
	return forEachInvocation(ctx, prog, invocations, func(p *ProbedProgram, ctx context.Context) ([]check.Issue, error) {
		key := prog.keyOf(p.invocation)
		return p.pipIssues(ctx, outcomes[key], errs[key])
	})
}

// pipIssues explains the outcome of importing pip.
func (p *ProbedProgram) pipIssues(ctx context.Context, outcome python.Outcome, err error) ([]check.Issue, error) {
	if !p.Started() {
		return nil, whyNotStarted(p.Err)
	}
	if _, ok := p.Site.Pip(); !ok {
		return []check.Issue{p.noPip(ctx, outcome.Failed())}, nil
	}
	use, d := p.program.Profile.Pip, p.NewDiagnosis()
	d.note(outcome)
	d.Optional, d.Err = true, err
	for _, pair := range p.installedPairs() {
		if pair.Module == "pip" {
			tooNew := p.conflict(pair)
			tooNew.Kind, tooNew.Advice = finding.PipUnusable, use.Why+tooNew.Advice
			for _, r := range d.Run(ctx, python.Import(use.OldModule)) {
				tooNew.Evidence = append(r.Failure.Traceback(p.host), tooNew.Evidence...)
			}
			return []check.Issue{tooNew}, d.Err
		}
	}
	// An older pip has neither of the inner modules.
	d.Explain(ctx, slices.DeleteFunc(outcome.Failed(), func(r python.Result) bool { return !p.Site.Has(r.Module) }))
	issues := d.Conclude()
	for i := range issues {
		issue := &issues[i]
		if issue.Kind != finding.ShadowedPackage && issue.Kind != finding.Permissions && issue.Severity == finding.Error {
			issue.Kind, issue.Summary = finding.PipUnusable, "pip does not import: "+issue.Summary
		}
		issue.Advice = use.Why + issue.Advice
	}
	if use.Companions != nil {
		issues = append(issues, use.Companions(ctx, p)...)
	}
	return issues, d.Err
}

// noPip reports a Python without pip. That is more than a note only where something is going to ask for pip.
func (p *ProbedProgram) noPip(ctx context.Context, failed []python.Result) check.Issue {
	use := p.program.Profile.Pip
	f := finding.Finding{Kind: finding.PipUnusable, Severity: finding.Info, Subject: "pip",
		Summary: p.PythonName() + " has no pip", Advice: use.Why}
	if len(failed) > 0 {
		f.Evidence = failed[0].Failure.Traceback(p.host)
	}
	// Any pip command that works belongs to another Python.
	var mismatch string
	for _, l := range p.program.pythonCommands(ctx) {
		if !strings.HasPrefix(filepath.Base(l.Path), "pip") {
			continue
		}
		if site, err := p.program.SiteOf(ctx, l.Python); err == nil && site.Has("pip") {
			f.Evidence = append(f.Evidence, fmt.Sprintf("%s runs on Python %s (%s)", l.Path, site.Version, l.Python))
			mismatch = cmp.Or(mismatch, fmt.Sprintf("%s belongs to Python %s (%s), and %s runs on %s, which has no pip",
				l.Path, site.Version, l.Python, p.Name(), p.PythonName()))
		}
	}
	venv, settings := python.VenvOf(p.host, p.Python())
	switch {
	case use.IfAbsent != nil:
		f.Severity = use.IfAbsent(p, mismatch != "")
	// uv and pipx leave pip out on purpose.
	case venv != "" && settings["uv"] == "" && !strings.Contains(venv, "/pipx/") && len(p.program.Request.Modules) == 0:
		f.Severity = finding.Warning
	}
	if mismatch != "" && use.Why != "" {
		f.Kind, f.Summary = finding.InterpreterMismatch, mismatch
	} else if venv != "" {
		f.Kind, f.Subject, f.Summary = finding.BrokenVenv, venv, "The venv "+venv+" has no pip"
		f.Advice += "A venv is left like this when making it fails half way. "
	}
	r := remedy.InstallPip(p.Target)
	if len(r.Commands) == 0 && use.Fallback != nil {
		if other, ok := use.Fallback(ctx, p); ok {
			r = other
		}
	}
	if f.Severity == finding.Info {
		r = r.LeftToUser()
	}
	return p.WithRemedy(f, r)
}
