package repo

import (
	"context"
	"encoding/json"
	"fmt"
	"path"
	"strconv"
	"strings"

	"github.com/saltup/saltup/internal/fetch"
	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/text"
)

// Artifact is a onedir archive in a repository.
type Artifact struct {
	URL, Name string
	// SHA256 is empty when the repository publishes none: see Digest.
	SHA256 string
	// Size is zero when it is unknown.
	Size int64

	// unanswered is the error of a request for the digest that failed. With it, an empty SHA256 does not prove that
	// none is published.
	unanswered error
}

// Digest returns the digest that the archive must have: the one that the user gave, or else the repository's. With
// neither it returns an error, since saltup installs nothing unchecked.
func (a Artifact) Digest(given string) (string, error) {
	switch {
	case given != "":
		return fetch.ParseDigest(given)
	case a.SHA256 != "":
		return a.SHA256, nil
	}
	missing := &fetch.Error{Cause: fetch.NoDigest, Err: a.unanswered,
		Message: "the repository gives no SHA-256 digest (checksum) for " + a.Name + ", so it cannot be verified",
		Advice:  "pass the digest with Request.SHA256, or put " + a.Name + ".sha256 beside the archive"}
	if a.unanswered != nil {
		missing.Advice += "\n" + a.unanswered.Error()
	}
	return "", missing
}

// archNames returns the names that a CPU's archives may have, likeliest first.
func archNames(goarch string) []string {
	switch goarch {
	case "amd64":
		return []string{"x86_64"}
	case "arm64":
		return []string{"arm64", "aarch64"} // The first releases of 3006 used the second.
	}
	return nil
}

func archivePath(v salt.Version, arch string) string {
	return fmt.Sprintf("%s/%s/salt-%[2]s-onedir-linux-%s.tar.xz", onedirPath, v, arch)
}

// OnedirURL returns where a release's archive should be, without asking. It is
// empty for a CPU that has none.
func (r *Repo) OnedirURL(v salt.Version, goarch string) string {
	names := archNames(goarch)
	if len(names) == 0 {
		return ""
	}
	return r.base + archivePath(v, names[0])
}

// Onedir finds a release's archive for a CPU, and its digest if there is one.
func (r *Repo) Onedir(ctx context.Context, v salt.Version, goarch string) (Artifact, error) {
	first := fmt.Errorf("there is no onedir build of Salt for %s, only for amd64 and arm64; use Request.Method venv", goarch)
	for i, arch := range archNames(goarch) {
		artifact, err := r.describe(ctx, archivePath(v, arch))
		// Object stores answer 403 for a file that they lack.
		if cause := fetch.CauseOf(err); cause != fetch.NotFound && cause != fetch.Unauthorized {
			return artifact, err
		}
		if i == 0 {
			first = err
		}
	}
	return Artifact{}, first
}

// describe asks the storage API, then for a .sha256 file, then for the archive's headers.
func (r *Repo) describe(ctx context.Context, file string) (Artifact, error) {
	a := Artifact{URL: r.base + file, Name: path.Base(file)}
	sources := []struct {
		url   string
		parse func([]byte)
	}{
		{r.base + storageAPI + file, func(data []byte) { a.SHA256, a.Size = parseFileInfo(data) }},
		{a.URL + ".sha256", func(data []byte) {
			var err error
			if a.SHA256, err = fetch.DigestFor(data, a.Name); err != nil {
				a.unanswered = fmt.Errorf("%s.sha256 %w", a.Name, err)
			}
		}},
	}
	for _, source := range sources {
		data, err := r.client.Get(ctx, source.url, maxSmall)
		switch {
		case err == nil:
			if source.parse(data); a.SHA256 != "" {
				return a, nil
			}
			if fetch.IsHTML(data) {
				a.unanswered = fetch.HTMLError("the digest")
			}
		case !fetch.Answered(err):
			return Artifact{}, err
		case fetch.CauseOf(err) != fetch.NotFound:
			a.unanswered = err
		}
	}
	header, size, err := r.client.Head(ctx, a.URL)
	if err != nil && (fetch.CauseOf(err) != fetch.Status || fetch.Transient(err)) { // Some servers refuse HEAD alone.
		return Artifact{}, err
	}
	a.SHA256, _ = fetch.ParseDigest(header.Get("X-Checksum-Sha256"))
	a.Size = max(size, 0)
	return a, nil
}

// parseFileInfo reads the storage API's account of a file.
func parseFileInfo(data []byte) (digest string, size int64) {
	var info struct {
		Checksums struct{ SHA256 string }
		// Size is a number or a string.
		Size json.RawMessage
	}
	if json.Unmarshal([]byte(text.Decode(data)), &info) != nil {
		return "", 0
	}
	digest, _ = fetch.ParseDigest(info.Checksums.SHA256)
	size, _ = strconv.ParseInt(strings.Trim(string(info.Size), `"`), 10, 64)
	return digest, max(size, 0)
}
