package e2e

import (
	"strings"
	"testing"

	"github.com/saltup/saltup/internal/lab"
)

func TestMountsAreLeftAlone(t *testing.T) {
	t.Parallel()
	r := lab.Start(t, lab.Options{})
	install(t, r, lab.Older, "--method", "onedir", "--master", "127.0.0.1")
	install(t, r, lab.Older, "--method", "onedir", "--root", r.Sh(t, "mkdir -p /image/etc; cp /etc/os-release /image/etc; echo /image"))
	r.Write(t, "/srv/data/precious", "master: 127.0.0.1\n")
	r.Write(t, "/in/minion", "master: 127.0.0.2\n")
	upgrade, purge := "saltup "+strings.Join(installArgs(lab.Latest), " "), "saltup uninstall --purge --yes"

	for _, c := range []struct{ name, source, point, command string }{
		{"on the extras", "/srv/data", onedirTop + "/extras-3.11", upgrade},
		{"on the tree", onedirTop, onedirTop, upgrade},
		{"on the tree, at uninstall", onedirTop, onedirTop, "saltup uninstall --yes"},
		{"in a dry run without root", "/srv/data", onedirTop + "/data", "runuser -u user -- " + upgrade + " --dry-run"},
		{"in an image", "/srv/data", "/image" + onedirTop + "/data", upgrade + " --root /image"},
		{"without /proc", "/srv/data", onedirTop + "/data", "unshare --mount sh -c 'mount -t tmpfs none /proc; saltup uninstall --yes'"},
		{"in the cache", "/srv/data", "/var/cache/salt/minion/data", purge},
		{"on the cache", "/srv/data", "/var/cache/salt", purge},
		{"on the keys", "/srv/data", "/etc/salt/pki", purge},
		{"on the configuration", "/etc/salt", "/etc/salt", purge},
		{"on a file to replace", "/srv/data/precious", "/etc/salt/minion", "saltup bootstrap -C -c /in"},
	} {
		t.Run(c.name, func(t *testing.T) {
			r.Sh(t, strings.NewReplacer("SOURCE", c.source, "POINT", c.point).Replace(
				"if [ -d SOURCE ]; then mkdir -p POINT; else touch POINT; fi; mount --bind SOURCE POINT"))
			defer r.Run(t, "umount", c.point)
			before := strings.Join(r.Snapshot(t, "/srv/data", "/opt", "/image", "/etc/salt"), "\n")
			r.Mirror.Downloads()
			r.Run(t, "sh", "-c", c.command).Want(t, 1, "umount "+c.point)
			if after := strings.Join(r.Snapshot(t, "/srv/data", "/opt", "/image", "/etc/salt"), "\n"); after != before {
				t.Error("files changed before the refusal")
			}
			if downloads := r.Mirror.Downloads(); len(downloads) > 0 {
				t.Errorf("the refusal came after %q", downloads)
			}
		})
	}

	t.Run("a run that replaces no tree is not refused", func(t *testing.T) {
		r.Must(t, "mount", "--bind", "/srv/data", onedirTop+"/extras-3.11")
		defer r.Run(t, "umount", onedirTop+"/extras-3.11")
		install(t, r, "--id", "web1", "--index-url", lab.Index, "--pip", "pymysql")
		r.Must(t, "ls", "/srv/data/precious", "/srv/data/pymysql")
	})
	t.Run("the doctor moves no mount to the backups", func(t *testing.T) {
		const shadow = "/usr/local/lib/python3.11/dist-packages/yaml"
		r.Write(t, shadow+"/__init__.py", "def (")
		r.Sh(t, "mkdir "+shadow+"/data; mount --bind /srv/data "+shadow+"/data")
		r.Sh(t, "mkdir -p /var/lib/saltup/backups; mount -t tmpfs none /var/lib/saltup/backups")
		r.Run(t, "saltup", "doctor", "--program", "yamllint", "--fix", "--yes").Want(t, 1, "umount "+shadow+"/data")
		r.Must(t, "ls", "/srv/data/precious")
	})
}
