// Package sources reads and edits the files that tell apt, dnf and zypper where Salt's
// packages come from, and which of them to take.
package sources

import (
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/text"
)

// The files that Salt's own instructions use.
const (
	AptSource  = "/etc/apt/sources.list.d/salt.sources"
	AptKeyring = "/etc/apt/keyrings/salt-archive-keyring.pgp"
	AptPin     = "/etc/apt/preferences.d/salt-pin-1001"
	RPMSource  = "/etc/yum.repos.d/salt.repo"
)

// Source is an enabled entry that names a repository of Salt's.
type Source struct {
	Path string
	// Line and End are the entry's first and last lines.
	Line, End int
	URL       string
	// Keys are the files that hold the keys that it is checked with.
	Keys []string
	// Trusted is true when apt is told to take the source whatever its signature.
	Trusted bool

	// Only dnf's sources have these.
	excludes, includes []string
}

func (s Source) String() string { return fmt.Sprintf("%s, line %d", s.Path, s.Line) }

// Moved reports whether the source is on one of the hosts that Salt has left.
func (s Source) Moved() bool { return moved(s.URL) }

func moved(rawURL string) bool {
	u, err := url.Parse(rawURL)
	if err != nil {
		return false
	}
	name := strings.TrimPrefix(strings.ToLower(u.Hostname()), "archive.")
	return name == "repo.saltproject.io" || name == "repo.saltstack.com"
}

// isSalts reports whether a URL is Salt's repository or a mirror of it. A mirror is recognised by the directory names,
// which it keeps.
func isSalts(rawURL string) bool {
	return moved(rawURL) || strings.Contains(rawURL, "/saltproject-deb") || strings.Contains(rawURL, "/saltproject-rpm")
}

// Find returns the sources of Salt that a package manager uses.
func Find(h *host.Host, manager string) []Source {
	var found []Source
	read := func(pattern string, parse func(string) []Source) {
		for _, path := range h.Glob(pattern) {
			for _, s := range parse(h.ReadText(path)) {
				s.Path = path
				found = append(found, s)
			}
		}
	}
	switch manager {
	case "apt":
		read("/etc/apt/sources.list", parseList)
		read("/etc/apt/sources.list.d/*.list", parseList)
		read("/etc/apt/sources.list.d/*.sources", parseDeb822)
	case "dnf", "yum":
		read("/etc/yum.repos.d/*.repo", parseRepo)
	}
	return found
}

// Without returns a file without the given entries of it.
func Without(data []byte, entries []Source) []byte {
	var kept []byte
	number := 0
	for line := range strings.Lines(text.Decode(data)) {
		number++
		if !slices.ContainsFunc(entries, func(s Source) bool { return s.Line <= number && number <= s.End }) {
			kept = append(kept, line...)
		}
	}
	return kept
}

// block is a stanza of apt's, or a section of dnf's.
type block struct {
	line, end int
	// fields has its names in lower case.
	fields map[string]string
}

// read adds a line to the block. An indented line continues the field whose name is in last. It returns the name of
// the field that the line belongs to.
func (b *block) read(number int, line, separator, last string) string {
	b.end = number
	if last != "" && (line[0] == ' ' || line[0] == '\t') {
		b.fields[last] += line
		return last
	}
	key, value, _ := strings.Cut(line, separator)
	name := strings.ToLower(strings.TrimSpace(key))
	b.fields[name] = strings.TrimSpace(value)
	return name
}

func (b block) off(name string) bool {
	return slices.Contains([]string{"no", "false", "off", "0"}, strings.ToLower(b.fields[name]))
}
