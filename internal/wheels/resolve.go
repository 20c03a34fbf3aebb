package wheels

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/saltup/saltup/internal/lists"
	"github.com/saltup/saltup/internal/python"
	"github.com/saltup/saltup/internal/text"
)

const (
	// anyGlibc is above every real minor version of glibc.
	anyGlibc = 1000
	// maxRejections bounds a search, since each version that is tried may cost a download.
	maxRejections = 200
)

// Resolver chooses wheels from one index. It reads the metadata of each wheel once, however many targets it serves.
type Resolver struct {
	index    *Index
	download Downloader
	// known holds the metadata that has been read, by the wheel's URL.
	known map[string]Metadata
}

// Downloader puts a wheel on this machine, checked against its digest, and returns the file's path.
type Downloader func(context.Context, Wheel) (string, error)

// NewResolver returns a Resolver that calls download for a wheel whose metadata it cannot get otherwise.
func NewResolver(index *Index, download Downloader) *Resolver {
	return &Resolver{index: index, download: download, known: map[string]Metadata{}}
}

// Unsatisfiable is the error for requirements that no set of the index's wheels meets.
type Unsatisfiable struct {
	reason string
	// culprits are the projects of which another version might cure it.
	culprits []string
}

func (u *Unsatisfiable) Error() string { return text.Safe(u.reason) }

// Solution is what pip needs to install some requirements. Both lists are sorted by project.
type Solution struct {
	Wheels []Wheel
	// Kept are those of the target's installed distributions that the requirements need.
	Kept []Metadata
}

// Resolve returns a set of wheels with which pip can install the requirements on the target. It
// takes the newest versions that run with PortableGlibc, and wheels for a newer glibc only when it must.
func (r *Resolver) Resolve(ctx context.Context, target Target, requirements []python.Requirement) (Solution, error) {
	var needs []need
	for _, requirement := range requirements {
		if target.needs(requirement, "") {
			needs = append(needs, need{Requirement: requirement})
		}
	}
	chosen, err := (&search{Resolver: r, target: target, glibc: PortableGlibc}).solve(ctx, nil, needs)
	if _, unsatisfiable := errors.AsType[*Unsatisfiable](err); unsatisfiable {
		chosen, err = (&search{Resolver: r, target: target, glibc: anyGlibc}).solve(ctx, nil, needs)
	}
	var solution Solution
	for _, name := range slices.Sorted(maps.Keys(chosen)) {
		if c := chosen[name]; c.installed {
			solution.Kept = append(solution.Kept, c.metadata)
		} else {
			solution.Wheels = append(solution.Wheels, c.wheel)
		}
	}
	return solution, err
}

// Newest returns the newest version of which the index has a wheel that meets a requirement, for any platform.
func (r *Resolver) Newest(ctx context.Context, requirement python.Requirement) (Wheel, bool) {
	p, err := r.index.project(ctx, python.Normalize(requirement.Name))
	if err != nil {
		return Wheel{}, false
	}
	wheels := allowed(p.wheels, []need{{Requirement: requirement}})
	if len(wheels) == 0 {
		return Wheel{}, false
	}
	return slices.MaxFunc(wheels, byVersion), true
}

// need is a requirement, with what brought it in.
type need struct {
	python.Requirement
	// through lists the projects that lead to it, from the user's own down. It is empty for the user's own.
	through []string
}

func (n need) project() string { return python.Normalize(n.Name) }

// describe words the needs of one project, as in "idna>=2 (needed by requests)".
func describe(needs []need) string {
	var words []string
	for _, n := range needs {
		word := n.project() + n.Specifier
		if len(n.through) > 0 {
			word += " (needed by " + n.through[len(n.through)-1] + ")"
		}
		if !slices.Contains(words, word) {
			words = append(words, word)
		}
	}
	return text.List(words, "and")
}

// choice is the version of a project that a search has settled on: a wheel, or what the target has installed.
type choice struct {
	wheel     Wheel
	installed bool
	metadata  Metadata
	// needs are those that it was found to meet so far.
	needs []need
}

// search is one attempt at a set of wheels. It decides one project at a time, newest version first. When a later need
// cannot be met, it goes back to the last project that had a part in that need, and tries its next version.
type search struct {
	*Resolver
	target     Target
	glibc      int
	rejections int
}

// solve returns the choices that meet the pending needs as well. It leaves its arguments unchanged.
func (s *search) solve(ctx context.Context, chosen map[string]choice, pending []need) (map[string]choice, error) {
	if len(pending) == 0 {
		return chosen, nil
	}
	next := pending[0]
	current, decided := chosen[next.project()]
	switch {
	case !decided:
		return s.decide(ctx, chosen, pending)
	case next.Refuses(current.metadata.Version):
		return nil, s.conflict(current, []need{next})
	}
	brought := s.dependencies(current, next)
	current.needs = append(slices.Clone(current.needs), next)
	return s.solve(ctx, with(chosen, next.project(), current), slices.Concat(pending[1:], brought))
}

// conflict is the error for needs that refuse the version which has been settled on.
func (s *search) conflict(c choice, refusing []need) *Unsatisfiable {
	all, name := slices.Concat(c.needs, refusing), refusing[0].project()
	reason := fmt.Sprintf("no version that fits %s meets %s", s.target, describe(all))
	if c.installed && !slices.Contains(s.target.Replaceable, name) {
		reason = fmt.Sprintf("%s does not accept the bundled %s %s, which is replaced only when you ask for another version of it",
			describe(refusing), name, c.metadata.Version)
	}
	return unsatisfiable(all, reason, name)
}

// decide tries each version of the project that the first pending need names.
func (s *search) decide(ctx context.Context, chosen map[string]choice, pending []need) (map[string]choice, error) {
	name := pending[0].project()
	needs := slices.DeleteFunc(slices.Clone(pending), func(n need) bool { return n.project() != name })
	// The failure of the newest version is the one to report, but every failure has its culprits.
	var failure *Unsatisfiable
	for candidate, err := range s.versions(ctx, needs) {
		var solution map[string]choice
		if err == nil {
			solution, err = s.solve(ctx, with(chosen, name, candidate), pending)
		}
		failed, ok := errors.AsType[*Unsatisfiable](err)
		if !ok || !slices.Contains(failed.culprits, name) {
			return solution, err
		}
		if failure == nil {
			failure = unsatisfiable(needs, failed.reason)
		}
		failure.culprits = append(failure.culprits, failed.culprits...)
		if s.rejections++; s.rejections > maxRejections {
			return nil, &Unsatisfiable{reason: fmt.Sprintf("%s; %d other versions did not help", failure.reason, maxRejections)}
		}
	}
	failure.culprits = lists.Union(failure.culprits)
	return nil, failure
}

// versions yields what could meet the needs of one project: the installed version, as pip would keep it, and then the
// wheels. It always ends with an error, which says why there is nothing more.
func (s *search) versions(ctx context.Context, needs []need) func(yield func(choice, error) bool) {
	name := needs[0].project()
	return func(yield func(choice, error) bool) {
		if at := slices.IndexFunc(s.target.Installed, func(m Metadata) bool { return m.Project == name }); at >= 0 {
			m := s.target.Installed[at]
			if acceptAll(needs, m.Version) && !yield(choice{installed: true, metadata: m}, nil) {
				return
			}
			if !slices.Contains(s.target.Replaceable, name) {
				yield(choice{}, s.conflict(choice{installed: true, metadata: m}, needs))
				return
			}
		}
		if at := slices.IndexFunc(needs, func(n need) bool { return n.URL != "" }); at >= 0 {
			yield(choice{}, unsatisfiable(needs, describe(needs[at:at+1])+" is taken from a URL, not from an index", name))
			return
		}
		p, err := s.index.project(ctx, name)
		if err != nil {
			yield(choice{}, err)
			return
		}
		for _, w := range allowed(s.target.candidates(p, s.glibc), needs) {
			m, err := s.metadata(ctx, w)
			if err == nil && !s.target.supports(m.RequiresPython) {
				reason := fmt.Sprintf("no wheel of %s fits %s: version %s needs Python %s",
					describe(needs), s.target, w.Version, m.RequiresPython)
				err = unsatisfiable(needs, reason, name)
			}
			m.Version, w.RequiresPython = w.Version.String(), cmp.Or(m.RequiresPython, w.RequiresPython)
			if !yield(choice{wheel: w, metadata: m}, err) {
				return
			}
		}
		yield(choice{}, unsatisfiable(needs, s.target.whyNoWheel(s.index, p, needs), name))
	}
}

// dependencies returns what a choice requires for one more need: its own requirements for the first need, and those
// of each extra that no earlier need has named.
func (s *search) dependencies(c choice, n need) []need {
	extras := append([]string{""}, n.Extras...)
	for _, earlier := range c.needs {
		extras = slices.DeleteFunc(extras, func(extra string) bool { return extra == "" || slices.Contains(earlier.Extras, extra) })
	}
	var brought []need
	for _, line := range c.metadata.Requires {
		r, ok := python.ParseRequirement(line)
		// A requirement that applies without any extra belongs to the first need alone.
		applies := func(extra string) bool { return s.target.needs(r, extra) && (extra == "" || !s.target.needs(r, "")) }
		if ok && slices.ContainsFunc(extras, applies) {
			brought = append(brought, need{Requirement: r, through: append(slices.Clone(n.through), n.project())})
		}
	}
	return brought
}

// unsatisfiable blames the given projects, and all those that lead to the needs.
func unsatisfiable(needs []need, reason string, culprits ...string) *Unsatisfiable {
	for _, n := range needs {
		culprits = append(culprits, n.through...)
	}
	return &Unsatisfiable{reason: reason, culprits: culprits}
}

func with(chosen map[string]choice, name string, c choice) map[string]choice {
	all := map[string]choice{}
	maps.Copy(all, chosen)
	all[name] = c
	return all
}
