package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/saltup/saltup/detect"
	"github.com/saltup/saltup/installers"
	"github.com/saltup/saltup/internal/bootstrap"
)

func (a *app) bootstrapCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "bootstrap [OPTIONS] [TYPE [VERSION]] [--dry-run] [--json]",
		Short: "Install Salt with the command line of bootstrap-salt.sh",
		Long:  bootstrap.Help(),
		Example: `  saltup bootstrap -A salt.example.org -i web1 stable 3008
  saltup bootstrap -MN --dry-run`,
		// bootstrap-salt.sh parses its options with getopts, whose rules differ from pflag's, so we parse them
		// ourselves.
		DisableFlagParsing:    true,
		DisableFlagsInUseLine: true,
		RunE:                  a.bootstrap,
	}
}

func (a *app) bootstrap(cmd *cobra.Command, args []string) error {
	line, err := bootstrap.Parse(args, a.host.Getenv)
	switch {
	case err != nil:
		return err
	case line.Help:
		return cmd.Help()
	case line.Version:
		_, err := fmt.Fprintf(cmd.OutOrStdout(), "saltup %s, with the command line of bootstrap-salt.sh -- Version %s\n",
			buildVersion(), bootstrap.ScriptVersion)
		return err
	}
	platform, err := detect.Detect(cmd.Context(), "")
	if err != nil {
		return err
	}
	// These options are set as environment variables, so that they also reach pip and the package manager.
	if err := errors.Join(setenvIf(line.NoColour, "NO_COLOR", "1"), setenvIf(line.TempDir != "", "TMPDIR", line.TempDir)); err != nil {
		return err
	}
	request, warnings, err := line.Request(cmd.Context(), a.host, platform)
	if err != nil {
		return err
	}
	request.Wait = installers.DefaultWait
	return a.install(cmd.Context(), request, changeOptions{
		dryRun: line.DryRun, json: line.JSON, yes: true, warnings: warnings, ownFlags: bootstrap.OptionNames(),
	})
}

func setenvIf(wanted bool, name, value string) error {
	if !wanted {
		return nil
	}
	return os.Setenv(name, value)
}
