package installers

import (
	"context"
	"testing"

	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/plan"
	"github.com/saltup/saltup/internal/salt"
)

// onedirImage is a Debian on which saltup has put a stand-in onedir. With packaged,
// the user has since installed Salt's deb, whose files go in the same directory.
func onedirImage(t *testing.T, packaged bool) configured {
	c := configured{host.New(t.TempDir()), t}
	c.write("/etc/os-release", "ID=debian\n")
	c.Runner = func(_ context.Context, cmd host.Cmd) host.Result {
		switch {
		case !packaged || cmd.Args[0] != "dpkg-query":
			return host.Result{Code: 1}
		case cmd.Args[1] == "-S":
			return host.Result{Stdout: "salt-common: " + salt.OnedirDir + "/salt-call\n"}
		}
		return host.Result{Stdout: "salt-common ii 3008.2\n"}
	}
	put := plan.Step{Apply: func(_ context.Context, tx *plan.Tx) error {
		staging, err := tx.Stage(salt.OnedirDir)
		if err != nil {
			return err
		}
		c.write(staging.Dir+"/salt-call", "")
		return staging.Switch("3008.1")
	}}
	p := Plan{Host: c.Host, Steps: []plan.Step{put}, Record: salt.Record{Method: salt.Onedir, Dir: salt.OnedirDir}}
	if _, err := p.Apply(t.Context(), nil); err != nil {
		t.Fatal(err)
	}
	return c
}

func TestAOnedirThatAPackageHasTakenOverIsNoLongerSaltups(t *testing.T) {
	for packaged, method := range map[bool]string{false: salt.Onedir, true: salt.Package} {
		c := onedirImage(t, packaged)
		in, err := newInstaller(t.Context(), c.Host, Request{})
		if err != nil || in.findInstalled(t.Context()) != nil || in.found.method != method {
			t.Fatalf("packaged %t: an install does not find the %s (%v)", packaged, method, err)
		}
		change, err := uninstall(t.Context(), c.Host, Removal{})
		if err == nil {
			_, err = change.Plan.Apply(t.Context(), nil)
		}
		if left := c.Exists(salt.OnedirDir + "/salt-call"); err != nil || left != packaged {
			t.Errorf("packaged %t: after uninstall Salt is there: %t (%v)", packaged, left, err)
		}
	}
}
