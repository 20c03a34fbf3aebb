package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/saltup/saltup/internal/cause"
	"github.com/saltup/saltup/internal/plan"
	"github.com/saltup/saltup/internal/python"
	"github.com/saltup/saltup/internal/remedy"
	"github.com/saltup/saltup/internal/text"
)

// checkInterpreter asks whether the Python that the launcher names starts at all.
func checkInterpreter(ctx context.Context, f *facts) ([]fault, error) {
	starts, _ := f.starts(ctx)
	return eachStart(ctx, f, starts, (*exam).interpreter)
}

func (e *exam) interpreter(ctx context.Context) ([]fault, error) {
	if e.started() {
		return nil, nil
	}
	if unasked(e.err) {
		return nil, e.err
	}
	if closed := closedIn(e.host, e.account(), e.python()); len(closed) > 0 {
		return []fault{e.unreadable(e.python(), closed, []string{e.err.Error()})}, nil
	}
	if _, err := e.host.Stat(e.python()); errors.Is(err, fs.ErrPermission) {
		return nil, skip("needs root to start " + e.python())
	} else if err != nil {
		return []fault{e.interpreterGone(ctx)}, nil
	}
	f := Finding{
		Kind: InterpreterMismatch, Severity: Error, Subject: e.python(),
		Summary: fmt.Sprintf("%s does not start: %v", e.python(), e.err),
		Advice:  "Nothing that runs on this Python can work until it does. ",
	}
	failed, ok := errors.AsType[*python.StartError](e.err)
	if !ok {
		return []fault{cure{advice: "A .pth file or a sitecustomize.py in its site directory may be waiting for something."}.onto(f)}, e.err
	}
	f.Summary, f.Evidence = failed.Error(), failed.Output
	output := strings.Join(append(slices.Clone(failed.Output), failed.Reason), "\n")
	switch linker := cause.OfLinker(output); {
	case linker.Kind == cause.AbsentLibrary:
		f.Kind, f.Subject = NativeLibrary, linker.Library
		return []fault{e.sharedLibrary(ctx, linker.Library).onto(f)}, e.err
	case linker.FromLinker(), strings.Contains(failed.Reason, "no such file"):
		f.Kind = NativeLibrary
		f.Advice += "It was built for another CPU or C library. "
	case e.getenv("PYTHONHOME") != "":
		f.Kind, f.Subject = Configuration, "PYTHONHOME"
		return []fault{cure{advice: "PYTHONHOME sends it to the standard library of another Python: unset it.", commands: []string{"unset PYTHONHOME"}}.onto(f)}, e.err
	case e.startsWithoutSite(ctx):
		f.Kind = Configuration
		f.Advice += "It starts with -S, so the fault is in a .pth file, a sitecustomize.py or a usercustomize.py, or else in its site.py. This command shows the last file that it reads."
		f.Commands = []string{typedAs(e.host, e.account(), e.python(), "-v", "-c", "pass")}
		return []fault{{Finding: f}}, e.err
	case e.target.Owner == remedy.Venv:
		f.Kind = BrokenVenv
	}
	return []fault{e.restoreInterpreter(ctx).onto(f)}, e.err
}

func (e *exam) startsWithoutSite(ctx context.Context) bool {
	bare := e.probe
	bare.Launcher = python.Launcher{Python: e.python(), Flags: []string{"-S"}, Env: bare.Launcher.Env}
	_, err := bare.Run(ctx)
	return err == nil
}

func (s start) getenv(name string) string {
	h := *s.probe.Host
	if s.probe.Env != nil {
		h.Env = s.probe.Env
	}
	return h.Getenv(name)
}

func (e *exam) restoreInterpreter(ctx context.Context) cure {
	file, _ := e.host.Resolve(e.python())
	owner, packaged := e.owner(ctx, file)
	switch {
	case e.target.Owner == remedy.Onedir:
		c, _ := e.reinstallOnedir(ctx)
		return c
	case e.madeBySaltup():
		return e.rebuild()
	case e.target.Owner == remedy.Venv:
		return advised(remedy.RebuildVenv(e.target.Root))
	case packaged:
		return e.reinstallPackage(ctx, owner)
	}
	return cure{advice: "Install that Python again."}
}

func (e *exam) interpreterGone(ctx context.Context) fault {
	launcher := e.probe.Launcher.Path
	f := Finding{Kind: InterpreterMismatch, Severity: Error, Subject: launcher}
	f.Summary = fmt.Sprintf("%s runs on %s, which does not exist", launcher, e.python())
	if launcher == "" {
		f.Subject, f.Summary = e.python(), e.python()+" leads to a Python that does not exist"
	}
	// A launcher that goes through env names its Python without a directory.
	gone := e.python()
	if !filepath.IsAbs(gone) {
		gone = cmp.Or(e.onPath(gone), gone)
	}
	f.Evidence = describeLinks(e.host, linkChain(e.host, gone))
	if e.target.Owner != remedy.Onedir {
		if c, ok := mendSystemPython(ctx, e.facts, gone); ok {
			return c.onto(f)
		}
	}
	switch {
	case strings.HasSuffix(e.python(), "\r"):
		f.Summary = launcher + " has Windows line ends, so its first line names no interpreter that exists"
		return cure{advice: "Convert it.", commands: []string{text.Command("sed", "-i.crlf", `s/\r$//`, e.probe.Launcher.Script)}}.onto(f)
	case e.target.Owner == remedy.Venv:
		f.Kind, f.Subject = BrokenVenv, e.target.Root
		f.Summary = fmt.Sprintf("The Python of the venv %s is gone: %s leads nowhere", e.target.Root, e.python())
		if relink, ok := e.relink(ctx); ok && !e.madeBySaltup() {
			return relink.onto(f)
		}
		return e.restoreInterpreter(ctx).onto(f)
	case e.target.Owner == remedy.Onedir || launcher == "":
		return e.restoreInterpreter(ctx).onto(f)
	}
	f.Advice = "That Python was removed or renamed after the launcher was written. "
	return e.repoint(ctx, e.successor(ctx)).onto(f)
}

// successor returns another Python on which the launcher's imports work, or else
// words for one. Python 3 is no successor of Python 2.
func (e *exam) successor(ctx context.Context) string {
	for _, site := range e.others(ctx) {
		if strings.HasPrefix(filepath.Base(e.python()), "python2") != strings.HasPrefix(site.Version, "2.") {
			continue
		}
		trial := e.probe
		trial.Launcher.Python = site.Executable
		if outcome, err := trial.Run(ctx, trial.Launcher.Tasks()...); err == nil && len(outcome.Failed()) == 0 {
			return site.Executable
		}
	}
	return "a Python that has the program installed"
}

// repoint is for a launcher that names the wrong interpreter.
func (e *exam) repoint(ctx context.Context, right string) cure {
	script := e.probe.Launcher.Script
	data, _ := e.host.ReadFile(script)
	shebang, _, _ := strings.Cut(string(data), "\n")
	if strings.Contains(shebang, "/env ") && e.host.Exists(e.python()) {
		return cure{advice: fmt.Sprintf("Its first line takes the first Python on PATH. Put the directory of %s before %s, or name it in that line.", right, filepath.Dir(e.python()))}
	}
	if owner, ok := e.owner(ctx, script); ok {
		return e.reinstallPackage(ctx, owner)
	}
	c := cure{advice: fmt.Sprintf("Make the first line of %s name %s, or install the program again.", script, right)}
	if filepath.IsAbs(right) && strings.Contains(shebang, e.python()) {
		mended := strings.Replace(string(data), e.python(), right, 1)
		line, _, _ := strings.Cut(mended, "\n")
		command := sedReplace("1", ".*", line, script)
		c.commands = []string{text.Command(command...)}
		title := "Make " + script + " run on " + right
		c.repair.steps = []plan.Step{editStep(e.host, title, filepath.Dir(script), [][]string{command}, func(tx *plan.Tx) error {
			info, err := e.host.Stat(script)
			if err != nil {
				return err
			}
			return tx.WriteUsersFile(script, []byte(mended), info.Mode().Perm())
		})}
	}
	return c
}

var venvHome = regexp.MustCompile(`(?m)^home\s*=.*$`)

// relink points a venv at another Python of the same minor version, for which
// all of its packages are still good.
func (e *exam) relink(ctx context.Context) (cure, bool) {
	root := e.target.Root
	libs := e.host.Glob(filepath.Join(root, "lib/python*.*"))
	if len(libs) != 1 {
		return cure{}, false
	}
	base, err := e.host.Resolve(e.host.LookPath(filepath.Base(libs[0])))
	if err != nil || !python.IsInterpreter(base) {
		return cure{}, false
	}
	if site, err := e.siteOf(ctx, base); err != nil || site.Venv || identity(e.host, site.Executable) != base {
		return cure{}, false
	}
	links := slices.DeleteFunc(e.host.Glob(filepath.Join(root, "bin/python*")), e.host.Exists)
	if !slices.Contains(links, e.python()) {
		links = append(links, e.python())
	}
	c := cure{advice: fmt.Sprintf("A venv only links to the Python that made it. %s is the same version, so the venv's packages still fit: link to that.", base)}
	var commands [][]string
	for _, link := range links {
		commands = append(commands, []string{"ln", "-sfn", base, link})
		c.commands = append(c.commands, text.Command("ln", "-sfn", base, link))
	}
	config := filepath.Join(root, "pyvenv.cfg")
	commands = append(commands, sedReplace("", "^home *=.*", "home = "+filepath.Dir(base), config))
	step := editStep(e.host, "Link the venv "+root+" to "+base, filepath.Join(root, "bin"), commands, func(tx *plan.Tx) error {
		// The venv is the user's: uninstalling Salt must not take these along.
		for _, link := range links {
			if err := tx.UsersSymlink(base, link); err != nil {
				return err
			}
		}
		data, err := e.host.ReadFile(config)
		if err != nil {
			return err
		}
		return tx.WriteUsersFile(config, venvHome.ReplaceAllLiteral(data, []byte("home = "+filepath.Dir(base))), 0o644)
	})
	c.repair.steps = []plan.Step{step}
	return c, true
}
