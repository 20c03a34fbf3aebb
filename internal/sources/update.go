package sources

import (
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/text"
)

var saltPin = regexp.MustCompile(`(?m)^Package: *salt-\* *\r?\nPin: *version +([^\s/]\S*)`)

// UpdatedAptPin returns a pin file that holds Salt to a version. In a file that already
// pins Salt as saltup does, it changes only the version, and so keeps what the user has added.
func UpdatedAptPin(file, version string) []byte {
	at := saltPin.FindStringSubmatchIndex(file)
	if at == nil {
		return AptPinEntry(version)
	}
	file = file[:at[2]] + version + file[at[3]:]
	if !strings.Contains(file, salt.DevelopmentMark) {
		file = AptDevelopmentPin + "\n" + file
	}
	return []byte(file)
}

// AptLoginEntry returns the apt_auth.conf(5) entry for a URL's credentials, if it has any.
func AptLoginEntry(address string) []byte {
	u, err := url.Parse(address)
	if err != nil || u.User == nil {
		return nil
	}
	password, _ := u.User.Password()
	// apt decodes %XX in each word. It sends a login over plain http only if the entry names that scheme.
	word := strings.NewReplacer("%", "%25", " ", "%20", "\t", "%09", "\n", "%0A", `"`, "%22", "[", "%5B", "]", "%5D").Replace
	return fmt.Appendf(nil, "machine %s://%s%s login %s password %s\n", u.Scheme, u.Host, u.EscapedPath(),
		word(u.User.Username()), word(password))
}

var (
	saltSection  = regexp.MustCompile(`(?m)^\[salt\]\n(?:[^\[\n].*\n|\n)*`)
	includeLine  = regexp.MustCompile(`(?m)^includepkgs=.*\n`)
	priorityLine = regexp.MustCompile(`(?m)^priority *=.*\n`)
	excludeLine  = regexp.MustCompile(`(?m)^exclude(?:pkgs)? *=.*`)
)

// UpdatedRPMSource brings up to date a file that saltup wrote for the same repository, and keeps
// what the user has added, a priority included. For any other file it returns entry.
func UpdatedRPMSource(file string, entry []byte) []byte {
	file = strings.TrimSuffix(file, "\n") + "\n"
	old := saltSection.FindString(file)
	for line := range strings.Lines(string(entry)) {
		varies := includeLine.MatchString(line) || priorityLine.MatchString(line) || excludeLine.MatchString(line)
		if !varies && !slices.Contains(text.Lines(old), strings.TrimSpace(line)) {
			return entry
		}
	}
	section, include := old, includeLine.FindString(string(entry))
	insert := func(line string) { section = strings.Replace(section, "\ngpgcheck=1", "\n"+line+"\ngpgcheck=1", 1) }
	if !priorityLine.MatchString(section) {
		insert(RPMPriority)
	}
	if !excludeLine.MatchString(section) {
		insert("exclude=")
	}
	// dnf takes the last of these lines, so each must have the pattern.
	section = excludeLine.ReplaceAllStringFunc(section, func(line string) string {
		if strings.Contains(line, RPMDevelopmentBuilds) {
			return line
		}
		return strings.Replace(line+" "+RPMDevelopmentBuilds, "= ", "=", 1)
	})
	if includeLine.MatchString(section) {
		section = includeLine.ReplaceAllLiteralString(section, include)
	} else {
		section += include
	}
	return []byte(strings.Replace(file, old, section, 1))
}

// RPMSourceHeldTo returns a file from RPMEntry, changed to offer another version.
func RPMSourceHeldTo(file, version string) []byte {
	section := saltSection.FindString(file)
	return []byte(strings.Replace(file, section, includeLine.ReplaceAllLiteralString(section, includeOnly(version)), 1))
}
