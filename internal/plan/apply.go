package plan

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"syscall"
)

// ErrStale means that no step was run, and that the plan must be made again.
var ErrStale = errors.New("another saltup changed this machine after the plan was made. Run the command again")

// Apply runs the steps in order. When one fails or the context is cancelled, it
// undoes what it can, backwards. Calls to observe, which may be nil, never overlap.
func (p Plan) Apply(ctx context.Context, observe func(Event)) (Result, error) {
	result := Result{Steps: p.describe(Skipped)}
	if p.Host == nil {
		return result, errors.New("this plan was made for a dry run, and can only be shown")
	}
	tx := &Tx{h: p.Host, step: -1, record: p.Record, observe: serialised(observe)}
	held, err := lock(ctx, p.Host, tx.Notify)
	if err != nil {
		return result, withNextMove(err)
	}
	defer func() { _ = held.Close() }()
	if err := CheckMounts(ctx, p.Host, p.Steps); err != nil {
		return result, err
	}
	if err := tx.begin(ctx, p.Basis); err != nil {
		return result, withNextMove(err)
	}
	tx.journal.Title = p.Title
	err = tx.RunSteps(ctx, p.Steps, func(step int, status Status) {
		tx.step = step
		tx.report(&result, step, status)
	})
	if err == nil {
		err = tx.Checkpoint()
	}
	if err != nil {
		p.undoSteps(ctx, tx, &result)
	}
	for i, step := range p.Steps {
		result.Changed = result.Changed || (result.Steps[i].Status == Done && !step.Check)
	}
	result.Changed = result.Changed || len(result.NotUndone) > 0
	result.Kept = tx.kept
	return result, withNextMove(err)
}

// RunSteps runs those of the steps that are not done, in order, and stops at the first
// failure. It tells report of each step's status. A step may use it to run a smaller plan.
func (tx *Tx) RunSteps(ctx context.Context, steps []Step, report func(step int, status Status)) error {
	for i, step := range steps {
		if ctx.Err() != nil {
			return interrupted(ctx)
		}
		if step.IsDone(ctx) {
			report(i, Unchanged)
			continue
		}
		report(i, Running)
		if err := step.Apply(ctx, tx); err != nil {
			report(i, Failed)
			if ctx.Err() != nil {
				return interrupted(ctx)
			}
			return err
		}
		report(i, Done)
	}
	return nil
}

func (p Plan) undoSteps(ctx context.Context, tx *Tx, result *Result) {
	if len(tx.journal.Records) > 0 {
		tx.Notify("Undoing the changes")
	}
	result.NotUndone = tx.rollBack(context.WithoutCancel(ctx))
	for i, step := range p.Steps {
		switch {
		case result.Steps[i].Status == Failed && step.Irreversible && i < tx.firstUndoable:
			// The step has made its own changes final.
			result.NotUndone = append(result.NotUndone, result.Steps[i].Title+" (in part)")
		case result.Steps[i].Status != Done || step.Check:
		case step.Irreversible || i < tx.firstUndoable:
			result.NotUndone = append(result.NotUndone, result.Steps[i].Title)
		default:
			tx.report(result, i, Undone)
		}
	}
}

func (tx *Tx) report(result *Result, step int, status Status) {
	result.Steps[step].Status = status
	tx.observe(Event{Step: step, Status: status})
}

func serialised(observe func(Event)) func(Event) {
	var mutex sync.Mutex
	return func(e Event) {
		mutex.Lock()
		defer mutex.Unlock()
		if observe != nil {
			observe(e)
		}
	}
}

func interrupted(ctx context.Context) error {
	return fmt.Errorf("interrupted (%w), and stopped at a safe point. Run the same command again to finish", context.Cause(ctx))
}

// withNextMove adds the way forward to the failures that any step can meet.
func withNextMove(err error) error {
	switch {
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT):
		return fmt.Errorf("%w\nThe disk is full. Free some space and run the same command again", err)
	case errors.Is(err, syscall.EROFS):
		return fmt.Errorf("%w\nMount that file system read-write and run the same command again", err)
	}
	return err
}
