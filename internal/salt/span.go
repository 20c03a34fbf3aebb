package salt

import (
	"slices"
	"strconv"
	"strings"
)

// span is a range of Salt's releases, as the tables write it.
type span struct {
	// from is the first release in the range. Empty means all the way back.
	from string
	// fixed names the first release after the range, oldest first and with
	// spaces between, once for each line that got the change.
	fixed string
}

func (s span) holds(v Version) bool {
	// A candidate has the code of the release that it leads to.
	v.Candidate = 0
	if s.from != "" && v.Compare(LooseVersion(s.from)) < 0 {
		return false
	}
	return s.fixed == "" || !s.fixFor(v).IsZero()
}

// fixFor returns the nearest release above v that has the change, or the zero
// Version when v has it already.
func (s span) fixFor(v Version) Version {
	for name := range strings.FieldsSeq(s.fixed) {
		switch fix := LooseVersion(name); {
		case v.Compare(fix) < 0:
			return fix
		case v.Line == fix.Line:
			return Version{}
		}
	}
	return Version{}
}

// AtLeast reports whether the version of a library or of Python, such as
// "3.12.1" or "1.26.5+dfsg", is floor or later. Only the leading numbers count,
// so a candidate equals its release. An unknown version is below every floor.
func AtLeast(version, floor string) bool {
	have, want := numbers(version), numbers(floor)
	if len(have) == 0 {
		return false
	}
	for len(have) < len(want) {
		have = append(have, 0)
	}
	return slices.Compare(have, want) >= 0
}

// Below reports whether a version is known, and is older than limit.
func Below(version, limit string) bool {
	return len(numbers(version)) > 0 && !AtLeast(version, limit)
}

func numbers(version string) []int {
	var list []int
	for part := range strings.SplitSeq(strings.TrimPrefix(version, "v"), ".") {
		rest := strings.TrimLeft(part, "0123456789")
		n, err := strconv.Atoi(part[:len(part)-len(rest)])
		if err != nil {
			break
		}
		if list = append(list, n); rest != "" {
			break
		}
	}
	return list
}
