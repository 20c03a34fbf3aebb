package doctor

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/saltup/saltup/internal/python"
	"github.com/saltup/saltup/internal/remedy"
	"github.com/saltup/saltup/internal/salt"
)

var (
	cannotImport   = regexp.MustCompile(`^cannot import name '?(\w+)'? from '([\w.]+)'`)
	noAttribute    = regexp.MustCompile(`^module '([\w.]+)' has no attribute '(\w+)'`)
	noDistribution = regexp.MustCompile(`^(?:No package metadata was found for |The ')?([A-Za-z0-9][\w.-]*)`)
	importedName   = regexp.MustCompile(`^(?:from|import)\s+([\w.]+)`)
)

// member returns the module and the name in it that a failure says is lacking.
func member(f *python.Failure) (module, name string) {
	if m := cannotImport.FindStringSubmatch(f.Message); m != nil {
		return m[2], m[1]
	}
	if m := noAttribute.FindStringSubmatch(f.Message); m != nil {
		return m[1], m[2]
	}
	return "", ""
}

// cause says why an import failed. It is not certain when all that it knows is
// where the exception was raised.
func (q *inquiry) cause(ctx context.Context, r python.Result) (faults []fault, certain bool) {
	if r.Failure.Type == python.Crashed || r.Failure.Type == python.Exited {
		q.crashes = append(q.crashes, fmt.Errorf("importing %s: %s", r.Module, r.Failure))
	}
	if denied, ok := q.denied(r); ok {
		return []fault{denied}, true
	}
	if conflict, ok := salt.ConflictIn(strings.Join(r.Failure.Traceback(q.host), "\n")); ok && q.site.Has(conflict.Module) {
		found := q.conflict(ctx, conflict, Error)
		found.Evidence = append(r.Failure.Traceback(q.host), found.Evidence...)
		return []fault{found}, true
	}
	// A program may wrap the exception that tells in one of its own.
	for _, f := range r.Failure.Chain() {
		if faults := q.recognise(ctx, r, f); len(faults) > 0 {
			return faults, true
		}
	}
	return q.unexplained(ctx, r)
}

func (q *inquiry) recognise(ctx context.Context, r python.Result, f *python.Failure) []fault {
	missing := q.missingName(r, f)
	module, name := member(f)
	if removal, ok := q.removed(cmp.Or(missing, module+"."+name)); ok {
		return []fault{q.stdlibRemoved(ctx, r, removal)}
	}
	switch {
	case isNative(f):
		return []fault{q.native(ctx, r, f)}
	case missing != "":
		return q.missing(ctx, r, missing)
	case module != "" && !q.site.Has(python.Top(module)) && !slices.Contains(q.site.Builtin, module):
		// An empty folder imports, and then has nothing in it.
		return q.missing(ctx, r, module)
	case module != "" && q.recorded(module+"."+name) && !q.site.Has(module+"."+name):
		return q.missing(ctx, r, module+"."+name)
	case f.Type == "PackageNotFoundError" || f.Type == "DistributionNotFound":
		if m := noDistribution.FindStringSubmatch(f.Message); m != nil {
			return q.missing(ctx, r, q.moduleOf(m[1]))
		}
	}
	return nil
}

// missingName returns the whole name of the module that was not found, where the
// exception gives a part: Python 3 stops at the first that is absent, and
// Python 2 starts there.
func (q *inquiry) missingName(r python.Result, f *python.Failure) string {
	missing, written := f.Missing(), r.Module
	if missing == "" {
		return ""
	}
	if len(f.Frames) > 0 {
		if m := importedName.FindStringSubmatch(f.Frames[len(f.Frames)-1].Source(q.host)); m != nil {
			written = m[1]
		}
	}
	if strings.HasPrefix(written, missing+".") || (strings.HasSuffix(written, "."+missing) && written[0] != '.') {
		return written
	}
	return missing
}

// removed tells whether a name is gone from this Python's standard library.
func (q *inquiry) removed(name string) (remedy.Removal, bool) {
	return remedy.Removed(name, q.site.Version)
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

func (q *inquiry) stdlibRemoved(ctx context.Context, r python.Result, removal remedy.Removal) fault {
	user := q.name()
	if c, ok := q.culprit(r); ok && c.Module != q.module && q.site.Place(c.Dir) != python.Stdlib {
		user = c.Module
	}
	return q.bringBack(ctx, removal, user).onto(Finding{
		Kind: StdlibRemoved, Severity: Error, Subject: removal.Name,
		Summary:  fmt.Sprintf("%s needs %s, which Python %s removed, and runs on %s", user, removal.Name, removal.In, q.pythonName()),
		Evidence: r.Failure.Traceback(q.host),
	})
}

// unexplained blames a package for an exception of no known form.
func (q *inquiry) unexplained(ctx context.Context, r python.Result) (faults []fault, certain bool) {
	f := Finding{Kind: IncompatibleDependency, Severity: Error, Subject: r.Module, Evidence: r.Failure.Traceback(q.host)}
	blamed, found := q.culprit(r)
	module, _ := member(r.Failure)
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
				return q.resolve(ctx, salt.Conflict{Module: lacking.Module, Project: r.Name, Good: r.Specifier}).onto(f)
			}
		}
	}
	f.Advice = fmt.Sprintf("Either %s is too old or too new for %s, or its files were changed. ", lacking.Module, who)
	return q.restore(ctx, lacking).onto(f)
}
