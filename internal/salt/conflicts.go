package salt

import (
	"slices"
	"strings"
)

// Conflict is a range of a library's versions that is known to break Salt, or
// to break another library.
type Conflict struct {
	// Module is the import name of the library to change, and Project its name on PyPI.
	Module, Project string
	// Good is a pip specifier for the versions that work, such as "<3.1".
	Good string
	// Other is the PyPI name of the library that it clashes with. It is empty
	// when the clash is with Salt.
	Other string
	// Cause is one sentence on what changed.
	Cause string
	// Breaks says what stops working.
	Breaks string
	// OnUse is true when every import passes, and only that feature fails.
	OnUse bool
	// Source is the public report.
	Source string

	// otherFrom is the first version of Other that clashes.
	otherFrom string
	releases  span
	// signs are the texts by which an exception gives it away. Each is a list of
	// words, with " & " between them, that must all be there.
	signs []string
}

const saltIssues = "https://github.com/saltstack/salt/issues/"

var conflicts = []Conflict{
	{
		Module: "jinja2", Project: "Jinja2", Good: "<3.1", releases: span{fixed: "3003.5 3004.2"},
		Cause:  "Jinja2 3.1 removed Markup, escape and the context decorators, which Salt before 3004.2 imports.",
		Breaks: "every Salt command", Source: saltIssues + "62194",
		signs: []string{"'Markup' & jinja2", "'escape' & jinja2", "'contextfunction' & jinja2", "'contextfilter' & jinja2", "'environmentfilter' & jinja2"},
	},
	{
		Module: "jinja2", Project: "Jinja2", Good: ">=3.0", Other: "MarkupSafe", otherFrom: "2.1",
		Cause:  "MarkupSafe 2.1 removed soft_unicode, which Jinja2 before 3.0 imports; pinning MarkupSafe 2.0.1 also works.",
		Breaks: "every import of jinja2", Source: saltIssues + "62410",
		signs: []string{"soft_unicode"},
	},
	{
		Module: "zmq", Project: "pyzmq", Good: "<23", releases: span{fixed: "3005"}, OnUse: true,
		Cause:  "pyzmq 23 rejects the old HWM socket option, which Salt before 3005 sets.",
		Breaks: "the master's publisher", Source: saltIssues + "62092",
		signs: []string{"zmq.HWM & Invalid argument", "_publish_daemon & ZMQError & Invalid argument"},
	},
	{
		Module: "importlib_metadata", Project: "importlib-metadata", Good: "<5", releases: span{from: "3003", fixed: "3006"}, OnUse: true,
		Cause:  "importlib-metadata 5, like Python 3.12, no longer returns entry points as a dictionary, which Salt before 3006 expects.",
		Breaks: "Salt's loader", Source: saltIssues + "62851",
		signs: []string{"'EntryPoints' object has no attribute"},
	},
	{
		Module: "msgpack", Project: "msgpack", Good: "<1.0", releases: span{fixed: "3001"}, OnUse: true,
		Cause:  "msgpack 1.0 removed the encoding argument, which Salt before 3001 passes.",
		Breaks: "messages and caches", Source: saltIssues + "56450",
		signs: []string{"unexpected keyword argument 'encoding' & pack", "_publish_daemon & unpackb & UnicodeDecodeError", "unpackage & unpackb & UnicodeDecodeError"},
	},
	{
		Module: "docker", Project: "docker", Good: "<6", releases: span{fixed: "3006"}, OnUse: true,
		Cause:  "docker 6 removed version_info, which Salt before 3006 reads.",
		Breaks: "the docker states", Source: saltIssues + "58920",
		signs: []string{"'docker' has no attribute 'version"},
	},
	{
		Module: "docker", Project: "docker", Good: ">=7.1", Other: "requests", otherFrom: "2.32", OnUse: true,
		Cause:  "requests 2.32 changed its adapters, and docker before 7.1 can no longer reach the daemon's socket.",
		Breaks: "every call to Docker", Source: saltIssues + "68045",
		signs: []string{"URL scheme http+docker"},
	},
	{
		Module: "docker", Project: "docker", Good: ">=6.1", Other: "urllib3", otherFrom: "2", OnUse: true,
		Cause:  "urllib3 2 passes an argument, chunked, that docker before 6.1 does not take.",
		Breaks: "every call to Docker", Source: "https://github.com/docker/docker-py/issues/3113",
		signs: []string{"unexpected keyword argument 'chunked'"},
	},
	{
		Module: "pygit2", Project: "pygit2", Good: "<1.15", releases: span{fixed: "3006.10 3007.2"}, OnUse: true,
		Cause:  "pygit2 1.15 removed the hex and oid attributes, which Salt before 3006.10 and 3007.2 reads.",
		Breaks: "gitfs and git_pillar", Source: saltIssues + "67017",
		signs: []string{"pygit2 & no attribute 'hex'", "pygit2 & no attribute 'oid'"},
	},
	{
		Module: "OpenSSL", Project: "pyOpenSSL", Good: ">=22", Other: "cryptography", otherFrom: "38",
		Cause:  "pyOpenSSL binds to private names in cryptography, and a newer cryptography has dropped some that this pyOpenSSL uses.",
		Breaks: "every import of OpenSSL", Source: "https://github.com/pyca/pyopenssl/issues/1142",
		signs: []string{"module 'lib' has no attribute", "'module' object has no attribute 'SSL_ST_INIT'", "'module' object has no attribute 'X509_", "deprecated() got an unexpected keyword argument 'name'"},
	},
	{
		Module: "pip", Project: "pip", Good: "<10", releases: span{fixed: "2017.7.6 2018.3.1"}, OnUse: true,
		Cause:  "pip 10 moved pip.req, which Salt before 2018.3.1 imports.",
		Breaks: "the pip states", Source: saltIssues + "46163",
		signs: []string{"'pip' has no attribute 'req'", "No module named & pip.req"},
	},
	{
		Module: "tornado", Project: "tornado", Good: "<5", releases: span{fixed: "2018.3.3"}, OnUse: true,
		Cause:  "tornado 5 removed the io_loop argument, and tornado 6 stack_context; Salt before 3000 uses both.",
		Breaks: "the daemons", Source: saltIssues + "45790",
		signs: []string{"unexpected keyword argument 'io_loop'", "tornado & stack_context & No module named", "cannot import name & stack_context"},
	},
}

// Conflicts returns the known-bad pairs among the installed libraries. The
// function installed gives the version of a PyPI project, or "" for none.
// For a program other than Salt, pass the zero Version.
func Conflicts(v Version, installed func(project string) string) []Conflict {
	var list []Conflict
	for _, c := range conflicts {
		clash := !v.IsZero() && c.releases.holds(v)
		if c.Other != "" {
			clash = AtLeast(installed(c.Other), c.otherFrom)
		}
		if clash && c.Excludes(installed(c.Project)) {
			list = append(list, c)
		}
	}
	return list
}

// ConflictIn returns the known-bad pair that the text of an exception, with
// its traceback, gives away.
func ConflictIn(text string) (Conflict, bool) {
	absent := func(word string) bool { return !strings.Contains(text, word) }
	for _, c := range conflicts {
		for _, sign := range c.signs {
			if !slices.ContainsFunc(strings.Split(sign, " & "), absent) {
				return c, true
			}
		}
	}
	return Conflict{}, false
}

// Excludes reports whether a version of the library is outside Good.
func (c Conflict) Excludes(version string) bool {
	if limit, tooNew := strings.CutPrefix(c.Good, "<"); tooNew {
		return AtLeast(version, limit)
	}
	return Below(version, strings.TrimPrefix(c.Good, ">="))
}

// Requirement returns the argument that makes pip install a version that works.
func (c Conflict) Requirement() string { return c.Project + c.Good }

// FixedIn returns the nearest release above v that works with the library, or
// the zero Version when upgrading Salt is not the cure.
func (c Conflict) FixedIn(v Version) Version { return c.releases.fixFor(v) }
