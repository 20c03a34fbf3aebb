// Package tui is the interactive doctor. It shows the same report as --json, and
// reaches the machine only through the functions of a Doctor.
package tui

import (
	"context"
	"errors"
	"fmt"

	"github.com/saltup/saltup/doctor"
	"github.com/saltup/saltup/internal/plan"
	"github.com/saltup/saltup/internal/ui"
)

// Doctor is what the screen can ask for.
type Doctor struct {
	// Diagnose tells progress of each check as it starts and ends.
	Diagnose func(ctx context.Context, progress func(doctor.Check)) (ui.Report, error)
	// Plan returns the repair of some findings of a report.
	Plan  func(doctor.Report, context.Context, ...doctor.Finding) (doctor.Plan, error)
	Apply func(context.Context, doctor.Plan, func(plan.Event)) (plan.Result, error)
	// Save writes a report to a new file, and returns its path.
	Save func(ui.Report) (string, error)
	// Sudo is the command that repairs as root. It is empty when saltup is root.
	Sudo string
}

var errUnfinished = errors.New("stopped before the checks had finished")

// Run shows the doctor until the user quits, leaves a summary on the terminal, and
// returns the last diagnosis. It does not return while a repair is running.
func Run(ctx context.Context, term ui.Terminal, d Doctor) (ui.Report, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	m := newModel(ctx, d, term.Theme())
	lost := term.Run(m)
	if m.repairing() {
		m.endRepair()
	}
	for _, r := range m.repairs {
		term.Job(r.state, r.result)
		// The error of a repair that no diagnosis followed is returned below.
		if r.err != nil && (!m.stale || r != m.lastRepair()) {
			term.Fail(r.err)
		}
	}
	for _, path := range m.saved {
		term.Say("Saved the report as " + path)
	}
	if m.diagnosed && !m.stale {
		term.Recap(m.report)
	}
	switch {
	case m.failure != nil:
		return m.report, m.failure
	case lost != nil:
		return m.report, fmt.Errorf("the screen closed: %w\nAdd --plain to run without it", lost)
	case m.stale && m.lastRepair().err != nil:
		return m.report, m.lastRepair().err
	case m.stale || !m.diagnosed:
		return m.report, errUnfinished
	}
	return m.report, nil
}
