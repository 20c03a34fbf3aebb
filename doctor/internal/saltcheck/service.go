package saltcheck

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/saltup/saltup/doctor/internal/check"
	"github.com/saltup/saltup/finding"
	"github.com/saltup/saltup/internal/daemon"
	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/service"
	"github.com/saltup/saltup/internal/text"
)

// CheckServices finds daemons that should run and do not, and those whose service hides that they have failed.
func (setup *Setup) CheckServices(ctx context.Context) ([]check.Issue, error) {
	daemons := setup.daemons()
	issues := deletedServices(ctx, setup)
	for _, d := range daemons {
		if d.status.Err != nil {
			return issues, d.status.Err
		}
		if !slices.ContainsFunc(issues, func(deleted check.Issue) bool { return deleted.Subject == d.name }) {
			issues = append(issues, serviceIssues(ctx, setup, d)...)
		}
	}
	if len(issues) == 0 && len(daemons) > 0 && !slices.ContainsFunc(daemons, saltDaemon.inUse) {
		issues = append(issues, idleServices(setup, daemons))
	}
	return issues, nil
}

func serviceIssues(ctx context.Context, setup *Setup, d saltDaemon) []check.Issue {
	if d.status.Masked {
		return []check.Issue{maskedService(setup, d)}
	}
	issues := withoutItsMaster(ctx, setup, d)
	switch {
	case d.role == salt.API && d.inUse():
		issues = append(issues, apiIssues(ctx, setup, d)...)
	case d.role == salt.Proxy && d.status.Running:
		issues = append(issues, failingProxy(ctx, setup, d)...)
	}
	if len(issues) == 0 {
		issues = flappingService(ctx, setup, d)
	}
	switch {
	case len(issues) > 0:
		return issues
	case d.status.Unseen:
		return []check.Issue{unseenService(setup, d)}
	case d.status.Running && !d.status.Enabled && d.status.UnitPath != "":
		return []check.Issue{{Finding: finding.Finding{
			Kind: finding.Service, Severity: finding.Info, Subject: d.name,
			Summary:  d.name + " is running, but is not set to start at boot",
			Commands: setup.serviceCommands(d.name, service.Enable),
		}}}
	case d.inUse() && !d.status.Running && !d.status.Starting:
		return stoppedService(ctx, setup, d)
	}
	return nil
}

func maskedService(setup *Setup, d saltDaemon) check.Issue {
	found := finding.Finding{
		Kind: finding.Service, Severity: finding.Error, Subject: d.name,
		Summary: d.name + " is masked, so systemd refuses to start it",
		Advice:  "Unless somebody masked it on purpose, unmask it and start it.",
	}
	for _, args := range supervisorOf(setup, d.unit).UnmaskCommands(d.unit) {
		found.Commands = append(found.Commands, text.Command(args...))
	}
	found.Commands = append(found.Commands, setup.serviceCommands(d.name, service.Enable, service.Start)...)
	if d.status.Running {
		found.Severity, found.Summary = finding.Warning, d.name+" is masked, so systemd will not start it again once it stops"
	}
	if target := setup.host.Readlink(d.status.UnitPath); target != "" {
		found.Evidence = []string{d.status.UnitPath + " is a link to " + target}
	}
	return check.Issue{Finding: found, Repair: unmaskService(setup, d)}
}

// stoppedService explains a daemon that has failed, or that is enabled and not running.
func stoppedService(ctx context.Context, setup *Setup, d saltDaemon) []check.Issue {
	if blocked, ok := heldPort(ctx, setup, d); ok {
		return []check.Issue{{Finding: blocked}}
	}
	if found, ok := setup.unexecutableProgram(d); ok {
		return []check.Issue{found}
	}
	if p, ok := service.FindProcess(ctx, setup.host, setup.machine.Platform.OS, d.name); ok && !d.status.Failed {
		return []check.Issue{{Finding: finding.Finding{
			Kind: finding.Service, Severity: finding.Warning, Subject: d.name,
			Summary:  fmt.Sprintf("%s is running outside its service, as process %d", d.name, p.PID),
			Advice:   "Starting the service now would give two of them. End that process first.",
			Commands: append([]string{fmt.Sprint("kill ", p.PID)}, setup.serviceCommands(d.name, service.Start)...),
		}}}
	}
	lines := setup.init.LastLines(ctx, d.name, lookBack)
	// The check of the master reports a refused key, and a start would not help with that.
	if hasMaster(d) && len(d.config.Errors) == 0 && signInShownBy(setup.host, d, readLog(d, lines)).needsAPerson() {
		return nil
	}
	lines = lines[max(0, len(lines)-12):]
	found := check.Issue{Finding: finding.Finding{
		Kind: finding.Service, Severity: finding.Warning, Subject: d.name,
		Summary:  d.name + " is enabled, but is not running",
		Evidence: lines,
		Advice:   "Start it, unless somebody stopped it on purpose.",
		Commands: setup.serviceCommands(d.name, service.Restart),
	}}
	if end := whyEnded(d, lines); d.status.Failed || end.gaveUp {
		found.Severity, found.Summary = finding.Error, d.name+" has failed"
		found.Advice = "Mend the cause, and start it again. If no other finding names the cause, its last lines may. " +
			"To see more, run `" + debugCommand(d) + "`."
		if d.status.Exit != "" {
			found.Summary += " with " + d.status.Exit
		}
		// A daemon that a signal has ended had no last words, and what it logged before that is unrelated.
		if end.reason != "" && !strings.HasPrefix(d.status.Exit, "signal") {
			found.Summary += ": " + end.reason
		}
		if end.rule != nil {
			found.Advice = end.rule.Summary + ". " + end.rule.Advice + " " + found.Advice
		}
	} else if setup.servesLocalMinion(ctx, d) {
		found.Severity, found.Advice = finding.Error, "This machine's minion has no master without it. "+found.Advice
	}
	needsAPerson := func(fault check.Issue) bool { return fault.Severity == finding.Error && !fault.Repair.Possible() }
	if len(d.config.Errors) == 0 && len(setup.badLinkSettings(ctx, d)) == 0 && !slices.ContainsFunc(setup.keyFaults(ctx, d), needsAPerson) {
		found.Repair = startService(setup, d.unit)
	}
	return []check.Issue{found}
}

// debugCommand returns the command that runs a daemon in the foreground, with all that it has to say.
func debugCommand(d saltDaemon) string {
	if d.unit.Instance != "" {
		return text.Command(salt.Program(d.role), "--proxyid="+d.unit.Instance, "-l", "debug")
	}
	return d.name + " -l debug"
}

// heldPort finds the process that keeps a master or an API from listening.
func heldPort(ctx context.Context, setup *Setup, d saltDaemon) (finding.Finding, bool) {
	// addresses has the address to listen on for each port.
	addresses := map[int]string{}
	advice := "It is often a master that was started by hand, or left by an earlier install. " +
		"Stop it, or give this master another publish_port and ret_port."
	if d.role == salt.Master {
		for _, port := range daemon.PortsOf(d.config) {
			addresses[port] = d.config.String("interface")
		}
	}
	for _, server := range d.config.WebServers() {
		addresses[server.Port], advice = server.Host, "Stop that process, or give the API another port, and restart it."
	}
	if len(addresses) == 0 {
		return finding.Finding{}, false
	}
	for _, s := range service.Sockets(ctx, setup.host, setup.machine.Platform.OS) {
		address, wanted := addresses[int(s.Local.Port())]
		overlaps := slices.Contains([]string{"", "0.0.0.0", "::", s.Local.Addr().String()}, address) || s.Local.Addr().IsUnspecified() ||
			(address == "localhost" && s.Local.Addr().IsLoopback())
		if s.Remote.IsValid() || !wanted || !overlaps || slices.Contains(setup.observe(ctx, d).Listening, s.Local) {
			continue
		}
		found := finding.Finding{
			Kind: finding.Service, Severity: finding.Error, Subject: d.name,
			Summary:  fmt.Sprintf("%s cannot start: another process holds port %d", d.name, s.Local.Port()),
			Evidence: []string{"Something listens on " + s.Local.String()},
			Advice:   advice,
			Commands: setup.serviceCommands(d.name, service.Restart),
		}
		if pid, command := s.Holder(setup.host); pid != 0 {
			found.Evidence = []string{fmt.Sprintf("Process %d listens on %s: %.200s", pid, s.Local, command)}
			// A daemon's ports are held by its workers. It would replace those, so it is the first process that must be ended.
			leftover, ok := service.FindProcess(ctx, setup.host, setup.machine.Platform.OS, d.name)
			if ok && leftover.PID != d.status.PID && setup.isInFamily(ctx, leftover.PID, pid) {
				found.Commands = slices.Insert(found.Commands, 0, fmt.Sprint("kill ", leftover.PID))
			}
		}
		found.Evidence = append(found.Evidence, setup.init.LastLines(ctx, d.name, 5)...)
		return found, true
	}
	return finding.Finding{}, false
}

// isInFamily reports whether a process is another, or one of its descendants.
func (setup *Setup) isInFamily(ctx context.Context, first, pid int) bool {
	return slices.ContainsFunc(service.Family(ctx, setup.host, setup.machine.Platform.OS, first), func(m service.Member) bool {
		return m.PID == pid
	})
}

// idleServices notes that no daemon runs. That is no fault, since salt-call and salt-ssh need none.
func idleServices(setup *Setup, daemons []saltDaemon) check.Issue {
	found := finding.Finding{
		Kind: finding.Service, Severity: finding.Info, Subject: daemons[len(daemons)-1].name,
		Summary: "None of Salt's daemons is running",
		Advice:  "salt-call works without them. Start the ones that this machine needs.",
	}
	for _, d := range daemons {
		switch {
		case salt.RoleNamed(d.role).Needs != "":
			// A syndic or an API does not start without settings of its own.
		case d.status.Exists:
			found.Commands = append(found.Commands, setup.serviceCommands(d.name, service.Enable, service.Start)...)
		default:
			found.Commands = append(found.Commands, text.Command(d.name, "-d"))
		}
	}
	return check.Issue{Finding: found}
}

// serviceCommands returns what a person would type, of the operations that this init system has.
func (setup *Setup) serviceCommands(name string, ops ...service.Op) []string {
	var lines []string
	for _, op := range ops {
		if status := setup.statuses[strings.TrimPrefix(name, "salt-")]; status.Unseen && op == service.Restart {
			for _, args := range service.UnseenStopCommands(status) {
				lines = append(lines, text.Command(args...))
			}
		}
		if args := setup.init.Command(op, name); args != nil {
			lines = append(lines, text.Command(args...))
		}
	}
	return lines
}
