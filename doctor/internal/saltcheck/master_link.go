package saltcheck

import (
	"cmp"
	"context"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/saltup/saltup/internal/daemon"
	"github.com/saltup/saltup/internal/masterping"
	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/saltconf"
)

const (
	// masterTimeout bounds the look-up of a master's name, and then each ping.
	masterTimeout = 2 * time.Second
	// busyTimeout is for a second ping of a master whose workers did not take the first.
	busyTimeout = 5 * time.Second
)

// masterLink records how far a daemon gets towards one of its masters.
type masterLink struct {
	saltconf.Master
	d    saltDaemon
	seen daemon.Observation

	// nameErr is why the master's name does not resolve.
	nameErr error
	// local is the master's daemon, if this machine has it.
	local *saltDaemon
	// subscribed is whether the daemon holds a connection to the master's publish port.
	subscribed bool
	// request is the answer of the request port. publish is that of the publish port, which is left alone if subscribed.
	request, publish masterping.Answer
}

func (setup *Setup) probeMaster(ctx context.Context, d saltDaemon, master saltconf.Master) masterLink {
	link := masterLink{Master: master, d: d, seen: setup.observe(ctx, d), publish: masterping.Answer{State: masterping.Open}}
	addresses, err := lookUp(ctx, master.Host)
	if link.nameErr = err; err != nil {
		return link
	}
	link.subscribed = slices.ContainsFunc(link.seen.Subscriptions, func(remote netip.AddrPort) bool {
		return slices.ContainsFunc(addresses, func(a netip.Addr) bool { return a.Unmap() == remote.Addr() })
	})
	link.local = setup.localMaster(addresses, master.RequestPort)
	if !link.setsPublishPort() {
		link.PublishPort = salt.PublishPort
		if link.local != nil {
			link.PublishPort = daemon.PortsOf(link.local.config)[0]
		}
	}
	publish := link.publish
	var pinging sync.WaitGroup
	if target := link.target(link.PublishPort); !link.subscribed {
		pinging.Go(func() { publish = masterping.PingPublisher(ctx, target) })
	}
	link.request = link.askRequestPort(ctx)
	pinging.Wait()
	link.publish = publish
	return link
}

// askRequestPort pings the master, and tries harder before a failure is reported as a fault.
func (l masterLink) askRequestPort(ctx context.Context) masterping.Answer {
	target := l.target(l.RequestPort)
	answer := masterping.Ping(ctx, target)
	switch {
	case answer.State == masterping.Foreign && answer.Transport != "":
		return masterping.Identify(ctx, target)
	case !isMute(answer) || l.silenceProvesLittle() || l.localIsStarting():
		return answer
	case answer.State == masterping.NoWorker || l.subscribed:
		target.Timeout = busyTimeout
		return masterping.Ping(ctx, target)
	}
	return masterping.Identify(ctx, target)
}

// isMute reports whether a request port took the connection, and did not answer as a master does.
func isMute(answer masterping.Answer) bool {
	return answer.State == masterping.Silent || answer.State == masterping.Foreign || answer.State == masterping.NoWorker
}

func (l masterLink) target(port int) masterping.Target { return pingTarget(l.d, l.Host, port) }

// pingTarget returns how to ping a port with a daemon's own transport.
func pingTarget(d saltDaemon, host string, port int) masterping.Target {
	target := daemon.PingTarget(d.config, host, port)
	target.Timeout = masterTimeout
	return target
}

func transportOf(d saltDaemon) string { return cmp.Or(d.config.String("transport"), masterping.ZeroMQ) }

// setsPublishPort reports whether the daemon ignores the publish port that its master announces. Salt takes the value
// 4506 to mean that the setting is unset (AsyncPubChannel.connect in salt/channel/client.py).
func (l masterLink) setsPublishPort() bool {
	return l.d.config.Port("publish_port", salt.RequestPort) != salt.RequestPort
}

// localMaster returns this machine's own master, if that is what an address and a request port lead to.
func (setup *Setup) localMaster(addresses []netip.Addr, port int) *saltDaemon {
	master := setup.daemon(salt.Unit{Role: salt.Master})
	bound, err := netip.ParseAddr(master.config.String("interface"))
	leadsThere := func(a netip.Addr) bool {
		return daemon.IsOwnAddress(a) && (err != nil || bound.IsUnspecified() || bound == a.Unmap())
	}
	if master.inUse() && daemon.PortsOf(master.config)[1] == port && slices.ContainsFunc(addresses, leadsThere) {
		return &master
	}
	return nil
}

// servesLocalMinion reports whether a daemon is a master that this machine's minion has used, and that is its only one.
func (setup *Setup) servesLocalMinion(ctx context.Context, d saltDaemon) bool {
	minion := setup.daemon(salt.Unit{Role: salt.Minion})
	masters, _ := minion.config.Masters()
	if d.role != salt.Master || !minion.inUse() || !hasMaster(minion) || len(masters) != 1 || !setup.wasAccepted(minion) {
		return false
	}
	addresses, _ := lookUp(ctx, masters[0].Host)
	return setup.localMaster(addresses, masters[0].RequestPort) != nil
}

func lookUp(ctx context.Context, name string) ([]netip.Addr, error) {
	ctx, cancel := context.WithTimeout(ctx, masterTimeout)
	defer cancel()
	return net.DefaultResolver.LookupNetIP(ctx, "ip", name)
}

func (l masterLink) localIsStarting() bool { return l.local != nil && l.local.isYoung() }

// isYoung reports whether a daemon runs, and may not have finished starting.
func (d saltDaemon) isYoung() bool {
	seconds, _ := strconv.Atoi(d.config.String("random_startup_delay"))
	delay := time.Duration(seconds) * time.Second
	return (d.status.Running || d.status.Starting) && (d.status.Since.IsZero() || time.Since(d.status.Since) < daemon.SlowestStart+delay)
}

// silenceProvesLittle reports whether the daemon has not been seen to send its master a request,
// and either gets along without one or has only just started.
func (l masterLink) silenceProvesLittle() bool {
	return len(l.seen.Requests) == 0 && !hasTitle(l.seen, "MinionProcessManager") && (l.subscribed || l.d.isYoung())
}

// hasTitle reports whether Salt has added a name to the title of one of a daemon's processes.
func hasTitle(seen daemon.Observation, name string) bool {
	for _, process := range seen.Processes {
		if slices.Contains(strings.Fields(process.Title), name) {
			return true
		}
	}
	return false
}
