package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/saltup/saltup/internal/lab"
)

// These tests are about changes that nobody asked for, and requests that a later run must not forget.

const developmentBuild = lab.Latest + "+205.g46fc3b1fb4"

func wantOff(t *testing.T, r *lab.Root, state string) {
	t.Helper()
	r.Run(t, "systemctl", "is-enabled", "salt-minion").Want(t, 1, state)
	if pid := r.PID(t, "salt-minion"); pid != 0 {
		t.Errorf("the minion runs as process %d", pid)
	}
}

func TestAnUpgradeChangesOnlyWhatWasAskedFor(t *testing.T) {
	t.Parallel()
	for _, method := range []string{"onedir", "package"} {
		t.Run(method, func(t *testing.T) {
			t.Parallel()
			r := lab.Start(t, lab.Options{})
			install(t, r, lab.Older, "--method", method, "--master", "127.0.0.1", "--key-fingerprint", r.Mirror.Fingerprint,
				"--pip", "pymysql", "--index-url", lab.Index)
			r.Must(t, "systemctl", "disable", "--now", "salt-minion")
			if method == "package" {
				// This stands for the scripts of a package that switch its daemon on whatever it was.
				r.Write(t, "/etc/apt/apt.conf.d/eager", `DPkg::Post-Invoke {"systemctl enable --now salt-minion";};`)
			}
			install(t, r, "latest", "--id", "web1").Want(t, 0, "salt-minion is disabled")
			wantVersion(t, r, lab.Latest)
			wantOff(t, r, "disabled")

			r.Sh(t, "rm -f /etc/apt/apt.conf.d/eager /etc/systemd/system/salt-minion.service; systemctl mask salt-minion")
			install(t, r).Want(t, 0, "salt-minion is masked")
			wantOff(t, r, "masked")
			install(t, r, "--role", "minion")
			wantServing(t, r, lab.Latest)

			if method == "package" {
				r.Mirror.Wrap(func(next http.Handler) http.Handler {
					return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
						if strings.HasSuffix(req.URL.Path, "/public") {
							http.ServeFile(w, req, r.Path("/usr/share/keyrings/debian-archive-keyring.gpg"))
						} else {
							next.ServeHTTP(w, req)
						}
					})
				})
				saltup(t, r, 1, "install", "--yes").Want(t, 1, "wrong fingerprint: expected "+r.Mirror.Fingerprint)
				return
			}
			saltup(t, r, 0, "uninstall", "--yes").Want(t, 0, "adds these libraries again")
			install(t, r, "--method", "onedir", "--index-url", lab.Index, "--no-start").Want(t, 0, "added again: pymysql")
			r.Must(t, onedirTop+"/bin/python3", "-c", "import pymysql")
		})
	}
}

func TestAnImageKeepsItsDaemonDisabled(t *testing.T) {
	t.Parallel()
	r := lab.Start(t, lab.Options{NoInit: true})
	const link = "/etc/systemd/system/multi-user.target.wants/salt-minion.service"
	install(t, r, lab.Older, "--method", "onedir")
	// A unit that systemctl has enabled has a link that is not on the receipt.
	r.Sh(t, "rm "+link+"; sed -i '/multi-user.target.wants.salt-minion/d' /var/lib/saltup/receipt.json")
	if install(t, r, "latest"); r.Exists(link) {
		t.Error("the upgrade enabled the minion")
	}
	if install(t, r, "--role", "minion"); !r.Exists(link) {
		t.Error("naming the role did not enable the minion")
	}
}

func TestAptTakesNoDevelopmentBuild(t *testing.T) {
	t.Parallel()
	r := lab.Start(t, lab.Options{NoInit: true})
	r.Sh(t, `mkdir -p /srv/nightly /tmp/deb/DEBIAN; cd /srv/nightly
		for name in salt-common salt-minion; do
			printf 'Package: %s\nVersion: `+developmentBuild+`\nArchitecture: all\nMaintainer: none\nDescription: none\n' $name \
				>/tmp/deb/DEBIAN/control
			dpkg-deb --build /tmp/deb $name.deb
			cat /tmp/deb/DEBIAN/control >>Packages
			digest=$(sha256sum <$name.deb | cut -c-64)
			printf 'Filename: ./%s.deb\nSize: %s\nSHA256: %s\n\n' $name $(stat -c %s $name.deb) $digest >>Packages
		done
		echo 'deb [trusted=yes] file:/srv/nightly ./' >/etc/apt/sources.list.d/nightly.list
		apt-get update; apt-get install -y salt-common salt-minion`)
	for _, version := range []string{lab.Latest, "latest"} {
		install(t, r, version)
		r.Must(t, "apt-get", "upgrade", "-y")
		if got := r.Must(t, "dpkg-query", "--show", "--showformat=${Version}", "salt-minion"); got != lab.Latest {
			t.Errorf("`install %s` and an upgrade leave %s", version, got)
		}
	}
}

func TestDnfTakesOnlySaltsReleases(t *testing.T) {
	t.Parallel()
	r := lab.Start(t, lab.Options{Flavour: lab.RHEL, NoInit: true})
	// These empty packages outrank the latest release: a development build in Salt's repository, and two of a distribution's.
	r.Sh(t, `build() {
			printf 'Name: %s\nVersion: %s\nRelease: %s\nLicense: MIT\nSummary: none\n%%description\n%%files\n' $name $2 $3 >/tmp/a.spec
			rpmbuild --quiet -bb -D "_rpmdir $1" /tmp/a.spec
		}
		mkdir -p /srv/artifactory; cp -r /lab/mirror/artifactory/saltproject-rpm /srv/artifactory
		for name in salt salt-minion; do
			build /srv/artifactory/saltproject-rpm `+developmentBuild+` 0
			build /srv/fedora `+lab.Latest+` 1.fc43
			build /srv/fedora 3008.99 1.fc43
		done
		createrepo_c --quiet /srv/artifactory/saltproject-rpm; createrepo_c --quiet /srv/fedora`)
	r.Write(t, "/etc/yum.repos.d/fedora.repo", "[fedora]\nname=fedora\nbaseurl=file:///srv/fedora\ngpgcheck=0\n")
	r.Mirror.Wrap(func(next http.Handler) http.Handler {
		paths := http.NewServeMux()
		paths.Handle("/", next)
		paths.Handle("/artifactory/saltproject-rpm/", http.FileServer(http.Dir(r.Path("/srv"))))
		return paths
	})
	r.Must(t, "dnf", "makecache")
	for _, version := range []string{lab.Latest, "latest"} {
		install(t, r, version)
		r.Must(t, "dnf", "upgrade", "-y")
		if got := r.Must(t, "rpm", "-q", "--qf=%{VERSION}-%{RELEASE}", "salt"); got != lab.Latest+"-0" {
			t.Errorf("`install %s` and an upgrade leave %s", version, got)
		}
	}
}
