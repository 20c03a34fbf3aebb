package python

import (
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/saltup/saltup/internal/versions"
)

// Environment is a CPython on a machine, as environment markers see it.
type Environment struct {
	// Version is the Python's whole version, such as 3.11.2, and OS is "linux" or "freebsd".
	Version, OS string
	// Machine is the CPU as uname names it. It is empty when it is unknown.
	Machine string
	// Extra is the optional part of a project whose requirements are being read.
	Extra string
}

// holds evaluates an environment marker for this interpreter, on this machine.
func (i Info) holds(expression string) bool {
	return Environment{Version: i.Version, OS: runtime.GOOS}.holds(expression)
}

var markerToken = regexp.MustCompile(`'[^']*'|"[^"]*"|[<>=!~]+|not\s+in\b|[\w.]+|\S`)

// maxMarkerTokens bounds the length of a marker, and so also how deeply it can nest.
const maxMarkerTokens = 200

// holds evaluates an environment marker (PEP 508). One that it cannot read does
// not hold, so that it never makes a module seem needed.
func (e Environment) holds(expression string) bool {
	if expression == "" {
		return true
	}
	m := marker{env: e, tokens: markerToken.FindAllString(expression, maxMarkerTokens)}
	return m.or() && len(m.tokens) == 0
}

type marker struct {
	env    Environment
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
	leftToken, operator, rightToken := m.next(), strings.Join(strings.Fields(m.next()), " "), m.next()
	left, leftKnown := m.value(leftToken)
	right, rightKnown := m.value(rightToken)
	if !leftKnown || !rightKnown {
		return false
	}
	if leftToken == "extra" || rightToken == "extra" {
		// The names of extras are compared as those of projects are (PEP 685).
		left, right = Normalize(left), Normalize(right)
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
	if token == "platform_machine" {
		return m.env.Machine, m.env.Machine != ""
	}
	// Wheels from before PEP 508 spell some variables with a dot.
	value, known := map[string]string{
		"python_version":                 versions.Minor(m.env.Version),
		"python_full_version":            m.env.Version,
		"implementation_version":         m.env.Version,
		"os_name":                        "posix",
		"sys_platform":                   m.env.OS,
		"platform_system":                map[string]string{"linux": "Linux", "freebsd": "FreeBSD"}[m.env.OS],
		"implementation_name":            "cpython",
		"platform_python_implementation": "CPython",
		"extra":                          m.env.Extra,
	}[strings.ReplaceAll(token, ".", "_")]
	return value, known
}
