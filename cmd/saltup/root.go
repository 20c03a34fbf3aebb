package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/saltup/saltup/detect"
	"github.com/saltup/saltup/internal/advice"
	"github.com/saltup/saltup/internal/detach"
	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/ui"
)

// app holds the state that all commands share.
type app struct {
	term ui.Terminal
	host *host.Host
	// documented is set once standard output holds the command's JSON document.
	documented bool
	// args is the command line.
	args []string
	// worker is nil unless this process does the work of another, out of a Salt daemon's reach.
	worker *detach.Worker
	// run is the last run that this process has entered in the history, or nil.
	run *loggedRun
}

func newApp() *app {
	return &app{term: ui.New(os.Stdin, os.Stdout, os.Stderr, os.Getenv), host: host.New("")}
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "saltup",
		Short: "Install Salt, and find out why it does not run",
		Long: `saltup installs Salt on Debian, Arch, FreeBSD and their relatives. Its doctor
names the cause when Salt, or any other Python program, does not run, and
repairs it.

Exit status: 0 done or healthy, 1 failed or a fault was found, 2 wrong usage.`,
		Example: `  saltup install --master salt.example.org
  saltup doctor
  saltup explain minion.log`,
		Version:       buildVersion(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok && unknown.GetSpecifiedName() == "root" {
			return fmt.Errorf("%s has no --root. Copy saltup into the image, and run `chroot DIR %s`", cmd.Name(), cmd.CommandPath())
		}
		return err
	})
	root.AddCommand(
		a.detectCommand(),
		a.installCommand(),
		a.bootstrapCommand(),
		a.rollbackCommand(),
		a.statusCommand(),
		a.uninstallCommand(),
		a.doctorCommand(),
		a.preflightCommand(),
		a.explainCommand(),
		a.summarizeCommand(),
		a.mirrorCommand(),
		a.manualCommand(),
	)
	return root
}

// execute runs a command line and returns its exit status.
func (a *app) execute(ctx context.Context, args []string) int {
	root := a.rootCommand()
	a.args = args
	root.SetArgs(args)
	// An error that comes before a command has started is a mistake in the command line.
	started := false
	root.PersistentPreRun = func(*cobra.Command, []string) { started = true }
	cmd, err := root.ExecuteContextC(ctx)
	if status, byWorker := errors.AsType[workersStatus](err); byWorker {
		return int(status)
	}
	switch {
	case err == nil:
		return 0
	case errors.Is(err, errReported):
		return 1
	case !started:
		err = usagef("%w\nRun `%s --help` to see what it takes.", err, cmd.CommandPath())
	}
	err = a.forUser(err)
	if !a.documented && wantsJSON(args) {
		_ = a.term.JSON(nil, err) // Standard error gets it too.
	}
	a.term.Fail(err)
	if _, wrong := errors.AsType[usageError](err); (wrong || errors.Is(err, ui.ErrNoTerminal)) && cmd.Name() != "bootstrap" {
		return 2
	}
	return 1
}

// platform returns what this machine lacks of the tools that advice may name.
func (a *app) platform() *advice.Platform {
	machine, _ := detect.Detect(context.Background(), a.host.Root)
	return advice.For(machine)
}

// forUser rewords an error with the names of flags, and with the tools of this machine.
func (a *app) forUser(err error) error {
	if err == nil {
		return nil
	}
	return rewordedError{a.platform().Message(installFlagNames().inText(err.Error())), err}
}

// wantsJSON reports whether the arguments ask for JSON. It reads the raw arguments, because parsing them may have
// failed.
func wantsJSON(args []string) bool {
	if end := slices.Index(args, "--"); end >= 0 {
		args = args[:end]
	}
	line := " " + strings.ToLower(strings.Join(args, " ")) + " "
	return slices.ContainsFunc([]string{" --json ", " --json=true ", " --format json ", " --format=json "}, func(flag string) bool {
		return strings.Contains(line, flag)
	})
}

// document writes the single JSON document of a command, and returns the failure that it was given.
func (a *app) document(body any, failure error) error {
	a.documented, failure = true, a.forUser(failure)
	if err := a.term.JSON(body, failure); failure == nil {
		return err
	}
	return failure
}

// errReported ends a command with status 1 when its output has already said why.
var errReported = errors.New("a fault was found")

// usageError ends a command with status 2.
type usageError struct{ error }

func (e usageError) Unwrap() error { return e.error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }
