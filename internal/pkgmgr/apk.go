package pkgmgr

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/saltup/saltup/internal/host"
)

// apk is Alpine's.
type apk struct{ h *host.Host }

func (apk) exact(name, version string) string { return name + "=" + version }

// sameVersion is the bare name, because apk reinstalls no other version than the installed one.
func (apk) sameVersion(name, _ string) string { return name }

func (a apk) records(ctx context.Context, names []string) []Record {
	return wholeRecords(a.installed(ctx, names))
}

func (apk) databaseLocks() []string { return nil }

func (apk) words(op Op) []string {
	return map[Op][]string{
		Refresh:       {"apk", "update"},
		Install:       {"apk", "add"},
		Reinstall:     {"apk", "fix", "--reinstall"},
		Remove:        {"apk", "del"},
		Purge:         {"apk", "del", "--purge"},
		UpgradeSystem: {"apk", "upgrade"},
	}[op]
}

// apkRelease splits NAME-VERSION-rN at the end of a line.
var apkRelease = regexp.MustCompile(`(?m)(\S+)-(\d[^-\s]*-r\d+)$`)

func (a apk) releases(ctx context.Context, args ...string) [][]string {
	output := ask(ctx, a.h, inRoot(a.h, "--root=", "/", append([]string{"apk", "--no-network"}, args...)...)).Stdout
	return apkRelease.FindAllStringSubmatch(output, -1)
}

func (a apk) installed(ctx context.Context, _ []string) map[string]string {
	versions := map[string]string{}
	for _, m := range a.releases(ctx, "info", "-v") {
		versions[m[1]] = m[2]
	}
	return versions
}

func (a apk) offered(ctx context.Context, name string) ([]string, bool) {
	var versions []string
	for _, m := range a.releases(ctx, "search", "--all", "--exact", name) {
		if m[1] == name {
			versions = append(versions, m[2])
		}
	}
	return versions, len(a.h.Glob("/var/cache/apk/APKINDEX*")) > 0
}

func (a apk) owner(ctx context.Context, path string) string {
	if found := a.releases(ctx, "info", "--who-owns", path); len(found) > 0 {
		return found[0][1]
	}
	return ""
}

var apkRefusal = regexp.MustCompile(`Unable to lock database: (?:Resource )?temporar`)

func (a apk) do(ctx context.Context, s session, op Op, names []string) error {
	args := a.words(op)
	switch {
	case op == Refresh:
		names = nil
	case op.removes():
		if names = present(names, a.installed(ctx, names)); len(names) == 0 {
			return nil
		}
	default:
		args = append(args, "--update-cache")
	}
	if s.Insecure {
		args = append(args, "--no-check-certificate")
	}
	result, err := s.run(ctx, lock{owner: "apk", refusal: apkRefusal}, host.Cmd{Args: slices.Concat(args, names), Finish: true})
	// apk exits 0 when it keeps a package because another one needs it.
	if err == nil && op.removes() && strings.Contains(result.Stdout, "not removed due to") {
		result.Code = 1
		return &host.Error{Args: slices.Concat(args, names), Result: result}
	}
	return err
}
