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
		if names, err = repositoryIDs(z.h, names); err != nil {
			return err
		}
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
	err = z.run(ctx, s, host.Cmd{Args: args, Finish: op != Refresh})
	// zypper words this otherwise when no repository at all has answered.
	if op == Refresh && len(names) == 0 && strings.Contains(outputOf(err), "Some of the repositories have not been refreshed") {
		s.tx.Notify("zypper cannot refresh some of its repositories, and goes on with the others")
		return nil
	}
	return err
}

// run passes over the statuses that only inform. A repository that is down matters only if it was needed.
func (zypper) run(ctx context.Context, s session, cmd host.Cmd) error {
	result, err := s.run(ctx, lock{owner: "zypper", refusal: zypperRefusal}, cmd)
	if (result.Code == zypperRebootNeeded || result.Code == zypperSourceSkipped) && !slices.Contains(cmd.Args, "refresh") {
		return nil
	}
	return err
}
