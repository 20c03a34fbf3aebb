package saltcheck

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/saltup/saltup/doctor/internal/check"
	"github.com/saltup/saltup/finding"
	"github.com/saltup/saltup/internal/daemon"
	"github.com/saltup/saltup/internal/logs"
	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/service"
	"github.com/saltup/saltup/internal/text"
)

// This file is about services that the init system calls running.

// flappingService reports a daemon that systemd has just started again. That is an error when the start before ended
// in a failure that the daemon logged, and this one has not yet shown that it does better.
func flappingService(ctx context.Context, setup *Setup, d saltDaemon) []check.Issue {
	age := time.Since(d.status.Since)
	if d.status.PID == 0 || d.status.Restarts == 0 || age >= daemon.SlowestStart {
		return nil
	}
	found := finding.Finding{
		Kind: finding.Service, Severity: finding.Warning, Subject: d.name,
		Summary:  fmt.Sprintf("%s keeps dying: systemd has started it again %d times, the last a moment ago", d.name, d.status.Restarts),
		Advice:   "The journal has the lines of its earlier starts.",
		Commands: []string{text.Command("journalctl", "--unit", d.name, "--lines", "50")},
	}
	// A proxy signs in before it turns to its device, which is where it usually fails.
	recovered := setup.observe(ctx, d).Stage == daemon.Working && (d.role != salt.Proxy || age >= daemon.ProofTimeout)
	lines := service.DyingLines(ctx, setup.init, d.name, 12)
	if end := whyEnded(d, lines); end.gaveUp && !recovered {
		found.Severity, found.Summary, found.Evidence = finding.Error, d.name+" has failed, and was started again: "+end.reason, lines
	} else if d.status.Restarts == 1 || age >= 10*time.Second {
		return nil
	}
	return []check.Issue{{Finding: found}}
}

// failingProxy reports a proxy that cannot start. After an exception, its first process starts it again for ever, so the
// service does not fail.
func failingProxy(ctx context.Context, setup *Setup, d saltDaemon) []check.Issue {
	o := setup.observe(ctx, d)
	fatal, ok := o.Fatal()
	if !ok {
		return nil
	}
	found := finding.Finding{
		Kind: finding.Service, Severity: finding.Error, Subject: d.name,
		Summary: d.name + " fails each time that it starts: " + fatal.Message, Evidence: []string{fatal.Line},
		Advice: fmt.Sprintf("Mend the cause, which is often in the pillar of %s or at its device. To see more, run `%s`.",
			d.unit.Instance, debugCommand(d)),
	}
	explains := func(r logs.Record) bool {
		return r.Finding != nil && r.Finding.Severity == finding.Error && r.Finding.Kind == finding.Configuration
	}
	if i := slices.IndexFunc(o.Log, explains); i >= 0 {
		rule := o.Log[i].Finding
		found.Kind, found.Summary, found.Advice = rule.Kind, d.name+" cannot start. "+rule.Summary, rule.Advice
		found.Evidence = rule.Evidence
	}
	return []check.Issue{{Finding: found}}
}

// withoutItsMaster reports a syndic or an API beside a master that nobody has started. Both work through that master.
func withoutItsMaster(ctx context.Context, setup *Setup, d saltDaemon) []check.Issue {
	needs := salt.RoleNamed(d.role).Needs
	if needs == "" || !d.status.Running {
		return nil
	}
	// A master that is in use has its own findings, and one that has no service may run in another container.
	master := setup.daemon(salt.Unit{Role: needs})
	if !master.status.Exists || master.inUse() || master.status.Masked {
		return nil
	}
	if _, byHand := service.FindProcess(ctx, setup.host, setup.machine.Platform.OS, master.name); byHand {
		return nil
	}
	return []check.Issue{{Finding: finding.Finding{
		Kind: finding.Service, Severity: finding.Error, Subject: master.name,
		Summary:  fmt.Sprintf("%s cannot work, because %s is neither running nor enabled on this machine", d.name, master.name),
		Advice:   fmt.Sprintf("Start the master, or stop %s if this machine is not meant to have one.", d.name),
		Commands: setup.serviceCommands(master.name, service.Enable, service.Start),
	}}}
}
