package installers

import (
	"cmp"
	"context"

	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/plan"
	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/service"
)

// addPIDFileSetting makes rc.d look for a daemon's pidfile where Salt's configuration puts it. rc.d would otherwise call
// the daemon stopped, and could not stop it. The answer depends on files that earlier steps may write.
func (s *services) addPIDFileSetting(unit salt.Unit) {
	if service.OSOf(s.daemons.Init) != "freebsd" {
		return
	}
	commands := func() (set, undo []string) { return service.PIDFileCommand(s.daemons.Init, unit.Name()) }
	// A daemon that rc.d sees still has the old pidfile, so it has to be stopped while rc.d reads that one.
	mustStop := func(ctx context.Context) bool {
		status := s.daemons.Status(ctx, unit)
		return status.Running && !status.Unseen
	}
	step := plan.Step{
		Title: "Tell rc.d where the pidfile of " + unit.Name() + " is",
		Done: func(ctx context.Context) bool {
			set, _ := commands()
			return set == nil || (s.req.NoStart && mustStop(ctx))
		},
		Apply: func(ctx context.Context, tx *plan.Tx) (err error) {
			set, undo := commands()
			stops := mustStop(ctx)
			if !s.draft.packagesStay {
				err = tx.OnUndo(undo...)
				if stops {
					// The undo runs backwards. It stops the new daemon before rc.d loses sight of it.
					err = cmp.Or(err, tx.OnUndo(s.daemons.Command(service.StopIfRunning, unit)...),
						tx.AfterUndo(s.daemons.Command(service.Restart, unit)...))
				}
			}
			if err == nil && stops {
				err = s.daemons.Run(ctx, tx, service.Stop, unit)
			}
			if err == nil {
				defer s.daemons.Refresh()
				_, err = tx.Run(ctx, host.Cmd{Args: set})
			}
			return err
		},
	}
	if set, _ := commands(); set != nil {
		step.Commands = [][]string{set}
	}
	s.draft.add(step)
}
