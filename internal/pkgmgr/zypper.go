package pkgmgr

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/saltup/saltup/internal/host"
)

type zypper struct{ rpmDatabase }

func (zypper) exact(name, version string) string { return name + "=" + version }

func (z zypper) sameVersion(name, version string) string { return z.exact(name, version) }

func (zypper) words(op Op) []string {
	return map[Op][]string{
		Refresh:       {"zypper", "refresh"},
		Install:       {"zypper", "install"},
		Reinstall:     {"zypper", "install", "--force"},
		Remove:        {"zypper", "remove"},
		Purge:         {"zypper", "remove"},
		UpgradeSystem: {"zypper", "update"},
	}[op]
}

// Exit statuses, from zypper(8).
const (
	zypperRebootNeeded  = 102
	zypperNotFound      = 104
	zypperSourceSkipped = 106
)

func (z zypper) offered(ctx context.Context, name string) ([]string, bool) {
	if z.h.Root != "" {
		return nil, false
	}
	result := ask(ctx, z.h, []string{"zypper", "--non-interactive", "--no-refresh", "search", "--details",
		"--match-exact", "--type=package", name})
	var versions []string
	for line := range strings.Lines(result.Stdout) {
		if cells := strings.Split(line, "|"); len(cells) > 3 && strings.TrimSpace(cells[1]) == name {
			versions = append(versions, strings.TrimSpace(cells[3]))
		}
	}
	return versions, result.Code == zypperNotFound && len(z.h.Glob("/var/cache/zypp/raw/*")) > 0
}

var zypperRefusal = regexp.MustCompile(`System management is locked`)

func (z zypper) do(ctx context.Context, s session, op Op, names []string) (err error) {
	switch op {
	case Refresh:
		names = nil
	case Install:
		names = append([]string{"--oldpackage"}, names...)
	case Remove, Purge:
		if names, err = z.removable(ctx, names); err != nil || len(names) == 0 {
			return err
		}
	}
	if s.Insecure && !op.removes() {
		s.tx.Notify("zypper has no switch for its checks of TLS certificates, so they stay on")
	}
	args := slices.Concat([]string{"zypper", "--non-interactive"}, z.words(op)[1:], names)
	result, err := s.run(ctx, lock{owner: "zypper", refusal: zypperRefusal}, host.Cmd{Args: args, Finish: true})
	if op != Refresh && (result.Code == zypperRebootNeeded || result.Code == zypperSourceSkipped) {
		return nil
	}
	return err
}
