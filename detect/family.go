package detect

import (
	"cmp"
	"regexp"
	"slices"

	"github.com/saltup/saltup/internal/host"
)

type familyRow struct {
	name string
	// ids need only hold the names that others give in ID_LIKE, and the
	// distributions that give none.
	ids []string
	// managers are tried in order; the first stands when none is installed.
	managers []string
}

var families = []familyRow{
	{"debian", []string{"debian", "ubuntu", "raspbian", "devuan", "linuxmint", "kali", "pop", "cumulus-linux", "deepin", "uos"}, []string{"apt"}},
	{"arch", []string{"arch", "archlinux", "archarm", "arch32", "manjaro", "manjaro-arm", "endeavouros", "artix", "antergos", "cachyos", "garuda"}, []string{"pacman"}},
	{"freebsd", []string{"freebsd", "ghostbsd", "hardenedbsd"}, []string{"pkg"}},
	{"rhel", []string{"rhel", "fedora", "centos", "rocky", "almalinux", "ol", "amzn", "scientific", "cloudlinux", "virtuozzo", "xenenterprise"}, []string{"dnf", "yum"}},
	{"suse", []string{"suse", "opensuse", "opensuse-leap", "opensuse-tumbleweed", "sles", "sled", "sles_sap"}, []string{"zypper"}},
	{"alpine", []string{"alpine", "postmarketos"}, []string{"apk"}},
	{"gentoo", []string{"gentoo", "funtoo"}, []string{"emerge"}},
}

var notLetter = regexp.MustCompile(`[^a-z]`)

// family goes by ID, then by ID_LIKE, which lists the closest relative first.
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

// packageManager trusts the family over what is on PATH: Debian packages
// pacman and dnf, but they do not manage it.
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
