package installers

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/saltup/saltup/internal/fetch"
	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/plan"
	"github.com/saltup/saltup/internal/repo"
	"github.com/saltup/saltup/internal/sources"
	"github.com/saltup/saltup/internal/text"
)

// saltRepository adds the steps that point a package manager at Salt's repository, and hold it to one line of releases.
type saltRepository struct {
	*packageSet
	draft *draft
	files *repositoryFiles
}

// repositoryFiles are the steps that write the repository's files. A change by any of them calls for new package lists.
type repositoryFiles struct {
	steps   []plan.Step
	changed bool
}

func addSaltRepository(ctx context.Context, set *packageSet, d *draft, fingerprint string) error {
	r := saltRepository{set, d, &repositoryFiles{}}
	r.release.noteRepository()
	if key, ok := r.settledKey(fingerprint); ok {
		r.chosen = offer{r.installedBase(), r.installed[r.installedBase()]}
		r.packaging.addRepository(r, key)
		return nil
	}
	var key repo.Key
	var keyErr error
	var fetching sync.WaitGroup
	fetching.Go(func() { key, keyErr = r.release.repo.Key(ctx) })
	err := r.resolveRelease(ctx)
	fetching.Wait()
	switch {
	case err != nil:
		return err
	case keyErr == nil:
		if key, err = r.trustedKey(key, fingerprint); err != nil {
			return err
		}
	case !r.release.dryRun:
		return fmt.Errorf("cannot get the repository's signing key: %w", keyErr)
	case !r.release.target.IsZero() || fetch.Answered(keyErr):
		d.warn("The repository's signing key is out of reach: %v", keyErr)
	}
	if r.upToDate() {
		r.chosen = offer{r.installedBase(), r.installed[r.installedBase()]}
	}
	r.packaging.addRepository(r, key)
	return nil
}

// settledKey returns the key that the machine already trusts, if the run has no need of the repository. That is so when
// an exact release is wanted and installed, and the package manager is already set up for this repository and key.
func (r saltRepository) settledKey(expected string) (repo.Key, bool) {
	want := r.release.want
	if !want.IsExact() || !provides(r.installedRelease, want.Exact) {
		return repo.Key{}, false
	}
	data, _ := r.h.ReadFile(r.packaging.keyPath)
	key, err := repo.ParseKey(data)
	if expected = r.expectedFingerprint(expected); err == nil && expected != "" {
		key, err = key.Only(expected)
	}
	isOurs := func(s sources.Source) bool {
		return (s.Path == sources.AptSource && sameURL(s.URL, r.release.repo.DebURL())) ||
			(s.Path == sources.RPMSource && sameURL(s.URL, r.release.repo.RPMURL()))
	}
	inZypper := r.packages.Name() == "zypper" && sameURL(sources.ZypperURL(r.h), r.release.repo.RPMURL())
	if err != nil || (!inZypper && !slices.ContainsFunc(sources.Find(r.h, r.packages.Name()), isOurs)) {
		return repo.Key{}, false
	}
	if r.release.setTarget(want.Exact); !r.upToDate() {
		return repo.Key{}, false
	}
	// The file of a mirror that holds only some releases offers just the installed one, and stays so.
	installed := r.installed[r.installedBase()]
	if file := r.h.ReadText(sources.RPMSource); file != "" && string(sources.RPMSourceHeldTo(file, installed)) == file {
		r.mirrored = installed
	}
	if locks := r.h.ReadText(sources.ZypperLocks); inZypper && string(sources.WithZypperLock([]byte(locks), "> "+installed)) == locks {
		r.mirrored = installed
	}
	return key, true
}

// expectedFingerprint returns the fingerprint that the repository's key must have, or "" for a mirror's that may have any.
func (r saltRepository) expectedFingerprint(asked string) string {
	if r.release.repo.IsDefault() {
		return cmp.Or(asked, repo.DefaultFingerprint)
	}
	return asked
}

// resolveRelease reads the repository's listing of onedirs, so that a run with nothing to do
// need not fetch the package lists. If a mirror has no such listing, the package lists decide.
func (r saltRepository) resolveRelease(ctx context.Context) error {
	// An error in reading the manifest comes up again in resolve, if that is needed.
	if mirror, _ := r.release.repo.Manifest(ctx); mirror != nil {
		return r.resolveFromMirror(mirror)
	}
	want := r.release.want
	if want.IsExact() && provides(r.installedRelease, want.Exact) {
		r.release.setTarget(want.Exact)
		return nil
	}
	listed, err := r.release.resolve(ctx)
	switch {
	case err == nil || (listed && r.release.dryRun):
		return err
	case listed || fetch.Answered(err):
		if r.release.setTarget(want.Exact); r.release.dryRun && !want.IsExact() {
			r.draft.warn(unresolvedUntilRefresh)
		}
		return nil
	}
	return r.release.unreachable(err)
}

// trustedKey keeps only the key with the expected fingerprint. A mirror for which none is expected is trusted as it comes.
func (r saltRepository) trustedKey(key repo.Key, expected string) (repo.Key, error) {
	if expected = r.expectedFingerprint(expected); expected != "" {
		return key.Only(expected)
	}
	data, _ := r.h.ReadFile(r.packaging.keyPath)
	if trusted, err := repo.ParseKey(data); err == nil && !slices.Equal(trusted.Fingerprints, key.Fingerprints) {
		r.draft.warn("The mirror's signing key is not the one that this machine has trusted so far, %s. "+
			"Ask the mirror's owner whether it has changed.", text.List(trusted.Fingerprints, "and"))
	}
	r.draft.note("The mirror's signing key is accepted as it comes. Request.KeyFingerprint %s would hold it to this one.",
		key.Fingerprints[0])
	return key, nil
}

// addFile adds a step that writes one of the repository's files.
func (r saltRepository) addFile(step plan.Step) {
	r.files.steps = append(r.files.steps, step)
	write := step.Apply
	step.Apply = func(ctx context.Context, tx *plan.Tx) error {
		r.files.changed = true
		return write(ctx, tx)
	}
	r.draft.add(step)
}

// addRefresh fetches the repository's package lists, unless both its files and Salt's packages are already as wanted.
func (r saltRepository) addRefresh(sourceFile string) {
	r.draft.add(r.refreshStep(func(ctx context.Context) bool {
		return !r.files.changed && r.upToDate() && !slices.ContainsFunc(r.files.steps, func(s plan.Step) bool { return !s.IsDone(ctx) })
	}, sourceFile))
}

// addKey stores the signing key. data is the key in the form that the package manager reads, or nil in a dry run that could not get it.
func (r saltRepository) addKey(key repo.Key, data []byte) {
	path := r.packaging.keyPath
	r.addFile(plan.Step{
		Title:   strings.TrimSpace("Trust the repository's signing key " + strings.Join(key.Fingerprints, " and ")),
		Details: []string{path},
		Done: func(context.Context) bool {
			now, _ := r.h.ReadFile(path)
			stored, err := repo.ParseKey(now)
			if err != nil || data == nil {
				return err == nil
			}
			// The same key may come with newer signatures, which apt needs. apt also reads its keys as an unprivileged user.
			return slices.Equal(stored.Binary, key.Binary) && !isPrivate(r.h, path) && repo.IsArmored(now) == repo.IsArmored(data)
		},
		Apply: func(_ context.Context, tx *plan.Tx) error { return tx.WriteFile(path, data, 0o644) },
	})
}

// isPrivate reports whether a file exists that not everyone may read.
func isPrivate(h *host.Host, path string) bool {
	info, err := h.Stat(path)
	return err == nil && info.Mode()&0o004 == 0
}

// addOlderEntryRemoval takes out of other files the entries that would make the package manager
// fail: those on a host that Salt has left, and those that name this repository a second time.
func (r saltRepository) addOlderEntryRemoval(ourFile, address string) {
	byFile := map[string][]sources.Source{}
	var files []string
	for _, source := range sources.Find(r.h, r.packages.Name()) {
		if source.Path != ourFile && (source.Moved() || sameURL(source.URL, address)) {
			byFile[source.Path] = append(byFile[source.Path], source)
			files = append(files, source.Path)
		}
	}
	for _, path := range slices.Compact(files) {
		r.addFile(plan.Step{Title: "Take Salt's older entry out of " + path, Apply: func(_ context.Context, tx *plan.Tx) error {
			return tx.Amend(path, func(data []byte) []byte { return sources.Without(data, byFile[path]) })
		}})
	}
}

func sameURL(a, b string) bool {
	return strings.TrimSuffix(text.WithoutCredentials(a), "/") == strings.TrimSuffix(text.WithoutCredentials(b), "/")
}

// linePattern matches the versions of the line being installed, as "3008.*" does. It is "" while the line is not known.
// For a mirror that holds only some releases, it matches just the one that is installed from there.
func (r saltRepository) linePattern() string {
	if r.mirrored != "" {
		return r.mirrored
	}
	if line := cmp.Or(r.release.target.Line, r.release.want.Line, r.release.want.Exact.Line); line != 0 {
		return strconv.Itoa(line) + ".*"
	}
	return ""
}
