package mirror

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/saltup/saltup/internal/fetch"
	"github.com/saltup/saltup/internal/repo"
	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/text"
)

// notOffered is the error for a release that the repository does not have in one kind, for one CPU.
type notOffered struct{ error }

// offeredOrNot marks the error of a file that the repository lacks, and leaves any other as it is.
func offeredOrNot(err error) error {
	if fetch.CauseOf(err) == fetch.NotFound {
		return notOffered{err}
	}
	return err
}

func (j *Job) sourceName() string { return text.WithoutCredentials(j.source.URL()) }

// findBuild returns the repository's newest build of what is wanted.
func (j *Job) findBuild(ctx context.Context, want salt.Want, kind repo.Kind, arch string) (repo.Build, error) {
	if j.sourceManifest != nil {
		// The repository is itself a mirror, so its indexes list more than it holds.
		held, err := j.sourceManifest.Pick(want, kind, arch, j.sourceName())
		if err != nil {
			return repo.Build{}, notOffered{err}
		}
		want = salt.Want{Exact: held.Release()}
	}
	if kind == repo.Onedir {
		return j.findOnedir(ctx, want, arch)
	}
	x, err := j.packageIndex(ctx, kind)
	if err != nil {
		return repo.Build{}, offeredOrNot(err)
	}
	builds := x.builds(arch)
	var releases []salt.Version
	for _, b := range builds {
		releases = append(releases, b.Release())
	}
	release, err := want.Pick(releases, fmt.Sprintf("the index of %ss for %s at %s", kind, arch, j.sourceName()))
	if err != nil {
		return repo.Build{}, notOffered{err}
	}
	return builds[slices.Index(releases, release)], nil
}

func (j *Job) findOnedir(ctx context.Context, want salt.Want, arch string) (repo.Build, error) {
	release := want.Exact
	// A repository may serve its files and list nothing. An exact release needs no list.
	listed, err := j.listOnedirs()
	if err != nil && (!want.IsExact() || !fetch.Answered(err)) {
		return repo.Build{}, offeredOrNot(err)
	} else if err == nil {
		if release, err = want.Pick(listed, j.sourceName()); err != nil {
			return repo.Build{}, notOffered{err}
		}
	}
	artifact, err := j.source.Onedir(ctx, release, arch)
	if err != nil {
		return repo.Build{}, offeredOrNot(err)
	}
	if artifact.SHA256 == "" {
		return repo.Build{}, fmt.Errorf("%s gives no SHA-256 digest for %s, so it cannot be verified. "+
			"Put %[2]s.sha256 beside the archive, or copy only packages with --method package", j.sourceName(), artifact.Name)
	}
	file := repo.File{Path: strings.TrimPrefix(artifact.URL, j.source.URL()+"/"), Size: artifact.Size, Digest: "sha256:" + artifact.SHA256}
	return repo.Build{Version: release.String(), Kind: repo.Onedir, Arch: arch, Files: []repo.File{file}}, nil
}

// packageIndex reads the repository's index of one kind, once.
func (j *Job) packageIndex(ctx context.Context, kind repo.Kind) (x *packageIndex, err error) {
	if x = j.indexes[kind]; x != nil {
		return x, nil
	}
	if kind == repo.Deb {
		x, err = j.readAptIndex(ctx)
	} else {
		x, err = j.readRPMIndex(ctx)
	}
	if err == nil {
		j.indexes[kind] = x
	}
	return x, err
}

// signingKey returns the repository's key, once it is known to be the expected one. Where none is expected, the
// mirror holds its later runs to the key that it was first given.
func (j *Job) signingKey(ctx context.Context) (*repo.Key, error) {
	if j.key != nil {
		return j.key, nil
	}
	key, err := j.source.Key(ctx)
	if err != nil {
		// The cause is not passed on, or a missing key would look like a release that is merely not offered.
		return nil, fmt.Errorf("cannot get the repository's signing key: %s", err.Error())
	}
	expected := j.req.KeyFingerprint
	switch {
	case expected != "":
	case j.source.IsDefault():
		expected = repo.DefaultFingerprint
	default:
		expected = j.manifest.Asked.KeyFingerprint
	}
	if expected == "" {
		j.note("The repository's signing key is accepted as it comes. --key-fingerprint %s would hold it to this one.", key.Fingerprints[0])
	} else if key, err = key.Only(expected); err != nil {
		return nil, err
	}
	if len(key.Fingerprints) == 1 {
		j.manifest.Asked.KeyFingerprint = key.Fingerprints[0]
	}
	j.key = &key
	return j.key, nil
}
