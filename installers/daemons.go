package installers

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/saltup/saltup/internal/plan"
	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/service"
)

// daemonStates tracks, by role, what a run knows of the daemons and owes them.
type daemonStates struct {
	// due holds the reasons for a restart: the steps that have changed, or will
	// change, something that the daemon has read.
	due map[string]map[string]bool
	// started marks those that this run has started, itself or through a package.
	started  map[string]bool
	statuses map[string]reading
	// off lists those that the user has switched off, and this run leaves so.
	off []string
	// toEnable marks those that this run will enable. Once it has changed anything
	// for one, enableOwed marks it too, and so does the receipt: the run after a
	// failed one must not take a daemon that was never enabled for one switched off.
	toEnable, enableOwed map[string]bool
}

type reading struct {
	service.Status
	at time.Time
}

// statusLife lets several steps in a row share one question to the init system,
// yet has it asked again after a person has read the plan.
const statusLife = 3 * time.Second

func newDaemonStates(receipt *plan.Receipt) daemonStates {
	d := daemonStates{
		due: map[string]map[string]bool{}, started: map[string]bool{}, statuses: map[string]reading{},
		toEnable: map[string]bool{}, enableOwed: map[string]bool{},
	}
	for _, mark := range receipt.Pending {
		if role, ok := strings.CutPrefix(mark, enableMark); ok {
			d.enableOwed[role] = true
		}
		if role, ok := strings.CutPrefix(mark, restartMark); ok {
			d.setDue("an earlier run", true, []string{role})
		}
	}
	return d
}

func (d daemonStates) setDue(reason string, due bool, roles []string) {
	for _, role := range roles {
		if d.due[role] == nil {
			d.due[role] = map[string]bool{}
		}
		d.due[role][reason] = due
	}
}

// owe records the work that these daemons need once a step has changed what they read.
func (d daemonStates) owe(tx *plan.Tx, roles []string) error {
	work := marks(restartMark, roles)
	for _, role := range roles {
		if d.toEnable[role] {
			work, d.enableOwed[role] = append(work, enableMark+role), true
		}
	}
	return tx.Owe(work...)
}

func (d daemonStates) needsRestart(role string) bool {
	return slices.Contains(slices.Collect(maps.Values(d.due[role])), true)
}

// markStarted notes that a daemon now runs on everything changed so far.
func (d daemonStates) markStarted(tx *plan.Tx, role string) {
	delete(d.due, role)
	d.started[role] = true
	tx.Paid(restartMark + role)
}

// spare takes back a reason for a restart, when its step has changed nothing after all.
func (d daemonStates) spare(tx *plan.Tx, reason string) {
	d.setDue(reason, false, salt.Daemons())
	for _, role := range salt.Daemons() {
		if !d.needsRestart(role) {
			tx.Paid(restartMark + role)
		}
	}
}

func (d daemonStates) forgetStatuses() { clear(d.statuses) }

// status returns a daemon's status. Nothing runs in an image.
func (j *job) status(ctx context.Context, role string) service.Status {
	if j.isImage() {
		return service.Status{}
	}
	known, ok := j.daemons.statuses[role]
	if !ok || time.Since(known.at) > statusLife {
		known = reading{j.services.Status(ctx, salt.Program(role)), time.Now()}
		j.daemons.statuses[role] = known
	}
	return known.Status
}
