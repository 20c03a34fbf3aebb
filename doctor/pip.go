package doctor

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/saltup/saltup/internal/cause"
	"github.com/saltup/saltup/internal/pkgmgr"
	"github.com/saltup/saltup/internal/python"
	"github.com/saltup/saltup/internal/remedy"
	"github.com/saltup/saltup/internal/salt"
)

// importablePip is what Salt's pip states say for three different causes.
const importablePip = `Salt's pip states import pip into Salt's own Python, even with bin_env, and report only that "an importable pip module is required". `

// usesPip is the condition of the pip check. A program other than Salt has no use for pip.
func usesPip(f *facts) bool { return hasPython(f) && (hasSalt(f) || f.launcher.Path == "") }

// checkPip imports pip as Salt does, and keeps the exception that Salt discards.
func checkPip(ctx context.Context, f *facts) ([]fault, error) {
	starts, _ := f.starts(ctx)
	// States run in the minion, and so not as the master's user.
	starts = slices.DeleteFunc(starts, func(s start) bool { return s.service != "" && s.service != "salt-minion" })
	// pip is slow to import, so this does not wait for the probe of the program.
	tasks := python.Imports("pip", "pip._internal.req.constructors", "pip._internal.commands.install")
	outcomes, errs := map[string]python.Outcome{}, map[string]error{}
	for _, s := range starts {
		outcomes[s.key()], errs[s.key()] = runProbe(ctx, s.probe, tasks...)
	}
	return eachStart(ctx, f, starts, func(e *exam, ctx context.Context) ([]fault, error) {
		return e.pipModule(ctx, outcomes[e.key()], errs[e.key()])
	})
}

func (e *exam) pipModule(ctx context.Context, outcome python.Outcome, err error) ([]fault, error) {
	if !e.started() {
		return nil, whyNotStarted(e.err)
	}
	q := e.inquire()
	q.note(outcome)
	q.optional, q.err = true, err
	if _, ok := e.site.Pip(); !ok {
		return []fault{q.noPip(ctx, outcome.Failed())}, nil
	}
	if conflict, ok := e.knownConflict("pip"); ok {
		return []fault{q.pipTooNew(ctx, conflict)}, q.err
	}
	// An older pip has neither of the inner modules.
	q.explain(ctx, slices.DeleteFunc(outcome.Failed(), func(r python.Result) bool { return !e.site.Has(r.Module) }))
	faults := q.conclude()
	for i := range faults {
		if faults[i].Kind != ShadowedPackage && faults[i].Kind != Permissions && faults[i].Severity == Error {
			faults[i].Kind, faults[i].Summary = PipUnusable, "pip does not import: "+faults[i].Summary
		}
		if hasSalt(e.facts) {
			faults[i].Advice = importablePip + faults[i].Advice
		}
	}
	return append(faults, e.pkgResources(ctx)...), q.err
}

// pipCode returns Salt's pip state and module.
func (e *exam) pipCode() []string {
	own, ok := e.site.Find("salt")
	if !ok || !hasSalt(e.facts) {
		return nil
	}
	return slices.DeleteFunc([]string{filepath.Join(own.Path, "states/pip_state.py"), filepath.Join(own.Path, "modules/pip.py")}, func(file string) bool { return !e.host.Exists(file) })
}

// pkgResources checks the part of setuptools that older pip states import, and Salt never declared.
func (e *exam) pkgResources(ctx context.Context) []fault {
	if e.site.Has("pkg_resources") || e.site.Uses("pkg_resources", e.pipCode()...) < python.Guarded {
		return nil
	}
	q := e.inquire()
	// setuptools 82 no longer has it.
	q.declared["pkg_resources"] = python.Requirement{Name: "setuptools", Specifier: "<81"}
	q.try(ctx, "pkg_resources")
	faults := q.conclude()
	for i := range faults {
		faults[i].Advice = "Salt's pip states do not load without it, and Salt says only that state 'pip.installed' was not found. " + faults[i].Advice
	}
	return faults
}

func (q *inquiry) pipTooNew(ctx context.Context, conflict cause.Pair) fault {
	f := q.conflict(ctx, conflict, Error)
	f.Kind, f.Advice = PipUnusable, importablePip+f.Advice
	for _, r := range q.run(ctx, python.Import("pip.req")) {
		f.Evidence = append(r.Failure.Traceback(q.host), f.Evidence...)
	}
	return f
}

// noPip is a fault only where something is going to ask for pip.
func (q *inquiry) noPip(ctx context.Context, failed []python.Result) fault {
	f := Finding{Kind: PipUnusable, Severity: Info, Subject: "pip", Summary: q.pythonName() + " has no pip"}
	if len(failed) > 0 {
		f.Evidence = failed[0].Failure.Traceback(q.host)
	}
	foreign, hasForeign := q.foreignPip(ctx, &f)
	venv, settings := python.VenvOf(q.host, q.python())
	switch {
	case hasSalt(q.facts):
		f.Advice = importablePip
		f.Severity = q.needOfPip(hasForeign)
	// uv and pipx leave pip out on purpose.
	case venv != "" && settings["uv"] == "" && !strings.Contains(venv, "/pipx/") && len(q.opts.Modules) == 0:
		f.Severity = Warning
	}
	if hasForeign && hasSalt(q.facts) {
		f.Kind = InterpreterMismatch
		f.Summary = fmt.Sprintf("%s belongs to Python %s (%s), and Salt runs on %s, which has no pip", foreign.Path, foreign.site.Version, foreign.Python, q.pythonName())
	} else if venv != "" {
		f.Kind, f.Subject, f.Summary = BrokenVenv, venv, "The venv "+venv+" has no pip"
		f.Advice += "A venv is left like this when making it fails half way. "
	}
	c := q.getPip(ctx)
	if f.Severity == Info {
		c.repair = repair{}
	}
	return c.onto(f)
}

func (q *inquiry) needOfPip(foreign bool) Severity {
	switch {
	case slices.Contains(q.opts.Modules, "pip"):
		return Error
	case q.target.Owner == remedy.Onedir:
		// A real onedir ships with pip, and with the states that use it.
		if len(q.pipCode()) > 0 {
			return Error
		}
	case foreign && (q.target.Owner != remedy.Venv || q.site.Uses("pip", q.code...) >= python.Guarded):
		return Error
	case q.target.Owner == remedy.Venv:
		return Warning
	}
	return Info
}

type pipCommand struct {
	python.Launcher
	site *python.Site
}

// foreignPip returns the first pip command that works, and so belongs to another Python.
func (q *inquiry) foreignPip(ctx context.Context, f *Finding) (found pipCommand, ok bool) {
	for _, l := range q.pythonCommands(ctx) {
		if !strings.HasPrefix(filepath.Base(l.Path), "pip") {
			continue
		}
		if site, err := q.siteOf(ctx, l.Python); err == nil && site.Has("pip") {
			f.Evidence = append(f.Evidence, fmt.Sprintf("%s runs on Python %s (%s)", l.Path, site.Version, l.Python))
			if !ok {
				found, ok = pipCommand{l, site}, true
			}
		}
	}
	return found, ok
}

func (q *inquiry) getPip(ctx context.Context) cure {
	switch q.target.Owner {
	case remedy.Onedir:
		c, _ := q.reinstallOnedir(ctx)
		return c
	case remedy.Conda:
		return q.ensurePip()
	case remedy.Venv, remedy.Pip:
		if q.madeBySaltup() {
			return q.rebuild()
		}
		if q.site.Prefix != "/usr" {
			return q.ensurePip()
		}
	}
	name := remedy.ByModule("pip").Package(q.target)
	if c, ok := q.fromRepository(ctx, name); ok {
		return c
	}
	if q.platform.OS == "freebsd" {
		if offered := pkgmgr.OfferedPorts(ctx, q.host, salt.PortOrigin); len(offered) > 0 {
			return cure{
				advice:   fmt.Sprintf("The repository no longer has %s. Move Salt to the flavour that it does have, %s.", name, offered[0].Name),
				commands: []string{"saltup install --method package"},
			}
		}
	}
	return cure{advice: remedy.InstallPip(q.target).Advice}
}
