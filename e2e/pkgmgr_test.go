package e2e

import (
	"bufio"
	"io"
	"strings"
	"testing"

	"github.com/saltup/saltup/internal/lab"
)

// hold runs a command until it has printed a text. It ends when its input does,
// which the returned function brings about.
func hold(t *testing.T, r *lab.Root, text string, args ...string) (release func()) {
	t.Helper()
	cmd := r.Command(args...)
	input, err := cmd.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	output, err := cmd.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	cmd.Stderr = cmd.Stdout
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	release = func() {
		input.Close()
		_, _ = io.Copy(io.Discard, output)
		_ = cmd.Wait() // A package manager whose question got no answer exits 1.
	}
	t.Cleanup(release)
	var said strings.Builder
	for lines := bufio.NewScanner(output); !strings.Contains(said.String(), text); said.WriteString(lines.Text() + "\n") {
		if !lines.Scan() {
			t.Fatalf("%q ended without saying %q:\n%s", args, text, &said)
		}
	}
	return release
}

// installPastLocks starts an install, and frees each lock once it says that it waits for it.
func installPastLocks(t *testing.T, r *lab.Root, locks map[string]func(), args ...string) {
	t.Helper()
	wait := r.Command("sh", "-c", `"$@" >/tmp/install.log 2>&1`, "sh", "saltup")
	wait.Args = append(wait.Args, installArgs(args...)...)
	r.Write(t, "/tmp/install.log", "")
	if err := wait.Start(); err != nil {
		t.Fatal(err)
	}
	for len(locks) > 0 {
		lab.Eventually(t, "a notice of waiting", func() bool {
			for notice, release := range locks {
				if strings.Contains(r.Read(t, "/tmp/install.log"), notice) {
					release()
					delete(locks, notice)
					return true
				}
			}
			return false
		})
	}
	if err := wait.Wait(); err != nil {
		t.Fatalf("%v:\n%s", err, r.Read(t, "/tmp/install.log"))
	}
}

func TestAptAmongLocksAndOtherPeoplesFaults(t *testing.T) {
	t.Parallel()
	r := lab.Start(t, lab.Options{NoInit: true})
	r.Write(t, "/etc/apt/sources.list.d/gone.list", "deb https://other.test/gone stable main\n")
	r.Write(t, "/tmp/stranger/DEBIAN/control",
		"Package: stranger\nVersion: 1\nArchitecture: all\nMaintainer: none\nDescription: never sets up\n")
	r.Write(t, "/tmp/stranger/DEBIAN/postinst", "#!/bin/sh\nexit 1\n")
	r.Sh(t, "dpkg-deb --build /tmp/stranger; ! dpkg --install /tmp/stranger.deb")
	locked := func(path string) func() {
		const lock = `import fcntl, sys; f = open(sys.argv[1], "w"); fcntl.lockf(f, fcntl.LOCK_EX); print("held"); sys.stdin.read()`
		return hold(t, r, "held", "python3", "-uc", lock, path)
	}
	installPastLocks(t, r, map[string]func(){
		"Waiting for apt's lock, which process":  locked("/var/lib/apt/lists/lock"),
		"Waiting for dpkg's lock, which process": locked("/var/cache/apt/archives/lock"),
	})
	wantVersion(t, r, lab.Latest)
	r.Run(t, "cat", "/tmp/install.log").Want(t, 0, "dpkg still cannot set up stranger")

	// Without lists, the distribution's package is found in spite of the source that is gone.
	r.Sh(t, "dpkg --purge stranger; rm /var/lib/apt/lists/*srv*")
	bootstrap(t, r, 0, "-p", "python3-pymysql").Want(t, 0, "was not needed")
	r.Must(t, "python3", "-c", "import pymysql")
}

func TestPacmanLocks(t *testing.T) {
	t.Parallel()
	r := lab.Start(t, lab.Options{Flavour: lab.Arch, NoInit: true})
	const lock = "/var/lib/pacman/db.lck"
	r.Write(t, lock, "")
	saltup(t, r, 1, installArgs("--method", "package")...).Want(t, 1, lock, "stale")
	r.Must(t, "rm", lock)

	asking := hold(t, r, "Total", "pacman", "-S", "python-pymysql")
	installPastLocks(t, r, map[string]func(){"(pacman) holds": asking}, "--method", "package")
	wantVersion(t, r, lab.Latest)
}

func TestDnfLock(t *testing.T) {
	t.Parallel()
	r := lab.Start(t, lab.Options{Flavour: lab.RHEL, NoInit: true})
	r.Write(t, "/etc/yum.repos.d/gone.repo", "[gone]\nname=gone\nbaseurl=https://other.test/gone\ngpgcheck=0\nskip_if_unavailable=0\n")
	// dnf's lock is a file with the number of a live process.
	busy := hold(t, r, "held", "sh", "-c", "mkdir -p /var/lib/dnf; echo $$ >/var/lib/dnf/rpmdb_lock.pid; echo held; cat")
	installPastLocks(t, r, map[string]func(){"Waiting for dnf's lock": busy})
	wantVersion(t, r, lab.Latest)
}

func TestARepairKeepsAHoldAndAnEdit(t *testing.T) {
	t.Parallel()
	r := lab.Start(t, lab.Options{NoInit: true})
	r.Sh(t, "apt-mark hold yamllint && rm /usr/lib/python3/dist-packages/yamllint/linter.py && ! yamllint --version")
	r.Sh(t, "echo '# my patch' >>/usr/lib/python3/dist-packages/yamllint/parser.py")
	r.Sh(t, "saltup doctor --program yamllint --fix --yes && yamllint --version")
	r.Sh(t, `test "$(apt-mark showhold)" = yamllint`)
	r.Sh(t, "grep -q 'my patch' /var/lib/saltup/backups/*/usr/lib/python3/dist-packages/yamllint/parser.py")
}
