package repo

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/packet"
)

func makeKey(t testing.TB) (fingerprint string, public, private []byte) {
	entity, err := openpgp.NewEntity("Test", "", "test@example.org", &packet.Config{Algorithm: packet.PubKeyAlgoEdDSA})
	var open, secret bytes.Buffer
	if err != nil || entity.Serialize(&open) != nil || entity.SerializePrivate(&secret, nil) != nil {
		t.Fatal("cannot make a key", err)
	}
	return fmt.Sprintf("%X", entity.PrimaryKey.Fingerprint), open.Bytes(), secret.Bytes()
}

func mustParse(t testing.TB, data []byte) Key {
	t.Helper()
	key, err := ParseKey(data)
	if err != nil {
		t.Fatal(err)
	}
	return key
}

func TestKeyInEveryForm(t *testing.T) {
	fingerprint, public, _ := makeKey(t)
	armored := string(mustParse(t, public).Armored)
	windows := "\ufeff" + strings.ReplaceAll(armored, "\n", "\r\n")
	for _, form := range []string{string(public), armored, windows, "Our key:\n\n" + armored + "\n\n"} {
		key, err := mirror(t, pages{"/api/security/keypair/SaltProjectKey/public": form}).Key(t.Context())
		if err != nil || !bytes.Equal(key.Binary, public) || !slices.Equal(key.Fingerprints, []string{fingerprint}) {
			t.Errorf("%.40q: got %v, %v", form, key.Fingerprints, err)
		}
	}
}

func TestOnlyDropsTheOtherKeys(t *testing.T) {
	stranger, first, _ := makeKey(t)
	fingerprint, second, _ := makeKey(t)
	for _, both := range [][]byte{slices.Concat(first, second), slices.Concat(mustParse(t, first).Armored, mustParse(t, second).Armored)} {
		key, err := mustParse(t, both).Only("0x" + strings.ToLower(fingerprint[:20]+"  "+fingerprint[20:]))
		if err != nil || !bytes.Equal(key.Binary, second) || !bytes.Equal(mustParse(t, key.Armored).Binary, second) {
			t.Errorf("got %v, %v", key.Fingerprints, err)
		}
	}
	mismatch := "expected " + fingerprint + ", got " + stranger
	if _, err := mustParse(t, first).Only(fingerprint); err == nil || !strings.Contains(err.Error(), mismatch) {
		t.Error(err)
	}
	if _, err := mustParse(t, first).Only(stranger[24:]); err == nil || !strings.Contains(err.Error(), "whole fingerprint") {
		t.Errorf("a key ID: %v", err)
	}
}

func TestWhatIsNotAKey(t *testing.T) {
	_, public, private := makeKey(t)
	for page, word := range map[string]string{
		"<html>Sign in</html>":          "HTML page in place of the signing key",
		"":                              "empty",
		"no such key":                   "not an OpenPGP public key",
		string(public[:len(public)-10]): "not an OpenPGP public key",
		string(private):                 "private key",
	} {
		_, err := mirror(t, pages{"/api/security/keypair/SaltProjectKey/public": page}).Key(t.Context())
		if err == nil || !strings.Contains(err.Error(), word) {
			t.Errorf("want %q, got %v", word, err)
		}
	}
}

func FuzzKey(f *testing.F) {
	_, public, _ := makeKey(f)
	f.Add(public)
	f.Add(mustParse(f, public).Armored)
	f.Fuzz(func(t *testing.T, data []byte) {
		key, err := ParseKey(data)
		if err != nil {
			return
		}
		only, err := key.Only(key.Fingerprints[0])
		if err != nil || !slices.Equal(mustParse(t, only.Armored).Fingerprints, key.Fingerprints[:1]) {
			t.Fatalf("got %v of %v, %v", only.Fingerprints, key.Fingerprints, err)
		}
	})
}
