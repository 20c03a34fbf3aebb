package pkgmgr

import (
	"testing"

	"github.com/saltup/saltup/internal/host"
)

func TestAReinstallKeepsEditedFilesFirst(t *testing.T) {
	for manager, replies := range map[string]map[string][]host.Result{
		"apt": {"dpkg --verify kit": {out("??5??????   /lib/kit/my patch.py\n??5?????? c /etc/kit\nmissing     /lib/kit/gone.py\n")}},
		"dnf": {"rpm --verify": {out("S.5....T.    /lib/kit/my patch.py\nS.5....T.  c /etc/kit\n.......T.    /lib/kit/touched.py\n")}},
		"pacman": {"pacman -Qkk kit": {fails(1, "warning: kit: /lib/kit/my patch.py (Size mismatch)\n"+
			"warning: kit: /lib/kit/my patch.py (SHA256 checksum mismatch)\n"+
			"warning: kit: /lib/kit/touched.py (Modification time mismatch)\n")}},
		"pkg": {"pkg check -s kit": {fails(1, "kit-1.0: checksum mismatch for /lib/kit/my patch.py\n"+
			"kit-1.0: missing file /lib/kit/gone.py\n")}},
	} {
		t.Run(manager, func(t *testing.T) {
			m := newMachine(t, replies)
			_ = m.do(manager, Reinstall, "kit")
			equal(t, m.kept, []string{"/lib/kit/my patch.py"})
		})
	}
}
