package scripts_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

// standIn takes the place of saltup in a release. It prints its arguments and
// what its standard input is.
const standIn = `#!/bin/sh
printf '[%s]' "$@"
if [ -t 0 ]; then echo ' terminal'; else read -r line; echo " input=$line"; fi
exit ${STAND_IN_STATUS:-0}
`

const archiveName = "saltup_linux_amd64.tar.gz"

// sandbox is a machine as install.sh sees it: a PATH that holds only the tools
// that a test gives it, a release on loopback, and a directory for the binary.
type sandbox struct {
	t                        *testing.T
	dir, tools, release, bin string
	url                      string
	env                      []string
	// user is the account that runs the script. Nil is the test's own.
	user *syscall.Credential
}

type outcome struct {
	stdout, stderr string
	code           int
}

// newSandbox returns an amd64 Linux with the basic tools and the given ones.
func newSandbox(t *testing.T, tools ...string) *sandbox {
	t.Helper()
	t.Parallel()
	dir := t.TempDir()
	s := &sandbox{t: t, dir: dir, tools: dir + "/tools", release: dir + "/release", bin: dir + "/my bin"}
	check(t, os.Mkdir(s.tools, 0o755))
	check(t, os.Mkdir(s.release, 0o755))
	for _, name := range append(tools, "chmod", "gzip", "id", "mkdir", "mktemp", "mv", "rm", "tar", "tr") {
		check(t, os.Symlink(need(t, name), filepath.Join(s.tools, name)))
	}
	s.machine("Linux", "x86_64")
	s.publish(archiveName, archive(t, "saltup", standIn))
	server := httptest.NewServer(http.FileServer(http.Dir(s.release)))
	t.Cleanup(server.Close)
	s.url = server.URL
	s.env = []string{"PATH=" + s.tools, "HOME=" + dir + "/home", "SALTUP_BASE_URL=" + s.url, "SALTUP_BIN_DIR=" + s.bin}
	return s
}

// stub puts a shell script on the sandbox's PATH. Another process writes it: a
// file that this one had open while it forked could not be executed.
func (s *sandbox) stub(name, body string) {
	cmd := exec.Command("sh", "-c", `rm -f "$0" && cat >"$0" && chmod 755 "$0"`, filepath.Join(s.tools, name))
	cmd.Stdin = strings.NewReader("#!/bin/sh\n" + body + "\n")
	check(s.t, cmd.Run())
}

func (s *sandbox) machine(system, cpu string) {
	s.stub("uname", fmt.Sprintf(`case $1 in -s) echo %s ;; -m) echo %s ;; esac`, system, cpu))
}

// publish makes data the release's one archive, with a true checksum.
func (s *sandbox) publish(name string, data []byte) {
	s.serve(name, string(data))
	s.serve("checksums.txt", fmt.Sprintf("%064d  %s.sbom\n%x  %[2]s\n", 0, name, sha256.Sum256(data)))
}

func (s *sandbox) serve(name, content string) {
	check(s.t, os.WriteFile(filepath.Join(s.release, name), []byte(content), 0o644))
}

// pipe gives the script to sh on standard input, as curl does.
func (s *sandbox) pipe(args ...string) outcome {
	return s.run(script(s.t), append([]string{"/bin/sh", "-s", "--"}, args...)...)
}

// run runs a command with no terminal.
func (s *sandbox) run(stdin string, args ...string) outcome {
	ctx, cancel := context.WithTimeout(s.t.Context(), time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	var stdout, stderr strings.Builder
	cmd.Env, cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr = s.env, s.dir, strings.NewReader(stdin), &stdout, &stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Credential: s.user}
	if err := cmd.Run(); cmd.ProcessState == nil {
		s.t.Fatal(err)
	}
	return outcome{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// wantRan checks that the stand-in printed want, and is all that was left behind.
func (s *sandbox) wantRan(got outcome, want string) {
	s.t.Helper()
	if got.code != 0 || strings.TrimSpace(got.stdout) != want {
		s.t.Fatalf("got %+v, want status 0 and %q", got, want)
	}
	entries, err := os.ReadDir(s.bin)
	check(s.t, err)
	if len(entries) != 1 || entries[0].Name() != "saltup" {
		s.t.Errorf("%s holds %v, want only saltup", s.bin, entries)
	}
}

// wantRefused checks that nothing ran or was left behind, and that the message has these words.
func (s *sandbox) wantRefused(got outcome, words ...string) {
	s.t.Helper()
	if got.code != 1 || got.stdout != "" {
		s.t.Errorf("got %+v, want status 1 and no output", got)
	}
	for _, word := range words {
		if !strings.Contains(got.stderr, word) {
			s.t.Errorf("the message lacks %q: %s", word, got.stderr)
		}
	}
	if entries, _ := os.ReadDir(s.bin); len(entries) > 0 {
		s.t.Errorf("left behind: %v", entries)
	}
}

func archive(t *testing.T, name, content string) []byte {
	var buffer bytes.Buffer
	zipped := gzip.NewWriter(&buffer)
	files := tar.NewWriter(zipped)
	check(t, files.WriteHeader(&tar.Header{Name: name, Mode: 0o4777, Uid: 1234, Size: int64(len(content))}))
	_, err := files.Write([]byte(content))
	check(t, err)
	check(t, files.Close())
	check(t, zipped.Close())
	return buffer.Bytes()
}

func script(t *testing.T) string {
	data, err := os.ReadFile("install.sh")
	check(t, err)
	return string(data)
}

// need returns the path of a program, or skips the test.
func need(t *testing.T, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		t.Skipf("needs %s", name)
	}
	return path
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
