package main

import (
	"context"

	"github.com/saltup/saltup/internal/detach"
	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/ui"
)

// workersStatus ends a command whose work another process has done. That process has written all the output.
type workersStatus int

func (workersStatus) Error() string { return "the run was made by a process of its own" }

// moveOutOfReach hands a command that changes the machine to a worker, if the user asked for that or if a Salt daemon has
// started it. It returns nil if this process is to do the work, and otherwise the error that ends the command.
//
// A worker has no terminal to ask on. So a command that will ask its user stays here until it has the answer.
func (a *app) moveOutOfReach(ctx context.Context, h *host.Host, opts changeOptions) error {
	switch {
	case a.worker != nil:
		return detach.LeaveDaemonsCgroup(a.host)
	case opts.dryRun || !opts.yes || h.Root != "" || !h.IsRoot():
		return nil
	case !opts.detach && !detach.UnderSalt(ctx, a.host):
		return nil
	}
	status, err := detach.Run(ctx, a.host, a.args)
	if err != nil {
		return err
	}
	return workersStatus(status)
}

// withConsent returns the options as they stand once the user has agreed, which a worker's caller has seen to.
func (a *app) withConsent(opts changeOptions) changeOptions {
	opts.yes = opts.yes || a.worker != nil
	return opts
}

// releaseCaller ends a command that was given --detach, and lets its run go on. outcome describes the plan.
func (a *app) releaseCaller(ctx context.Context, outcome ui.Change, opts changeOptions) {
	outcome.Detached, outcome.Log = true, a.run.Log.Path()
	outcome.Summary = "The run has started, and goes on by itself. `saltup status` shows how it ends."
	if opts.json {
		_ = a.document(outcome, nil) // Nobody may be listening, and the run goes on either way.
	} else {
		a.term.Say(outcome.Summary)
	}
	a.worker.ReleaseCaller(ctx)
}
