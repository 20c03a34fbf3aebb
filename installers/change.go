package installers

import (
	"github.com/saltup/saltup/doctor"
	"github.com/saltup/saltup/internal/plan"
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
// unless the plan is for an image. Its other fields are saltup's own, and may change.
type Plan = plan.Plan

// Event reports the progress of a Plan to the observer that Apply is given.
type Event = plan.Event

// ErrStale is the error of a Plan whose machine another run has changed since it
// was made. No step was run: plan again.
var ErrStale = plan.ErrStale
