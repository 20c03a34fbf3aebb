package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/saltup/saltup/internal/lab"
)

// oldAndNew returns the oldest and the newest release that the chosen Salt has in a format.
func oldAndNew(t *testing.T, format lab.Format) (salt lab.Salt, old, newest string) {
	t.Helper()
	lab.Require(t)
	salt, err := lab.ChosenSalt()
	if err != nil {
		t.Fatal(err)
	}
	releases := salt.Releases(format)
	if len(releases) < 2 {
		t.Skipf("this needs two releases as %s", format)
	}
	return salt, releases[len(releases)-1], releases[0]
}

func TestZypper(t *testing.T) {
	t.Parallel()
	salt, old, newest := oldAndNew(t, lab.RPM)
	r := lab.Start(t, lab.Options{Flavour: lab.SUSE, Salt: salt})
	r.Write(t, "/etc/zypp/repos.d/gone.repo", "[gone]\nbaseurl=https://other.test/gone\nautorefresh=1\n")
	r.Must(t, "zypper", "addlock", "kernel-default")
	wantService := func(version string) {
		t.Helper()
		r.Run(t, "systemctl", "is-active", "salt-minion").Want(t, 0)
		wantVersion(t, r, version)
	}

	saltup(t, r, 0, installArgs(old, "--method", "package", "--master", "127.0.0.1")...)
	r.Run(t, "zypper", "--non-interactive", "update")
	wantService(old)
	// zypper writes its whole list of locks again.
	r.Must(t, "zypper", "addlock", "glibc")
	if again := saltup(t, r, 0, "install", "--settle", "0", "--yes"); again.Changed {
		t.Errorf("want no change from %s", again)
	}

	saltup(t, r, 0, "install", newest, "--settle", "0", "--yes")
	wantService(newest)
	r.Mirror.Requests()
	saltup(t, r, 0, "rollback", "--settle", "0", "--yes")
	if wantService(old); len(r.Mirror.Requests()) > 0 {
		t.Error("the rollback used the network")
	}

	saltup(t, r, 0, "uninstall", "--yes")
	r.Run(t, "rpm", "--query", "salt").Want(t, 1)
	if locks := r.Must(t, "zypper", "locks"); strings.Contains(locks, "salt") || !strings.Contains(locks, "kernel-default") ||
		r.Exists("/etc/zypp/repos.d/salt.repo") {
		t.Errorf("want the repository gone, and only the user's locks:\n%s", locks)
	}
}

func TestOpenRC(t *testing.T) {
	t.Parallel()
	salt, old, newest := oldAndNew(t, lab.Onedir)
	r := lab.Start(t, lab.Options{Flavour: lab.Devuan, Salt: salt})
	// The service must go by a pidfile that Salt really writes, whatever Salt's configuration says.
	r.Write(t, "/etc/salt/minion", "pidfile: /run/elsewhere.pid\n")
	wantMinion := func() (pid string) {
		t.Helper()
		r.Run(t, "rc-service", "salt-minion", "status").Want(t, 0, "started")
		lab.Eventually(t, "one minion, which is the one in the pidfile", func() bool {
			pid = strings.TrimSpace(r.Run(t, "cat", "/run/salt-minion.pid").Stdout)
			return slices.Equal(strings.Fields(r.Run(t, "pgrep", "--parent", "1", "--full", "salt-minion").Stdout), []string{pid})
		})
		return pid
	}
	saltup(t, r, 0, installArgs(old, "--method", "onedir", "--master", "127.0.0.1")...)
	first := wantMinion()
	r.Run(t, "rc-update", "show", "default").Want(t, 0, "salt-minion")

	// The upgrade starts in the minion's cgroup, as a job does. OpenRC kills all that is left there when the minion stops.
	earlier := statusOf(t, r).Runs[0].Log
	r.Run(t, "sh", "-ec", `echo $$ >"/sys/fs/cgroup$(sed -n 's/^0:://p' /proc/$0/cgroup)/cgroup.procs"
		saltup install "$1" --settle 0 --yes --detach`, first, newest).Want(t, 0, "The run has started")
	if after := awaitRun(t, r, earlier); after.Runs[0].Result != "done" || after.Version != newest || wantMinion() == first {
		t.Fatalf("%+v\n%s", after, r.Read(t, after.Runs[0].Log))
	}

	// OpenRC goes on calling a killed daemon started, and so ignores a plain start.
	r.Must(t, "kill", "-KILL", wantMinion())
	lab.Eventually(t, "the minion's end", func() bool { return r.Run(t, "pgrep", "--full", "salt-minion").Exit == 1 })
	saltup(t, r, 1, "doctor").find(t, "service", "salt-minion")
	saltup(t, r, 0, "install", "--settle", "0", "--yes")
	wantMinion()

	saltup(t, r, 0, "uninstall", "--yes")
	if r.Run(t, "pgrep", "--full", "salt-minion").Want(t, 1); r.Exists("/etc/runlevels/default/salt-minion") {
		t.Error("the service is still enabled")
	}
}
