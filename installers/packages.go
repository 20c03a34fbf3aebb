package installers

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/saltup/saltup/internal/pkgmgr"
	"github.com/saltup/saltup/internal/plan"
	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/text"
)

// basePackages names, by package manager, the package that holds Salt's code.
// Where split is true, each role has another, named after its program.
var basePackages = map[string]struct {
	name  string
	split bool
}{
	"apt":    {"salt-common", true},
	"dnf":    {"salt", true},
	"yum":    {"salt", true},
	"zypper": {"salt", true},
	"apk":    {"salt", true},
	"pacman": {"salt", false},
}

// aurOnedir is the AUR's other package of Salt.
const aurOnedir = "salt-onedir"

// packageNames returns the base package, then those of the roles.
func (j *job) packageNames(roles []string) []string {
	base := basePackages[j.packages.Name()]
	names := []string{base.name}
	for _, role := range roles {
		if base.split {
			names = append(names, salt.Program(role))
		}
	}
	return names
}

// installedPackages maps each of Salt's installed packages to its version.
func (j *job) installedPackages(ctx context.Context) map[string]string {
	switch {
	case j.packages == nil:
		return nil
	case j.platform.OS == "freebsd":
		return j.installedPorts(ctx)
	case j.packages.Name() == "pacman":
		return j.packages.InstalledOf(ctx, "salt", aurOnedir)
	}
	return j.packages.InstalledOf(ctx, j.packageNames(salt.Roles())...)
}

// packageVersion reads a package's version. Only in Salt's own repository is a
// suffix such as -1 a rebuild of Salt; elsewhere it counts the packager's.
func (j *job) packageVersion(version string) salt.Version {
	if j.hasSaltRepository() {
		return salt.LooseVersion(version)
	}
	return salt.LooseVersion(version).Upstream()
}

// offer is one version of Salt's packages, as the package manager spells it.
type offer struct {
	// base is the package that holds Salt's code.
	base, version string
}

// packageJob installs Salt through the machine's package manager.
type packageJob struct {
	*job
	installed map[string]string
	chosen    offer
}

func (j *job) addPackages(ctx context.Context) error {
	p := &packageJob{job: j, installed: j.installedPackages(ctx)}
	var err error
	switch {
	case j.usesSaltRepository():
		err = p.addSaltRepository(ctx)
	case j.packages.Name() == "pacman" && !j.req.UpgradeSystem:
		// Fetching pacman's lists without upgrading would make a partial upgrade.
		if err = p.choose(ctx); err != nil && j.isImage() {
			err = j.unresolved(err)
		}
	default:
		// The lists at hand serve the preview; the step has the last word.
		if p.choose(ctx) != nil && j.req.DryRun {
			j.warn("The version is unresolved until the package lists have been fetched.")
		}
		if !j.want.isExact() && p.upToDate() {
			j.note("If the fetched package lists have a newer Salt, it is installed and its daemons restart.")
		}
		p.addRefresh(func() bool { return j.want.isExact() && p.upToDate() })
	}
	if err != nil {
		return err
	}
	// The packages' scripts start the daemons, so these come first.
	j.addConfiguration()
	j.addUnmasks(ctx)
	p.addInstall()
	proven := p.upToDate() && j.healthy()
	j.addPackageProof(func() bool { return proven && !j.packagesChanged })
	return nil
}

// addRefresh fetches the package lists, of the given source files only if there
// are any, and settles the version from them.
func (p *packageJob) addRefresh(needless func() bool, sourceFiles ...string) {
	step := plan.Step{
		Title: "Fetch the package lists", Check: true, Done: func(context.Context) bool { return needless() },
		Apply: func(ctx context.Context, tx *plan.Tx) error {
			if err := p.packages.Do(ctx, tx, pkgmgr.Refresh, sourceFiles...); err != nil {
				return err
			}
			return p.choose(ctx)
		},
	}
	if command := p.packages.Command(pkgmgr.Refresh); command != nil {
		step.Commands = [][]string{command}
	}
	p.add(step)
}

// offers returns the installed version, then those in the package lists.
func (p *packageJob) offers(ctx context.Context) []offer {
	var offers []offer
	if base := p.installedBase(); base != "" {
		offers = append(offers, offer{base, p.installed[base]})
	}
	if p.platform.OS == "freebsd" {
		return append(offers, p.offeredPorts(ctx)...)
	}
	base := p.packageNames(nil)[0]
	for _, version := range p.packages.Versions(ctx, base) {
		// The AUR's two packages conflict, and the user has chosen.
		if p.installed[aurOnedir] == "" {
			offers = append(offers, offer{base, version})
		}
	}
	return offers
}

func (p *packageJob) installedBase() string {
	base := basePackages[p.packages.Name()]
	for _, name := range slices.Sorted(maps.Keys(p.installed)) {
		if !base.split || name == base.name {
			return name
		}
	}
	return ""
}

// choose settles the version from what the package manager offers.
func (p *packageJob) choose(ctx context.Context) error {
	offers := p.offers(ctx)
	if len(offers) == 0 {
		return p.nothingOffered(ctx)
	}
	var versions []salt.Version
	for _, o := range offers {
		versions = append(versions, p.packageVersion(o.version))
	}
	target, err := p.want.pick(versions, "the package repository")
	at := slices.Index(versions, target)
	if err != nil {
		if at = slices.IndexFunc(versions, func(v salt.Version) bool { return provides(v, p.want.exact) }); at < 0 {
			return err
		}
		target = p.want.exact
	}
	p.chosen = offers[at]
	p.setTarget(target)
	return nil
}

func (p *packageJob) nothingOffered(ctx context.Context) error {
	switch {
	case p.packages.Name() != "pacman":
		return fmt.Errorf("%s finds no package of Salt in its repositories. Check them, or choose another --method", p.packages.Name())
	case p.packages.Available(ctx, "salt") == pkgmgr.NoLists:
		return errors.New("pacman has no package lists, and saltup does not upgrade a system unasked. Run `pacman -Syu` first, or use --method onedir")
	}
	return errors.New("no repository of pacman's has salt: on Arch it lives in the AUR. Use --method onedir, or build the AUR's package and run this again")
}

// wanted returns the packages to end with. Those of other roles that are
// installed come along, since all must have one version.
func (p *packageJob) wanted() []string {
	if !basePackages[p.packages.Name()].split {
		return []string{p.baseName()}
	}
	return slices.DeleteFunc(p.packageNames(salt.Roles()), func(name string) bool {
		return p.installed[name] == "" && !slices.Contains(p.packageNames(p.asked), name)
	})
}

func (p *packageJob) baseName() string {
	for _, name := range []string{p.chosen.base, p.installedBase(), basePackages[p.packages.Name()].name} {
		if name != "" {
			return name
		}
	}
	return portOrigin
}

func (p *packageJob) upToDate() bool {
	return !slices.ContainsFunc(p.wanted(), func(name string) bool { return !provides(p.packageVersion(p.installed[name]), p.target) }) &&
		!slices.Contains(p.receipt.Pending, packagesMark) && len(p.damaged()) == 0
}

// damaged returns the installed packages, when one of their launchers is gone.
func (p *packageJob) damaged() []string {
	for _, role := range p.asked {
		names := []string{p.installedBase()}
		if basePackages[p.packages.Name()].split {
			names = p.packageNames([]string{role})
		}
		if p.installed[names[len(names)-1]] != "" && !p.isImage() && !p.h.Exists(p.launcher(salt.Program(role))) {
			return names
		}
	}
	return nil
}

func (p *packageJob) arguments() []string {
	names := p.wanted()
	// A rolling repository has one version, which need only be named to go back to it.
	if p.chosen.version != "" && (basePackages[p.packages.Name()].split || p.target.Compare(p.found.version) < 0) {
		for i, name := range names {
			names[i] = p.packages.Exact(name, p.chosen.version)
		}
	}
	return names
}

func (p *packageJob) addInstall() {
	p.addRestarting(plan.Step{
		Title: "Install " + text.List(p.wanted(), "and"), Irreversible: true,
		Commands: [][]string{p.packages.Command(pkgmgr.Install, p.arguments()...)}, Details: p.flavourDetails(),
		Done:  func(context.Context) bool { return p.upToDate() },
		Apply: p.install,
	}, p.changingRoles)
}

// changingRoles returns the roles whose code the install changes: every one,
// unless it only adds packages to a Salt that stays as it is.
func (p *packageJob) changingRoles() []string {
	stays := func(name string) bool { return provides(p.packageVersion(p.installed[name]), p.target) }
	if !stays(p.baseName()) || !basePackages[p.packages.Name()].split || slices.Contains(p.receipt.Pending, packagesMark) {
		return p.roles
	}
	return slices.DeleteFunc(slices.Clone(p.roles), func(role string) bool { return stays(salt.Program(role)) && len(p.damaged()) == 0 })
}

func (p *packageJob) install(ctx context.Context, tx *plan.Tx) error {
	if err := p.stopForOtherFlavour(ctx, tx); err != nil {
		return err
	}
	before := map[string]int{}
	for _, role := range onlyDaemons(p.roles) {
		before[role] = p.status(ctx, role).PID
	}
	if err := tx.Owe(packagesMark); err != nil {
		return err
	}
	if err := tx.AddPackages(p.newPackages()...); err != nil {
		return err
	}
	manager := p.packages
	if p.req.NoStart {
		// With this, systemctl enables a unit and passes over its start.
		manager = manager.With(pkgmgr.Options{Env: append(p.proxyEnv(), "SYSTEMD_OFFLINE=1"), Insecure: p.req.Insecure})
	}
	began := time.Now()
	err := manager.Do(ctx, tx, pkgmgr.Install, p.arguments()...)
	if damaged := p.damaged(); err == nil && len(damaged) > 0 {
		err = manager.Do(ctx, tx, pkgmgr.Reinstall, damaged...)
	}
	if err != nil {
		err = errors.Join(p.failedUnderScripts(ctx, began), err)
	}
	// What the package manager did stays, so the records must be true even when cancelled.
	ctx = context.WithoutCancel(ctx)
	if err != nil && maps.Equal(p.installed, p.installedPackages(ctx)) && (len(p.installed) > 0 || !p.h.Exists(p.launcher("salt-call"))) {
		return err
	}
	p.packagesChanged = true
	if err == nil {
		tx.Paid(packagesMark)
		if old := p.replacedFlavour(); old != "" {
			tx.Disown(old)
		}
		err = p.afterInstall(ctx, tx, before)
	}
	// Undoing the configuration now would leave daemons that seek the default master.
	return errors.Join(err, tx.Checkpoint())
}

// failedUnderScripts returns the failure of a daemon that a package's script has
// started. The package manager says only that the script failed.
func (p *packageJob) failedUnderScripts(ctx context.Context, since time.Time) error {
	p.daemons.forgetStatuses()
	for _, role := range onlyDaemons(p.roles) {
		if status := p.status(ctx, role); status.Failed && status.Since.After(since) {
			return p.daemonFailure(ctx, role, "did not start", nil)
		}
	}
	return nil
}

// newPackages are saltup's to remove: those that were absent, and a port's new
// flavour only where the old one was saltup's too.
func (p *packageJob) newPackages() []string {
	if base := p.installedBase(); p.platform.OS == "freebsd" && base != "" && !slices.Contains(p.receipt.Packages, base) {
		return nil
	}
	return slices.DeleteFunc(p.wanted(), func(name string) bool { return p.installed[name] != "" })
}

// afterInstall takes in what the packages' scripts did to the daemons.
func (p *packageJob) afterInstall(ctx context.Context, tx *plan.Tx, before map[string]int) error {
	p.daemons.forgetStatuses()
	for role, pid := range before {
		switch status := p.status(ctx, role); {
		case !status.Running || status.PID == pid:
		case p.req.NoStart && pid == 0:
			if err := p.stop(ctx, tx, role); err != nil {
				return err
			}
		default:
			p.daemons.markStarted(tx, role)
		}
	}
	if err := p.oweStranded(ctx, tx); err != nil || !p.req.NoStart {
		return err
	}
	return p.reload(ctx, tx)
}
