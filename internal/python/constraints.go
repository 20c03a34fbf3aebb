package python

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
)

// Constraints map projects to the versions at which pip must leave them while it installs others.
type Constraints map[string]string

// File returns the text to give pip with --constraint. "===" compares text, so it also takes a version that does not
// follow PEP 440.
func (c Constraints) File() []byte {
	var lines []byte
	for _, project := range slices.Sorted(maps.Keys(c)) {
		lines = fmt.Appendf(lines, "%s===%s\n", project, c[project])
	}
	return lines
}

var brokenConstraint = regexp.MustCompile(`\(constraint\) ([\w.-]+)===`)

// BrokenConstraint returns the project whose constraint made pip give up, in normalized form, or "".
func BrokenConstraint(pipOutput string) string {
	if m := brokenConstraint.FindStringSubmatch(pipOutput); m != nil {
		return Normalize(m[1])
	}
	return ""
}
