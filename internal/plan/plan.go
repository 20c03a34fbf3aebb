// Package plan is the engine that changes a machine: it shows steps, runs them
// in order under one lock, and undoes them when one fails. It knows nothing of Salt.
package plan

import (
	"context"

	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/text"
	"github.com/saltup/saltup/progress"
)

// Step is one change, named verb first.
type Step struct {
	Title string
	// Commands are shown in the plan. Apply is what runs them.
	Commands [][]string
	// Details are further lines to show, such as the files that the step removes.
	Details []string
	// Removes lists the files and directories that the step removes, moves or
	// replaces. The plan is refused while something is mounted in one of them.
	Removes []string
	// Irreversible marks what a failure cannot undo, such as a package manager's work.
	Irreversible bool
	// Check marks a step that only looks, and so is not a change.
	Check bool
	// Done reports whether there is nothing to do. It is asked for the preview,
	// and again just before Apply, so it must change nothing. Nil means that the step always runs.
	Done func(context.Context) bool
	// Apply changes the machine through the Tx, which records how to undo it.
	Apply func(context.Context, *Tx) error
}

// IsDone reports whether the step has nothing to do.
func (s Step) IsDone(ctx context.Context) bool { return s.Done != nil && s.Done(ctx) }

// Plan is a list of steps, and what to tell the user before asking. The public
// doctor.Plan has the same fields, so that each can be converted to the other.
type Plan struct {
	Title    string
	Notes    []string
	Warnings []string
	Steps    []Step
	// Host is the machine that the plan was made for. A plan without one can only be shown.
	Host *host.Host
	// Basis is the receipt that the plan was made from, if it depends on one.
	// Apply returns ErrStale when another run has changed it since.
	Basis *Receipt
	// Record, when not nil, is stored as the receipt's Install. It is read each
	// time the receipt is saved, so a step may add to it.
	Record any
}

// The types in which a plan reports are public, so that other modules can name them.
type (
	// Status says how far a step has come.
	Status = progress.Status
	// StepResult is a step as it is shown.
	StepResult = progress.StepResult
	// Result is what a run did or would do.
	Result = progress.Result
	// Event reports the progress of a run.
	Event = progress.Event
)

// The statuses of a step.
const (
	Planned   = progress.Planned
	Running   = progress.Running
	Done      = progress.Done
	Unchanged = progress.Unchanged
	Failed    = progress.Failed
	Undone    = progress.Undone
	Skipped   = progress.Skipped
)

// Preview says which steps would run. It changes nothing and needs no privilege.
func (p Plan) Preview(ctx context.Context) Result {
	result := Result{Steps: p.describe(Planned)}
	for i, step := range p.Steps {
		if step.IsDone(ctx) {
			result.Steps[i].Status = Unchanged
		} else if !step.Check {
			result.Changed = true
		}
	}
	return result
}

// CheckMounts refuses steps that would have to remove what is mounted. A planner
// calls it so that a dry run is refused too; Apply asks again before the first step.
func CheckMounts(ctx context.Context, h *host.Host, steps []Step) error {
	for _, step := range steps {
		for _, path := range step.Removes {
			if err := host.CheckUnmounted(h.LinkPath(path)); err != nil && !step.IsDone(ctx) {
				return err
			}
		}
	}
	return nil
}

func (p Plan) describe(status Status) []StepResult {
	results := make([]StepResult, len(p.Steps))
	for i, step := range p.Steps {
		results[i] = StepResult{Title: text.Safe(step.Title), Status: status, Irreversible: step.Irreversible}
		for _, args := range step.Commands {
			results[i].Commands = append(results[i].Commands, text.Safe(text.Command(args...)))
		}
		for _, detail := range step.Details {
			results[i].Details = append(results[i].Details, text.Safe(detail))
		}
	}
	return results
}
