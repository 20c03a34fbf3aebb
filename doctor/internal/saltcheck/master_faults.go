package saltcheck

import (
	"errors"
	"fmt"
	"net"
	"strconv"
	"syscall"

	"github.com/saltup/saltup/doctor/internal/check"
	"github.com/saltup/saltup/finding"
	"github.com/saltup/saltup/internal/daemon"
	"github.com/saltup/saltup/internal/masterping"
	"github.com/saltup/saltup/internal/text"
)

// fault describes what is wrong with the way to a master. The severity is Error where the fault is certain to last, Info
// where nothing is proved, and otherwise Warning, which the caller raises if the minion has worked before.
func (l masterLink) fault() (check.Issue, bool) {
	key := l.d.config.MasterKey()
	found := check.Issue{Finding: finding.Finding{
		Kind: finding.MasterConnection, Severity: finding.Warning, Subject: l.Host,
		Evidence: []string{fmt.Sprintf("%s is set in %s", key, l.d.config.Where(key))},
	}}
	switch state := l.request.State; {
	case l.nameErr != nil:
		found.Summary = fmt.Sprintf("The master's name %s does not resolve", l.Host)
		found.Evidence = append(found.Evidence, l.nameErr.Error())
		found.Advice = "Correct the name, or add it to DNS or /etc/hosts. " + l.d.name + " keeps trying."
		found.Commands = []string{text.Command("getent", "hosts", l.Host)}
	case l.localIsStarting() && (state == masterping.Unreachable || isMute(l.request)):
		found.Severity, found.Summary = finding.Info, fmt.Sprintf("The master %s is this machine's, and is still starting", l.Host)
	case state == masterping.Unreachable:
		l.describeClosedPorts(&found)
	case l.isUnconfirmed() && l.publish.State == masterping.Unreachable:
		l.describePublishPort(&found)
	case l.isUnconfirmed():
		found.Severity, found.Summary = finding.Info, fmt.Sprintf("The master %s is unconfirmed: port %d %s", l.Host, l.RequestPort, state)
	case state == masterping.Publisher:
		found.Severity = finding.Error
		found.Summary = fmt.Sprintf("%s tries to sign in at port %d of %s, which is the publish port", l.d.name, l.RequestPort, l.Host)
		found.Advice = fmt.Sprintf("Set %s_port, or the port after the master's name, to the master's ret_port, which is usually 4506. "+
			"If that is right already, the two ports are crossed on the way.", key)
		found.Evidence = append(found.Evidence, l.whereIs(key+"_port")...)
	case isMute(l.request):
		l.describeSilence(&found)
	case l.speaksAnotherTransport():
		found.Severity = finding.Error
		found.Summary = fmt.Sprintf("%s uses the transport %s, and the master %s speaks %s",
			l.d.name, transportOf(l.d), l.Host, l.request.Transport)
		found.Advice = fmt.Sprintf("Set `transport: %s` here and restart the daemon, or change the master's.", l.request.Transport)
		found.Evidence = append(found.Evidence, l.whereIs("transport")...)
	case state == masterping.Refused:
		found.Finding = refusedProtocol(l, masterping.CurrentProtocol)
	case l.publishPortFails():
		l.describePublishPort(&found)
	default:
		return check.Issue{}, false
	}
	return found, true
}

// isUnconfirmed reports whether the request port has not answered as Salt, and that proves too little.
func (l masterLink) isUnconfirmed() bool {
	return (l.request.State == masterping.Publisher || isMute(l.request)) && l.silenceProvesLittle()
}

func (l masterLink) whereIs(setting string) []string {
	if where := l.d.config.Where(setting); where.Path != "" {
		return []string{fmt.Sprintf("%s is set in %s", setting, where)}
	}
	return nil
}

func (l masterLink) speaksAnotherTransport() bool {
	own := transportOf(l.d)
	return l.request.Transport != "" && l.request.Transport != own && own != "detect"
}

// publishPortFails leaves out a silent port, which may only be slow, or may speak the transport that "detect" will find.
func (l masterLink) publishPortFails() bool {
	state := l.publish.State
	return state == masterping.Unreachable || state >= masterping.NoWorker ||
		(isMute(l.publish) && l.request.Transport == masterping.ZeroMQ)
}

func (l masterLink) describeClosedPorts(found *check.Issue) {
	var closed []string
	note := func(port int, answer masterping.Answer) {
		if answer.State == masterping.Unreachable {
			closed = append(closed, strconv.Itoa(port))
			found.Evidence = append(found.Evidence, portEvidence(port, answer))
		}
	}
	note(l.PublishPort, l.publish)
	note(l.RequestPort, l.request)
	found.Summary = fmt.Sprintf("The master %s cannot be reached on port %s", l.Host, text.List(closed, "or"))
	portSetting := l.d.config.MasterKey() + "_port"
	switch {
	case l.local != nil:
		found.Symptom, found.Advice = true, "It is this machine's own salt-master, which does not listen. "+l.d.name+" keeps trying."
	case len(closed) == 1 && l.whereIs(portSetting) != nil:
		found.Advice = portSetting + " must be the master's ret_port. If it is, open that port in the firewalls on the way."
		found.Evidence = append(found.Evidence, l.whereIs(portSetting)...)
	case len(closed) == 1:
		found.Advice = l.needsBothPorts()
	case errors.Is(l.request.Err, syscall.ECONNREFUSED):
		found.Advice = "The host answers, but nothing listens there. " +
			"Start salt-master on it, or check its `interface` setting. " + l.d.name + " keeps trying."
	default:
		found.Advice = "Check the address, the route to it and the firewalls on the way. " + l.d.name + " keeps trying."
	}
}

func (l masterLink) needsBothPorts() string {
	return fmt.Sprintf("A minion needs both: %d for its jobs, and %d to sign in and to answer. "+
		"Open the other in the firewalls on the way.", l.PublishPort, l.RequestPort)
}

func (l masterLink) describeSilence(found *check.Issue) {
	found.Symptom = l.local != nil
	found.Summary = fmt.Sprintf("The master %s does not answer: port %d %s", l.Host, l.RequestPort, l.request.State)
	found.Advice = "Either salt-master is frozen, or that port belongs to another program, or to a proxy or forwarder with no master " +
		"behind it. Run `saltup doctor` on the master."
	if l.request.State == masterping.NoWorker {
		found.Advice = "salt-master runs there, and its workers are still starting, stuck or overloaded. Run `saltup doctor` on the master."
	}
}

func (l masterLink) describePublishPort(found *check.Issue) {
	found.Summary = fmt.Sprintf("The master %s cannot be reached on port %d", l.Host, l.PublishPort)
	found.Evidence = append(found.Evidence, portEvidence(l.PublishPort, l.publish), portEvidence(l.RequestPort, l.request))
	switch {
	case l.setsPublishPort():
		found.Evidence = append(found.Evidence, l.whereIs("publish_port")...)
		found.Advice = fmt.Sprintf("publish_port, in %s, must be the master's. Without that setting, a minion takes the port that its "+
			"master announces. If the port is right, open it in the firewalls on the way.", l.d.config.Where("publish_port"))
		if l.local != nil && daemon.PortsOf(l.local.config)[0] != l.PublishPort {
			found.Severity = finding.Error
			found.Summary = fmt.Sprintf("%s sets publish_port to %d, and the master %s publishes on port %d",
				l.d.name, l.PublishPort, l.Host, daemon.PortsOf(l.local.config)[0])
		}
	case l.local != nil:
		found.Symptom, found.Advice = true, "It is this machine's own salt-master, which does not publish there."
	default:
		found.Advice = l.needsBothPorts() + " If the master sets another publish_port, that is the one to open."
	}
}

// guessesPublishPort reports whether the only fault is at port 4505, which the master may not use at all.
func (l masterLink) guessesPublishPort() bool {
	answers := l.request.State == masterping.Answered || l.request.State == masterping.Open
	return answers && l.publishPortFails() && !l.speaksAnotherTransport() && !l.setsPublishPort() && l.local == nil
}

func refusedProtocol(l masterLink, protocol int) finding.Finding {
	found := finding.Finding{
		Kind: finding.UnsupportedVersion, Severity: finding.Error, Subject: l.Host,
		Summary: fmt.Sprintf("The master %s refuses protocol %d, with which %s signs in: its minimum_auth_version is higher",
			l.Host, protocol, l.d.name),
		Evidence: []string{fmt.Sprintf("With protocol %d, port %d %s", protocol, l.RequestPort, masterping.Refused)},
		Advice:   "No release of Salt up to 3008 speaks a later protocol. Set `minimum_auth_version: 3` on the master, and restart it.",
	}
	if protocol < masterping.CurrentProtocol {
		found.Advice = "This Salt is too old for its master. Upgrade it to 3006.12, 3007.4 or later. `minimum_auth_version: 0` on " +
			"the master lets it in meanwhile, but also undoes the security fix that this setting belongs to."
	}
	return found
}

func portEvidence(port int, answer masterping.Answer) string {
	if answer.Err == nil {
		return fmt.Sprintf("port %d %s", port, answer.State)
	}
	reason := answer.Err.Error()
	if errno, ok := errors.AsType[syscall.Errno](answer.Err); ok {
		reason = errno.Error()
	} else if failure, ok := errors.AsType[net.Error](answer.Err); ok && failure.Timeout() {
		reason = "no answer in " + masterTimeout.String()
	}
	return fmt.Sprintf("port %d: %s", port, reason)
}
