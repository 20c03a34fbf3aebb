package pkgmgr

import (
	"testing"

	"github.com/saltup/saltup/internal/host"
)

func TestAReinstallKeepsTheVersion(t *testing.T) {
	for manager, c := range map[string]struct{ query, answer, want string }{
		"apt":    {"dpkg-query -W", "salt ii 3006.9\n", "apt-get install -y -q --no-remove --allow-downgrades --reinstall salt=3006.9"},
		"pacman": {"pacman -Q salt", "salt 3006.9-1\n", "pacman -S --noconfirm salt=3006.9-1"},
		"pkg":    {"pkg query", "salt 3006.9_1\n", "pkg install -f -y salt-3006.9_1"},
		"zypper": {"rpm -q", "salt 3006.9-0\n", "zypper --non-interactive install --force salt=3006.9-0"},
		"dnf":    {"rpm -q", "salt 3006.9-0\n", "dnf reinstall -y salt"},
	} {
		t.Run(manager, func(t *testing.T) {
			m := newMachine(t, map[string][]host.Result{c.query: {out(c.answer)}})
			must(t, m.do(manager, Reinstall, "salt"))
			m.wantChanges(c.want)
		})
	}
}

func TestAVersionThatIsNoLongerOnOffer(t *testing.T) {
	m := newMachine(t, map[string][]host.Result{
		"dpkg-query -W":     {out("salt ii 3006.9\n")},
		"apt-cache madison": {out("salt | 3008.2 | https://mirror stable/main amd64 Packages\n")},
		"apt-get install":   {out("Reinstallation of salt is not possible, it cannot be downloaded.\n")},
	})
	equal(t, For(m.Host, "apt").PlanReinstall(t.Context(), "salt"),
		Reinstallation{Argument: "salt=3006.9", Version: "3006.9", Offered: No})
	wantError(t, m.do("apt", Reinstall, "salt"), "no longer have the installed version")
}
