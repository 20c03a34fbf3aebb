// Package preflight says what another release of Salt will break on this machine or in a tree of states: the modules
// that it lacks, the defaults that it changes, and the minions that it shuts out. It only reads files.
package preflight

import (
	"context"
	"fmt"
	"slices"

	"github.com/saltup/saltup/detect"
	"github.com/saltup/saltup/finding"
	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/lists"
	"github.com/saltup/saltup/internal/text"
)

// Request says what to judge, and against which release.
type Request struct {
	Host     *host.Host
	Platform detect.Platform
	Target   Release
	// States are files and folders to read. When there are none, the machine's own roots and its cached states are read.
	States []string
	// Pip are the requirements that will be installed with the target. An extension among them counts as installed.
	Pip []string
}

// Report is the result of a preflight.
type Report struct {
	Coverage
	Checks []Check
	// Findings has errors first, then warnings.
	Findings []finding.Finding
}

// Coverage says what the findings rest on, and how much could not be judged.
type Coverage struct {
	// Target is the release or the line that was judged, and Installed is the release on this machine, if any.
	Target    string `json:"target"`
	Installed string `json:"installed,omitempty"`
	// Source is "table" for saltup's own table of modules, or "files" for the target's own files.
	Source string `json:"source"`
	// Files counts the files that were read, and Uses the places in them that name a module.
	Files int `json:"files"`
	Uses  int `json:"uses"`
	// Computed counts the uses whose module is known only after rendering, and so was not judged.
	Computed int `json:"computed"`
	// Pip are the extensions to install.
	Pip []string `json:"pip"`
}

// Check is one question that the preflight asked.
type Check struct {
	ID, Title, Detail string
	// Skipped is true when there was nothing to ask it of. Problem is true when it found an error or a warning.
	Skipped, Problem bool
}

// InputError is a request that cannot be met as it is written: a tree that does not exist, or an unknown version.
type InputError struct{ error }

func (e *InputError) Unwrap() error { return e.error }

func badInput(format string, args ...any) error { return &InputError{fmt.Errorf(format, args...)} }

// judge holds the facts from which the findings follow.
type judge struct {
	target Release
	*survey
}

// Run judges a request. A file that cannot be read is a finding, and no error.
func Run(ctx context.Context, req Request) (Report, error) {
	if err := CheckStates(req.Host, req.States); err != nil {
		return Report{}, err
	}
	m := readMachine(req.Host, req.Platform, findSalt(req.Host))
	s := newSurvey(m)
	s.provided.addRequirements(req.Pip)
	s.readConfiguration()
	if m.isMaster() {
		s.minions = s.readMinions()
	}
	trees := m.trees()
	if len(req.States) > 0 {
		trees = namedTrees(req.States)
	}
	if err := s.readTrees(ctx, trees); err != nil {
		return Report{}, err
	}
	return judge{req.Target, s}.report(), nil
}

func (j judge) report() Report {
	r := Report{Coverage: Coverage{
		Target: j.target.Name, Installed: j.machine.salt.version.String(), Source: j.target.source(),
		Files: len(j.files), Uses: j.useCount, Computed: len(j.computed),
	}}
	var lost []finding.Finding
	for _, loss := range j.losses() {
		lost = append(lost, loss.Finding)
		if loss.Pip != "" {
			r.Pip = lists.Union(r.Pip, loss.Pip)
		}
	}
	noSalt := j.machine.salt.prefix == ""
	noConfig := len(j.machine.master.Files)+len(j.machine.minion.Files) == 0
	target := "Salt " + j.target.Name

	r.add(Check{ID: "release", Title: "The modules of " + target + " are known", Detail: j.target.provenance()}, j.target.doubts()...)
	if j.stateFiles == 0 {
		r.add(Check{ID: "states", Title: "The states can be read", Skipped: true, Detail: "there is no SLS file"}, j.noStates()...)
	} else {
		r.add(Check{ID: "states", Title: "The states can be read", Detail: text.Count(j.stateFiles, "SLS file")})
	}
	r.add(Check{ID: "files", Title: "No file was left unread", Detail: text.Count(len(j.files), "file") + " read"}, j.unreadFiles()...)
	r.add(Check{
		ID: "modules", Title: target + " has every module in use",
		Detail: fmt.Sprintf("%s judged, %d computed", text.Count(j.useCount, "use"), len(j.computed)),
	}, slices.Concat(lost, j.removedImports(), j.computedUses())...)
	r.add(Check{ID: "defaults", Title: "No changed default or setting matters here"}, j.changedDefaults()...)
	r.add(skippedIf(noConfig && !j.machine.isMaster(), "Salt has no configuration here",
		"master", "Master and minions still accept each other"),
		slices.Concat(j.shutOutMinions(), j.newerMinions(), j.masterFirst())...)
	r.add(skippedIf(noSalt, "Salt is not installed here", "extras", "The extra libraries stay on Salt's Python"), j.strandedExtras()...)

	slices.SortStableFunc(r.Findings, func(a, b finding.Finding) int { return a.Severity.Compare(b.Severity) })
	return r
}

func (r *Report) add(c Check, findings ...finding.Finding) {
	c.Problem = slices.ContainsFunc(findings, func(f finding.Finding) bool { return f.Severity != finding.Info })
	r.Checks, r.Findings = append(r.Checks, c), append(r.Findings, findings...)
}

func skippedIf(skipped bool, reason, id, title string) Check {
	if skipped {
		return Check{ID: id, Title: title, Skipped: true, Detail: reason}
	}
	return Check{ID: id, Title: title}
}

// arrives reports whether the upgrade brings a change that began with a line. Where no Salt is installed,
// as in a state repository's CI, it is taken to do so.
func (j judge) arrives(line int) bool {
	return j.target.Version.Line >= line && j.machine.salt.version.Line < line
}
