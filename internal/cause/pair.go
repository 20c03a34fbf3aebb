package cause

import (
	"slices"
	"strings"

	"github.com/saltup/saltup/internal/versions"
)

// Pair is a range of a library's versions that is known to break a program, or to break another library.
type Pair struct {
	// Module is the import name of the library to change, and Project is its name on the package index.
	Module, Project string
	// Good is a pip specifier for the versions that work. It starts with "<" or ">=".
	Good string
	// Other is the project that the library clashes with, from its version OtherFrom on. Both are empty when the clash
	// is with the program itself.
	Other, OtherFrom string
	// FixedIn names the next release of the program that works with the library, as "kit 2.1", if that is known.
	FixedIn string
	// Why is one sentence on what changed.
	Why string
	// Breaks says what stops working.
	Breaks string
	// OnUse is true when every import passes, and only that feature fails.
	OnUse bool
	// Source is the URL of the public report.
	Source string
	// Signs are the ways to recognise the pair's exception. One sign is a list of texts that must all occur in the
	// exception or in its last frames.
	Signs [][]string
}

// Requirement returns the argument that makes pip install a version that works.
func (p Pair) Requirement() string { return p.Project + p.Good }

// Excludes reports whether a version of the library is known to be outside Good.
func (p Pair) Excludes(version string) bool {
	if limit, tooNew := strings.CutPrefix(p.Good, "<"); tooNew {
		return versions.AtLeast(version, limit)
	}
	return versions.Below(version, strings.TrimPrefix(p.Good, ">="))
}

// libraryPairs are the libraries that break each other, whatever program uses them.
var libraryPairs = []Pair{
	{
		Module: "jinja2", Project: "Jinja2", Good: ">=3.0", Other: "MarkupSafe", OtherFrom: "2.1",
		Why:    "MarkupSafe 2.1 removed soft_unicode, which Jinja2 before 3.0 imports; pinning MarkupSafe 2.0.1 also works.",
		Breaks: "every import of jinja2", Source: "https://github.com/saltstack/salt/issues/62410",
		Signs: [][]string{{"soft_unicode"}},
	},
	{
		Module: "docker", Project: "docker", Good: ">=7.1", Other: "requests", OtherFrom: "2.32", OnUse: true,
		Why:    "requests 2.32 changed its adapters, and docker before 7.1 can no longer reach the daemon's socket.",
		Breaks: "every call to Docker", Source: "https://github.com/saltstack/salt/issues/68045",
		Signs: [][]string{{"URL scheme http+docker"}},
	},
	{
		Module: "docker", Project: "docker", Good: ">=6.1", Other: "urllib3", OtherFrom: "2", OnUse: true,
		Why:    "urllib3 2 passes an argument, chunked, that docker before 6.1 does not take.",
		Breaks: "every call to Docker", Source: "https://github.com/docker/docker-py/issues/3113",
		Signs: [][]string{{"unexpected keyword argument 'chunked'"}},
	},
	{
		Module: "OpenSSL", Project: "pyOpenSSL", Good: ">=22", Other: "cryptography", OtherFrom: "38",
		Why:    "pyOpenSSL binds to private names in cryptography, and a newer cryptography has dropped some that this pyOpenSSL uses.",
		Breaks: "every import of OpenSSL", Source: "https://github.com/pyca/pyopenssl/issues/1142",
		Signs: [][]string{
			{"module 'lib' has no attribute"},
			{"'module' object has no attribute 'SSL_ST_INIT'"},
			{"'module' object has no attribute 'X509_"},
			{"deprecated() got an unexpected keyword argument 'name'"},
		},
	},
}

// droppedInterfaces are names that a library has removed. They break only the programs that use them, so the version of
// the library alone is no fault, and only the exception shows one.
var droppedInterfaces = []Pair{
	{
		Module: "jinja2", Project: "Jinja2", Good: "<3.1",
		Why:    "Jinja2 3.1 removed Markup and escape, which MarkupSafe has, and the context decorators.",
		Breaks: "the code that imports them", Source: "https://github.com/pallets/jinja/blob/main/CHANGES.rst",
		Signs: [][]string{{"'Markup'", "jinja2"}, {"'escape'", "jinja2"}, {"'contextfunction'", "jinja2"}, {"'contextfilter'", "jinja2"}},
	},
}

// InstalledPairs returns the known-bad pairs that are installed, among the program's own and those of libraries.
// The function installed gives the version of a project, or "" when it is not installed.
func InstalledPairs(ofProgram []Pair, installed func(project string) string) []Pair {
	var present []Pair
	for _, p := range slices.Concat(ofProgram, libraryPairs) {
		otherFits := p.Other == "" || versions.AtLeast(installed(p.Other), p.OtherFrom)
		if otherFits && p.Excludes(installed(p.Project)) {
			present = append(present, p)
		}
	}
	return present
}

// signFrames is how many of the innermost frames are searched for a pair's signs.
const signFrames = 6

func pairIn(e Exception, ofProgram []Pair) (Pair, bool) {
	var text strings.Builder
	for _, f := range e.Frames[max(0, len(e.Frames)-signFrames):] {
		text.WriteString(f.File + " " + f.Function + "\n" + f.Source + "\n")
	}
	text.WriteString(e.Type + ": " + e.Message)
	absent := func(word string) bool { return !strings.Contains(text.String(), word) }
	for _, p := range slices.Concat(ofProgram, libraryPairs, droppedInterfaces) {
		for _, sign := range p.Signs {
			if !slices.ContainsFunc(sign, absent) {
				return p, true
			}
		}
	}
	return Pair{}, false
}
