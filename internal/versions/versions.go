// Package versions compares the dotted versions of Pythons and of libraries, as they appear in paths, logs and
// package lists. It accepts any suffix, which a strict PEP 440 parser would refuse.
package versions

import (
	"slices"
	"strconv"
	"strings"
)

// AtLeast reports whether a version, such as "3.12.1" or "1.26.5+dfsg", is floor or later. Only the leading numbers
// count, so a release candidate equals its release. An unknown version is not at least anything.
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

// Minor returns the first two parts of a version: "3.11" for "3.11.2". It returns "" when there are fewer.
func Minor(version string) string {
	parts := strings.SplitN(version, ".", 3)
	if len(parts) < 2 {
		return ""
	}
	return parts[0] + "." + parts[1]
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
