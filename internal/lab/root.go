package lab

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	securejoin "github.com/cyphar/filepath-securejoin"
)

func environment() []string {
	return []string{"PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", "HOME=/root", "LANG=C.UTF-8"}
}

// Command returns a command that runs as root in the root's / with a small,
// fixed environment. Its process on the host is only the program's parent:
// to signal the program, use kill or timeout inside the root.
func (r *Root) Command(args ...string) *exec.Cmd {
	cmd := exec.Command("nsenter", append([]string{"--all", "--target", strconv.Itoa(r.pid), "--"}, args...)...)
	cmd.Env = environment()
	return cmd
}

// Target returns the host's number for the root's PID 1, as nsenter --target takes it.
func (r *Root) Target() int { return r.pid }

// Listen opens a TCP port on the root's loopback, such as "127.0.0.1:4506".
func (r *Root) Listen(address string) (l net.Listener, err error) {
	err = inNetwork(r.pid, func() (err error) {
		l, err = net.Listen("tcp4", address)
		return err
	})
	return l, err
}

// Path returns the host's name for a path in the root. Links resolve inside the root.
func (r *Root) Path(path string) string {
	resolved, err := securejoin.SecureJoin(fmt.Sprintf("/proc/%d/root", r.pid), path)
	if err != nil {
		return "" // Opens nothing, least of all a file of the host.
	}
	return resolved
}

// Exists reports whether there is anything at path, even a dangling link.
func (r *Root) Exists(path string) bool {
	dir := r.Path(filepath.Dir(path))
	return dir != "" && exists(filepath.Join(dir, filepath.Base(path)))
}

// Read returns a file's content.
func (r *Root) Read(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(r.Path(path))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// Write writes a file and its directories. Content that starts with #! is made executable.
func (r *Root) Write(t testing.TB, path, content string) {
	t.Helper()
	mode := "644"
	if strings.HasPrefix(content, "#!") {
		mode = "755"
	}
	cmd := r.Command("install", "-D", "--mode", mode, "/dev/stdin", path)
	cmd.Stdin = strings.NewReader(content)
	if err := runOnHost(cmd); err != nil {
		t.Fatal(err)
	}
}

// Snapshot lists what is under the paths, with each entry's mode, owner, size
// and time: two snapshots are equal if nothing was written in between. With no
// paths it takes all but the kernel's files, /run and the journal.
func (r *Root) Snapshot(t testing.TB, paths ...string) []string {
	t.Helper()
	if len(paths) == 0 {
		paths = []string{"/", "-xdev", "-path", "/var/log/journal", "-prune", "-o", "-path", "/run", "-prune", "-o"}
	}
	// Directories have no time here: a temporary file that came and went is no change.
	args := append(append([]string{"find"}, paths...), "-type", "d", "-printf", `%p %M %u\n`, "-o", "-printf", `%p %M %u %s %T@ %l\n`)
	return sortedLines(r.Run(t, args...).Stdout)
}

// PID returns the main process of a systemd service, or 0 if it does not run.
func (r *Root) PID(t testing.TB, service string) int {
	t.Helper()
	pid, err := strconv.Atoi(r.Must(t, "systemctl", "show", "--value", "--property", "MainPID", service))
	if err != nil {
		t.Fatal(err)
	}
	return pid
}

// MinionRelease waits until the stand-in's salt-minion service has got as far as it can without a master, and
// returns the release that it runs. A minion reports ready long before that, when it has not even made its key.
func (r *Root) MinionRelease(t testing.TB) (release string) {
	t.Helper()
	Eventually(t, "the minion to start", func() bool {
		note, _ := os.ReadFile(r.Path("/run/salt/minion/stand-in"))
		var pid int
		_, err := fmt.Sscanln(string(note), &pid, &release)
		return err == nil && pid == r.PID(t, "salt-minion")
	})
	return release
}

// Eventually waits up to a minute for a condition, and fails the test if it never holds.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	if !poll(holds) {
		t.Fatalf("gave up waiting for %s", what)
	}
}
