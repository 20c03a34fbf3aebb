package installers

import (
	"context"
	"slices"

	"github.com/saltup/saltup/doctor"
	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/plan"
	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/service"
	"github.com/saltup/saltup/internal/text"
)

func (j *job) addServices(ctx context.Context) {
	daemons := onlyDaemons(j.roles)
	switch {
	case j.req.ConfigOnly && j.found.method == "":
		j.warn("Salt is not installed here, so there is no daemon to restart.")
		return
	case j.services.Name() == "none" || (j.isImage() && j.Method == salt.Onedir):
		j.addOfflineServices(ctx, daemons)
		return
	}
	if j.Method != salt.Package || j.req.ConfigOnly {
		j.addUnmasks(ctx)
	}
	var watched []string
	for _, role := range daemons {
		status := j.status(ctx, role)
		off := slices.Contains(j.daemons.off, role)
		if off {
			j.note("%s", switchedOffNote(role, status))
		}
		asked := (slices.Contains(j.asked, role) || j.daemons.enableOwed[role]) && !j.rebuild && !off
		if (!asked && !status.Enabled && !status.Running) || (off && status.Masked) || (j.req.ConfigOnly && !status.Exists) {
			continue
		}
		if !j.req.ConfigOnly {
			j.addUnit(role)
		}
		if asked {
			j.addEnable(role, status.Enabled)
		}
		if j.req.NoStart {
			j.Next = append(j.Next, text.Command(j.command(startOp(status.Running), role)...))
		} else if asked || status.Running || j.rebuild {
			j.addStart(role, status.Running)
			watched = append(watched, role)
		}
	}
	j.addSettle(watched)
	if j.req.AcceptKey && !j.req.NoStart {
		j.add(acceptKeyStep(j.h, j.configDir()))
	}
}

func (j *job) command(op service.Op, role string) []string {
	return j.services.Command(op, salt.Program(role))
}

// run runs a command of the init system, if it has one for op.
func (j *job) run(ctx context.Context, tx *plan.Tx, op service.Op, role string) error {
	args := j.command(op, role)
	if args == nil {
		return nil
	}
	_, err := tx.Run(ctx, host.Cmd{Args: args})
	return err
}

func (j *job) addUnmasks(ctx context.Context) {
	for _, role := range onlyDaemons(j.asked) {
		if j.rebuild || slices.Contains(j.daemons.off, role) || !j.status(ctx, role).Masked {
			continue
		}
		j.add(plan.Step{
			Title: "Unmask " + salt.Program(role), Commands: [][]string{j.command(service.Unmask, role)}, Irreversible: true,
			Done:  func(ctx context.Context) bool { return !j.status(ctx, role).Masked },
			Apply: func(ctx context.Context, tx *plan.Tx) error { return j.run(ctx, tx, service.Unmask, role) },
		})
	}
}

// addUnit gives a daemon a service, unless it has one that runs this Salt. A
// package brings its own, and gets ours only where it has left that role out.
func (j *job) addUnit(role string) {
	unit := func() (string, []byte) { return j.services.Unit(role, j.launcher(salt.Program(role))) }
	path, _ := unit()
	done := func(ctx context.Context) bool {
		status := j.status(ctx, role)
		if slices.Contains(j.receipt.Pending, reloadMark) {
			return false
		}
		if j.Method == salt.Package {
			ours := j.receipt.Made(j.h, path) && !j.settled(unit())
			return !ours && (status.Exists || (j.isImage() && j.h.Exists(j.launcher(salt.Program(role)))))
		}
		return j.settled(unit()) || (status.Exists && j.sameFile(status.Program, j.launcher(salt.Program(role))))
	}
	title := "Write the service of " + salt.Program(role)
	if j.Method == salt.Package {
		title = "Write a service for " + salt.Program(role) + ", unless its package has one"
	}
	j.add(plan.Step{Title: title, Details: []string{path}, Removes: []string{path}, Done: done, Apply: func(ctx context.Context, tx *plan.Tx) error {
		if err := tx.AfterUndo(j.command(service.Reload, role)...); err != nil {
			return err
		}
		if err := tx.Owe(reloadMark); err != nil {
			return err
		}
		if _, data := unit(); !j.settled(path, data) && (j.Method != salt.Package || j.receipt.Made(j.h, path) || !j.status(ctx, role).Exists) {
			if err := tx.WriteFile(path, data, service.Mode(data)); err != nil {
				return err
			}
		}
		err := j.run(ctx, tx, service.Reload, role)
		if err == nil {
			tx.Paid(reloadMark)
		}
		return err
	}}, role)
}

func (j *job) addEnable(role string, enabled bool) {
	j.daemons.toEnable[role] = !enabled
	j.add(plan.Step{
		Title: "Enable " + salt.Program(role), Commands: [][]string{j.command(service.Enable, role)},
		Done: func(ctx context.Context) bool { return j.status(ctx, role).Enabled && !j.daemons.enableOwed[role] },
		Apply: func(ctx context.Context, tx *plan.Tx) error {
			defer tx.Paid(enableMark + role)
			if j.status(ctx, role).Enabled {
				return nil // A package's script has done it.
			}
			if err := tx.OnUndo(j.command(service.Disable, role)...); err != nil {
				return err
			}
			return j.run(ctx, tx, service.Enable, role)
		},
	})
}

func startOp(running bool) service.Op {
	if running {
		return service.Restart
	}
	return service.Start
}

func (j *job) addStart(role string, running bool) {
	title := "Start "
	if running {
		title = "Restart "
	}
	j.add(plan.Step{
		Title: title + salt.Program(role), Commands: [][]string{j.command(startOp(running), role)},
		Done: func(ctx context.Context) bool {
			return (j.status(ctx, role).Running || j.hasNoWork(role)) && !j.daemons.needsRestart(role)
		},
		Apply: func(ctx context.Context, tx *plan.Tx) error {
			status := j.status(ctx, role)
			op := startOp(status.Running || status.Starting)
			if err := j.prepareUndoOfStart(tx, role, running || op == service.Restart); err != nil {
				return err
			}
			if status.Outdated {
				if err := j.reload(ctx, tx); err != nil {
					return err
				}
			}
			if status.Failed || status.Running {
				// It may have used up its starts. If this fails, the start says why.
				_ = j.run(ctx, tx, service.ResetFailed, role)
			}
			if j.hasNoWork(role) {
				j.Findings = append(j.Findings, doctor.Finding{
					Kind: doctor.Configuration, Severity: doctor.Warning, Subject: salt.Program(role),
					Summary: "salt-api has nothing to serve, so it will not stay up.",
					Advice:  "Set rest_cherrypy or rest_tornado in the master's configuration, and start it.",
				})
			}
			if err := j.run(ctx, tx, op, role); err != nil && !j.hasNoWork(role) {
				return j.daemonFailure(ctx, role, "did not start", err)
			}
			j.awaitPIDFile(ctx, role)
			j.daemons.markStarted(tx, role)
			return nil
		},
	})
}

// hasNoWork is true of a salt-api with no interface configured: it exits at once.
func (j *job) hasNoWork(role string) bool {
	if role != "api" {
		return false
	}
	config := j.config("master")
	return !slices.ContainsFunc([]string{"rest_cherrypy", "rest_tornado", "rest_wsgi"}, func(key string) bool {
		_, set := config.Get(key)
		return set
	})
}

// prepareUndoOfStart has a daemon that was running started again once the old
// files are back, and one that was not stopped.
func (j *job) prepareUndoOfStart(tx *plan.Tx, role string, wasRunning bool) error {
	switch {
	case j.packagesChanged:
		// The packages stay, so there is no old Salt to go back to.
		return nil
	case !wasRunning:
		return tx.OnUndo(j.command(service.Stop, role)...)
	}
	if err := tx.AfterUndo(j.command(service.ResetFailed, role)...); err != nil {
		return err
	}
	return tx.AfterUndo(j.command(service.Restart, role)...)
}

func (j *job) stop(ctx context.Context, tx *plan.Tx, role string) error {
	return j.run(ctx, tx, service.Stop, role)
}

func (j *job) reload(ctx context.Context, tx *plan.Tx) error {
	return j.run(ctx, tx, service.Reload, "")
}
