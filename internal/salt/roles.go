package salt

import "slices"

// The names of the roles, as users write them and as the receipt stores them.
const (
	Master = "master"
	Syndic = "syndic"
	API    = "api"
	Minion = "minion"
	Proxy  = "proxy"
	Cloud  = "cloud"
	SSH    = "ssh"
)

// Role is one of the jobs that Salt can do on a machine.
type Role struct {
	Name string
	// Package holds the role's launcher, where a distribution has one package for each role.
	Package string
	// Daemon is whether the role runs as a service. The other roles are tools.
	Daemon bool
	// PerInstance is whether the role has one service for each of several names, as in salt-proxy@NAME.
	PerInstance bool
	// ConfigRole is the role in whose configuration file this one has its settings.
	ConfigRole string
	// Needs is another role that must be on the same machine.
	Needs string
	// MasterSetting is the setting that names the master to which this role signs in, if it signs in to one.
	MasterSetting string
	// WorkSettings are the settings of which one must be present, or the daemon has no work and exits at once.
	WorkSettings []string
}

// roleTable lists the daemons in the order to start them, and then the tools.
func roleTable() []Role {
	return []Role{
		{Name: Master, Package: "salt-master", Daemon: true, ConfigRole: Master},
		{
			Name: Syndic, Package: "salt-syndic", Daemon: true, ConfigRole: Master,
			Needs: Master, MasterSetting: "syndic_master",
		},
		{
			Name: API, Package: "salt-api", Daemon: true, ConfigRole: Master,
			Needs: Master, WorkSettings: []string{"rest_cherrypy", "rest_tornado", "rest_wsgi"},
		},
		{Name: Minion, Package: "salt-minion", Daemon: true, ConfigRole: Minion, MasterSetting: "master"},
		{
			Name: Proxy, Package: "salt-minion", Daemon: true, PerInstance: true,
			ConfigRole: Proxy, MasterSetting: "master",
		},
		{Name: Cloud, Package: "salt-cloud", ConfigRole: Cloud},
		{Name: SSH, Package: "salt-ssh", ConfigRole: Master},
	}
}

// RoleNamed returns the row of a role, or the zero Role for an unknown name.
func RoleNamed(name string) Role {
	for _, role := range roleTable() {
		if role.Name == name {
			return role
		}
	}
	return Role{}
}

// Roles returns the name of every role that saltup installs: the daemons in the order to start them, and then the tools.
func Roles() []string {
	var names []string
	for _, role := range roleTable() {
		names = append(names, role.Name)
	}
	return names
}

// Daemons returns those of Roles that run as a service, in the order to start them.
func Daemons() []string { return OnlyDaemons(Roles()) }

// OnlyDaemons returns those of the roles that run as a service.
func OnlyDaemons(roles []string) []string {
	return slices.DeleteFunc(slices.Clone(roles), func(name string) bool { return !RoleNamed(name).Daemon })
}

// InStartOrder returns the known roles among the given ones, each once, in the order to start them.
func InStartOrder(roles []string) []string {
	return slices.DeleteFunc(Roles(), func(name string) bool { return !slices.Contains(roles, name) })
}

// Program returns the name of a role's launcher. Salt names every launcher in this way, also those that have no row.
func Program(role string) string { return "salt-" + role }

// Unit is one service of a daemon role.
type Unit struct {
	Role string
	// Instance is empty unless the role has one service for each of several names.
	Instance string
}

// ID names the unit in the receipt: "minion", or "proxy@NAME".
func (u Unit) ID() string {
	if u.Instance == "" {
		return u.Role
	}
	return u.Role + "@" + u.Instance
}

// Name is what the init system calls the unit: "salt-minion", or "salt-proxy@NAME".
func (u Unit) Name() string { return Program(u.ID()) }

// Units returns the services of the role. Only a role with PerInstance uses the instances.
func (r Role) Units(instances ...string) []Unit {
	if r.Daemon && !r.PerInstance {
		return []Unit{{Role: r.Name}}
	}
	var units []Unit
	for _, instance := range instances {
		if r.PerInstance {
			units = append(units, Unit{Role: r.Name, Instance: instance})
		}
	}
	return units
}

// UnitsOf returns the services of several roles, in the order of the roles.
func UnitsOf(roles []string, instances ...string) []Unit {
	var units []Unit
	for _, name := range roles {
		units = append(units, RoleNamed(name).Units(instances...)...)
	}
	return units
}
