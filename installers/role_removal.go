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
	for _, unit := range slices.Backward(salt.UnitsOf(in.req.RemoveRoles)) {
		addStop(ctx, in.machine, in.draft, unit)
		if path, _ := service.For(in.h, cmp.Or(in.unitSystem(), "systemd")).Unit(unit.Role, ""); in.receipt.Files[path] != "" {
			in.draft.add(plan.Step{
				Title: "Remove the service of " + unit.Name(), Details: []string{path}, Removes: []string{path},
				Apply: func(ctx context.Context, tx *plan.Tx) error {
					err := removeFilesWhere(tx, func(file string) bool { return file == path || file == bootLink(path) })
					return cmp.Or(err, in.daemons.Reload(ctx, tx))
				},
			})
		}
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
		in.draft.note("The keys and configuration of the %s stay in %s.", text.List(in.req.RemoveRoles, "and"), in.configDir)
	}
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
