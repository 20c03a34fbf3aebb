// Package installers turns a request for Salt into a plan for one machine: by
// its package manager, as a onedir, or in a virtual environment.
//
// Where an error, a note or a warning suggests another request, it names the
// field, as in "use Request.Method venv". It names no flag of the saltup command.
package installers

import (
	"io/fs"
	"time"

	"github.com/saltup/saltup/internal/daemon"
	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/saltpip"
)

// DefaultSettle is the usual value of Request.Settle. Salt itself takes longer than this to show that it works.
const DefaultSettle = daemon.DefaultSettle

// Request says what to install. A field that is left empty keeps what an
// earlier install was asked for, and else takes the default.
type Request struct {
	// Version is "latest" (the default), "lts", a line or an exact release.
	Version string
	// Method is "auto" (the default), "package", "onedir" or "venv". A Salt of another method is replaced.
	Method string
	// Roles are added to those of an earlier install. The default is "minion".
	Roles []string
	// RemoveRoles are retired: their daemons are stopped, and their services and packages are removed. Their keys and
	// configuration stay.
	RemoveRoles []string
	// Master and ID go into drop-in files of the minion's configuration.
	Master, ID string
	// Settings each have the form [ROLE:]KEY=VALUE, and Grains the form NAME=VALUE. ROLE is minion (the default), master or
	// proxy. A VALUE is YAML, as on Salt's command line. Each goes into a drop-in, which later installs keep.
	Settings, Grains []string
	// RemoveSettings, each [ROLE:]KEY, and RemoveGrains take back what an earlier install has set.
	RemoveSettings, RemoveGrains []string
	// MasterFinger is the fingerprint that the master's public key must have.
	MasterFinger string
	// User is the account that the daemons work as. It is made if need be, and is given the files that Salt writes.
	User string
	// Proxies are the ids of proxy minions to run, besides those of an earlier install. RemoveProxies are retired.
	Proxies, RemoveProxies []string
	// Masterless sets the minion up for salt-call alone, with no master and no daemon.
	Masterless bool

	// Repo is a mirror of Salt's repository.
	Repo string
	// KeyFingerprint is what the repository's signing key must match.
	KeyFingerprint string
	// From is a onedir archive to install with no network.
	From string
	// SHA256 is the digest that the onedir archive must have.
	SHA256 string
	// GitRef builds Salt from git, in a venv. GitURL defaults to Salt's own.
	GitRef, GitURL string
	// Python and VenvDir choose the interpreter and the place of a venv.
	Python, VenvDir string
	// IndexURL is the package index for pip.
	IndexURL string
	// Proxy serves every download, the package manager's and pip's too.
	Proxy string
	// Insecure accepts any TLS certificate.
	Insecure bool

	// Pip lists extra libraries for Salt's Python.
	Pip []string
	// Packages lists extra packages of the distribution.
	Packages []string
	// UpgradeSystem upgrades every package of the machine first.
	UpgradeSystem bool
	// KeepRepos installs packages from the repositories that the machine has.
	KeepRepos bool
	// NoDependencies installs no package that was not asked for, such as a Python.
	NoDependencies bool

	// ConfigDir replaces the platform's directory for Master and ID.
	ConfigDir string
	// Files are put in place before any daemon starts.
	Files []File
	// ConfigOnly installs nothing: it configures and restarts the Salt that is there.
	ConfigOnly bool
	// AcceptKey has this machine's master accept this machine's minion.
	AcceptKey bool

	// NoStart enables the daemons but leaves them as they are.
	NoStart bool
	// Settle is the least time for which each daemon must stay up: see DefaultSettle. The install also waits, for up to
	// 20 s, until each has shown that it works. With zero there is no wait: each is looked at once, and only has to run.
	Settle time.Duration
	// Wait is how long a minion that was signed in to its master has to sign in again after Salt was replaced: see
	// DefaultWait. If it does not, the run is undone. With zero, the run does not wait for that.
	Wait time.Duration
	// Root is the top directory of an image to work on, in place of this machine.
	Root string
	// DryRun makes a plan that is only to be shown: a repository out of reach is
	// then a warning.
	DryRun bool
}

// proxyEnv returns the variables that send other programs through the request's proxy.
func (r Request) proxyEnv() []string {
	if r.Proxy == "" {
		return nil
	}
	return []string{"http_proxy=" + r.Proxy, "https_proxy=" + r.Proxy, "HTTP_PROXY=" + r.Proxy, "HTTPS_PROXY=" + r.Proxy}
}

func (r Request) pipClient(h *host.Host) saltpip.Client {
	return saltpip.Client{Host: h, IndexURL: r.IndexURL, Insecure: r.Insecure, Env: r.proxyEnv()}
}

// Removal says what to uninstall.
type Removal struct {
	// Purge also deletes Salt's keys, configuration and cache.
	Purge bool
	// Root is the top directory of an image. Its plan can only be shown.
	Root string
}

// File is a configuration file or a key that the caller supplies. It belongs to
// the user, and stays when Salt is uninstalled.
type File struct {
	// Path is absolute.
	Path string
	Data []byte
	// Mode is 0644 when it is zero.
	Mode fs.FileMode
	// PrivateDirs are directories above Path, outermost first, that get mode 0700
	// if they must be made.
	PrivateDirs []string
	// Overwrite replaces a file that differs; otherwise the one that is there wins.
	Overwrite bool
	// Bak leaves a replaced file beside the new one, as Path + ".bak".
	Bak bool
	// Role is the daemon that must restart when the file changes, if any.
	Role string
	// Source is deleted once the install has succeeded and Path holds Data.
	Source string
}

// UsageError is a request that is wrong on any machine.
type UsageError struct {
	// Field names the field of the Request that is at fault, such as "From". It is empty if there is no single one.
	Field   string
	message string
}

func (e *UsageError) Error() string { return e.message }
