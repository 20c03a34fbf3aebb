package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/saltup/saltup/doctor"
	"github.com/saltup/saltup/internal/explain"
	"github.com/saltup/saltup/internal/text"
	"github.com/saltup/saltup/internal/ui"
)

func (a *app) explainCommand() *cobra.Command {
	var opts reportOptions
	cmd := &cobra.Command{
		Use:   "explain [FILE|-]...",
		Short: "Find the root cause in a log from another machine",
		Long: `explain reads a traceback, bootstrap output, a minion's log, a journal, a state
run's result or a whole bug report, and names the causes in it, the root cause
first. With no file, or with -, it reads standard input.

It goes by the log alone: it does not look at this machine, and runs nothing.
Each file is taken to come from a machine of its own.`,
		Example: `  saltup explain minion.log
  ssh web1 journalctl -u salt-minion | saltup explain
  salt-call state.apply 2>&1 | saltup explain --format markdown`,
		RunE: func(cmd *cobra.Command, names []string) error {
			if len(names) == 0 {
				names = []string{"-"}
			}
			findings, err := a.explain(cmd.Context(), names)
			return a.report(opts, ui.Report{FromLog: true, Report: doctor.Report{Findings: findings}}, err)
		},
	}
	opts.addFlags(cmd)
	return cmd
}

// explain reads every log that it can, so that one unreadable file does not cost the findings of the others.
func (a *app) explain(ctx context.Context, names []string) ([]doctor.Finding, error) {
	var logs [][]doctor.Finding
	var failures []error
	for _, name := range names {
		findings, err := a.explainFile(ctx, name)
		if ctx.Err() != nil {
			return nil, errors.New("stopped before the end of the log")
		}
		if name == "-" {
			name = "standard input"
		}
		if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
			err = pathErr.Err
		}
		if errors.Is(err, syscall.EISDIR) {
			err = fmt.Errorf("%w: name the logs in it", err)
		}
		if err != nil {
			failures = append(failures, usagef("cannot read %s: %w", name, err))
		}
		if len(names) > 1 {
			for i := range findings {
				findings[i].Evidence = append([]string{"In " + name + ":"}, findings[i].Evidence...)
			}
		}
		logs = append(logs, findings)
	}
	return explain.Merge(logs...), errors.Join(failures...)
}

func (a *app) explainFile(ctx context.Context, name string) ([]doctor.Finding, error) {
	log := os.Stdin
	if name != "-" {
		var err error
		if log, err = os.Open(name); err != nil {
			return nil, err
		}
		defer log.Close()
	} else if term.IsTerminal(int(log.Fd())) {
		a.term.Aside().Say("Paste the log, then press Ctrl-D.")
	}
	// A read from a terminal or a pipe cannot be interrupted. It runs in a goroutine, which Ctrl-C abandons.
	r, w := io.Pipe()
	defer r.Close()
	defer context.AfterFunc(ctx, func() { w.CloseWithError(ctx.Err()) })()
	go func() {
		n, err := io.Copy(w, log)
		switch {
		case n > 0 || err != nil:
		case name == "-":
			a.term.Aside().Say("standard input is empty. Errors go to standard error: put 2>&1 before the pipe.")
		default:
			a.term.Aside().Say(text.Safe(name) + " is empty. Errors go to standard error: save them with > FILE 2>&1.")
		}
		w.CloseWithError(err)
	}()
	return explain.Read(r)
}
