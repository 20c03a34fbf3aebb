package installers

import (
	"cmp"
	"context"
	"io/fs"
	"regexp"
	"slices"
	"strconv"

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

var includeLine = regexp.MustCompile(`(?m)^includepkgs=.*$`)

// relined changes only the line of Salt in a file that saltup wrote for the same
// repository, and so keeps what the user has added. Any other gives way to entry.
func relined(file string, entry []byte) []byte {
	include, lines := includeLine.FindString(string(entry)), text.Lines(file)
	lacks := func(line string) bool { return line != include && !slices.Contains(lines, line) }
	if include == "" || len(includeLine.FindAllString(file, -1)) != 1 || slices.ContainsFunc(text.Lines(string(entry)), lacks) {
		return entry
	}
	return []byte(includeLine.ReplaceAllLiteralString(file, include))
}

// installedLine stands in where a mirror lists no versions, so that a second run
// leaves the repository file alone.
func (p *packageJob) installedLine() string {
	if !p.want.allows(p.found.version) {
		return ""
	}
	return strconv.Itoa(p.found.version.Line) + ".*"
}
