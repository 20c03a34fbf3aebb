// Package salt holds what we know of Salt: its versions, its layout, what it
// needs and what it breaks with.
package salt

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// Version is a release of Salt. The zero value is an unknown one.
type Version struct {
	// Line is 3008 in 3008.5, and 2018 in 2018.3.0.
	Line, Minor int
	// Patch is used only by the old releases that were named by date, such as 2018.3.5.
	Patch int
	// Candidate is 1 in 3009.0rc1, and zero in a final release.
	Candidate int
	// Rebuild is 1 in 3008.1-1, which is newer than 3008.1.
	Rebuild int
}

var releaseName = regexp.MustCompile(`^v?(\d{4})(?:\.(\d{1,4}))?(?:\.(\d{1,4}))?(?:[~-]?rc([1-9]\d{0,3}))?(?:-([1-9]\d{0,3}))?`)

// ParseVersion reads the name of a release, such as 3008.1-1 or 3009.0rc1.
func ParseVersion(s string) (Version, error) {
	v, rest := parsePrefix(s)
	if v.IsZero() || rest != "" {
		return Version{}, fmt.Errorf("%q is not a Salt release, such as 3008.1", s)
	}
	return v, nil
}

// LooseVersion reads the release from a version that has extra parts added by a package or a source build, such as
// 1:3004.1+dfsg-2 or 3006.9_1,1. It returns the zero Version when it finds no release.
func LooseVersion(s string) Version {
	v, rest := parsePrefix(epoch.ReplaceAllString(s, ""))
	if IsDistributionBuild(s) || strings.HasPrefix(rest, "-g") {
		// Here the number after the hyphen counts a packager's builds or git's commits. It is not a rebuild by Salt.
		return v.Upstream()
	}
	return v
}

// DevelopmentMark is a regular expression for the suffix of a development build: a count of commits since the last
// release, and a commit's hash. It uses only syntax that apt's pins accept too.
const DevelopmentMark = `[+][0-9]+[.]g[0-9a-f]+`

var (
	epoch = regexp.MustCompile(`^\d+:`)
	// Before 3004 the suffix had the form of `git describe`. A build made without git has "0na" in place of the count.
	developmentBuild  = regexp.MustCompile(DevelopmentMark + `|-\d+-g[0-9a-f]{7}|\+0na\b`)
	distributionBuild = regexp.MustCompile(`\+(?:dfsg|ds)|-\d+(?:\.\d+)*[.+~]?[a-z]+\d+[\w.+~]*$`)
)

// IsDevelopmentBuild reports whether a version, such as 3008.10+205.g46fc3b1fb4, was built from a commit after a
// release. Package managers consider such a version newer than that release.
func IsDevelopmentBuild(version string) bool { return developmentBuild.MatchString(version) }

// IsDistributionBuild reports whether a package's version has a distribution's suffix, as 3006.4-1.fc43 and
// 3004.1+dfsg-2 do. Salt's own packages have no such suffix.
func IsDistributionBuild(version string) bool { return distributionBuild.MatchString(version) }

func parsePrefix(s string) (Version, string) {
	m := releaseName.FindStringSubmatch(s)
	if m == nil {
		return Version{}, s
	}
	number := func(i int) int {
		n, _ := strconv.Atoi(m[i])
		return n
	}
	v := Version{Line: number(1), Minor: number(2), Patch: number(3), Candidate: number(4), Rebuild: number(5)}
	if v.Line < 2014 || (v.Line >= 3000 && m[3] != "") {
		return Version{}, s
	}
	return v, s[len(m[0]):]
}

// IsZero reports whether the version is unknown.
func (v Version) IsZero() bool { return v.Line == 0 }

// Upstream returns v without its rebuild number. That is the version which Salt reports about itself.
func (v Version) Upstream() Version {
	v.Rebuild = 0
	return v
}

// String returns the release's name in Salt's repository, or "" when unknown.
func (v Version) String() string {
	if v.IsZero() {
		return ""
	}
	s := fmt.Sprintf("%d.%d", v.Line, v.Minor)
	if v.Line < 3000 {
		s += fmt.Sprintf(".%d", v.Patch)
	}
	if v.Candidate > 0 {
		s += fmt.Sprintf("rc%d", v.Candidate)
	}
	if v.Rebuild > 0 {
		s += fmt.Sprintf("-%d", v.Rebuild)
	}
	return s
}

// Compare orders versions by number: -1 when v is older than w, +1 when newer.
func (v Version) Compare(w Version) int {
	// A final release comes after all of its candidates.
	stage := func(v Version) int { return cmp.Or(v.Candidate, 1<<30) }
	return cmp.Or(
		cmp.Compare(v.Line, w.Line),
		cmp.Compare(v.Minor, w.Minor),
		cmp.Compare(v.Patch, w.Patch),
		cmp.Compare(stage(v), stage(w)),
		cmp.Compare(v.Rebuild, w.Rebuild),
	)
}
