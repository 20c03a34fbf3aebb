package repo

import (
	"net/url"
	"strings"
)

// The layout of Salt's repository, relative to its top.
const (
	OnedirsPath = "saltproject-generic/onedir"
	DebsPath    = "saltproject-deb"
	RPMsPath    = "saltproject-rpm"
	KeyPath     = "api/security/keypair/SaltProjectKey/public"
)

// FileURL returns the URL of a path in the repository.
func (r *Repo) FileURL(path string) string {
	// Object stores read a plus sign in a path as a space.
	return r.base + "/" + strings.ReplaceAll((&url.URL{Path: path}).EscapedPath(), "+", "%2B")
}
