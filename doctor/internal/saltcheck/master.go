package saltcheck

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"time"

	"github.com/saltup/saltup/doctor/internal/check"
	"github.com/saltup/saltup/finding"
	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/saltconf"
	"github.com/saltup/saltup/internal/service"
	"github.com/saltup/saltup/internal/text"
)

// masterTimeout bounds the look-up of a master's name, and then each connection.
const masterTimeout = 2 * time.Second

// CheckMaster finds out whether the minion can reach its master and is accepted
// there. It opens TCP connections and sends nothing over them, since any request
// of Salt's would submit the minion's key.
func (setup *Setup) CheckMaster(ctx context.Context) ([]check.Issue, error) {
	daemons := slices.DeleteFunc(setup.daemons(), func(d saltDaemon) bool { return !hasMaster(d) })
	if len(daemons) == 0 {
		return nil, check.Skip("no minion here uses a master")
	}
	// The sockets are read first, so that our own connections are not taken for the minion's.
	sockets := service.Sockets(ctx, setup.host, setup.machine.Platform.OS)
	var issues []check.Issue
	for _, d := range daemons {
		masters, err := d.config.Masters()
		if err != nil || len(d.config.Errors) > 0 {
			return issues, check.Skip("the configuration of " + d.name + " cannot be read")
		}
		issues = append(issues, masterIssues(ctx, setup, d, masters, sockets)...)
	}
	return issues, nil
}

// hasMaster reports whether a daemon signs in to a master.
func hasMaster(d saltDaemon) bool {
	// A minion needs a master unless it is set to work alone. A syndic's service is often installed and never used.
	if d.role == salt.Minion {
		return !d.config.Masterless()
	}
	return salt.RoleNamed(d.role).MasterSetting != "" && d.inUse()
}

func masterIssues(ctx context.Context, setup *Setup, d saltDaemon, masters []saltconf.Master, sockets []service.Socket) []check.Issue {
	if !d.status.Running {
		sockets = nil
	}
	if len(masters) == 0 {
		return withoutMaster(ctx, setup, d, sockets)
	}
	links := make([]masterLink, len(masters))
	var probing sync.WaitGroup
	for i, master := range masters {
		probing.Go(func() { links[i] = probeMaster(ctx, master, sockets) })
	}
	probing.Wait()

	var issues []check.Issue
	for _, link := range links {
		if found, ok := link.finding(d); ok {
			issues = append(issues, check.Issue{Finding: found})
		}
	}
	// Only a minion that the master has accepted connects to the publish port.
	if slices.ContainsFunc(links, func(l masterLink) bool { return l.connected }) {
		return issues
	}
	return append(issues, keyIssues(ctx, setup, d, masters[0].Host, len(issues) < len(links))...)
}

// withoutMaster examines a daemon whose configuration names no master. It neither looks up nor contacts "salt", the
// name that Salt falls back to, because nobody has said that this is the machine's master.
func withoutMaster(ctx context.Context, setup *Setup, d saltDaemon, sockets []service.Socket) []check.Issue {
	key, publishPort := d.config.MasterKey(), d.config.Port("publish_port", salt.PublishPort)
	connected := slices.ContainsFunc(sockets, func(s service.Socket) bool { return int(s.Remote.Port()) == publishPort })
	if connected {
		return nil
	}
	// A function or sdb may choose the master as the daemon starts.
	chosen := d.config.String(key)
	if issues := keyIssues(ctx, setup, d, cmp.Or(chosen, "salt"), false); len(issues) > 0 || len(d.config.Strings(key)) > 0 {
		return issues
	}
	found := finding.Finding{
		Kind: finding.MasterConnection, Severity: finding.Info, Subject: key,
		Summary: fmt.Sprintf(`No master is configured, so %s looks for a host named "salt"`, d.name),
		Advice: fmt.Sprintf("Set `%s: HOST` in a file in %s/minion.d and restart the daemon, or set `file_client: "+
			"local` to work without a master. saltup has not contacted that default name.",
			key, d.config.Dir),
	}
	if d.role == salt.Syndic {
		found.Summary = "No master is configured for " + d.name
		found.Advice = "Set `syndic_master: HOST` in a file in " + d.config.Dir + "/master.d and restart the daemon."
	}
	if d.inUse() {
		found.Severity = finding.Warning
	}
	return []check.Issue{{Finding: found}}
}

// masterLink records how far this machine gets towards one master.
type masterLink struct {
	saltconf.Master
	// connected is whether a process here holds a connection to the publish port.
	connected              bool
	name, request, publish error
}

func probeMaster(ctx context.Context, master saltconf.Master, sockets []service.Socket) masterLink {
	link := masterLink{Master: master}
	lookup, cancel := context.WithTimeout(ctx, masterTimeout)
	defer cancel()
	addresses, err := net.DefaultResolver.LookupNetIP(lookup, "ip", master.Host)
	link.name = err
	link.connected = slices.ContainsFunc(sockets, func(s service.Socket) bool {
		return int(s.Remote.Port()) == master.PublishPort &&
			slices.ContainsFunc(addresses, func(a netip.Addr) bool { return a.Unmap() == s.Remote.Addr() })
	})
	if link.name != nil {
		return link
	}
	var dialing sync.WaitGroup
	if !link.connected {
		dialing.Go(func() { link.publish = knock(ctx, master.Host, master.PublishPort) })
	}
	link.request = knock(ctx, master.Host, master.RequestPort)
	dialing.Wait()
	return link
}

func knock(ctx context.Context, host string, port int) error {
	dialer := net.Dialer{Timeout: masterTimeout}
	conn, err := dialer.DialContext(ctx, "tcp", net.JoinHostPort(host, strconv.Itoa(port)))
	if err != nil {
		return err
	}
	return conn.Close()
}

// finding reports a master that cannot be reached. That is only a warning, since Salt itself is sound and keeps trying.
func (l masterLink) finding(d saltDaemon) (finding.Finding, bool) {
	key := d.config.MasterKey()
	found := finding.Finding{
		Kind: finding.MasterConnection, Severity: finding.Warning, Subject: l.Host,
		Evidence: []string{fmt.Sprintf("%s is set in %s", key, d.config.Where(key))},
	}
	if l.name != nil {
		found.Summary = fmt.Sprintf("The master's name %s does not resolve", l.Host)
		found.Evidence = append(found.Evidence, l.name.Error())
		found.Advice = "Correct the name, or add it to DNS or /etc/hosts. " + d.name + " keeps trying."
		found.Commands = []string{text.Command("getent", "hosts", l.Host)}
		return found, true
	}
	var closed []string
	note := func(port int, err error) {
		if err != nil {
			closed = append(closed, strconv.Itoa(port))
			found.Evidence = append(found.Evidence, fmt.Sprintf("port %d: %s", port, dialFailure(err)))
		}
	}
	note(l.PublishPort, l.publish)
	note(l.RequestPort, l.request)
	found.Summary = fmt.Sprintf("The master %s cannot be reached on port %s", l.Host, text.List(closed, "or"))
	switch {
	case len(closed) == 0:
		return finding.Finding{}, false
	case len(closed) == 1:
		found.Advice = fmt.Sprintf("A minion needs both: %d for its jobs, and %d to sign in and to answer. "+
			"Open the other in the firewalls on the way.", l.PublishPort, l.RequestPort)
	case errors.Is(l.request, syscall.ECONNREFUSED):
		found.Advice = "The host answers, but nothing listens there. " +
			"Start salt-master on it, or check its `interface` setting. " + d.name + " keeps trying."
	default:
		found.Advice = "Check the address, the route to it and the firewalls on the way. " + d.name + " keeps trying."
	}
	return found, true
}

func dialFailure(err error) string {
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno.Error()
	}
	if failure, ok := errors.AsType[net.Error](err); ok && failure.Timeout() {
		return "no answer in " + masterTimeout.String()
	}
	return err.Error()
}
