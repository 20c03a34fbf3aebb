package saltcheck

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/saltup/saltup/doctor/internal/check"
	"github.com/saltup/saltup/finding"
	"github.com/saltup/saltup/internal/daemon"
	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/masterping"
	"github.com/saltup/saltup/internal/plan"
	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/service"
	"github.com/saltup/saltup/internal/text"
)

// CheckProcesses finds daemons that their init system calls running, and that are frozen, stuck or there twice.
func (setup *Setup) CheckProcesses(ctx context.Context) (issues []check.Issue, err error) {
	for d, seen := range setup.running(ctx) {
		if frozen := frozenProcesses(setup.host, seen); len(frozen) > 0 {
			issues = append(issues, setup.frozenDaemon(d, frozen))
		} else if found, hangs := setup.hangsAsItStarts(ctx, d); hangs {
			issues = append(issues, found)
		} else if found, lost := setup.lostSockets(d, seen); lost {
			issues = append(issues, found)
		} else if d.role == salt.Master {
			issues = append(issues, setup.muteMaster(ctx, d)...)
		}
		issues = append(issues, setup.twins(ctx, d)...)
	}
	return issues, nil
}

// isSaltProcess tells the processes of a daemon from the programs that its jobs and grains have started.
func isSaltProcess(seen daemon.Observation, process service.Member) bool {
	return process.PID == seen.Status.PID || strings.Contains(process.Title, salt.Program(seen.Unit.Role)) || process.HasSaltsTitle()
}

// frozenProcesses returns the daemon's own processes that a signal has stopped, or all of them if its control group is
// frozen. A single job that is stopped does not count.
func frozenProcesses(h *host.Host, seen daemon.Observation) []service.Member {
	if len(seen.Processes) > 0 && service.InFrozenGroup(h, seen.Processes[0].PID) {
		return seen.Processes
	}
	return slices.DeleteFunc(slices.Clone(seen.Processes), func(p service.Member) bool {
		return p.State != "T" || !isSaltProcess(seen, p) || strings.Contains(p.Title, "jid=")
	})
}

func (setup *Setup) frozenDaemon(d saltDaemon, frozen []service.Member) check.Issue {
	found := check.Issue{Finding: finding.Finding{
		Kind: finding.Service, Severity: finding.Error, Subject: d.name,
		Summary: d.name + " is frozen: a signal has stopped its processes",
		Advice:  "It keeps its connections, and does nothing. Unless somebody is debugging it, let it continue.",
	}}
	if service.InFrozenGroup(setup.host, frozen[0].PID) {
		found.Summary = d.name + " is frozen: its control group is paused"
		if setup.init.Name() == "systemd" {
			found.Commands = []string{text.Command("systemctl", "thaw", d.name)}
		}
		return found
	}
	command := []string{"kill", "-CONT"}
	for _, process := range frozen {
		command = append(command, strconv.Itoa(process.PID))
	}
	found.Evidence = []string{"ps shows the state T for " + text.List(command[2:], "and")}
	found.Commands = []string{text.Command(command...)}
	found.Repair.Steps = []plan.Step{{
		Title: "Let " + d.name + " continue", Commands: [][]string{command},
		Apply: func(ctx context.Context, _ *plan.Tx) error {
			// The processes are listed again, since an id may have passed to another program meanwhile.
			now := daemon.Observe(ctx, setup.host, setup.init, d.unit, setup.init.Status(ctx, d.name))
			for _, process := range now.Processes {
				if process.State != "T" || setup.host.Root != "" {
					continue
				}
				if err := syscall.Kill(process.PID, syscall.SIGCONT); err != nil && !errors.Is(err, syscall.ESRCH) {
					return fmt.Errorf("continue process %d: %w", process.PID, err)
				}
			}
			return nil
		},
	}}
	return found
}

// lostSockets finds a daemon whose processes can no longer reach each other, because something has cleaned away their
// sockets. Its connections stay up, and no job gets through.
func (setup *Setup) lostSockets(d saltDaemon, seen daemon.Observation) (check.Issue, bool) {
	if seen.Stage != daemon.Working || len(unitSettings(setup.host, d, "PrivateTmp")) > 0 {
		return check.Issue{}, false
	}
	lost := slices.DeleteFunc(service.LocalSocketPaths(setup.host, seen.Processes), func(path string) bool {
		_, err := setup.host.Stat(path)
		return filepath.Ext(path) != ".ipc" || !errors.Is(err, fs.ErrNotExist)
	})
	if len(lost) == 0 {
		return check.Issue{}, false
	}
	return check.Issue{Repair: restartService(setup, d.unit), Finding: finding.Finding{
		Kind: finding.Service, Severity: finding.Error, Subject: d.name,
		Summary:  fmt.Sprintf("The sockets of %s in %s have been deleted while it runs", d.name, filepath.Dir(lost[0])),
		Evidence: []string{"It listens at " + text.List(lost, "and") + ", where there is no file"},
		Advice:   "A restart makes them again. If it happens again, look for a job or a tmpfiles rule that cleans that folder.",
		Commands: setup.serviceCommands(d.name, service.Restart),
	}}, true
}

// muteMaster finds a master that has had its time to start, and does not listen or has no worker that answers.
func (setup *Setup) muteMaster(ctx context.Context, d saltDaemon) []check.Issue {
	seen := setup.observe(ctx, d)
	if _, fatal := seen.Fatal(); fatal || d.isYoung() || len(d.config.Errors) > 0 {
		return nil
	}
	ports := seen.Ports()
	found := check.Issue{Symptom: true, Finding: finding.Finding{
		Kind: finding.Service, Severity: finding.Error, Subject: d.name,
		Advice: "No minion can use it. Its log may say why. To see more, stop it and run `salt-master -l debug`.",
	}}
	if closed := slices.IndexFunc(ports, func(port int) bool { _, listens := seen.ListensOn(port); return !listens }); closed >= 0 {
		found.Summary = fmt.Sprintf("%s runs, and does not listen on port %d, %s after its start",
			d.name, ports[closed], seen.Age().Round(time.Second))
		if len(seen.Listening) >= len(ports) && !seen.Inexact {
			found.Severity, found.Advice = finding.Warning, "It listens on other ports. If they were changed since its start, restart it."
		}
	} else {
		address, _ := seen.ListensOn(ports[1])
		target := pingTarget(d, address.Addr().String(), ports[1])
		target.Timeout = masterTimeout + busyTimeout
		// A master of Salt's has a process for each worker, so a lone process is not one whose silence means anything.
		if len(seen.Processes) == 1 {
			return nil
		}
		answer := masterping.Ping(ctx, target)
		if !isMute(answer) {
			return nil
		}
		found.Summary = fmt.Sprintf("%s runs, and does not work: port %d %s", d.name, ports[1], answer.State)
		found.Advice = "Its workers have died, are stuck or are overloaded. An ext_pillar, returner or file server that hangs can " +
			"hold them all. " + found.Advice
	}
	if record, ok := lastException(seen.Log); ok {
		found.Summary, found.Evidence = found.Summary+". Its last exception is "+record.Message, []string{record.Line}
	}
	return []check.Issue{found}
}

// twins finds a second minion on this machine that is signed in to the same master under the same id.
func (setup *Setup) twins(ctx context.Context, d saltDaemon) (issues []check.Issue) {
	seen := setup.observe(ctx, d)
	if !hasMaster(d) || d.role == salt.Syndic || !seen.SignedIn() || seen.Inexact || d.config.ID() == "" {
		return nil
	}
	// The other daemon has no service, so the journal has none of its lines.
	withoutJournal := setup.init
	if withoutJournal.Name() == "systemd" {
		withoutJournal = service.For(setup.host, "none")
	}
	for _, process := range service.FindAllProcesses(ctx, setup.host, setup.machine.Platform.OS, d.name) {
		if slices.ContainsFunc(seen.Processes, func(own service.Member) bool { return own.PID == process.PID }) {
			continue
		}
		other := daemon.Observe(ctx, setup.host, withoutJournal, d.unit,
			service.Status{Running: true, PID: process.PID, Since: process.Since, Args: process.Args, Env: process.Env})
		sameMaster := slices.ContainsFunc(other.Subscriptions, func(a netip.AddrPort) bool {
			return slices.Contains(seen.Subscriptions, a)
		})
		// A job that has left its parent keeps the daemon's name and sockets. A daemon has a second process of Salt's.
		isDaemon := len(other.Processes) > 1 && isSaltProcess(other, other.Processes[1]) &&
			!strings.Contains(other.Processes[0].Title, "jid=")
		if !sameMaster || !isDaemon || other.Config.ID() != d.config.ID() {
			continue
		}
		issues = append(issues, check.Issue{Finding: finding.Finding{
			Kind: finding.Service, Severity: finding.Error, Subject: d.name,
			Summary:  fmt.Sprintf("Two daemons here are signed in as %s, so every job runs twice", d.config.ID()),
			Evidence: []string{fmt.Sprintf("Process %d is %.200s", process.PID, other.Processes[0].Title)},
			Advice: fmt.Sprintf("The service of %s is process %d. The other is process %d, with its configuration in %s. "+
				"End it, or give it an id and a key of its own.", d.name, d.status.PID, process.PID, other.Config.Dir),
			Commands: []string{fmt.Sprint("kill ", process.PID)},
		}})
	}
	return issues
}
