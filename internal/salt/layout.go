package salt

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// The ways to install Salt.
const (
	Package = "package"
	Onedir  = "onedir"
	Venv    = "venv"
)

// Where the methods put Salt. Salt's own deb and rpm packages also use OnedirDir.
const (
	OnedirDir = "/opt/saltstack/salt"
	VenvDir   = "/opt/saltstack/venv"
	LinkDir   = "/usr/local/bin"
)

// AUROnedirDir is where the AUR's package salt-onedir puts Salt.
const AUROnedirDir = "/opt/salt"

// PortOrigin is the origin of Salt's FreeBSD port. We search by origin because the package's name includes a Python
// flavour, such as py311, which changes with FreeBSD's default Python.
const PortOrigin = "sysutils/py-salt"

// Salt's modules for FreeBSD, such as service and sysrc, are in an extension from FirstLineWithoutFreeBSD on.
const (
	FirstLineWithoutFreeBSD = 3008
	FreeBSDExtension        = "saltext.freebsd"
	ExtensionPortOrigin     = "sysutils/py-" + FreeBSDExtension
)

// The ports of a master.
const (
	PublishPort = 4505
	RequestPort = 4506
)

// Launchers returns the names of Salt's programs.
func Launchers() []string {
	return []string{
		"salt", "salt-api", "salt-call", "salt-cloud", "salt-cp", "salt-key", "salt-master",
		"salt-minion", "salt-pip", "salt-proxy", "salt-run", "salt-ssh", "salt-syndic", "spm",
	}
}

// ConfigDir returns Salt's configuration directory on an operating system.
func ConfigDir(goos string) string {
	if goos == "freebsd" {
		return "/usr/local/etc/salt"
	}
	return "/etc/salt"
}

// IsMinionID reports whether a master could store a key under this name.
func IsMinionID(id string) bool {
	return utf8.ValidString(id) && !strings.ContainsFunc(id, unicode.IsControl) && !strings.ContainsAny(id, `/\`) && id != "." && id != ".."
}
