package installers

import (
	"context"
	"slices"

	"github.com/saltup/saltup/internal/pkgmgr"
	"github.com/saltup/saltup/internal/plan"
	"github.com/saltup/saltup/internal/salt"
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
	return salt.PortOrigin
}

func (p *packageJob) upToDate() bool {
	return !slices.ContainsFunc(p.wanted(), func(name string) bool { return !p.holdsTarget(name) }) &&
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
