package installers

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/saltup/saltup/internal/pkgmgr"
	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/text"
)

// offer is one version of Salt's packages, as the package manager spells it.
type offer struct {
	// base is the package that holds Salt's code.
	base, version string
}

// offers returns the installed version, and then those in the package lists.
func (p *packageSet) offers(ctx context.Context) []offer {
	var offers []offer
	if base := p.installedBase(); base != "" {
		offers = append(offers, offer{base, p.installed[base]})
	}
	switch {
	case p.packaging.isPort():
		return append(offers, offeredPorts(ctx, p.h)...)
	case p.installed[p.packaging.alternative] != "":
		// The base package conflicts with the alternative, which the user has chosen.
		return offers
	}
	for _, version := range p.packages.Versions(ctx, p.packaging.base) {
		if p.mirrored == "" || version == p.mirrored {
			offers = append(offers, offer{p.packaging.base, version})
		}
	}
	return offers
}

// choose settles the version from what the package manager offers.
func (p *packageSet) choose(ctx context.Context) error {
	offers := p.offers(ctx)
	if len(offers) == 0 {
		return p.nothingOffered(ctx)
	}
	// The distribution's own package is taken only for a release that Salt's repository lacks.
	preferred := slices.DeleteFunc(slices.Clone(offers), func(o offer) bool {
		return p.fromSalt && salt.IsDistributionBuild(o.version) && o.version != p.installed[o.base]
	})
	chosen, target, err := pickOffer(p.release.want, preferred, p.packaging.releaseOf)
	if err != nil {
		if chosen, target, err = pickOffer(p.release.want, offers, p.packaging.releaseOf); err != nil {
			return err
		}
	}
	p.chosen = chosen
	p.release.setTarget(target)
	return nil
}

// pickOffer returns the offer that is wanted, and its release. It never picks a
// development build, because that bears the number of the release before it.
func pickOffer(want salt.Want, offers []offer, releaseOf func(string) salt.Version) (offer, salt.Version, error) {
	var releases []offer
	var versions []salt.Version
	var developmentBuilds []string
	for _, o := range offers {
		if salt.IsDevelopmentBuild(o.version) {
			developmentBuilds = append(developmentBuilds, o.version)
		} else {
			releases, versions = append(releases, o), append(versions, releaseOf(o.version))
		}
	}
	target, err := want.Pick(versions, "the package repository")
	if err == nil {
		return releases[slices.Index(versions, target)], target, nil
	}
	if at := slices.IndexFunc(versions, func(v salt.Version) bool { return provides(v, want.Exact) }); at >= 0 {
		return releases[at], want.Exact, nil
	}
	if len(developmentBuilds) > 0 {
		err = fmt.Errorf("%w. saltup does not install a development build, such as %s", err, developmentBuilds[0])
	}
	return offer{}, salt.Version{}, err
}

func (p *packageSet) nothingOffered(ctx context.Context) error {
	switch {
	case p.packaging.refreshNeedsUpgrade && p.packages.Available(ctx, p.packaging.base) == pkgmgr.NoLists:
		return fmt.Errorf("%s has no package lists, and saltup does not upgrade a system unasked. "+
			"Run `%s` first, or use Request.Method onedir",
			p.packages.Name(), text.Command(p.packages.Command(pkgmgr.UpgradeSystem)...))
	case p.packaging.notOffered != "":
		return errors.New(p.packaging.notOffered)
	}
	return fmt.Errorf("%s finds no package of Salt in its repositories. Check them, or choose another Request.Method", p.packages.Name())
}
