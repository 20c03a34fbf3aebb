package doctor

import (
	"slices"

	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/saltconf"
	"github.com/saltup/saltup/internal/service"
)

// saltDaemon is one of Salt's daemons: its service, and its configuration.
type saltDaemon struct {
	role, name string
	service.Status
	config *saltconf.Config
}

// saltDaemons returns the daemons to examine, in the order to start them. Where
// none has a service, as in a container, they are those that saltup installed,
// or else the minion.
func (f *facts) saltDaemons() []saltDaemon {
	roles := f.roles
	if len(roles) == 0 && len(f.opts.Roles) == 0 {
		roles = []string{"minion"}
		if record, ok := salt.ReadRecord(f.host); ok {
			roles = record.Roles
		}
	}
	var daemons []saltDaemon
	for _, role := range salt.Daemons() {
		if slices.Contains(roles, role) {
			daemons = append(daemons, saltDaemon{role, salt.Program(role), f.daemons[role], f.saltConfig(role)})
		}
	}
	return daemons
}

// minionHost is the machine with the environment in which states run: that of the
// minion's service, or else the user's, as for salt-call.
func (f *facts) minionHost() *host.Host {
	minion := f.daemons["minion"]
	if !minion.Exists {
		return f.host
	}
	return &host.Host{Root: f.host.Root, Env: append([]string{"HOME=/root"}, minion.Env...)}
}

// inUse reports whether anyone has tried to run the daemon. Salt's packages
// also install services that nobody wants.
func (d saltDaemon) inUse() bool { return d.Enabled || d.Running || d.Starting || d.Failed }
