package pycheck

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/saltup/saltup/doctor/internal/check"
	"github.com/saltup/saltup/finding"
	"github.com/saltup/saltup/internal/plan"
	"github.com/saltup/saltup/internal/python"
	"github.com/saltup/saltup/internal/remedy"
	"github.com/saltup/saltup/internal/text"
)

// This file finds files that a full disk, a power cut or a careless command has cut or deleted. Importing does not find
// them all, because a program loads many of its files only when it comes to use them.
//
// Comparing each file's size with its record is cheap enough for every run. A file of another size may hold the user's
// patch, so it counts as damaged only when something more shows that.

const (
	// maxChangedFiles is how many files of the wrong size are examined. One repair mends all the files of a library.
	maxChangedFiles = 200
	// shownDamage is how many damaged files one finding lists.
	shownDamage = 8
	// deleted is the size of a file that is not there.
	deleted = -1
)

// suspect is a file whose size is not the one on record.
type suspect struct {
	path           string
	size, recorded int64
}

// damage is what is wrong with one file.
type damage struct {
	suspect
	// how ends a sentence that begins with the file's path.
	how      string
	severity finding.Severity
}

// damagedFiles reports, for each library, the files that are cut or deleted.
func (d *ImportDiagnosis) damagedFiles(ctx context.Context) (issues []check.Issue) {
	suspects := d.probed.suspects(ctx)
	var compiles []python.Task
	for _, s := range suspects {
		if s.size > 0 && isSource(s.path) {
			compiles = append(compiles, python.Compile(s.path))
		}
	}
	syntaxErrors := map[python.Task]*python.Failure{}
	for _, result := range d.Run(ctx, compiles...) {
		if result.Failure.IsBadSource() {
			syntaxErrors[result.Task] = result.Failure
		}
	}
	byLibrary := map[python.Copy][]damage{}
	for _, s := range suspects {
		if found := d.judge(s, syntaxErrors[python.Compile(s.path)]); found.how != "" {
			holder, _ := d.site.Holder(s.path)
			byLibrary[holder] = append(byLibrary[holder], found)
		}
	}
	for _, holder := range slices.SortedFunc(maps.Keys(byLibrary), func(a, b python.Copy) int { return cmp.Compare(a.Path, b.Path) }) {
		issues = append(issues, d.damagedLibrary(holder, byLibrary[holder]))
	}
	return issues
}

// judge says how a file is damaged. The result has no text for one that may only have been edited.
func (d *ImportDiagnosis) judge(s suspect, syntaxError *python.Failure) damage {
	found := damage{suspect: s, severity: finding.Error}
	cut := fmt.Sprintf("is cut short: it has %d of its %d bytes", s.size, s.recorded)
	// Few patches take away more than a quarter of a file.
	muchShorter := s.size < s.recorded*3/4
	switch {
	case s.size == deleted:
		found.how = "was deleted"
	case s.size == 0:
		found.how = "is empty"
	case syntaxError != nil && s.size < s.recorded:
		found.how = cut
	case syntaxError != nil:
		found.how = "was changed, and no longer compiles: " + syntaxError.String()
	case muchShorter && (!isSource(s.path) || !strings.HasSuffix(d.host.ReadText(s.path), "\n")):
		found.how = cut
	case muchShorter:
		found.how, found.severity = fmt.Sprintf("may be cut short: it has %d of its %d bytes", s.size, s.recorded), finding.Warning
	}
	return found
}

func (d *ImportDiagnosis) damagedLibrary(holder python.Copy, files []damage) check.Issue {
	slices.SortStableFunc(files, func(a, b damage) int { return a.severity.Compare(b.severity) })
	worst := files[0]
	f := finding.Finding{
		Kind: finding.IncompatibleDependency, Severity: worst.severity, Subject: cmp.Or(holder.Module, worst.path),
		Summary: fmt.Sprintf("%s's install is damaged: %s %s", d.probed.Name(), worst.path, worst.how),
		Advice:  "Whatever needs that file fails. A full disk or a power cut during an upgrade is the usual cause.",
	}
	if worst.size == deleted {
		f.Kind, f.Advice = finding.MissingModule, "Whatever needs that file fails."
	}
	for _, file := range files[:min(len(files), shownDamage)] {
		f.Evidence = append(f.Evidence, file.path+" "+file.how)
	}
	if more := len(files) - shownDamage; more > 0 {
		f.Evidence = append(f.Evidence, "and "+text.Count(more, "more file"))
	}
	restore := d.probed.reinstallPython()
	if holder.Module != "" && d.site.Place(holder.Dir) != python.Stdlib {
		restore = d.reinstallCopy(holder)
	}
	if worst.severity != finding.Error {
		f.Advice, restore = "It still compiles, so it may be an edit of yours. If it is not, mend it.", restore.LeftToUser()
	}
	return d.probed.WithRemedy(f, restore)
}

// suspects returns the files of the program, and of a tree that saltup made, that do not have their recorded size.
func (p *ProbedProgram) suspects(ctx context.Context) []suspect {
	found := map[string]suspect{}
	if p.Target.Live.MadeBySaltup {
		for _, s := range p.program.changedInTree() {
			found[s.path] = s
		}
	}
	if own, ok := p.Site.Find(p.Module); ok {
		dist, _ := p.Site.DistOf(p.Module, own.Dir)
		for _, file := range p.Site.Record(dist) {
			s, changed := p.program.compare(file.Path, file.Size)
			// Packagers strip compiled modules and leave out tests, after pip has written the record.
			if changed && isSource(s.path) && python.Within(s.path, own.Path) && !isTest(strings.TrimPrefix(s.path, own.Path)) {
				found[s.path] = cmp.Or(found[s.path], s)
			}
		}
	}
	var suspects []suspect
	records := &check.Memo[[]python.RecordedFile]{}
	for _, path := range slices.Sorted(maps.Keys(found)) {
		if s := found[path]; len(suspects) < maxChangedFiles && p.shouldBeAsRecorded(ctx, s, records) {
			suspects = append(suspects, s)
		}
	}
	return suspects
}

// shouldBeAsRecorded is false where the tool that looks after a file has changed it or left it out. records has
// the RECORD of each library that was asked about before.
func (p *ProbedProgram) shouldBeAsRecorded(ctx context.Context, s suspect, records *check.Memo[[]python.RecordedFile]) bool {
	holder, held := p.Site.Holder(s.path)
	if s.size == deleted && (!held || holder.Module != p.Module) {
		// pip deletes the files of a library as it replaces it. A library that is needed and gone fails to import.
		return false
	}
	record := records.Get(holder.Path, func() []python.RecordedFile {
		dist, _ := p.Site.DistOf(holder.Module, holder.Dir)
		return p.Site.Record(dist)
	})
	i := slices.IndexFunc(record, func(file python.RecordedFile) bool { return file.Path == s.path })
	if s.size != deleted {
		// pip may have put in another release since saltup made its record.
		return i < 0 || record[i].Size != s.size
	}
	if p.Target.Live.MadeBySaltup || p.Target.Owner == remedy.Venv || p.Target.Owner == remedy.Pip {
		return i >= 0 || len(record) == 0
	}
	_, packaged := p.program.Machine.PackageOf(ctx, s.path)
	return packaged
}

// changedInTree compares the code in the tree that saltup made with saltup's record of it.
func (prog *Program) changedInTree() []suspect {
	return prog.treeChanges.Get("", func() (changes []suspect) {
		if prog.Profile.MadeBySaltup == "" {
			return nil
		}
		tree := prog.Profile.MadeBySaltup
		for name, size := range plan.RecordedSizes(prog.host, tree) {
			if isSource(name) || filepath.Ext(name) == ".so" {
				if s, changed := prog.compare(filepath.Join(tree, name), size); changed {
					changes = append(changes, s)
				}
			}
		}
		return changes
	})
}

// compare reports whether a file is deleted, or has another size than a recorded one.
func (prog *Program) compare(path string, recorded int64) (suspect, bool) {
	info, err := prog.host.Stat(path)
	if err != nil {
		return suspect{path, deleted, recorded}, errors.Is(err, fs.ErrNotExist)
	}
	return suspect{path, info.Size(), recorded}, recorded != python.UnknownSize && info.Size() != recorded
}

func isSource(path string) bool { return filepath.Ext(path) == ".py" }

func isTest(path string) bool {
	return strings.Contains(path, "/test/") || strings.Contains(path, "/tests/")
}
