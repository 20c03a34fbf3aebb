package e2e

import (
	"strings"
	"testing"
	"time"

	"github.com/saltup/saltup/internal/lab"
)

// wantFirst checks the doctor's exit status and its first finding.
func wantFirst(t *testing.T, r *lab.Root, exit int, kind, summary string, args ...string) finding {
	t.Helper()
	doc := saltup(t, r, exit, append([]string{"doctor"}, args...)...)
	if len(doc.Findings) == 0 || doc.Findings[0].Kind != kind || !strings.Contains(doc.Findings[0].Summary, summary) {
		t.Fatalf("want first a %s finding with %q from %s", kind, summary, doc)
	}
	return doc.Findings[0]
}

// wantSilence runs the doctor, which must end with no error and no warning.
func wantSilence(t *testing.T, r *lab.Root, args ...string) {
	t.Helper()
	saltup(t, r, 0, append([]string{"doctor", "--fail-on", "warning"}, args...)...)
}

// Each part leaves the machine healthy for the next.
func TestDoctorOnServicesAndConfiguration(t *testing.T) {
	t.Parallel()
	r := lab.Start(t, lab.Options{})
	r.Write(t, "/etc/salt/master.d/accept.conf", "auto_accept: True\n")
	install(t, r, "--method", "package", "--role", "master,minion", "--master", "127.0.0.1", "--id", "web1")
	wantSilence(t, r)

	t.Run("a masked unit", func(t *testing.T) {
		r.Must(t, "systemctl", "mask", "--now", "salt-minion")
		wantFirst(t, r, 1, "service", "salt-minion is masked")
		wantSilence(t, r, "--fix", "--yes")
		wantRunning(t, r, "salt-minion")
	})

	t.Run("configuration that does not parse", func(t *testing.T) {
		r.Write(t, "/etc/salt/minion.d/bad.conf", "grains:\n  role: web\n rack: 4\n")
		r.Run(t, "systemctl", "restart", "salt-minion")
		wantFirst(t, r, 1, "configuration", "/etc/salt/minion.d/bad.conf, line 3")
		lab.Eventually(t, "the minion to end", func() bool { return r.PID(t, "salt-minion") == 0 })
		r.Must(t, "rm", "/etc/salt/minion.d/bad.conf")
		failed := wantFirst(t, r, 1, "service", "salt-minion has failed")
		if !strings.Contains(strings.Join(failed.Evidence, "\n"), "bad.conf") {
			t.Errorf("the daemon's own lines are missing from %q", failed.Evidence)
		}
		wantSilence(t, r, "--fix", "--yes")
	})

	t.Run("configuration that the daemon's user cannot read", func(t *testing.T) {
		r.Sh(t, "mkdir -p /etc/salt/master.d; umask 077; echo 'user: salt' >/etc/salt/master.d/secret.conf")
		wantFirst(t, r, 1, "permissions", "cannot read /etc/salt/master.d/secret.conf")
		wantSilence(t, r, "--fix", "--yes")
		r.Run(t, "stat", "-c", "%a %U:%G", "/etc/salt/master.d/secret.conf").Want(t, 0, "640 root:salt")
	})

	t.Run("a key that the daemon's user cannot read", func(t *testing.T) {
		const key = "/etc/salt/pki/master/master.pem"
		// Salt 3008 has left a link here, and the doctor prints no command for a link's target.
		r.Sh(t, `for link in /etc/salt/pki/master/master.p*; do mv "$(realpath $link)" $link; done`)
		r.Sh(t, "systemctl kill --signal=KILL salt-master; chown root "+key)
		lab.Eventually(t, "the master to die", func() bool { return r.PID(t, "salt-master") == 0 })
		r.Sh(t, wantFirst(t, r, 1, "permissions", "cannot read "+key).Commands[0])
		wantFirst(t, r, 1, "service", "salt-master has failed with signal 9")
		r.Must(t, "systemctl", "restart", "salt-master")
		r.AwaitIdle(30 * time.Second)
	})

	t.Run("a master that is down, and then finds its port held", func(t *testing.T) {
		r.Must(t, "systemctl", "stop", "salt-master")
		wantFirst(t, r, 1, "service", "salt-master is enabled, but is not running")
		saltup(t, r, 1, "doctor").Want(t, 1, "cannot be reached on port 4505 or 4506")
		holder, err := r.Listen("127.0.0.1:4506")
		if err != nil {
			t.Fatal(err)
		}
		defer holder.Close()
		r.Run(t, "systemctl", "start", "salt-master")
		wantFirst(t, r, 1, "service", "another process holds port 4506")
		holder.Close()
		wantSilence(t, r, "--fix", "--yes")
	})

	t.Run("a master's name that does not resolve", func(t *testing.T) {
		// It is only a warning while the minion is still signed in to its earlier master.
		r.Sh(t, `timeout 60 sh -c 'until ss -Htn state established dport = 4505 | grep -q .; do sleep 0.2; done'`)
		r.Write(t, "/etc/salt/minion.d/zz.conf", "master: nowhere.invalid\n")
		defer r.Must(t, "rm", "/etc/salt/minion.d/zz.conf")
		wantFirst(t, r, 0, "master-connection", "nowhere.invalid does not resolve")
	})

	t.Run("an armored keyring, no pin and the old repository", func(t *testing.T) {
		r.Sh(t, `curl -fsS -o /etc/apt/keyrings/salt-archive-keyring.pgp `+lab.Repo+`/api/security/keypair/SaltProjectKey/public
			rm /etc/apt/preferences.d/salt-pin-1001
			echo 'deb https://repo.saltproject.io/salt/py3/debian/12/amd64/latest bookworm main' >/etc/apt/sources.list.d/old.list`)
		if doc := saltup(t, r, 1, "doctor"); len(doc.problems()) != 3 || len(doc.problems("repository")) != 0 {
			t.Fatalf("want three findings about the repository from %s", doc)
		}
		wantSilence(t, r, "--fix", "--yes")
		r.Must(t, "apt-get", "update", "--error-on=any")
		r.Run(t, "apt-cache", "policy", "salt-minion").Want(t, 0, "Candidate: "+lab.Latest, "1001")
	})

	t.Run("states that aim pip at Debian's Python", func(t *testing.T) {
		const state = "libs:\r\n  pip.installed:\r\n    - name: pyzmq\r\n"
		for _, binEnv := range []string{"/usr/bin/pip3", "/usr/bin/python3", "/usr"} {
			r.Write(t, "/a.sls", state+"    - bin_env: "+binEnv+"\r\n")
			found := wantFirst(t, r, 1, "externally-managed", "The state libs", "--states", "/a.sls")
			if !strings.Contains(found.Advice, "python3-zmq") {
				t.Errorf("the advice is %q", found.Advice)
			}
		}
		r.Write(t, "/a.sls", state)
		saltup(t, r, 1, "doctor", "--python", "/usr/bin/python3", "--states", "/a.sls").find(t, "externally-managed", "libs")
		// Salt's own Python is not externally managed.
		r.Write(t, "/b.sls", "other:\n  pip.installed:\n    - bin_env: /usr/bin/pip3\n    - target: /srv/lib\n")
		wantSilence(t, r, "--states", "/a.sls", "--states", "/b.sls")
	})
}

func TestDoctorRestoresAUnitThatAMaskReplaced(t *testing.T) {
	t.Parallel()
	r := lab.Start(t, lab.Options{})
	install(t, r, "--method", "onedir", "--role", "master")
	r.Sh(t, "systemctl stop salt-master; ln -sf /dev/null /etc/systemd/system/salt-master.service; systemctl daemon-reload")
	wantFirst(t, r, 1, "service", "salt-master is masked")
	wantSilence(t, r, "--fix", "--yes")
	wantRunning(t, r, "salt-master")
}

func TestDoctorPinsDnf(t *testing.T) {
	t.Parallel()
	r := lab.Start(t, lab.Options{Flavour: lab.RHEL})
	install(t, r, lab.OldLine, "--role", "master")
	r.Must(t, "sed", "-i", "/^includepkgs/d", "/etc/yum.repos.d/salt.repo")
	r.Run(t, "dnf", "check-update", "salt").Want(t, 100, lab.Latest)
	wantFirst(t, r, 0, "repository", "no pin")
	wantSilence(t, r, "--fix", "--yes")
	r.Run(t, "dnf", "check-update", "salt").Want(t, 0)
}
