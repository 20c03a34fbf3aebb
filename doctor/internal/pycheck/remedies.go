package pycheck

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/saltup/saltup/doctor/internal/check"
	"github.com/saltup/saltup/finding"
	"github.com/saltup/saltup/internal/cause"
	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/plan"
	"github.com/saltup/saltup/internal/python"
	"github.com/saltup/saltup/internal/remedy"
)

// WithRemedy completes a finding, whose advice so far says why it matters. The remedy's commands are shown, and its
// actions become the repair.
func (p *ProbedProgram) WithRemedy(f finding.Finding, r remedy.Remedy) check.Issue {
	f.Advice = strings.TrimSpace(strings.TrimSpace(f.Advice) + " " + strings.TrimSpace(r.Advice))
	f.Commands = r.Lines()
	// A running daemon keeps the old modules in memory.
	repair := check.Repair{Restart: true}
	for _, action := range r.Actions {
		if !p.mayMove(action) {
			return check.Issue{Finding: f}
		}
		repair = repair.With(p.repairFor(action))
	}
	return check.Issue{Finding: f, Repair: repair, ByUser: len(r.Actions) == 1 && isByUser(r.Actions[0])}
}

// repairFor is the one place where an action turns into the work of a plan.
func (p *ProbedProgram) repairFor(action remedy.Action) check.Repair {
	switch a := action.(type) {
	case remedy.AddPackage:
		return check.Repair{Install: []string{a.Name}}
	case remedy.RestorePackage:
		return check.Repair{Reinstall: []string{a.Name}}
	case remedy.SetAside:
		return check.Repair{SetAside: check.SeeAll(p.host, a.Paths)}
	case remedy.MakeDir:
		return check.Repair{MakeDirs: []string{a.Path}}
	case remedy.RebuildInstall:
		return check.Repair{Rebuild: true}
	case remedy.EnsurePip:
		return check.Repair{Steps: []plan.Step{p.pythonStep("Install pip into "+p.Site.Prefix, a.Args(), nil)}}
	case remedy.RunPip:
		return check.Repair{Steps: []plan.Step{p.pipStep(a)}}
	case remedy.RemakeVenv:
		return check.Repair{Steps: []plan.Step{p.remakeStep(a)}}
	case stepAction:
		return check.Repair{Steps: []plan.Step{a.step}}
	}
	panic(fmt.Sprintf("no repair for %T", action))
}

// stepAction is an action that a check has written as a step itself, because it does not depend on the owner.
type stepAction struct {
	step plan.Step
	// byUser is true when the step runs wholly as an ordinary user.
	byUser bool
}

func isByUser(action remedy.Action) bool {
	a, _ := action.(stepAction)
	return a.byUser
}

func (a stepAction) Commands() [][]string { return a.step.Commands }

func withStep(advice string, step plan.Step) remedy.Remedy {
	return remedy.Do(advice, stepAction{step: step})
}

// reinstallCopy returns the remedy for a copy whose files are damaged.
func (d *ImportDiagnosis) reinstallCopy(c python.Copy) remedy.Remedy {
	t, described, ownedByConda := d.probed.ownerOfCopy(d.site, c)
	if ownedByConda {
		env := d.program.condaEnvOf(c.Dir)
		owner, _ := env.Owner(c.Path)
		return d.probed.restoreCondaPackage(env, owner)
	}
	if restore, ok := d.probed.restoreFromWheel(c); ok {
		return restore
	}
	// If pip put this copy into a conda environment, pip can put it back: with --no-deps it touches nothing of conda's.
	if t.Owner == remedy.Conda {
		if !d.site.Has("pip") {
			return remedy.InstallPip(t)
		}
		t.Owner = remedy.Pip
	}
	return remedy.ReinstallCopy(t, described)
}

// resolve returns the remedy for a library of the wrong version.
func (p *ProbedProgram) resolve(pair cause.Pair) remedy.Remedy {
	present, _ := p.Site.Find(pair.Module)
	t, described, _ := p.ownerOfCopy(p.Site, present)
	return remedy.ResolveCopy(t, pair, described)
}

func (p *ProbedProgram) reinstallPython() remedy.Remedy {
	file, _ := p.host.Resolve(p.Python())
	return remedy.ReinstallPython(p.Target, file)
}

func (p *ProbedProgram) pipStep(a remedy.RunPip) plan.Step {
	tool := "pip"
	if a.Target.UsesPipWrapper() {
		tool = a.Target.Bundle.PipWrapper
	} else if a.Target.Keeper.Program != "" {
		tool = a.Target.Keeper.Name
	}
	var constraints python.Constraints
	if !a.Reinstall && !a.KeepInstalledCopy {
		constraints = p.keptVersions(a.Requirements)
	}
	step := p.pythonStep("Install "+a.Requirements[len(a.Requirements)-1]+" with "+tool, a.Args(), constraints)
	if a.Reinstall && len(a.Replaces.Paths) == 0 {
		return p.keepingCopies(step, a.Requirements[len(a.Requirements)-1])
	}
	if len(a.Replaces.Paths) == 0 {
		return step
	}
	// The move and the install are one step, so that the copy comes back if pip fails.
	move, pip := check.SetAsideStep(p.host, check.SeeAll(p.host, a.Replaces.Paths)), step.Apply
	step.Details = append(step.Details, "The present copy moves into "+plan.BackupDir)
	step.Apply = func(ctx context.Context, tx *plan.Tx) error {
		if err := move.Apply(ctx, tx); err != nil {
			return err
		}
		return pip(ctx, tx)
	}
	return step
}

// keepingCopies has a step back up the files of a project before pip overwrites them, since one may hold the user's patch.
func (p *ProbedProgram) keepingCopies(step plan.Step, requirement string) plan.Step {
	dist, installed := p.Site.Dist(python.RequirementName(requirement))
	if !installed {
		return step
	}
	files := slices.DeleteFunc(p.Site.Files(dist), func(file string) bool {
		return strings.HasSuffix(file, ".pyc") || !python.Within(file, dist.Dir)
	})
	return keepingFiles(step, files)
}

// keepingFiles has a step back up some files first.
func keepingFiles(step plan.Step, files []string) plan.Step {
	overwrite := step.Apply
	step.Apply = func(ctx context.Context, tx *plan.Tx) error {
		if err := tx.KeepCopies(files...); err != nil {
			return err
		}
		return overwrite(ctx, tx)
	}
	return step
}

// keptVersions returns, as constraints for pip, the libraries that an install must not displace. To meet the lower bound
// of a dependency, pip would delete a onedir's bundled copy, replace one that conda owns, or upgrade the program itself.
func (p *ProbedProgram) keptVersions(requirements []string) python.Constraints {
	constraints := python.Constraints{}
	program, _ := p.Site.DistOf(p.Module, "")
	if slices.ContainsFunc(requirements, func(r string) bool {
		return python.Normalize(python.RequirementName(r)) == python.Normalize(program.Name)
	}) {
		program = python.Dist{}
	}
	var conda python.CondaEnv
	if python.IsCondaEnv(p.host, p.Site.Prefix) {
		conda = p.program.condaEnvOf(p.Site.Prefix)
	}
	for _, dist := range p.Site.Dists() {
		_, condas := conda.Owner(dist.Path)
		place := p.Site.Place(dist.Dir)
		bundled := p.Target.Owner == remedy.Onedir && python.Within(dist.Dir, p.Target.Root) &&
			(place == python.System || place == python.Venv)
		if winner, _ := p.Site.Dist(dist.Name); (bundled || condas || dist == program) && winner == dist && dist.Version != "" {
			constraints[python.Normalize(dist.Name)] = dist.Version
		}
	}
	return constraints
}

// pipSetting matches the variables that an installer needs to reach its index. Another account's installer gets no others.
var pipSetting = regexp.MustCompile(`(?i)^(?:PIP_\w+|UV_\w*INDEX\w*|\w+_PROXY|SSL_CERT_\w+|\w+_CA_BUNDLE|LANG|LC_\w+)=`)

// installerCommand returns a command of pip's, or of another installer's, as saltup runs it for an account.
func (p *ProbedProgram) installerCommand(account host.User, args []string) host.Cmd {
	c := host.Cmd{Args: args, Dir: "/", Env: python.UnattendedPip(p.host.CommandEnv()), CleanEnv: true, Finish: true}
	if account.UID != os.Geteuid() {
		c.Env = append(slices.DeleteFunc(c.Env, func(entry string) bool { return !pipSetting.MatchString(entry) }), "PIP_NO_CACHE_DIR=1")
	}
	return check.CommandAs(account, c)
}

// commandStep runs commands as an account, one after the other.
func (p *ProbedProgram) commandStep(title string, account host.User, commands ...[]string) plan.Step {
	step := plan.Step{Title: title, Commands: commands, Irreversible: true}
	if account.UID != os.Geteuid() {
		step.Details = []string{"As the user " + account.Name}
	}
	step.Apply = func(ctx context.Context, tx *plan.Tx) error {
		for _, args := range commands {
			if _, err := tx.Run(ctx, p.installerCommand(account, args)); err != nil {
				return err
			}
		}
		return nil
	}
	return step
}

// pythonStep runs a command that changes the examined Python.
func (p *ProbedProgram) pythonStep(title string, command []string, constraints python.Constraints) plan.Step {
	account := p.pipAccount()
	step := p.commandStep(title, account, command)
	step.Apply = func(ctx context.Context, tx *plan.Tx) error {
		return runConstrained(ctx, tx, p.installerCommand(account, command), constraints)
	}
	return step
}

func runConstrained(ctx context.Context, tx *plan.Tx, c host.Cmd, constraints python.Constraints) error {
	if len(constraints) > 0 {
		dir, err := python.Scratch("")
		if err != nil {
			return err
		}
		defer func() { _ = host.RemoveAll(dir) }()
		// A onedir's pip wrapper may change to another user, who must be able to read the file too.
		file := filepath.Join(dir, "constraints.txt")
		if err := cmp.Or(host.Replace(file, constraints.File(), 0o644), os.Chmod(dir, 0o755)); err != nil {
			return err
		}
		c.Args = append(slices.Clone(c.Args), "--constraint", file)
	}
	result, err := tx.Run(ctx, c)
	if held := python.BrokenConstraint(result.Stdout + result.Stderr); err != nil && constraints[held] != "" {
		return fmt.Errorf("%w\nIt needs another %s than the %s that is installed, and a repair does not replace that. "+
			"Install an older release of it, which fits the versions that are here", err, held, constraints[held])
	}
	return err
}
