package installers

import (
	"context"
	"fmt"
	"slices"

	"github.com/saltup/saltup/internal/pkgmgr"
	"github.com/saltup/saltup/internal/plan"
	"github.com/saltup/saltup/internal/text"
)

// addSystemPackages adds what the caller asked of the distribution itself.
func (j *job) addSystemPackages() {
	if j.packages == nil {
		if j.req.UpgradeSystem || len(j.req.Packages) > 0 {
			j.warn("saltup cannot drive this machine's package manager (%s), so it neither upgrades nor adds packages.", j.platform.PackageManager)
		}
		return
	}
	if j.req.UpgradeSystem {
		j.add(plan.Step{
			Title: "Upgrade the system", Commands: [][]string{j.packages.Command(pkgmgr.UpgradeSystem)}, Irreversible: true,
			Apply: func(ctx context.Context, tx *plan.Tx) error { return j.packages.Do(ctx, tx, pkgmgr.UpgradeSystem) },
		})
	}
	j.addDependencies(j.req.Packages)
}

// addDependencies installs packages of the distribution. They stay off the
// receipt: other software may come to need them, so uninstall leaves them.
func (j *job) addDependencies(names []string) {
	if len(names) > 0 {
		step := j.dependencyStep("Install "+text.List(names, "and"), func(context.Context) []string { return names })
		step.Commands = [][]string{j.packages.Command(pkgmgr.Install, names...)}
		j.add(step)
	}
}

// dependencyStep installs packages whose names an earlier step may decide.
func (j *job) dependencyStep(title string, names func(context.Context) []string) plan.Step {
	missing := func(ctx context.Context) (absent []string, known bool) {
		wanted := names(ctx)
		installed := j.packages.InstalledOf(ctx, wanted...)
		return slices.DeleteFunc(slices.Clone(wanted), func(name string) bool { return installed[name] != "" }), len(wanted) > 0
	}
	return plan.Step{
		Title: title, Irreversible: true,
		Done: func(ctx context.Context) bool {
			absent, known := missing(ctx)
			return known && len(absent) == 0
		},
		Apply: func(ctx context.Context, tx *plan.Tx) error {
			absent, known := missing(ctx)
			if !known {
				return fmt.Errorf("%s has no package for this: use --method venv", j.packages.Name())
			}
			return j.packages.Do(ctx, tx, pkgmgr.Install, absent...)
		},
	}
}
