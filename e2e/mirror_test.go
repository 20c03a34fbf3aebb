package e2e

import (
	"net/http"
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/saltup/saltup/internal/lab"
	"github.com/saltup/saltup/internal/schematest"
	"github.com/saltup/saltup/internal/wheels/wheeltest"
)

const mirrorDir = "/srv/air/salt"

// makeMirror copies from the lab's repository as an ordinary user, and then takes that repository away. The libraries
// "extra" and "second" need pymysql, which Salt does not bundle, and jinja2, which it does.
func makeMirror(t *testing.T, r *lab.Root, args ...string) {
	t.Helper()
	r.Mirror.Wrap(func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
			switch name := path.Base(req.URL.Path); name {
			case "extra", "second":
				_, _ = w.Write([]byte(`<a href="` + name + `-1.0-py3-none-any.whl">`))
			case "extra-1.0-py3-none-any.whl", "second-1.0-py3-none-any.whl":
				_, _ = w.Write(wheeltest.Build(name, "PyMySQL>=1", "jinja2"))
			default:
				next.ServeHTTP(w, req)
			}
		})
	})
	r.Must(t, "install", "-d", "--owner", "user", path.Dir(mirrorDir))
	command := []string{"runuser", "-u", "user", "--", "saltup", "mirror", mirrorDir, "--json",
		"--repo", lab.Repo, "--index-url", lab.Index, "--key-fingerprint", r.Mirror.Fingerprint}
	schematest.Validate(t, "mirror", r.Run(t, slices.Concat(command, args)...).Want(t, 0).Stdout)
	r.Mirror.Wrap(func(http.Handler) http.Handler { return http.NotFoundHandler() })
	r.Mirror.Requests()
}

// whileChanged changes one byte of a file of the mirror for as long as run runs.
func whileChanged(t *testing.T, r *lab.Root, pattern string, run func()) {
	t.Helper()
	file := r.Sh(t, "ls "+mirrorDir+"/"+pattern)
	r.Sh(t, "cp -p "+file+" /tmp/whole; printf '?' | dd of="+file+" bs=1 seek=30 conv=notrunc")
	run()
	r.Sh(t, "cp -p /tmp/whole "+file)
}

func TestInstallFromAMirror(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name, method, file string
		options            lab.Options
		upgrade            string
	}{
		{name: "onedir", method: "onedir", file: "saltproject-generic/onedir/*/*.xz"},
		{"apt", "package", "saltproject-deb/pool/salt-minion_*", lab.Options{}, "apt-get --yes upgrade"},
		{"dnf", "package", "saltproject-rpm/*/salt-minion-*", lab.Options{Flavour: lab.RHEL}, "dnf --assumeyes upgrade"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			r := lab.Start(t, c.options)
			// The signed indexes list a newer release of the same line.
			makeMirror(t, r, lab.Older, "--method", c.name, "--pip", "extra")
			args := []string{"--repo", "file://" + mirrorDir, "--method", c.method, "--master", "127.0.0.1"}

			whileChanged(t, r, c.file, func() { saltup(t, r, 1, installArgs(args...)...).Want(t, 1, "digest") })
			if r.Exists(onedirTop + "/salt-minion") {
				t.Fatal("a changed file was installed")
			}
			install(t, r, args...)
			args = append(args, "--pip", "extra")
			whileChanged(t, r, "simple/pymysql/*.whl", func() { saltup(t, r, 1, installArgs(args...)...).Want(t, 1, "digest") })

			install(t, r, args...)
			wantRunning(t, r, "salt-minion")
			r.Must(t, onedirTop+"/bin/python3", "-c", "import extra, pymysql")
			if c.upgrade != "" {
				r.Sh(t, c.upgrade)
			}
			wantVersion(t, r, lab.Older)
			for _, version := range []string{"lts", lab.Older} {
				if second := install(t, r, append(args, version)...); second.Changed {
					t.Errorf("want no change from %s", second)
				}
			}
			saltup(t, r, 1, installArgs(append(args, lab.Latest)...)...).Want(t, 1, "has no Salt "+lab.Latest)
			if got := r.Mirror.Requests(); len(got) > 0 {
				t.Errorf("it used the network: %q", got)
			}

			// The mirror gains a release, and is now behind a web server that serves files and nothing else.
			makeMirror(t, r, "latest", "--pip", "second")
			serveFilesOnly(r, "/air", mirrorDir)
			install(t, r, "latest", "--repo", "https://mirror.test/air", "--pip", "second")
			wantServing(t, r, lab.Latest)
			r.Must(t, onedirTop+"/bin/python3", "-c", "import extra, second")
			saltup(t, r, 1, "install", "--pip", "absent", "--yes").Want(t, 1, "saltup mirror DIR --pip")
		})
	}
}

// serveFilesOnly serves a folder of the root with no listings and no index pages, as an object store does.
func serveFilesOnly(r *lab.Root, prefix, dir string) {
	r.Mirror.Wrap(func(http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
			name := r.Path(dir + strings.TrimPrefix(req.URL.Path, prefix))
			if info, err := os.Stat(name); err != nil || info.IsDir() {
				http.Error(w, "access denied", http.StatusForbidden)
				return
			}
			http.ServeFile(w, req, name)
		})
	})
}
