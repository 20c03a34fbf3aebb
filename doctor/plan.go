package doctor

import (
	"context"

	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/plan"
	"github.com/saltup/saltup/progress"
)

// Plan is a list of steps that change a machine. Show its Title, Notes, Warnings
// and Preview, and then run it once with Apply. installers.Plan is the same type.
type Plan struct {
	// Title says in one line what the plan does.
	Title string
	// Notes and Warnings are for the user to read before agreeing to the plan.
	Notes    []string
	Warnings []string

	// The remaining fields are saltup's own, and may change. Preview describes the steps.
	Steps  []plan.Step
	Host   *host.Host
	Basis  *plan.Receipt
	Record any
}

// Preview says which steps would run. It changes nothing and needs no privilege.
func (p Plan) Preview(ctx context.Context) Result { return plan.Plan(p).Preview(ctx) }

// Apply runs the steps in order, which needs root unless the plan is for an image.
// When a step fails or the context is cancelled, it undoes what it can, backwards.
// Calls to observe, which may be nil, never overlap.
func (p Plan) Apply(ctx context.Context, observe func(Event)) (Result, error) {
	return plan.Plan(p).Apply(ctx, observe)
}

// Event reports the progress of a Plan to the observer that Apply is given. Step is
// the index of its step. It carries a new Status, a Notice for the user, a Line of a
// command's output, or the bytes Done and Total of a download. See [progress.Event].
type Event = progress.Event

// Result is what a Plan did or would do: Changed, Steps, NotUndone and Kept. See [progress.Result].
type Result = progress.Result

// StepResult is one step of a Result: Title, Status, Commands, Details and Irreversible. See [progress.StepResult].
type StepResult = progress.StepResult

// StepStatus says how far a step of a Plan has come. In this package, Status is that of a check.
type StepStatus = progress.Status

// The statuses of a step, which [progress.Status] describes.
const (
	StepPlanned   = progress.Planned
	StepRunning   = progress.Running
	StepDone      = progress.Done
	StepUnchanged = progress.Unchanged
	StepFailed    = progress.Failed
	StepUndone    = progress.Undone
	StepSkipped   = progress.Skipped
)
