package main

import (
	"github.com/spf13/cobra"

	"github.com/saltup/saltup/installers"
	"github.com/saltup/saltup/internal/ui"
)

func (a *app) rollbackCommand() *cobra.Command {
	var drop bool
	var opts changeOptions
	back := installers.Reversal{Settle: installers.DefaultSettle, Wait: installers.DefaultWait}
	cmd := &cobra.Command{
		Use:   "rollback",
		Short: "Return to the release before the last upgrade, with no network",
		Long: `Return to the Salt that was installed before the last upgrade, with the extra
libraries that it had. It needs no network. Keys and configuration stay as they
are now. A later install without a VERSION stays on that release.

saltup keeps one earlier release. ` + "`saltup status`" + ` shows which, and its size.`,
		Example: `  saltup rollback --dry-run
  salt 'web*' cmd.run 'saltup rollback --yes --detach'
  saltup rollback --drop`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			back.DryRun = opts.dryRun
			makePlan := func() (*installers.Change, error) {
				if err := a.mayChange(a.host, opts); err != nil {
					return nil, err
				}
				if drop {
					return installers.DropPrevious(cmd.Context())
				}
				return installers.Rollback(cmd.Context(), back)
			}
			return a.change(cmd.Context(), a.host, opts, makePlan, func(c ui.Change) string {
				switch {
				case !drop:
					return "Salt " + c.Version + " is back (" + c.Method + ")."
				case c.Changed:
					return "The earlier release is deleted."
				}
				return "No earlier release was kept: nothing was changed."
			})
		},
	}
	cmd.Flags().SortFlags = false
	cmd.Flags().BoolVar(&drop, "drop", false, "delete the earlier release, to free its disk space, and do not return to it")
	cmd.Flags().Var((*seconds)(&back.Settle), "settle", settleUsage)
	cmd.Flags().Var((*seconds)(&back.Wait), "wait", waitUsage)
	opts.addDetachFlag(cmd.Flags())
	opts.addFlags(cmd)
	return cmd
}
