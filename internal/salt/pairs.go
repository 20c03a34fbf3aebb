package salt

import "github.com/saltup/saltup/internal/cause"

const saltIssues = "https://github.com/saltstack/salt/issues/"

// pairs lists the versions of libraries that are known to break some releases of Salt.
var pairs = []struct {
	releases span
	cause.Pair
}{
	{span{fixed: "3003.5 3004.2"}, cause.Pair{
		Module: "jinja2", Project: "Jinja2", Good: "<3.1",
		Why:    "Jinja2 3.1 removed Markup, escape and the context decorators, which Salt before 3004.2 imports.",
		Breaks: "every Salt command", Source: saltIssues + "62194",
		Signs: [][]string{
			{"'Markup'", "jinja2"},
			{"'escape'", "jinja2"},
			{"'contextfunction'", "jinja2"},
			{"'contextfilter'", "jinja2"},
			{"'environmentfilter'", "jinja2"},
		},
	}},
	{span{fixed: "3005"}, cause.Pair{
		Module: "zmq", Project: "pyzmq", Good: "<23", OnUse: true,
		Why:    "pyzmq 23 rejects the old HWM socket option, which Salt before 3005 sets.",
		Breaks: "the master's publisher", Source: saltIssues + "62092",
		Signs: [][]string{{"zmq.HWM", "Invalid argument"}, {"_publish_daemon", "ZMQError", "Invalid argument"}},
	}},
	{span{from: "3003", fixed: "3006"}, cause.Pair{
		Module: "importlib_metadata", Project: "importlib-metadata", Good: "<5", OnUse: true,
		Why:    "importlib-metadata 5, like Python 3.12, no longer returns entry points as a dictionary, which Salt before 3006 expects.",
		Breaks: "Salt's loader", Source: saltIssues + "62851",
		Signs: [][]string{{"'EntryPoints' object has no attribute"}},
	}},
	{span{fixed: "3001"}, cause.Pair{
		Module: "msgpack", Project: "msgpack", Good: "<1.0", OnUse: true,
		Why:    "msgpack 1.0 removed the encoding argument, which Salt before 3001 passes.",
		Breaks: "messages and caches", Source: saltIssues + "56450",
		Signs: [][]string{
			{"unexpected keyword argument 'encoding'", "pack"},
			{"_publish_daemon", "unpackb", "UnicodeDecodeError"},
			{"unpackage", "unpackb", "UnicodeDecodeError"},
		},
	}},
	{span{fixed: "3006"}, cause.Pair{
		Module: "docker", Project: "docker", Good: "<6", OnUse: true,
		Why:    "docker 6 removed version_info, which Salt before 3006 reads.",
		Breaks: "the docker states", Source: saltIssues + "58920",
		Signs: [][]string{{"'docker' has no attribute 'version"}},
	}},
	{span{fixed: "3006.10 3007.2"}, cause.Pair{
		Module: "pygit2", Project: "pygit2", Good: "<1.15", OnUse: true,
		Why:    "pygit2 1.15 removed the hex and oid attributes, which Salt before 3006.10 and 3007.2 reads.",
		Breaks: "gitfs and git_pillar", Source: saltIssues + "67017",
		Signs: [][]string{{"pygit2", "no attribute 'hex'"}, {"pygit2", "no attribute 'oid'"}},
	}},
	{span{fixed: "2017.7.6 2018.3.1"}, cause.Pair{
		Module: "pip", Project: "pip", Good: "<10", OnUse: true,
		Why:    "pip 10 moved pip.req, which Salt before 2018.3.1 imports.",
		Breaks: "the pip states", Source: saltIssues + "46163",
		Signs: [][]string{{"'pip' has no attribute 'req'"}, {"No module named", "pip.req"}},
	}},
	{span{fixed: "2018.3.3"}, cause.Pair{
		Module: "tornado", Project: "tornado", Good: "<5", OnUse: true,
		Why:    "tornado 5 removed the io_loop argument, and tornado 6 stack_context; Salt before 3000 uses both.",
		Breaks: "the daemons", Source: saltIssues + "45790",
		Signs: [][]string{
			{"unexpected keyword argument 'io_loop'"},
			{"tornado", "stack_context", "No module named"},
			{"cannot import name", "stack_context"},
		},
	}},
}

// KnownPairs returns every library that is known to break some release of Salt, for recognising an exception.
// Where v is known, each pair says which later release mends it.
func KnownPairs(v Version) []cause.Pair {
	var list []cause.Pair
	for _, row := range pairs {
		if fix := row.releases.fixFor(v); !fix.IsZero() {
			row.FixedIn = "Salt " + fix.String()
		}
		list = append(list, row.Pair)
	}
	return list
}

// PairsBreaking returns the libraries that are known to break this release. It returns none for an unknown release.
func PairsBreaking(v Version) []cause.Pair {
	var list []cause.Pair
	for i, pair := range KnownPairs(v) {
		if !v.IsZero() && pairs[i].releases.holds(v) {
			list = append(list, pair)
		}
	}
	return list
}
