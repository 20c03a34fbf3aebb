package salt

import (
	"slices"
	"testing"
)

func TestEveryRoleIsConsistent(t *testing.T) {
	for at, role := range roleTable() {
		if program := Program(role.Name); !slices.Contains(Launchers(), program) {
			t.Errorf("%s has the program %q, which is not its launcher", role.Name, program)
		}
		if RoleNamed(role.ConfigRole).Name == "" {
			t.Errorf("%s uses the configuration of the unknown role %q", role.Name, role.ConfigRole)
		}
		if role.Needs != "" && !slices.Contains(Roles()[:at], role.Needs) {
			t.Errorf("%s does not start after %s, which it needs", role.Name, role.Needs)
		}
	}
}

func TestARoleHasNoneOneOrSeveralUnits(t *testing.T) {
	proxy := Role{Name: "proxy", Daemon: true, PerInstance: true}
	var names []string
	for _, unit := range append(UnitsOf([]string{Master, SSH, Minion}, "unused"), proxy.Units("a", "b")...) {
		names = append(names, unit.Name())
	}
	if want := []string{"salt-master", "salt-minion", "salt-proxy@a", "salt-proxy@b"}; !slices.Equal(names, want) {
		t.Errorf("the units are %q, want %q", names, want)
	}
}
