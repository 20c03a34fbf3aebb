package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/saltup/saltup/doctor"
	"github.com/saltup/saltup/internal/plan"
	"github.com/saltup/saltup/internal/text"
	"github.com/saltup/saltup/internal/ui"
	"github.com/saltup/saltup/internal/ui/tui"
)

// doctorRun is one run of `saltup doctor`.
type doctorRun struct {
	*app
	examine doctor.Options
	output  reportOptions
	opts    changeOptions
	fix     bool
}

func (a *app) doctorCommand() *cobra.Command {
	d := &doctorRun{app: a}
	cmd := &cobra.Command{
		Use:   "doctor [flags] [-- COMMAND...]",
		Short: "Find out why Salt, or another Python program, does not run, and repair it",
		Long: `Examine Salt on this machine, or the Python program or interpreter that you
name, and list each fault with its cause and what to type, the root cause first.

On a terminal it opens a screen on which you can also repair them: press ? there
for the keys. It changes nothing until you accept a plan. Without root it does
what it can, and lists the checks that it skipped.

After --, give a command that fails. The doctor runs it, as you, and looks for
the cause of that failure. After a repair it runs it again, as proof. Under sudo
it also examines the program as the user who ran sudo, and runs the command as
that user: add --as root for a command that needs root.

Exit status: 0 healthy, 1 a finding at or above --fail-on, 2 wrong usage.`,
		Example: `  saltup doctor
  sudo saltup doctor --fix
  saltup doctor --program certbot
  saltup doctor -- meson setup build
  sudo saltup doctor --as www-data --fix -- /srv/app/bin/manage check
  saltup doctor --python /srv/app/bin/python --module yaml
  saltup doctor --states /srv/salt/app.sls
  saltup doctor --format junit --fail-on warning --ignore unsupported-version`,
		Args: func(cmd *cobra.Command, args []string) error {
			switch dash := cmd.ArgsLenAtDash(); {
			case dash == 0 && len(args) == 0:
				return errors.New("give the command that fails after --, as in: saltup doctor -- certbot renew --dry-run")
			case dash != 0 && len(args) > 0:
				suggestion := text.Command("saltup", "doctor", "--program", args[0])
				return fmt.Errorf("doctor takes no arguments. To examine a program: %s. To run a command that fails, put -- before it",
					suggestion)
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			d.examine.Command, d.examine.SudoUser = args, sudoUser(d.host)
			return d.run(cmd.Context())
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&d.examine.Program, "program", "", "examine this Python program in place of Salt, by `NAME` or path")
	flags.StringVar(&d.examine.Python, "python", "", "examine the interpreter at `PATH`")
	flags.StringSliceVar(&d.examine.Modules, "module", nil, "also check that the module `NAME` imports, or loads in Salt (repeatable)")
	flags.StringArrayVar(&d.examine.States, "states", nil,
		"also check the states in `FILE`: SLS, or the JSON of state.show_sls (repeatable)")
	flags.StringVar(&d.examine.As, "as", "", "examine the program, and run COMMAND, as `USER` (needs root)")
	flags.BoolVar(&d.fix, "fix", false, "repair what can safely be repaired, after showing the plan")
	flags.BoolVar(&d.opts.dryRun, "dry-run", false, "show the plan of --fix, and change nothing")
	flags.BoolVarP(&d.opts.yes, "yes", "y", false, "with --fix, do not ask")
	flags.BoolVar(&d.opts.plain, "plain", false, "write text, also on a terminal")
	d.output.addFlags(cmd)
	return cmd
}

func (d *doctorRun) run(ctx context.Context) error {
	d.examine.Reinstall = rebuild
	// In every format but text, standard output must hold nothing but the report.
	d.opts.json = d.output.chosenFormat() != ui.Text
	repairing := d.fix || d.opts.dryRun
	if d.opts = d.withConsent(d.opts); repairing {
		if err := d.moveOutOfReach(ctx, d.host, d.opts); err != nil {
			return err
		}
	}
	if !repairing && d.terminal(d.opts).Interactive() {
		return exitStatus(tui.Run(ctx, d.term, d.interactive()))
	}
	report, err := d.diagnose(ctx, nil)
	if err != nil || !repairing {
		return d.report(d.output, report, err)
	}
	return d.repair(ctx, report)
}

func (d *doctorRun) diagnose(ctx context.Context, progress func(doctor.Check)) (ui.Report, error) {
	options := d.examine
	options.Progress = progress
	found, err := doctor.Diagnose(ctx, options)
	if ctx.Err() != nil {
		err = errors.New("stopped before the checks had finished")
	}
	if _, wrong := errors.AsType[*doctor.InputError](err); wrong {
		// The library names its options as a Go program sets them. A user knows them as flags.
		flags := flagNames{"Options.Program": "--program", "Options.Python": "--python", "Options.States": "--states", "Options.As": "--as"}
		err = &doctor.InputError{Err: flags.inError(err)}
	}
	return d.output.judge(ui.Report{Report: found, FixCommand: d.fixCommand()}), err
}

// repair is --fix: plan, show, confirm, apply and diagnose again, for as long as
// a repair uncovers another fault.
func (d *doctorRun) repair(ctx context.Context, report ui.Report) error {
	asText := !d.opts.json
	done, shown := &ui.Repair{DryRun: d.opts.dryRun}, false
	again := func(ctx context.Context) (doctor.Report, error) {
		next, err := d.diagnose(ctx, nil)
		if err == nil {
			report, shown = next, false
		}
		return next.Report, err
	}
	apply := func(ctx context.Context, p doctor.Plan) (bool, error) {
		if shown = asText; shown {
			d.term.Findings(report.Findings)
		}
		if err := d.mayChange(d.host, d.opts); err != nil {
			return false, err
		}
		result, ran, err := d.applyPlan(ctx, p, d.opts)
		done.Add(result)
		if asText {
			d.term.Aftermath(result)
		}
		return ran, err
	}
	_, err := doctor.Repair(ctx, report.Report, again, apply)
	if _, byWorker := errors.AsType[workersStatus](err); byWorker {
		return err
	}
	report.Repair = done
	if !d.opts.dryRun {
		report.FixCommand = ""
	}
	if !shown {
		return d.report(d.output, report, err)
	}
	// These findings are already on the screen, above the plan.
	d.term.Verdict(report)
	return exitStatus(report, err)
}

func (d *doctorRun) interactive() tui.Doctor {
	actions := tui.Doctor{
		Diagnose: d.diagnose,
		Plan:     doctor.Report.Plan,
		Apply: func(ctx context.Context, p doctor.Plan, observe func(plan.Event)) (plan.Result, error) {
			return d.applyAndLog(ctx, p, p.Preview(ctx), false, observe)
		},
		Save: saveReport,
	}
	if !d.host.IsRoot() {
		actions.Sudo = d.fixCommand()
	}
	return actions
}

// fixCommand returns the command line that would repair what this run examines.
func (d *doctorRun) fixCommand() string {
	args, program := []string{"saltup", "doctor"}, d.examine.Program
	if !d.host.IsRoot() || d.examine.SudoUser != "" {
		self, _ := os.Executable()
		args = []string{forSudo("saltup", self), "doctor"}
		program = forSudo(program, d.host.LookPath(program))
	}
	add := func(flag string, values ...string) {
		for _, value := range values {
			if value != "" {
				args = append(args, flag, value)
			}
		}
	}
	add("--program", program)
	add("--python", d.examine.Python)
	add("--module", d.examine.Modules...)
	add("--states", d.examine.States...)
	add("--ignore", d.output.ignore.String())
	if d.host.IsRoot() {
		add("--as", d.examine.As)
	}
	args = append(args, "--fix")
	if command := slices.Clone(d.examine.Command); len(command) > 0 {
		if !d.host.IsRoot() {
			command[0] = forSudo(command[0], d.host.LookPath(command[0]))
		}
		args = slices.Concat(args, []string{"--"}, command)
	}
	if !d.host.IsRoot() || d.examine.SudoUser != "" {
		return d.platform().AsRoot(d.host, args...)
	}
	return text.Command(args...)
}

// saveReport writes a Markdown report under a file name that is not in use. It writes to the working directory, or to
// the temporary directory if that fails.
func saveReport(report ui.Report) (string, error) {
	file, err := createReport(".")
	if err != nil {
		if file, _ = createReport(os.TempDir()); file == nil {
			return "", err
		}
	}
	err = ui.New(nil, file, nil, os.Getenv).Report(ui.Markdown, report, nil)
	if err = errors.Join(err, file.Close()); err != nil {
		return "", errors.Join(err, os.Remove(file.Name()))
	}
	return filepath.Abs(file.Name())
}

func createReport(dir string) (*os.File, error) {
	for name, n := "saltup-report.md", 2; ; name, n = fmt.Sprintf("saltup-report-%d.md", n), n+1 {
		file, err := os.OpenFile(filepath.Join(dir, name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if !errors.Is(err, fs.ErrExist) {
			return file, err
		}
	}
}
