package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/saltup/saltup/internal/lab"
)

// Where Debian's Python looks for packages.
const (
	debianSite = "/usr/lib/python3/dist-packages"
	localSite  = "/usr/local/lib/python3.11/dist-packages"
	rootsSite  = "/root/.local/lib/python3.11/site-packages"
)

// A breakage is a fault to make in a root, and what the doctor must say and do.
type breakage struct {
	name, script string
	// want holds the first findings, each as "kind subject".
	want []string
	// says are texts that the report must hold.
	says []string
}

// mend makes each fault in turn, has the doctor name and repair it, and runs the program.
func mend(t *testing.T, r *lab.Root, doctor, program []string, cases []breakage) {
	t.Helper()
	for _, c := range cases {
		ok := t.Run(c.name, func(t *testing.T) {
			r.Sh(t, "purge() { dpkg --purge --force-depends \"$@\"; }\n"+c.script)
			doc := saltup(t, r, 1, doctor...)
			doc.Want(t, 1, c.says...)
			var got []string
			for _, f := range doc.Findings {
				if f.Severity == "error" {
					got = append(got, f.Kind+" "+f.Subject)
				}
				commands := strings.Join(f.Commands, "\n")
				if strings.Contains(commands, "break-system") || strings.Contains(commands, "python3 -m pip") {
					t.Errorf("pip is advised for the system's Python: %s", commands)
				}
			}
			if !slices.Equal(slices.Sorted(slices.Values(got)), c.want) {
				t.Fatalf("errors = %q, want %q from %s", got, c.want, doc)
			}
			saltup(t, r, 0, append(doctor, "--fix", "--yes")...)
			r.Must(t, program...)
		})
		if !ok {
			return // The next would start from a broken machine.
		}
	}
}

func TestDoctorIsSilentOnHealthyPrograms(t *testing.T) {
	t.Parallel()
	r := lab.Start(t, lab.Options{NoInit: true})
	// A copy that hides another is no fault while it works, and neither is missing bytecode.
	r.Sh(t, "mkdir -p "+localSite+"; cp -r "+debianSite+"/urllib3 "+localSite+"; rm -r "+debianSite+"/yamllint/__pycache__")
	// As root, a mere question to apt writes its caches again when they are stale.
	r.Sh(t, "apt-cache gencaches; touch -d 2001-01-01 /var/lib/dpkg/status /var/cache/apt/*.bin; touch /var/lib/dpkg/status")
	wantUnchanged(t, r, func() {
		for _, program := range []string{"certbot", "yamllint", "ansible", "ansible-playbook"} {
			if doc := saltup(t, r, 0, "doctor", "--program", program); len(doc.problems()) > 0 || strings.Contains(doc.Stdout, `"failed"`) {
				t.Errorf("a false alarm: %s", doc)
			}
		}
		saltup(t, r, 0, "doctor").find(t, "not-installed", "salt")
		saltup(t, r, 1, "doctor", "--python", "python3", "--module", "tornado").find(t, "missing-module", "tornado")
	})
	r.Run(t, "runuser", "-u", "user", "--", "saltup", "doctor", "--program", "yamllint", "--fail-on", "warning").Want(t, 0)
	// A folder that is closed to the user imports as an empty package.
	r.Must(t, "chmod", "700", debianSite+"/pathspec")
	r.Run(t, "runuser", "-u", "user", "--", "saltup", "doctor", "--program", "yamllint").Want(t, 1, "permissions:"+debianSite+"/pathspec")
}

func TestDoctorMendsCertbot(t *testing.T) {
	t.Parallel()
	r := lab.Start(t, lab.Options{NoInit: true})
	mend(t, r, []string{"doctor", "--program", "certbot"}, []string{"certbot", "--version"}, []breakage{
		{
			// The third is Ansible's, and makes apt refuse to install anything.
			name: "two dependencies removed", script: "purge python3-josepy python3-configobj python3-httplib2",
			want: []string{"missing-module configobj", "missing-module josepy"},
			says: []string{"apt-get install python3-josepy python3-configobj", "PEP 668"},
		},
		{
			name: "a broken copy in /usr/local",
			script: "mkdir -p " + localSite + "/urllib3; " +
				"echo 'from collections import Mapping' >" + localSite + "/urllib3/__init__.py",
			want: []string{"shadowed-package urllib3"}, says: []string{localSite, debianSite},
		},
	})
}

func TestDoctorMendsYamllint(t *testing.T) {
	t.Parallel()
	r := lab.Start(t, lab.Options{NoInit: true})
	mend(t, r, []string{"doctor", "--program", "yamllint"}, []string{"yamllint", "--version"}, []breakage{
		{
			name: "files deleted", script: "rm -r " + debianSite + "/pathspec/*; rm " + debianSite + "/yaml/reader.py",
			want: []string{"missing-module pathspec", "missing-module yaml"},
			says: []string{"--reinstall python3-pathspec", "--reinstall python3-yaml"},
		},
		{
			name:   "a broken copy in the user's site",
			script: "mkdir -p " + rootsSite + "/yaml; echo 'def (' >" + rootsSite + "/yaml/__init__.py",
			want:   []string{"shadowed-package yaml"},
		},
		{
			name:   "a launcher on another interpreter",
			script: "python3 -m venv --without-pip /opt/other; sed -i '1s|.*|#!/opt/other/bin/python|' /usr/bin/yamllint",
			want:   []string{"interpreter-mismatch /usr/bin/yamllint"}, says: []string{"/opt/other/bin/python", "/usr/bin/python3"},
		},
		{
			name: "stranded under an older Python",
			script: "mkdir -p /usr/local/lib/python3.9/dist-packages; " +
				"cp -r " + debianSite + "/pathspec /usr/local/lib/python3.9/dist-packages; purge python3-pathspec",
			want: []string{"orphaned-site-packages pathspec"}, says: []string{"python3.9"},
		},
	})
	if kept := r.Sh(t, "cat /var/lib/saltup/backups/*"+rootsSite+"/yaml/__init__.py"); kept != "def (" {
		t.Errorf("the backup holds %q", kept)
	}
	mend(t, r, []string{"doctor", "--program", "/opt/lint/bin/yamllint"}, []string{"/opt/lint/bin/yamllint", "--version"}, []breakage{{
		name: "a dangling venv",
		script: `python3 -m venv --without-pip --system-site-packages /opt/lint; cd /opt/lint/bin
			sed '1s|.*|#!/opt/lint/bin/python|' /usr/bin/yamllint >yamllint; chmod +x yamllint; ln -sfn /opt/gone/bin/python3.11 python3`,
		want: []string{"broken-venv /opt/lint"},
	}})
	mend(t, r, []string{"doctor", "--python", "python3", "--module", "zmq"}, []string{"python3", "-c", "import zmq"}, []breakage{{
		name: "missing under PEP 668, with no package lists", script: "rm -r /var/lib/apt/lists/*",
		want: []string{"missing-module zmq"}, says: []string{"apt-get update", "apt-get install python3-zmq", "externally-managed"},
	}})
}

func TestDoctorMendsAOnedir(t *testing.T) {
	t.Parallel()
	r := lab.Start(t, lab.Options{})
	install(t, r, "--method", "onedir", "--role", "master")
	const extras = onedirTop + "/extras-3.11"
	mend(t, r, []string{"doctor"}, []string{"systemctl", "is-active", "salt-master"}, []breakage{
		{
			name: "two libraries deleted", script: "rm -r " + onedirSite + "/tornado " + onedirSite + "/jinja2",
			want: []string{"missing-module jinja2", "missing-module tornado"},
		},
		{
			name: "a broken copy in the extras", script: "mkdir -p " + extras + "; echo 'raise ValueError' >" + extras + "/msgpack.py",
			want: []string{"shadowed-package msgpack"},
		},
		{
			name: "a library that the daemon's user cannot read",
			script: "mkdir -p /etc/salt/master.d; echo 'user: user' >/etc/salt/master.d/user.conf; chmod 700 " + onedirSite + "/yaml\n" +
				"chown -R user /etc/salt/pki/master /var/cache/salt/master /var/log/salt /run/salt",
			want: []string{"permissions " + onedirSite + "/yaml"},
		},
	})

	t.Run("the service's own environment", func(t *testing.T) {
		r.Write(t, "/srv/lib/zmq.py", "raise ValueError\n")
		r.Write(t, "/etc/systemd/system/salt-master.service.d/path.conf", "[Service]\nEnvironment=PYTHONPATH=/srv/lib\n")
		r.Must(t, "systemctl", "daemon-reload")
		f := saltup(t, r, 1, "doctor").find(t, "shadowed-package", "zmq")
		if f.Fixable || !strings.Contains(f.Advice, "PYTHONPATH in the salt-master service") {
			t.Errorf("got %+v", f)
		}
	})
}
