package saltcheck

import (
	"crypto/ed25519"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/saltup/saltup/internal/masterping/mastertest"
)

func TestKeyFilesAreJudgedAsSaltReadsThem(t *testing.T) {
	private, public := mastertest.KeyPair(t)
	der, _ := x509.MarshalPKCS8PrivateKey(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)))
	lines := strings.Split(private, "\n")
	for contents, want := range map[string]keyDefect{
		private: "",
		"\ufeff" + strings.ReplaceAll(private, "\n", " \r\n"): "",
		strings.TrimSpace(private):                            "",
		"\x00\x00\x00":                                        keyEmpty,
		private[:len(private)/2]:                              keyCut,
		strings.Join(slices.Delete(lines, 5, 6), "\n"):        keyCorrupt,
		"None\n": keyNotPEM,
		public:   keyIsPublic,
		strings.Replace(private, "\n", "\nProc-Type: 4,ENCRYPTED\n", 1):         keyEncrypted,
		strings.ReplaceAll(private, "RSA P", "OPENSSH P"):                       keyOfOpenSSH,
		string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der})): keyNotRSA,
	} {
		if key, got := parseKey(contents, true); got != want || (key == nil) != (want != "") {
			t.Errorf("%.60q: got %q, want %q", contents, got, want)
		}
	}
}

func TestKeyFaults(t *testing.T) {
	private, public := mastertest.KeyPair(t)
	_, stranger := mastertest.KeyPair(t)
	locked := strings.ReplaceAll(private, "RSA P", "ENCRYPTED P")
	sound := map[string]string{
		"pki/minion/minion.pem": private, "pki/minion/minion.pub": public, "pki/minion/minion_master.pub": public,
		"pki/master/master.pem": private, "pki/master/master.pub": public, "pki/master/minions/web1": public,
	}
	for name, c := range map[string]struct {
		changes map[string]string
		want    string
	}{
		"sound": {},
		"cut": {map[string]string{"pki/minion/minion.pem": private[:900]},
			"error configuration: salt-minion cannot use its key /etc/salt/pki/minion/minion.pem: the file is cut short."},
		"masterless": {changes: map[string]string{"pki/minion/minion.pem": "", "minion": "file_client: local"}},
		"no pair":    {map[string]string{"pki/master/master.pub": stranger}, "master.pub are not a pair"},
		"the wrong half": {map[string]string{"pki/minion/minion_master.pub": private},
			"minion_master.pub: the file holds a private key"},
		"a passphrase":         {map[string]string{"pki/master/master.pem": locked}, "is encrypted"},
		"a passphrase, given":  {changes: map[string]string{"pki/master/master.pem": locked, "master": "key_pass: sdb://vault/key"}},
		"keys in a database":   {changes: map[string]string{"pki/master/master.pem": "", "master": "keys.cache_driver: postgres"}},
		"an accepted key, cut": {map[string]string{"pki/master/minions/web1": public[:90]}, "The master turns web1 away"},
		"two machines, one id": {map[string]string{"pki/master/minions_denied/web1": stranger},
			"warning master-connection: A machine has tried"},
		"no stored signature": {map[string]string{"master": "master_sign_pubkey: True\nmaster_use_pubkey_signature: True"},
			"line 2: master_use_pubkey_signature is on"},
	} {
		t.Run(name, func(t *testing.T) {
			s := fakeMachine{
				files:   map[string]string{},
				answers: map[string]string{"show salt-minion": unitRunning, "show salt-master": unitRunning},
			}
			files := maps.Clone(sound)
			maps.Copy(files, c.changes)
			for path, contents := range files {
				s.files["/etc/salt/"+path] = contents
			}
			issues := wantIssues(t, s.setup(t, Request{}), (*Setup).CheckKeys, slices.DeleteFunc([]string{c.want}, isEmpty)...)
			if len(issues) > 0 && strings.Contains(fmt.Sprint(issues[0].Finding), private[100:120]) {
				t.Errorf("the finding quotes the key: %+v", issues[0].Finding)
			}
		})
	}
}

func TestAMissingPublicKeyIsWrittenAgain(t *testing.T) {
	private, public := mastertest.KeyPair(t)
	setup := runningMinion{files: map[string]string{"/etc/salt/pki/minion/minion.pem": private}}.setup(t)
	applyRepair(t, setup, wantIssues(t, setup, (*Setup).CheckKeys, "minion.pub, which is missing [fix]")[0])
	if got := setup.host.ReadText("/etc/salt/pki/minion/minion.pub"); got != public {
		t.Errorf("got %q, want %q", got, public)
	}
}

func TestADaemonIsNotStartedWhileItsKeyIsDamaged(t *testing.T) {
	private, public := mastertest.KeyPair(t)
	for key, want := range map[string]string{"": "bad RSA private key.", private: "bad RSA private key [fix]"} {
		s := fakeMachine{
			files: map[string]string{"/etc/salt/pki/minion/minion.pem": key, "/etc/salt/pki/minion/minion.pub": public},
			answers: map[string]string{
				"show salt-minion": "LoadState=loaded\nActiveState=failed\n",
				"journalctl":       journalOf("salt.exceptions.InvalidKeyError: Encountered bad RSA private key"),
			},
		}
		wantIssues(t, s.setup(t, Request{}), (*Setup).CheckServices, want)
	}
}
