package pkgmgr

import (
	"testing"

	"github.com/saltup/saltup/internal/host"
)

func TestDnfAnswers(t *testing.T) {
	m := newMachine(t, map[string][]host.Result{
		"rpm -q ": {{Code: 1, Stdout: "salt 3008.2-0\npackage salt-api is not installed\n"}},
		"rpm -qf": {{Code: 1, Stdout: "file /opt/x is not owned by any package\n"}},
		"dnf --cacheonly": {
			out("Installed Packages\nsalt.x86_64  3008.2-0  @salt\nAvailable Packages\nsalt.x86_64\n    1:3006.9-0  salt\n" +
				"salt.x86_64 3008.2-0 salt\nsalt.src 1-0 salt\n"),
			fails(1, "Error: No matching Packages to list\n"),
			fails(1, "Ignoring repositories: salt\nError: No matching Packages to list\n"),
		},
	})
	m.Root = "" // dnf is not asked about an image.
	dnf := For(m.Host, "dnf")
	equal(t, dnf.InstalledOf(t.Context(), "salt", "salt-api"), map[string]string{"salt": "3008.2-0"})
	if owner, ok := dnf.Owner(t.Context(), "/opt/x"); ok {
		t.Errorf("owned by %q", owner)
	}
	equal(t, dnf.Versions(t.Context(), "salt"), []string{"3008.2-0", "3006.9-0"})
	equal(t, dnf.Available(t.Context(), "salt"), No)
	equal(t, dnf.Available(t.Context(), "salt"), NoLists)
}

func TestDnfRefreshOfOneFile(t *testing.T) {
	m := newMachine(t, nil)
	m.write("/etc/yum.repos.d/salt.repo", "# [not-this]\r\n[salt-3008]\r\nbaseurl=https://mirror.test\r\n")
	must(t, m.do("dnf", Refresh, "/etc/yum.repos.d/salt.repo"))
	m.wantChanges("dnf makecache -y --disablerepo=* --enablerepo=salt-3008")
	wantAll(t, m.changes[0].Args, "--setopt=*.skip_if_unavailable=0")
}

func TestDnfRemovesNothingThatWasNotNamed(t *testing.T) {
	m := newMachine(t, map[string][]host.Result{
		"rpm -q ": {out("salt 3008.2-0\n")},
		"rpm -e":  {fails(1, "error: Failed dependencies:\n\tsalt = 3008.2-0 is needed by (installed) salt-ssh-3008.2-0.x86_64\n")},
	})
	wantError(t, m.do("dnf", Remove, "salt"), "would also remove salt-ssh:")
	m.wantChanges()
}

func TestYumDowngrades(t *testing.T) {
	m := newMachine(t, map[string][]host.Result{
		"yum install": {out("Package matching salt-3006.9-0.x86_64 already installed. Checking for update.\n")},
	})
	must(t, m.do("yum", Install, "salt-3006.9-0"))
	m.wantChanges("yum install -y salt-3006.9-0", "yum downgrade -y salt-3006.9-0")
}
