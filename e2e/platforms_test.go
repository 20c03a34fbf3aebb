package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/saltup/saltup/internal/lab"
)

func TestArchPackageThatForgetsTornado(t *testing.T) {
	t.Parallel()
	r := lab.Start(t, lab.Options{Flavour: lab.Arch})

	t.Run("install adds it", func(t *testing.T) {
		saltup(t, r, 0, "install", "--method", "package", "--role", "master", "--settle", "0", "--yes").Want(t, 0, "python-tornado")
		wantRunning(t, r, "salt-master")
		r.Run(t, "systemctl", "is-active", "salt-minion").Want(t, 3)
		r.Run(t, "systemctl", "is-enabled", "salt-minion").Want(t, 1)
	})

	t.Run("the doctor names it and mends it", func(t *testing.T) {
		r.Must(t, "pacman", "-R", "--noconfirm", "python-tornado")
		report := saltup(t, r, 1, "doctor")
		if got := report.find(t, "missing-module", "tornado").Commands; !slices.Equal(got, []string{"pacman -S --needed python-tornado"}) {
			t.Errorf("it advises %q", got)
		}
		saltup(t, r, 0, "doctor", "--fix", "--yes")
		wantVersion(t, r, lab.Latest)
	})

	t.Run("the system is never upgraded, nor its lists", func(t *testing.T) {
		// The lab's own set-up is the one -Sy.
		if log := r.Read(t, "/var/log/pacman.log"); strings.Count(log, "synchronizing") != 1 || strings.Contains(log, "system upgrade") {
			t.Error(log)
		}
	})
}

func TestArchWithoutASaltPackage(t *testing.T) {
	t.Parallel()
	r := lab.Start(t, lab.Options{Flavour: lab.Arch})
	r.Must(t, "sed", "-i", `/^\[salt\]/,$d`, "/etc/pacman.conf")
	saltup(t, r, 1, "install", "--method", "package", "--yes").Want(t, 1, "AUR", "onedir")

	done := saltup(t, r, 0, "bootstrap", "-M", "-N", "-D", "-s", "0", "-R", "mirror.test/artifactory")
	if done.Method != "onedir" {
		t.Errorf("the method is %s", done.Method)
	}
	wantRunning(t, r, "salt-master")
	r.Run(t, "pgrep", "--full", "salt-minion").Want(t, 1)
}

func TestRHEL(t *testing.T) {
	t.Parallel()
	r := lab.Start(t, lab.Options{Flavour: lab.RHEL})
	if done := install(t, r, "3006", "--master", "127.0.0.1"); done.Method != "package" {
		t.Errorf("the method is %s", done.Method)
	}
	pid := wantRunning(t, r, "salt-minion")
	key := r.Read(t, minionKey)

	r.Must(t, "dnf", "--assumeyes", "upgrade")
	wantVersion(t, r, lab.OldLine)
	if second := install(t, r); second.Changed || r.PID(t, "salt-minion") != pid {
		t.Errorf("want no change from %s", second)
	}

	install(t, r, "3008")
	wantServing(t, r, lab.Latest)
	saltup(t, r, 0, "uninstall", "--yes")
	r.Run(t, "rpm", "--query", "salt").Want(t, 1)
	if r.Exists("/etc/yum.repos.d/salt.repo") || r.Read(t, minionKey) != key {
		t.Error("want the repository gone and the key kept")
	}
}
