package main

import (
	"github.com/spf13/cobra"

	"github.com/saltup/saltup/installers"
	"github.com/saltup/saltup/internal/ui"
)

func (a *app) uninstallCommand() *cobra.Command {
	var purge bool
	var opts changeOptions
	cmd := &cobra.Command{
		Use:   "uninstall",
		Short: "Remove the Salt that saltup installed, and keep its keys and configuration",
		Example: `  saltup uninstall
  saltup uninstall --purge --dry-run`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			planner := func() (*installers.Change, error) {
				if err := a.mayChange(a.host, opts); err != nil {
					return nil, err
				}
				return installers.Uninstall(cmd.Context(), purge)
			}
			return a.change(cmd.Context(), a.host, opts, planner, func(c ui.Change) string {
				if !c.Changed {
					return "There was nothing to remove."
				}
				return "What saltup installed is removed."
			})
		},
	}
	cmd.Flags().BoolVar(&purge, "purge", false, "also delete Salt's keys, configuration and cache")
	opts.addFlags(cmd)
	return cmd
}
