// Package saltcheck examines the machine around Salt: its configuration, daemons, master, repository and states.
// It also describes Salt to package pycheck, as one profile.
package saltcheck

import (
	"context"
	"iter"
	"path/filepath"
	"slices"
	"sync"

	"github.com/saltup/saltup/doctor/internal/check"
	"github.com/saltup/saltup/doctor/internal/pycheck"
	"github.com/saltup/saltup/internal/daemon"
	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/logs"
	"github.com/saltup/saltup/internal/pkgmgr"
	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/saltconf"
	"github.com/saltup/saltup/internal/service"
)

// Request is what the caller asked to have examined. doctor.Options describes its fields.
type Request struct {
	Program, Python string
	States, Roles   []string
	ImportsOnly     bool
}

// Setup is how Salt is set up on the machine. It does not change while the checks run.
type Setup struct {
	// IsSalt is true when the program to examine is Salt, whether or not it is installed.
	IsSalt bool

	machine *check.Machine
	host    *host.Host
	init    service.Manager
	request Request
	// program is the examined program, which need not be Salt: states can be checked for any.
	program *pycheck.Program
	// units are the daemons that were asked for, or else those that have a service.
	units []salt.Unit
	// possibleUnits adds those that have no service, unless they were not asked for.
	possibleUnits []salt.Unit
	// statuses has the service of each of Salt's daemons, by the unit's ID. For every role but the proxy, that is the role.
	statuses map[string]service.Status

	configs      check.Memo[*saltconf.Config]
	observations check.Memo[daemon.Observation]
	logFiles     check.Memo[[]logs.Record]
	records      check.Memo[[]pkgmgr.Record]
	stateSets    check.Memo[stateSet]
	exemptions   check.Memo[string]
}

// ReadSetup asks the init system about Salt's daemons, unless another program is to be examined. Call Attach before any check.
func ReadSetup(ctx context.Context, m *check.Machine, request Request) *Setup {
	setup := &Setup{machine: m, host: m.Host, init: service.For(m.Host, m.Platform.Init), request: request}
	setup.IsSalt = slices.Contains(salt.Launchers(), filepath.Base(request.Program)) || (request.Program == "" && request.Python == "")
	if setup.IsSalt && !request.ImportsOnly {
		setup.readDaemons(ctx)
	}
	return setup
}

// Attach gives the checks the program that was found with one of this setup's profiles.
func (setup *Setup) Attach(program *pycheck.Program) { setup.program = program }

// HasSalt reports whether Salt is the program to examine, and is installed.
func (setup *Setup) HasSalt() bool { return setup.IsSalt && setup.program.Launcher.Path != "" }

func (setup *Setup) readDaemons(ctx context.Context) {
	roles := salt.Daemons()
	units, statuses := make([][]salt.Unit, len(roles)), make([][]service.Status, len(roles))
	var asking sync.WaitGroup
	for i, role := range roles {
		asking.Go(func() { units[i], statuses[i] = setup.readRole(ctx, salt.RoleNamed(role)) })
	}
	asking.Wait()
	setup.statuses = map[string]service.Status{}
	for i, role := range roles {
		for j, unit := range units[i] {
			setup.statuses[unit.ID()] = statuses[i][j]
			asked := slices.Contains(setup.request.Roles, role)
			if !asked && len(setup.request.Roles) > 0 {
				continue
			}
			if setup.possibleUnits = append(setup.possibleUnits, unit); asked || statuses[i][j].Exists {
				setup.units = append(setup.units, unit)
			}
		}
	}
}

// readRole returns a role's units, and the status of each.
func (setup *Setup) readRole(ctx context.Context, role salt.Role) ([]salt.Unit, []service.Status) {
	var instances []string
	if role.PerInstance {
		instances = service.Instances(ctx, setup.host, setup.init, role.Name)
	}
	units := role.Units(instances...)
	statuses := make([]service.Status, len(units))
	// A machine may run hundreds of proxies.
	turns := make(chan struct{}, 8)
	var asking sync.WaitGroup
	for i, unit := range units {
		turns <- struct{}{}
		asking.Go(func() {
			statuses[i] = setup.init.Status(ctx, unit.Name())
			<-turns
		})
	}
	asking.Wait()
	return units, statuses
}

// roles returns the roles of the units, each once.
func (setup *Setup) roles() []string {
	var roles []string
	for _, unit := range setup.units {
		roles = append(roles, unit.Role)
	}
	return slices.Compact(roles)
}

// config returns the configuration of a role that has one service.
func (setup *Setup) config(role string) *saltconf.Config {
	return setup.daemon(salt.Unit{Role: role}).config
}

// saltDaemon is one of Salt's daemons: its service, and its configuration.
type saltDaemon struct {
	unit salt.Unit
	// role and name are those of the unit.
	role, name string
	status     service.Status
	config     *saltconf.Config
}

// daemon returns a unit with its configuration, from the directory that its service uses.
func (setup *Setup) daemon(unit salt.Unit) saltDaemon {
	status := setup.statuses[unit.ID()]
	config := setup.configs.Get(unit.ID(), func() *saltconf.Config {
		env := status.Env
		if !status.Exists {
			env = setup.host.Env
		}
		return saltconf.ReadUnit(setup.host, saltconf.Dir(status.Args, env, salt.ConfigDir(setup.machine.Platform.OS)), unit)
	})
	return saltDaemon{unit: unit, role: unit.Role, name: unit.Name(), status: status, config: config}
}

// daemons returns the daemons to examine, in the order to start them. Where none has a service, as in a container,
// they are those that saltup installed, or else the minion.
func (setup *Setup) daemons() []saltDaemon {
	units := setup.units
	if len(units) == 0 && len(setup.request.Roles) == 0 {
		units = []salt.Unit{{Role: salt.Minion}}
		if record, ok := salt.ReadRecord(setup.host); ok {
			units = salt.UnitsOf(salt.InStartOrder(record.Roles), record.Proxies...)
		}
	}
	var daemons []saltDaemon
	for _, unit := range units {
		daemons = append(daemons, setup.daemon(unit))
	}
	return daemons
}

// observe returns how far a daemon has come. All checks share one look at it.
func (setup *Setup) observe(ctx context.Context, d saltDaemon) daemon.Observation {
	return setup.observations.Get(d.unit.ID(), func() daemon.Observation {
		return daemon.Observe(ctx, setup.host, setup.init, d.unit, d.status)
	})
}

// running yields the daemons that run, each with how far it has come.
func (setup *Setup) running(ctx context.Context) iter.Seq2[saltDaemon, daemon.Observation] {
	return func(yield func(saltDaemon, daemon.Observation) bool) {
		for _, d := range setup.daemons() {
			if seen := setup.observe(ctx, d); seen.Stage != daemon.Stopped && !yield(d, seen) {
				return
			}
		}
	}
}

// minionHost returns the machine with the environment in which states run: that of the minion's service, or else the
// user's, as for salt-call.
func (setup *Setup) minionHost() *host.Host {
	minion := setup.statuses[salt.Minion]
	if !minion.Exists {
		return setup.host
	}
	return &host.Host{Root: setup.host.Root, Env: append([]string{"HOME=/root"}, minion.Env...)}
}

// inUse reports whether anyone has tried to run the daemon. Salt's packages
// also install services that nobody wants.
func (d saltDaemon) inUse() bool {
	return d.status.Enabled || d.status.Running || d.status.Starting || d.status.Failed
}
