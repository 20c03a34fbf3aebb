package doctor

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/python"
	"github.com/saltup/saltup/internal/text"
)

// maxSuspects bounds the experiments for one failure. Each starts the interpreter.
const maxSuspects = 12

// withoutShadow repeats a failed import with one overriding copy of a module out
// of the way, for each in turn. A copy is a fault only if that helps. It then
// returns what still fails.
func (q *inquiry) withoutShadow(ctx context.Context, r python.Result) (rest []python.Result, cured bool) {
	// The failure may be older than the discovery of its cause.
	if len(q.probe.Prefer) > 0 {
		rest = q.run(ctx, q.again(r)...)
		if !slices.ContainsFunc(rest, func(now python.Result) bool { return now.Failure.String() == r.Failure.String() }) {
			return rest, q.err == nil
		}
	}
	for _, module := range q.suspects(r) {
		copies := q.site.Copies(module)
		for i, hidden := range copies[1:] {
			if hidden.Hollow || !q.overrides(copies[i]) {
				break
			}
			trial := q.probe
			trial.Prefer = maps.Clone(q.probe.Prefer)
			trial.Prefer[module] = hidden.Dir
			outcome, err := trial.Run(ctx, q.again(r)...)
			if err != nil || slices.ContainsFunc(outcome.Failed(), func(now python.Result) bool { return now.Module == r.Module && !progressed(r, now, hidden) }) {
				continue
			}
			for _, shadow := range copies[:i+1] {
				q.faults = append(q.faults, q.shadowed(ctx, shadow, hidden, r.Failure.Traceback(q.host)))
				q.site = q.site.Without(shadow)
			}
			q.probe = trial
			q.note(outcome)
			return outcome.Failed(), true
		}
	}
	return nil, false
}

func (q *inquiry) again(r python.Result) []python.Task {
	return append(q.probe.Launcher.Setup(), r.Task)
}

// progressed reports whether an import that still fails got past its first failure.
func progressed(before, now python.Result, hidden python.Copy) bool {
	if before.Failure.Type == now.Failure.Type && before.Failure.Missing() == now.Failure.Missing() && before.Failure.Message == now.Failure.Message {
		return false
	}
	files := now.Failure.Files()
	lacking := now.Failure.Incomplete()
	switch {
	case python.Top(now.Failure.Missing()) == hidden.Module, python.Top(lacking) == hidden.Module, python.Within(now.Failure.Path, hidden.Path):
		return false
	case len(files) > 0 && python.Within(files[0], hidden.Path):
		// The hidden copy is sound, and lacks a library of its own.
		return now.Failure.Missing() != "" && before.Failure.Missing() == ""
	}
	return true
}

// overrides reports whether a copy lies where things are put on top of an install.
func (q *inquiry) overrides(c python.Copy) bool {
	return !c.Hollow && !slices.Contains([]python.Place{python.Stdlib, python.System, python.Venv}, q.site.Place(c.Dir))
}

// suspects returns the modules that exist twice and had a part in a failure, the likeliest first.
func (q *inquiry) suspects(r python.Result) []string {
	lacking := r.Failure.Incomplete()
	modules := []string{python.Top(lacking), python.Top(r.Failure.Missing())}
	for _, file := range append(r.Failure.Files(), r.Failure.Path) {
		if c, ok := q.site.Holder(file); ok {
			modules = append(modules, c.Module)
		}
	}
	modules = append(modules, slices.Sorted(maps.Keys(q.attempted))...)
	// An interpreter that died has not said what it was importing.
	if r.Failure.Type == python.Crashed || r.Failure.Type == python.Exited {
		modules = append(modules, q.site.Doubled()...)
	}
	var suspects []string
	for _, module := range modules {
		if module == "" || slices.Contains(suspects, module) {
			continue
		}
		if copies := q.site.Copies(module); len(copies) > 1 && q.overrides(copies[0]) && !copies[1].Hollow {
			suspects = append(suspects, module)
		}
	}
	return suspects[:min(len(suspects), maxSuspects)]
}

func (q *inquiry) shadowed(ctx context.Context, shadow, hidden python.Copy, evidence []string) fault {
	f := Finding{
		Kind: ShadowedPackage, Severity: Error, Subject: shadow.Module,
		Summary:  fmt.Sprintf("%s in %s hides the working %s in %s", q.label(shadow), shadow.Dir, q.label(hidden), hidden.Dir),
		Evidence: append(slices.Clone(evidence), "Wins: "+shadow.Path, "Hidden: "+hidden.Path),
		Advice:   fmt.Sprintf("Python takes the first copy that it finds, and %s does not work with that one. ", q.name()),
	}
	owner, packaged := q.owner(ctx, shadow.Path)
	switch place := q.site.Place(shadow.Dir); {
	case place == python.PythonPath && q.service != "":
		f.Advice += fmt.Sprintf("Take %s out of PYTHONPATH in the %s service, and restart it.", shadow.Dir, q.service)
	case place == python.PythonPath:
		f.Advice += fmt.Sprintf("Take %s out of PYTHONPATH, and out of the profile that sets it.", shadow.Dir)
		f.Commands = []string{"unset PYTHONPATH"}
	case packaged:
		f.Advice += fmt.Sprintf("It belongs to the package %s: upgrade or remove that.", owner)
	case place == python.Other:
		f.Advice += "Rename it, or take its directory off the module path: it lies beside the launcher, or a .pth file or the launcher adds it."
	case place == python.User && !q.host.IsRoot():
		// --fix needs root, who has another user site.
		c := setAside(q.host, q.site, shadow)
		c.repair = repair{}
		return c.onto(f)
	default:
		return setAside(q.host, q.site, shadow).onto(f)
	}
	return fault{Finding: f}
}

// setAside moves a copy away with the rest of its distribution. Uninstalling is
// no advice: pip refuses that too under PEP 668, and it cannot be undone.
func setAside(h *host.Host, site *python.Site, c python.Copy) cure {
	paths := []string{c.Path}
	if dist, ok := site.DistOf(c.Module, c.Dir); ok {
		for _, module := range site.Modules(dist) {
			for _, sibling := range site.Copies(module) {
				// A hollow one may be a namespace that others share.
				if sibling.Dir == c.Dir && !sibling.Hollow && !slices.Contains(paths, sibling.Path) {
					paths = append(paths, sibling.Path)
				}
			}
		}
		paths = append(paths, dist.Path)
	}
	var files []seenFile
	for _, path := range paths {
		files = append(files, see(h, path))
	}
	aside := c.Dir + ".aside"
	return cure{
		advice:   "Move it out of the way; moving it back undoes that.",
		commands: []string{text.Command("mkdir", "-p", aside), text.Command(slices.Concat([]string{"mv"}, paths, []string{aside})...)},
		repair:   repair{setAside: files},
	}
}
