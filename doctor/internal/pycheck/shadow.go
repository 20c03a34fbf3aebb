package pycheck

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/saltup/saltup/doctor/internal/check"
	"github.com/saltup/saltup/finding"
	"github.com/saltup/saltup/internal/python"
	"github.com/saltup/saltup/internal/remedy"
)

// maxSuspects bounds the experiments for one failure. Each starts the interpreter.
const maxSuspects = 12

// withoutShadow looks for a copy of a module that hides a working one. It repeats a failed import with each suspect out
// of the way in turn, and reports a copy only if that helps. It then returns the imports that still fail.
func (d *ImportDiagnosis) withoutShadow(ctx context.Context, r python.Result) (rest []python.Result, cured bool) {
	// This failure may have been caused by a copy that has since been put out of the way, so it is repeated first.
	if len(d.probe.Prefer) > 0 {
		rest = d.Run(ctx, d.again(r)...)
		if !slices.ContainsFunc(rest, func(now python.Result) bool { return now.Failure.String() == r.Failure.String() }) {
			return rest, d.Err == nil
		}
	}
	for _, module := range d.suspects(r) {
		copies := d.site.Copies(module)
		for i, hidden := range copies[1:] {
			if !d.site.HasCode(hidden) || !d.overrides(copies[i]) {
				break
			}
			trial := d.probe
			trial.Prefer = maps.Clone(d.probe.Prefer)
			trial.Prefer[module] = hidden.Dir
			outcome, err := trial.Run(ctx, d.again(r)...)
			stuck := func(now python.Result) bool { return now.Module == r.Module && !progressed(r, now, hidden) }
			if err != nil || slices.ContainsFunc(outcome.Failed(), stuck) {
				continue
			}
			for _, shadow := range copies[:i+1] {
				d.issues = append(d.issues, d.shadowed(ctx, shadow, hidden, r.Failure.Traceback(d.host)))
				d.site = d.site.Without(shadow)
			}
			d.probe = trial
			d.note(outcome)
			return outcome.Failed(), true
		}
	}
	return nil, false
}

// again returns the tasks that repeat an import.
func (d *ImportDiagnosis) again(r python.Result) []python.Task {
	return append(d.probe.Launcher.Setup(), r.Task)
}

// progressed reports whether an import that still fails got past its first failure.
func progressed(before, now python.Result, hidden python.Copy) bool {
	if before.Failure.Type == now.Failure.Type && before.Failure.Missing() == now.Failure.Missing() &&
		before.Failure.Message == now.Failure.Message {
		return false
	}
	files := now.Failure.Files()
	lacking := now.Failure.Incomplete()
	switch {
	case python.Top(now.Failure.Missing()) == hidden.Module, python.Top(lacking) == hidden.Module,
		python.Within(now.Failure.Path, hidden.Path):
		return false
	case len(files) > 0 && python.Within(files[0], hidden.Path):
		// The failure is now in the hidden copy. That copy is still the better one if it only lacks a library.
		return now.Failure.Missing() != "" && before.Failure.Missing() == ""
	}
	return true
}

// overrides reports whether a copy lies in a directory whose modules take precedence over those of the install itself.
func (d *ImportDiagnosis) overrides(c python.Copy) bool {
	return d.site.HasCode(c) && !slices.Contains([]python.Place{python.Stdlib, python.System, python.Venv}, d.site.Place(c.Dir))
}

// suspects returns the modules that exist twice and had a part in a failure, the likeliest first.
func (d *ImportDiagnosis) suspects(r python.Result) []string {
	lacking := r.Failure.Incomplete()
	modules := []string{python.Top(lacking), python.Top(r.Failure.Missing())}
	for _, file := range append(r.Failure.Files(), r.Failure.Path) {
		if c, ok := d.site.Holder(file); ok {
			modules = append(modules, c.Module)
		}
	}
	modules = append(modules, slices.Sorted(maps.Keys(d.attempted))...)
	// An interpreter that died has not said what it was importing.
	if r.Failure.Type == python.Crashed || r.Failure.Type == python.Exited {
		modules = append(modules, d.site.Doubled()...)
	}
	var suspects []string
	for _, module := range modules {
		if module == "" || slices.Contains(suspects, module) {
			continue
		}
		if copies := d.site.Copies(module); len(copies) > 1 && d.overrides(copies[0]) && d.site.HasCode(copies[1]) {
			suspects = append(suspects, module)
		}
	}
	return suspects[:min(len(suspects), maxSuspects)]
}

// shadowed reports a copy of a module that hides a working one.
func (d *ImportDiagnosis) shadowed(ctx context.Context, shadow, hidden python.Copy, evidence []string) check.Issue {
	f := finding.Finding{
		Kind: finding.ShadowedPackage, Severity: finding.Error, Subject: shadow.Module,
		Summary:  fmt.Sprintf("%s in %s hides the working %s in %s", d.label(shadow), shadow.Dir, d.label(hidden), hidden.Dir),
		Evidence: append(slices.Clone(evidence), "Wins: "+shadow.Path, "Hidden: "+hidden.Path),
		Advice:   fmt.Sprintf("Python takes the first copy that it finds, and %s does not work with that one. ", d.probed.Name()),
	}
	moveAway := remedy.Do("Move it out of the way; moving it back undoes that.", filesOf(d.site, shadow))
	owner, packaged := d.program.Machine.PackageOf(ctx, shadow.Path)
	switch place := d.site.Place(shadow.Dir); {
	case place == python.PythonPath && d.probed.invocation.service != "":
		f.Advice += fmt.Sprintf("Take %s out of PYTHONPATH in the %s service, and restart it.", shadow.Dir, d.probed.invocation.service)
	case place == python.PythonPath:
		f.Advice += fmt.Sprintf("Take %s out of PYTHONPATH, and out of the profile that sets it.", shadow.Dir)
		f.Commands = []string{"unset PYTHONPATH"}
	case packaged:
		f.Advice += fmt.Sprintf("It belongs to the package %s: upgrade or remove that.", owner)
	case place == python.Other:
		f.Advice += "Rename it, or take its directory off the module path: it lies beside the launcher, " +
			"or a .pth file or the launcher adds it."
	case place == python.User && d.probed.invocation.account().UID != 0:
		return d.probed.movedByUser(f, filesOf(d.site, shadow))
	default:
		return d.probed.WithRemedy(f, moveAway)
	}
	return check.Issue{Finding: f}
}
