// Package wheels chooses, from a Python package index, the wheels that a list of requirements needs on a given
// Python and CPU. It does what `pip download --only-binary :all:` does, with no Python. It knows nothing of Salt.
package wheels

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	pep440 "github.com/aquasecurity/go-pep440-version"

	"github.com/saltup/saltup/internal/python"
)

// Wheel is a built distribution on an index.
type Wheel struct {
	// Project is the normalized name, and Filename is safe to use as the name of a file.
	Project, Filename string
	Version           pep440.Version
	// URL may hold the index's credentials.
	URL string
	// Digest is "ALGORITHM:HEX", or empty when the index publishes none.
	Digest string
	// Size is zero when the index does not give it.
	Size           int64
	RequiresPython string

	yanked bool
	// hasMetadataFile is set when the index serves the wheel's METADATA by itself (PEP 658).
	hasMetadataFile bool
	// These are the compatibility tags in the file's name (PEP 425).
	pythons, abis, platforms []string
}

var wheelName = regexp.MustCompile(`^([A-Za-z0-9][\w.]*)-([\w.!+]+)(?:-\d[\w.]*)?-([\w.]+)-([\w.]+)-([\w.]+)\.whl$`)

// ParseFilename reads what the name of a wheel says about it.
func ParseFilename(name string) (Wheel, bool) {
	m := wheelName.FindStringSubmatch(name)
	if m == nil {
		return Wheel{}, false
	}
	version, err := pep440.Parse(m[2])
	tags := func(set string) []string { return strings.Split(strings.ToLower(set), ".") }
	return Wheel{
		Project: python.Normalize(m[1]), Filename: name, Version: version,
		pythons: tags(m[3]), abis: tags(m[4]), platforms: tags(m[5]),
	}, err == nil
}

func byVersion(a, b Wheel) int { return a.Version.Compare(b.Version) }

// fitsPython reports whether CPython 3.minor can load the wheel.
func (w Wheel) fitsPython(minor int) bool {
	own := "cp3" + strconv.Itoa(minor)
	// madeFor reports whether a tag such as cp39 or py3 names this Python or an older one.
	madeFor := func(tag, implementation string) bool {
		digits, ok := strings.CutPrefix(tag, implementation+"3")
		oldest, err := strconv.Atoi(digits)
		return ok && (digits == "" || (err == nil && oldest <= minor))
	}
	return slices.ContainsFunc(w.pythons, func(tag string) bool {
		return (slices.Contains(w.abis, own) && tag == own) ||
			(slices.Contains(w.abis, "abi3") && madeFor(tag, "cp")) ||
			(slices.Contains(w.abis, "none") && (tag == own || madeFor(tag, "py")))
	})
}

// PortableGlibc is the minor version of the glibc that wheels are chosen for, where the index allows it. RHEL 8 has
// glibc 2.28, and the other distributions that are still supported have a newer one.
const PortableGlibc = 28

// legacyGlibc holds the glibc of the platform tags from before PEP 600. The plain tag names no glibc at all. pip
// accepts it everywhere, and private indexes use it for wheels that were built in house.
var legacyGlibc = map[string]int{"manylinux1": 5, "manylinux2010": 12, "manylinux2014": 17, "linux": PortableGlibc}

// Glibc returns the minor version of the oldest glibc with which the wheel runs on a CPU, such as 17 for glibc 2.17.
// It is zero for pure Python. It reports false when the wheel is for other platforms.
func (w Wheel) Glibc(machine string) (int, bool) {
	var minors []int
	for _, tag := range w.platforms {
		policy, fits := strings.CutSuffix(tag, "_"+machine)
		digits, modern := strings.CutPrefix(policy, "manylinux_2_")
		minor, err := strconv.Atoi(digits)
		switch {
		case tag == "any":
			minors = append(minors, 0)
		case fits && modern && err == nil:
			minors = append(minors, minor)
		case fits && legacyGlibc[policy] != 0:
			minors = append(minors, legacyGlibc[policy])
		}
	}
	if len(minors) == 0 {
		return 0, false
	}
	return slices.Min(minors), true
}
