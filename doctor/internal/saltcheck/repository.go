package saltcheck

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/saltup/saltup/doctor/internal/check"
	"github.com/saltup/saltup/finding"
	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/pkgmgr"
	"github.com/saltup/saltup/internal/repo"
	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/sources"
	"github.com/saltup/saltup/internal/text"
)

// saltRepository is how apt or dnf gets Salt on this machine.
type saltRepository struct {
	host     *host.Host
	packages pkgmgr.Manager
	// manager is the name of the package manager.
	manager string
	apt     bool
	sources []sources.Source
	// line is the release line of the installed package, or 0 when there is none.
	line int
}

// CheckRepository reads the package manager's files. It contacts no repository.
func (setup *Setup) CheckRepository(ctx context.Context) ([]check.Issue, error) {
	r := saltRepository{
		host: setup.host, packages: setup.machine.Packages, manager: setup.machine.Platform.PackageManager,
		apt:     setup.machine.Platform.PackageManager == "apt",
		sources: sources.Find(setup.host, setup.machine.Platform.PackageManager),
	}
	if len(r.sources) == 0 {
		return nil, nil
	}
	var issues []check.Issue
	current := slices.DeleteFunc(slices.Clone(r.sources), sources.Source.Moved)
	unpinned := r.apt && !sources.AptPinned(setup.host)
	// Asking the package manager costs a process, which a pinned apt does not need.
	if !r.apt || unpinned || len(current) < len(r.sources) {
		r.line = r.installedLine(ctx)
	}
	if len(current) < len(r.sources) {
		issues = append(issues, r.moved(len(current) > 0))
	}
	for _, s := range current {
		issues = append(issues, r.keyFaults(s)...)
	}
	if r.apt && !unpinned {
		issues = append(issues, r.unevenPins(setup.packageRecords(ctx))...)
	}
	if !r.apt {
		issues = append(issues, r.unevenLocks(setup.packageRecords(ctx))...)
		current = sources.RPMUnpinned(setup.host, current, r.line)
	}
	if len(current) > 0 && r.line >= salt.OldestHostedLine && (!r.apt || (unpinned && !r.held(ctx))) {
		issues = append(issues, r.unpinned(current))
	}
	return issues, nil
}

func (r saltRepository) installedLine(ctx context.Context) int {
	base := "salt"
	if r.apt {
		base = "salt-common"
	}
	version, _ := r.packages.Installed(ctx, base)
	return salt.LooseVersion(version).Line
}

// held reports whether `apt-mark hold` keeps Salt where it is, as well as a pin would.
func (r saltRepository) held(ctx context.Context) bool {
	states, _ := r.host.Query(ctx, "dpkg-query", "--show", "--showformat=${db:Status-Want}\n", "salt-*")
	return slices.Contains(text.Lines(states), "hold")
}

// moved reports the sources on hosts that are gone. replaced is true when the present repository is set up too.
func (r saltRepository) moved(replaced bool) check.Issue {
	old := movedSources(slices.Clone(r.sources))
	found := check.Issue{Finding: finding.Finding{
		Kind: finding.Repository, Severity: finding.Error, Subject: old[0].Path,
		Summary: "Salt's repository has moved to packages.broadcom.com, and " + r.packages.Name() + " still asks the old host",
		Advice:  "The old host is gone, so Salt gets no updates and refreshing the package lists fails. ",
	}}
	for _, s := range old {
		found.Evidence = append(found.Evidence, s.String()+": "+s.URL)
	}
	switch {
	case replaced:
		found.Advice += "Remove that entry: another already names the present repository."
		found.Repair = r.dropSources(old)
	case r.line != 0 && r.line < salt.OldestHostedLine:
		found.Advice += fmt.Sprintf("The new one has nothing older than %d, so moving means an upgrade from %d: "+
			"remove that entry, and upgrade the master first.", salt.OldestHostedLine, r.line)
		found.Commands = []string{"saltup install lts --method package"}
	default:
		found.Advice += "Replace that entry with one for " + r.defaultURL() + ", held to the line that is installed."
		found.Repair = r.moveSources(old)
	}
	if found.Repair.Possible() {
		found.Commands = []string{"saltup doctor --fix"}
	}
	return found
}

func (r saltRepository) defaultURL() string {
	if r.apt {
		return repo.New(nil, "").DebURL()
	}
	return repo.New(nil, "").RPMURL()
}

func (r saltRepository) unpinned(loose []sources.Source) check.Issue {
	line := strconv.Itoa(r.line)
	found := check.Issue{Repair: r.pin(loose), Finding: finding.Finding{
		Kind: finding.Repository, Severity: finding.Warning, Subject: loose[0].Path,
		Summary: "Salt's packages have no pin, so an upgrade of the system can take them from " + line + " to another line",
		Advice: "One repository carries every line, and a minion must not be newer than its master. Pin the packages to " +
			line + ".*.",
		Commands: []string{"saltup doctor --fix"},
	}}
	for _, s := range loose {
		found.Evidence = append(found.Evidence, s.String()+" offers lines after "+line)
	}
	return found
}
