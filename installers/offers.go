package installers

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/saltup/saltup/internal/pkgmgr"
	"github.com/saltup/saltup/internal/salt"
)

// offer is one version of Salt's packages, as the package manager spells it.
type offer struct {
	// base is the package that holds Salt's code.
	base, version string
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
	if p.installed[aurOnedir] != "" {
		// The AUR's two packages conflict, and the user has chosen.
		return offers
	}
	base := p.packageNames(nil)[0]
	for _, version := range p.packages.Versions(ctx, base) {
		offers = append(offers, offer{base, version})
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
	isRival := func(o offer) bool {
		return p.usesSaltRepository() && salt.IsDistributionBuild(o.version) && o.version != p.installed[o.base]
	}
	// A distribution's own package serves only for a release that Salt's repository lacks.
	chosen, target, err := pickOffer(p.want, slices.DeleteFunc(slices.Clone(offers), isRival), p.packageVersion)
	if err != nil {
		if chosen, target, err = pickOffer(p.want, offers, p.packageVersion); err != nil {
			return err
		}
	}
	p.chosen = chosen
	p.setTarget(target)
	return nil
}

// pickOffer returns the offer that is wanted, and its release. It is never a
// development build, which bears the number of the release before it.
func pickOffer(w want, offers []offer, releaseOf func(string) salt.Version) (offer, salt.Version, error) {
	var releases []offer
	var versions []salt.Version
	var passedOver []string
	for _, o := range offers {
		if salt.IsDevelopmentBuild(o.version) {
			passedOver = append(passedOver, o.version)
		} else {
			releases, versions = append(releases, o), append(versions, releaseOf(o.version))
		}
	}
	target, err := w.pick(versions, "the package repository")
	if err == nil {
		return releases[slices.Index(versions, target)], target, nil
	}
	if at := slices.IndexFunc(versions, func(v salt.Version) bool { return provides(v, w.exact) }); at >= 0 {
		return releases[at], w.exact, nil
	}
	if len(passedOver) > 0 {
		err = fmt.Errorf("%w. saltup does not install a development build, such as %s", err, passedOver[0])
	}
	return offer{}, salt.Version{}, err
}

// holdsTarget reports whether a package is installed in the release to end with.
func (p *packageJob) holdsTarget(name string) bool {
	return provides(p.packageVersion(p.installed[name]), p.target) && !salt.IsDevelopmentBuild(p.installed[name])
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
