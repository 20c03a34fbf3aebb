package pkgmgr

import (
	"cmp"
	"context"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/lists"
)

// Port is a FreeBSD package. A port written in Python has one for each flavour,
// and their files collide.
type Port struct{ Name, Version string }

var flavourPrefix = regexp.MustCompile(`^py(\d)(\d+)t?-`)

// Flavour returns "py311" for py311-salt, and "" for a package without one.
func (p Port) Flavour() string {
	prefix := flavourPrefix.FindString(p.Name)
	return prefix[:max(0, len(prefix)-1)]
}

// python orders flavours: py39 is older than py311.
func (p Port) python() int {
	m := flavourPrefix.FindStringSubmatch(p.Name)
	if m == nil {
		return 0
	}
	major, _ := strconv.Atoi(m[1])
	minor, _ := strconv.Atoi(m[2])
	return major*1000 + minor
}

// InstalledPorts returns the installed packages of an origin, such as sysutils/py-salt.
func InstalledPorts(ctx context.Context, h *host.Host, origin string) []Port {
	if CheckName(origin) != nil {
		return nil
	}
	var ports []Port
	for _, row := range rows(pkg{h}.ask(ctx, "query", "%n %v", origin).Stdout, 2) {
		ports = append(ports, Port{Name: row[0], Version: row[1]})
	}
	return ports
}

// OfferedPorts returns the packages of an origin in the catalogue at hand, the
// one to install first: the flavour that is installed, else that of the
// repository's default Python, else the newest. Install one by its name, since
// pkg takes an origin for all of them.
func OfferedPorts(ctx context.Context, h *host.Host, origin string) []Port {
	if CheckName(origin) != nil {
		return nil
	}
	ports := pkg{h}.remote(ctx, origin)
	if len(ports) < 2 {
		return ports
	}
	installed := InstalledPorts(ctx, h, origin)
	// The meta-package python3 depends on the default one, such as python311.
	defaults := column(pkg{h}.rquery(ctx, "%dn", "python3"))
	rank := func(p Port) int {
		switch {
		case slices.ContainsFunc(installed, func(i Port) bool { return i.Name == p.Name }):
			return 0
		case p.Flavour() != "" && slices.Contains(defaults, "python"+p.Flavour()[len("py"):]):
			return 1
		}
		return 2
	}
	slices.SortStableFunc(ports, func(a, b Port) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(b.python(), a.python()))
	})
	return ports
}

// PortInFile returns the package in a file that `pkg create` has named.
func PortInFile(path string) Port {
	name, version := splitRelease(strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)))
	return Port{Name: name, Version: version}
}

// MissingForPorts returns the packages that those in some files depend on, and that are neither installed nor among them.
func MissingForPorts(ctx context.Context, h *host.Host, files ...string) []string {
	have, needed := slices.Collect(maps.Keys(pkg{h}.installed(ctx, nil))), []string{}
	for _, file := range files {
		have = append(have, PortInFile(file).Name)
		needed = append(needed, column(pkg{h}.ask(ctx, "query", "-F", file, "%dn").Stdout)...)
	}
	return lists.Without(lists.Union(needed), have...)
}
