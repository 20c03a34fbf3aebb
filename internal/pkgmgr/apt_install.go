package pkgmgr

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/lists"
	"github.com/saltup/saltup/internal/text"
)

// staleLists matches the failures that newer package lists may cure.
var staleLists = regexp.MustCompile(`Unable to locate package|has no installation candidate|Version '.*' for '.*' was not found|` +
	`[Uu]nmet dependencies|Unable to correct|Unable to satisfy|Failed to fetch|cannot be downloaded|can't find an archive`)

// install tries with the lists at hand first, since fetching every source's
// takes longer than installing Salt.
func (a apt) install(ctx context.Context, s session, op Op, names []string) error {
	err := a.attempt(ctx, s, op, names)
	if op == UpgradeSystem || !staleLists.MatchString(outputOf(err)) {
		return err
	}
	s.tx.Notify("Fetching apt's package lists, which may be out of date")
	// The source that fails may have nothing to do with these packages.
	refreshErr := a.refresh(ctx, s, nil)
	err = a.attempt(ctx, s, op, names)
	// apt refuses everything while any installed package lacks a dependency.
	if strings.Contains(outputOf(err), "--fix-broken install") {
		s.tx.Notify("Installing what other packages lack, since apt does nothing else before that")
		if a.get(ctx, s, "install", []string{"--no-remove", "--fix-broken"}, nil) == nil {
			err = a.attempt(ctx, s, op, names)
		}
	}
	switch {
	case refreshErr == nil:
	case err != nil:
		return fmt.Errorf("%w\nBefore that: %w", err, withAdvice(refreshErr))
	default:
		s.tx.Notify("One of apt's other sources cannot be fetched, but was not needed: `apt-get update` shows which")
	}
	return err
}

// attempt also finishes what an interrupted dpkg left, without which apt refuses.
func (a apt) attempt(ctx context.Context, s session, op Op, names []string) error {
	entries, err := a.settle(ctx, s)
	if err != nil {
		return err
	}
	defer a.restoreHolds(ctx, s, namesWhere(entries, func(e dpkgEntry) bool { return e.held }))
	verb, flags := "install", []string{"--no-remove", "--allow-downgrades"}
	broken := namesWhere(entries, dpkgEntry.unfinished)
	if len(broken) > 0 {
		flags = append(flags, "--fix-broken")
	}
	// Neither `dpkg --configure` nor --fix-broken mends a package that was killed
	// while it was unpacked, though both exit 0.
	var cureErr error
	if half := namesWhere(entries, dpkgEntry.halfInstalled); len(half) > 0 {
		s.tx.Notify("Installing " + text.List(half, "and") + " again, which dpkg left half installed")
		cureErr = a.get(ctx, s, verb, append(slices.Clone(flags), "--reinstall"), asRequested(half, names))
	}
	switch op {
	case Reinstall:
		// apt cannot reinstall a package that waits to be configured ("No file name for").
		if slices.ContainsFunc(bareNames(names), func(name string) bool {
			return entries[name].unfinished() && !entries[name].halfInstalled()
		}) {
			cureErr = cmp.Or(cureErr, a.get(ctx, s, verb, flags, names))
		}
		flags = append(flags, "--reinstall")
	case UpgradeSystem:
		verb, flags = "upgrade", append(flags, "--with-new-pkgs")
	}
	err = a.get(ctx, s, verb, flags, names)
	if len(broken) == 0 || op == UpgradeSystem {
		return err
	}
	return a.judge(ctx, s, names, broken, cmp.Or(err, cureErr))
}

// restoreHolds puts packages back on hold. dpkg drops the hold of a package that it installs again, even in the same
// version, and the user's next `apt upgrade` would then move that package on.
func (a apt) restoreHolds(ctx context.Context, s session, held []string) {
	if len(held) == 0 {
		return
	}
	ctx = context.WithoutCancel(ctx)
	released := namesWhere(a.entries(ctx, held...), func(e dpkgEntry) bool { return !e.held })
	if len(released) == 0 {
		return
	}
	args := append([]string{"apt-mark", "hold"}, released...)
	if _, err := s.run(ctx, a.dpkgLock(), host.Cmd{Args: args, Env: a.environment(), Finish: true}); err != nil {
		s.tx.Notify("dpkg dropped a hold, and it could not be set again. Run `" + text.Command(args...) + "`")
	}
}

// judge goes by dpkg's database after a run among broken packages: apt exits 0
// on one that is still half installed, and 100 on a stranger's failing script.
func (a apt) judge(ctx context.Context, s session, names, brokenBefore []string, err error) error {
	entries := a.entries(ctx)
	broken, bare := namesWhere(entries, dpkgEntry.unfinished), bareNames(names)
	for i, name := range bare {
		entry, known := entries[name]
		_, version, exact := strings.Cut(names[i], "=")
		if known && !entry.usable() {
			return cmp.Or(err, fmt.Errorf("dpkg left %s half installed: run `apt-get install --reinstall %s` to see why", name, name))
		}
		if !known || (exact && entry.version != version) {
			return err
		}
	}
	if len(lists.Without(broken, brokenBefore...)) > 0 || (err != nil && !strings.Contains(outputOf(err), "Sub-process /usr/bin/dpkg")) {
		return err
	}
	if len(broken) > 0 {
		s.tx.Notify("dpkg still cannot set up " + text.List(broken, "and") + ", as before this run: `dpkg --configure -a` shows why")
	}
	return nil
}

// settle waits for dpkg to be free, lets it finish an interrupted run, and
// returns the state of every package.
func (a apt) settle(ctx context.Context, s session) (map[string]dpkgEntry, error) {
	if err := s.await(ctx, a.dpkgLock()); err != nil {
		return nil, err
	}
	if a.interrupted() {
		s.tx.Notify("Finishing a run of dpkg that was interrupted")
		// It fails on a package whose dependency is half installed, which apt mends next.
		if err := a.configurePending(ctx, s); err != nil && a.interrupted() {
			return nil, err
		}
	}
	return a.entries(ctx), nil
}

func namesWhere(entries map[string]dpkgEntry, is func(dpkgEntry) bool) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(entries)), func(name string) bool { return !is(entries[name]) })
}

// asRequested gives each package the version that the request has for it.
func asRequested(packages, request []string) []string {
	arguments, bare := slices.Clone(packages), bareNames(request)
	for i, name := range packages {
		if at := slices.Index(bare, name); at >= 0 {
			arguments[i] = request[at]
		}
	}
	return arguments
}
