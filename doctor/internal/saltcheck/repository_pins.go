package saltcheck

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/saltup/saltup/doctor/internal/check"
	"github.com/saltup/saltup/finding"
	"github.com/saltup/saltup/internal/lists"
	"github.com/saltup/saltup/internal/pkgmgr"
	"github.com/saltup/saltup/internal/plan"
	"github.com/saltup/saltup/internal/sources"
	"github.com/saltup/saltup/internal/text"
)

// usualPriority is what apt gives a version that no pin names. A pin that is not above it prefers nothing.
const usualPriority = 500

// unevenPins finds a pin that holds some of Salt's installed packages to a version, and not the others. Each package
// needs salt-common in its own version, and apt chooses a version for each by itself.
func (r saltRepository) unevenPins(installed []pkgmgr.Record) []check.Issue {
	pins := slices.DeleteFunc(sources.AptPins(r.host), func(pin sources.Pin) bool { return pin.Priority <= usualPriority })
	var first sources.Pin
	var held, loose, evidence []string
	disagree := false
	for _, record := range installed {
		own := slices.DeleteFunc(slices.Clone(pins), func(pin sources.Pin) bool { return !pin.Covers(record.Name) })
		if len(own) == 0 {
			loose = append(loose, record.Name)
			continue
		}
		pin := slices.MaxFunc(own, func(a, b sources.Pin) int { return a.Priority - b.Priority })
		if len(held) == 0 {
			first = pin
		}
		// Two patterns for one line, such as 3006* and 3006.*, choose the same version.
		disagree = disagree || versionsOfPin(pin) != versionsOfPin(first)
		held = append(held, record.Name)
		evidence = append(evidence, fmt.Sprintf("%s pins %s to %s, and %s is installed", pin, record.Name, pin.Version, record.Version))
	}
	if len(held) == 0 || (len(loose) == 0 && !disagree) {
		return nil
	}
	found := check.Issue{Finding: finding.Finding{
		Kind: finding.Repository, Severity: finding.Warning, Subject: first.Path, Evidence: evidence,
		Summary: fmt.Sprintf("%s pins %s to %s, but not %s", first, text.List(held, "and"), first.Version, text.List(loose, "or")),
		Advice: "Salt's packages must all have one version. Once apt prefers different ones, it cannot install them, " +
			"and a full upgrade may remove a daemon. Give them one pin, with `Package: salt-*`.",
	}}
	if disagree {
		found.Summary = fmt.Sprintf("Salt's packages are pinned to different versions, first in %s", first)
	} else if !slices.ContainsFunc(installed, func(record pkgmgr.Record) bool { return !first.Admits(record.Version) }) {
		// Only a pin that fits what is installed can be widened without leading to another version.
		found.Commands = []string{"saltup doctor --fix"}
		title := fmt.Sprintf("Pin %s to %s too", text.List(loose, "and"), first.Version)
		found.Repair = check.OneStep(title, func(_ context.Context, tx *plan.Tx) error {
			return tx.Amend(first.Path, func(data []byte) []byte { return appendEntry(data, first.For(loose...)) })
		}, first.Path)
	}
	return []check.Issue{found}
}

// versionsOfPin returns a pin's version without the dot before a closing wildcard.
func versionsOfPin(pin sources.Pin) string { return strings.Replace(pin.Version, ".*", "*", 1) }

// unevenLocks is unevenPins for dnf's versionlock.
func (r saltRepository) unevenLocks(installed []pkgmgr.Record) []check.Issue {
	var names []string
	for _, record := range installed {
		names = lists.Union(names, record.Name)
	}
	file, locked := sources.RPMLocks(r.host, names)
	loose := lists.Without(names, locked...)
	if len(locked) == 0 || len(loose) == 0 {
		return nil
	}
	return []check.Issue{{Finding: finding.Finding{
		Kind: finding.Repository, Severity: finding.Warning, Subject: file,
		Summary: fmt.Sprintf("%s locks the version of %s, but not of %s", file, text.List(locked, "and"), text.List(loose, "or")),
		Advice: "Salt's packages must all have one version. Once a newer one is on offer, an upgrade of the system cannot " +
			"install it, and may fail as a whole. Lock all of them, or none.",
		Commands: []string{text.Command(append([]string{r.manager, "versionlock", "add"}, loose...)...)},
	}}}
}
