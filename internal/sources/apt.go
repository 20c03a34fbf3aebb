package sources

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/text"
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
			s.Trusted = s.Trusted || option == "trusted=yes"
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
			found = append(found, Source{
				Line: b.line, End: b.end, URL: uris[i], Keys: keyFiles(b.fields["signed-by"]), Trusted: b.fields["trusted"] == "yes",
			})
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

// AptRelease returns the path of the newest signed index that apt has fetched from a source, or "". refused is true
// when it lies where apt leaves one that it could not verify, and which only root may enter.
func AptRelease(h *host.Host, s Source) (file string, refused bool) {
	_, address, _ := strings.Cut(text.WithoutCredentials(s.URL), ":")
	var name strings.Builder
	// This is how apt names a file after its URL.
	for _, c := range []byte(strings.TrimRight(strings.TrimPrefix(address, "//"), "/")) {
		switch {
		case c == '/':
			name.WriteByte('_')
		case c <= ' ' || c > '~' || strings.IndexByte(`\|{}[]<>"^~_=!@#$%&*`, c) >= 0:
			fmt.Fprintf(&name, "%%%02x", c)
		default:
			name.WriteByte(c)
		}
	}
	var newest time.Time
	for _, dir := range []string{"/var/lib/apt/lists", "/var/lib/apt/lists/partial"} {
		for _, path := range h.GlobIn(dir, host.QuoteGlob(name.String())+"_dists_*_InRelease") {
			if info, err := h.Stat(path); err == nil && !info.ModTime().Before(newest) {
				file, refused, newest = path, strings.HasSuffix(dir, "partial"), info.ModTime()
			}
		}
	}
	return file, refused
}
