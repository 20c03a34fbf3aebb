package sources

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/text"
)

// The settings by which dnf takes only Salt's own releases.
const (
	// RPMPriority is that of Salt's own file. It outranks a distribution's packages of the same names.
	RPMPriority = "priority=10"
	// RPMDevelopmentBuilds matches Salt's development builds. They have to be excluded, because a pattern such as
	// "3006.*" matches them too.
	RPMDevelopmentBuilds = "salt*+*.g*"
)

// RPMEntry returns the section of a .repo file for Salt's repository at url. It
// offers one version, which may be a pattern such as "3006.*", or any for "".
func RPMEntry(url, keyURL, version string) []byte {
	entry := fmt.Appendf(nil, "[salt]\nname=Salt\nbaseurl=%s\nenabled=1\n%s\nexclude=%s\ngpgcheck=1\ngpgkey=%s\n",
		url, RPMPriority, RPMDevelopmentBuilds, keyURL)
	if version != "" {
		entry = append(entry, includeOnly(version)...)
	}
	return entry
}

// includeOnly returns the setting that lets dnf take only one version. Salt's own file lists the lines to leave out
// instead, which lets in every line that is released later.
func includeOnly(version string) string {
	return fmt.Sprintf("includepkgs=salt-%[1]s salt-*-%[1]s\n", version)
}

// WithRPMPin returns a .repo file in which the given entries offer only one version.
func WithRPMPin(data []byte, entries []Source, version string) []byte {
	var pinned []byte
	number := 0
	for line := range strings.Lines(text.Decode(data)) {
		pinned = append(pinned, line...)
		// dnf takes the last value of a name.
		if number++; slices.ContainsFunc(entries, func(s Source) bool { return s.End == number }) {
			if !strings.HasSuffix(line, "\n") {
				pinned = append(pinned, '\n')
			}
			pinned = append(pinned, includeOnly(version)...)
		}
	}
	return pinned
}

func parseRepo(source string) []Source {
	var found []Source
	for _, b := range sections(source) {
		urls := list(b.fields["baseurl"])
		i := slices.IndexFunc(urls, isSalts)
		if i < 0 || b.off("enabled") {
			continue
		}
		s := Source{Line: b.line, End: b.end, URL: urls[i], excludes: excludes(b), includes: list(b.fields["includepkgs"])}
		for _, key := range list(b.fields["gpgkey"]) {
			if file, ok := strings.CutPrefix(key, "file://"); ok && !b.off("gpgcheck") && !strings.Contains(file, "$") {
				s.Keys = append(s.Keys, file)
			}
		}
		found = append(found, s)
	}
	return found
}

func excludes(b block) []string { return list(b.fields["exclude"] + " " + b.fields["excludepkgs"]) }

func sections(source string) []block {
	var blocks []block
	name := ""
	for i, line := range strings.Split(source, "\n") {
		trimmed := strings.TrimSpace(line)
		if strings.HasPrefix(trimmed, "[") {
			blocks, name = append(blocks, block{line: i + 1, end: i + 1, fields: map[string]string{}}), ""
			continue
		}
		if trimmed == "" || trimmed[0] == '#' || trimmed[0] == ';' || len(blocks) == 0 {
			continue
		}
		name = blocks[len(blocks)-1].read(i+1, line, "=", name)
	}
	return blocks
}

// RPMUnpinned returns the sources from which an upgrade could take one of the two release lines after this one. It
// looks no further ahead, because Salt's own file excludes no more than that.
func RPMUnpinned(h *host.Host, found []Source, line int) []Source {
	var everywhere []string
	for _, b := range sections(h.ReadText("/etc/dnf/dnf.conf") + "\n" + h.ReadText("/etc/yum.conf")) {
		everywhere = append(everywhere, excludes(b)...)
	}
	for _, lock := range append(versionLockLists(), "/etc/dnf/versionlock.toml") {
		if slices.ContainsFunc(text.Lines(h.ReadText(lock)), func(l string) bool { return l[0] != '#' && strings.Contains(l, "salt") }) {
			return nil
		}
	}
	return slices.DeleteFunc(slices.Clone(found), func(s Source) bool {
		offers := func(line int) bool {
			included := len(s.includes) == 0 || matchesRelease(s.includes, line)
			return included && !matchesRelease(slices.Concat(s.excludes, everywhere), line)
		}
		return !offers(line+1) && !offers(line+2)
	})
}

// matchesRelease tries the forms of a package's name that dnf tries.
func matchesRelease(patterns []string, line int) bool {
	version := fmt.Sprintf("salt-%d.1", line)
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		return slices.ContainsFunc([]string{"salt", version, version + "-0", version + "-0.x86_64"}, func(name string) bool {
			matched, _ := path.Match(pattern, name)
			return matched
		})
	})
}

func versionLockLists() []string {
	return []string{"/etc/dnf/plugins/versionlock.list", "/etc/yum/pluginconf.d/versionlock.list"}
}

// lockEntry matches a line of dnf's, NAME-EPOCH:VERSION-RELEASE.*, or of yum's, which has the epoch in front.
var lockEntry = regexp.MustCompile(`^(?:\d+:)?([^#!\s]\S*?)(?:-(?:\d+:)?\d\S*)?$`)

// RPMLocks returns the file in which the plugin versionlock keeps its list, and those of the named packages that it
// holds to a version.
func RPMLocks(h *host.Host, names []string) (file string, locked []string) {
	for _, file = range versionLockLists() {
		entries := text.Lines(h.ReadText(file))
		locked = slices.DeleteFunc(slices.Clone(names), func(name string) bool {
			return !slices.ContainsFunc(entries, func(entry string) bool {
				m := lockEntry.FindStringSubmatch(entry)
				return m != nil && matchesPattern(m[1], name)
			})
		})
		if len(locked) > 0 {
			return file, locked
		}
	}
	return "", nil
}
