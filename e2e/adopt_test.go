package e2e

import (
	"strings"
	"testing"

	"github.com/saltup/saltup/internal/lab"
)

func TestAdoptPackagesInstalledByHand(t *testing.T) {
	t.Parallel()
	r := lab.Start(t, lab.Options{})
	r.Write(t, "/etc/salt/minion.d/mine.conf", "master: 127.0.0.1\n")
	r.Sh(t, `curl -fsS `+lab.Repo+`/api/security/keypair/SaltProjectKey/public >/etc/apt/keyrings/by-hand.asc
		echo 'deb [signed-by=/etc/apt/keyrings/by-hand.asc] `+lab.Repo+`/saltproject-deb stable main' >/etc/apt/sources.list.d/salt.list
		apt-get update
		apt-get install --yes salt-common=`+lab.Latest+` salt-minion=`+lab.Latest)
	pid, key := wantRunning(t, r, "salt-minion"), r.Read(t, minionKey)

	r.Mirror.Requests()
	if done := install(t, r); done.Method != "package" {
		t.Errorf("the method is %s", done.Method)
	}
	if got := r.Mirror.Downloads(); len(got) > 0 || r.PID(t, "salt-minion") != pid || r.Read(t, minionKey) != key {
		t.Errorf("want the same minion and no download, got %q", got)
	}
	// Two entries for one source with different keys would break apt.
	r.Must(t, "apt-get", "update", "--error-on=any")
}

func TestAdoptAOnedirUnpackedByHand(t *testing.T) {
	t.Parallel()
	r := lab.Start(t, lab.Options{})
	r.Sh(t, "mkdir /opt/saltstack; tar -C /opt/saltstack -xf /lab/onedirs/salt-"+lab.Latest+"-*")

	if done := install(t, r, "--master", "127.0.0.1"); done.Method != "onedir" {
		t.Errorf("the method is %s", done.Method)
	}
	if got := r.Mirror.Downloads(); len(got) > 0 {
		t.Errorf("it downloaded %q", got)
	}
	wantServing(t, r, lab.Latest)
}

func TestChangeOfMethod(t *testing.T) {
	t.Parallel()
	r := lab.Start(t, lab.Options{})
	install(t, r, "--method", "onedir", "--master", "127.0.0.1")
	key := r.Read(t, minionKey)

	for _, change := range []struct{ method, version, launcher string }{
		{"package", lab.Older, "/usr/bin/salt-minion"},
		{"onedir", lab.Latest, "/usr/local/bin/salt-minion"},
	} {
		pid := r.PID(t, "salt-minion")
		saltup(t, r, 1, installArgs(change.version, "--method", change.method)...).Want(t, 1, "saltup uninstall")
		if r.PID(t, "salt-minion") != pid {
			t.Fatal("a refused change of method touched the minion")
		}

		saltup(t, r, 0, "uninstall", "--yes")
		install(t, r, change.version, "--method", change.method)
		wantServing(t, r, change.version)
		launchers := r.Sh(t, "find /usr/bin /usr/local/bin -name salt-minion")
		minions := strings.Fields(r.Must(t, "pgrep", "--full", "salt-minion$"))
		if launchers != change.launcher || len(minions) != 1 || r.Read(t, minionKey) != key {
			t.Fatalf("by %s: want one Salt with the old key, got launchers %q and processes %q", change.method, launchers, minions)
		}
	}
}
