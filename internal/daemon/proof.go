package daemon

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"time"

	"github.com/saltup/saltup/internal/logs"
	"github.com/saltup/saltup/internal/masterping"
	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/saltconf"
)

// This file decides what counts as proof that a daemon works, and what as proof that it cannot.

// How long a minion that is signing in is given for the next step, before that stage alone counts as proof.
const (
	// keyTime is for the error about a bad key or setting, which comes just after the minion's first socket.
	keyTime = time.Second
	// answerTime is for the answer of a master that has taken the connection.
	answerTime = 5 * time.Second
	// localMasterTime is for a master that has just come up on this machine. A minion waits up to 5 s between two
	// attempts to connect, and as long again for an answer.
	localMasterTime = 12 * time.Second
)

// trial is the state of the wait for one daemon.
type trial struct {
	unit  salt.Unit
	began time.Time
	pid   int
	// proven stays true once it is set. Until then, doubt says what is lacking.
	proven bool
	doubt  Doubt
	// signingInSince is when a minion was first seen to sign in, with any master on this machine ready for it.
	signingInSince time.Time
}

// judge sets proven or doubt from one observation.
func (t *trial) judge(ctx context.Context, o Observation, age time.Duration, earlier []*trial) {
	t.doubt = Doubt{Observation: o, Lacks: o.Lacks(ctx)}
	if t.proven = t.doubt.Lacks == ""; !t.proven || o.Stage != SigningIn || age >= SlowestStart {
		return
	}
	// The minion has reached the point of signing in. Its master's answer is worth a short wait, because some faults
	// show only then, and because the caller reports a pending key.
	if _, answered := o.LastAnswer(); answered {
		return
	}
	patience := keyTime
	if len(o.Requests) > 0 {
		patience = answerTime
	}
	master := slices.IndexFunc(earlier, func(other *trial) bool { return other.unit.Role == salt.Master })
	if master >= 0 && o.HasLocalMaster(ctx, earlier[master].doubt.Ports()) {
		if patience = localMasterTime; !earlier[master].proven {
			t.signingInSince = time.Time{}
		}
	}
	if t.signingInSince.IsZero() {
		t.signingInSince = time.Now()
	}
	t.proven = time.Since(t.signingInSince) >= patience
}

// Lacks returns what a running daemon has yet to do to show that it works, or "" if nothing. It completes a sentence
// about the daemon. Unlike Observe, it connects to a master's own ports, and sends the ping that needs no key.
func (o Observation) Lacks(ctx context.Context) string {
	switch {
	case salt.RoleNamed(o.Unit.Role).MasterSetting == "":
		return o.lacksAsServer(ctx)
	case o.Stage >= SigningIn:
		return ""
	case o.Unit.Role == salt.Minion && o.Config.Masterless():
		return "has not finished loading its grains and modules"
	}
	return "has not reached the point of signing in to its master"
}

func (o Observation) lacksAsServer(ctx context.Context) string {
	ports := o.Ports()
	if len(ports) == 0 {
		return "has no port to listen on"
	}
	var addresses []netip.AddrPort
	for _, port := range ports {
		address, listens := o.ListensOn(port)
		if !listens {
			return fmt.Sprint("does not listen on port ", port)
		}
		addresses = append(addresses, address)
	}
	if o.Unit.Role != salt.Master {
		return ""
	}
	// A master opens its ports before its workers have started.
	publish, request := o.target(addresses[0]), o.target(addresses[1])
	if !masterping.Ping(ctx, request).State.MayServe() {
		return fmt.Sprint("does not answer on port ", request.Port)
	}
	if !slices.Contains([]masterping.State{masterping.Publisher, masterping.Open}, masterping.PingPublisher(ctx, publish).State) {
		return fmt.Sprint("does not answer on port ", publish.Port)
	}
	return ""
}

func (o Observation) target(address netip.AddrPort) masterping.Target {
	return PingTarget(o.Config, address.Addr().String(), int(address.Port()))
}

// PingTarget returns a port of a master, to be spoken to as a daemon with this configuration would.
func PingTarget(config *saltconf.Config, host string, port int) masterping.Target {
	ssl, _ := config.Get("ssl")
	transport := cmp.Or(config.String("transport"), masterping.ZeroMQ)
	if transport == "detect" {
		transport = masterping.ZeroMQ
	}
	return masterping.Target{Host: host, Port: port, Transport: transport, TLS: ssl != nil && ssl != false}
}

// HasLocalMaster reports whether the daemon is set to sign in to a master on this machine that has one of these ports.
func (o Observation) HasLocalMaster(ctx context.Context, ports []int) bool {
	masters, _ := o.Config.Masters()
	return slices.ContainsFunc(masters, func(m saltconf.Master) bool {
		return slices.Contains(ports, m.RequestPort) && isLocal(ctx, m)
	})
}

// isLocal reports whether a master's name or address leads to this machine.
func isLocal(ctx context.Context, master saltconf.Master) bool {
	return slices.ContainsFunc(addressesOf(ctx, []saltconf.Master{master}), IsOwnAddress)
}

// IsOwnAddress reports whether an address leads to this machine.
func IsOwnAddress(address netip.Addr) bool {
	own, _ := net.InterfaceAddrs()
	return address.IsLoopback() || slices.ContainsFunc(own, func(a net.Addr) bool {
		prefix, err := netip.ParsePrefix(a.String())
		return err == nil && prefix.Addr().Unmap() == address.Unmap().WithZone("")
	})
}

// failureIn returns the failure that a running daemon has logged, or nil.
func failureIn(o Observation) *Failure {
	if record, fatal := o.Fatal(); fatal {
		return o.failure(record)
	}
	if record, refused := o.refusal(); refused {
		return o.failure(record)
	}
	return nil
}

func (o Observation) failure(record logs.Record) *Failure {
	return &Failure{
		Unit: o.Unit, Summary: o.Unit.Name() + " cannot work", LastWords: o.Lines[max(0, len(o.Lines)-lastWords):], Record: &record,
	}
}

// refusal returns the record in which a minion's only master rejects it for good, or in which it distrusts that master.
// Salt logs those at the level critical, and waiting cures neither.
func (o Observation) refusal() (logs.Record, bool) {
	last, answered := o.LastAnswer()
	if masters, _ := o.Config.Masters(); !answered || o.SignedIn() || len(masters) > 1 {
		return logs.Record{}, false
	}
	return last, last.Cause.Kind == logs.MasterNotTrusted || last.Level == logs.Critical
}
