package installers

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/saltup/saltup/internal/fetch"
	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/repo"
	"github.com/saltup/saltup/internal/text"
)

// openRepository prepares the client. Nothing is contacted yet.
func (j *job) openRepository() {
	j.client = fetch.New(fetch.Options{Getenv: j.h.Getenv, Proxy: j.req.Proxy, Insecure: j.req.Insecure})
	if j.req.DryRun {
		j.client = j.client.Once()
	}
	j.repo = repo.New(j.client, j.req.Repo)
}

func (j *job) repoName() string { return text.WithoutCredentials(j.repo.URL()) }

// noteRepository tells the user where Salt comes from.
func (j *job) noteRepository() {
	j.note("Repository: %s", j.repoName())
	if strings.HasPrefix(strings.ToLower(j.repo.URL()), "http:") {
		j.warn("%s is plain http: anyone on the way can change what it sends. Use https, or pin the download with --sha256 or --key-fingerprint.", j.repoName())
	}
}

// resolveVersion sets the target from the repository's listing.
func (j *job) resolveVersion(ctx context.Context) (listed bool, err error) {
	versions, err := j.repo.Versions(ctx)
	if err != nil {
		return false, err
	}
	target, err := j.want.pick(versions, j.repoName())
	if err == nil {
		j.setTarget(target)
	}
	return true, err
}

// unresolved lets a dry run go on without the repository.
func (j *job) unresolved(err error) error {
	if !j.req.DryRun {
		return err
	}
	j.setTarget(j.want.exact)
	j.warn("The version is unresolved, since the repository is out of reach: %v", err)
	return nil
}

func (j *job) proxyEnv() []string {
	var env []string
	if j.req.Proxy != "" {
		for _, name := range []string{"http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"} {
			env = append(env, name+"="+j.req.Proxy)
		}
	}
	return env
}

// digestBeside reads a local archive's digest from FILE.sha256.
func digestBeside(file string) (string, error) {
	const refusal = "there is no digest for %s, and saltup installs nothing unchecked: "
	data, err := host.New("").ReadStart(file+".sha256", fetch.MaxDigestFile+1)
	if errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf(refusal+"give it with --sha256, or put it in %[1]s.sha256", file)
	} else if err != nil {
		return "", fmt.Errorf(refusal+"%w. Give the digest with --sha256", file, err)
	}
	digest, err := fetch.DigestFor(data, filepath.Base(file))
	if err != nil {
		return "", fmt.Errorf(refusal+"%[1]s.sha256 %w. Correct that file, or give the digest with --sha256", file, err)
	}
	return digest, nil
}
