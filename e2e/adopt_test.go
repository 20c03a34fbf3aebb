package e2e

import (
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
