package installers

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/saltup/saltup/internal/plan"
	"github.com/saltup/saltup/internal/repo"
	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/sources"
	"github.com/saltup/saltup/internal/text"
)

// aptLogin holds a mirror's password, which must stay out of the source file,
// since anyone can read that. For the same reason it is not on the receipt.
const aptLogin = "/etc/apt/auth.conf.d/saltup.conf"

func (p *packageJob) addAptRepository(key repo.Key) {
	r := repositoryFiles{p, map[string]bool{}}
	address := text.WithoutCredentials(p.repo.DebURL())
	r.addKey(sources.AptKeyring, key, key.Binary)
	if login := aptLoginEntry(p.repo.DebURL()); login != nil {
		r.addChange(plan.Step{
			Title: "Give apt the mirror's login", Details: []string{aptLogin},
			Done: func(context.Context) bool { return p.holds(aptLogin, login) },
			Apply: func(_ context.Context, tx *plan.Tx) error {
				return tx.WriteUsersFile(aptLogin, login, 0o600)
			},
		})
	}
	r.addOlderEntries(sources.AptSource, address)
	entry := sources.AptEntry(address, sources.AptKeyring)
	r.addChange(plan.Step{
		Title: "Add Salt's repository to apt", Details: []string{sources.AptSource},
		Done: func(context.Context) bool {
			return p.settled(sources.AptSource, entry) || slices.ContainsFunc(sources.Find(p.h, "apt"), func(s sources.Source) bool {
				return s.Path == sources.AptSource && sameURL(s.URL, address) && slices.Contains(s.Keys, sources.AptKeyring)
			})
		},
		Apply: func(_ context.Context, tx *plan.Tx) error { return tx.WriteFile(sources.AptSource, entry, 0o644) },
	})
	r.addRefresh(sources.AptSource)
	p.add(plan.Step{
		Title: "Pin Salt's packages to " + cmp.Or(p.aptPin(), "the line of the chosen release"), Details: []string{sources.AptPin},
		Done: func(context.Context) bool {
			now, _ := p.h.ReadFile(sources.AptPin)
			return p.settled(sources.AptPin, sources.AptPinEntry(p.aptPin())) || (strings.Contains(string(now), salt.DevelopmentMark) &&
				slices.Contains(text.Lines(text.Decode(now)), "Pin: version "+p.aptPin()))
		},
		Apply: func(_ context.Context, tx *plan.Tx) error {
			now, _ := p.h.ReadFile(sources.AptPin)
			return tx.WriteFile(sources.AptPin, repinned(text.Decode(now), p.aptPin()), 0o644)
		},
	})
}

var saltPin = regexp.MustCompile(`(?m)^Package: *salt-\* *\r?\nPin: *version +([^\s/]\S*)`)

// repinned changes only the version in a file that pins Salt as saltup does, and
// so keeps what the user has added to it.
func repinned(file, version string) []byte {
	at := saltPin.FindStringSubmatchIndex(file)
	if at == nil {
		return sources.AptPinEntry(version)
	}
	file = file[:at[2]] + version + file[at[3]:]
	if !strings.Contains(file, salt.DevelopmentMark) {
		file = sources.AptDevelopmentPin + "\n" + file
	}
	return []byte(file)
}

// aptPin holds even "latest" to its line: one repository has every line, release
// candidates too, and `apt upgrade` must not take a minion past its master.
func (p *packageJob) aptPin() string {
	if p.want.isExact() {
		return cmp.Or(p.chosen.version, strings.Replace(p.want.String(), "rc", "~rc", 1))
	}
	return p.line()
}

// aptLoginEntry returns the apt_auth.conf(5) entry for a URL's credentials, if it has any.
func aptLoginEntry(address string) []byte {
	u, err := url.Parse(address)
	if err != nil || u.User == nil {
		return nil
	}
	password, _ := u.User.Password()
	// apt undoes %XX in each word. Without the scheme it would keep the login from http.
	word := strings.NewReplacer("%", "%25", " ", "%20", "\t", "%09", "\n", "%0A", `"`, "%22", "[", "%5B", "]", "%5D").Replace
	return fmt.Appendf(nil, "machine %s://%s%s login %s password %s\n", u.Scheme, u.Host, u.EscapedPath(), word(u.User.Username()), word(password))
}
