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
