package wheels

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	pep440 "github.com/aquasecurity/go-pep440-version"

	"github.com/saltup/saltup/internal/lists"
	"github.com/saltup/saltup/internal/python"
	"github.com/saltup/saltup/internal/text"
	"github.com/saltup/saltup/internal/versions"
)

// Target is a CPython on Linux with glibc, for which wheels are chosen.
type Target struct {
	// Python is its version: "3.11.2", or "3.11" when the patch level is unknown.
	Python string
	// Machine is the CPU as uname names it, such as x86_64.
	Machine string
	// Installed is what it already has. A requirement that one of these meets needs no wheel.
	Installed []Metadata
	// Replaceable names the installed projects of which another version may be taken. The others stay as they are.
	Replaceable []string
}

func (t Target) String() string {
	return fmt.Sprintf("Python %s on %s", versions.Minor(t.Python), t.Machine)
}

// possiblePythons returns the target's version. When the patch level is unknown, it returns the first and a very
// late one, and whatever either of them needs is taken.
func (t Target) possiblePythons() []string {
	if t.Python == versions.Minor(t.Python) {
		return []string{t.Python + ".0", t.Python + ".99"}
	}
	return []string{t.Python}
}

// needs reports whether a requirement applies to the target, when its project is installed with this extra.
func (t Target) needs(r python.Requirement, extra string) bool {
	return slices.ContainsFunc(t.possiblePythons(), func(version string) bool {
		return r.AppliesTo(python.Environment{Version: version, OS: "linux", Machine: t.Machine, Extra: extra})
	})
}

// supports reports whether the target is within a Requires-Python. As in pip, one that is malformed is ignored.
func (t Target) supports(requiresPython string) bool {
	limits := python.Requirement{Specifier: strings.Join(strings.Fields(requiresPython), "")}
	return slices.ContainsFunc(t.possiblePythons(), func(version string) bool { return !limits.Refuses(version) })
}

// fits reports whether a wheel runs on the target with glibc 2.glibc.
func (t Target) fits(w Wheel, glibc int) bool {
	minor, _ := strconv.Atoi(strings.TrimPrefix(versions.Minor(t.Python), "3."))
	needed, ok := w.Glibc(t.Machine)
	return ok && needed <= glibc && w.fitsPython(minor) && t.supports(w.RequiresPython)
}

// candidates returns the target's best wheel of each version, newest version first. A compiled wheel is better than a
// pure one, as for pip, and among those the one for the oldest glibc serves the most machines.
func (t Target) candidates(p *project, glibc int) []Wheel {
	fitting := slices.DeleteFunc(slices.Clone(p.wheels), func(w Wheel) bool { return !t.fits(w, glibc) })
	rank := func(w Wheel) int {
		needed, _ := w.Glibc(t.Machine)
		if w.yanked {
			return 2 * anyGlibc
		}
		return cmp.Or(needed, anyGlibc)
	}
	slices.SortFunc(fitting, func(a, b Wheel) int {
		// The last comparison prefers a later build of the same wheel.
		return cmp.Or(b.Version.Compare(a.Version), cmp.Compare(rank(a), rank(b)), cmp.Compare(len(b.Filename), len(a.Filename)),
			cmp.Compare(b.Filename, a.Filename))
	})
	return slices.CompactFunc(fitting, func(a, b Wheel) bool { return a.Version.Equal(b.Version) })
}

// allowed keeps the wheels whose version all the needs accept, by the rules of PEP 440 and PEP 592. A yanked wheel
// is kept only for an exact version, and a pre-release only when a need names one or there is nothing else.
func allowed(wheels []Wheel, needs []need) []Wheel {
	var pinned, namesPreRelease bool
	for _, n := range needs {
		for limit := range strings.SplitSeq(n.Specifier, ",") {
			version, err := pep440.Parse(strings.TrimLeft(limit, "<>=~"))
			pinned = pinned || (err == nil && strings.HasPrefix(limit, "=="))
			namesPreRelease = namesPreRelease || (err == nil && version.IsPreRelease())
		}
	}
	wheels = slices.DeleteFunc(slices.Clone(wheels), func(w Wheel) bool {
		return (w.yanked && !pinned) || !acceptAll(needs, w.Version.String())
	})
	finals := slices.DeleteFunc(slices.Clone(wheels), func(w Wheel) bool { return w.Version.IsPreRelease() })
	if namesPreRelease || len(finals) == 0 {
		return wheels
	}
	return finals
}

func acceptAll(needs []need, version string) bool {
	return !slices.ContainsFunc(needs, func(n need) bool { return n.Refuses(version) })
}

// whyNoWheel explains why a project has no wheel that the needs and the target accept.
func (t Target) whyNoWheel(index *Index, p *project, needs []need) string {
	name, asked := needs[0].project(), describe(needs)
	inRange := allowed(p.wheels, needs)
	switch {
	case len(p.wheels)+len(p.sources) == 0:
		return fmt.Sprintf("%s has no project %s", index, asked)
	case len(p.wheels) == 0:
		return fmt.Sprintf("%s has no wheel of %s, only source archives", index, asked)
	case len(inRange) == 0:
		return fmt.Sprintf("%s has no wheel that meets %s; its newest wheel of %s is of version %s",
			index, asked, name, slices.MaxFunc(p.wheels, byVersion).Version)
	}
	newest := slices.MaxFunc(inRange, byVersion)
	reason := fmt.Sprintf("no wheel of %s fits %s: version %s ", asked, t, newest.Version)
	if !t.supports(newest.RequiresPython) {
		return reason + "needs Python " + newest.RequiresPython
	}
	var builds []string
	for _, w := range inRange {
		if w.Version.Equal(newest.Version) {
			builds = append(builds, w.pythons[0]+"-"+w.platforms[0])
		}
	}
	const shown = 4
	if builds = lists.Union(builds); len(builds) > shown+1 {
		builds = append(builds[:shown], fmt.Sprintf("%d others", len(builds)-shown))
	}
	return reason + "is built for " + text.List(builds, "and")
}
