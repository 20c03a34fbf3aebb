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
	"github.com/saltup/saltup/internal/plan"
	"github.com/saltup/saltup/internal/repo"
	"github.com/saltup/saltup/internal/sources"
	"github.com/saltup/saltup/internal/text"
)

// hasSaltRepository reports whether Salt publishes packages for this package manager.
func (j *job) hasSaltRepository() bool {
	return slices.Contains([]string{"apt", "dnf", "yum"}, j.platform.PackageManager)
}

func (j *job) usesSaltRepository() bool { return j.hasSaltRepository() && !j.req.KeepRepos }

// addSaltRepository points apt or dnf at Salt's repository, and holds it to one line.
func (p *packageJob) addSaltRepository(ctx context.Context) error {
	p.noteRepository()
	var key repo.Key
	var keyErr error
	var fetching sync.WaitGroup
	fetching.Go(func() { key, keyErr = p.repo.Key(ctx) })
	err := p.resolvePackages(ctx)
	fetching.Wait()
	switch {
	case err != nil:
		return err
	case keyErr == nil:
		if key, err = p.trust(key); err != nil {
			return err
		}
	case !p.req.DryRun:
		return fmt.Errorf("cannot get the repository's signing key: %w", keyErr)
	case !p.target.IsZero() || fetch.Answered(keyErr):
		p.warn("The repository's signing key is out of reach: %v", keyErr)
	}
	if p.upToDate() {
		p.chosen = offer{p.installedBase(), p.installed[p.installedBase()]}
	}
	if p.packages.Name() == "apt" {
		p.addAptRepository(key)
	} else {
		p.addRPMRepository(key)
	}
	return nil
}

// resolvePackages goes by the listing of onedirs, which spares a run with nothing
// to do the package lists. A mirror may carry packages and no listing: then the
// package lists decide.
func (p *packageJob) resolvePackages(ctx context.Context) error {
	if p.want.isExact() && provides(p.found.version, p.want.exact) {
		p.setTarget(p.want.exact)
		return nil
	}
	listed, err := p.resolveVersion(ctx)
	switch {
	case err == nil:
		return nil
	case listed && p.req.DryRun:
		return err
	case listed || fetch.Answered(err):
		if p.setTarget(p.want.exact); p.req.DryRun && !p.want.isExact() {
			p.warn("The version is unresolved until the package lists have been fetched.")
		}
		return nil
	}
	return p.unresolved(err)
}

// trust keeps only the key that is expected, if one is.
func (p *packageJob) trust(key repo.Key) (repo.Key, error) {
	expected := p.req.KeyFingerprint
	if p.repo.IsDefault() {
		expected = cmp.Or(expected, repo.DefaultFingerprint)
	}
	if expected != "" {
		return key.Only(expected)
	}
	for _, path := range []string{sources.AptKeyring, rpmKey} {
		data, _ := p.h.ReadFile(path)
		if trusted, err := repo.ParseKey(data); err == nil && !slices.Equal(trusted.Fingerprints, key.Fingerprints) {
			p.warn("The mirror's signing key is not the one that this machine has trusted so far, %s. Ask the mirror's owner whether it has changed.",
				text.List(trusted.Fingerprints, "and"))
		}
	}
	p.note("The mirror's signing key is accepted as it comes. --key-fingerprint %s would hold it to this one.", key.Fingerprints[0])
	return key, nil
}

// repositoryFiles adds steps that write the repository's files, and remembers
// whether any of them changed, which calls for new package lists.
type repositoryFiles struct {
	*packageJob
	changed map[string]bool
}

func (r repositoryFiles) addChange(step plan.Step) {
	done := step.Done
	step.Done = func(ctx context.Context) bool {
		r.changed[step.Title] = !done(ctx)
		return !r.changed[step.Title]
	}
	r.add(step)
}

func (r repositoryFiles) addKey(path string, key repo.Key, data []byte) {
	r.addChange(plan.Step{
		Title:   strings.TrimSpace("Trust the repository's signing key " + strings.Join(key.Fingerprints, " and ")),
		Details: []string{path},
		Done: func(context.Context) bool {
			now, _ := r.h.ReadFile(path)
			have, err := repo.ParseKey(now)
			// The same key may come with newer signatures, which apt needs.
			return err == nil && (data == nil || (slices.Equal(have.Binary, key.Binary) && r.isReadable(path) && repo.IsArmored(now) == repo.IsArmored(data)))
		},
		Apply: func(_ context.Context, tx *plan.Tx) error { return tx.WriteFile(path, data, 0o644) },
	})
}

// isReadable matters because apt reads its keys as an unprivileged user.
func (r repositoryFiles) isReadable(path string) bool {
	info, err := r.h.Stat(path)
	return err == nil && info.Mode()&0o004 != 0
}

// addOlderEntries takes out of other files the entries that would stop the package
// manager: those on a host that Salt has left, and ours again with another key.
func (r repositoryFiles) addOlderEntries(ours, url string) {
	byFile := map[string][]sources.Source{}
	var files []string
	for _, source := range sources.Find(r.h, r.packages.Name()) {
		if source.Path != ours && (source.Moved() || sameURL(source.URL, url)) {
			byFile[source.Path] = append(byFile[source.Path], source)
			files = append(files, source.Path)
		}
	}
	for _, path := range slices.Compact(files) {
		r.addChange(plan.Step{
			Title: "Take Salt's older entry out of " + path, Done: always(false),
			Apply: func(_ context.Context, tx *plan.Tx) error {
				return tx.Amend(path, func(data []byte) []byte { return sources.Without(data, byFile[path]) })
			},
		})
	}
}

func sameURL(a, b string) bool {
	return strings.TrimSuffix(text.WithoutCredentials(a), "/") == strings.TrimSuffix(text.WithoutCredentials(b), "/")
}

func (r repositoryFiles) addRefresh(sourceFile string) {
	r.packageJob.addRefresh(func() bool {
		for _, changed := range r.changed {
			if changed {
				return false
			}
		}
		return r.upToDate()
	}, sourceFile)
}

// line returns the pattern for the line being installed, or "" while that is unknown.
func (p *packageJob) line() string {
	if line := cmp.Or(p.target.Line, p.want.line, p.want.exact.Line); line != 0 {
		return strconv.Itoa(line) + ".*"
	}
	return ""
}
