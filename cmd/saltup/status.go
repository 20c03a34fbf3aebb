package main

import (
	"github.com/spf13/cobra"

	"github.com/saltup/saltup/installers"
	"github.com/saltup/saltup/internal/plan"
	"github.com/saltup/saltup/internal/runs"
	"github.com/saltup/saltup/internal/ui"
)

func (a *app) statusCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show what is installed, what was asked for, and how the last runs ended",
		Long: `Show which Salt is installed, what saltup was asked for, what rollback would
bring back, and the last runs with their results and logs.

It needs no root and no network, and starts no program of Salt's. It does not
say whether Salt works: that is the doctor's job.`,
		Example: `  saltup status
  salt '*' cmd.run 'saltup status --json'`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			inventory, err := installers.Describe(cmd.Context())
			status := ui.Status{Inventory: inventory}
			var problems []error
			status.Runs, problems = runs.List(a.host)
			for _, problem := range problems {
				status.Warnings = append(status.Warnings, problem.Error())
			}
			// A release that kept no history has left only its journal to tell of a run that was killed.
			if title, since, unfinished := plan.Unfinished(a.host); unfinished && len(status.Runs) == 0 {
				status.Runs = []runs.Entry{{Title: title, Started: since, Result: runs.Killed}}
			}
			if asJSON {
				return a.document(status, err)
			}
			if err != nil {
				return err
			}
			return a.term.Status(status)
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "write one JSON document")
	return cmd
}
