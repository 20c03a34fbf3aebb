package repo

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/saltup/saltup/internal/fetch"
	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/text"
)

// The paths that `saltup mirror` adds to the layout of Salt's repository.
const (
	// ManifestPath says what the mirror holds. Salt's signed indexes cannot: they list every release that Salt has.
	ManifestPath = "saltup-mirror.json"
	// WheelsPagePath links to every wheel. Unlike an index, it works on a server that has no pages for folders.
	WheelsPagePath = "simple/wheels.html"
)

// ManifestFormat is the format that this release writes, and the newest that it reads.
const ManifestFormat = 1

// Kind is a form in which Salt is published.
type Kind string

// The kinds.
const (
	Onedir Kind = "onedir"
	Deb    Kind = "deb"
	RPM    Kind = "rpm"
)

// Manifest is the list of contents of a folder that `saltup mirror` has made. It is stored, so its fields keep their
// names. It is not signed: it only narrows the choice among files that have digests and signatures of their own.
type Manifest struct {
	Format int     `json:"format"`
	Asked  Asked   `json:"asked"`
	Builds []Build `json:"builds"`
	Wheels []File  `json:"wheels"`
}

// Asked is what the mirror was last asked to copy, for a later run that names less. Its URLs hold no password.
type Asked struct {
	Versions       []string `json:"versions,omitempty"`
	Methods        []string `json:"methods,omitempty"`
	Arches         []string `json:"arches,omitempty"`
	Pip            []string `json:"pip,omitempty"`
	Repo           string   `json:"repo,omitempty"`
	KeyFingerprint string   `json:"key_fingerprint,omitempty"`
	IndexURL       string   `json:"index_url,omitempty"`
}

// Build is one release of Salt, of one kind, for one CPU.
type Build struct {
	Version string `json:"version"`
	Kind    Kind   `json:"kind"`
	// Arch is amd64 or arm64.
	Arch string `json:"arch"`
	// PackageVersion is the version as apt or dnf spells it, such as 3009.0~rc1 or 3008.5-0.
	PackageVersion string `json:"package_version,omitempty"`
	// Files starts with the one that holds Salt's code and its Python.
	Files []File `json:"files"`
}

// Release returns the build's release of Salt.
func (b Build) Release() salt.Version { return salt.LooseVersion(b.Version) }

// File is a file of a mirror.
type File struct {
	// Path is relative to the mirror's top, with slashes.
	Path string `json:"path"`
	// Size is zero when it is unknown.
	Size int64 `json:"size"`
	// Digest is "ALGORITHM:HEX".
	Digest string `json:"digest"`
	// RequiresPython is set for a wheel that declares it.
	RequiresPython string `json:"requires_python,omitempty"`
}

// ParseManifest reads a manifest. The error's text continues a sentence that starts with the file's name.
func ParseManifest(data []byte) (*Manifest, error) {
	var m Manifest
	err := json.Unmarshal([]byte(text.Decode(data)), &m)
	switch {
	case m.Format > ManifestFormat:
		return nil, fmt.Errorf("has the format %d, which only a newer saltup reads", m.Format)
	case err != nil:
		return nil, fmt.Errorf("is damaged: %w", err)
	case m.Format < 1:
		return nil, errors.New("is damaged: it names no format")
	}
	return &m, nil
}

// Manifest returns the repository's manifest, or nil for a repository that `saltup mirror` did not make. Only the first
// call asks the repository.
func (r *Repo) Manifest(ctx context.Context) (*Manifest, error) {
	r.manifest.once.Do(func() { r.manifest.content, r.manifest.err = r.readManifest(ctx) })
	return r.manifest.content, r.manifest.err
}

func (r *Repo) readManifest(ctx context.Context) (*Manifest, error) {
	if r.IsDefault() {
		return nil, nil
	}
	address := r.FileURL(ManifestPath)
	data, err := r.client.Get(ctx, address, maxListing)
	switch {
	case err != nil && !fetch.Answered(err):
		return nil, err
	case !strings.Contains(text.Decode(data), `"format"`) || fetch.IsHTML(data):
		// Some servers answer every unknown path with a page of their own.
		return nil, nil
	}
	m, err := ParseManifest(data)
	if err != nil {
		return nil, fmt.Errorf("%s %w", text.WithoutCredentials(address), err)
	}
	return m, nil
}

// Build returns what the mirror holds of a release.
func (m *Manifest) Build(kind Kind, arch string, release salt.Version) (Build, bool) {
	at := slices.IndexFunc(m.Builds, func(b Build) bool { return b.Kind == kind && b.Arch == arch && b.Release() == release })
	if at < 0 {
		return Build{}, false
	}
	return m.Builds[at], true
}

// Pick returns the newest build that the mirror holds of what is wanted. source names the mirror in the error.
func (m *Manifest) Pick(want salt.Want, kind Kind, arch, source string) (Build, error) {
	var releases []salt.Version
	var others []string
	for _, b := range m.Builds {
		if b.Kind == kind && b.Arch == arch {
			releases = append(releases, b.Release())
		} else if other := fmt.Sprintf("%ss for %s", b.Kind, b.Arch); !slices.Contains(others, other) {
			others = append(others, other)
		}
	}
	if len(releases) == 0 {
		method, only := salt.Package, ""
		if kind == Onedir {
			method = salt.Onedir
		}
		if len(others) > 0 {
			only = ", only " + text.List(others, "and")
		}
		return Build{}, fmt.Errorf("the mirror %s holds no %ss for %s%s. `saltup mirror DIR --method %s --arch %[3]s` adds them",
			source, kind, arch, only, method)
	}
	release, err := want.Pick(releases, "the mirror "+source)
	build, _ := m.Build(kind, arch, release)
	return build, err
}

// WheelsPage returns the URL of the page that links to the mirror's wheels, or "" when the repository is not known to
// have any. Its spaces are escaped, since pip takes it in a list of words.
func (r *Repo) WheelsPage(ctx context.Context) string {
	manifest, _ := r.Manifest(ctx)
	page, err := fetch.ParseURL(r.FileURL(WheelsPagePath))
	if manifest == nil || len(manifest.Wheels) == 0 || err != nil {
		return ""
	}
	return page.String()
}
