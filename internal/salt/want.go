package salt

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/saltup/saltup/internal/text"
)

// Want is a version as a user asks for it. At most one field is set, and the zero value means the latest.
type Want struct {
	LTS   bool
	Line  int
	Exact Version
}

var lineName = regexp.MustCompile(`^v?(3\d{3})$`)

// ParseWant reads latest, lts, a line such as 3006, or a release such as 3008.1. An empty text means the latest.
func ParseWant(s string) (Want, error) {
	name := strings.ToLower(strings.TrimSpace(s))
	if name == "" || name == "latest" || name == "lts" {
		return Want{LTS: name == "lts"}, nil
	}
	if m := lineName.FindStringSubmatch(name); m != nil {
		line, _ := strconv.Atoi(m[1])
		return Want{Line: line}, nil
	}
	exact, err := ParseVersion(name)
	if err != nil {
		return Want{}, fmt.Errorf("%q is not a version: give latest, lts, a line such as 3006, or a release such as 3008.1", s)
	}
	return Want{Exact: exact}, nil
}

func (w Want) String() string {
	switch {
	case w.IsExact():
		return w.Exact.String()
	case w.Line != 0:
		return strconv.Itoa(w.Line)
	case w.LTS:
		return "lts"
	}
	return "latest"
}

// IsExact reports whether one release is named.
func (w Want) IsExact() bool { return !w.Exact.IsZero() }

// Allows reports whether v satisfies the request. A release candidate does so only when it is named exactly.
func (w Want) Allows(v Version) bool {
	switch {
	case w.IsExact():
		return v == w.Exact
	case v.IsZero() || v.Candidate > 0:
		return false
	case w.Line != 0:
		return v.Line == w.Line
	}
	return !w.LTS || IsLTS(v.Line)
}

// Pick returns the newest version that satisfies the request. If none does, the error names the nearest versions that
// are available. source says, for that message, where the versions came from.
func (w Want) Pick(versions []Version, source string) (Version, error) {
	allowed := slices.DeleteFunc(slices.Clone(versions), func(v Version) bool { return !w.Allows(v) })
	if len(allowed) > 0 {
		return slices.MaxFunc(allowed, Version.Compare), nil
	}
	if len(versions) == 0 {
		return Version{}, fmt.Errorf("%s has no release of Salt", source)
	}
	return Version{}, fmt.Errorf("%s has no Salt %s. Ask for one of the nearest that it has: %s",
		source, w, text.List(w.nearest(versions), "or"))
}

// nearest returns the two versions on each side of the one that is wanted.
func (w Want) nearest(versions []Version) []string {
	sorted := slices.Compact(slices.SortedFunc(slices.Values(versions), Version.Compare))
	at := len(sorted)
	if mark := cmp.Or(w.Exact, Version{Line: w.Line}); !mark.IsZero() {
		at, _ = slices.BinarySearchFunc(sorted, mark, Version.Compare)
	}
	var names []string
	for _, v := range sorted[max(0, at-2):min(len(sorted), at+2)] {
		names = append(names, v.String())
	}
	return names
}
