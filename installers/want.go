package installers

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/text"
)

// want is a version as it is asked for. The zero value is the latest.
type want struct {
	lts   bool
	line  int
	exact salt.Version
}

var lineName = regexp.MustCompile(`^v?(3\d{3})$`)

func parseWant(s string) (want, error) {
	name := strings.ToLower(strings.TrimSpace(s))
	if name == "" || name == "latest" || name == "lts" {
		return want{lts: name == "lts"}, nil
	}
	if m := lineName.FindStringSubmatch(name); m != nil {
		line, _ := strconv.Atoi(m[1])
		return want{line: line}, nil
	}
	exact, err := salt.ParseVersion(name)
	if err != nil {
		return want{}, usagef("%q is not a version: give latest, lts, a line such as 3006, or a release such as 3008.1", s)
	}
	return want{exact: exact}, nil
}

func (w want) String() string {
	switch {
	case w.isExact():
		return w.exact.String()
	case w.line != 0:
		return strconv.Itoa(w.line)
	case w.lts:
		return "lts"
	}
	return "latest"
}

func (w want) isExact() bool { return !w.exact.IsZero() }

// allows reports whether v would do. A release candidate does only by its exact name.
func (w want) allows(v salt.Version) bool {
	switch {
	case w.isExact():
		return v == w.exact
	case v.IsZero() || v.Candidate > 0:
		return false
	case w.line != 0:
		return v.Line == w.line
	}
	return !w.lts || salt.IsLTS(v.Line)
}

// pick returns the newest of the versions that would do. The error names the
// nearest ones that source has.
func (w want) pick(versions []salt.Version, source string) (salt.Version, error) {
	allowed := slices.DeleteFunc(slices.Clone(versions), func(v salt.Version) bool { return !w.allows(v) })
	if len(allowed) > 0 {
		return slices.MaxFunc(allowed, salt.Version.Compare), nil
	}
	if len(versions) == 0 {
		return salt.Version{}, fmt.Errorf("%s has no release of Salt", source)
	}
	return salt.Version{}, fmt.Errorf("%s has no Salt %s. Ask for one of the nearest that it has: %s", source, w, text.List(w.nearest(versions), "or"))
}

// nearest returns the two versions on each side of the one that is wanted.
func (w want) nearest(versions []salt.Version) []string {
	sorted := slices.Compact(slices.SortedFunc(slices.Values(versions), salt.Version.Compare))
	at := len(sorted)
	if mark := cmp.Or(w.exact, salt.Version{Line: w.line}); !mark.IsZero() {
		at, _ = slices.BinarySearchFunc(sorted, mark, salt.Version.Compare)
	}
	var names []string
	for _, v := range sorted[max(0, at-2):min(len(sorted), at+2)] {
		names = append(names, v.String())
	}
	return names
}

// provides reports whether an installed version is the target. A package's own
// revision looks like a rebuild, so one is passed over unless the target names it.
func provides(installed, target salt.Version) bool {
	return !target.IsZero() && (installed == target || installed.Upstream() == target)
}
