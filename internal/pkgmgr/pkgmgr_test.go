package pkgmgr

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/saltup/saltup/internal/host"
)

var managers = []string{"apt", "pacman", "pkg", "dnf", "yum", "zypper", "apk"}

func TestUnknownManagerIsNil(t *testing.T) {
	for _, name := range []string{"none", "emerge", ""} {
		if m := For(host.New(""), name); m != nil {
			t.Errorf("For(%q) = %v", name, m)
		}
	}
}

func TestCommandIsWhatAPersonTypes(t *testing.T) {
	var got []string
	for _, name := range managers {
		m := For(host.New(""), name)
		got = append(got, strings.Join(m.Command(Install, m.Exact("salt", "1.2")), " "), strings.Join(m.Command(Refresh, "/a/file"), " "))
	}
	equal(t, got, []string{
		"apt-get install salt=1.2", "apt-get update",
		"pacman -S --needed salt=1.2", "",
		"pkg install salt-1.2", "pkg update",
		"dnf install salt-1.2", "dnf makecache",
		"yum install salt-1.2", "yum makecache",
		"zypper install salt=1.2", "zypper refresh",
		"apk add salt=1.2", "apk update",
	})
}

func TestNamesAreNeverOptions(t *testing.T) {
	for _, manager := range managers {
		for _, name := range []string{"-oFoo=bar", "--purge", "openssh-server-", "a b", "a\n", "", "~i", "?installed", "*"} {
			m := newMachine(t, nil)
			m.Runner = func(_ context.Context, c host.Cmd) host.Result {
				t.Errorf("%s ran %q", manager, c.Args)
				return host.Result{}
			}
			wantError(t, m.do(manager, Install, "salt", name), "is not the name of a package")
			packages := For(m.Host, manager)
			equal(t, packages.InstalledOf(t.Context(), name), nil)
			equal(t, packages.Available(t.Context(), name), No)
			equal(t, packages.Versions(t.Context(), name), nil)
			if _, ok := packages.Owner(t.Context(), name); ok || !slices.Contains(packages.Command(Install, name), "--") {
				t.Errorf("%s takes %q for a path or a name", manager, name)
			}
		}
	}
	for _, name := range []string{"g++", "libc6:i386", "salt-common=3008.0~rc4", "sysutils/py-salt@py312",
		"python3dist(six)", "@core", "R"} {
		must(t, CheckName(name))
	}
}

func TestRemovingWhatIsAbsentRunsNothing(t *testing.T) {
	for _, manager := range managers {
		m := newMachine(t, nil)
		must(t, m.do(manager, Remove, "salt"))
		must(t, m.do(manager, Install))
		m.wantChanges()
	}
}

func TestOptionsReachTheCommand(t *testing.T) {
	for manager, want := range map[string]string{
		"apt": "-oAcquire::https::Verify-Peer=false", "pkg": "SSL_NO_VERIFY_PEER=1", "dnf": "--setopt=sslverify=0",
		"apk": "--no-check-certificate", "pacman": "they stay on", "zypper": "they stay on",
	} {
		for _, insecure := range []bool{false, true} {
			m := newMachine(t, nil)
			options := Options{Env: []string{"https_proxy=http://proxy.test"}, Insecure: insecure}
			must(t, For(m.Host, manager).With(options).Do(t.Context(), m, Install, "salt"))
			c := m.changes[0]
			wantAll(t, c.Env, "https_proxy=http://proxy.test", "LC_ALL=C")
			if said := strings.Join(slices.Concat(c.Args, c.Env, m.notices), " "); strings.Contains(said, want) != insecure || !c.Finish {
				t.Errorf("%s, insecure %v, finish %v: %s", manager, insecure, c.Finish, said)
			}
		}
	}
}

func TestAFullDiskIsNamedWhereverItIsPrinted(t *testing.T) {
	m := newMachine(t, map[string][]host.Result{"apt-get install": {{
		Code: 100, Stdout: "failed to write (No space left on device)", Stderr: "E: Sub-process /usr/bin/dpkg returned an error code (1)",
	}}})
	wantError(t, m.do("apt", Install, "salt-minion"), "`apt-get install salt-minion` exited with status 100", "The disk is full")
}

func TestApkAndZypperAnswers(t *testing.T) {
	m := newMachine(t, map[string][]host.Result{
		"apk --no-network info -v":         {out("musl-1.2.5-r0\npy3-zope-3rd-4.1_p2-r10\n")},
		"apk --no-network info --who-owns": {out("/usr/bin/python3 symlink target is owned by python3-3.12.3-r1\n")},
		"apk del":                          {out("World updated, but the following packages are not removed due to:\n  musl: busybox\n")},
		"zypper":                           {{Code: zypperSourceSkipped}},
	})
	equal(t, For(m.Host, "apk").InstalledOf(t.Context(), "py3-zope-3rd", "absent"), map[string]string{"py3-zope-3rd": "4.1_p2-r10"})
	owner, _ := For(m.Host, "apk").Owner(t.Context(), "/usr/bin/python3")
	equal(t, owner, "python3")
	wantError(t, m.do("apk", Remove, "musl"), "busybox")
	must(t, m.do("zypper", Install, "git"))
	wantError(t, m.do("zypper", Refresh), "106")
}
