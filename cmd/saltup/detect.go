package main

import (
	"github.com/spf13/cobra"

	"github.com/saltup/saltup/detect"
)

func (a *app) detectCommand() *cobra.Command {
	var root string
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "detect",
		Short: "Show this machine's platform, and how Salt would be installed on it",
		Example: `  saltup detect
  saltup detect --root /mnt/image --json`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			platform, err := detect.Detect(cmd.Context(), root)
			switch {
			case err != nil:
				return usageError{err}
			case asJSON:
				return a.document(platform, nil)
			}
			return a.term.Platform(platform)
		},
	}
	cmd.Flags().StringVar(&root, "root", "", "describe the image under `DIR`")
	cmd.Flags().BoolVar(&asJSON, "json", false, "write one JSON document")
	return cmd
}
