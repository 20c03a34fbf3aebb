package installers

import (
	"cmp"
	"context"
	"strings"

	"github.com/saltup/saltup/internal/fetch"
	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/repo"
	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/text"
)

// releaseChoice turns the version that was asked for into one release, with the help of Salt's repository.
type releaseChoice struct {
	draft  *draft
	client *fetch.Client
	repo   *repo.Repo
	dryRun bool
	// arch is the CPU that Salt is installed for.
	arch string

	want   salt.Want
	gitRef string
	// target is the release to end with. It is zero until that is known.
	target salt.Version
}

// newReleaseChoice contacts nothing yet.
func newReleaseChoice(h *host.Host, d *draft, req Request, arch string) (*releaseChoice, error) {
	want, err := salt.ParseWant(req.Version)
	if err != nil {
		return nil, usagef("Version", "%v", err)
	}
	client := fetch.New(fetch.Options{Getenv: h.Getenv, Proxy: req.Proxy, Insecure: req.Insecure})
	if req.DryRun {
		client = client.Once()
	}
	return &releaseChoice{
		draft: d, client: client, repo: repo.New(client, req.Repo), dryRun: req.DryRun, arch: arch, want: want, gitRef: req.GitRef,
	}, nil
}

func (r *releaseChoice) setTarget(v salt.Version) {
	r.target = v
	r.draft.setVersion(v)
}

// name is the target or, while that is not known, the words in which it was asked for.
func (r *releaseChoice) name() string { return cmp.Or(r.gitRef, r.target.String(), r.want.String()) }

// repoName is the repository's URL, fit to show.
func (r *releaseChoice) repoName() string { return text.WithoutCredentials(r.repo.URL()) }

// noteRepository tells the user where Salt comes from.
func (r *releaseChoice) noteRepository() {
	r.draft.note("Repository: %s", r.repoName())
	if strings.HasPrefix(strings.ToLower(r.repo.URL()), "http:") {
		r.draft.warn("%s is plain http: anyone on the way can change what it sends. "+
			"Use https, or pin the download with Request.SHA256 or Request.KeyFingerprint.", r.repoName())
	}
}

// resolve sets the target from the repository's listing. listed reports whether the listing could be read.
func (r *releaseChoice) resolve(ctx context.Context) (listed bool, err error) {
	if mirror, err := r.repo.Manifest(ctx); err != nil {
		return false, err
	} else if mirror != nil {
		_, err := r.pickFromMirror(mirror, repo.Onedir)
		return true, err
	}
	versions, err := r.repo.Versions(ctx)
	if err != nil {
		return false, err
	}
	target, err := r.want.Pick(versions, r.repoName())
	if err == nil {
		r.setTarget(target)
	}
	return true, err
}

// unreachable returns the error of a repository that is out of reach. A dry run only warns of it, and goes on.
func (r *releaseChoice) unreachable(err error) error {
	if !r.dryRun {
		return err
	}
	r.setTarget(r.want.Exact)
	r.draft.warn("The version is unresolved, since the repository is out of reach: %v", err)
	return nil
}

// provides reports whether an installed version is the target. A packager's revision looks the
// same as a rebuild by Salt (3008.1-1), so such a suffix is ignored unless the target has one.
func provides(installed, target salt.Version) bool {
	return !target.IsZero() && (installed == target || installed.Upstream() == target)
}
