package doctor

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/saltup/saltup/internal/python"
	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/text"
)

// checkLauncher asks whether the program is there, and is the same one for everybody.
func checkLauncher(ctx context.Context, f *facts) ([]fault, error) {
	switch {
	case f.launcher.Path == "":
		return []fault{notInstalled(f)}, nil
	case errors.Is(f.launcherErr, fs.ErrNotExist):
		return []fault{danglingLauncher(ctx, f)}, nil
	case errors.Is(f.launcherErr, fs.ErrPermission):
		return nil, skip("needs root to read " + f.launcher.Path)
	case f.launcherErr != nil:
		return nil, f.launcherErr
	case f.opts.ImportsOnly || f.opts.Python != "":
		return nil, nil
	}
	return append(otherInstallInService(ctx, f), otherInstallOnPath(ctx, f)...), nil
}

func notInstalled(f *facts) fault {
	finding := Finding{
		Kind: NotInstalled, Severity: Warning, Subject: "salt", Summary: "Salt is not installed",
		Evidence: []string{"None of its programs is on PATH, in a service, or in " + salt.OnedirDir + "."},
		Advice:   fmt.Sprintf("On %s, saltup installs it by the %s method. To examine another Python program, name it with --program.", f.platform, f.platform.Method),
		Commands: []string{"saltup install"},
	}
	if f.opts.Program != "" {
		finding.Severity, finding.Subject, finding.Summary = Error, f.opts.Program, f.opts.Program+" is not installed"
	}
	if record, ok := salt.ReadRecord(f.host); ok && record.Dir != "" && !f.host.Exists(record.Dir) {
		finding.Severity, finding.Summary, finding.Advice = Error, fmt.Sprintf("Salt %s was installed in %s, and is gone", record.Version, record.Dir), ""
		return f.rebuild().onto(finding)
	}
	if len(f.roles) > 0 && len(f.opts.Roles) == 0 {
		finding.Evidence = append(finding.Evidence, "A service is left for the "+text.List(f.roles, "and")+".")
	}
	return fault{Finding: finding}
}

func danglingLauncher(ctx context.Context, f *facts) fault {
	path := f.launcher.Path
	finding := Finding{
		Kind: NotInstalled, Severity: Error, Subject: path, Evidence: []string{f.launcherErr.Error()},
		Summary: path + " leads to a program that does not exist",
		Advice:  "What it belonged to was removed or moved. ",
	}
	finding.Evidence = append(finding.Evidence, describeLinks(f.host, linkChain(f.host, path))...)
	if owner, ok := ownerOfBreak(ctx, f, path); ok {
		found := withLostDir(f.host, path, f.reinstallPackage(ctx, owner)).onto(finding)
		// The same files come back, so a daemon that still runs on them has no need to stop.
		found.repair.restart = false
		return found
	}
	if f.main(ctx).madeBySaltup() {
		return f.rebuild().onto(finding)
	}
	return cure{advice: "Install the program again, or remove the link."}.onto(finding)
}

// copies returns each launcher of the program on PATH, the examined one first.
func (f *facts) copies(ctx context.Context) []python.Launcher {
	return f.commands.get("copies", func() []python.Launcher {
		if f.launcher.Path == "" {
			return nil
		}
		launchers := []python.Launcher{f.launcher}
		names := []string{filepath.Base(f.launcher.Path)}
		if f.salt {
			names = append(names, "salt-minion", "salt-master", "salt-call")
		}
		if strings.Contains(f.opts.Program, "/") {
			return launchers
		}
		for _, path := range f.findOnPath(func(name string) bool { return slices.Contains(names, name) }) {
			if l, err := f.follow(ctx, f.host, path); err == nil && path != f.launcher.Path {
				launchers = append(launchers, l)
			}
		}
		return launchers
	})
}

// findOnPath returns the programs whose name matches, in the order of PATH.
func (f *facts) findOnPath(match func(name string) bool) []string {
	var paths, seen []string
	for _, dir := range f.host.SearchPath() {
		// /bin is often a link to /usr/bin.
		resolved, err := f.host.Resolve(dir)
		if err != nil || slices.Contains(seen, resolved) {
			continue
		}
		seen = append(seen, resolved)
		entries, _ := f.host.ReadDir(dir)
		for _, entry := range entries {
			if path := filepath.Join(dir, entry.Name()); match(entry.Name()) && f.host.Executable(path) {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

func (f *facts) samePython(a, b python.Launcher) bool {
	return identity(f.host, a.Python) == identity(f.host, b.Python)
}

func otherInstallOnPath(ctx context.Context, f *facts) []fault {
	launchers := f.copies(ctx)
	i := slices.IndexFunc(launchers, func(l python.Launcher) bool { return !f.samePython(l, f.launcher) })
	if i < 0 {
		return nil
	}
	// Two Salts share one configuration and one key. Two of another program are often meant.
	severity := Info
	if f.salt {
		severity = Warning
	}
	finding := Finding{
		Kind: InterpreterMismatch, Severity: severity, Subject: launchers[i].Path,
		Summary: fmt.Sprintf("%s and %s are different installs, on different Pythons", f.launcher.Path, launchers[i].Path),
		Advice:  "Which one runs depends on PATH, which differs between a shell, sudo, cron and a service. A library installed for one is missing in the other. Remove the one that you do not use.",
	}
	for _, l := range launchers {
		finding.Evidence = append(finding.Evidence, l.Path+" runs on "+l.Python)
	}
	return []fault{{Finding: finding}}
}

func otherInstallInService(ctx context.Context, f *facts) []fault {
	var faults []fault
	for _, role := range f.roles {
		s := f.serviceStart(ctx, role)
		theirs := s.probe.Launcher
		if theirs.Python == "" || f.samePython(theirs, f.launcher) {
			continue
		}
		faults = append(faults, fault{Finding: Finding{
			Kind: Service, Severity: Warning, Subject: s.service,
			Summary:  fmt.Sprintf("The %s service runs %s, which is another install than %s", s.service, theirs.Path, f.launcher.Path),
			Evidence: []string{theirs.Path + " runs on " + theirs.Python, f.launcher.Path + " runs on " + f.launcher.Python, "Defined in " + f.daemons[role].UnitPath},
			Advice:   "What works from a shell can fail in the daemon, and a library installed for one is missing in the other. Point the service at the install that you mean to keep, and remove the other.",
		}})
	}
	return faults
}
