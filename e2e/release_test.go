package e2e

import (
	"debug/elf"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/saltup/saltup/internal/lab"
	"github.com/saltup/saltup/internal/schematest"
)

const releaseURL = lab.Mirror + "/release"

// publish serves a directory of the host at releaseURL.
func publish(r *lab.Root, dir string) {
	r.Mirror.Wrap(func(next http.Handler) http.Handler {
		mux := http.NewServeMux()
		mux.Handle("/release/", http.StripPrefix("/release", http.FileServer(http.Dir(dir))))
		mux.Handle("/", next)
		return mux
	})
}

// serveRelease publishes a root's own saltup as a release, without goreleaser.
func serveRelease(t *testing.T, r *lab.Root) {
	dir := t.TempDir()
	onHost(t, "..", `scripts/stamp.sh "$1" "$2/install.sh" && cd "$2" &&
		tar -C "$3" -c saltup | gzip -1 >"$4" && sha256sum "$4" >checksums.txt`,
		releaseURL, dir, r.Path("/usr/local/bin"), "saltup_linux_"+runtime.GOARCH+".tar.gz")
	publish(r, dir)
}

func onHost(t *testing.T, dir, script string, args ...string) {
	t.Helper()
	cmd := exec.Command("sh", append([]string{"-ec", script, "sh"}, args...)...)
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", script, err, out)
	}
}

// snapshot runs goreleaser for this machine's target, in a copy of the checkout
// that is tagged v1.2.3, and returns its output directory.
func snapshot(t *testing.T) string {
	if _, err := exec.LookPath("goreleaser"); err != nil && os.Getenv("CI") == "" {
		t.Skip("needs goreleaser")
	}
	dir := t.TempDir()
	onHost(t, "..", `tar -c --exclude=./.git --exclude=./dist --exclude=./build . | tar -x --no-same-owner -C "$1"`, dir)
	onHost(t, dir, `sed -i "s/goos: \[.*/goos: [linux]/; s/goarch: \[.*/goarch: [$2]/" goreleaser.yaml
		export GIT_CONFIG_GLOBAL=/dev/null
		git init -q && git add . && git -c user.name=lab -c user.email=lab@mirror.test commit -qm Snapshot
		git tag v1.2.3 && git remote add origin https://mirror.test/lab/saltup.git
		SALTUP_RELEASE_URL=$1 goreleaser release --snapshot`, releaseURL, runtime.GOARCH)
	return filepath.Join(dir, "dist")
}

func TestRelease(t *testing.T) {
	t.Parallel()
	r := lab.Start(t, lab.Options{NoSaltup: true})
	dist := snapshot(t)
	publish(r, dist)
	onHost(t, dist, "sha256sum -c checksums.txt && grep install.sh checksums.txt")
	const pipe = "curl -fsSL " + releaseURL + "/install.sh | sh -s -- "

	t.Run("the pipe gives a running minion, with a noexec /tmp", func(t *testing.T) {
		r.Sh(t, "mount -t tmpfs -o noexec tmp /tmp; "+pipe+"-R mirror.test/artifactory -s 0 -A 127.0.0.1 stable")
		wantRunning(t, r, "salt-minion")
		r.Run(t, "/usr/local/bin/saltup", "--version").Want(t, 0, "saltup version 1.2.3-SNAPSHOT-")
	})

	t.Run("the binary is static and small", func(t *testing.T) {
		path := r.Path("/usr/local/bin/saltup")
		binary, err := elf.Open(path)
		if err != nil {
			t.Fatal(err)
		}
		defer binary.Close()
		if info, err := os.Stat(path); err != nil || info.Size() >= 20e6 || binary.Section(".interp") != nil {
			t.Errorf("want a static binary under 20 MB: %+v, %v", info, err)
		}
	})

	t.Run("the pipe opens the TUI, which takes keys", func(t *testing.T) {
		r.Must(t, "tmux", "new-session", "-d", "-x", "100", "-y", "30", pipe+"doctor; echo status=$?; sleep 60")
		screen := func() string { return r.Must(t, "tmux", "capture-pane", "-p") }
		lab.Eventually(t, "the TUI's diagnosis", func() bool { return strings.Contains(screen(), "r recheck") })
		r.Must(t, "tmux", "send-keys", "q")
		lab.Eventually(t, "its exit status", func() bool { return strings.Contains(screen(), "status=0") })
	})

	t.Run("an ordinary user, with BusyBox alone", func(t *testing.T) {
		r.Sh(t, "mkdir /busybox && busybox --install -s /busybox")
		result := r.Run(t, "runuser", "-u", "user", "--", "env", "PATH=/busybox", "SALTUP_BASE_URL=http://mirror.test/release",
			"sh", "-c", `wget -qO- "$SALTUP_BASE_URL/install.sh" | sh -s -- detect --json`).Want(t, 0, "/home/user/.local/bin/saltup")
		schematest.Validate(t, "detect", result.Stdout)
	})

	for flavour, command := range map[lab.Flavour]string{
		lab.Debian: "dpkg -i /dist/*.deb", lab.RHEL: "rpm -i /dist/*.rpm", lab.Arch: "pacman -U --noconfirm /dist/*.pkg.tar.zst",
	} {
		t.Run("the package for "+string(flavour)+" installs Salt", func(t *testing.T) {
			t.Parallel()
			r := lab.Start(t, lab.Options{Flavour: flavour, NoSaltup: true, Binds: map[string]string{"/dist": dist}})
			// The lab's dpkg is told to drop man pages.
			r.Sh(t, "rm -f /etc/dpkg/dpkg.cfg.d/*; "+command)
			r.Sh(t, "ls /usr/share/man/man1/saltup-doctor.1.gz /usr/share/zsh/*/_saltup /usr/share/saltup/fleet.yml")
			r.Must(t, "bash", "-n", "/usr/share/bash-completion/completions/saltup")
			install(t, r, "--master", "127.0.0.1")
			wantRunning(t, r, "salt-minion")
		})
	}
}
