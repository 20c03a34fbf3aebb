package installers

import (
	"bytes"
	"context"
	"io/fs"
	"strconv"

	"github.com/saltup/saltup/internal/plan"
	"github.com/saltup/saltup/internal/repo"
	"github.com/saltup/saltup/internal/sources"
	"github.com/saltup/saltup/internal/text"
)

// rpmKey is a local copy of the signing key, so that dnf imports the very key that saltup has checked.
const rpmKey = "/etc/pki/rpm-gpg/RPM-GPG-KEY-salt"

// addRPMFiles writes a repository file of saltup's own, because the one that Salt
// publishes enables two lines at once. The same file also holds dnf to one line.
func (r saltRepository) addRPMFiles(key repo.Key) {
	address := r.release.repo.RPMURL()
	mode := fs.FileMode(0o644)
	if address != text.WithoutCredentials(address) || isPrivate(r.h, sources.RPMSource) {
		// The URL, or a line that the user has added, may hold a password.
		mode = 0o600
	}
	writeStep := func(title string, pattern func() string) plan.Step {
		entry := func() []byte { return sources.RPMEntry(address, "file://"+rpmKey, pattern()) }
		updated := func() []byte { return sources.UpdatedRPMSource(r.h.ReadText(sources.RPMSource), entry()) }
		return plan.Step{
			Title: title, Details: []string{sources.RPMSource},
			Done: func(context.Context) bool {
				return r.isWritten(sources.RPMSource, entry()) || r.holds(sources.RPMSource, updated())
			},
			Apply: func(_ context.Context, tx *plan.Tx) error { return tx.WriteFile(sources.RPMSource, updated(), mode) },
		}
	}
	r.addKey(key, key.Armored)
	r.addOlderEntryRemoval(sources.RPMSource, address)
	r.addFile(writeStep("Add Salt's repository to "+r.packages.Name(), r.lineOrInstalledLine))
	r.addRefresh(sources.RPMSource)
	if r.linePattern() == "" {
		r.draft.add(writeStep("Hold the repository to the line of the chosen release", r.linePattern))
	}
}

// addRPMPin changes only the line that the repository's file offers. The file may hold a password, which is not known here.
func (r saltRepository) addRPMPin() {
	held := func(file []byte) []byte { return sources.RPMSourceHeldTo(string(file), r.linePattern()) }
	r.draft.add(plan.Step{
		Title: "Hold the repository to " + r.linePattern(), Details: []string{sources.RPMSource},
		Done: func(context.Context) bool {
			file, err := r.h.ReadFile(sources.RPMSource)
			return err != nil || bytes.Equal(file, held(file))
		},
		Apply: func(_ context.Context, tx *plan.Tx) error { return tx.Amend(sources.RPMSource, held) },
	})
}

// lineOrInstalledLine falls back to the installed line where a mirror lists no
// versions, so that a second run leaves the repository file alone.
func (r saltRepository) lineOrInstalledLine() string {
	if r.linePattern() == "" && r.release.want.Allows(r.installedRelease) {
		return strconv.Itoa(r.installedRelease.Line) + ".*"
	}
	return r.linePattern()
}
