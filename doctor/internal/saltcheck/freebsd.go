package saltcheck

import (
	"context"
	"fmt"
	"slices"

	"github.com/saltup/saltup/doctor/internal/check"
	"github.com/saltup/saltup/finding"
	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/plan"
	"github.com/saltup/saltup/internal/python"
	"github.com/saltup/saltup/internal/remedy"
	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/service"
	"github.com/saltup/saltup/internal/text"
)

// IsOnFreeBSD reports whether Salt is installed on FreeBSD, with a Python that can be examined.
func (setup *Setup) IsOnFreeBSD() bool {
	return setup.machine.Platform.OS == "freebsd" && setup.HasSalt() && setup.program.HasPython()
}

// CheckFreeBSDModules finds a Salt that cannot manage FreeBSD's services, because those modules are in an extension.
func (setup *Setup) CheckFreeBSDModules(ctx context.Context) ([]check.Issue, error) {
	p, err := setup.program.Working(ctx)
	if err != nil {
		return nil, err
	}
	isExtension := func(d python.Dist) bool { return python.Normalize(d.Name) == python.Normalize(salt.FreeBSDExtension) }
	synced := setup.host.GlobIn(syncedDir(setup.config(salt.Minion)), "modules/freebsdservice.py")
	if versionOf(p).Line < salt.FirstLineWithoutFreeBSD || p.Site.Has("salt.modules.freebsdservice") || len(synced) > 0 ||
		slices.ContainsFunc(p.Site.Dists(), isExtension) {
		return nil, nil
	}
	found := finding.Finding{
		Kind: finding.OptionalDependency, Severity: finding.Warning, Subject: "service",
		Summary:  fmt.Sprintf("Salt %s has no service, sysrc or sysctl module for FreeBSD without an extension", versionOf(p)),
		Evidence: []string{salt.FreeBSDExtension + " is not installed for " + p.PythonName()},
		Advice:   "Every state that manages a service fails without that extension, and Salt's package does not depend on it.",
	}
	if slices.Contains(setup.program.Request.Modules, "service") {
		found.Severity = finding.Error
	}
	library := remedy.Library{Module: "saltext", Project: salt.FreeBSDExtension, Known: true, Optional: true}
	return []check.Issue{p.WithRemedy(found, remedy.Obtain(p.Target, library))}, nil
}

// unseenService reports a daemon that runs, while its rc.d script calls it stopped.
func unseenService(setup *Setup, d saltDaemon) check.Issue {
	found := check.Issue{Finding: finding.Finding{
		Kind: finding.Service, Severity: finding.Warning, Subject: d.name,
		Summary: fmt.Sprintf("%s runs as process %d, but rc.d cannot find it, and so cannot stop it", d.name, d.status.PID),
	}}
	if command, undo := service.PIDFileCommand(setup.init, d.name); command != nil {
		found.Advice = "Salt writes its pidfile in another place than rc.d reads."
		found.Commands = []string{text.Command(command...)}
		found.Repair.Steps = []plan.Step{{
			Title: "Tell rc.d where the pidfile of " + d.name + " is", Commands: [][]string{command},
			Apply: func(ctx context.Context, tx *plan.Tx) error {
				err := tx.OnUndo(undo...)
				if err == nil {
					_, err = tx.Run(ctx, host.Cmd{Args: command})
				}
				return err
			},
		}}
		return found
	}
	found.Advice = "rc.d knows a daemon by its command line. That differs when the daemon was started on another Python than " +
		"Salt has now, and a restart by hand mends that. It also differs when setproctitle lets Salt change its title. " +
		"A current port of Salt no longer does that, and for a venv `saltup install` writes a script that allows for it."
	found.Commands = setup.serviceCommands(d.name, service.Restart)
	return found
}
