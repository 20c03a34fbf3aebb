package installers

import (
	"github.com/saltup/saltup/doctor"
	"github.com/saltup/saltup/internal/plan"
	"github.com/saltup/saltup/progress"
)

// Change is a planned install or removal. Applying its Plan completes the other fields.
type Change struct {
	Plan Plan
	// Method is "package", "onedir" or "venv".
	Method string
	// Version is empty until it is known.
	Version string
	// Findings say why the plan failed, or what still needs attention.
	Findings []doctor.Finding
	// Next says what the user may want to do after a run that went well.
	Next []string
}

// Plan is a list of steps that change a machine. Show its Title, Notes, Warnings
// and Preview(ctx), and run it once with Apply(ctx, observe), which needs root
// unless the plan is for an image. See [doctor.Plan], which is the same type.
type Plan = doctor.Plan

// Event reports the progress of a Plan to the observer that Apply is given. Step is
// the index of its step. It carries a new Status, a Notice for the user, a Line of a
// command's output, or the bytes Done and Total of a download. See [progress.Event].
type Event = progress.Event

// Result is what a Plan did or would do: Changed, Steps, NotUndone and Kept. See [progress.Result].
type Result = progress.Result

// StepResult is one step of a Result: Title, Status, Commands, Details and Irreversible. See [progress.StepResult].
type StepResult = progress.StepResult

// Status says how far a step of a Plan has come.
type Status = progress.Status

// The statuses of a step, which [progress.Status] describes.
const (
	Planned   = progress.Planned
	Running   = progress.Running
	Done      = progress.Done
	Unchanged = progress.Unchanged
	Failed    = progress.Failed
	Undone    = progress.Undone
	Skipped   = progress.Skipped
)

// ErrStale is the error of a Plan whose machine another run has changed since it
// was made. No step was run: plan again.
var ErrStale = plan.ErrStale
