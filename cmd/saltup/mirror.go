package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/saltup/saltup/doctor"
	"github.com/saltup/saltup/internal/mirror"
	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/text"
	"github.com/saltup/saltup/internal/ui"
)

func (a *app) mirrorCommand() *cobra.Command {
	var req mirror.Request
	var opts changeOptions
	described := mirrorFlags(&req)
	cmd := &cobra.Command{
		Use:   "mirror DIR [VERSION]...",
		Short: "Copy releases of Salt into a folder, for machines with no network",
		Long: `mirror copies releases of Salt, and the wheels of extra libraries, into a plain
folder. Machines install from it with --repo file://DIR, or from any static web
server that serves it. Salt's own signatures and digests still verify there.

It needs no root. It resumes, fetches only what is new, and keeps what the
folder already holds.

VERSION is latest, lts, a line (3006) or a release (3008.1). What is left out is
as the folder was last asked, and at first the latest, by every method, for this
machine's CPU.

A flag that describes the mirror can also come from a variable: SALTUP_ARCH for
--arch, and SALTUP_VERSION. A flag wins.`,
		Example: `  saltup mirror /srv/salt
  saltup mirror /srv/salt 3006 lts --arch amd64,arm64 --pip pymysql
  saltup install --repo file:///srv/salt --pip pymysql`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errors.New("mirror needs the folder to copy into")
			}
			if _, err := salt.ParseWant(args[0]); err == nil && args[0] != "" {
				return fmt.Errorf("mirror takes the folder first, and %q is a version. For a folder of that name, write ./%[1]s", args[0])
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := a.fillFromEnvironment(described); err != nil {
				return err
			}
			if req.Dir, req.Versions = args[0], args[1:]; len(req.Versions) == 0 {
				req.Versions = []string{a.host.Getenv("SALTUP_VERSION")}
			}
			return a.mirror(cmd.Context(), req, opts)
		},
	}
	cmd.Flags().SortFlags = false
	cmd.Flags().AddFlagSet(described)
	opts.addFlags(cmd)
	// mirror changes only its own folder, so it never asks. Scripts that pass --yes to every command still work.
	_ = cmd.Flags().MarkHidden("yes")
	return cmd
}

// mirrorFlags are those that describe a mirror, and so have a variable.
func mirrorFlags(req *mirror.Request) *pflag.FlagSet {
	flags := pflag.NewFlagSet("mirror", pflag.ContinueOnError)
	flags.SortFlags = false
	flags.StringSliceVar(&req.Methods, "method", nil, "`METHODS`: onedir, package, or only deb or rpm (default all)")
	flags.StringSliceVar(&req.Arches, "arch", nil, "`CPUS`: amd64, arm64 (default this machine's)")
	flags.StringArrayVar(&req.Pip, "pip", nil, "copy the wheels that the library `PACKAGE` needs (may be repeated)")
	flags.StringVar(&req.Repo, "repo", "", "`URL` to copy from (default Salt's own repository)")
	flags.StringVar(&req.KeyFingerprint, "key-fingerprint", "", "fingerprint that the repository's key must have, in `HEX`")
	flags.StringVar(&req.IndexURL, "index-url", "", "`URL` of the package index to copy from (default PyPI)")
	return flags
}

func (a *app) mirror(ctx context.Context, req mirror.Request, opts changeOptions) error {
	t := a.terminal(opts)
	req.DryRun, req.Getenv, req.Notify = opts.dryRun, a.host.Getenv, t.Say
	job, err := mirror.Prepare(ctx, req)
	if _, wrong := errors.AsType[mirror.UsageError](err); wrong {
		return usageError{err}
	} else if err != nil {
		return err
	}
	defer job.Close()
	preview, shownWarnings := job.Preview(), len(job.Plan.Warnings)
	t.Plan(doctor.Plan(job.Plan), preview)
	if !opts.dryRun && preview.Changed {
		err = t.Progress(ctx, preview.Steps, job.Apply)
	}
	outcome := job.Outcome()
	if opts.json {
		return a.document(outcome, err)
	}
	t.Warn(outcome.Warnings[shownWarnings:])
	if err == nil {
		t.Outcome(ui.Change{Summary: mirrorSummary(outcome)})
	}
	if err == nil && !opts.dryRun {
		command := []string{"saltup", "install", "--repo", job.URL()}
		if outcome.KeyFingerprint != "" {
			command = append(command, "--key-fingerprint", outcome.KeyFingerprint)
		}
		t.Suggest("To install from it:", text.Command(command...))
	}
	return err
}

func mirrorSummary(outcome mirror.Outcome) string {
	if outcome.DryRun {
		return "This was a dry run: nothing was changed."
	}
	var held []string
	for _, build := range outcome.Builds {
		held = append(held, build.Version)
	}
	summary := outcome.Dir + " holds Salt " + text.List(slices.Compact(held), "and")
	if len(outcome.Wheels) > 0 {
		summary += ", and " + text.Count(len(outcome.Wheels), "wheel")
	}
	if !outcome.Changed {
		return summary + ": nothing was changed."
	}
	return summary + "."
}
