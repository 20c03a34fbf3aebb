package e2e

import (
	"strings"
	"testing"

	"github.com/saltup/saltup/internal/lab"
)

func TestInstallFromAFileWithoutInit(t *testing.T) {
	t.Parallel()
	r := lab.Start(t, lab.Options{NoInit: true})
	digest, archive, _ := strings.Cut(r.Sh(t, "sha256sum /lab/onedirs/salt-"+lab.Older+"-*"), "  ")
	args := []string{"install", "--from", archive, "--master", "127.0.0.1", "--yes"}

	saltup(t, r, 1, append(args, "--sha256", strings.Repeat("0", 64))...).Want(t, 1, digest)
	if r.Exists(onedirTop) {
		t.Error("an archive with the wrong digest was installed")
	}

	args = append(args, "--sha256", digest)
	saltup(t, r, 0, args...).Want(t, 0, "salt-minion -d")
	wantVersion(t, r, lab.Older)
	r.Run(t, "pgrep", "--full", "salt-minion").Want(t, 1)
	if second := saltup(t, r, 0, args...); second.Changed {
		t.Errorf("want no change from %s", second)
	}
	if got := r.Mirror.Requests(); len(got) > 0 {
		t.Errorf("it used the network: %q", got)
	}
}

func TestInstallIntoAnImage(t *testing.T) {
	t.Parallel()
	r := lab.Start(t, lab.Options{})
	r.Sh(t, `mkdir -p /image/etc /image/usr/bin /image/usr/lib/systemd
		cp /etc/os-release /image/etc
		touch /image/usr/lib/systemd/systemd`)
	image := []string{"--root", "/image", "--method", "onedir", "--master", "127.0.0.1"}

	saltup(t, r, 1, installArgs(append(image, lab.NoImport)...)...).find(t, "missing-module", "aiohttp")
	install(t, r, image...)

	r.Run(t, "/image"+onedirTop+"/salt-call", "--version").Want(t, 0, lab.Latest)
	r.Run(t, "systemctl", "--root", "/image", "is-enabled", "salt-minion").Want(t, 0, "enabled")
	r.Run(t, "grep", "-r", "127.0.0.1", "/image/etc/salt/minion.d").Want(t, 0)
	if leaks := r.Sh(t, "find /image -lname '/image/*'; grep -rl /image /image/etc /image/var || true"); leaks != "" {
		t.Errorf("these name the image's place on the build machine:\n%s", leaks)
	}
	for _, path := range []string{"/opt/saltstack", "/etc/salt", "/var/lib/saltup", "/image" + minionKey} {
		if r.Exists(path) {
			t.Errorf("%s was made", path)
		}
	}
	if second := install(t, r, image...); second.Changed {
		t.Errorf("want no change from %s", second)
	}
	saltup(t, r, 2, installArgs("--root", "/image", "--method", "package")...).Want(t, 2, "chroot")
}
