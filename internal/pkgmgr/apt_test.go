package pkgmgr

import (
	"context"
	"errors"
	"os"
	"testing"
	"testing/synctest"
	"time"

	"github.com/saltup/saltup/internal/host"
)

const (
	aptInstall = "apt-get install -y -q --no-remove --allow-downgrades "
	aptUpdate  = "apt-get update -q"
	dpkgFailed = "E: Sub-process /usr/bin/dpkg returned an error code (1)\n"
)

func TestAptInstalledMeansUsable(t *testing.T) {
	m := newMachine(t, map[string][]host.Result{"dpkg-query -W": {{Code: 1, Stdout: "" +
		"whole ii  1\nheld hi  2\ntriggers iW  3\nkilled iHR 4\nunpacked iU  5\nfailed iF  6\nremoved rc  7\n" +
		"never un  \nlib ii  8\nlib rc  0\n",
	}}})
	got := For(m.Host, "apt").InstalledOf(t.Context(), "whole", "held", "triggers", "killed", "unpacked",
		"failed", "removed", "never", "lib")
	equal(t, got, map[string]string{"whole": "1", "held": "2", "triggers": "3", "lib": "8"})
}

func TestAptAvailable(t *testing.T) {
	const offers = "salt-common |     3008.2 | https://mirror.test stable/main amd64 Packages\n" +
		"salt-common | 3008.0~rc4 | https://mirror.test stable/main amd64 Packages\n" +
		"salt-common |     3008.2 | https://other.test stable/main amd64 Packages\n" +
		"salt-common |       3002 | https://other.test stable/main Sources\n"
	const targets = "https://a/stable /lists/a_amd64\nhttps://a/stable /lists/a_all\nhttps://b/stable /lists/b_amd64\n"
	for name, c := range map[string]struct {
		madison  string
		lists    []string
		want     Availability
		versions []string
	}{
		"offered":                        {offers, nil, Yes, []string{"3008.2", "3008.0~rc4"}},
		"not in the distribution":        {"      dpkg | 1.21.22 | http://deb.test bookworm/main amd64 Packages\n", nil, No, nil},
		"in none of the sources":         {"", []string{"/lists/a_amd64.lz4", "/lists/b_amd64"}, No, nil},
		"one source has not got its own": {"", []string{"/lists/a_amd64"}, NoLists, nil},
	} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t, map[string][]host.Result{"apt-cache": {out(c.madison)}, "apt-get indextargets": {out(targets)}})
			for _, list := range c.lists {
				m.write(list, "")
			}
			equal(t, For(m.Host, "apt").Available(t.Context(), "salt-common"), c.want)
			equal(t, For(m.Host, "apt").Versions(t.Context(), "salt-common"), c.versions)
		})
	}
}

func TestAptOwner(t *testing.T) {
	const diverted = "diversion by wrapper from: /opt/tool\ndiversion by wrapper to: /opt/tool.real\n"
	m := newMachine(t, map[string][]host.Result{
		"dpkg-query -S":                       {{Code: 1}},
		"dpkg-query -S /usr/bin/ls /bin/ls":   {{Code: 1, Stdout: "coreutils: /bin/ls\n"}},
		"dpkg-query -S /bin/env /usr/bin/env": {{Code: 1, Stdout: "coreutils:amd64: /usr/bin/env\n"}},
		`dpkg-query -S /usr/bin/\[ `:          {out("coreutils: /usr/bin/[\n")},
		"dpkg-query -S /opt/tool ":            {out(diverted + "tool, wrapper: /opt/tool\n")},
		"dpkg-query -S /opt/tool.real ":       {out(diverted)},
		"dpkg-query -S /opt/mine ": {out("local diversion from: /opt/mine\nlocal diversion to: " +
			"/opt/mine.distrib\ntool: /opt/mine\n")},
		"dpkg-query -S /opt/a: file of spaces ": {out("odd: /opt/a: file of spaces\n")},
	})
	m.write("/usr/bin/ls", "")
	m.link("usr/bin", "/bin")
	for path, want := range map[string]string{
		"/usr/bin/ls": "coreutils", "/bin/env": "coreutils", "/usr/bin/[": "coreutils", "/opt/a: file of spaces": "odd",
		"/opt/tool": "wrapper", "/opt/tool.real": "tool", "/opt/mine": "", "/opt/unowned": "",
	} {
		if got, ok := For(m.Host, "apt").Owner(t.Context(), path); got != want || ok != (want != "") {
			t.Errorf("Owner(%s) = %q, %v; want %q", path, got, ok, want)
		}
	}
}

func TestAptInstallIsOneQuietCommand(t *testing.T) {
	m := newMachine(t, nil)
	must(t, m.do("apt", Install, "salt-common=3008.2", "salt-minion"))
	m.wantChanges(aptInstall + "salt-common=3008.2 salt-minion")
	wantAll(t, m.changes[0].Args, "-oDpkg::Options::=--force-confold", literalNames)
	wantAll(t, m.changes[0].Env, "DEBIAN_FRONTEND=noninteractive")
	equal(t, m.notices, nil)
}

func TestAptGetsATemporaryDirectoryThatWorks(t *testing.T) {
	m := newMachine(t, nil)
	m.write("/var/tmp/exists", "")
	must(t, m.do("apt", Refresh))
	wantAll(t, m.changes[0].Env, "TMPDIR=/var/tmp")
}

func TestAptRefreshOfOneSourceKeepsTheOthers(t *testing.T) {
	m := newMachine(t, nil)
	must(t, m.do("apt", Refresh, "/etc/apt/sources.list.d/salt.sources"))
	wantAll(t, m.changes[0].Args, "-oDir::Etc::SourceList=/etc/apt/sources.list.d/salt.sources",
		"-oAPT::Get::List-Cleanup=false", "-oAPT::Update::Error-Mode=any")
}

func TestAptRefreshDoesNotBelieveExitZero(t *testing.T) {
	m := newMachine(t, map[string][]host.Result{"apt-get update": {
		fails(0, "W: Failed to fetch https://mirror.test/InRelease  Temporary failure resolving 'mirror.test'\n"),
	}})
	wantError(t, m.do("apt", Refresh), "mirror.test", "check DNS")
}

func TestAptInstallFetchesListsOnlyWhenItMust(t *testing.T) {
	unknown, deadSource := fails(100, "E: Unable to locate package git\n"), fails(100, "E: Failed to fetch http://ppa.test/InRelease\n")
	m := newMachine(t, map[string][]host.Result{"apt-get install": {unknown, {}}, "apt-get update": {deadSource}})
	must(t, m.do("apt", Install, "git"))
	m.wantChanges(aptInstall+"git", aptUpdate, aptInstall+"git")
	m.wantNotice("was not needed")

	m = newMachine(t, map[string][]host.Result{"apt-get install": {unknown}, "apt-get update": {deadSource}})
	wantError(t, m.do("apt", Install, "git"), "Unable to locate package git", "ppa.test")
}

func TestAptCuresAKilledUnpack(t *testing.T) {
	m := newMachine(t, map[string][]host.Result{"dpkg-query -W": {
		out("salt-common iHR 3008.1\nsalt-minion iU  3008.2\n"), out("salt-common ii  3008.2\nsalt-minion ii  3008.2\n"),
	}})
	m.write(dpkgDir+"/updates/0001", "")
	must(t, m.do("apt", Install, "salt-common=3008.2", "salt-minion=3008.2"))
	m.wantChanges(
		"dpkg --force-confdef --force-confold --configure -a",
		aptInstall+"--fix-broken --reinstall salt-common=3008.2",
		aptInstall+"--fix-broken salt-common=3008.2 salt-minion=3008.2")
	m.wantNotice("half installed")
}

func TestAptIsJudgedByTheDatabase(t *testing.T) {
	for name, c := range map[string]struct {
		before, after string
		install       host.Result
		wantErr       string
	}{
		"a full disk left it unpacked":    {"salt iU  1\n", "salt ii  1\n", host.Result{}, ""},
		"still half installed, exit 0":    {"salt iHR 1\n", "salt iHR 1\n", host.Result{}, "dpkg left salt half installed"},
		"a stranger's script still fails": {"other iF  1\n", "other iF  1\nsalt ii  1\n", fails(100, dpkgFailed), ""},
		"our own script fails":            {"other iF  1\n", "other iF  1\nsalt iF  1\n", fails(100, dpkgFailed), "Sub-process"},
		"the old version stayed":          {"other iF  1\n", "other iF  1\nsalt ii  0\n", fails(100, dpkgFailed), "Sub-process"},
	} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t, map[string][]host.Result{"dpkg-query -W": {out(c.before), out(c.after)}, "apt-get install": {c.install}})
			if err := m.do("apt", Install, "salt=1"); c.wantErr == "" {
				must(t, err)
			} else {
				wantError(t, err, c.wantErr)
			}
		})
	}
}

func TestAptRemovesNothingThatWasNotNamed(t *testing.T) {
	m := newMachine(t, map[string][]host.Result{
		"dpkg-query -W":             {out("salt-common ii  1\nsalt-ssh ii  1\nsalt-minion rc  1\n")},
		"apt-get remove --simulate": {out("Reading package lists...\nRemv salt-ssh [1]\nRemv salt-common [1]\n")},
	})
	wantError(t, m.do("apt", Remove, "salt-common"), "would also remove salt-ssh")
	must(t, m.do("apt", Purge, "salt-common", "salt-ssh", "salt-minion", "salt-api"))
	m.wantChanges("apt-get purge -y -q salt-common salt-ssh salt-minion")
}

func TestAptLock(t *testing.T) {
	held := fails(100, "E: Could not get lock /var/lib/apt/lists/lock. It is held by process 77 (apt)\n")
	t.Run("is waited for, with one notice", func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			m := newMachine(t, map[string][]host.Result{"apt-get update": {held, held, {}}})
			must(t, m.do("apt", Refresh))
			equal(t, m.notices, []string{"Waiting for apt's lock, which process 77 holds"})
		})
	})
	t.Run("is not waited for for ever", func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			m := newMachine(t, map[string][]host.Result{"apt-get update": {held}})
			wantError(t, m.do("apt", Refresh), "process 77 still holds apt's lock after 30 minutes")
		})
	})
	t.Run("does not outlast an interruption", func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			m := newMachine(t, map[string][]host.Result{"apt-get install": {held}})
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			if err := For(m.Host, "apt").Do(ctx, m, Install, "salt"); !errors.Is(err, context.DeadlineExceeded) {
				t.Errorf("got %v", err)
			}
		})
	})
	t.Run("is not the same as a lack of privilege", func(t *testing.T) {
		m := newMachine(t, map[string][]host.Result{"apt-get update": {
			fails(100, "E: Could not open lock file /var/lib/apt/lists/lock - open (13: "+os.ErrPermission.Error()+")\n"),
		}})
		wantError(t, m.do("apt", Refresh), "permission denied")
		equal(t, m.notices, nil)
	})
}
