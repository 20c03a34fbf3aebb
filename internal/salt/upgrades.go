package salt

// OnedirPython returns the version of Python in a release's onedir, and so in its debs and rpms. It returns "" for a
// release that the table does not cover.
func OnedirPython(v Version) string {
	if v.Line > LooseVersion(NewestTabledRelease).Line {
		return ""
	}
	// The rows are sorted newest first. A release uses the first row whose from is not newer than the release.
	for _, row := range []struct{ from, python string }{
		{"3008.0rc3", "3.14"}, {"3008.0rc2", "3.13"}, {"3008.0rc1", "3.11"},
		{"3007.15", "3.11"}, {"3007.0rc1", "3.10"},
		{"3006.27", "3.11"}, {"3006.0rc1", "3.10"},
	} {
		if v.Compare(LooseVersion(row.from)) >= 0 {
			return row.python
		}
	}
	return ""
}

// SpeaksProtocol3 reports whether a minion of a release signs in with version 3 of Salt's protocol, or a later one.
func SpeaksProtocol3(v Version) bool { return !span{fixed: "3006.12 3007.4"}.holds(v) }

// HasMinimumAuthVersion reports whether a master of this release has the setting minimum_auth_version. By default,
// that setting makes the master refuse protocols older than version 3.
func HasMinimumAuthVersion(v Version) bool { return !span{fixed: "3006.17 3007.9"}.holds(v) }

// CutsPathsOnNewPython reports whether a release builds its salt:// paths with urlunparse, whose result changed in Python 3.13.
func CutsPathsOnNewPython(v Version) bool { return span{fixed: "3007.14"}.holds(v) }
