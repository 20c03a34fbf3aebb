package doctor

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/saltup/saltup/internal/cause"
	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/plan"
	"github.com/saltup/saltup/internal/python"
	"github.com/saltup/saltup/internal/remedy"
)

// bringBack is for a part of the standard library that is gone.
func (q *inquiry) bringBack(ctx context.Context, removal cause.Removal, user string) cure {
	c := cure{advice: remedy.Restore(q.target, removal, user).Advice}
	switch lib := remedy.ByProject(removal.Backport); {
	case removal.Backport == "" && user == "Salt" && q.target.Owner != remedy.Onedir:
		c.commands = []string{installOnedir}
	case removal.Backport == "":
	case q.target.Owner == remedy.Distribution:
		install, _ := q.fromRepository(ctx, lib.Package(q.target))
		c.commands, c.repair = install.commands, install.repair
	case q.target.Owner != "":
		c = q.pip(c.advice, "install", removal.Backport)
	}
	return c
}

// resolve is for a library of the wrong version.
func (e *exam) resolve(ctx context.Context, c cause.Pair) cure {
	target := e.target
	present, _ := e.site.Find(c.Module)
	if conda, _, owned := condaOwner(e, present); owned {
		target = conda
	}
	r := remedy.Resolve(target, c)
	switch {
	case len(r.Commands) == 0, target.Owner == remedy.Conda:
		return advised(r)
	case target.Owner != remedy.Onedir:
		return e.pip(r.Advice, "install", c.Requirement())
	}
	if back, ok := bundledCopyBack(ctx, e, present); ok {
		return back
	}
	return replaceInExtras(e, present, r.Advice, c.Requirement())
}

// pip runs the pip of the examined Python, after giving it one if it has none.
func (e *exam) pip(advice string, args ...string) cure { return runPip(e, e.target, advice, args...) }

func runPip(e *exam, target remedy.Target, advice string, args ...string) cure {
	command, wanted := target.Pip(args...), args[len(args)-1]
	if command == nil || target.Owner == "" || strings.HasPrefix(wanted, "-") {
		return cure{advice: advice}
	}
	c := cure{advice: advice, commands: []string{typedAs(e.host, installerOf(e), command...)}}
	tool := "pip"
	if target.Owner == remedy.Onedir && !target.SaltBroken {
		tool = "salt-pip"
	}
	step := pythonStep(e, "Install "+wanted+" with "+tool, command, keptVersions(e, args))
	if target.Owner == remedy.Onedir || e.site.Has("pip") {
		c.repair.steps = []plan.Step{step}
		return c
	}
	install := e.ensurePip()
	c.commands = append(install.commands, c.commands...)
	if install.repair.possible() {
		c.repair.steps = append(install.repair.steps, step)
	}
	return c
}

func (e *exam) ensurePip() cure {
	r := remedy.InstallPip(e.target)
	if e.target.Owner != remedy.Venv && e.target.Owner != remedy.Pip {
		return advised(r)
	}
	c := cure{advice: r.Advice, commands: []string{typedAs(e.host, installerOf(e), r.Commands[0]...)}}
	if e.site.Has("ensurepip") {
		c.repair.steps = []plan.Step{pythonStep(e, "Install pip into "+e.site.Prefix, r.Commands[0], nil)}
	} else if support := remedy.VenvSupport(e.target); e.target.Family == "debian" {
		c.commands = append(support.Lines(), c.commands...)
	}
	return c
}

// installerOf returns the account as which to change the examined Python. That is its owner, who must still be able to
// change it afterwards, and whose code pip runs.
func installerOf(e *exam) host.User {
	switch {
	case e.found:
		return accountFor(e.host, "", func() host.Control { return controlOfPython(e.host, e.probe.Launcher, nil) })
	case e.target.Owner != remedy.Onedir:
		return ownerOf(e.host, cmp.Or(e.target.Root, filepath.Dir(filepath.Dir(e.python()))))
	}
	// Salt's packages give the onedir to an account of their own, but salt-pip changes only to the minion's user.
	if owner := ownerOf(e.host, e.target.ExtrasDir()); e.target.SaltBroken && owner.Name == e.saltConfig("minion").User() {
		return owner
	}
	return currentAccount()
}

// keptVersions returns, as constraints for pip, the libraries that an install must not displace. To meet the lower bound
// of a dependency, pip would delete a onedir's bundled copy, or one that conda owns.
func keptVersions(e *exam, args []string) (constraints []string) {
	if slices.Contains(args, "--no-deps") {
		return nil
	}
	var conda python.CondaEnv
	if python.IsCondaEnv(e.host, e.site.Prefix) {
		conda = python.ReadCondaEnv(e.host, e.site.Prefix)
	}
	for _, dist := range e.site.Dists() {
		_, condas := conda.Owner(dist.Path)
		bundled := e.target.Owner == remedy.Onedir && isBundled(e, dist.Dir)
		if winner, _ := e.site.Dist(dist.Name); (bundled || condas) && winner == dist && dist.Version != "" {
			// "===" compares text, so it also takes a version that does not follow PEP 440.
			constraints = append(constraints, dist.Name+"==="+dist.Version)
		}
	}
	return constraints
}

// pipSetting matches the variables that pip needs to reach its index. Another account's pip gets no others.
var pipSetting = regexp.MustCompile(`(?i)^(?:PIP_\w+|\w+_PROXY|SSL_CERT_\w+|\w+_CA_BUNDLE|LANG|LC_\w+)=`)

// pythonStep runs a command that changes the examined Python.
func pythonStep(e *exam, title string, command, constraints []string) plan.Step {
	account := installerOf(e)
	step := plan.Step{Title: title, Commands: [][]string{command}, Irreversible: true}
	c := host.Cmd{Args: command, Dir: "/", Env: []string{"PIP_DISABLE_PIP_VERSION_CHECK=1", "PIP_NO_INPUT=1"}, Finish: true}
	if account.UID != os.Geteuid() {
		step.Details = []string{"As the user " + account.Name}
		inherited := slices.DeleteFunc(slices.Clone(e.host.Env), func(entry string) bool { return !pipSetting.MatchString(entry) })
		c.Env = slices.Concat(inherited, c.Env, []string{"PIP_NO_CACHE_DIR=1"})
	}
	step.Apply = func(ctx context.Context, tx *plan.Tx) error {
		return runConstrained(ctx, tx, commandAs(account, c), constraints)
	}
	return step
}

func runConstrained(ctx context.Context, tx *plan.Tx, c host.Cmd, constraints []string) error {
	if len(constraints) > 0 {
		dir, err := python.Scratch("")
		if err != nil {
			return err
		}
		defer func() { _ = host.RemoveAll(dir) }()
		// salt-pip may change to the minion's user, who must be able to read the file too.
		file := filepath.Join(dir, "constraints.txt")
		if err := cmp.Or(host.Replace(file, []byte(strings.Join(constraints, "\n")+"\n"), 0o644), os.Chmod(dir, 0o755)); err != nil {
			return err
		}
		c.Args = append(slices.Clone(c.Args), "--constraint", file)
	}
	result, err := tx.Run(ctx, c)
	if err != nil && len(constraints) > 0 && strings.Contains(result.Stdout+result.Stderr, "(constraint)") {
		return fmt.Errorf("%w\nIt needs another version of a library that came with this Python, and saltup replaces none of those. "+
			"Install an older release of it, which fits the versions that are here", err)
	}
	return err
}
