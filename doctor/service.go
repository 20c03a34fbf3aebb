package doctor

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/service"
	"github.com/saltup/saltup/internal/text"
)

// checkServices finds daemons that should run and do not.
func checkServices(ctx context.Context, f *facts) ([]fault, error) {
	daemons := f.saltDaemons()
	var faults []fault
	for _, d := range daemons {
		switch {
		case d.Err != nil:
			return faults, d.Err
		case d.Masked:
			faults = append(faults, maskedService(f, d))
		case d.PID != 0 && d.Restarts > 1 && time.Since(d.Since) < 10*time.Second:
			faults = append(faults, fault{Finding: Finding{
				Kind: Service, Severity: Warning, Subject: d.name,
				Summary:  fmt.Sprintf("%s keeps dying: systemd has started it again %d times, the last a moment ago", d.name, d.Restarts),
				Advice:   "The journal has the lines of its earlier starts.",
				Commands: []string{text.Command("journalctl", "--unit", d.name, "--lines", "50")},
			}})
		case d.Running && !d.Enabled && d.UnitPath != "":
			faults = append(faults, fault{Finding: Finding{
				Kind: Service, Severity: Info, Subject: d.name,
				Summary:  d.name + " is running, but is not set to start at boot",
				Commands: f.serviceCommands(d.name, service.Enable),
			}})
		case d.inUse() && !d.Running && !d.Starting:
			faults = append(faults, stoppedService(ctx, f, d)...)
		}
	}
	if len(faults) == 0 && len(daemons) > 0 && !slices.ContainsFunc(daemons, saltDaemon.inUse) {
		faults = append(faults, idleServices(f, daemons))
	}
	return faults, nil
}

func maskedService(f *facts, d saltDaemon) fault {
	found := Finding{
		Kind: Service, Severity: Error, Subject: d.name,
		Summary:  d.name + " is masked, so systemd refuses to start it",
		Advice:   "Unless somebody masked it on purpose, unmask it and start it.",
		Commands: f.serviceCommands(d.name, service.Unmask, service.Enable, service.Start),
	}
	if d.Running {
		found.Severity, found.Summary = Warning, d.name+" is masked, so systemd will not start it again once it stops"
	}
	if target := f.host.Readlink(d.UnitPath); target != "" {
		found.Evidence = []string{d.UnitPath + " is a link to " + target}
	}
	return fault{found, unmaskService(f, d)}
}

// stoppedService explains a daemon that has failed, or that is enabled and not running.
func stoppedService(ctx context.Context, f *facts, d saltDaemon) []fault {
	if blocked, ok := heldPort(ctx, f, d); ok {
		return []fault{{Finding: blocked}}
	}
	if p, ok := service.FindProcess(f.host, d.name); ok && !d.Failed {
		return []fault{{Finding: Finding{
			Kind: Service, Severity: Warning, Subject: d.name,
			Summary:  fmt.Sprintf("%s is running outside its service, as process %d", d.name, p.PID),
			Advice:   "Starting the service now would give two of them. End that process first.",
			Commands: append([]string{fmt.Sprint("kill ", p.PID)}, f.serviceCommands(d.name, service.Start)...),
		}}}
	}
	lines := f.services.LastLines(ctx, d.name, lookBack)
	// The check of the master reports this one, and a start would only send the key again.
	if hasMaster(d) && len(d.config.Errors) == 0 && keyVerdict(f, d, lines).refused() {
		return nil
	}
	lines = lines[max(0, len(lines)-12):]
	found := fault{Finding: Finding{
		Kind: Service, Severity: Warning, Subject: d.name,
		Summary:  d.name + " is enabled, but is not running",
		Evidence: lines,
		Advice:   "Start it, unless somebody stopped it on purpose.",
		Commands: f.serviceCommands(d.name, service.Restart),
	}}
	if d.Failed || crashed(lines) {
		found.Severity, found.Summary = Error, d.name+" has failed"
		found.Advice = "Mend the cause, which is any finding above this one or else in its last lines, and start it again. To see more, run `" + d.name + " -l debug`."
		if d.Exit != "" {
			found.Summary += " with " + d.Exit
		}
		if cause := lastCause(lines); cause != "" {
			found.Summary += ": " + cause
		}
	}
	if len(d.config.Errors) == 0 {
		found.repair = startService(f, d.name)
	}
	return []fault{found}
}

const (
	// lookBack is how many of a daemon's lines are searched for a cause.
	lookBack = 200
	// stopMessage is in the line that Salt logs when it is told to stop.
	stopMessage = "received a SIG"
)

// crashed tells a daemon that gave up from one that was stopped. Salt often
// exits with status 0 after a fatal error.
func crashed(lines []string) bool {
	all := strings.Join(lines, "\n")
	return !strings.Contains(all, stopMessage) && fatalLine.MatchString(all)
}

var (
	// logPrefix is the time, the logger, the level and the process of a line of Salt's.
	logPrefix = regexp.MustCompile(`^(?:[\d-]+ [\d:,]+ )?(?:\[[^\]]*\] ?)*`)
	fatalLine = regexp.MustCompile(`(?m)^[\w.]*(?:Error|Exception):|\[CRITICAL\]`)
	causeLine = regexp.MustCompile(`^[\w.]*(?:Error|Exception)\b|\[(?:ERROR|CRITICAL) *\]`)
)

// lastCause picks the daemon's last error, or else its last line.
func lastCause(lines []string) string {
	cause := ""
	for _, line := range slices.Backward(lines) {
		if cause = cmp.Or(cause, line); causeLine.MatchString(line) {
			cause = line
			break
		}
	}
	return fmt.Sprintf("%.200s", strings.TrimSpace(logPrefix.ReplaceAllString(cause, "")))
}

// heldPort finds the process that keeps a master from listening.
func heldPort(ctx context.Context, f *facts, d saltDaemon) (Finding, bool) {
	if d.role != "master" {
		return Finding{}, false
	}
	ports := []int{d.config.Port("publish_port", salt.PublishPort), d.config.Port("ret_port", salt.RequestPort)}
	address := cmp.Or(d.config.String("interface"), "0.0.0.0")
	for _, s := range service.Sockets(ctx, f.host, f.platform.OS) {
		overlaps := address == "0.0.0.0" || address == "::" || s.Local.Addr().IsUnspecified() || s.Local.Addr().String() == address
		if s.Remote.IsValid() || !overlaps || !slices.Contains(ports, int(s.Local.Port())) {
			continue
		}
		found := Finding{
			Kind: Service, Severity: Error, Subject: d.name,
			Summary:  fmt.Sprintf("%s cannot start: another process holds port %d", d.name, s.Local.Port()),
			Evidence: []string{"Something listens on " + s.Local.String()},
			Advice:   "It is often a master that was started by hand, or left by an earlier install. Stop it, or give this master another publish_port and ret_port.",
			Commands: f.serviceCommands(d.name, service.Restart),
		}
		if pid, command := s.Holder(f.host); pid != 0 {
			found.Evidence = []string{fmt.Sprintf("Process %d listens on %s: %.200s", pid, s.Local, command)}
			// A master's ports belong to its workers, which it would replace.
			if leftover, ok := service.FindProcess(f.host, d.name); ok && strings.Contains(command, d.name) {
				found.Commands = slices.Insert(found.Commands, 0, fmt.Sprint("kill ", leftover.PID))
			}
		}
		found.Evidence = append(found.Evidence, f.services.LastLines(ctx, d.name, 5)...)
		return found, true
	}
	return Finding{}, false
}

// idleServices is no fault: salt-call and salt-ssh need no daemon.
func idleServices(f *facts, daemons []saltDaemon) fault {
	found := Finding{
		Kind: Service, Severity: Info, Subject: daemons[len(daemons)-1].name,
		Summary: "None of Salt's daemons is running",
		Advice:  "salt-call works without them. Start the ones that this machine needs.",
	}
	for _, d := range daemons {
		switch {
		case d.role != "minion" && d.role != "master":
			// A syndic or an API does not start without settings of its own.
		case d.Exists:
			found.Commands = append(found.Commands, f.serviceCommands(d.name, service.Enable, service.Start)...)
		default:
			found.Commands = append(found.Commands, text.Command(d.name, "-d"))
		}
	}
	return fault{Finding: found}
}

// serviceCommands returns what a person would type, of the operations that this init system has.
func (f *facts) serviceCommands(name string, ops ...service.Op) []string {
	var lines []string
	for _, op := range ops {
		if args := f.services.Command(op, name); args != nil {
			lines = append(lines, text.Command(args...))
		}
	}
	return lines
}
