package detect

import (
	"cmp"
	"regexp"
	"slices"

	"github.com/saltup/saltup/internal/host"
)

type familyRow struct {
	name string
	// ids are values of os-release's ID. A distribution needs to be listed only if others name it in their ID_LIKE, or
	// if it has no ID_LIKE itself.
	ids []string
	// managers are the family's package managers. The first that is installed is chosen, or else the first in the
	// list.
	managers []string
}

var families = []familyRow{
	{
		"debian",
		[]string{"debian", "ubuntu", "raspbian", "devuan", "linuxmint", "kali", "pop", "cumulus-linux", "deepin", "uos"},
		[]string{"apt"},
	},
	{
		"arch",
		[]string{
			"arch", "archlinux", "archarm", "arch32", "manjaro", "manjaro-arm",
			"endeavouros", "artix", "antergos", "cachyos", "garuda",
		},
		[]string{"pacman"},
	},
	{"freebsd", []string{"freebsd", "ghostbsd", "hardenedbsd"}, []string{"pkg"}},
	{
		"rhel",
		[]string{
			"rhel", "fedora", "centos", "rocky", "almalinux", "ol", "amzn",
			"scientific", "cloudlinux", "virtuozzo", "xenenterprise",
		},
		[]string{"dnf", "yum"},
	},
	{"suse", []string{"suse", "opensuse", "opensuse-leap", "opensuse-tumbleweed", "sles", "sled", "sles_sap"}, []string{"zypper"}},
	{"alpine", []string{"alpine", "postmarketos"}, []string{"apk"}},
	{"gentoo", []string{"gentoo", "funtoo"}, []string{"emerge"}},
}

var notLetter = regexp.MustCompile(`[^a-z]`)

// family returns a distribution's family. It tries ID first and then ID_LIKE, which lists the closest relative first.
// A distribution with no known relative is a family of its own.
func family(id string, like []string) string {
	for _, name := range append([]string{id}, like...) {
		for _, row := range families {
			if slices.Contains(row.ids, name) {
				return row.name
			}
		}
	}
	return cmp.Or(notLetter.ReplaceAllString(id, ""), "unknown")
}

// packageManager returns the machine's package manager. The family counts for more than what is on PATH, because
// pacman and dnf can be installed on Debian without managing it.
func packageManager(h *host.Host, p Platform) string {
	installed := func(manager string) bool { return h.LookPath(manager) != "" }
	for _, row := range families {
		if row.name == p.Family {
			return row.managers[max(0, slices.IndexFunc(row.managers, installed))]
		}
	}
	for _, manager := range []string{"apt", "dnf", "yum", "pacman", "zypper", "apk"} {
		if installed(manager) {
			return manager
		}
	}
	return "none"
}
