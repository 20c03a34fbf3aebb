package installers

import (
	"context"
	"testing"

	"github.com/saltup/saltup/internal/daemon"
	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/plan"
	"github.com/saltup/saltup/internal/salt"
)

func TestARestartIsPredictedWithoutChangingAnyState(t *testing.T) {
	m := &machine{h: host.New(t.TempDir()), receipt: &plan.Receipt{Format: 1}, daemons: &daemon.Supervisor{}}
	d, written := newDraft(m, false), false
	d.add(plan.Step{
		Title: "Write a setting",
		Done:  func(context.Context) bool { return written },
		Apply: func(context.Context, *plan.Tx) error { written = true; return nil },
	}, salt.Minion)
	want := func(when string, minion bool) {
		t.Helper()
		got := d.restarts.isNeeded(t.Context(), salt.Unit{Role: salt.Minion})
		if got != minion || d.restarts.isNeeded(t.Context(), salt.Unit{Role: salt.Master}) {
			t.Errorf("%s: the minion needs a restart: %t, want %t; the master must need none", when, got, minion)
		}
	}
	want("before any preview", true)
	d.Plan.Preview(t.Context())
	written = true
	want("after a preview, once the user has written the setting", false)
	written = false
	if _, err := d.Plan.Apply(t.Context(), nil); err != nil {
		t.Fatal(err)
	}
	want("after the step has run", true)
}
