package python

import (
	"regexp"
	"runtime"
	"slices"
	"strings"

	pep440 "github.com/aquasecurity/go-pep440-version"
)

// Requirement is a distribution that another needs.
type Requirement struct {
	Name string
	// Specifier is a range such as ">=1.21,<3", or empty for any version.
	Specifier string
	marker    string
}

var requirementLine = regexp.MustCompile(`^([A-Za-z0-9][\w.-]*)\s*(?:\[[^\]]*\])?\s*(?:@[^;]*|\(?([^;)]*)\)?)\s*(?:;(.*))?$`)

func parseRequirement(line string) (Requirement, bool) {
	m := requirementLine.FindStringSubmatch(strings.TrimSpace(line))
	if m == nil {
		return Requirement{}, false
	}
	return Requirement{Name: m[1], Specifier: strings.Join(strings.Fields(m[2]), ""), marker: strings.TrimSpace(m[3])}, true
}

// Refuses reports whether a version is certainly outside the range.
func (r Requirement) Refuses(version string) bool {
	inside, known := inRange(version, r.Specifier)
	return known && !inside
}

// Ceiling returns the range without its lower limits. pip takes the newest anyway,
// and those limits are often higher than what works.
func (r Requirement) Ceiling() string {
	return strings.Join(slices.DeleteFunc(strings.Split(r.Specifier, ","), func(limit string) bool { return strings.HasPrefix(limit, ">") }), ",")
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

var markerToken = regexp.MustCompile(`'[^']*'|"[^"]*"|[<>=!~]+|not\s+in\b|[\w.]+|\S`)

// maxMarkerTokens bounds the nesting of a marker too.
const maxMarkerTokens = 200

// holds evaluates an environment marker (PEP 508). One that it cannot read does
// not hold, so that it never makes a module seem needed.
func (i Info) holds(expression string) bool {
	if expression == "" {
		return true
	}
	m := marker{info: i, tokens: markerToken.FindAllString(expression, maxMarkerTokens)}
	return m.or() && len(m.tokens) == 0
}

type marker struct {
	info   Info
	tokens []string
}

func (m *marker) next() (token string) {
	if len(m.tokens) > 0 {
		token, m.tokens = m.tokens[0], m.tokens[1:]
	}
	return token
}

func (m *marker) take(token string) bool {
	return len(m.tokens) > 0 && m.tokens[0] == token && m.next() != ""
}

func (m *marker) or() bool {
	result := m.and()
	for m.take("or") {
		result = m.and() || result
	}
	return result
}

func (m *marker) and() bool {
	result := m.comparison()
	for m.take("and") {
		result = m.comparison() && result
	}
	return result
}

func (m *marker) comparison() bool {
	if m.take("(") {
		result := m.or()
		return m.take(")") && result
	}
	left, leftKnown := m.value(m.next())
	operator := strings.Join(strings.Fields(m.next()), " ")
	right, rightKnown := m.value(m.next())
	if !leftKnown || !rightKnown {
		return false
	}
	if operator == "in" || operator == "not in" {
		return strings.Contains(right, left) == (operator == "in")
	}
	if inside, known := inRange(left, operator+right); known {
		return inside
	}
	return slices.Contains([]string{"==", "!="}, operator) && (left == right) == (operator == "==")
}

func (m *marker) value(token string) (string, bool) {
	if len(token) >= 2 && (token[0] == '"' || token[0] == '\'') {
		return token[1 : len(token)-1], true
	}
	value, known := map[string]string{
		"python_version":                 m.info.Minor(),
		"python_full_version":            m.info.Version,
		"os_name":                        "posix",
		"sys_platform":                   runtime.GOOS,
		"platform_system":                map[string]string{"linux": "Linux", "freebsd": "FreeBSD"}[runtime.GOOS],
		"implementation_name":            "cpython",
		"platform_python_implementation": "CPython",
		"extra":                          "",
	}[token]
	return value, known
}
