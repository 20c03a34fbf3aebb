package main

import (
	"github.com/spf13/cobra"

	"github.com/saltup/saltup/installers"
	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/text"
	"github.com/saltup/saltup/internal/ui"
)

func (a *app) uninstallCommand() *cobra.Command {
	var purge bool
	var root string
	var opts changeOptions
	cmd := &cobra.Command{
		Use:   "uninstall",
		Short: "Remove the Salt that saltup installed, and keep its keys and configuration",
		Example: `  saltup uninstall
  saltup uninstall --purge --dry-run`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if root != "" && !opts.dryRun {
				return usagef("--root only shows the plan, with --dry-run. To remove Salt from an image, copy saltup into it and run `%s`",
					text.Command("chroot", root, "saltup", "uninstall"))
			}
			makePlan := func() (*installers.Change, error) {
				if err := a.mayChange(a.host, opts); err != nil {
					return nil, err
				}
				return installers.Uninstall(cmd.Context(), installers.Removal{Root: root, Purge: purge})
			}
			return a.change(cmd.Context(), host.New(root), opts, makePlan, func(c ui.Change) string {
				switch {
				case !c.Changed:
					return "There was nothing to remove."
				case purge:
					return "Salt is removed, with its keys and configuration."
				}
				return "What saltup installed is removed."
			})
		},
	}
	cmd.Flags().BoolVar(&purge, "purge", false, "also delete Salt's keys, configuration and cache")
	cmd.Flags().StringVar(&root, "root", "", "with --dry-run, show the plan for the image under `DIR`")
	opts.addFlags(cmd)
	return cmd
}
