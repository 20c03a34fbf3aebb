package installers

import (
	"os"
	"testing"

	"github.com/saltup/saltup/internal/host"
)

func TestASuppliedMasterKeyReachesTheFileThatTheMasterReads(t *testing.T) {
	const pki = "/etc/salt/pki/master/"
	for name, test := range map[string]struct {
		link string
		want map[string]string
	}{
		"renamed by 3008":             {pki + "m1.pem", map[string]string{"master.pem": "new", "m1.pem": "new", "master_sign.pem": "old"}},
		"the link was replaced":       {"", map[string]string{"master.pem": "new", "m1.pem": "new", "master_sign.pem": "old"}},
		"a link out of the directory": {"../../secret", map[string]string{"master.pem": "new", "../../secret": "old"}},
	} {
		t.Run(name, func(t *testing.T) {
			c := configured{host.New(t.TempDir()), t}
			c.write("/etc/os-release", "ID=debian\n")
			c.write("/etc/salt/master", "id: m1_master\n")
			c.write("/in/master.pem", "new")
			for _, file := range []string{"m1.pem", "master_sign.pem", "../../secret"} {
				c.write(pki+file, "old")
			}
			if test.link == "" {
				c.write(pki+"master.pem", "new")
			} else if err := os.Symlink(test.link, c.LinkPath(pki+"master.pem")); err != nil {
				t.Fatal(err)
			}
			req := Request{Roles: []string{"master"},
				Files: []File{{Path: pki + "master.pem", Data: []byte("new"), Overwrite: true, Source: "/in/master.pem"}}}
			c.set(req)
			for file, want := range test.want {
				if got := c.ReadText(pki + file); got != want {
					t.Errorf("%s holds %q, want %q", file, got, want)
				}
			}
			if c.Exists("/in/master.pem") || len(c.Glob("/var/lib/saltup/backups/*"+pki+"m1.pem")) != 1 {
				t.Error("the source is still there, or the previous key is not in the backups")
			}
		})
	}
}
