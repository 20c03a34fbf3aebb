package sources

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/salt"
)

// AptEntry returns the stanza of a .sources file for Salt's repository at url.
func AptEntry(url, keyring string) []byte {
	return fmt.Appendf(nil, "Types: deb\nURIs: %s\nSuites: stable\nComponents: main\nSigned-By: %s\n", url, keyring)
}

// AptPinEntry returns the preferences that hold Salt's packages to a version,
// which may be a pattern such as "3006.*".
func AptPinEntry(version string) []byte {
	return fmt.Appendf(nil, "%s\nPackage: salt-*\nPin: version %s\nPin-Priority: 1001\n", AptDevelopmentPin, version)
}

// AptDevelopmentPin keeps out Salt's development builds, which a pattern such as
// "3006.*" matches. It must come first: apt takes the first stanza that matches.
const AptDevelopmentPin = "Package: salt-*\nPin: version /" + salt.DevelopmentMark + "/\nPin-Priority: -1\n"

var oneLine = regexp.MustCompile(`^\s*deb(?:-src)?\s+(?:\[([^\]]*)\]\s*)?(\S+)`)

// parseList reads the one-line style of sources.list(5).
func parseList(source string) []Source {
	var found []Source
	for i, line := range strings.Split(source, "\n") {
		m := oneLine.FindStringSubmatch(line)
		if m == nil || !isSalts(m[2]) {
			continue
		}
		s := Source{Line: i + 1, End: i + 1, URL: m[2]}
		for option := range strings.FieldsSeq(m[1]) {
			if value, ok := strings.CutPrefix(option, "signed-by="); ok {
				s.Keys = keyFiles(value)
			}
		}
		found = append(found, s)
	}
	return found
}

func parseDeb822(source string) []Source {
	var found []Source
	for _, b := range stanzas(source) {
		uris := strings.Fields(b.fields["uris"])
		if i := slices.IndexFunc(uris, isSalts); i >= 0 && !b.off("enabled") {
			found = append(found, Source{Line: b.line, End: b.end, URL: uris[i], Keys: keyFiles(b.fields["signed-by"])})
		}
	}
	return found
}

// keyFiles leaves out the fingerprints and the embedded key that Signed-By may also hold.
func keyFiles(value string) []string {
	if strings.Contains(value, "-----BEGIN") {
		return nil
	}
	return slices.DeleteFunc(list(value), func(word string) bool { return !path.IsAbs(word) })
}

func list(value string) []string { return strings.Fields(strings.ReplaceAll(value, ",", " ")) }

func stanzas(source string) []block {
	var blocks []block
	name := ""
	for i, line := range strings.Split(source, "\n") {
		switch {
		case strings.HasPrefix(line, "#"):
			continue
		case strings.TrimSpace(line) == "":
			name = ""
			continue
		case name == "":
			blocks = append(blocks, block{line: i + 1, fields: map[string]string{}})
		}
		name = blocks[len(blocks)-1].read(i+1, line, ":", name)
	}
	return blocks
}

// apt passes over other names in preferences.d, such as salt-3006.9.
var preferencesName = regexp.MustCompile(`^[\w-]+$|^[\w.-]+\.pref$`)

// AptPinned reports whether apt's preferences name a version for Salt's packages.
func AptPinned(h *host.Host) bool {
	for _, file := range append(h.Glob("/etc/apt/preferences.d/*"), "/etc/apt/preferences") {
		if !preferencesName.MatchString(path.Base(file)) {
			continue
		}
		for _, b := range stanzas(h.ReadText(file)) {
			pin := b.fields["pin"]
			namesVersion := strings.HasPrefix(strings.ToLower(pin), "version") && !strings.Contains(pin, salt.DevelopmentMark)
			if namesVersion && slices.ContainsFunc(strings.Fields(b.fields["package"]), coversSalt) {
				return true
			}
		}
	}
	return false
}

// coversSalt reports whether a pin's pattern holds Salt to a version. A pin on one daemon counts, since each daemon
// needs salt-common in its own version.
func coversSalt(pattern string) bool {
	return slices.ContainsFunc([]string{"salt-common", "salt-minion", "salt-master"}, func(name string) bool {
		if expression, ok := strings.CutPrefix(pattern, "/"); ok {
			matched, _ := regexp.MatchString(strings.TrimSuffix(expression, "/"), name)
			return matched
		}
		matched, _ := path.Match(pattern, name)
		return matched || pattern == "src:salt"
	})
}
