package saltcheck

import (
	"bytes"
	"os"
	"strings"
	"testing"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/packet"

	"github.com/saltup/saltup/internal/repo"
	"github.com/saltup/saltup/internal/sources"
)

func newSigningKey(t *testing.T) repo.Key {
	t.Helper()
	entity, err := openpgp.NewEntity("test", "", "", &packet.Config{Algorithm: packet.PubKeyAlgoEdDSA})
	if err != nil {
		t.Fatal(err)
	}
	var binary bytes.Buffer
	if err := entity.Serialize(&binary); err != nil {
		t.Fatal(err)
	}
	key, err := repo.ParseKey(binary.Bytes())
	if err != nil {
		t.Fatal(err)
	}
	return key
}

func aptMachine(version string, files map[string]string) fakeMachine {
	return fakeMachine{files: files, answers: map[string]string{"salt-common": "salt-common ii  " + version + "\n"}}
}

func TestKeyrings(t *testing.T) {
	key := newSigningKey(t)
	const mirror, official = "https://mirror.test/saltproject-deb", repo.DefaultURL + "/saltproject-deb"
	for name, c := range map[string]struct {
		url, path string
		data      []byte
		mode      os.FileMode
		want      string
		// offline is whether the repair works without the network.
		offline bool
	}{
		"armored": {mirror, "/k.pgp", key.Armored, 0o644, "warning repository: The keyring /k.pgp holds an armored key", true},
		"binary":  {mirror, "/k.asc", key.Binary, 0o644, "holds a binary key", true},
		"private": {mirror, "/k.pgp", key.Binary, 0o600, "has mode 0600", true},
		"a web page": {official, "/k.pgp", []byte("<!DOCTYPE html><html>"), 0o644,
			"holds a web page in place of a key [fix]", false},
		"empty on a mirror": {mirror, "/k.pgp", nil, 0o644, "it is empty.", false},
		"another key":       {official, "/k.pgp", key.Binary, 0o644, "warning repository: The keyring /k.pgp does not hold the key", false},
	} {
		t.Run(name, func(t *testing.T) {
			f := aptMachine("3006.9", map[string]string{
				sources.AptSource: string(sources.AptEntry(c.url, c.path)),
				sources.AptPin:    string(sources.AptPinEntry("3006.*")), c.path: string(c.data),
			}).setup(t, Request{})
			if err := os.Chmod(f.host.Path(c.path), c.mode); err != nil {
				t.Fatal(err)
			}
			if found := wantIssues(t, f, (*Setup).CheckRepository, c.want); c.offline {
				applyRepair(t, f, found[0])
				wantIssues(t, f, (*Setup).CheckRepository)
			}
		})
	}
}

const movedEntry = "deb [signed-by=/old.gpg] https://repo.saltproject.io/salt/py3/debian/12/amd64/3006 bookworm main\n"

func TestMovedRepositoryIsReplacedAndPinned(t *testing.T) {
	const debian = "deb http://deb.debian.org/debian stable main\n"
	f := aptMachine("3006.9", map[string]string{"/etc/apt/sources.list": debian + movedEntry,
		"/etc/apt/sources.list.d/salt.list": movedEntry}).setup(t, Request{})
	applyRepair(t, f, wantIssues(t, f, (*Setup).CheckRepository, "error repository: Salt's repository has moved")[0])

	for path, want := range map[string]string{
		"/etc/apt/sources.list": debian, "/etc/apt/sources.list.d/salt.list": "", sources.AptPin: string(sources.AptPinEntry("3006.*")),
		sources.AptSource: string(sources.AptEntry(repo.DefaultURL+"/saltproject-deb", sources.AptKeyring)),
	} {
		if got, _ := f.host.ReadFile(path); string(got) != want {
			t.Errorf("%s holds %q, want %q", path, got, want)
		}
	}
	// The next round of --fix fetches the key.
	wantIssues(t, f, (*Setup).CheckRepository, "The keyring "+sources.AptKeyring+" is missing [fix]")
}

func TestMovingAnUnhostedLineStaysAdvice(t *testing.T) {
	f := aptMachine("3005.1+ds-4", map[string]string{"/etc/apt/sources.list": movedEntry}).setup(t, Request{})
	if found := wantIssues(t, f, (*Setup).CheckRepository, "still asks the old host."); !strings.Contains(found[0].Advice,
		"an upgrade from 3005") {
		t.Errorf("the advice is %q", found[0].Advice)
	}
}

func TestHeldPackagesNeedNoPin(t *testing.T) {
	s := aptMachine("3006.9", map[string]string{"/etc/apt/sources.list": "deb https://mirror.test/saltproject-deb stable main\n"})
	wantIssues(t, s.setup(t, Request{}), (*Setup).CheckRepository, "warning repository: Salt's packages have no pin")
	s.answers["Status-Want}\n salt-*"] = "hold\nhold\n"
	wantIssues(t, s.setup(t, Request{}), (*Setup).CheckRepository)
}
