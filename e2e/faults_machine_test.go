package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/saltup/saltup/internal/lab"
)

func installCommand(args ...string) []string {
	return append([]string{"saltup"}, installArgs(args...)...)
}

// The disk grows a page at a time, so each write of an upgrade in turn is the one that fails.
func TestFullDiskAtEveryWrite(t *testing.T) {
	t.Parallel()
	r := lab.Start(t, lab.Options{NoInit: true})
	r.Sh(t, "mkdir /image; mount -t tmpfs -o size=1m image /image")
	oldImage(t, r, "/image")
	before := imageFiles(t, r, "/image")
	upgrade := installCommand("latest", "--method", "onedir", "--root", "/image", "--master", "127.0.0.1", "--id", "web1")
	for free := 0; ; free += 4 {
		r.Sh(t, fmt.Sprintf("mount -o remount,size=$(($(df -k --output=used /image | tail -n1) + %d))k /image", free))
		result := r.Run(t, upgrade...)
		if result.Exit == 0 && free > 8 {
			break
		}
		result.Want(t, 1, "Free some space")
		if wantSameFiles(t, before, imageFiles(t, r, "/image")); t.Failed() || free > 200 {
			t.Fatalf("with %d KiB free: %s", free, result)
		}
	}
	r.Run(t, "/image"+onedirTop+"/salt-call", "--version").Want(t, 0, lab.Latest)
	wantTidy(t, r, "/image")
}

func TestHardConditionsForAOnedir(t *testing.T) {
	t.Parallel()
	r := lab.Start(t, lab.Options{})
	onedir := func(version string) []string {
		return installCommand(version, "--method", "onedir", "--master", "127.0.0.1")
	}

	t.Run("too little room", func(t *testing.T) {
		r.Sh(t, "mount -t tmpfs -o size=1m,mode=755 opt /opt")
		r.Run(t, onedir(lab.Older)...).Want(t, 1, "not enough disk space", "/opt")
		r.Sh(t, "mount -o remount,size=32m /opt")
		r.Run(t, onedir(lab.Older)...).Want(t, 1, "the disk is full", "no space left on device")
		r.Sh(t, "mount -o remount,size=1g,ro /opt")
		r.Run(t, onedir(lab.Older)...).Want(t, 1, "read-only file system")
		r.Sh(t, `mount -o remount,rw /opt; [ -z "$(ls -A /opt)" ]`)
	})

	t.Run("umask 077, no environment, no output, and a read-only noexec tmp", func(t *testing.T) {
		r.Must(t, slices.Concat([]string{"sh", "-ec", `mount -t tmpfs -o ro,noexec tmp /tmp; umask 077; shift
			exec env -i /usr/local/bin/saltup "$@" <&- >&-`, "sh"}, onedir(lab.Older))...)
		wantRunning(t, r, "salt-minion")
		r.Run(t, "runuser", "-u", "user", "--", "salt-call", "--version").Want(t, 0, lab.Older)
		wantTidy(t, r, "/")
	})

	// From here on, a download of the latest release waits half way until it is let go.
	reached, release := make(chan struct{}, 1), make(chan struct{})
	letGo := sync.OnceFunc(func() { close(release) })
	defer letGo()
	r.Mirror.Wrap(func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
			if isArchive(request) {
				w = &pausingWriter{ResponseWriter: w, left: 500_000, pause: func() {
					reached <- struct{}{}
					select {
					case <-release:
					case <-request.Context().Done():
					}
				}}
			}
			next.ServeHTTP(w, request)
		})
	})
	startUpgrade := func(t *testing.T) *background {
		upgrade := startInBackground(t, r, onedir(lab.Latest)...)
		lab.Eventually(t, "the download", func() bool { return len(reached) > 0 })
		<-reached
		return upgrade
	}
	pid, before := wantRunning(t, r, "salt-minion"), r.Snapshot(t, "/opt", "/etc", "/usr/local")
	wantOldSalt := func(t *testing.T) {
		t.Helper()
		wantSameFiles(t, before, r.Snapshot(t, "/opt", "/etc", "/usr/local"))
		if now := r.PID(t, "salt-minion"); now != pid {
			t.Errorf("the minion was %d and is now %d", pid, now)
		}
	}

	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP} {
		t.Run(signal.String(), func(t *testing.T) {
			upgrade := startUpgrade(t)
			if signal == syscall.SIGHUP { // A dropped SSH connection takes the output with it.
				upgrade.output.Close()
			}
			upgrade.signal(signal, false)
			if result := upgrade.wait().Want(t, 1); signal != syscall.SIGHUP {
				result.Want(t, 1, "interrupted", "same command again")
			}
			wantOldSalt(t)
			wantTidy(t, r, "/")
		})
	}

	t.Run("a journal that cannot be read", func(t *testing.T) {
		const journal = "/var/lib/saltup/journal.json"
		for content, cause := range map[string]string{`{"format": 1, "sta`: "damaged", `{"format": 99}`: "newer"} {
			r.Write(t, journal, content)
			r.Run(t, onedir(lab.Latest)...).Want(t, 1, journal, cause)
			if wantOldSalt(t); r.Read(t, journal) != content {
				t.Error("the journal was changed")
			}
		}
		r.Must(t, "rm", journal)
	})

	t.Run("a stale private tree, and a second saltup", func(t *testing.T) {
		killed := startUpgrade(t)
		killed.signal(syscall.SIGKILL, false)
		killed.wait()
		if mode := r.Sh(t, "stat -c %a /opt/saltstack/.salt.saltup-*"); mode != "700" {
			t.Errorf("the unverified tree has mode %s", mode)
		}
		wantVersion(t, r, lab.Older)

		first := startUpgrade(t)
		second := startInBackground(t, r, onedir(lab.Latest)...)
		second.await(t, "Waiting for another saltup")
		r.Mirror.Downloads()
		letGo()
		first.wait().Want(t, 0)
		if waited := second.wait(); waited.Exit != 0 {
			// On a busy host the first run outlasts the second's patience, and the second must then say what to do.
			waited.Want(t, 1, "holds the lock", "Run this again")
			r.Must(t, onedir(lab.Latest)...)
		}
		if again := r.Mirror.Downloads(); len(again) > 0 {
			t.Errorf("the second run did the work again: %q", again)
		}
		wantVersion(t, r, lab.Latest)
		wantTidy(t, r, "/")
	})

	t.Run("a repair killed after it has mended the fault", func(t *testing.T) {
		r.Mirror.Wrap(nil)
		r.Must(t, "rm", "-r", onedirSite+"/tornado")
		repair := startInBackground(t, r, "saltup", "doctor", "--fix", "--yes")
		repair.await(t, "] Restart salt-minion")
		repair.signal(syscall.SIGKILL, true)
		repair.wait()
		r.Run(t, "saltup", "doctor", "--fix", "--yes").Want(t, 0, "cut short", "salt-minion")
		wantRunning(t, r, "salt-minion")
		wantTidy(t, r, "/")
	})
}

// pausingWriter calls pause once, after some bytes.
type pausingWriter struct {
	http.ResponseWriter
	left  int
	pause func()
}

func (w *pausingWriter) Write(p []byte) (int, error) {
	if w.left > 0 && w.left <= len(p) {
		w.pause()
	}
	w.left -= len(p)
	return w.ResponseWriter.Write(p)
}

func TestHardConditionsForPackages(t *testing.T) {
	t.Parallel()
	r := lab.Start(t, lab.Options{})
	packages := func(version string) []string {
		return installCommand(version, "--method", "package", "--master", "127.0.0.1")
	}

	t.Run("a full disk, in another locale", func(t *testing.T) {
		r.Sh(t, "mount -t tmpfs -o size=4m,mode=755 opt /opt")
		r.Run(t, append([]string{"env", "LC_ALL=de_DE.UTF-8", "LANGUAGE=de"}, packages(lab.Older)...)...).
			Want(t, 1, "No space left on device")
		r.Sh(t, "mount -o remount,size=1g /opt")
	})

	t.Run("a held lock, umask 077, no environment, and a read-only noexec tmp", func(t *testing.T) {
		holder := startInBackground(t, r, "python3", "-uc", `import fcntl, signal
lock = open("/var/lib/dpkg/lock-frontend", "w"); fcntl.lockf(lock, fcntl.LOCK_EX); print("held"); signal.pause()`)
		holder.await(t, "held")
		waiting := startInBackground(t, r, slices.Concat([]string{"sh", "-ec", `mount -t tmpfs -o ro,noexec tmp /tmp; umask 077; shift
			exec env -i /usr/local/bin/saltup "$@"`, "sh"}, packages(lab.Older))...)
		waiting.await(t, "Waiting for")
		holder.signal(syscall.SIGTERM, false)
		holder.wait()
		waiting.wait().Want(t, 0, "lock")
		wantRunning(t, r, "salt-minion")
		r.Run(t, "runuser", "-u", "user", "--", "salt-call", "--version").Want(t, 0, lab.Older)
		r.Must(t, "umount", "/tmp")
	})

	t.Run("SIGTERM lets dpkg finish, and then the upgrade is undone", func(t *testing.T) {
		upgrade := startInBackground(t, r, packages(lab.Latest)...)
		upgrade.await(t, "Unpacking salt-")
		upgrade.signal(syscall.SIGTERM, false)
		upgrade.wait().Want(t, 1, "interrupted")
		wantDpkgFinished(t, r)
		wantServing(t, r, lab.Older)
		r.Must(t, packages(lab.Latest)...)
		wantRunning(t, r, "salt-minion")
	})

	t.Run("kill -9 while dpkg unpacks", func(t *testing.T) {
		// dpkg runs the old package's postrm in the middle of unpacking, and this one holds it there.
		r.Write(t, "/var/lib/dpkg/info/salt-common.postrm",
			"#!/bin/sh\n[ -e /run/held ] || { touch /run/held; echo holding; sleep 600; }\n")
		downgrade := startInBackground(t, r, packages(lab.Older)...)
		downgrade.await(t, "holding")
		downgrade.signal(syscall.SIGKILL, true)
		downgrade.wait()
		if state := r.Must(t, "dpkg-query", "-Wf", "${db:Status-Abbrev}", "salt-common"); !strings.Contains(state, "H") {
			t.Fatalf("salt-common is %s, not half installed", state)
		}
		r.Must(t, packages(lab.Older)...)
		wantDpkgFinished(t, r)
		wantVersion(t, r, lab.Older)
		wantRunning(t, r, "salt-minion")
		wantTidy(t, r, "/")
	})

	t.Run("a repair of a package that dpkg has yet to configure", func(t *testing.T) {
		r.Sh(t, "dpkg --unpack /var/cache/apt/archives/salt-common_"+lab.Older+"_*; rm -r "+onedirSite+"/tornado")
		r.Must(t, "saltup", "doctor", "--fix", "--yes")
		wantDpkgFinished(t, r)
		wantVersion(t, r, lab.Older)
	})
}

// wantDpkgFinished checks that no package is half installed or half configured.
func wantDpkgFinished(t *testing.T, r *lab.Root) {
	t.Helper()
	if audit := r.Sh(t, "dpkg --audit; ls /var/lib/dpkg/updates"); audit != "" {
		t.Errorf("dpkg has unfinished work:\n%s", audit)
	}
}
