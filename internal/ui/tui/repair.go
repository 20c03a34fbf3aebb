package tui

import (
	"context"

	tea "charm.land/bubbletea/v2"

	"github.com/saltup/saltup/doctor"
	"github.com/saltup/saltup/internal/plan"
	"github.com/saltup/saltup/internal/ui"
)

// proposal is a plan that is being shown to the user for approval. Until ready is set, the plan is still being made.
type proposal struct {
	findings []doctor.Finding
	plan     doctor.Plan
	preview  plan.Result
	ready    bool
}

// planned is the message that completes a proposal.
type planned struct {
	of      *proposal
	plan    doctor.Plan
	preview plan.Result
	err     error
}

// repair is a plan that the user has accepted.
type repair struct {
	findings []doctor.Finding
	job      *ui.Job
	state    ui.JobState
	// The job writes result. It and err may be read once state.Finished is set.
	result plan.Result
	err    error
}

func (m *model) lastRepair() *repair { return m.repairs[len(m.repairs)-1] }

func (m *model) repairing() bool { return len(m.repairs) > 0 && !m.lastRepair().state.Finished }

func (m *model) fixSelected() tea.Cmd {
	f, ok := m.finding()
	switch {
	case !ok:
		m.say(ui.Normal, "There is nothing to repair.")
	case f.Ignored:
		m.say(ui.Normal, "This finding is ignored. Run without --ignore to repair it.")
	case !f.Fixable:
		m.say(ui.Normal, "saltup does not repair this one: follow its advice.")
	default:
		return m.propose(f)
	}
	return nil
}

func (m *model) fixAll() tea.Cmd {
	fixable := m.report.Fixable()
	if len(fixable) == 0 {
		m.say(ui.Normal, "There is nothing that saltup can repair.")
		return nil
	}
	return m.propose(fixable...)
}

// propose makes the plan in the background, because that may ask a package manager or a server, and would freeze the
// screen.
func (m *model) propose(findings ...doctor.Finding) tea.Cmd {
	m.open(findingsTab)
	pending, report := &proposal{findings: findings}, m.report.Report
	m.proposal = pending
	return func() tea.Msg {
		p, err := m.doctor.Plan(report, m.ctx, findings...)
		return planned{of: pending, plan: p, preview: p.Preview(m.ctx), err: err}
	}
}

func (m *model) showPlan(p planned) {
	switch {
	case p.of != m.proposal:
		// The user left this proposal before its plan was ready, so the plan is dropped.
	case p.err != nil:
		m.proposal = nil
		m.say(ui.Bad, "Cannot plan the repair: "+p.err.Error())
	default:
		m.proposal.plan, m.proposal.preview, m.proposal.ready = p.plan, p.preview, true
	}
}

func (m *model) apply() tea.Cmd {
	accepted := m.proposal
	if !accepted.ready {
		return nil
	}
	if m.doctor.Sudo != "" {
		m.say(ui.Caution, "Repairs need root. Quit, and run the command that is shown.")
		return nil
	}
	r := &repair{findings: accepted.findings, state: ui.JobState{Steps: ui.Clean(accepted.preview.Steps)}}
	r.job = ui.StartJob(m.ctx, accepted.preview.Steps, func(ctx context.Context, observe func(plan.Event)) (err error) {
		r.result, err = m.doctor.Apply(ctx, accepted.plan, observe)
		return err
	})
	m.repairs, m.stale = append(m.repairs, r), true
	m.open(repairTab)
	return m.tick()
}

// watchRepair follows the job, and diagnoses again when it has ended. A failure
// stays on the screen meanwhile.
func (m *model) watchRepair() tea.Cmd {
	r := m.lastRepair()
	if r.state = r.job.State(); !r.state.Finished {
		return m.tick()
	}
	m.endRepair()
	if r.state.Stopping {
		return tea.Quit
	}
	if m.open(findingsTab); r.err != nil {
		m.open(repairTab)
	}
	return m.diagnose()
}

func (m *model) endRepair() {
	r := m.lastRepair()
	r.err = r.job.Wait()
	r.state = r.job.State()
}
