// Package lab gives tests throw-away machines: roots with real init systems, real
// package managers and no network but loopback, on which a mirror serves a
// stand-in for Salt, or Salt itself. docs/testing.md describes what is in them.
package lab

import (
	"errors"
	"os"
	"runtime"
	"testing"
)

// What the mirror serves, as a root sees it. It also answers plain HTTP, and
// to the names localhost and other.test. Every root trusts its certificate.
const (
	Mirror = "https://mirror.test"
	Repo   = Mirror + "/artifactory"
	Index  = Mirror + "/simple"
	Git    = Mirror + "/salt.git"
)

// The releases of the stand-in Salt.
const (
	Latest    = "3008.10"
	Older     = "3008.9"
	OldLine   = "3006.30"
	Candidate = "3009.0rc1"
	// NoImport needs a module, aiohttp, that it does not bring and nothing offers.
	NoImport = "3008.3"
	// NoSignIn has a minion that starts, and whose every sign-in times out, as if its master were down.
	NoSignIn = "3008.5"
	// OldProtocol is healthy, but speaks only protocol 2, and uses Cryptodome in place of cryptography.
	// There is no deb or rpm of it.
	OldProtocol = "3007.1"
	// Dies has daemons that report ready and fail a second later with DeathCause. Its minion then lingers, as a real one does.
	Dies       = "3008.4"
	DeathCause = "the event bus went away"
)

// A Flavour is the distribution that a root passes for.
type Flavour string

// Each flavour has its own real package manager and none of the others.
const (
	Debian Flavour = "debian"
	Arch   Flavour = "arch"
	RHEL   Flavour = "rhel"
	SUSE   Flavour = "suse"
	// Devuan is Debian with real OpenRC in the place of systemd.
	Devuan Flavour = "devuan"
)

// builder keeps every package manager, to package the stand-in with.
const builder Flavour = "builder"

// Options describe a root. The zero value is Debian under systemd.
type Options struct {
	Flavour Flavour
	// NoInit leaves out the init system, as in a container.
	NoInit bool
	// NoSaltup leaves out /usr/local/bin/saltup.
	NoSaltup bool
	// Binds maps directories in the root to those of the host that they show, read-only.
	Binds map[string]string
	// Salt is what the mirror serves as Salt's repository: the stand-in, unless it comes from ChosenSalt.
	Salt Salt
	// Onedirs are more archives for the mirror, under upstream's file names.
	Onedirs []string
	// Beside is a root whose loopback and mirror this one shares.
	Beside *Root
}

// Require skips the test where the lab cannot run, or fails it if CI is set.
func Require(t testing.TB) {
	t.Helper()
	if testing.Short() {
		t.Skip("the lab does not run with -short")
	}
	if err := Available(); err != nil {
		if os.Getenv("CI") != "" {
			t.Fatal(err)
		}
		t.Skip(err)
	}
}

// Start boots a root that lasts as long as the test, which it treats as Require does.
func Start(t testing.TB, opts Options) *Root {
	t.Helper()
	Require(t)
	r, err := Boot(opts)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := r.Close(); err != nil {
			t.Error(err)
		}
	})
	return r
}

// Available returns what keeps the lab from running here, or nil.
func Available() error {
	if runtime.GOOS != "linux" {
		return errors.New("the lab needs Linux")
	}
	if os.Geteuid() != 0 {
		return errors.New(`the lab needs root, for its namespaces and systemd's cgroup: put sudo env "PATH=$PATH" before the command`)
	}
	if _, err := cgroupMount(); err != nil {
		return err
	}
	return buildable()
}
