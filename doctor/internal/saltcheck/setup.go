// Package saltcheck examines the machine around Salt: its configuration, daemons, master, repository and states.
// It also describes Salt to package pycheck, as one profile.
package saltcheck

import (
	"context"
	"path/filepath"
	"slices"
	"sync"

	"github.com/saltup/saltup/doctor/internal/check"
	"github.com/saltup/saltup/doctor/internal/pycheck"
	"github.com/saltup/saltup/internal/host"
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
	// roles are the daemons that were asked for, or else those that have a service.
	roles []string
	// statuses has the service of each of Salt's daemons, by role.
	statuses map[string]service.Status

	configs    check.Memo[*saltconf.Config]
	stateSets  check.Memo[stateSet]
	exemptions check.Memo[string]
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
	statuses := make([]service.Status, len(roles))
	var asking sync.WaitGroup
	for i, role := range roles {
		asking.Go(func() { statuses[i] = setup.init.Status(ctx, salt.Program(role)) })
	}
	asking.Wait()
	setup.statuses = map[string]service.Status{}
	for i, role := range roles {
		setup.statuses[role] = statuses[i]
		if slices.Contains(setup.request.Roles, role) || (len(setup.request.Roles) == 0 && statuses[i].Exists) {
			setup.roles = append(setup.roles, role)
		}
	}
}

// config returns a role's configuration, from the directory that its service uses.
func (setup *Setup) config(role string) *saltconf.Config {
	return setup.configs.Get(role, func() *saltconf.Config {
		daemon := setup.statuses[role]
		if !daemon.Exists {
			daemon.Env = setup.host.Env
		}
		return saltconf.Read(setup.host, saltconf.Dir(daemon.Args, daemon.Env, salt.ConfigDir(setup.machine.Platform.OS)), role)
	})
}

// saltDaemon is one of Salt's daemons: its service, and its configuration.
type saltDaemon struct {
	role, name string
	status     service.Status
	config     *saltconf.Config
}

// daemons returns the daemons to examine, in the order to start them. Where none has a service, as in a container,
// they are those that saltup installed, or else the minion.
func (setup *Setup) daemons() []saltDaemon {
	roles := setup.roles
	if len(roles) == 0 && len(setup.request.Roles) == 0 {
		roles = []string{salt.Minion}
		if record, ok := salt.ReadRecord(setup.host); ok {
			roles = record.Roles
		}
	}
	var daemons []saltDaemon
	for _, role := range salt.Daemons() {
		if slices.Contains(roles, role) {
			daemons = append(daemons, saltDaemon{role, salt.Program(role), setup.statuses[role], setup.config(role)})
		}
	}
	return daemons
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
