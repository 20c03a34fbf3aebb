package pkgmgr

import (
	"context"
	"slices"
)

// Reinstallation says how to install a package again in the version that it has.
type Reinstallation struct {
	// Argument is what Reinstall takes for that, and Version is the installed one.
	Argument, Version string
	// Offered says whether the repositories still have that version.
	Offered Availability
}

// PlanReinstall asks whether a package can be installed again without a change of its version.
func PlanReinstall(ctx context.Context, m Manager, name string) Reinstallation {
	r := Reinstallation{Argument: name, Offered: Yes}
	known, ok := m.(manager)
	if !ok {
		return r
	}
	if r.Version = known.recorded(ctx, []string{name})[name]; r.Version == "" {
		return r
	}
	r.Argument = known.sameVersion(name, r.Version)
	switch versions, listed := known.driver.offered(ctx, name); {
	case slices.Contains(versions, r.Version):
	case listed || len(versions) > 0:
		r.Offered = No
	default:
		r.Offered = NoLists
	}
	return r
}

// keepingVersions gives each bare name the version that is installed. Without one, apt, pacman, pkg and zypper take
// the newest on offer, and so turn a reinstall into an upgrade.
func (m manager) keepingVersions(ctx context.Context, names []string) []string {
	versions, arguments := m.recorded(ctx, names), slices.Clone(names)
	for i, name := range names {
		if version := versions[name]; version != "" {
			arguments[i] = m.sameVersion(name, version)
		}
	}
	return arguments
}

func (m manager) sameVersion(name, version string) string {
	switch m.driver.(type) {
	case apk, dnf:
		// These reinstall no other version than the installed one.
		return name
	}
	return m.Exact(name, version)
}

// recorded is InstalledOf, with the packages that dpkg has left unfinished.
func (m manager) recorded(ctx context.Context, names []string) map[string]string {
	a, ok := m.driver.(apt)
	if !ok || slices.ContainsFunc(names, func(name string) bool { return CheckName(name) != nil }) {
		return m.InstalledOf(ctx, names...)
	}
	versions := map[string]string{}
	for name, entry := range a.entries(ctx, bareNames(names)...) {
		if entry.usable() || entry.unfinished() {
			versions[name] = entry.version
		}
	}
	return versions
}
