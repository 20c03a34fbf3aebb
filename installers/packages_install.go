package installers

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/saltup/saltup/internal/pkgmgr"
	"github.com/saltup/saltup/internal/plan"
	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/service"
	"github.com/saltup/saltup/internal/text"
)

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
	stays := p.holdsTarget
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
	off := map[string]service.Status{}
	for _, role := range salt.Daemons() {
		// The upgrade takes along the packages of roles that saltup does not manage.
		if len(p.installed) > 0 && (slices.Contains(p.daemons.off, role) || !slices.Contains(p.roles, role)) {
			off[role] = p.status(ctx, role)
		}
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
	p.daemons.forgetStatuses()
	for role, was := range off {
		if isSwitchedOff(was) {
			err = errors.Join(err, switchOffAgain(ctx, tx, p.services, role, was, p.status(ctx, role)))
		}
	}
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
