package pycheck

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/saltup/saltup/doctor/internal/check"
	"github.com/saltup/saltup/finding"
	"github.com/saltup/saltup/internal/linker"
	"github.com/saltup/saltup/internal/python"
	"github.com/saltup/saltup/internal/record"
	"github.com/saltup/saltup/internal/remedy"
	"github.com/saltup/saltup/internal/text"
)

// This file judges the files that are not as their records have them. Importing does not find all the damage that a
// full disk, a power cut or a careless command does, because a program loads many of its files only when it uses them.
//
// A file that differs may hold the user's patch, so it counts as damaged only when something more shows that.

const (
	// maxChangedFiles is how many changed files of one library are examined. One repair mends them all.
	maxChangedFiles = 50
	// shownDamage is how many damaged files one finding lists.
	shownDamage = 8
)

// damage is what is wrong with one file.
type damage struct {
	suspect
	// how ends a sentence that begins with the file's path.
	how      string
	severity finding.Severity
}

// library is what one repair restores: a copy of a module, or else a package of the system.
type library struct {
	holder python.Copy
	pkg    string
}

// findDamage reports, for each library, the files that are cut, overwritten or deleted. failed are the imports that failed.
func (d *ImportDiagnosis) findDamage(ctx context.Context, failed []python.Result) {
	d.scan = d.probed.scanProgram(ctx, len(failed) > 0)
	suspects := d.suspectsByLibrary(ctx, failed)
	var compiles []python.Task
	for _, files := range suspects {
		for _, s := range files {
			if s.size > 0 && isSource(s.Path) {
				compiles = append(compiles, python.Compile(s.Path))
			}
		}
	}
	syntaxErrors := map[python.Task]*python.Failure{}
	for _, result := range d.Run(ctx, compiles...) {
		if result.Failure.IsBadSource() {
			syntaxErrors[result.Task] = result.Failure
		}
	}
	byPath := func(a, b library) int {
		return cmp.Or(cmp.Compare(a.holder.Path, b.holder.Path), cmp.Compare(a.pkg, b.pkg))
	}
	for _, lib := range slices.SortedFunc(maps.Keys(suspects), byPath) {
		var files []damage
		for _, s := range suspects[lib] {
			// One deleted file that is needed decides, and each costs a search of the library.
			known := s.size == deleted && len(files) > 0 && files[0].severity == finding.Error
			if known {
				files = append(files, damage{s, "was deleted", finding.Error})
			} else if found := d.judge(s, syntaxErrors[python.Compile(s.Path)], failed); found.how != "" {
				files = append(files, found)
			}
		}
		if len(files) > 0 {
			d.addDamage(d.damagedLibrary(lib, files), lib.holder.Module, files[0].Path, failed)
		}
	}
}

func (d *ImportDiagnosis) suspectsByLibrary(ctx context.Context, failed []python.Result) map[library][]suspect {
	suspects, seen := map[library][]suspect{}, map[string]bool{}
	for _, s := range slices.Concat(d.scan.changed, d.unrecordedSuspects(failed)) {
		lib := library{d.site.HolderByName(s.Path), s.pkg}
		if !seen[s.Path] && len(suspects[lib]) < maxChangedFiles && d.probed.shouldBeAsRecorded(ctx, s) {
			suspects[lib], seen[s.Path] = append(suspects[lib], s), true
		}
	}
	for _, files := range suspects {
		slices.SortFunc(files, func(a, b suspect) int { return cmp.Compare(a.Path, b.Path) })
	}
	return suspects
}

// unrecordedSuspects returns the files of NULs that the failed imports met. Python's own message blames their importer.
func (d *ImportDiagnosis) unrecordedSuspects(failed []python.Result) (found []suspect) {
	if !slices.ContainsFunc(failed, func(r python.Result) bool { return r.Failure.MetNULs() }) {
		return nil
	}
	for _, module := range d.probed.Outcome.FailedImports {
		// A copy that hides another is left to the search for those.
		if len(d.site.Copies(python.Top(module))) > 1 {
			continue
		}
		for _, file := range d.site.Sources(module) {
			if data, _ := d.host.ReadFile(file); slices.Contains(data, 0) {
				found = append(found, suspect{File: record.File{Path: file, Size: record.UnknownSize}, size: int64(len(data))})
			}
		}
	}
	return found
}

// judge says how a file is damaged. The result has no text for one that may only have been edited.
func (d *ImportDiagnosis) judge(s suspect, syntaxError *python.Failure, failed []python.Result) damage {
	found := damage{suspect: s, severity: finding.Error}
	breaksImport := slices.ContainsFunc(failed, func(r python.Result) bool { return d.failsOn(r, s.Path) })
	switch {
	case s.size == deleted:
		found.how = "was deleted"
		if !breaksImport && !d.isMissed(s.Path) {
			found.severity = finding.Warning
		}
	case s.size == 0:
		found.how = "is empty"
	case !isSource(s.Path):
		// Packagers strip compiled files after pip has recorded them, so only the file's own header shows a cut.
		if linker.IsCut(d.host, s.Path) {
			found.how = "is cut short or overwritten"
		}
	default:
		found.how, found.severity = d.judgeSource(s, syntaxError, breaksImport, len(failed) > 0)
	}
	return found
}

func (d *ImportDiagnosis) judgeSource(s suspect, syntaxError *python.Failure, breaksImport, failing bool) (string, finding.Severity) {
	data, _ := d.host.ReadFile(s.Path)
	was, endsMidLine := s.Size, !strings.HasSuffix(string(data), "\n")
	if was == record.UnknownSize {
		was = d.program.compiledSize(s.Path)
	}
	cut := fmt.Sprintf("cut short: it has %d of its %d bytes", s.size, was)
	// Few patches take away more than a quarter of a file.
	muchShorter := s.size < was*3/4
	switch {
	case slices.Contains(data, 0):
		return "is filled with NUL bytes, wholly or in part", finding.Error
	case syntaxError != nil && s.size < was:
		return "is " + cut, finding.Error
	case syntaxError != nil:
		return "was changed, and no longer compiles: " + syntaxError.String(), finding.Error
	case muchShorter && (endsMidLine || breaksImport || (failing && d.probed.Loaded(d.site.NameOf(s.Path)))):
		return "is " + cut, finding.Error
	case breaksImport:
		return "was changed, and an import now fails on it", finding.Error
	case muchShorter:
		return "may be " + cut, finding.Warning
	}
	return "", ""
}

// failsOn reports whether an import failed in a file's own code, or for want of that file or of a name in it.
func (d *ImportDiagnosis) failsOn(r python.Result, file string) bool {
	module := d.site.NameOf(file)
	return slices.ContainsFunc(r.Failure.Chain(), func(f *python.Failure) bool {
		if lacking := f.Lacking(); lacking != "" && module != "" {
			return lacking == module || f.Incomplete() == module || strings.HasPrefix(module, lacking+".")
		}
		files := f.Files()
		return f.Bytecode == "" && f.Type != python.Crashed && len(files) > 0 && files[0] == file && f.Missing() == ""
	})
}

// isMissed reports whether something may need a deleted file. A user may have deleted a library's plug-in on purpose.
func (d *ImportDiagnosis) isMissed(path string) bool {
	holder, name := d.site.HolderByName(path), python.Top(filepath.Base(path))
	return !isSource(path) || name == "__init__" || holder.Module == "" || holder.Module == d.probed.Module || holder.Path == path ||
		!d.host.Exists(holder.Path) || d.site.Mentions(name, append([]string{holder.Path}, d.probed.Code...)...)
}

func (d *ImportDiagnosis) damagedLibrary(lib library, files []damage) check.Issue {
	slices.SortStableFunc(files, func(a, b damage) int { return a.severity.Compare(b.severity) })
	worst, holder := files[0], lib.holder
	f := finding.Finding{
		Kind: finding.IncompatibleDependency, Severity: worst.severity, Subject: cmp.Or(holder.Module, worst.Path),
		Summary: fmt.Sprintf("%s's install is damaged: %s %s", d.probed.Name(), worst.Path, worst.how),
		Advice:  "Whatever needs that file fails. A full disk or a power cut during an upgrade is the usual cause.",
	}
	switch {
	case !isSource(worst.Path) && (worst.size != deleted || linker.IsLibrary(worst.Path)):
		f.Kind = finding.NativeLibrary
	case worst.size == deleted:
		f.Kind, f.Advice = finding.MissingModule, "Whatever needs that file fails."
		if holder.Module != "" && !d.host.Exists(holder.Path) {
			f.Summary = fmt.Sprintf("%s's install is damaged: the files of %s were deleted from %s",
				d.probed.Name(), holder.Module, holder.Dir)
		}
	}
	if linker.IsLibrary(worst.Path) && holder.Module == "" {
		f = d.probed.damagedSharedLibrary(worst.Path, worst.size == deleted)
	}
	for _, file := range files[:min(len(files), shownDamage)] {
		f.Evidence = append(f.Evidence, file.Path+" "+file.how)
	}
	if more := len(files) - shownDamage; more > 0 {
		f.Evidence = append(f.Evidence, "and at least "+text.Count(more, "more file"))
	}
	var restore remedy.Remedy
	switch {
	case lib.pkg != "":
		f.Evidence = append(f.Evidence, "The package "+lib.pkg+" has it on record.")
		restore = remedy.ReinstallPackage(d.probed.Target, lib.pkg)
	case holder.Module != "" && d.site.Place(holder.Dir) != python.Stdlib:
		restore = d.reinstallCopy(holder)
	default:
		restore = d.probed.reinstallPython()
	}
	if worst.severity != finding.Error {
		f.Advice, restore = "Nothing fails for it yet, so it may be your own change. If it is not, mend it.", restore.LeftToUser()
	}
	return d.probed.WithRemedy(f, restore)
}

// addDamage records the damage of a module, with the traceback of an import that failed on its file. The failures in a
// damaged module then need no explanation of their own.
func (d *ImportDiagnosis) addDamage(issue check.Issue, module, file string, failed []python.Result) {
	if i := slices.IndexFunc(failed, func(r python.Result) bool { return d.failsOn(r, file) }); i >= 0 {
		issue.Evidence = append(issue.Evidence, failed[i].Failure.Traceback(d.host)...)
	}
	if issue.Severity == finding.Error {
		d.damaged = append(d.damaged, module)
		d.compiledDamage = d.compiledDamage || issue.Kind == finding.NativeLibrary
	}
	d.add(issue)
}

// dueToDamage reports whether damage that is reported already accounts for a failed import.
func (d *ImportDiagnosis) dueToDamage(r python.Result) bool {
	return len(d.damaged) > 0 && slices.ContainsFunc(r.Failure.Chain(), func(f *python.Failure) bool {
		module := python.Top(f.Lacking())
		if files := f.Files(); module == "" && len(files) > 0 {
			module = d.site.HolderByName(files[0]).Module
		}
		return (module != "" && slices.Contains(d.damaged, module)) || f.MetNULs() || (d.compiledDamage && f.IsNative())
	})
}
