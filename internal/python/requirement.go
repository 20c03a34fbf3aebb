package python

import (
	"regexp"
	"slices"
	"strings"

	pep440 "github.com/aquasecurity/go-pep440-version"
)

// Requirement is a distribution that another needs.
type Requirement struct {
	Name string
	// Specifier is a range such as ">=1.21,<3", or empty for any version.
	Specifier string
	// Extras are the optional parts that it asks for, normalized.
	Extras []string
	// URL is set when it names one file, as "name @ https://…" does, and not a project on an index.
	URL    string
	marker string
}

var requirementLine = regexp.MustCompile(`^([A-Za-z0-9][\w.-]*)\s*(?:\[([^\]]*)\])?\s*(?:@([^;]*)|\(?([^;)]*)\)?)\s*(?:;(.*))?$`)

// ParseRequirement reads a line such as `name[extra]>=1.2; python_version < "3.11"` (PEP 508).
func ParseRequirement(line string) (Requirement, bool) {
	m := requirementLine.FindStringSubmatch(strings.TrimSpace(line))
	if m == nil {
		return Requirement{}, false
	}
	r := Requirement{Name: m[1], URL: strings.TrimSpace(m[3]), marker: strings.TrimSpace(m[5])}
	r.Specifier = strings.Join(strings.Fields(m[4]), "")
	for extra := range strings.FieldsSeq(strings.ReplaceAll(m[2], ",", " ")) {
		r.Extras = append(r.Extras, Normalize(extra))
	}
	return r, true
}

var requirementName = regexp.MustCompile(`^\s*([A-Za-z0-9][\w.-]*)\s*(?:$|[\[<>=!~;@(])`)

// RequirementName returns the name with which a requirement begins, as it is written. For a path or a URL it returns "".
func RequirementName(requirement string) string {
	if m := requirementName.FindStringSubmatch(requirement); m != nil {
		return m[1]
	}
	return ""
}

// AppliesTo reports whether the requirement's environment marker holds.
func (r Requirement) AppliesTo(e Environment) bool { return e.holds(r.marker) }

// Refuses reports whether a version is certainly outside the range.
func (r Requirement) Refuses(version string) bool {
	inside, known := inRange(version, r.Specifier)
	return known && !inside
}

// Ceiling returns the range without its lower limits. pip takes the newest version anyway, and a declared lower limit
// is often higher than the oldest version that works.
func (r Requirement) Ceiling() string {
	return strings.Join(slices.DeleteFunc(strings.Split(r.Specifier, ","),
		func(limit string) bool { return strings.HasPrefix(limit, ">") }), ",")
}

// satisfies reports whether a version is certainly inside a range such as ">=3.1".
func satisfies(version, specifier string) bool {
	inside, _ := inRange(version, specifier)
	return inside
}

func inRange(version, specifier string) (inside, known bool) {
	v, err := pep440.Parse(version)
	if err != nil || specifier == "" {
		return false, false
	}
	limits, err := pep440.NewSpecifiers(specifier, pep440.WithPreRelease(true))
	return err == nil && limits.Check(v), err == nil
}
