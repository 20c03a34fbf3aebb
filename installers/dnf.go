package installers

import (
	"cmp"
	"context"
	"io/fs"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/saltup/saltup/internal/plan"
	"github.com/saltup/saltup/internal/repo"
	"github.com/saltup/saltup/internal/sources"
	"github.com/saltup/saltup/internal/text"
)

// rpmKey is a local copy, so that dnf imports the key that saltup has checked.
const rpmKey = "/etc/pki/rpm-gpg/RPM-GPG-KEY-salt"

// addRPMRepository writes a repository file of our own, since Salt's enables
// two lines at once. The file is also the pin.
func (p *packageJob) addRPMRepository(key repo.Key) {
	r := repositoryFiles{p, map[string]bool{}}
	address := p.repo.RPMURL()
	mode := fs.FileMode(0o644)
	if info, err := p.h.Stat(sources.RPMSource); address != text.WithoutCredentials(address) || (err == nil && info.Mode()&0o004 == 0) {
		// The URL, or a line that the user has added, may hold a password.
		mode = 0o600
	}
	write := func(title string, pattern func() string) plan.Step {
		entry := func() []byte { return sources.RPMEntry(address, "file://"+rpmKey, pattern()) }
		merged := func() []byte {
			now, _ := p.h.ReadFile(sources.RPMSource)
			return relined(text.Decode(now), entry())
		}
		return plan.Step{
			Title: title, Details: []string{sources.RPMSource},
			Done: func(context.Context) bool {
				return p.settled(sources.RPMSource, entry()) || p.holds(sources.RPMSource, merged())
			},
			Apply: func(_ context.Context, tx *plan.Tx) error { return tx.WriteFile(sources.RPMSource, merged(), mode) },
		}
	}
	r.addKey(rpmKey, key, key.Armored)
	r.addOlderEntries(sources.RPMSource, address)
	r.addChange(write("Add Salt's repository to "+p.packages.Name(), func() string { return cmp.Or(p.line(), p.installedLine()) }))
	r.addRefresh(sources.RPMSource)
	if p.line() == "" {
		p.add(write("Hold the repository to the line of the chosen release", p.line))
	}
}

var (
	saltSection  = regexp.MustCompile(`(?m)^\[salt\]\n(?:[^\[\n].*\n|\n)*`)
	includeLine  = regexp.MustCompile(`(?m)^includepkgs=.*\n`)
	priorityLine = regexp.MustCompile(`(?m)^priority *=.*\n`)
	excludeLine  = regexp.MustCompile(`(?m)^exclude(?:pkgs)? *=.*`)
)

// relined brings up to date a file that saltup wrote for the same repository, and
// keeps what the user has added, a priority included. Any other gives way to entry.
func relined(file string, entry []byte) []byte {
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
		insert(sources.RPMPriority)
	}
	if !excludeLine.MatchString(section) {
		insert("exclude=")
	}
	// dnf takes the last of these lines, so each must have the pattern.
	section = excludeLine.ReplaceAllStringFunc(section, func(line string) string {
		if strings.Contains(line, sources.RPMDevelopmentBuilds) {
			return line
		}
		return strings.Replace(line+" "+sources.RPMDevelopmentBuilds, "= ", "=", 1)
	})
	if includeLine.MatchString(section) {
		section = includeLine.ReplaceAllLiteralString(section, include)
	} else {
		section += include
	}
	return []byte(strings.Replace(file, old, section, 1))
}

// installedLine stands in where a mirror lists no versions, so that a second run
// leaves the repository file alone.
func (p *packageJob) installedLine() string {
	if !p.want.allows(p.found.version) {
		return ""
	}
	return strconv.Itoa(p.found.version.Line) + ".*"
}
