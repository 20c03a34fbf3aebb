// Package other names the types of a plan as another module would. It only has to compile.
package other

import (
	"context"

	"github.com/saltup/saltup/doctor"
	"github.com/saltup/saltup/installers"
)

var (
	_ installers.Plan       = doctor.Plan{}
	_ installers.Event      = doctor.Event{Status: installers.Running}
	_ installers.Result     = doctor.Result{Steps: []installers.StepResult{{Status: doctor.StepDone}}}
	_ installers.StepResult = doctor.StepResult{}

	_ = []doctor.StepStatus{
		installers.Planned, installers.Running, installers.Done, installers.Unchanged,
		installers.Failed, installers.Undone, installers.Skipped,
	}
	_ = []installers.Status{
		doctor.StepPlanned, doctor.StepRunning, doctor.StepDone, doctor.StepUnchanged,
		doctor.StepFailed, doctor.StepUndone, doctor.StepSkipped,
	}

	_ func(context.Context) installers.Result                                  = installers.Plan{}.Preview
	_ func(context.Context, func(installers.Event)) (installers.Result, error) = installers.Plan{}.Apply
)

// FirstTitle uses the fields that release c43955d had beside the documented ones.
func FirstTitle(p installers.Plan) string {
	if p.Host == nil || p.Basis == nil || p.Record == nil || len(p.Steps) == 0 {
		return p.Title
	}
	return p.Steps[0].Title
}
