package pkgmgr

import (
	"os"
	"testing"
	"testing/synctest"
	"time"

	"github.com/saltup/saltup/internal/host"
)

func TestPacmanAnswers(t *testing.T) {
	m := newMachine(t, map[string][]host.Result{
		"pacman -Q ":        {{Code: 1, Stdout: "salt-onedir 3007.6-1\npython 3.14.0-1\n"}},
		"pacman -Si python": {out("Repository      : core\nName            : python\nVersion         : 3.14.1-1\n")},
		"pacman -Si salt": {
			fails(1, "warning: database file for 'core' does not exist (use '-Sy' to download)\nerror: package 'salt' was not found\n"),
			fails(1, "error: package 'salt' was not found\n"),
		},
	})
	pacman := For(m.Host, "pacman")
	// salt-onedir only provides salt.
	equal(t, pacman.InstalledOf(t.Context(), "salt", "python"), map[string]string{"python": "3.14.0-1"})
	equal(t, pacman.Versions(t.Context(), "python"), []string{"3.14.1-1"})
	equal(t, pacman.Available(t.Context(), "salt"), NoLists)
	equal(t, pacman.Available(t.Context(), "salt"), No)
}

func TestPacmanFetchesListsOnlyWithAFullUpgrade(t *testing.T) {
	m := newMachine(t, map[string][]host.Result{"pacman -S ": {
		fails(1, "warning: database file for 'core' does not exist (use '-Sy' to download)\nerror: target not found: salt\n"),
	}})
	must(t, m.do("pacman", Refresh))
	wantError(t, m.do("pacman", Install, "salt"), "run `pacman -Syu`")
	must(t, m.do("pacman", UpgradeSystem))
	m.wantChanges("pacman -S --needed --noconfirm salt", "pacman -Syu --noconfirm")
}

func TestPacmanRefusesToUpgradeAPartOfTheSystem(t *testing.T) {
	outdated := out("python 3.13-1 -> 3.14-1\nansible 9-1 -> 10-1\nlinux 6-1 -> 7-1 [ignored]\n")
	m := newMachine(t, map[string][]host.Result{"pacman -Qu": {outdated}, "pacman -Sp": {out("python\nsalt\n"), out("salt\n")}})
	wantError(t, m.do("pacman", Install, "salt"), "would upgrade python but not the rest", "pacman -Syu")
	m.wantChanges()
	must(t, m.do("pacman", Install, "salt"))
	m.wantNotice("is left so")
}

func TestPacmanWaitsForALiveLock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newMachine(t, nil)
		m.write(pacmanLock, "")
		m.write("/proc/42/comm", "pamac-daemon\n")
		m.link(pacmanLock, "/proc/42/fd/3")
		start := time.Now()
		time.AfterFunc(time.Minute, func() { os.Remove(m.Path(pacmanLock)) })
		must(t, m.do("pacman", Install, "salt"))
		m.wantNotice("process 42 (pamac-daemon) holds")
		if waited := time.Since(start); waited < time.Minute {
			t.Errorf("waited only %s", waited)
		}
	})
}

func TestPacmanNamesAStaleLockAndLeavesIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newMachine(t, nil)
		m.write(pacmanLock, "")
		m.write("/proc/42/comm", "pacman\n") // Killed, and not yet reaped.
		wantError(t, m.do("pacman", Install, "salt"), "is stale", "rm /var/lib/pacman/db.lck")
		m.wantChanges()
		if !m.Exists(pacmanLock) {
			t.Error("the lock is gone")
		}
	})
}
