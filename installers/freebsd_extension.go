package installers

import (
	"context"
	"maps"
	"slices"

	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/pkgmgr"
	"github.com/saltup/saltup/internal/plan"
	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/saltpip"
)

// From 3008 on, Salt has FreeBSD's service, sysrc and sysctl modules only in an extension, on which neither the port nor
// Salt itself depends. An install on FreeBSD therefore adds it.

const withoutExtension = "Salt %s has no service, sysrc or sysctl module for FreeBSD without %s, which could not be added: %v"

// installedExtension maps the extension's package, if it is installed, to its version.
func installedExtension(ctx context.Context, h *host.Host) map[string]string {
	return portVersions(pkgmgr.InstalledPorts(ctx, h, salt.ExtensionPortOrigin))
}

// withExtension returns Salt's packages together with the extension's. pkg removes that one whenever it removes or
// replaces the flavour of Salt that it depends on, so the way back needs a copy of it too.
func (m *machine) withExtension(ctx context.Context, packages map[string]string) map[string]string {
	if !m.packaging.isPort() || len(packages) == 0 {
		return packages
	}
	all := installedExtension(ctx, m.h)
	maps.Copy(all, packages)
	return all
}

// addExtension adds the step that installs the extension's package. Only the package lists may tell whether it is needed.
func (p *packageSet) addExtension(d *draft) {
	if !p.packaging.isPort() || (p.release.want.Line != 0 && p.release.want.Line < salt.FirstLineWithoutFreeBSD) {
		return
	}
	name := func() string { return extensionOf(p.base()) }
	isSettled := func(ctx context.Context) bool {
		target := p.release.target
		return (!target.IsZero() && target.Line < salt.FirstLineWithoutFreeBSD) || installedExtension(ctx, p.h)[name()] != ""
	}
	step := plan.Step{
		Title:   "Install Salt's modules for FreeBSD",
		Details: []string{"From 3008 on, service, sysrc and sysctl are in the port " + salt.ExtensionPortOrigin + "."},
		Done: func(ctx context.Context) bool {
			return isSettled(ctx) || (p.base() != salt.PortOrigin && p.packages.Available(ctx, name()) == pkgmgr.No)
		},
		Apply: func(ctx context.Context, tx *plan.Tx) error { return p.installExtension(ctx, tx, d, name()) },
	}
	if p.base() != salt.PortOrigin {
		step.Commands = [][]string{p.packages.Command(pkgmgr.Install, name())}
	}
	d.add(step, p.roles.all...)
	// A repository that lacks the extension still gives a Salt that starts, and that can do most of its work.
	d.add(plan.Step{
		Title: "Check that Salt has its modules for FreeBSD", Check: true, Done: isSettled,
		Apply: func(_ context.Context, tx *plan.Tx) error {
			d.warnLate(tx, withoutExtension, p.release.target, name(), "no repository has it")
			return nil
		},
	})
}

// extensionOf returns the extension's package in the flavour of a package of Salt.
func extensionOf(saltPackage string) string {
	return pkgmgr.Port{Name: saltPackage}.Flavour() + "-" + salt.FreeBSDExtension
}

func (p *packageSet) installExtension(ctx context.Context, tx *plan.Tx, d *draft, name string) error {
	// An uninstall removes the extension only together with a Salt that saltup has installed.
	if slices.Contains(tx.Receipt().Packages, p.base()) {
		if err := tx.AddPackages(name); err != nil {
			return err
		}
	}
	if err := p.packages.Do(ctx, tx, pkgmgr.Install, name); err != nil {
		return err
	}
	if d.packagesStay {
		return tx.Checkpoint()
	}
	return tx.OnUndo(pkgmgr.CopierOf(p.packages).RemoveCommand(name)...)
}

// addExtensionToVenv has pip install the extension into a venv that is being built.
func (m venvMethod) addExtensionToVenv(ctx context.Context, tx *plan.Tx, in *installer, staged saltpip.Environment) {
	if m.platform.OS != "freebsd" || in.release.target.Line < salt.FirstLineWithoutFreeBSD {
		return
	}
	// Its only dependency is Salt, which pip must not exchange for another release.
	if _, err := in.req.pipClient(m.h).Run(ctx, tx, staged.InstallCommand("--no-deps", salt.FreeBSDExtension)...); err != nil {
		in.draft.warnLate(tx, withoutExtension, in.release.target, salt.FreeBSDExtension, err)
	}
}
