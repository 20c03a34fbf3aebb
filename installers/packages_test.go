package installers

import (
	"context"
	"slices"
	"testing"

	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/salt"
)

// Salt's rpms hold each launcher twice: in their onedir, and in /usr/bin, which is the one that the service runs.
func TestADeletedLauncherOfAnRPMIsNoticed(t *testing.T) {
	for deleted, want := range map[bool]Status{false: Unchanged, true: Planned} {
		c := configured{host.New(t.TempDir()), t}
		c.write("/etc/os-release", "ID=rocky\n")
		c.write(salt.OnedirDir+"/salt-minion", "")
		if !deleted {
			c.write("/usr/bin/salt-minion", "")
		}
		c.Runner = func(_ context.Context, cmd host.Cmd) host.Result {
			if cmd.Args[0] == "rpm" && slices.Contains(cmd.Args, "-q") {
				return host.Result{Stdout: "salt 3008.2-0\nsalt-minion 3008.2-0\n"}
			}
			return host.Result{Code: 1}
		}
		change, err := install(t.Context(), c.Host, Request{Version: "3008.2", KeepRepos: true, DryRun: true})
		if err != nil {
			t.Fatal(err)
		}
		steps := change.Plan.Preview(t.Context()).Steps
		at := slices.IndexFunc(steps, func(s StepResult) bool { return s.Title == "Install salt and salt-minion" })
		if at < 0 || steps[at].Status != want {
			t.Errorf("deleted %t: the install of the packages is not %s in %v", deleted, want, steps)
		}
	}
}
