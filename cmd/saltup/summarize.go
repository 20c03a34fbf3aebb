package main

import (
	"github.com/spf13/cobra"

	"github.com/saltup/saltup/internal/fleet"
)

func (a *app) summarizeCommand() *cobra.Command {
	var asJSON, all bool
	var opts reportOptions
	cmd := &cobra.Command{
		Use:   "summarize FILE|DIR...",
		Short: "Group the reports of many hosts by cause",
		Long: `summarize reads the JSON that doctor, preflight or install wrote on each host, one
file a host, named after it. Of a directory it reads the .json files. It shows
the commonest cause first, with its hosts, platforms and remedy, then the
healthy hosts and the unreachable ones.

It exits 1 when a host has a finding at or above --fail-on, has failed or was
unreachable, or when a file is damaged.`,
		Example: `  saltup summarize reports
  saltup summarize reports/web*.json --fail-on warning
  saltup summarize reports --ignore unsupported-version --json`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, paths []string) error {
			summary, err := fleet.Summarize(cmd.Context(), paths, opts.ignore.accepts)
			if asJSON {
				err = a.document(summary, err)
			} else if err == nil {
				err = a.term.Summary(summary, all)
			}
			if err == nil && summary.Fails(opts.failOn.value) {
				return errReported
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&all, "all", false, "show long lists of hosts and remedies in full")
	opts.addVerdictFlags(cmd)
	cmd.Flags().BoolVar(&asJSON, "json", false, "write one JSON document")
	return cmd
}
