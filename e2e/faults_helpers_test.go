package e2e

import (
	"archive/tar"
	"bufio"
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/ulikunitz/xz"

	"github.com/saltup/saltup/internal/lab"
)

// thinOnedir returns a onedir of a few hundred bytes, whose Python is a link to
// the stand-in's, unpacked once under /srv. It installs in no time.
func thinOnedir(t *testing.T, r *lab.Root, version string, more ...tar.Header) []byte {
	t.Helper()
	top := "/srv/" + version
	if !r.Exists(top) {
		r.Sh(t, fmt.Sprintf("mkdir %s; tar -C %[1]s -xf /lab/onedirs/salt-%s-onedir-*", top, version))
	}
	var packed bytes.Buffer
	compressor, _ := xz.WriterConfig{DictCap: 1 << 16}.NewWriter(&packed)
	w := tar.NewWriter(compressor)
	_ = w.WriteHeader(&tar.Header{Typeflag: tar.TypeSymlink, Name: "salt/bin/python3", Linkname: top + "/salt/bin/python3"})
	for _, name := range []string{"salt-minion", "salt-call"} {
		launcher := r.Read(t, top+"/salt/"+name)
		_ = w.WriteHeader(&tar.Header{Name: "salt/" + name, Mode: 0o755, Size: int64(len(launcher))})
		_, _ = io.WriteString(w, launcher)
	}
	for _, header := range more {
		_ = w.WriteHeader(&header)
	}
	// Both fail, as they should, after a header that promises content.
	w.Close()
	compressor.Close()
	return packed.Bytes()
}

// flatMirror serves an archive as any release, as a plain web server would.
func flatMirror(archive []byte) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		switch {
		case strings.HasSuffix(r.URL.Path, "/onedir/"):
			fmt.Fprintf(w, `<html><a href="%s/"></a><a href="%s/"></a>`, lab.Older, lab.Latest)
		case isArchive(r):
			http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(archive))
		case path.Ext(r.URL.Path) == ".sha256":
			fmt.Fprintf(w, "%x\n", sha256.Sum256(archive))
		default:
			http.NotFound(w, r)
		}
	}
}

func isArchive(r *http.Request) bool {
	return path.Ext(r.URL.Path) == ".xz" && !strings.Contains(r.URL.Path, "/api/")
}

// oldImage builds an image with the older release, and then has the mirror serve the latest.
func oldImage(t *testing.T, r *lab.Root, dir string) {
	t.Helper()
	serve := func(version string) {
		mirror := flatMirror(thinOnedir(t, r, version))
		r.Mirror.Wrap(func(http.Handler) http.Handler { return mirror })
	}
	r.Sh(t, "mkdir -p "+dir+"/etc; cp -L /etc/os-release "+dir+"/etc")
	serve(lab.Older)
	install(t, r, lab.Older, "--method", "onedir", "--root", dir)
	serve(lab.Latest)
}

// imageFiles lists an image, but for the lock, which every run writes.
func imageFiles(t *testing.T, r *lab.Root, dir string) []string {
	t.Helper()
	return r.Snapshot(t, dir, "-name", "lock", "-o")
}

func wantSameFiles(t *testing.T, before, after []string) {
	t.Helper()
	if diff := cmp.Diff(before, after); diff != "" {
		t.Errorf("the failed run left changes (-before +after):\n%s", diff)
	}
}

// wantTidy checks that no journal, temporary file or spare tree is left below dir.
func wantTidy(t *testing.T, r *lab.Root, dir string) {
	t.Helper()
	const leftovers = "-name '*.saltup-*' -print -prune -o -name journal.json -print"
	if left := r.Sh(t, "cd "+dir+"; find etc opt tmp usr/local var/lib var/tmp "+leftovers+" 2>/dev/null || :"); left != "" {
		t.Errorf("left behind:\n%s", left)
	}
}

// A background command runs in a root while the test interferes with it.
type background struct {
	cmd    *exec.Cmd
	output io.ReadCloser
	lines  *bufio.Scanner
	seen   strings.Builder
}

func startInBackground(t *testing.T, r *lab.Root, args ...string) *background {
	t.Helper()
	output, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer w.Close()
	b := &background{cmd: r.Command(args...), output: output, lines: bufio.NewScanner(output)}
	b.cmd.Stdout, b.cmd.Stderr = w, w
	if err := b.cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { output.Close() })
	return b
}

func (b *background) nextLine() bool {
	more := b.lines.Scan()
	if more {
		b.seen.WriteString(b.lines.Text() + "\n")
	}
	return more
}

// await reads the output up to a line that holds text.
func (b *background) await(t *testing.T, text string) {
	t.Helper()
	for b.nextLine() {
		if strings.Contains(b.lines.Text(), text) {
			return
		}
	}
	t.Fatalf("want %q from %s", text, b.wait())
}

// signal sends a signal to the program, and with all to what it has started too.
func (b *background) signal(signal syscall.Signal, all bool) {
	targets := childrenOf(b.cmd.Process.Pid)
	for i := 0; all && i < len(targets); i++ {
		targets = append(targets, childrenOf(targets[i])...)
	}
	for _, pid := range targets {
		_ = syscall.Kill(pid, signal)
	}
}

func childrenOf(pid int) (children []int) {
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, list := range lists {
		data, _ := os.ReadFile(list)
		for field := range strings.FieldsSeq(string(data)) {
			if child, err := strconv.Atoi(field); err == nil {
				children = append(children, child)
			}
		}
	}
	return children
}

func (b *background) wait() lab.Result {
	for more := true; more; {
		more = b.nextLine()
	}
	_ = b.cmd.Wait()
	return lab.Result{Args: b.cmd.Args, Stdout: b.seen.String(), Exit: b.cmd.ProcessState.ExitCode()}
}
