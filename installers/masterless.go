package installers

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/plan"
	"github.com/saltup/saltup/internal/salt"
)

// masterlessSettings make salt-call read its states on this machine, and never look for a master.
func masterlessSettings() []setting {
	return []setting{textSetting(salt.Minion, "file_client", "local"), textSetting(salt.Minion, "master_type", "disable")}
}

// addEndOfMasterless takes those settings back when the minion is given a master.
func (c configuration) addEndOfMasterless(req Request) {
	config := c.config(salt.Minion)
	disabled := config.String("master_type") == "disable" && c.isUnedited(config.Where("master_type").Path)
	if !disabled || (req.Master == "" && !req.sets("master")) || req.sets("master_type") {
		return
	}
	for _, s := range masterlessSettings() {
		if !req.sets(s.key) && c.isUnedited(config.Where(s.key).Path) {
			c.addRemoval(s, salt.Minion)
		}
	}
}

// localJobTimeout is long, because the first salt-call on a new onedir compiles all that it imports.
const localJobTimeout = 5 * time.Minute

// addMasterlessProof has salt-call run a job, since there is no daemon to show that Salt works.
func (in *installer) addMasterlessProof() {
	if !in.roles.masterless || in.image || in.req.Settle == 0 || !slices.Contains(in.roles.asked, salt.Minion) {
		return
	}
	command := func() []string { return []string{in.method.launcher("salt-call"), "--local", "test.ping"} }
	in.draft.Next = append(in.draft.Next, "salt-call state.apply")
	in.draft.add(plan.Step{
		Title: "Run a job without a master", Check: true, Commands: [][]string{{"salt-call", "--local", "test.ping"}},
		// A run that has changed nothing has the check of the imports for its proof.
		Done: func(ctx context.Context) bool {
			restarts := in.draft.restarts
			return !restarts.changed && !slices.ContainsFunc(restarts.causes, func(cause restartCause) bool {
				return !cause.step.Check && !cause.step.IsDone(ctx)
			})
		},
		Apply: func(ctx context.Context, _ *plan.Tx) error {
			result, err := in.h.Run(ctx, host.Cmd{Args: command(), Dir: "/", Timeout: localJobTimeout})
			if err == nil && !strings.Contains(strings.ToLower(result.Stdout), "true") {
				err = &host.Error{Args: command(), Result: result}
			}
			if err != nil {
				return fmt.Errorf("Salt cannot run a job here: %w", err) //nolint:staticcheck // Salt is a name.
			}
			return nil
		},
	})
}
