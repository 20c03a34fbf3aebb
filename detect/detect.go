// Package detect tells what kind of machine this is, and how Salt is best
// installed on it.
package detect

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/saltup/saltup/internal/host"
)

// Platform describes a machine. Every value is in lower case.
type Platform struct {
	// OS is "linux" or "freebsd".
	OS string `json:"os"`
	// ID is the distribution, as os-release names it.
	ID string `json:"id"`
	// Family is "debian", "arch", "freebsd", "rhel", or another word.
	Family string `json:"family"`
	// Version is empty for a rolling release.
	Version string `json:"version"`
	// Arch is the CPU, by Go's name for it.
	Arch string `json:"arch"`
	// Libc is "glibc", "musl" or "freebsd".
	Libc string `json:"libc"`
	// Init is the init system that is running: "systemd", "rc.d", "openrc" or "none".
	Init string `json:"init"`
	// PackageManager is "apt", "pacman", "pkg", "dnf", another program, or "none".
	PackageManager string `json:"package_manager"`
	// Method is the default way to install Salt: "package", "onedir" or "venv".
	Method string `json:"method"`
}

// Detect describes the machine whose files are under root, or the running machine when root is empty. It returns an
// answer even for an unknown distribution, and fails only when root is not a directory.
func Detect(ctx context.Context, root string) (Platform, error) {
	h := host.New(root)
	if info, err := h.Stat("/"); err != nil || !info.IsDir() {
		return Platform{}, fmt.Errorf("%s is not a directory: give the top directory of a machine's files", root)
	}
	release := readRelease(ctx, h)
	p := Platform{OS: "linux", ID: cmp.Or(strings.ToLower(release["ID"]), "linux"), Version: strings.ToLower(release["VERSION_ID"])}
	p.Family = family(p.ID, strings.Fields(strings.ToLower(release["ID_LIKE"])))
	if p.Family == "freebsd" {
		p.OS = "freebsd"
	}
	p.Arch, p.Libc = userland(h, p)
	p.Init = initSystem(h, p.OS)
	p.PackageManager = packageManager(h, p)
	p.Method = defaultMethod(p)
	return p, nil
}

// String returns the platform's name in a form for people to read.
func (p Platform) String() string {
	return strings.TrimSpace(p.ID+" "+p.Version) + " on " + p.Arch
}

// initSystem returns the init system that is running. It looks for the files that one creates in /run, because a
// container often has an init system that is installed but was never started.
func initSystem(h *host.Host, os string) string {
	switch {
	case os == "freebsd":
		return "rc.d"
	case h.Exists("/run/systemd/system"):
		return "systemd"
	case h.Exists("/run/openrc/softlevel"):
		return "openrc"
	}
	return "none"
}

// defaultMethod chooses the install method from what is available. Salt's packages and onedirs exist only for glibc on
// amd64 and arm64, and Arch's repositories no longer carry Salt.
func defaultMethod(p Platform) string {
	switch {
	case p.Family == "freebsd":
		return "package"
	case p.Libc != "glibc" || (p.Arch != "amd64" && p.Arch != "arm64"):
		return "venv"
	case p.Family == "debian" || p.Family == "rhel":
		return "package"
	}
	return "onedir"
}
