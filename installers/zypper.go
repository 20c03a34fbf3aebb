package installers

import (
	"bytes"
	"context"
	"io/fs"
	"slices"
	"strings"

	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/pkgmgr"
	"github.com/saltup/saltup/internal/plan"
	"github.com/saltup/saltup/internal/repo"
	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/sources"
	"github.com/saltup/saltup/internal/text"
)

// SUSE builds and supports a Salt of its own, so zypper is given Salt's repository only on request.

// takesSaltsRPMs reports whether a machine with zypper gets Salt's own packages. A Salt of SUSE's is never exchanged for them.
func (m *machine) takesSaltsRPMs(req Request) bool {
	hasDistributionSalt := m.h.Exists(m.packaging.launcher("salt-call")) && !m.h.Exists(salt.OnedirDir)
	return m.receipt.Files[sources.ZypperSource] != "" || (req.Repo != "" && !hasDistributionSalt)
}

func (r saltRepository) addZypperFiles(key repo.Key) {
	address, mode := r.release.repo.RPMURL(), fs.FileMode(0o644)
	if address != text.WithoutCredentials(address) {
		mode = 0o600
	}
	entry := sources.ZypperEntry(address, "file://"+rpmKey)
	r.addKey(key, key.Armored)
	r.addKeyImport(key)
	r.addFile(plan.Step{
		Title: "Add Salt's repository to zypper", Details: []string{sources.ZypperSource},
		Done: func(context.Context) bool {
			// zypper writes the file again, in its own form, when the user changes one of its settings.
			return r.isWritten(sources.ZypperSource, entry) ||
				(r.receipt.Files[sources.ZypperSource] != "" && sameURL(sources.ZypperURL(r.h), address) && mode != 0o600)
		},
		Apply: func(_ context.Context, tx *plan.Tx) error { return tx.WriteFile(sources.ZypperSource, entry, mode) },
	})
	r.addRefresh(sources.ZypperSource)
	r.addZypperLock()
}

// addKeyImport gives the key to rpm. Unlike dnf, zypper does not import a package's key unless a person agrees.
func (r saltRepository) addKeyImport(key repo.Key) {
	command := []string{"rpm", "--import", rpmKey}
	r.draft.add(plan.Step{
		Title: "Import that key into rpm", Commands: [][]string{command}, Irreversible: true,
		Done: func(ctx context.Context) bool {
			// rpm lists a key as a package, whose version is the key's fingerprint or the end of that.
			known := r.packages.Records(ctx, "gpg-pubkey")
			return !slices.ContainsFunc(key.Fingerprints, func(fingerprint string) bool {
				return !slices.ContainsFunc(known, func(record pkgmgr.Record) bool {
					id, _, _ := strings.Cut(record.Version, "-")
					return strings.HasSuffix(strings.ToLower(fingerprint), id)
				})
			})
		},
		Apply: func(ctx context.Context, tx *plan.Tx) error {
			_, err := tx.Run(ctx, host.Cmd{Args: command})
			return err
		},
	})
}

// addZypperLock keeps `zypper update` to the line that is installed. zypper has no setting of a repository for that.
func (r saltRepository) addZypperLock() {
	held := func(locks []byte) []byte {
		if r.mirrored != "" {
			return sources.WithZypperLock(locks, "> "+r.mirrored)
		}
		return sources.WithZypperLock(locks, sources.AfterLine(r.release.target.Line))
	}
	r.draft.add(plan.Step{
		Title: "Hold Salt's packages to the line of the chosen release", Details: []string{sources.ZypperLocks},
		Done: func(context.Context) bool {
			locks, _ := r.h.ReadFile(sources.ZypperLocks)
			return !r.release.target.IsZero() && bytes.Equal(locks, held(locks))
		},
		Apply: func(_ context.Context, tx *plan.Tx) error {
			if r.h.Exists(sources.ZypperLocks) {
				return tx.Amend(sources.ZypperLocks, held)
			}
			// The user's own locks go into the same file, so an uninstall must not remove it whole.
			return tx.WriteUsersFile(sources.ZypperLocks, held(nil), 0o644)
		},
	})
}

// releaseZypperLock takes saltup's lock out of zypper's list, when Salt's packages are removed.
func (m *machine) releaseZypperLock(tx *plan.Tx) error {
	without := func(locks []byte) []byte { return sources.WithZypperLock(locks, "") }
	if locks, err := m.h.ReadFile(sources.ZypperLocks); err != nil || bytes.Equal(locks, without(locks)) {
		return nil
	}
	return tx.Amend(sources.ZypperLocks, without)
}
