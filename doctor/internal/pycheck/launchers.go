package pycheck

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/saltup/saltup/doctor/internal/check"
	"github.com/saltup/saltup/finding"
	"github.com/saltup/saltup/internal/python"
	"github.com/saltup/saltup/internal/remedy"
)

// CheckLauncher asks whether the program is there, and whether the shell and the services all run the same install of
// it.
func (prog *Program) CheckLauncher(ctx context.Context) ([]check.Issue, error) {
	switch {
	case prog.removal.Package != "":
		return []check.Issue{prog.removedProgram(ctx)}, nil
	case prog.Launcher.Path == "":
		return []check.Issue{prog.Profile.NotInstalled(prog.Probed(ctx))}, nil
	case errors.Is(prog.launcherErr, fs.ErrNotExist):
		return []check.Issue{danglingLauncher(ctx, prog.Probed(ctx))}, nil
	case errors.Is(prog.launcherErr, fs.ErrPermission):
		return nil, check.Skip("needs root to read " + prog.Launcher.Path)
	case prog.launcherErr != nil:
		return nil, prog.launcherErr
	case prog.Request.ImportsOnly || prog.Request.Python != "":
		return nil, nil
	}
	return append(otherInstallInService(ctx, prog), otherInstallOnPath(ctx, prog)...), nil
}

func danglingLauncher(ctx context.Context, p *ProbedProgram) check.Issue {
	path := p.program.Launcher.Path
	found := finding.Finding{
		Kind: finding.NotInstalled, Severity: finding.Error, Subject: path, Evidence: []string{p.program.launcherErr.Error()},
		Summary: path + " leads to a program that does not exist",
		Advice:  "What it belonged to was removed or moved. ",
	}
	found.Evidence = append(found.Evidence, describeLinks(p.host, linkChain(p.host, path))...)
	if owner, ok := packageToReinstallFor(ctx, p.program, path); ok {
		issue := p.WithRemedy(found, withLostDir(p, path, remedy.ReinstallPackage(p.Target, owner)))
		// The same files come back, so a daemon that still runs on them has no need to stop.
		issue.Repair.Restart = false
		return issue
	}
	if p.Target.Live.MadeBySaltup {
		return p.WithRemedy(found, remedy.Rebuild(p.Target))
	}
	chain := linkChain(p.host, path)
	if r, ok := p.lostVenv(chain[len(chain)-1]); ok {
		return p.WithRemedy(found, r)
	}
	return p.WithRemedy(found, remedy.Advise("Install the program again, or remove the link."))
}

// copiesOnPath returns each launcher of the program on PATH, the examined one first.
func (prog *Program) copiesOnPath(ctx context.Context) []python.Launcher {
	return prog.launchers.Get("copies", func() []python.Launcher {
		if prog.Launcher.Path == "" {
			return nil
		}
		launchers := []python.Launcher{prog.Launcher}
		names := append([]string{filepath.Base(prog.Launcher.Path)}, prog.Profile.Commands...)
		if strings.Contains(prog.Request.Program, "/") {
			return launchers
		}
		for _, path := range prog.findOnPath(func(name string) bool { return slices.Contains(names, name) }) {
			if l, err := prog.follow(ctx, prog.host, path); err == nil && path != prog.Launcher.Path {
				launchers = append(launchers, l)
			}
		}
		return launchers
	})
}

// findOnPath returns the programs whose name matches, in the order of PATH.
func (prog *Program) findOnPath(match func(name string) bool) []string {
	var paths, seen []string
	for _, dir := range prog.host.SearchPath() {
		// /bin is often a link to /usr/bin.
		resolved, err := prog.host.Resolve(dir)
		if err != nil || slices.Contains(seen, resolved) {
			continue
		}
		seen = append(seen, resolved)
		entries, _ := prog.host.ReadDir(dir)
		for _, entry := range entries {
			if path := filepath.Join(dir, entry.Name()); match(entry.Name()) && prog.host.Executable(path) {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

func (prog *Program) samePython(a, b python.Launcher) bool {
	return Identity(prog.host, a.Python) == Identity(prog.host, b.Python)
}

func otherInstallOnPath(ctx context.Context, prog *Program) []check.Issue {
	launchers := prog.copiesOnPath(ctx)
	i := slices.IndexFunc(launchers, func(l python.Launcher) bool { return !prog.samePython(l, prog.Launcher) })
	if i < 0 {
		return nil
	}
	// Two installs of most programs are often intended. They are a hazard when they share their configuration and keys.
	severity := finding.Info
	if prog.Profile.SharesState {
		severity = finding.Warning
	}
	found := finding.Finding{
		Kind: finding.InterpreterMismatch, Severity: severity, Subject: launchers[i].Path,
		Summary: fmt.Sprintf("%s and %s are different installs, on different Pythons", prog.Launcher.Path, launchers[i].Path),
		Advice: "Which one runs depends on PATH, which differs between a shell, sudo, cron and a service. " +
			"A library installed for one is missing in the other. Remove the one that you do not use.",
	}
	for _, l := range launchers {
		found.Evidence = append(found.Evidence, l.Path+" runs on "+l.Python)
	}
	return []check.Issue{{Finding: found}}
}

func otherInstallInService(ctx context.Context, prog *Program) []check.Issue {
	var issues []check.Issue
	for _, service := range prog.Profile.Services {
		inv := prog.serviceInvocation(ctx, service)
		theirs := inv.probe.Launcher
		if theirs.Python == "" || prog.samePython(theirs, prog.Launcher) {
			continue
		}
		issues = append(issues, check.Issue{Finding: finding.Finding{
			Kind: finding.Service, Severity: finding.Warning, Subject: inv.service,
			Summary: fmt.Sprintf("The %s service runs %s, which is another install than %s", inv.service, theirs.Path,
				prog.Launcher.Path),
			Evidence: []string{theirs.Path + " runs on " + theirs.Python,
				prog.Launcher.Path + " runs on " + prog.Launcher.Python, "Defined in " + service.UnitPath},
			Advice: "What works from a shell can fail in the daemon, and a library installed for one is missing in the " +
				"other. Point the service at the install that you mean to keep, and remove the other.",
		}})
	}
	return issues
}
