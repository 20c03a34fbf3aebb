package sources

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/salt"
)

// Pin is a stanza of apt's preferences that names a version.
type Pin struct {
	Path string
	Line int
	// Version may be a pattern, such as "3006.*".
	Version  string
	Priority int

	packages []string
}

func (p Pin) String() string { return fmt.Sprintf("%s, line %d", p.Path, p.Line) }

// Covers reports whether the pin is for one of Salt's packages.
func (p Pin) Covers(name string) bool {
	return slices.ContainsFunc(p.packages, func(pattern string) bool { return pattern == "src:salt" || matchesPattern(pattern, name) })
}

// Admits reports whether a version is one that the pin names.
func (p Pin) Admits(version string) bool { return matchesPattern(p.Version, version) }

// For returns a stanza that pins other packages in the same way.
func (p Pin) For(names ...string) []byte {
	return fmt.Appendf(nil, "Package: %s\nPin: version %s\nPin-Priority: %d\n", strings.Join(names, " "), p.Version, p.Priority)
}

// matchesPattern takes a glob, or a regular expression between slashes.
func matchesPattern(pattern, s string) bool {
	if expression, ok := strings.CutPrefix(pattern, "/"); ok {
		matched, _ := regexp.MatchString(strings.TrimSuffix(expression, "/"), s)
		return matched
	}
	matched, _ := path.Match(pattern, s)
	return matched
}

// apt passes over other names in preferences.d, such as salt-3006.9.
var preferencesName = regexp.MustCompile(`^[\w-]+$|^[\w.-]+\.pref$`)

// AptPins returns the pins on a version, in apt's order. It leaves out the one that keeps development builds away.
func AptPins(h *host.Host) (pins []Pin) {
	for _, file := range append([]string{"/etc/apt/preferences"}, h.Glob("/etc/apt/preferences.d/*")...) {
		if !preferencesName.MatchString(path.Base(file)) {
			continue
		}
		for _, b := range stanzas(h.ReadText(file)) {
			words := strings.Fields(b.fields["pin"])
			if len(words) < 2 || !strings.EqualFold(words[0], "version") || strings.Contains(words[1], salt.DevelopmentMark) {
				continue
			}
			priority, _ := strconv.Atoi(b.fields["pin-priority"])
			pins = append(pins, Pin{file, b.line, words[1], priority, strings.Fields(b.fields["package"])})
		}
	}
	return pins
}

// AptPinned reports whether apt's preferences name a version for any of Salt's main packages.
func AptPinned(h *host.Host) bool {
	return slices.ContainsFunc(AptPins(h), func(pin Pin) bool {
		return slices.ContainsFunc([]string{"salt-common", "salt-minion", "salt-master"}, pin.Covers)
	})
}
