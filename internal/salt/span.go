package salt

import "strings"

// span is a range of Salt's releases, as the tables write it.
type span struct {
	// from is the first release in the range. If it is empty, the range has no lower bound.
	from string
	// fixed names the first release after the range. If the change was made in several lines of Salt, it names one
	// release for each line, oldest first and separated by spaces, as in "3006.12 3007.4".
	fixed string
}

func (s span) holds(v Version) bool {
	// A release candidate counts as the release that it leads to, since it has the same code.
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
