package pycheck

import (
	"context"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/saltup/saltup/doctor/internal/check"
	"github.com/saltup/saltup/finding"
	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/plan"
	"github.com/saltup/saltup/internal/python"
	"github.com/saltup/saltup/internal/remedy"
	"github.com/saltup/saltup/internal/text"
)

// This file lets root see what another account sees. Root reads every folder and has a ~/.local of its own, so a program
// can work for root and fail for a user.

// seenBy starts the program as a viewer's shell would.
func (prog *Program) seenBy(v *check.Viewer) invocation {
	probe := python.Probe{Host: prog.host, Launcher: prog.Launcher, User: v.Name, Env: v.Env}
	return invocation{probe: probe, untrusted: prog.untrusted}
}

// sudoUsersInvocations returns the invocation of the user who ran sudo, if there is one. A program that this user cannot
// even start is meant for others, and is not examined as them.
func (prog *Program) sudoUsersInvocations() []invocation {
	v := prog.Request.AlsoAs
	if v == nil || !v.CanReach(prog.host, prog.Launcher.Path) || !v.CanReach(prog.host, prog.Launcher.Python) {
		return nil
	}
	inv := prog.seenBy(v)
	inv.ranSudo = true
	return []invocation{inv}
}

// seenBySudoUser marks an issue from the invocation of the user who ran sudo. If root has the same one, the report keeps root's.
func (prog *Program) seenBySudoUser(issue check.Issue) check.Issue {
	issue.Evidence = append(slices.Clone(issue.Evidence), fmt.Sprintf("Seen as %s, who ran sudo.", prog.Request.AlsoAs.Name))
	// A program with a profile is a daemon, which works as root or as its own user whatever an administrator's account sees.
	if prog.Profile.Name != "" && issue.Severity != finding.Info {
		if issue.Severity = finding.Info; issue.ByUser {
			issue.Severity = finding.Warning
		}
	}
	return issue
}

// libraryDir matches a path in a directory that, by its name, holds a Python's libraries.
var libraryDir = regexp.MustCompile(`/lib[^/]*/(?:python|pypy)[^/]*/|/extras-\d+\.\d+/`)

// mayTouch reports whether root may move a file or open it up on the word of this probe. When another account's code runs
// in the probe, that code can claim any module path. So the file must also lie where its path alone shows it to be a library.
func (p *ProbedProgram) mayTouch(path string) bool {
	if p.program.Request.As == nil && !p.invocation.ranSudo {
		return true
	}
	venv, _ := python.VenvOf(p.host, p.Python())
	path = filepath.Clean(path)
	return libraryDir.MatchString(path+"/") || python.Within(path, venv) || python.Within(path, p.program.Profile.Bundle.Dir)
}

// mayMove is mayTouch for all that an action moves away.
func (p *ProbedProgram) mayMove(action remedy.Action) bool {
	moved, _ := action.(remedy.SetAside)
	if pip, ok := action.(remedy.RunPip); ok {
		moved = pip.Replaces
	}
	return !slices.ContainsFunc(moved.Paths, func(path string) bool { return !p.mayTouch(path) })
}

// movedByUser completes the finding about a harmful copy in a user's own site directory. That user moves it, not root: the
// user could put a link on the way to it at any moment, and should be able to bring it back without root.
func (p *ProbedProgram) movedByUser(f finding.Finding, files remedy.SetAside) check.Issue {
	account, aside := p.invocation.account(), files.Dir+".aside"
	for n := 2; p.host.Occupied(aside); n++ {
		aside = fmt.Sprintf("%s.aside-%d", files.Dir, n)
	}
	commands := [][]string{{"mkdir", "-p", aside}, slices.Concat([]string{"mv"}, files.Paths, []string{aside})}
	step := plan.Step{
		Title: "Move " + text.List(files.Paths, "and") + " out of the way", Details: []string{"As the user " + account.Name},
		Commands: commands, Irreversible: true,
		Apply: func(ctx context.Context, tx *plan.Tx) error {
			for _, args := range commands {
				if _, err := tx.Run(ctx, check.CommandAs(account, host.Cmd{Args: args})); err != nil {
					return err
				}
			}
			tx.Notify(fmt.Sprintf("To bring it back, move it from %s to %s", aside, files.Dir))
			return nil
		},
	}
	f.Advice += "Move it out of the way; moving it back undoes that."
	for _, args := range commands {
		f.Commands = append(f.Commands, text.Command(check.TypedAs(p.host, account, args...)...))
	}
	return check.Issue{Finding: f, Repair: check.Repair{Steps: []plan.Step{step}}, ByUser: true}
}
