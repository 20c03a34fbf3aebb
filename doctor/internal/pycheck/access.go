package pycheck

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/saltup/saltup/doctor/internal/check"
	"github.com/saltup/saltup/finding"
	"github.com/saltup/saltup/internal/plan"
	"github.com/saltup/saltup/internal/python"
	"github.com/saltup/saltup/internal/text"
)

// denied recognises a failure that comes from a file which the user cannot read. Python often reports that as a missing
// module.
func (d *ImportDiagnosis) denied(r python.Result) (check.Issue, bool) {
	user := d.probed.invocation.account()
	lacking := r.Failure.Incomplete()
	var paths []string
	for _, module := range []string{r.Failure.Missing(), lacking} {
		if copies := d.site.Copies(python.Top(module)); module != "" && len(copies) > 0 {
			paths = append(paths, copies[0].Dir+"/", copies[0].Path)
		}
	}
	if r.Failure.Type == "PermissionError" || r.Failure.Type == "IOError" {
		c, _ := d.site.Holder(r.Failure.Path)
		paths = append(paths, c.Path, r.Failure.Path)
	}
	// A path that ends in a slash is a directory of the module path. It counts only if it is closed itself.
	for _, path := range paths {
		if dir, ok := strings.CutSuffix(path, "/"); ok {
			if info, err := d.host.Stat(dir); err != nil || check.Permits(info, user, check.MayRead|check.MaySearch) {
				continue
			}
		}
		if closed := check.ClosedIn(d.host, user, path); path != "" && len(closed) > 0 {
			return d.probed.unreadable(path, closed, r.Failure.Traceback(d.host)), true
		}
	}
	return check.Issue{}, false
}

// closedPackages finds the packages that imported as empty ones, because the user cannot look into their folders.
func (p *ProbedProgram) closedPackages() []check.Issue {
	var issues []check.Issue
	for _, module := range slices.Sorted(maps.Keys(p.Outcome.Wanted)) {
		if p.Loaded(module) || slices.Contains(p.Outcome.FailedImports, module) || slices.Contains(p.Site.Builtin, module) {
			continue
		}
		if copies := p.Site.Copies(module); len(copies) > 0 {
			if closed := check.ClosedIn(p.host, p.invocation.account(), copies[0].Path); slices.Contains(closed, copies[0].Path) {
				issues = append(issues, p.unreadable(copies[0].Path, closed, []string{module + " imports, and has nothing in it"}))
			}
		}
	}
	return issues
}

// unreadableCode finds unreadable files among those that the program imports only later: its own modules, and the
// extras.
func (p *ProbedProgram) unreadableCode() []check.Issue {
	if p.invocation.probe.User == "" {
		return nil
	}
	paths := slices.Clone(p.Code)
	for _, dir := range p.Site.Path {
		if p.Site.Place(dir) == python.Extras {
			paths = append(paths, dir)
		}
	}
	var issues []check.Issue
	for _, path := range paths {
		if closed := check.ClosedIn(p.host, p.invocation.account(), path); len(closed) > 0 {
			issues = append(issues, p.unreadable(path, closed, nil))
		}
	}
	return issues
}

// closedLibraries finds the libraries in which the comparison with their records met a file that the user cannot read.
func (d *ImportDiagnosis) closedLibraries() (issues []check.Issue) {
	seen := map[python.Copy]bool{{}: true}
	for _, path := range d.scan.private {
		if holder := d.site.HolderByName(path); !seen[holder] {
			seen[holder] = true
			if closed := check.ClosedIn(d.host, d.probed.invocation.account(), holder.Path); len(closed) > 0 {
				issues = append(issues, d.probed.unreadable(holder.Path, closed, nil))
			}
		}
	}
	return issues
}

// unreadable reports the closed files that keep the user from reading a library.
func (p *ProbedProgram) unreadable(library string, closed, evidence []string) check.Issue {
	user := p.invocation.account().Name
	f := finding.Finding{
		Kind: finding.Permissions, Severity: finding.Error, Subject: closed[0], Evidence: evidence,
		Summary: fmt.Sprintf("The user %s cannot read %s", user, closed[0]),
		Advice: fmt.Sprintf("%s runs as %s, and Python takes what it cannot read for missing. "+
			"Installing under umask 077 leaves files like this. ", p.Name(), user),
	}
	var tops []string
	for _, path := range closed {
		if slices.ContainsFunc(tops, func(top string) bool { return python.Within(path, top) }) {
			continue
		}
		if info, err := p.host.Stat(path); err == nil {
			f.Evidence = append(f.Evidence, fmt.Sprintf("%s %s", info.Mode(), path))
		}
		tops = append(tops, path)
	}
	if module := p.Site.HolderByName(closed[0]).Module; module != "" {
		f.Evidence = append(f.Evidence, "It is a part of "+module+".")
	}
	if behind, ok := check.BehindLink(p.host, library); ok {
		f.Evidence, f.Advice = append(f.Evidence, behind), f.Advice+check.LinkAdvice
		return check.Issue{Finding: f}
	}
	// Libraries are no secret, so they may be opened up. A directory above them may be closed on purpose.
	if slices.ContainsFunc(closed, func(path string) bool { return !p.holdsLibraries(path) }) {
		f.Advice += "Give that user access, or install it where they have."
		// The user knows their own code and their own site, and may open those up. Root does not do it for them.
		outside := func(path string) bool { return p.Site.HolderByName(path).Module == "" }
		if p.invocation.probe.User == "" && !slices.ContainsFunc(closed, outside) {
			f.Commands = []string{text.Command(append([]string{"chmod", "-R", "a+rX"}, tops...)...)}
		}
		return check.Issue{Finding: f}
	}
	seen := check.SeeAll(p.host, tops)
	command := append([]string{"chmod", "-R", "a+rX"}, tops...)
	step := plan.Step{
		Title: "Let everyone read " + text.List(tops, "and"), Commands: [][]string{command},
		Apply: func(_ context.Context, tx *plan.Tx) error { return check.OpenUp(p.host, tx, seen) },
	}
	return p.WithRemedy(f, withStep("Make it readable.", step))
}

// holdsLibraries reports whether a path is among the interpreter's own libraries. A .pth file can put any directory on
// the module path, so only those under the interpreter's own prefix count.
func (p *ProbedProgram) holdsLibraries(path string) bool {
	interpreter, _ := p.host.Resolve(p.Python())
	prefixes := []string{filepath.Dir(filepath.Dir(p.Python())), filepath.Dir(filepath.Dir(interpreter))}
	holds := func(prefix string) bool { return prefix != "/" && python.Within(path, prefix) }
	if !slices.ContainsFunc(append(prefixes, "/usr", p.program.Profile.Bundle.Dir), holds) || !p.mayTouch(path) {
		return false
	}
	return python.Within(path, p.Target.Root) || slices.ContainsFunc(p.Site.Path, func(dir string) bool {
		place := p.Site.Place(dir)
		return python.Within(path, dir) && place != python.User && place != python.PythonPath && place != python.Other
	})
}
