package installers

import (
	"cmp"
	"context"
	"slices"

	"github.com/saltup/saltup/internal/lists"
	"github.com/saltup/saltup/internal/pkgmgr"
	"github.com/saltup/saltup/internal/plan"
	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/service"
	"github.com/saltup/saltup/internal/text"
)

// checkRoleRemoval refuses to leave a role without the one that it needs, or Salt without any role.
func checkRoleRemoval(staying, removed []string) error {
	for _, role := range staying {
		if needs := salt.RoleNamed(role).Needs; slices.Contains(removed, needs) {
			return usagef("RemoveRoles", "the role %s needs the %s: add %[1]s to Request.RemoveRoles, or keep both", role, needs)
		}
	}
	if len(staying) == 0 {
		return usagef("RemoveRoles", "without %s, Salt would have no role left here. Name another with Request.Roles, "+
			"or run `saltup uninstall`", text.List(removed, "and"))
	}
	return nil
}

// addRoleRemovals stops the daemons of the roles to retire, and removes what saltup installed for them alone.
// Their keys and configuration stay.
func (in *installer) addRoleRemovals(ctx context.Context) {
	steps := len(in.draft.Plan.Steps)
	retired := salt.UnitsOf(salt.InStartOrder(append([]string{salt.Proxy}, in.req.RemoveRoles...)), in.roles.retiredProxies...)
	for _, unit := range slices.Backward(retired) {
		// The proxies share one service, which goes with the last of them.
		in.addUnitRemoval(ctx, unit, unit.Instance == "" || (len(in.roles.proxies) == 0 && unit.Instance == in.roles.retiredProxies[0]))
	}
	if names := in.retiredPackages(); len(names) > 0 {
		step := managerStep(in.packages, "Remove "+text.List(names, "and"), pkgmgr.Remove, names...)
		remove := step.Apply
		step.Apply = func(ctx context.Context, tx *plan.Tx) error {
			if err := keepingConfigNames(in.machine, tx, func() error { return remove(ctx, tx) }); err != nil {
				return err
			}
			// Without the package, an undo could not start the daemon again.
			tx.Disown(names...)
			return tx.Checkpoint()
		}
		in.draft.add(step)
	}
	if len(in.draft.Plan.Steps) > steps {
		in.draft.note("The keys and configuration of the %s stay in %s.",
			text.List(slices.Concat(in.req.RemoveRoles, lists.Prefixed("proxy ", in.req.RemoveProxies)), "and"), in.configDir)
	}
	if in.req.Masterless {
		in.addUnitRemoval(ctx, minionUnit, true)
	}
}

// addUnitRemoval stops a daemon, and removes its link and, with withFile, its service, where saltup wrote those.
func (in *installer) addUnitRemoval(ctx context.Context, unit salt.Unit, withFile bool) {
	addStop(ctx, in.machine, in.draft, unit)
	path, _ := service.For(in.h, cmp.Or(in.unitSystem(), "systemd")).Unit(unit.Role, "")
	paths := slices.DeleteFunc([]string{path, bootLink(path, unit)}, func(file string) bool {
		return in.receipt.Files[file] == "" || (file == path && !withFile)
	})
	if len(paths) == 0 {
		return
	}
	in.draft.add(plan.Step{
		Title: "Remove the service of " + unit.Name(), Details: paths, Removes: paths,
		Apply: func(ctx context.Context, tx *plan.Tx) error {
			err := removeFilesWhere(tx, func(file string) bool { return slices.Contains(paths, file) })
			return cmp.Or(err, in.daemons.Reload(ctx, tx))
		},
	})
}

// unitSystem names the init system for which saltup writes services here. It is empty where none runs.
func (m *machine) unitSystem() string {
	if !m.hasInit() {
		return ""
	}
	return m.daemons.Init.Name()
}

// retiredPackages returns the packages that saltup installed for the roles to retire. One that the user installed stays.
func (in *installer) retiredPackages() []string {
	if !in.packaging.perRole {
		return nil
	}
	names := lists.Without(in.packaging.names(in.req.RemoveRoles...), in.packaging.names(in.roles.all...)...)
	return slices.DeleteFunc(names, func(name string) bool { return !slices.Contains(in.receipt.Packages, name) })
}
