package installers

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/pkgmgr"
	"github.com/saltup/saltup/internal/plan"
	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/service"
	"github.com/saltup/saltup/internal/text"
)

// FreeBSD has one package of Salt for each Python "flavour", such as py311-salt. Their
// files collide, so a change of FreeBSD's default Python replaces one package by another.

func installedPorts(ctx context.Context, h *host.Host) map[string]string {
	return portVersions(pkgmgr.InstalledPorts(ctx, h, salt.PortOrigin))
}

func portVersions(ports []pkgmgr.Port) map[string]string {
	versions := map[string]string{}
	for _, port := range ports {
		versions[port.Name] = port.Version
	}
	return versions
}

// offeredPorts returns the flavours in the catalogue, the preferred one first.
func offeredPorts(ctx context.Context, h *host.Host) []offer {
	var offers []offer
	for _, port := range pkgmgr.OfferedPorts(ctx, h, salt.PortOrigin) {
		offers = append(offers, offer{port.Name, port.Version})
	}
	return offers
}

// portPython returns the Python of the installed port, as "3.12", or "".
func portPython(ctx context.Context, h *host.Host) string {
	for _, port := range pkgmgr.InstalledPorts(ctx, h, salt.PortOrigin) {
		if digits := strings.TrimPrefix(port.Flavour(), "py"); len(digits) > 1 {
			return digits[:1] + "." + digits[1:]
		}
	}
	return ""
}

// replacedFlavour returns the installed package if that of another Python takes its place, and otherwise "".
func (p packageInstall) replacedFlavour() string {
	if old := p.installedBase(); p.packaging.isPort() && old != p.base() {
		return old
	}
	return ""
}

func (p packageInstall) flavourDetails() []string {
	switch {
	case p.base() == salt.PortOrigin:
		return []string{"Only one Python flavour is installed. The catalogue decides which."}
	case p.replacedFlavour() != "":
		return []string{"It replaces " + p.replacedFlavour() + ". The daemons are stopped meanwhile."}
	}
	return nil
}

// chooseKeptFlavour makes the port whose file was kept the one to end with. It may be for another Python than the installed one.
func (p *packageSet) chooseKeptFlavour(ctx context.Context, files []string) error {
	if !p.packaging.isPort() {
		return nil
	}
	for _, file := range files {
		if port := pkgmgr.PortInFile(file); port.Name != extensionOf(port.Name) {
			p.chosen = offer{port.Name, port.Version}
		}
	}
	// pkg would find this out only after the installed flavour has been removed.
	if missing := pkgmgr.MissingForPorts(ctx, p.h, files...); len(missing) > 0 {
		return fmt.Errorf("the kept package %s needs %s, which this machine no longer has. Install that first, and run this again",
			p.chosen.base, text.List(missing, "and"))
	}
	return nil
}

// removeReplacedFlavour makes room for the kept file of another flavour. Unlike an install from a repository,
// `pkg add` would leave both in its database, with the same files.
func (p packageInstall) removeReplacedFlavour(ctx context.Context, tx *plan.Tx) error {
	old := p.replacedFlavour()
	if old == "" {
		return nil
	}
	if slices.Contains(p.receipt.Packages, extensionOf(old)) {
		if err := tx.AddPackages(extensionOf(p.base())); err != nil {
			return err
		}
	}
	return p.packages.Do(ctx, tx, pkgmgr.Remove, extensionOf(old), old)
}

// stopForOtherFlavour stops the daemons before their package is replaced by that of
// another Python. rc.d recognises a daemon by its interpreter, so the new script would
// overlook the old process and start a second one beside it.
func (p packageInstall) stopForOtherFlavour(ctx context.Context, tx *plan.Tx) error {
	if p.replacedFlavour() == "" {
		return nil
	}
	for _, unit := range p.roles.units(p.roles.all) {
		switch status := p.daemons.Status(ctx, unit); {
		case !status.Running:
		case p.req.NoStart:
			tx.Notify(fmt.Sprintf("%s keeps running on the old Python, where rc.d no longer sees it: `kill %d` before you start it again",
				unit.Name(), status.PID))
		default:
			if err := tx.AfterUndo(p.daemons.Command(service.Start, unit)...); err != nil {
				return err
			}
			if err := p.daemons.Run(ctx, tx, service.Stop, unit); err != nil {
				return err
			}
		}
	}
	return nil
}
