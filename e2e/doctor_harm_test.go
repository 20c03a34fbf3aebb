package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/saltup/saltup/internal/lab"
)

// usersSalt makes a venv of the account "user", with a Salt that does nothing. Each start of its Python, and of the
// wrappers beside it, calls /home/user/note.
const usersSalt = `
	cd /home/user; python3 -m venv --without-pip --system-site-packages venv
	site=venv/lib/python3.11/site-packages; mkdir -p $site/salt own/bin
	echo 'import os; os.system("/home/user/note")' >$site/note.pth; touch $site/salt/__init__.py
	printf '#!/home/user/venv/bin/python\nimport salt\n' >venv/bin/salt-minion
	printf '#!/bin/sh\n/home/user/note\nexec /usr/bin/python3 "$@"\n' >own/bin/python
	printf '#!/bin/sh\nexec /home/user/note exec pip "$@"\n' >shim
	chmod +x venv/bin/salt-minion own/bin/python shim; chown -R user: /home/user; chmod 755 /home/user`

func TestDoctorRunsCodeAsItsUser(t *testing.T) {
	t.Parallel()
	r := lab.Start(t, lab.Options{})
	// This notes as whom it ran, and whether it saw root's environment.
	r.Write(t, "/home/user/note", "#!/bin/sh\necho \"$(id -un)$ROOTS_SECRET\" >>/tmp/ran\n")
	r.Sh(t, usersSalt+"; useradd other")
	// wantRunAs runs the doctor, and checks every account as which the user's code ran.
	wantRunAs := func(t *testing.T, want string, command ...string) lab.Result {
		t.Helper()
		r.Sh(t, "rm -f /tmp/ran; install -m 666 /dev/null /tmp/ran")
		result := r.Run(t, append([]string{"env", "ROOTS_SECRET=+secret"}, command...)...)
		if got := r.Sh(t, "sort -u /tmp/ran | xargs"); got != want {
			t.Errorf("it ran as %q, want %q: %s", got, want, result)
		}
		return result
	}
	for _, c := range [][2]string{
		{"user: other\n    - bin_env: /home/user/own", "other"},
		{"runas: other\n    - bin_env: /home/user/own", "other"},
		{"user: not-made-yet\n    - bin_env: /home/user/own", "user"},
		{"bin_env: /home/user/own", "user"},
		{"bin_env: /home/user/shim", "user"},
	} {
		t.Run("a state with "+strings.Join(strings.Fields(c[0]), " "), func(t *testing.T) {
			r.Write(t, "/srv/a.sls", "p:\n  pip.installed:\n    - "+c[0]+"\n")
			wantRunAs(t, c[1], "saltup", "doctor", "--states", "/srv/a.sls")
		})
	}
	t.Run("what root names", func(t *testing.T) {
		wantRunAs(t, "root+secret", "saltup", "doctor", "--python", "/home/user/venv/bin/python")
	})
	for _, c := range []struct{ name, unit, config, want string }{
		{"a unit without a user", "", "", "user"},
		{"a unit with another user", "User=other", "", "other"},
		{"a unit whose configuration asks for root", "User=user", "user: root", "user"},
		{"a unit with its user", "User=user", "", "user"},
	} {
		t.Run(c.name, func(t *testing.T) {
			r.Write(t, "/etc/salt/minion", "file_client: local\n"+c.config)
			r.Write(t, "/etc/systemd/system/salt-minion.service", "[Service]\nExecStart=/home/user/venv/bin/salt-minion\n"+c.unit)
			r.Must(t, "systemctl", "daemon-reload")
			wantRunAs(t, c.want, "saltup", "doctor")
		})
	}
	t.Run("a third user runs none of it", func(t *testing.T) {
		wantRunAs(t, "", "runuser", "-u", "other", "--", "saltup", "doctor", "--json").Want(t, 0, "needs root to start")
	})
	t.Run("a repair's pip", func(t *testing.T) {
		doctor := []string{"saltup", "doctor", "--module", "pymysql"}
		r.Run(t, append(doctor, "--json")...).Want(t, 1, "runuser -u user -- /home/user/venv/bin/python -m pip install PyMySQL")
		wantRunAs(t, "user", slices.Concat([]string{"PIP_INDEX_URL=" + lab.Index}, doctor, []string{"--fix", "--yes"})...).Want(t, 0)
	})
	t.Run("beside a Salt of root's", func(t *testing.T) {
		r.Write(t, "/usr/local/bin/salt-minion", "#!/usr/bin/python3\n")
		wantRunAs(t, "user", "saltup", "doctor")
	})
}

// fixAfter runs `doctor --fix` on a terminal, and runs a script while the question waits.
func fixAfter(t *testing.T, r *lab.Root, script string) string {
	t.Helper()
	return r.Sh(t, `: >/tmp/screen
		await() { until grep -q "$1" /tmp/screen; do sleep 0.1; done; }
		{ await 'y/N\|ended with [0-9]'; `+script+`; echo y; await 'ended with [0-9]'; } |
			timeout 120 script -qfec 'saltup doctor --fix; echo ended with $?' /tmp/screen >/dev/null
		cat /tmp/screen`)
}

func TestDoctorOpensUpNothingBehindALink(t *testing.T) {
	t.Parallel()
	r := lab.Start(t, lab.Options{})
	install(t, r, "--method", "onedir", "--master", "127.0.0.1", "--no-start")
	const extras = onedirTop + "/extras-3.11"
	r.Sh(t, `echo 'user: user' >/etc/salt/minion.d/user.conf; mkdir -p `+extras+`; chown user /etc/salt/minion.d `+extras+`
		systemctl disable salt-minion; umask 077; mkdir /srv/secret; echo 'a: 1' >/srv/secret/db.conf; echo 'a: 1' >/etc/salt/private`)
	secrets := func() string { return r.Sh(t, "stat -c '%n %a %g' /srv/secret /srv/secret/* /etc/salt/private") }
	before := secrets()
	for _, c := range []struct{ name, fault, swap, clear string }{
		{
			"a drop-in", "install -m 600 /dev/null /etc/salt/minion.d/db.conf",
			"ln -sf /srv/secret/db.conf /etc/salt/minion.d/db.conf", "rm /etc/salt/minion.d/db.conf",
		},
		{
			"the directory of a drop-in", "install -m 600 /dev/null /etc/salt/minion.d/db.conf",
			"mv /etc/salt/minion.d /etc/salt/was; ln -s /srv/secret /etc/salt/minion.d",
			"rm /etc/salt/minion.d /etc/salt/was/db.conf; mv /etc/salt/was /etc/salt/minion.d",
		},
		{
			"a library", "install -D -m 600 /dev/null " + extras + "/lib/secret/a.py; chmod 700 " + extras + "/lib/secret",
			"rm -r " + extras + "/lib; ln -s /srv " + extras + "/lib", "rm " + extras + "/lib",
		},
	} {
		t.Run(c.name+" is swapped while the question waits", func(t *testing.T) {
			r.Sh(t, c.fault)
			if screen := fixAfter(t, r, c.swap); !strings.Contains(screen, "replaced") || secrets() != before {
				t.Errorf("the secrets are now\n%s\n%s", secrets(), screen)
			}
			r.Sh(t, c.clear)
		})
	}
	for _, plant := range []string{"ln -s /srv/secret/db.conf", "ln -s /etc/salt/private", "echo 'include: /srv/secret/db.conf' >"} {
		t.Run(plant, func(t *testing.T) {
			r.Sh(t, plant+" /etc/salt/minion.d/db.conf")
			if f := saltup(t, r, 1, "doctor").find(t, "permissions", ""); f.Fixable || len(f.Commands) > 0 {
				t.Errorf("got %+v", f)
			}
			r.Sh(t, "rm /etc/salt/minion.d/db.conf")
		})
	}
	t.Run("a plain drop-in is opened to the group", func(t *testing.T) {
		r.Sh(t, "install -m 600 /dev/null /etc/salt/minion.d/db.conf")
		r.Run(t, "saltup", "doctor", "--fix", "--yes")
		r.Run(t, "stat", "-c", "%a %U %G", "/etc/salt/minion.d/db.conf").Want(t, 0, "640 root user")
	})
}

func TestDoctorsReinstallChangesNothingElse(t *testing.T) {
	t.Parallel()
	r := lab.Start(t, lab.Options{})
	install(t, r, lab.OldLine, "--method", "package", "--master", "127.0.0.1")
	r.Sh(t, "rm /etc/apt/preferences.d/salt*")
	fix := []string{"doctor", "--fix", "--yes", "--ignore", "repository"}

	t.Run("the version stays", func(t *testing.T) {
		r.Sh(t, "rm -r "+onedirSite+"/tornado")
		saltup(t, r, 0, fix...)
		wantVersion(t, r, lab.OldLine)
	})
	t.Run("a minion that runs without its files goes on", func(t *testing.T) {
		pid := wantRunning(t, r, "salt-minion")
		r.Sh(t, "rm -r /opt/saltstack")
		saltup(t, r, 1, "doctor").Want(t, 1, "--reinstall salt-common="+lab.OldLine)
		saltup(t, r, 0, fix...)
		wantVersion(t, r, lab.OldLine)
		if now := wantRunning(t, r, "salt-minion"); now != pid {
			t.Errorf("the minion was process %d, and is %d", pid, now)
		}
	})
	for _, fault := range []string{"ln -sfn python3.9 /usr/bin/python3", "rm /usr/bin/python3"} {
		t.Run(fault, func(t *testing.T) {
			r.Sh(t, fault)
			saltup(t, r, 0, "doctor", "--program", "yamllint", "--fix", "--yes")
			if state := r.Sh(t, "yamllint --version >/dev/null; dpkg --audit; readlink /usr/bin/python3"); state != "python3.11" {
				t.Errorf("dpkg and the link: %s", state)
			}
		})
	}
	t.Run("a version that is no longer on offer", func(t *testing.T) {
		r.Sh(t, "rm -r "+onedirSite+"/tornado; sed -i '/^Package: salt-common$/,/^$/s/^Version: .*/Version: 3006.1/' /var/lib/dpkg/status")
		if f := saltup(t, r, 1, fix...).find(t, "missing-module", "tornado"); len(f.Commands) > 0 || !strings.Contains(f.Advice, "3006.1") {
			t.Errorf("got %+v", f)
		}
		r.Run(t, "dpkg-query", "-W", "salt-common").Want(t, 0, "3006.1")
	})
}
