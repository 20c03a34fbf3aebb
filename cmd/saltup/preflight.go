package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/saltup/saltup/detect"
	"github.com/saltup/saltup/doctor"
	"github.com/saltup/saltup/internal/advice"
	"github.com/saltup/saltup/internal/preflight"
	"github.com/saltup/saltup/internal/ui"
)

// preflightRun is one run of `saltup preflight`.
type preflightRun struct {
	*app
	version, repo string
	states        []string
	output        reportOptions
}

func (a *app) preflightCommand() *cobra.Command {
	p := &preflightRun{app: a}
	cmd := &cobra.Command{
		Use:   "preflight [VERSION]",
		Short: "Say what an upgrade of Salt will break, before you run it",
		Long: `Read Salt's configuration, its extra libraries and the state, pillar and reactor
trees, and list what the release VERSION will break, where, and what to do.
It renders no template, runs nothing and changes nothing.

VERSION is latest (the default), lts, a line (3008) or a release (3008.2). With a
line or a release, and no --repo, it needs no Salt, no root and no network.

These can also come from a variable: SALTUP_VERSION, SALTUP_REPO, SALTUP_FORMAT,
SALTUP_FAIL_ON, SALTUP_IGNORE, and SALTUP_STATES with colons between its paths.
A flag wins.

Exit status: 0 nothing breaks, 1 a finding at or above --fail-on, 2 wrong usage.`,
		Example: `  sudo saltup preflight 3008
  saltup preflight 3008 --states salt --states pillar --format github
  saltup preflight latest --repo https://mirror.example.org/salt
  saltup preflight 3008 --states . --ignore removed-module:states/npm`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 1 {
				return fmt.Errorf("preflight takes one VERSION, and got %q: give each tree its own --states", args)
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := p.readEnvironment(cmd); err != nil {
				return err
			}
			if len(args) > 0 {
				p.version = args[0]
			}
			report, err := p.run(cmd.Context())
			if _, wrong := errors.AsType[*preflight.InputError](err); wrong {
				err = usageError{err}
			} else if cmd.Context().Err() != nil {
				err = errors.New("stopped before all files were read")
			}
			return a.report(p.output, report, err)
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringArrayVar(&p.states, "states", nil, "read `PATH`, a folder or a file, in place of this machine's trees (repeatable)")
	flags.StringVar(&p.repo, "repo", "", "read the release's own files from the repository at `URL`")
	p.output.addFlags(cmd)
	flags.Lookup("ignore").Usage = "list the findings of `KIND[:SUBJECT]`, but do not fail on them (repeatable)"
	return cmd
}

func (p *preflightRun) readEnvironment(cmd *cobra.Command) error {
	p.version = p.host.Getenv("SALTUP_VERSION")
	if len(p.states) == 0 {
		p.states = filepath.SplitList(p.host.Getenv("SALTUP_STATES"))
	}
	variables := pflag.NewFlagSet("preflight", pflag.ContinueOnError)
	for _, name := range []string{"repo", "format", "fail-on", "ignore"} {
		variables.AddFlag(cmd.Flags().Lookup(name))
	}
	return p.fillFromEnvironment(variables)
}

func (p *preflightRun) run(ctx context.Context) (ui.Report, error) {
	// The Preflight field is set from the start, because it is how a report of a failure names its command.
	report := ui.Report{Preflight: &preflight.Coverage{Target: p.version}}
	platform, err := detect.Detect(ctx, "")
	if err != nil {
		return report, err
	}
	// A mistyped path should not cost a download.
	if err := preflight.CheckStates(p.host, p.states); err != nil {
		return report, err
	}
	target, err := preflight.FindTarget(ctx, p.host, p.version, p.repo)
	if err != nil {
		return report, err
	}
	found, err := preflight.Run(ctx, preflight.Request{Host: p.host, Platform: platform, Target: target, States: p.states})
	if err != nil {
		return report, err
	}
	report.Host, report.Findings, report.Preflight = platform, found.Findings, &found.Coverage
	for i, f := range report.Findings {
		report.Findings[i] = advice.For(platform).Finding(f)
	}
	for _, c := range found.Checks {
		check := doctor.Check{ID: c.ID, Title: c.Title, Status: doctor.OK, Detail: c.Detail}
		if c.Problem {
			check.Status = doctor.Problem
		} else if c.Skipped {
			check.Status = doctor.Skipped
		}
		report.Checks = append(report.Checks, check)
	}
	return report, nil
}
