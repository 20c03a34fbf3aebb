package doctor

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/saltup/saltup/internal/cause"
	"github.com/saltup/saltup/internal/python"
	"github.com/saltup/saltup/internal/remedy"
	"github.com/saltup/saltup/internal/salt"
)

// cause says why an import failed. It is not certain when all that it knows is
// where the exception was raised.
func (q *inquiry) cause(ctx context.Context, r python.Result) (faults []fault, certain bool) {
	if r.Failure.Type == python.Crashed || r.Failure.Type == python.Exited {
		q.crashes = append(q.crashes, fmt.Errorf("importing %s: %s", r.Module, r.Failure))
	}
	if denied, ok := q.denied(r); ok {
		return []fault{denied}, true
	}
	// A program may wrap the exception that tells in one of its own.
	for _, f := range r.Failure.Chain() {
		if faults := q.recognise(ctx, r, f); len(faults) > 0 {
			return faults, true
		}
	}
	return q.unexplained(ctx, r)
}

// recognise classifies one exception of a failure's chain, and checks the cause against the machine.
// It returns nothing when the exception has no known form, or the machine does not bear the cause out.
func (q *inquiry) recognise(ctx context.Context, r python.Result, f *python.Failure) []fault {
	if f.Type == python.Crashed {
		return []fault{q.crash(ctx, r, f)}
	}
	known := cause.Context{Python: q.site.Version}
	if hasSalt(q.facts) {
		known.Pairs = salt.KnownPairs(q.version)
	}
	c := cause.Of(f.Exception(q.host, r.Module), known)
	described, _ := c.Describe(q.user(r), q.pythonName())
	described.Evidence = r.Failure.Traceback(q.host)
	switch {
	case c.Kind == cause.KnownBadPair && q.site.Has(c.Pair.Module):
		found := q.conflict(ctx, c.Pair, Error)
		found.Evidence = append(described.Evidence, found.Evidence...)
		return []fault{found}
	case c.Kind == cause.RemovedFromPython:
		return []fault{q.bringBack(ctx, c.Removal, q.user(r)).onto(described)}
	case c.Kind == cause.Python2Module && !q.recorded(c.Module):
		return []fault{{Finding: described}}
	case c.Kind == cause.UnbuiltModule && remedy.SplitOff(q.target, c.Module) == "":
		return []fault{q.unbuiltModule(ctx, c, described)}
	case c.FromLinker():
		return []fault{q.linkerFault(ctx, r, c, described)}
	case c.Kind == cause.AbsentProject:
		return q.missing(ctx, r, q.moduleOf(c.Project))
	case c.LacksModule():
		return q.missing(ctx, r, c.Module)
	case c.Module != "" && !q.site.Has(c.Package()) && !slices.Contains(q.site.Builtin, c.Module):
		// An empty folder imports, and then has nothing in it.
		return q.missing(ctx, r, c.Module)
	case c.Module != "" && q.recorded(c.Lacking()) && !q.site.Has(c.Lacking()):
		return q.missing(ctx, r, c.Lacking())
	}
	return nil
}

// culprit returns the package of the last frame outside the standard library.
// The name in the exception misleads: an old urllib3 fails naming collections.
func (q *inquiry) culprit(r python.Result) (python.Copy, bool) {
	for _, file := range r.Failure.Files() {
		if c, ok := q.site.Holder(file); ok && q.site.Place(c.Dir) != python.Stdlib {
			return c, true
		}
	}
	if len(r.Failure.Frames) > 1 {
		return python.Copy{}, false
	}
	return q.site.Find(python.Top(r.Module))
}

// label names a copy with its version.
func (q *inquiry) label(c python.Copy) string {
	return strings.TrimSpace(c.Module + " " + q.site.VersionOf(c))
}

// user names the code that an import failed in: a library, or else the program.
func (q *inquiry) user(r python.Result) string {
	if c, ok := q.culprit(r); ok && c.Module != q.module && q.site.Place(c.Dir) != python.Stdlib {
		return c.Module
	}
	return q.name()
}

// unexplained blames a package for an exception of no known form.
func (q *inquiry) unexplained(ctx context.Context, r python.Result) (faults []fault, certain bool) {
	f := Finding{Kind: IncompatibleDependency, Severity: Error, Subject: r.Module, Evidence: r.Failure.Traceback(q.host)}
	blamed, found := q.culprit(r)
	module := r.Failure.Incomplete()
	if lacking, ok := q.site.Find(python.Top(cmp.Or(module, r.Failure.Missing()))); ok && q.site.Place(lacking.Dir) != python.Stdlib && lacking != blamed {
		return []fault{q.wrongVersion(ctx, f, lacking, blamed)}, lacking.Module != q.module
	}
	if !found {
		f.Summary = fmt.Sprintf("%s cannot import %s: %s", q.name(), r.Module, r.Failure)
		f.Advice = "The traceback shows where it fails."
		return []fault{{Finding: f}}, false
	}
	f.Subject = blamed.Module
	f.Summary = fmt.Sprintf("%s in %s fails on import: %s", q.label(blamed), blamed.Dir, r.Failure)
	if r.Failure.Type == "SystemExit" {
		f.Kind, f.Advice = Configuration, "It stops itself on purpose, and its message says why."
		return []fault{{Finding: f}}, false
	}
	if blamed.Module == q.module && !salt.SupportsPython(q.version, q.site.Version) {
		oldest, newest := salt.Pythons(q.version)
		f.Advice = fmt.Sprintf("Salt %s was made for Python %s to %s, and runs on %s. A onedir brings a Python that fits.", q.version, oldest, newest, q.site.Version)
		f.Commands = []string{installOnedir}
		return []fault{{Finding: f}}, false
	}
	f.Advice = "Either its files were changed, or it was not made for this Python or for the libraries beside it. "
	// A library's own failure is no effect of another's absence, but for a NameError.
	return []fault{q.restore(ctx, blamed).onto(f)}, blamed.Module != q.module && r.Failure.Type != "NameError"
}

// wrongVersion is a library that lacks something which another package imports from it.
func (q *inquiry) wrongVersion(ctx context.Context, f Finding, lacking, user python.Copy) fault {
	f.Subject = lacking.Module
	who, version := cmp.Or(user.Module, q.name()), q.site.VersionOf(lacking)
	f.Summary = fmt.Sprintf("%s in %s lacks what %s imports from it", q.label(lacking), lacking.Dir, who)
	lib := q.library(lacking.Module)
	if dist, ok := q.site.DistOf(user.Module, user.Dir); ok && user.Module != "" {
		for _, r := range q.site.Requires(dist) {
			if python.Normalize(r.Name) == python.Normalize(lib.Project) && r.Refuses(version) {
				f.Summary = fmt.Sprintf("%s needs %s%s, and finds %s in %s", who, r.Name, r.Specifier, version, lacking.Dir)
				return q.resolve(ctx, cause.Pair{Module: lacking.Module, Project: r.Name, Good: r.Specifier}).onto(f)
			}
		}
	}
	f.Advice = fmt.Sprintf("Either %s is too old or too new for %s, or its files were changed. ", lacking.Module, who)
	return q.restore(ctx, lacking).onto(f)
}
