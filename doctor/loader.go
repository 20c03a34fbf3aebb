package doctor

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/saltup/saltup/internal/python"
	"github.com/saltup/saltup/internal/remedy"
	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/text"
)

// checkFeatures asks why the modules that the configuration or the user needs did not load.
func checkFeatures(ctx context.Context, f *facts) ([]fault, error) {
	e := f.main(ctx)
	if !e.started() {
		return nil, whyNotStarted(e.err)
	}
	var faults []fault
	var unanswered error
	for _, wanted := range e.features() {
		q := e.inquire()
		q.optional = true
		found := q.feature(ctx, wanted)
		if faults = append(faults, found...); q.err != nil {
			return faults, q.err
		}
		if len(found)+len(wanted.Modules) == 0 && e.moduleFile(wanted.asked) == "" {
			unanswered = skip("only Salt knows which module is behind " + wanted.asked + " here: ask it with `salt-call --local sys.list_functions " + wanted.asked + "`")
		}
	}
	return faults, unanswered
}

func (q *inquiry) feature(ctx context.Context, wanted feature) []fault {
	f := Finding{Kind: OptionalDependency, Severity: Error, Subject: wanted.Name, Evidence: []string{"Needed because of " + wanted.why}}
	if found, left := q.extension(ctx, f, wanted); left {
		return found
	}
	failed := q.run(ctx, python.Imports(wanted.Modules...)...)
	usable := len(failed) < len(wanted.Modules)
	if usable && !wanted.named {
		return nil
	}
	reason, answered := q.askLoader(ctx, wanted)
	switch {
	case answered && reason == nil && wanted.named, !answered && len(failed) == 0, !answered && usable:
		return nil
	case reason != nil:
		f.Evidence = append(append([]string{"Salt's loader says: " + cmp.Or(reason.String(), "__virtual__ returned False")}, reason.Traceback(q.host)[1:]...), f.Evidence...)
	}
	if usable || len(failed) == 0 {
		if reason.Missing() == "" {
			f.Summary = fmt.Sprintf("Salt's %s module does not load: %s", wanted.Name, cmp.Or(reason.String(), "it gives no reason"))
			f.Advice = "Salt logs this only at trace level. The module wants a program, a library or a setting that this machine lacks."
			return []fault{{Finding: f}}
		}
		failed = []python.Result{{Module: reason.Missing(), Failure: reason, Task: python.Import(reason.Missing())}}
	}
	return q.libraryOf(ctx, f, wanted, failed)
}

// libraryOf explains why none of a feature's libraries imports.
func (q *inquiry) libraryOf(ctx context.Context, f Finding, wanted feature, failed []python.Result) []fault {
	// One that is installed and broken says more than one that is absent.
	i := slices.IndexFunc(failed, func(r python.Result) bool { return q.site.Has(r.Module) || len(q.site.Stranded(r.Module)) > 0 })
	if i < 0 {
		i = max(0, slices.IndexFunc(failed, func(r python.Result) bool { return q.obtain(ctx, q.library(r.Module)).repair.possible() }))
	}
	q.explain(ctx, failed[i:i+1])
	faults := q.conclude()
	for j := range faults {
		found := &faults[j]
		if found.Severity != Error {
			continue
		}
		found.Evidence = append(slices.Clone(f.Evidence), found.Evidence...)
		found.Advice = fmt.Sprintf("Salt says only that %s is not available. %s", wanted.Name, found.Advice)
		if found.Kind == MissingModule && found.Subject == python.Top(failed[i].Module) {
			var projects []string
			for _, r := range failed {
				projects = append(projects, remedy.ByModule(r.Module).Project)
			}
			found.Kind, found.Subject = OptionalDependency, wanted.Name
			found.Summary = fmt.Sprintf("Salt's %s support needs %s, which is not installed for %s", wanted.Name, text.List(projects, "or"), q.pythonName())
		}
	}
	return faults
}

// extension is for a module that is no longer a part of Salt.
func (q *inquiry) extension(ctx context.Context, f Finding, wanted feature) ([]fault, bool) {
	removed, left := salt.Removed(q.version, wanted.loader, wanted.asked)
	project := removed.PublishedExtension()
	if own, ok := q.site.Find("salt"); !left || !ok || len(q.host.Glob(filepath.Join(own.Path, "*", wanted.asked+".py"))) > 0 || q.moduleFile(wanted.asked, wanted.Files...) != "" {
		return nil, false
	}
	if slices.ContainsFunc(q.site.Dists(), func(d python.Dist) bool {
		name := python.Normalize(d.Name)
		return name == project || (strings.HasPrefix(name, "saltext-") && strings.Contains(name, wanted.Name))
	}) {
		return nil, false
	}
	f.Summary = fmt.Sprintf("Salt %s has no %s module: it takes an extension, and a library alone does not help", q.version, wanted.asked)
	f.Advice = "Salt 3008 moved its community modules into extensions. " + removed.Renaming()
	if project == "" {
		return []fault{cure{advice: "None on PyPI is known to hold this one: copy it from Salt 3006 into _" + removed.Loader + "."}.onto(f)}, true
	}
	// Whether the extension is on PyPI under that name is not confirmed, so it stays advice.
	c := q.obtain(ctx, remedy.Library{Module: "saltext", Project: project, Known: true})
	c.repair = repair{}
	if len(c.commands) == 0 {
		f.Advice += "This one is " + project + ". "
	}
	return []fault{c.onto(f)}, true
}

// askLoader returns the reason that Salt's loader keeps to itself, or nil for a
// module that loads. A Salt that is too broken to ask does not answer.
func (q *inquiry) askLoader(ctx context.Context, wanted feature) (reason *python.Failure, answered bool) {
	file := q.moduleFile(wanted.asked, wanted.Files...)
	if file == "" {
		return nil, false
	}
	family := cmp.Or(map[string]string{"debian": "Debian", "arch": "Arch", "freebsd": "FreeBSD", "rhel": "RedHat", "suse": "Suse", "alpine": "Alpine"}[q.platform.Family], "Linux")
	kernel := map[string]string{"linux": "Linux", "freebsd": "FreeBSD"}[q.platform.OS]
	failed := q.run(ctx, python.Grain("kernel", kernel), python.Grain("os", family), python.Grain("os_family", family), python.SaltModule(file))
	if len(failed) == 0 {
		return nil, q.err == nil
	}
	// A module that wants a grain which we did not make up has not answered either.
	if failed[0].Unasked || strings.Contains(failed[0].Failure.Message, "Exception raised when processing __virtual__") {
		return nil, false
	}
	return failed[0].Failure, true
}
