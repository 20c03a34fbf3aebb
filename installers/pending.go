package installers

import (
	"context"
	"slices"

	"github.com/saltup/saltup/internal/lists"
	"github.com/saltup/saltup/internal/plan"
	"github.com/saltup/saltup/internal/salt"
)

// A run notes in the receipt's Pending the work that its changes make necessary, so
// that the next run still does that work if this one is killed. These are the marks.
const (
	// restartMark and enableMark are followed by a unit's ID.
	restartMark = "restart:"
	enableMark  = "enable:"
	// pipMark is followed by a project that must be installed again.
	pipMark = "pip:"
	// configMark is followed by a configuration file that a removal of packages may rename.
	configMark = "config:"
	// reloadMark means that the init system has not read a unit file that was written.
	reloadMark = "reload"
	// packagesMark means that the package manager was started and has not finished.
	packagesMark = "packages"
)

// A run also leaves notes in its journal, from which the run that continues it after a kill learns how far it came.
const (
	// signedInNote means that the minion was signed in before the run.
	signedInNote = "signed-in"
	// replacingNote means that the run has begun to put another Salt in place.
	replacingNote = "replacing"
	// securedNote means that the Salt which the run replaces has been kept.
	securedNote = "secured"
	// packagesUndoNote means that the journal has the commands that undo the package manager's work.
	packagesUndoNote = "packages-undo"
	// leavingNote is followed by the method that a change of method retires, a colon, and its directory.
	leavingNote = "leaving:"
	// retiredNote means that the Salt of that method is gone.
	retiredNote = "retired"
)

// pendingNames returns the names that follow one kind of mark in a receipt.
func pendingNames(receipt *plan.Receipt, kind string) []string {
	return lists.Unprefixed(kind, receipt.Pending)
}

// restartCause is a step that changes something which these units have read.
type restartCause struct {
	step  plan.Step
	units func() []salt.Unit
}

// restarts tracks which daemons must be restarted or enabled. Its maps are keyed by a unit's ID.
// Only a step's Apply changes it, so a preview leaves it as it is.
type restarts struct {
	causes []restartCause
	// applying is set once a step of the plan has run, and changed once a step has that is more than a check.
	applying, changed bool
	// reasons holds, for each unit, the titles of the steps that have changed something since its last start.
	reasons map[string][]string
	// started marks the units that this run has started, itself or through a package's script.
	started map[string]bool
	// toEnable marks the units that this run will enable. Once the run has changed anything
	// for one, enablePending and the receipt mark it too. The run after a failed one can then
	// tell a daemon that was never enabled from one that the user has disabled.
	toEnable, enablePending map[string]bool
}

func newRestarts(receipt *plan.Receipt) *restarts {
	r := &restarts{
		reasons: map[string][]string{}, started: map[string]bool{}, toEnable: map[string]bool{}, enablePending: map[string]bool{},
	}
	for _, id := range pendingNames(receipt, enableMark) {
		r.enablePending[id] = true
	}
	for _, id := range pendingNames(receipt, restartMark) {
		r.reasons[id] = []string{"an earlier run"}
	}
	return r
}

// owe records, just before a step runs, the work that its daemons will need.
func (r *restarts) owe(tx *plan.Tx, cause restartCause) error {
	r.applying, r.changed = true, r.changed || !cause.step.Check
	var work []string
	for _, unit := range cause.units() {
		id := unit.ID()
		work, r.reasons[id] = append(work, restartMark+id), append(r.reasons[id], cause.step.Title)
		if r.toEnable[id] {
			work, r.enablePending[id] = append(work, enableMark+id), true
		}
	}
	if len(work) == 0 {
		return nil
	}
	return tx.MarkPending(work...)
}

// isNeeded reports whether a unit must be restarted. Before any step has run, as in
// a preview, it predicts the answer from the steps that still have work to do.
func (r *restarts) isNeeded(ctx context.Context, unit salt.Unit) bool {
	return len(r.reasons[unit.ID()]) > 0 || (!r.applying && slices.ContainsFunc(r.causes, func(cause restartCause) bool {
		return slices.Contains(cause.units(), unit) && !cause.step.IsDone(ctx)
	}))
}

// markStarted notes that a daemon now runs with everything that has been changed so far.
func (r *restarts) markStarted(tx *plan.Tx, unit salt.Unit) {
	delete(r.reasons, unit.ID())
	r.started[unit.ID()] = true
	tx.ClearPending(restartMark + unit.ID())
}

// cancelThoseOf takes back the restarts that a step has asked for, when it turns out to have changed nothing.
func (r *restarts) cancelThoseOf(tx *plan.Tx, stepTitle string) {
	for id, titles := range r.reasons {
		if r.reasons[id] = lists.Without(titles, stepTitle); len(r.reasons[id]) == 0 {
			tx.ClearPending(restartMark + id)
		}
	}
}
