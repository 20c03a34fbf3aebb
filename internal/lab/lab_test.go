package lab

import (
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
)

func TestRootKeepsToItself(t *testing.T) {
	t.Parallel()
	r := Start(t, Options{NoSaltup: true})

	if got := r.Must(t, "cat", "/proc/1/comm"); got != "systemd" {
		t.Errorf("PID 1 is %s", got)
	}
	if got := r.Must(t, "ls", "/sys/class/net"); got != "lo" {
		t.Errorf("the network has %q", got)
	}

	onHost := t.TempDir()
	r.Write(t, onHost+"/file", "inside")
	r.Must(t, "ln", "-s", onHost+"/file", "/absolute")
	if got := r.Read(t, "/absolute"); got != "inside" {
		t.Errorf("an absolute link leads to %q", got)
	}
	if entries, err := os.ReadDir(onHost); err != nil || len(entries) > 0 {
		t.Errorf("the host has %v (%v)", entries, err)
	}
	r.Run(t, "touch", "/lab/file").Want(t, 1, "Read-only")

	beside := Start(t, Options{Beside: r, NoInit: true, NoSaltup: true})
	if beside.Exists("/absolute") {
		t.Error("a second root sees the first one's files")
	}
	beside.Must(t, "curl", "-fsS", Index+"/salt/")

	before := r.Snapshot(t)
	r.Write(t, "/etc/new", "")
	if slices.Equal(before, r.Snapshot(t)) {
		t.Error("a snapshot misses a new file")
	}
}

func TestCloseLeavesNothing(t *testing.T) {
	t.Parallel()
	r := Start(t, Options{NoSaltup: true})
	if err := r.Close(); err != nil {
		t.Fatal(err)
	}
	for _, path := range []string{r.cgroup, fmt.Sprint("/proc/", r.pid)} {
		if exists(path) {
			t.Errorf("%s is still there", path)
		}
	}
}

func TestMirror(t *testing.T) {
	t.Parallel()
	r := Start(t, Options{NoInit: true, NoSaltup: true})
	digest, path, _ := strings.Cut(r.Sh(t, "sha256sum /lab/onedirs/salt-"+Latest+"-*"), "  ")
	archive := "/saltproject-generic/onedir/" + Latest + strings.TrimPrefix(path, "/lab/onedirs")

	r.Run(t, "curl", "-fsS", Repo+"/api/storage"+archive).Want(t, 0, digest)
	r.Run(t, "curl", "-fsS", Repo+"/saltproject-generic/onedir/").Want(t, 0, `href="`+Latest+`/"`)
	r.Run(t, "sh", "-c", "curl -fsS "+Repo+archive+" | sha256sum").Want(t, 0, digest)
	if got := r.Mirror.Downloads(); !slices.Equal(got, []string{"GET /artifactory" + archive}) {
		t.Errorf("downloads: %q", got)
	}

	r.Mirror.Wrap(func(http.Handler) http.Handler { return http.NotFoundHandler() })
	r.Run(t, "curl", "-fsS", Repo+archive).Want(t, 22, "404")
}
