package e2e

import (
	"strings"
	"testing"

	"github.com/saltup/saltup/internal/lab"
)

func TestDoctorSeesWhatTheUserSees(t *testing.T) {
	t.Parallel()
	r := lab.Start(t, lab.Options{})
	const site, library = "/home/user/.local/lib/python3.11/site-packages", "/usr/lib/python3/dist-packages/yaml"
	r.Sh(t, "echo 'user ALL=(ALL) NOPASSWD:SETENV: ALL' >/etc/sudoers.d/user; install -m 666 /dev/null /tmp/ran")
	typed := func(t *testing.T, script string) lab.Result {
		t.Helper()
		return r.Run(t, "runuser", "-u", "user", "--", "sh", "-ec", "cd; "+script)
	}
	// The user's code notes as whom it runs.
	const note = `import os; print(os.geteuid(), file=open("/tmp/ran", "a"), flush=True)`

	t.Run("a copy in the user's own site", func(t *testing.T) {
		typed(t, "mkdir -p "+site+"; echo '"+note+"; raise ImportError' >"+site+"/yaml.py").Want(t, 0)
		typed(t, "saltup doctor --program yamllint").Want(t, 1, "hides the working yaml", "sudo saltup doctor --program yamllint --fix")
		typed(t, "sudo -E saltup doctor --program yamllint --fix --yes").Want(t, 0, "As the user user")
		typed(t, "yamllint --version; test -O "+site+".aside/yaml.py").Want(t, 0)
	})
	t.Run("a closed folder, and the command as proof", func(t *testing.T) {
		r.Must(t, "chmod", "700", library)
		r.Run(t, "saltup", "doctor", "--program", "yamllint", "--as", "user").Want(t, 1, "user cannot read "+library)
		typed(t, "sudo saltup doctor --fix --yes -- yamllint --version").Want(t, 0, "Your yamllint command succeeds, as user")
	})
	t.Run("a command runs as the user unless root is asked for", func(t *testing.T) {
		typed(t, "sudo saltup doctor --fix --yes -- test -r /etc/shadow").Want(t, 1, "cannot place", "--as root")
		typed(t, "sudo saltup doctor --as root -- test -r /etc/shadow").Want(t, 0)
		typed(t, "saltup doctor --as root -- true").Want(t, 2, "only root", "--as")
	})
	t.Run("a variable that sudo drops", func(t *testing.T) {
		typed(t, `mkdir own; echo 'import pymysql' >own/mine.py; printf '#!/usr/bin/python3\nimport mine\n' >tool
			chmod +x tool`).Want(t, 0)
		out := typed(t, "PYTHONPATH=$PWD/own saltup doctor --program ./tool").Want(t, 1, "python3-pymysql", "PYTHONPATH").Stdout
		if strings.Contains(out, "--fix") {
			t.Errorf("it offers a repair that sudo cannot make:\n%s", out)
		}
	})
	t.Run("the user's code cannot make up a fault for root to repair", func(t *testing.T) {
		r.Sh(t, "install -m 600 /dev/null "+library+"/private.py")
		typed(t, "echo '"+note+"; import yaml.private' >"+site+"/mine.py; "+
			`printf '#!/usr/bin/python3\nimport mine\n' >tool`).Want(t, 0)
		typed(t, "sudo saltup doctor --program ./tool --fix --yes").Want(t, 1, "private.py")
		if mode := r.Must(t, "stat", "-c", "%a", library+"/private.py"); mode != "600" {
			t.Errorf("its mode is now %s", mode)
		}
	})
	if ran, user := r.Sh(t, "sort -u /tmp/ran"), r.Must(t, "id", "-u", "user"); ran != user {
		t.Errorf("the user's code ran as %q", ran)
	}
}
