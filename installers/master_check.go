package installers

import (
	"context"
	"sync"

	"github.com/saltup/saltup/doctor"
	"github.com/saltup/saltup/internal/plan"
	"github.com/saltup/saltup/internal/salt"
)

// masterCheck has the doctor try a minion's master. What it finds is only ever a
// warning, because a master is often installed after its minions.
type masterCheck struct {
	*machine
	draft  *draft
	method method
	roles  roleChoice
	// findings waits for the doctor's answer. It is nil until the check has been started.
	findings func() []doctor.Finding
}

func (c *masterCheck) start(ctx context.Context) {
	program := c.method.launcher(c.roles.mainProgram())
	opts := doctor.Options{Program: program, MasterOnly: true, Roles: salt.OnlyDaemons(c.roles.asked), Host: c.h}
	c.findings = sync.OnceValue(func() []doctor.Finding {
		report, _ := doctor.Diagnose(ctx, opts)
		return report.Findings
	})
	go c.findings()
}

// startEarly starts the check during the planning if a minion is running and keeps its master, to save time in a second run.
func (c *masterCheck) startEarly(ctx context.Context, req Request) {
	if !req.DryRun && len(req.Files) == 0 && c.daemons.Status(ctx, salt.Unit{Role: salt.Minion}).Running &&
		(req.Master == "" || req.Master == c.config(salt.Minion).String("master")) {
		c.start(ctx)
	}
}

func (c *masterCheck) addStep(req Request) {
	hasNoMaster := func() bool {
		masters, _ := c.config(salt.Minion).Masters()
		return len(masters) == 0 && req.Master == ""
	}
	if len(req.Files) == 0 && hasNoMaster() {
		return
	}
	c.draft.add(plan.Step{
		Title: "Try to reach the master", Check: true,
		Done: func(context.Context) bool { return hasNoMaster() },
		Apply: func(ctx context.Context, _ *plan.Tx) error {
			// An answer from before the minion's restart is out of date.
			if c.findings == nil || c.draft.restarts.started[salt.Minion] {
				c.start(ctx)
			}
			for _, f := range c.findings() {
				if f.Severity == doctor.Error {
					f.Severity = doctor.Warning
				}
				c.draft.report(f)
			}
			return nil
		},
	})
}
