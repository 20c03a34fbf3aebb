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

func (m manager) PlanReinstall(ctx context.Context, name string) Reinstallation {
	r := Reinstallation{Argument: name, Offered: Yes, Version: m.recorded(ctx, []string{name})[name]}
	if r.Version == "" {
		return r
	}
	r.Argument = m.driver.sameVersion(name, r.Version)
	switch versions, listed := m.driver.offered(ctx, name); {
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
			arguments[i] = m.driver.sameVersion(name, version)
		}
	}
	return arguments
}

// recorded is InstalledOf, with the packages that the manager has left unfinished.
func (m manager) recorded(ctx context.Context, names []string) map[string]string {
	versions := map[string]string{}
	for _, record := range m.Records(ctx, names...) {
		versions[record.Name] = record.Version
	}
	return versions
}
