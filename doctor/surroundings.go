package doctor

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/saltup/saltup/doctor/internal/check"
	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/python"
	"github.com/saltup/saltup/internal/text"
)

// This file withdraws a repair whose reason lies in the user's own surroundings: their variables, or their ~/.local. It finds
// that out by examining the program again without them, which it does only when it has found a fault.

// importVariables change what a Python loads, and sudo drops them.
var importVariables = []string{
	"PYTHONPATH", "PYTHONHOME", "PYTHONUSERBASE", "PYTHONNOUSERSITE", "PYTHONPLATLIBDIR", "PYTHONSAFEPATH", "PYTHONWARNINGS",
	"PYTHONOPTIMIZE", "LD_LIBRARY_PATH", "LD_PRELOAD",
}

// reexamine runs the checks again in another environment. It does not run the user's command again.
type reexamine func(env []string) ([]check.Issue, error)

func sameFault(a check.Issue) func(check.Issue) bool {
	return func(b check.Issue) bool { return a.Kind == b.Kind && a.Subject == b.Subject }
}

func blamesVariable(issue check.Issue) bool {
	return slices.ContainsFunc(issue.Commands, func(command string) bool { return strings.HasPrefix(command, "unset ") })
}

// mayComeFromVariable leaves out the kinds of fault that can also come and go between two examinations.
func mayComeFromVariable(issue check.Issue) bool {
	return (issue.Fixable || issue.Severity == Error) && !blamesVariable(issue) &&
		!slices.Contains([]Kind{Service, MasterConnection, IndexUnreachable, Resources, Unexplained}, issue.Kind)
}

func withdraw(issue *check.Issue, why string) {
	issue.Repair, issue.Fixable, issue.Advice = check.Repair{}, false, strings.TrimSpace(issue.Advice+" "+why)
}

// judgeVariables handles the faults that are there only with the user's variables. If the program is better off without
// those, they are the cause, and nothing is to be repaired. Otherwise the program needs them, and sudo would hide the fault.
func judgeVariables(ctx context.Context, h *host.Host, l python.Launcher, issues []check.Issue, again reexamine) []check.Issue {
	if !slices.ContainsFunc(issues, mayComeFromVariable) {
		return issues
	}
	set := slices.DeleteFunc(slices.Clone(importVariables), func(name string) bool { return h.Getenv(name) == "" })
	env := slices.DeleteFunc(slices.Clone(h.Env), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains(set, name)
	})
	pathMatters := !h.IsRoot() && pythonDependsOnPath(ctx, h, l)
	if pathMatters {
		// The program's own directory stays on PATH, so that its name is still found.
		set, env = append(set, "PATH"), append(env, "PATH="+host.SystemPath+":"+filepath.Dir(l.Path))
	}
	if len(set) == 0 {
		return issues
	}
	without, err := again(env)
	if err != nil {
		return issues
	}
	needed := pathMatters || slices.ContainsFunc(without, func(issue check.Issue) bool {
		return issue.Severity == Error && issue.Kind != Unexplained && !slices.ContainsFunc(issues, sameFault(issue))
	})
	names, unset, cured := text.List(set, "and"), "unset "+strings.Join(set, " "), false
	for i, issue := range issues {
		switch {
		case !mayComeFromVariable(issue) || slices.ContainsFunc(without, sameFault(issue)):
		case !needed:
			withdraw(&issues[i], "This is an effect of "+names+".")
			issues[i].Commands, cured = []string{}, cured || issue.Severity == Error
		case !h.IsRoot() && issue.Fixable:
			withdraw(&issues[i], "A repair under sudo would not see this, because sudo does not pass on your "+names+".")
		}
	}
	if !cured || slices.ContainsFunc(issues, blamesVariable) {
		return issues
	}
	f := Finding{
		Kind: Configuration, Severity: Error, Subject: set[0], Commands: []string{unset},
		Summary: "The program fails only with " + names + " set",
		Advice:  "The same checks pass without that. Unset it, and take it out of the profile that sets it.",
	}
	for _, name := range set {
		f.Evidence = append(f.Evidence, name+"="+h.Getenv(name))
	}
	return rootCauseFirst(append([]check.Issue{{Finding: f}}, issues...))
}

// pythonDependsOnPath reports whether a launcher leads to another Python with the system's PATH, as one that starts
// with `#!/usr/bin/env python3` may.
func pythonDependsOnPath(ctx context.Context, h *host.Host, l python.Launcher) bool {
	if l.Path == "" {
		return false
	}
	system := *h
	system.Env = append(slices.Clone(h.Env), "PATH="+host.SystemPath)
	own, _ := python.Follow(ctx, h, l.Path)
	other, _ := python.Follow(ctx, &system, l.Path)
	return own.Python != other.Python
}

// judgeUserSite keeps a repair that root would make only if its fault is there without the user's ~/.local too. Code in that
// directory runs inside the probe, so it could make up a fault in order to have root move a file or open one up.
func judgeUserSite(h *host.Host, v view, issues []check.Issue, again reexamine) []check.Issue {
	byRoot := func(issue check.Issue) bool { return issue.Fixable && !issue.ByUser }
	user, ordinary := v.user()
	if !h.IsRoot() {
		user.Home = h.Getenv("HOME")
	}
	if !ordinary || !slices.ContainsFunc(issues, byRoot) || len(h.GlobIn(user.Home, ".local/lib*/py*/site-packages")) == 0 {
		return issues
	}
	without, _ := again(append(slices.Clone(h.Env), "PYTHONNOUSERSITE=1"))
	for i, issue := range issues {
		if !byRoot(issue) {
			continue
		}
		if j := slices.IndexFunc(without, sameFault(issue)); j >= 0 {
			issues[i] = without[j]
		} else {
			withdraw(&issues[i], fmt.Sprintf("Only the code in %s/.local meets this, so root does not repair it.", user.Home))
		}
	}
	return issues
}
