package installers

import (
	"cmp"
	"context"
	"slices"

	"github.com/saltup/saltup/internal/lists"
	"github.com/saltup/saltup/internal/repo"
	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/sources"
)

// packaging is all that an install must know about Salt's packages for one package manager.
type packaging struct {
	// base is the package that holds Salt's code.
	base string
	// perRole is whether each role has a package of its own beside the base.
	perRole bool
	// alternative is a package that the user may have installed in place of the base. It holds a onedir in alternativeDir.
	alternative, alternativeDir string
	// origin is set for a FreeBSD port. Its package is named after a Python flavour, so there is no fixed base.
	origin string
	// binDir is where the packages put their launchers, if that is not /usr/bin.
	binDir string
	// savedSuffix is what the manager adds to the name of an edited configuration file when it removes the package.
	savedSuffix string
	// leftovers is a pattern, with %s for a package, that matches while the manager remembers a removed package's configuration files.
	leftovers string
	// enablesDaemons is whether the packages' scripts enable their daemons.
	enablesDaemons bool
	// refreshNeedsUpgrade is whether fetching the package lists without upgrading the system would make a partial upgrade.
	refreshNeedsUpgrade bool
	// notOffered says what to do when the package lists have no Salt, if there is better advice than to check them.
	notOffered string

	// addRepository adds the steps that set up Salt's own repository. It is nil where Salt publishes no packages.
	addRepository func(saltRepository, repo.Key)
	// addPin adds only the step that holds the package manager to the chosen release.
	addPin func(saltRepository)
	// keyPath is where that repository's signing key is kept.
	keyPath string
}

// packagingOf is the table of package managers. Each has a row here, and a driver in internal/pkgmgr.
func packagingOf(manager string) packaging {
	switch manager {
	case "apt":
		return packaging{
			base: "salt-common", perRole: true, enablesDaemons: true, leftovers: "/var/lib/dpkg/info/%s[.:]*",
			addRepository: saltRepository.addAptFiles, addPin: saltRepository.addAptPin, keyPath: sources.AptKeyring,
		}
	case "dnf", "yum":
		return packaging{
			base: "salt", perRole: true, savedSuffix: ".rpmsave",
			addRepository: saltRepository.addRPMFiles, addPin: saltRepository.addRPMPin, keyPath: rpmKey,
		}
	case "zypper":
		return packaging{
			base: "salt", perRole: true, savedSuffix: ".rpmsave",
			addRepository: saltRepository.addZypperFiles, addPin: saltRepository.addZypperLock, keyPath: rpmKey,
		}
	case "apk":
		return packaging{base: "salt", perRole: true}
	case "pacman":
		return packaging{
			base: "salt", alternative: "salt-onedir", alternativeDir: salt.AUROnedirDir, savedSuffix: ".pacsave", refreshNeedsUpgrade: true,
			notOffered: "no repository of pacman's has salt: on Arch it lives in the AUR. " +
				"Use Request.Method onedir, or build the AUR's package and run this again",
		}
	case "pkg":
		return packaging{origin: salt.PortOrigin, binDir: "/usr/local/bin"}
	}
	return packaging{}
}

// hasSaltRepository reports whether Salt itself publishes packages for this manager. Those packages hold a onedir.
func (p packaging) hasSaltRepository() bool { return p.addRepository != nil }

// usesSaltRepository reports whether a request takes its packages from Salt's own repository, or from a mirror of it.
func (p packaging) usesSaltRepository(req Request) bool {
	return p.hasSaltRepository() && !req.KeepRepos
}

func (p packaging) isPort() bool { return p.origin != "" }

// names returns the base package, and then those of the roles.
func (p packaging) names(roles ...string) []string {
	names := []string{p.base}
	if p.perRole {
		for _, role := range roles {
			// The minion and the proxies share a package.
			if name := salt.RoleNamed(role).Package; !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	return names
}

// launcher returns the path at which the packages put one of Salt's programs.
func (p packaging) launcher(program string) string {
	return cmp.Or(p.binDir, "/usr/bin") + "/" + program
}

// releaseOf returns the release of Salt in a package's version. In Salt's own repository
// a suffix such as -1 marks a rebuild of Salt. Elsewhere it is only the packager's revision.
func (p packaging) releaseOf(version string) salt.Version {
	if p.hasSaltRepository() {
		return salt.LooseVersion(version)
	}
	return salt.LooseVersion(version).Upstream()
}

// installedPackages maps each of Salt's installed packages to its version.
func (m *machine) installedPackages(ctx context.Context) map[string]string {
	switch {
	case m.packages == nil:
		return nil
	case m.packaging.isPort():
		return installedPorts(ctx, m.h)
	}
	return m.packages.InstalledOf(ctx, lists.Without(append(m.packaging.names(salt.Roles()...), m.packaging.alternative), "")...)
}

// isPackaged reports whether the Salt in a directory belongs to a package.
func (m *machine) isPackaged(ctx context.Context, dir string) bool {
	if m.packages == nil {
		return false
	}
	_, owned := m.packages.Owner(ctx, dir+"/salt-call")
	return owned
}
