package main

import (
	"context"
	"errors"

	"github.com/saltup/saltup/doctor"
	"github.com/saltup/saltup/installers"
	"github.com/saltup/saltup/internal/plan"
	"github.com/saltup/saltup/internal/runs"
	"github.com/saltup/saltup/internal/ui"
)

// loggedRun is a run that is being entered in the history, with a terminal that writes to its log.
type loggedRun struct {
	*runs.Run
	log ui.Terminal
}

// applyAndLog applies a plan, and enters the run in the history that `status` shows. A run that changes nothing and
// does not fail is left out, unless someone will look for it there. So is a run on an image.
func (a *app) applyAndLog(ctx context.Context, p doctor.Plan, preview plan.Result, awaited bool,
	observe func(plan.Event)) (plan.Result, error) {
	if p.Host == nil || p.Host.Root != "" || (!awaited && !mayHaveWork(preview)) {
		return p.Apply(ctx, observe)
	}
	run, err := runs.Begin(p.Host, p.Title)
	if err != nil {
		if awaited {
			return plan.Result{Steps: preview.Steps}, err
		}
		// The engine writes to the same disk, and says better what is wrong with it. A repair may even make room there.
		return p.Apply(ctx, observe)
	}
	a.run = &loggedRun{run, ui.New(nil, run.Log, run.Log, func(string) string { return "" }).Plain()}
	a.run.log.Plan(p, preview)
	var result plan.Result
	err = a.run.log.Progress(ctx, preview.Steps, func(ctx context.Context, log func(plan.Event)) (err error) {
		result, err = p.Apply(ctx, func(e plan.Event) {
			log(e)
			observe(e)
		})
		return err
	})
	if errors.Is(err, installers.ErrStale) || (err == nil && !result.Changed && !awaited) {
		run.Discard()
		return result, err
	}
	if unsaved := run.Finish(result, err); unsaved != nil {
		observe(plan.Event{Notice: "The run's result could not be entered in the history: " + unsaved.Error()})
	}
	if err != nil {
		a.run.log.Fail(err)
	}
	return result, err
}
