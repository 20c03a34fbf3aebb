package daemon

import (
	"cmp"
	"context"
	"net/netip"
	"slices"
	"time"

	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/logs"
	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/saltconf"
	"github.com/saltup/saltup/internal/service"
)

// Stage is how far a daemon has come since it was started. The stages are in rising order.
type Stage int

// The stages.
const (
	// Stopped means that the daemon has no process.
	Stopped Stage = iota
	// Started means that it has a process, which has shown nothing more.
	Started
	// SigningIn means that a minion, proxy or syndic has loaded its configuration and grains, and tries to reach a master.
	SigningIn
	// Working means that a minion, proxy or syndic is signed in to at least one master, that a minion without a master
	// has finished starting, that a master listens on both of its ports, or that an API listens.
	Working
)

// Observation is what a daemon shows of itself at one moment.
type Observation struct {
	Unit salt.Unit
	// Status is the one that was given to Observe. Its Since is the time of the daemon's start, if that is known.
	Status service.Status
	Config *saltconf.Config
	// Stage takes no account of the log's errors: a daemon that has a Fatal record can be at any stage.
	Stage Stage
	// Processes are the daemon's first process, and then its descendants.
	Processes []service.Member
	// Listening are the addresses on which those listen.
	Listening []netip.AddrPort
	// Requests are the request ports of masters to which they are connected. A pending key gets this far.
	Requests []netip.AddrPort
	// Subscriptions are the publish ports to which they are connected. A minion connects there once it is accepted.
	Subscriptions []netip.AddrPort
	// Inexact is true when this user may not see which sockets the processes hold, so that the three lists above may
	// include those of other programs.
	Inexact bool
	// Lines are the last lines that the daemon has logged since its start, and Log has the records among them that matter.
	Lines []string
	Log   []logs.Record
}

// Observe looks at a daemon's processes, sockets and log. It changes nothing and opens no connection, although it may
// look up the name of a master. It is safe for concurrent use.
func Observe(ctx context.Context, h *host.Host, init service.Manager, unit salt.Unit, status service.Status) Observation {
	goos := service.OSOf(init)
	o := Observation{Unit: unit, Status: status}
	o.Config = saltconf.ReadUnit(h, saltconf.Dir(status.Args, status.Env, salt.ConfigDir(goos)), unit)
	if !status.Running && !status.Starting {
		return o
	}
	o.Processes = service.Family(ctx, h, goos, status.PID)
	sockets, exact := service.SocketsOf(ctx, h, goos, o.Processes)
	if len(o.Processes) == 0 {
		// The processes are hidden from this user, or the init system does not know the first one.
		sockets, exact = service.Sockets(ctx, h, goos), false
	}
	o.Inexact = !exact
	for _, socket := range sockets {
		if !socket.Remote.IsValid() {
			o.Listening = append(o.Listening, socket.Local)
		}
	}
	// The log is read last, so that it has whatever the daemon wrote before it opened or closed those sockets.
	o.readLog(ctx, h, init)
	o.Stage = Started
	if salt.RoleNamed(unit.Role).MasterSetting != "" {
		o.followSignIn(ctx, h, sockets)
	} else if o.listens() {
		o.Stage = Working
	}
	return o
}

// SignedIn reports whether the daemon is signed in to at least one master.
func (o Observation) SignedIn() bool { return len(o.Subscriptions) > 0 }

// Age returns how long the daemon has been running, or zero if that is unknown.
func (o Observation) Age() time.Duration {
	if o.Stage == Stopped || o.Status.Since.IsZero() {
		return 0
	}
	return time.Since(o.Status.Since)
}

// Ports returns the ports on which a master or an API is set to listen. A master's publish port comes first.
func (o Observation) Ports() []int { return PortsOf(o.Config) }

// PortsOf is Observation.Ports for a daemon that need not run.
func PortsOf(config *saltconf.Config) []int {
	if config.Role == salt.Master {
		return []int{config.Port("publish_port", salt.PublishPort), config.Port("ret_port", salt.RequestPort)}
	}
	var ports []int
	for _, server := range config.WebServers() {
		if server.Port != 0 {
			ports = append(ports, server.Port)
		}
	}
	return ports
}

// ListensOn returns the address at which this machine reaches one of the daemon's ports.
func (o Observation) ListensOn(port int) (netip.AddrPort, bool) {
	i := slices.IndexFunc(o.Listening, func(address netip.AddrPort) bool { return int(address.Port()) == port })
	if i < 0 {
		return netip.AddrPort{}, false
	}
	address := o.Listening[i]
	switch address.Addr() {
	case netip.IPv4Unspecified():
		return netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), address.Port()), true
	case netip.IPv6Unspecified():
		return netip.AddrPortFrom(netip.IPv6Loopback(), address.Port()), true
	}
	return address, true
}

func (o Observation) listens() bool {
	ports := o.Ports()
	return len(ports) > 0 && !slices.ContainsFunc(ports, func(port int) bool {
		_, listens := o.ListensOn(port)
		return !listens
	})
}

func (o Observation) describeForLogs() logs.Daemon {
	return logs.Daemon{Unit: o.Unit.Name(), ConfigDir: o.Config.Dir, Master: cmp.Or(o.Config.Strings(o.Config.MasterKey())...)}
}
