package installers

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/plan"
)

func TestOnlyTheLocalMinionsKeyIsAccepted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const pending = "/etc/salt/pki/master/minions_pre/"
		c := configured{host.New(t.TempDir()), t}
		var ran []string
		c.Runner = func(_ context.Context, cmd host.Cmd) host.Result {
			ran = append(ran, cmd.Args...)
			return host.Result{}
		}
		accept := func() (notice string) {
			steps := plan.Plan{Host: c.Host, Steps: []plan.Step{acceptKeyStep(c.Host, "/etc/salt")}}
			if _, err := steps.Apply(t.Context(), func(e plan.Event) { notice += e.Notice }); err != nil {
				t.Fatal(err)
			}
			return notice
		}
		c.write("/etc/salt/pki/minion/minion.pub", "our key\n")
		c.write(pending+"stranger", "another key\n")
		if notice := accept(); notice == "" || ran != nil {
			t.Errorf("without our key it ran %q, and said %q", ran, notice)
		}
		time.AfterFunc(5*time.Second, func() { c.write(pending+"web*", "our key") })
		if accept(); !slices.Equal(ran, []string{"salt-key", "--yes", "--accept=web[*]"}) {
			t.Errorf("it ran %q", ran)
		}
	})
}
