package main

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/saltup/saltup/doctor"
	"github.com/saltup/saltup/internal/fleet"
)

func (a *app) summarizeCommand() *cobra.Command {
	var asJSON, all bool
	var failOn string
	cmd := &cobra.Command{
		Use:   "summarize FILE|DIR...",
		Short: "Group the reports of many hosts by cause",
		Long: `summarize reads what doctor --json or install --json wrote on each host, one
file a host, named after it. Of a directory it reads the .json files. It shows
the commonest cause first, with its hosts, platforms and remedy, then the
healthy hosts and the unreachable ones.

It exits 1 when a host has a finding at or above --fail-on, has failed or was
unreachable, or when a file is damaged.`,
		Example: `  saltup summarize reports
  saltup summarize reports/web*.json --fail-on warning
  saltup summarize reports --json`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, paths []string) error {
			threshold := doctor.Severity(strings.ToLower(failOn))
			if threshold != doctor.Error && threshold != doctor.Warning {
				return usagef("--fail-on takes error or warning, not %q", failOn)
			}
			summary, err := fleet.Summarize(cmd.Context(), paths)
			if asJSON {
				err = a.document(summary, err)
			} else if err == nil {
				err = a.term.Summary(summary, all)
			}
			if err == nil && summary.Fails(threshold) {
				return errReported
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&all, "all", false, "show long lists of hosts and remedies in full")
	cmd.Flags().StringVar(&failOn, "fail-on", string(doctor.Error), "the least `SEVERITY` that exits 1: error or warning")
	cmd.Flags().BoolVar(&asJSON, "json", false, "write one JSON document")
	return cmd
}
