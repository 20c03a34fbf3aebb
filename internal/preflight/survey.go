package preflight

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/saltup/saltup/finding"
	"github.com/saltup/saltup/internal/preflight/uses"
	"github.com/saltup/saltup/internal/saltconf"
	"github.com/saltup/saltup/internal/text"
)

// survey is what the files hold. It keeps eight bytes for each use and no file's text, so that a large tree fits in memory.
type survey struct {
	machine *machine
	// files are the paths of those that were read. stateFiles counts the SLS files among them.
	files      []string
	stateFiles int
	// places has each distinct use, with its Line left zero.
	places   map[uses.Use]*[]place
	useCount int
	computed []place
	unread   []*saltconf.Error
	provided provided
	// minions are those of the master on this machine.
	minions []minion
	// visited has the real paths of the folders and the named files that were read.
	visited map[string]bool
}

// place is a line in one of a survey's files.
type place struct{ file, line int32 }

func newSurvey(m *machine) *survey {
	s := &survey{machine: m, places: map[uses.Use]*[]place{}, visited: map[string]bool{}, provided: newProvided(m.host)}
	s.provided.addExtensions(m.salt.sites)
	s.provided.addConfigured(m)
	return s
}

// record adds what one file holds.
func (s *survey) record(path string, found uses.Found) {
	file := int32(len(s.files))
	s.files = append(s.files, path)
	for _, use := range found.Uses {
		at := place{file, int32(use.Line)}
		use.Line = 0
		if s.places[use] == nil {
			// The use's strings are parts of the file's text, and would keep all of it in memory.
			key := uses.Use{Loader: strings.Clone(use.Loader), Name: strings.Clone(use.Name)}
			key.Function, key.Via = strings.Clone(use.Function), strings.Clone(use.Via)
			s.places[key] = new([]place)
		}
		*s.places[use] = append(*s.places[use], at)
		s.useCount++
	}
	for _, line := range found.Computed {
		s.computed = append(s.computed, place{file, int32(line)})
	}
	if found.Unread > 0 {
		s.cannotRead(saltconf.Position{Path: path, Line: found.Unread}, errors.New(found.Reason))
	}
}

func (s *survey) cannotRead(at saltconf.Position, err error) {
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathError.Err
	}
	s.unread = append(s.unread, &saltconf.Error{Position: at, Err: err})
}

// evidence returns "FILE:LINE: use" for each place of the uses, in the order in which the files were read.
func (s *survey) evidence(matching []uses.Use) []string {
	type row struct {
		place
		use string
	}
	var rows []row
	for _, use := range matching {
		spelled := use.String()
		for _, at := range *s.places[use] {
			rows = append(rows, row{at, spelled})
		}
	}
	slices.SortFunc(rows, func(a, b row) int {
		return cmp.Or(cmp.Compare(a.file, b.file), cmp.Compare(a.line, b.line), strings.Compare(a.use, b.use))
	})
	var lines []string
	for _, r := range slices.Compact(rows) {
		lines = append(lines, s.where(r.place)+": "+r.use)
	}
	return lines
}

func (s *survey) where(at place) string { return fileLine(s.files[at.file], int(at.line)) }

func fileLine(path string, line int) string {
	if line == 0 {
		return path
	}
	return fmt.Sprintf("%s:%d", path, line)
}

// usesOf returns the distinct uses of one module.
func (s *survey) usesOf(loader, name string) []uses.Use {
	var matching []uses.Use
	for use := range s.places {
		if use.Loader == loader && use.Name == name {
			matching = append(matching, use)
		}
	}
	return matching
}

func isDenied(err error) bool { return errors.Is(err, fs.ErrPermission) }

const unreadSummary = " could not be read, so what it holds was not judged"

func (s *survey) unreadFiles() []finding.Finding {
	var findings []finding.Finding
	for _, unread := range s.unread {
		f := finding.Finding{
			Kind: finding.Configuration, Severity: finding.Warning, Subject: unread.Path,
			Summary:  unread.Path + unreadSummary,
			Evidence: []string{fileLine(unread.Path, unread.Line) + ": " + unread.Err.Error()},
			Advice:   "The other files were judged. Mend this one, or look through it yourself.",
		}
		if isDenied(unread) {
			f.Kind, f.Advice = finding.Permissions, "The other files were judged. Run preflight as a user who can read this one."
		}
		findings = append(findings, f)
	}
	return findings
}

func (s *survey) computedUses() []finding.Finding {
	if len(s.computed) == 0 {
		return nil
	}
	f := finding.Finding{
		Kind: finding.Configuration, Severity: finding.Info, Subject: "computed",
		Summary: fmt.Sprintf("%s could not be judged: the module's name is computed", text.Count(len(s.computed), "use")),
		Advice: "saltup never renders a template. Look at these lines yourself, or give preflight the output of " +
			"`salt-call state.show_highstate --out=json`, which has the states as they are rendered.",
	}
	for _, at := range slices.Compact(slices.Clone(s.computed)) {
		f.Evidence = append(f.Evidence, s.where(at))
	}
	return []finding.Finding{f}
}

func (s *survey) noStates() []finding.Finding {
	return []finding.Finding{{
		Kind: finding.Configuration, Severity: finding.Info, Subject: "states",
		Summary: "No SLS file was found, so no state was judged",
		Advice: "Run preflight on the master, or give it a checkout of your states with --states. A minion " +
			"has only those that it has cached.",
	}}
}
