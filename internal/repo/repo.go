// Package repo reads Salt's package repository, or a mirror of it: its versions,
// its onedir archives with their digests, and its signing key.
package repo

import (
	"strings"
	"sync"

	"github.com/saltup/saltup/internal/fetch"
)

const (
	// DefaultURL is Salt's own repository.
	DefaultURL = "https://packages.broadcom.com/artifactory"
	// DefaultFingerprint is that of the key that signs DefaultURL's packages.
	DefaultFingerprint = "10857FFDD3F91EAE577A21D664CBBC8173D76B3F"

	onedirPath = "/" + OnedirsPath
	// storageAPI is Artifactory's. A mirror of plain files has none.
	storageAPI = "/api/storage"

	maxListing = 8 << 20
	maxSmall   = 1 << 20
)

// Repo is a repository with the layout of DefaultURL.
type Repo struct {
	client *fetch.Client
	base   string
	// manifest is read once, by Manifest.
	manifest struct {
		once    sync.Once
		content *Manifest
		err     error
	}
}

// New returns the repository at base, or the default one when base is empty.
// base may hold credentials, and so may every URL that the Repo returns.
func New(client *fetch.Client, base string) *Repo {
	if base = strings.TrimRight(strings.TrimSpace(base), "/"); base == "" {
		base = DefaultURL
	}
	return &Repo{client: client, base: base}
}

// URL returns the repository's base, with no final slash.
func (r *Repo) URL() string { return r.base }

// IsDefault reports whether this is Salt's own repository, however it is spelled.
func (r *Repo) IsDefault() bool {
	u, err := fetch.ParseURL(r.base)
	return err == nil && strings.EqualFold("https://"+u.Hostname()+u.Path, DefaultURL)
}

// KeyURL returns where the signing key is.
func (r *Repo) KeyURL() string { return r.FileURL(KeyPath) }

// DebURL returns the apt repository.
func (r *Repo) DebURL() string { return r.FileURL(DebsPath) }

// RPMURL returns the rpm repository.
func (r *Repo) RPMURL() string { return r.FileURL(RPMsPath) + "/" }
