package doctor

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/saltup/saltup/doctor/internal/check"
	"github.com/saltup/saltup/doctor/internal/pycheck"
	"github.com/saltup/saltup/internal/explain"
	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/logs"
	"github.com/saltup/saltup/internal/python"
	"github.com/saltup/saltup/internal/text"
)

const (
	commandCheck = "command"
	// readOutput is how much of the end of each of the command's streams is searched for a cause.
	readOutput = 256 << 10
	// shownOutput is how many of its last lines a finding quotes.
	shownOutput = 12
)

// commandRun is the one run of Options.Command that a diagnosis makes.
type commandRun struct {
	args         []string
	dir, account string
	// bySudo is true when it ran as the user who ran sudo, without being asked to by name.
	bySudo bool
	result host.Result
	// raised is the exception that it printed last, or nil.
	raised *python.Failure
	// launcher is the Python program that it starts, or nil. inferred is true when only its traceback names that program.
	launcher *python.Launcher
	inferred bool
}

// runCommand runs the user's command to its end, with no input.
func runCommand(ctx context.Context, h *host.Host, opts Options) (*commandRun, error) {
	v, err := chooseView(h, opts)
	if err != nil {
		return nil, err
	}
	run := &commandRun{args: opts.Command, account: check.CurrentAccount().Name, bySudo: v.as != nil && opts.As == ""}
	run.dir, _ = os.Getwd()
	program := locate(v.on(h), run.args[0])
	if program == "" || !h.Occupied(program) {
		return nil, check.BadInput("there is no program %q. Give the command as you would type it, or with its full path", run.args[0])
	}
	c := host.Cmd{Args: append([]string{program}, run.args[1:]...)}
	if v.as != nil {
		if !v.as.CanReach(h, run.dir) {
			run.dir = "/"
		}
		run.account, c.User, c.Env, c.CleanEnv, c.Dir = v.as.Name, v.as.Name, v.as.Env, true, run.dir
	}
	if opts.Progress != nil {
		opts.Progress(Check{ID: commandCheck, Title: run.title(), Status: Running})
	}
	run.result, _ = h.Run(ctx, c)
	for _, stream := range []*string{&run.result.Stdout, &run.result.Stderr} {
		*stream = text.StripEscapes(text.Decode([]byte((*stream)[max(0, len(*stream)-readOutput):])))
	}
	if run.failed() {
		run.raised = lastException(run.output())
	}
	run.findLauncher(ctx, v.on(h), v.as == nil)
	return run, ctx.Err()
}

// findLauncher finds the Python program that the command starts. If the command does not show one, as when it is make or a
// shell script with conditions, the first frame of its traceback may. That may be code of another account, which the
// command changed to, so root follows it only under guard.
func (run *commandRun) findLauncher(ctx context.Context, h *host.Host, guard bool) {
	l, err := python.FollowTyped(ctx, h, run.args, run.dir)
	// A link that leads nowhere is a launcher too, and the check of launchers reports it.
	if err == nil || (errors.Is(err, fs.ErrNotExist) && l.Python == "" && filepath.IsAbs(l.Path) && h.Occupied(l.Path)) {
		run.launcher = &l
		return
	}
	if run.raised == nil || len(run.raised.Frames) == 0 {
		return
	}
	if guard {
		h = check.GuardedHost(h, "")
	}
	// Only a script that names its own interpreter says which Python failed.
	script := run.raised.Frames[0].File
	if l, err := python.FollowTyped(ctx, h, []string{script}, run.dir); err == nil && h.Executable(script) {
		run.launcher, run.inferred = &l, true
	}
}

func (run *commandRun) failed() bool { return run.result.Code != 0 }

// name leaves out the command's arguments, which may hold a password.
func (run *commandRun) name() string { return text.Safe(filepath.Base(run.args[0])) }

func (run *commandRun) title() string {
	return fmt.Sprintf("Your %s command succeeds, as %s", run.name(), run.account)
}

func (run *commandRun) output() string { return run.result.Stdout + "\n" + run.result.Stderr }

func (run *commandRun) ending() string {
	if _, notStarted := errors.AsType[*fs.PathError](run.result.Err); notStarted {
		return fmt.Sprintf("Your %s command does not start (%v)", run.name(), errors.Unwrap(run.result.Err))
	} else if run.result.Err != nil {
		return fmt.Sprintf("Your %s command was ended (%v)", run.name(), run.result.Err)
	}
	return fmt.Sprintf("Your %s command exits with status %d", run.name(), run.result.Code)
}

func (run *commandRun) lastLines(n int) []string {
	lines := text.Tail(run.result.Stderr, n)
	if len(lines) == 0 {
		lines = text.Tail(run.result.Stdout, n)
	}
	for i, line := range lines {
		lines[i] = "  " + logs.Quote(line, "")
	}
	return lines
}

// check reports a command that failed, after whatever the live checks make of its exception.
func (run *commandRun) check(program *pycheck.Program) check.Check {
	return check.Check{ID: commandCheck, Title: run.title(), Run: func(ctx context.Context) (issues []check.Issue, _ error) {
		if !run.failed() {
			return nil, nil
		}
		if run.raised != nil {
			issues = program.ExplainRaised(ctx, run.raised)
		}
		f := Finding{
			Kind: Unexplained, Severity: Error, Subject: run.name(), Evidence: run.lastLines(shownOutput),
			Summary: run.ending() + ", for a reason that saltup cannot place",
			Advice: "Its output matches no fault of an install that saltup knows, and the checks found none. " +
				"The cause may be in its arguments, its configuration or its data, or be a bug in the program.",
		}
		if run.bySudo {
			f.Advice += " It ran as " + run.account + ", who ran sudo. If it needs root, add --as root."
		}
		return append(issues, check.Issue{Finding: f, Symptom: true}), nil
	}}
}

// settle decides what stands for the command's failure, once all the checks have answered. That is their first error if
// there is one, else what the rules for logs find in its output, else the finding that says that the cause is unknown.
func (run *commandRun) settle(issues []check.Issue) []check.Issue {
	if !run.failed() {
		return issues
	}
	unknown := func(issue check.Issue) bool { return issue.Kind == Unexplained }
	causes := slices.DeleteFunc(slices.Clone(issues), unknown)
	if len(causes) > 0 && causes[0].Severity == Error {
		causes[0].Evidence = slices.Concat(causes[0].Evidence, safeLines(append([]string{run.ending() + ":"}, run.lastLines(3)...)))
		return causes
	}
	found, _ := explain.Read(strings.NewReader(run.output()))
	var read []check.Issue
	for _, f := range found {
		if f.Severity == Error {
			// A log's reader sends the user to the doctor, which is what has just run.
			f.Commands = slices.DeleteFunc(f.Commands, func(command string) bool { return strings.Contains(command, "saltup doctor") })
			f.Evidence = append(f.Evidence, run.ending()+". This finding rests on its output alone.")
			read = append(read, check.Issue{Finding: f})
		}
	}
	// The probe has tried the import that such an exception is about, and it works. To install or move the module is no cure.
	if len(read) == 0 || (run.raised != nil && run.raised.Missing()+run.raised.Incomplete() != "" && run.launcher != nil) {
		return issues
	}
	return rootCauseFirst(append(read, causes...))
}

var (
	frameNumber = regexp.MustCompile(`, line (\d+)`)
	deniedPath  = regexp.MustCompile(`^\[Errno 13\] [^:]+: '(/[^']+)'`)
)

// lastException returns the last exception in a command's output, with those that led to it, or nil.
func lastException(output string) *python.Failure {
	var last *python.Failure
	scanner, chained := logs.NewScanner(logs.Notes{}), false
	for _, raw := range text.Lines(output) {
		if raw = strings.TrimSpace(raw); raw == "" {
			continue
		}
		for line := range scanner.Scan(raw[:min(len(raw), 4000)]) {
			chained = chained || strings.Contains(line.Text, "above exception")
			if line.Traceback == nil {
				continue
			}
			f := failureOf(line.Traceback)
			if chained {
				f.Cause = last
			}
			last, chained = f, false
		}
	}
	return last
}

func failureOf(t *logs.Traceback) *python.Failure {
	f := &python.Failure{Type: t.Exception.Type, Message: t.Exception.Message}
	if m := deniedPath.FindStringSubmatch(f.Message); m != nil {
		f.Path = m[1]
	}
	for i, frame := range t.Exception.Frames {
		number := 0
		if m := frameNumber.FindStringSubmatch(t.FrameLines[i]); m != nil {
			number, _ = strconv.Atoi(m[1])
		}
		f.Frames = append(f.Frames, python.Frame{File: frame.File, Line: number, In: frame.Function})
	}
	return f
}
