package daemon

import (
	"context"
	"net"
	"net/netip"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/saltup/saltup/finding"
	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/logs"
	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/saltconf"
	"github.com/saltup/saltup/internal/service"
)

// This file finds the stage of a daemon that signs in to a master. Salt logs no step of a sound start at its usual
// level, so the evidence is in the daemon's sockets and threads. The sockets are the same under every transport.

func (o *Observation) followSignIn(ctx context.Context, h *host.Host, sockets []service.Socket) {
	knocking := o.sortSockets(ctx, sockets)
	// A minion with local files may still be signed in to a master on this machine.
	if o.Unit.Role == salt.Minion && o.Config.Masterless() {
		if o.runsItsLoop() || o.hasSavedSchedule(h) || o.hasZeroMQSocket() {
			o.Stage = Working
		}
		return
	}
	switch {
	case o.SignedIn():
		o.Stage = Working
	case knocking || len(o.Requests) > 0 || o.hasZeroMQSocket() || slices.ContainsFunc(o.Log, isAboutTheMaster):
		o.Stage = SigningIn
	}
}

// sortSockets fills in Requests and Subscriptions. It reports whether a connection to a master still awaits an answer.
func (o *Observation) sortSockets(ctx context.Context, sockets []service.Socket) (knocking bool) {
	masters, _ := o.Config.Masters()
	if len(masters) == 0 {
		// The master has the default name, or a function chooses it.
		masters = []saltconf.Master{{
			RequestPort: o.Config.Port("master_port", salt.RequestPort), PublishPort: o.Config.Port("publish_port", salt.PublishPort),
		}}
	}
	var others []netip.AddrPort
	for _, socket := range sockets {
		port := int(socket.Remote.Port())
		isRequest := slices.ContainsFunc(masters, func(m saltconf.Master) bool { return m.RequestPort == port })
		switch _, listens := o.ListensOn(int(socket.Local.Port())); {
		case listens:
			// The daemon listens here, or has accepted this connection.
		case socket.Connecting:
			knocking = knocking || isRequest
		case isRequest:
			o.Requests = withAddress(o.Requests, socket.Remote)
		case port == masters[0].PublishPort:
			o.Subscriptions = withAddress(o.Subscriptions, socket.Remote)
		default:
			others = append(others, socket.Remote)
		}
	}
	if _, fixed := o.Config.Get("publish_port"); !fixed && len(others) > 0 {
		o.findAnnouncedPorts(ctx, masters, others)
	}
	return knocking
}

func withAddress(list []netip.AddrPort, address netip.AddrPort) []netip.AddrPort {
	if slices.Contains(list, address) {
		return list
	}
	return append(list, address)
}

// findAnnouncedPorts is for a minion that sets no publish_port, and so takes whichever one its master announces. Any
// other connection to a master's address is taken for that.
func (o *Observation) findAnnouncedPorts(ctx context.Context, masters []saltconf.Master, others []netip.AddrPort) {
	var addresses []netip.Addr
	for _, request := range o.Requests {
		addresses = append(addresses, request.Addr())
	}
	if len(addresses) == 0 && !o.SignedIn() && !o.Inexact {
		// A minion before 3006 keeps no connection to the request port.
		addresses = addressesOf(ctx, masters)
	}
	for _, remote := range others {
		isKnown := slices.ContainsFunc(o.Subscriptions, func(known netip.AddrPort) bool { return known.Addr() == remote.Addr() })
		if !isKnown && slices.Contains(addresses, remote.Addr()) && (!o.Inexact || o.isNearARequestPort(remote)) {
			o.Subscriptions = append(o.Subscriptions, remote)
		}
	}
}

// isNearARequestPort keeps another program's connection to the master's machine, such as ssh, from counting as the
// minion's. Sites that move a master's ports keep the two close together.
func (o *Observation) isNearARequestPort(remote netip.AddrPort) bool {
	const near = 200
	return slices.ContainsFunc(o.Requests, func(request netip.AddrPort) bool {
		return max(request.Port(), remote.Port())-min(request.Port(), remote.Port()) <= near
	})
}

func addressesOf(ctx context.Context, masters []saltconf.Master) []netip.Addr {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	var addresses []netip.Addr
	for _, master := range masters {
		if master.Host == "" {
			continue
		}
		found, _ := net.DefaultResolver.LookupNetIP(ctx, "ip", master.Host)
		for _, address := range found {
			addresses = append(addresses, address.Unmap())
		}
	}
	return addresses
}

// hasZeroMQSocket is the only early sign of a minion whose master refuses connections, which logs nothing for half a
// minute. libzmq starts its threads with the first socket, and Salt opens that as it loads its key to sign in.
// The other transports log each connection that fails.
func (o *Observation) hasZeroMQSocket() bool {
	return slices.ContainsFunc(o.Processes, func(p service.Member) bool {
		return slices.ContainsFunc(p.Threads, func(name string) bool { return strings.HasPrefix(name, "ZMQ") })
	})
}

// runsItsLoop reports whether the minion has loaded its grains and entered its main loop, which adds this name to its title.
func (o *Observation) runsItsLoop() bool {
	return slices.ContainsFunc(o.Processes, func(p service.Member) bool {
		return slices.Contains(strings.Fields(p.Title), "MinionProcessManager")
	})
}

// hasSavedSchedule serves where Salt cannot set its title. A minion saves its schedule as the last step of its start.
func (o *Observation) hasSavedSchedule(h *host.Host) bool {
	info, err := h.Stat(filepath.Join(o.Config.Dir, "minion.d", "_schedule.conf"))
	return err == nil && !o.Status.Since.IsZero() && info.ModTime().After(o.Status.Since)
}

func isAboutTheMaster(record logs.Record) bool {
	return record.Cause.Kind == logs.SignedIn || (record.Finding != nil && record.Finding.Kind == finding.MasterConnection)
}
