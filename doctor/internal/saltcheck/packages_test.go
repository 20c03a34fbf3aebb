package saltcheck

import (
	"bytes"
	"cmp"
	"errors"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/clearsign"
	"github.com/ProtonMail/go-crypto/openpgp/packet"

	"github.com/saltup/saltup/internal/sources"
)

func TestPackagesThatDpkgHasLeft(t *testing.T) {
	const common = "salt-common ii  3008.2\n"
	for name, c := range map[string]struct {
		database, file, command string
		want                    []string
	}{
		"whole":                 {database: common + "salt-minion hi  3008.2\n"},
		"removed, not purged":   {database: common + "salt-master rc  3006.9\n"},
		"waiting for a trigger": {database: common + "salt-minion iW  3008.2\n"},
		"not from packages":     {file: "/var/lib/dpkg/updates/0001"},
		"half configured": {database: common + "salt-minion iF  3008.2\n", command: "dpkg --configure -a",
			want: []string{"error repository: dpkg has left salt-minion half configured [fix]"}},
		"half installed": {database: common + "salt-minion iHR 3008.2\n", command: "apt-get install --reinstall salt-minion=3008.2",
			want: []string{"error repository: dpkg has left salt-minion half installed [fix]"}},
		"half downgraded": {database: common + "salt-minion iU  3006.9\n", command: "apt-get install salt-common=3006.9 salt-minion=3006.9",
			want: []string{"salt-minion 3006.9 stands beside salt-common 3008.2."}},
		"interrupted elsewhere": {database: common, file: "/var/lib/dpkg/updates/0001", command: "dpkg --configure -a",
			want: []string{"warning repository: dpkg was interrupted"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := fakeMachine{files: map[string]string{cmp.Or(c.file, "/unused"): ""},
				answers: map[string]string{"dpkg-query": c.database, "madison": "salt-minion | 3008.2 | mirror Packages\n"}}
			for _, found := range wantIssues(t, s.setup(t, Request{}), (*Setup).CheckPackages, c.want...) {
				if !slices.Equal(found.Commands, []string{c.command}) {
					t.Errorf("got the commands %q", found.Commands)
				}
			}
		})
	}
}

func TestTwoVersionsInRPMsDatabase(t *testing.T) {
	s := fakeMachine{files: map[string]string{"/etc/os-release": "ID=rhel\n", "/usr/bin/dnf": ""},
		answers: map[string]string{"rpm -q": "salt 3006.9-0\nsalt 3008.2-0\nsalt-minion 3008.2-0\npackage salt-api is not installed\n"}}
	found := wantIssues(t, s.setup(t, Request{}), (*Setup).CheckPackages,
		"error repository: rpm's database has two versions of salt at once.")
	// No Salt runs here, so nothing shows which of the two to erase.
	if !slices.Equal(found[0].Commands, []string{"rpm --verify salt"}) {
		t.Errorf("got the commands %q", found[0].Commands)
	}
}

const mirrorSource = "deb [signed-by=/k.gpg] https://me:secret@mirror.test:8443/a_b/saltproject-deb/ stable main\n"

func TestUnevenPins(t *testing.T) {
	pin := func(names, version string) string {
		return "Package: " + names + "\nPin: version " + version + "\nPin-Priority: 1001\n\n"
	}
	for pins, want := range map[string][]string{
		pin("salt-*", "3006.*"): nil,
		pin("salt-minion", "3006*") + pin("salt-common", "3006.*"): nil,
		pin("salt-minion", "3006.*"):                               {"pins salt-minion to 3006.*, but not salt-common [fix]"},
		pin("salt-minion", "3007.*"):                               {"pins salt-minion to 3007.*, but not salt-common."},
		pin("salt-minion", "3006.9") + pin("salt-*", "3008.*"):     {"are pinned to different versions"},
	} {
		s := fakeMachine{
			files: map[string]string{sources.AptPin: pins, "/etc/apt/sources.list": mirrorSource,
				"/k.gpg": string(newSigningKey(t).Binary)},
			answers: map[string]string{"dpkg-query": "salt-common ii  3006.9\nsalt-minion ii  3006.9\n"},
		}
		setup := s.setup(t, Request{})
		for _, found := range wantIssues(t, setup, (*Setup).CheckRepository, want...) {
			if found.Repair.Possible() {
				applyRepair(t, setup, found)
				wantIssues(t, setup, (*Setup).CheckRepository)
			}
		}
	}
}

// newSignedIndex returns a new key, and an index that it has signed.
func newSignedIndex(t *testing.T) (key, index string) {
	t.Helper()
	entity, err := openpgp.NewEntity("test", "", "", &packet.Config{Algorithm: packet.PubKeyAlgoEdDSA})
	if err != nil {
		t.Fatal(err)
	}
	var public, signed bytes.Buffer
	w, err := clearsign.Encode(&signed, entity.PrivateKey, nil)
	if err != nil {
		t.Fatal(err)
	}
	_, err = w.Write([]byte("Suite: stable\n"))
	if err := errors.Join(err, w.Close(), entity.Serialize(&public)); err != nil {
		t.Fatal(err)
	}
	return public.String(), signed.String()
}

func TestAMirrorsKeyThatNoLongerFits(t *testing.T) {
	const name = "mirror.test:8443_a%5fb_saltproject-deb_dists_stable_InRelease"
	const taken, refused = "/var/lib/apt/lists/" + name, "/var/lib/apt/lists/partial/" + name
	key, fitting := newSignedIndex(t)
	_, other := newSignedIndex(t)
	const unfit = " repository: The key in /k.gpg does not fit the signature of https://mirror.test"
	for name, c := range map[string]struct {
		files map[string]string
		older string
		want  []string
	}{
		"never fetched":         {files: map[string]string{}},
		"fits":                  {files: map[string]string{taken: fitting}},
		"a cut download":        {files: map[string]string{taken: fitting, refused: other[:60]}, older: taken},
		"the key was replaced":  {files: map[string]string{taken: other}, want: []string{"warning" + unfit}},
		"the mirror signs anew": {files: map[string]string{taken: fitting, refused: other}, older: taken, want: []string{"error" + unfit}},
		"mended since":          {files: map[string]string{taken: fitting, refused: other}, older: refused},
	} {
		t.Run(name, func(t *testing.T) {
			c.files["/etc/apt/sources.list"], c.files["/k.gpg"] = mirrorSource, key
			setup := fakeMachine{files: c.files}.setup(t, Request{})
			if err := os.Chtimes(setup.host.Path(c.older), time.Time{}, time.Now().Add(-time.Hour)); err != nil {
				t.Fatal(err)
			}
			wantIssues(t, setup, (*Setup).CheckRepository, c.want...)
		})
	}
}

func TestUnevenVersionLocks(t *testing.T) {
	for locks, want := range map[string][]string{
		"salt-0:3006.9-0.*\nsalt-minion-0:3006.9-0.*\n": nil,
		"salt*-3006.*\n": nil,
		"# salt-0:3006.8-0.*\nsalt-minion-0:3006.9-0.*\n": {"locks the version of salt-minion, but not of salt."},
		"0:salt-3006.9-0.*\n":                             {"locks the version of salt, but not of salt-minion."},
	} {
		s := fakeMachine{answers: map[string]string{"rpm -q": "salt 3006.9-0\nsalt-minion 3006.9-0\n"}, files: map[string]string{
			"/etc/os-release": "ID=rhel\n", "/usr/bin/dnf": "", "/etc/dnf/plugins/versionlock.list": locks,
			sources.RPMSource: "[salt]\nbaseurl=https://mirror.test/saltproject-rpm\n",
		}}
		wantIssues(t, s.setup(t, Request{}), (*Setup).CheckRepository, want...)
	}
}
