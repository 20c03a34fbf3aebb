package installers

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/saltup/saltup/internal/lists"
	"github.com/saltup/saltup/internal/pkgmgr"
	"github.com/saltup/saltup/internal/plan"
	"github.com/saltup/saltup/internal/text"
)

// systemPackages adds the steps that install packages of the distribution other than Salt's.
// Those packages stay off the receipt: other software may come to need them, so an uninstall leaves them.
type systemPackages struct {
	*machine
	draft *draft
}

// addRequested adds the upgrade and the packages that the request asks for.
func (s systemPackages) addRequested(req Request) {
	if s.packages == nil {
		if req.UpgradeSystem || len(req.Packages) > 0 {
			s.draft.warn("saltup cannot drive this machine's package manager (%s), so it neither upgrades nor adds packages.",
				s.platform.PackageManager)
		}
		return
	}
	if req.UpgradeSystem {
		s.draft.add(managerStep(s.packages, "Upgrade the system", pkgmgr.UpgradeSystem))
	}
	s.addInstall(req.Packages)
}

// managerStep runs one operation of the package manager.
func managerStep(manager pkgmgr.Manager, title string, op pkgmgr.Op, names ...string) plan.Step {
	return plan.Step{
		Title: title, Commands: [][]string{manager.Command(op, names...)}, Irreversible: true,
		Apply: func(ctx context.Context, tx *plan.Tx) error { return manager.Do(ctx, tx, op, names...) },
	}
}

func (s systemPackages) addInstall(names []string) {
	if len(names) > 0 {
		step := installAbsentStep(s.packages, "Install "+text.List(names, "and"), func(context.Context) []string { return names })
		step.Commands = [][]string{s.packages.Command(pkgmgr.Install, names...)}
		s.draft.add(step)
	}
}

// installAbsentStep installs those of some packages that are absent. It asks for their
// names each time, because an earlier step may decide them. Having no name is an error.
func installAbsentStep(manager pkgmgr.Manager, title string, names func(context.Context) []string) plan.Step {
	findAbsent := func(ctx context.Context) (absent []string, named bool) {
		wanted := names(ctx)
		return lists.Without(wanted, slices.Collect(maps.Keys(manager.InstalledOf(ctx, wanted...)))...), len(wanted) > 0
	}
	return plan.Step{
		Title: title, Irreversible: true,
		Done: func(ctx context.Context) bool {
			absent, named := findAbsent(ctx)
			return named && len(absent) == 0
		},
		Apply: func(ctx context.Context, tx *plan.Tx) error {
			absent, named := findAbsent(ctx)
			if !named {
				return fmt.Errorf("%s has no package for this: use Request.Method venv", manager.Name())
			}
			return manager.Do(ctx, tx, pkgmgr.Install, absent...)
		},
	}
}
