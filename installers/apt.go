package installers

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/saltup/saltup/internal/plan"
	"github.com/saltup/saltup/internal/repo"
	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/sources"
	"github.com/saltup/saltup/internal/text"
)

// aptLogin holds a mirror's password. The source file cannot, because anyone may
// read that. The receipt is readable by all too, so it does not list this file.
const aptLogin = "/etc/apt/auth.conf.d/saltup.conf"

func (r saltRepository) addAptFiles(key repo.Key) {
	address := text.WithoutCredentials(r.release.repo.DebURL())
	r.addKey(key, key.Binary)
	if login := sources.AptLoginEntry(r.release.repo.DebURL()); login != nil {
		r.addFile(plan.Step{
			Title: "Give apt the mirror's login", Details: []string{aptLogin},
			Done:  func(context.Context) bool { return r.holds(aptLogin, login) },
			Apply: func(_ context.Context, tx *plan.Tx) error { return tx.WriteUsersFile(aptLogin, login, 0o600) },
		})
	}
	r.addOlderEntryRemoval(sources.AptSource, address)
	entry := sources.AptEntry(address, sources.AptKeyring)
	r.addFile(plan.Step{
		Title: "Add Salt's repository to apt", Details: []string{sources.AptSource},
		Done: func(context.Context) bool {
			return r.isWritten(sources.AptSource, entry) || slices.ContainsFunc(sources.Find(r.h, "apt"), func(s sources.Source) bool {
				return s.Path == sources.AptSource && sameURL(s.URL, address) && slices.Contains(s.Keys, sources.AptKeyring)
			})
		},
		Apply: func(_ context.Context, tx *plan.Tx) error { return tx.WriteFile(sources.AptSource, entry, 0o644) },
	})
	r.addRefresh(sources.AptSource)
	r.addAptPin()
}

func (r saltRepository) addAptPin() {
	r.draft.add(plan.Step{
		Title: "Pin Salt's packages to " + cmp.Or(r.aptPin(), "the line of the chosen release"), Details: []string{sources.AptPin},
		Done: func(context.Context) bool {
			now := r.h.ReadText(sources.AptPin)
			return r.isWritten(sources.AptPin, sources.AptPinEntry(r.aptPin())) ||
				(strings.Contains(now, salt.DevelopmentMark) && slices.Contains(text.Lines(now), "Pin: version "+r.aptPin()))
		},
		Apply: func(_ context.Context, tx *plan.Tx) error {
			return tx.WriteFile(sources.AptPin, sources.UpdatedAptPin(r.h.ReadText(sources.AptPin), r.aptPin()), 0o644)
		},
	})
}

// aptPin returns the version to pin. Even "latest" is held to its line, because the repository
// has every line and release candidates too, and `apt upgrade` must not take a minion past its master.
func (r saltRepository) aptPin() string {
	if want := r.release.want; want.IsExact() {
		return cmp.Or(r.chosen.version, strings.Replace(want.String(), "rc", "~rc", 1))
	}
	return r.linePattern()
}
