package pkgmgr

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/lists"
	"github.com/saltup/saltup/internal/text"
)

// pkg is FreeBSD's. It works in a jail as it does on the host.
type pkg struct{ h *host.Host }

func (pkg) exact(name, version string) string { return name + "-" + version }

func (p pkg) sameVersion(name, version string) string { return p.exact(name, version) }

func (p pkg) records(ctx context.Context, names []string) []Record {
	return wholeRecords(p.installed(ctx, names))
}

func (pkg) databaseLocks() []string { return nil }

func (pkg) words(op Op) []string {
	return map[Op][]string{
		Refresh:       {"pkg", "update"},
		Install:       {"pkg", "install"},
		Reinstall:     {"pkg", "install", "-f"},
		Remove:        {"pkg", "delete"},
		Purge:         {"pkg", "delete"},
		UpgradeSystem: {"pkg", "upgrade"},
	}[op]
}

func (p pkg) ask(ctx context.Context, args ...string) host.Result {
	// The base system's stub would answer a question by installing pkg.
	env := []string{"ASSUME_ALWAYS_YES=no"}
	if p.h.Root != "" {
		env = append(env, "PKG_DBDIR="+p.h.Path("/var/db/pkg"))
	}
	return ask(ctx, p.h, append([]string{"pkg"}, args...), env...)
}

// installed lists everything, which is quick, since older releases of `pkg
// query` stop at the first name that they do not know.
func (p pkg) installed(ctx context.Context, _ []string) map[string]string {
	return pairs(p.ask(ctx, "query", "%n %v").Stdout)
}

func (p pkg) offered(ctx context.Context, name string) ([]string, bool) {
	var versions []string
	for _, port := range p.remote(ctx, name) {
		versions = append(versions, port.Version)
	}
	return versions, len(versions) > 0 || p.hasCatalogue(ctx)
}

var enabledRepository = regexp.MustCompile(`(?m)^  (\S+): \{ *\n(?:    .*\n)*?    enabled *: yes`)

// rquery looks in the catalogues at hand: -U keeps pkg from fetching them. pkg gives no answer at all while one repository
// has no catalogue, as one that is down has not, so each is then asked by itself.
func (p pkg) rquery(ctx context.Context, args ...string) string {
	output := p.ask(ctx, append([]string{"rquery", "-U"}, args...)...).Stdout
	if output != "" {
		return output
	}
	if enabled := captured(enabledRepository, p.ask(ctx, "-vv").Stdout); len(enabled) > 1 {
		for _, name := range enabled {
			output += p.ask(ctx, append([]string{"rquery", "-U", "-r", name}, args...)...).Stdout
		}
	}
	return output
}

func (p pkg) remote(ctx context.Context, pattern string) []Port {
	var ports []Port
	for _, row := range rows(p.rquery(ctx, "%n %v %o %R", pattern), 4) {
		ports = append(ports, Port{Name: row[0], Version: row[1]})
	}
	return ports
}

// hasCatalogue asks for any package, since rquery exits 1 in silence both for
// an unknown name and for a missing catalogue.
func (p pkg) hasCatalogue(ctx context.Context) bool {
	return len(column(p.rquery(ctx, "-a", "%n"))) > 0
}

func (p pkg) owner(ctx context.Context, path string) string {
	for _, spelling := range spellings(p.h, path) {
		if name, _ := splitRelease(first(column(p.ask(ctx, "which", "-q", spelling).Stdout))); name != "" {
			return name
		}
	}
	return ""
}

func (p pkg) do(ctx context.Context, s session, op Op, names []string) error {
	switch {
	case op.removes():
		if names = present(names, p.installed(ctx, names)); len(names) == 0 {
			return nil
		}
		dependents := column(p.ask(ctx, append([]string{"query", "%rn"}, names...)...).Stdout)
		if err := stillNeeded(names, dependents); err != nil {
			return err
		}
	case !p.bootstrapped(ctx):
		s.tx.Notify("Installing pkg itself")
		if err := p.run(ctx, s, "pkg", "bootstrap", "-y"); err != nil {
			return fmt.Errorf("cannot install pkg itself: %w", err)
		}
	}
	if op == Refresh {
		return p.refresh(ctx, s, names)
	}
	err := p.run(ctx, s, slices.Concat(p.words(op), []string{"-y"}, names)...)
	if len(updatedRepositories(err)) > 0 && op != UpgradeSystem {
		// pkg gives up when the last of its repositories is down. With -U it uses the catalogues that it has just fetched.
		err = p.run(ctx, s, slices.Concat(p.words(op), []string{"-U", "-y"}, names)...)
	}
	if err != nil || op != Install {
		return err
	}
	// pkg exits 0 and does nothing when the version that is named is an older one.
	if missed := p.missedVersions(ctx, names); len(missed) > 0 {
		return p.do(ctx, s, Reinstall, missed)
	}
	return nil
}

var (
	updatedRepository = regexp.MustCompile(`(?m)^(\S+) repository (?:is up to date|update completed)`)
	deadRepository    = regexp.MustCompile(`(?m)^Unable to update repository (\S+)`)
)

// updatedRepositories returns the repositories that did answer a command which has failed because others did not.
func updatedRepositories(err error) []string {
	if output := outputOf(err); strings.Contains(output, "Error updating repositories!") {
		return captured(updatedRepository, output)
	}
	return nil
}

// refresh passes over a repository that is down, if another one works and has each of the needed packages or origins.
func (p pkg) refresh(ctx context.Context, s session, needed []string) error {
	err := p.run(ctx, s, p.words(Refresh)...)
	working := updatedRepositories(err)
	if len(working) == 0 {
		return err
	}
	for _, name := range needed {
		if sources := column(p.rquery(ctx, "%R", name)); len(lists.Without(sources, working...)) == len(sources) {
			return err
		}
	}
	s.tx.Notify("pkg cannot update " + text.List(captured(deadRepository, outputOf(err)), "and") + ", and goes on with " +
		text.List(working, "and"))
	return nil
}

// missedVersions returns each NAME-VERSION whose package is installed in another version.
func (p pkg) missedVersions(ctx context.Context, arguments []string) []string {
	installed := p.installed(ctx, nil)
	return slices.DeleteFunc(slices.Clone(arguments), func(argument string) bool {
		name, version := splitRelease(argument)
		return installed[argument] != "" || installed[name] == "" || installed[name] == version
	})
}

// splitRelease splits NAME-VERSION, whose version has no hyphen.
func splitRelease(release string) (name, version string) {
	end := strings.LastIndex(release, "-")
	return release[:max(0, end)], release[end+1:]
}

// The real pkg also fails -N while its database is missing or empty.
var emptyDatabase = regexp.MustCompile(`(?i)database non-existent|no packages (?:installed|registered)`)

func (p pkg) bootstrapped(ctx context.Context) bool {
	result := p.ask(ctx, "-N")
	return result.Code == 0 || emptyDatabase.MatchString(result.Stderr)
}

var pkgRefusal = regexp.MustCompile(`locked by another process`)

func (pkg) run(ctx context.Context, s session, args ...string) error {
	// This also answers the question that pkg asks in a jail or on a host whose
	// userland is a minor release behind the packages.
	env := []string{"ASSUME_ALWAYS_YES=yes"}
	if s.Insecure {
		env = append(env, "SSL_NO_VERIFY_PEER=1", "SSL_NO_VERIFY_HOSTNAME=1")
	}
	_, err := s.run(ctx, lock{owner: "pkg", refusal: pkgRefusal}, host.Cmd{Args: args, Env: env, Finish: args[1] != "update"})
	return err
}
