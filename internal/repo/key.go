package repo

import (
	"bytes"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/armor"
	"github.com/ProtonMail/go-crypto/openpgp/packet"

	"github.com/saltup/saltup/internal/fetch"
	"github.com/saltup/saltup/internal/text"
)

// OpenPGP's packet tags (RFC 9580, section 5).
const (
	tagSecretKey    = 5
	tagPublicKey    = 6
	tagSecretSubkey = 7
)

// Key is one or more OpenPGP public keys.
type Key struct {
	// Fingerprints are those of the primary keys, in upper case.
	Fingerprints []string
	// Binary is for apt's keyring, and Armored for rpm.
	Binary, Armored []byte

	// parts holds each primary key's packets, in the order of Fingerprints.
	parts [][]byte
}

// Key downloads the repository's signing key. The caller decides whether to trust it.
func (r *Repo) Key(ctx context.Context) (Key, error) {
	data, err := r.client.Get(ctx, r.KeyURL(), maxSmall)
	if err != nil {
		return Key{}, err
	}
	if fetch.IsHTML(data) {
		return Key{}, fetch.HTMLError("the signing key " + r.KeyURL())
	}
	key, err := ParseKey(data)
	if err != nil {
		return Key{}, fmt.Errorf("%s: %w; check the repository's URL", text.Safe(r.KeyURL()), err)
	}
	return key, nil
}

// ParseKey reads public keys, armored or binary. It keeps their packets as they
// are: writing a parsed key again can lose signatures that apt needs.
func ParseKey(data []byte) (Key, error) {
	key, err := parseKey(data)
	if err != nil {
		return Key{}, fmt.Errorf("not an OpenPGP public key: %w", err)
	}
	return key, nil
}

func parseKey(data []byte) (Key, error) {
	binary, err := dearmor(data)
	if err != nil {
		return Key{}, err
	}
	var fingerprints []string
	var parts [][]byte
	rest := bytes.NewReader(binary)
	for packets := packet.NewOpaqueReader(rest); rest.Len() > 0; {
		start := len(binary) - rest.Len()
		p, err := packets.Next()
		switch {
		case err != nil:
			return Key{}, err
		case p.Tag == tagSecretKey || p.Tag == tagSecretSubkey:
			return Key{}, errors.New("it holds a private key")
		case p.Tag == tagPublicKey:
			parsed, err := p.Parse()
			public, ok := parsed.(*packet.PublicKey)
			if err != nil || !ok {
				return Key{}, errors.New("its kind of key is unknown")
			}
			fingerprints, parts = append(fingerprints, fmt.Sprintf("%X", public.Fingerprint)), append(parts, nil)
		case len(parts) == 0:
			return Key{}, errors.New("it starts with other data")
		}
		parts[len(parts)-1] = append(parts[len(parts)-1], binary[start:len(binary)-rest.Len()]...)
	}
	if len(parts) == 0 {
		return Key{}, errors.New("it is empty")
	}
	return newKey(fingerprints, parts)
}

const armorStart = "-----BEGIN PGP "

// IsArmored reports whether a key file is text, and not binary.
func IsArmored(data []byte) bool { return bytes.Contains(data, []byte(armorStart)) }

// dearmor joins the content of every armored block. Binary data stays as it is.
func dearmor(data []byte) ([]byte, error) {
	blocks := strings.Split(text.Decode(data), armorStart)[1:]
	if len(blocks) == 0 {
		return data, nil
	}
	var binary []byte
	for _, armored := range blocks {
		block, err := armor.Decode(strings.NewReader(armorStart + armored))
		if err != nil {
			return nil, err
		}
		content, err := io.ReadAll(block.Body)
		if err != nil {
			return nil, err
		}
		binary = append(binary, content...)
	}
	return binary, nil
}

func newKey(fingerprints []string, parts [][]byte) (Key, error) {
	key := Key{Fingerprints: fingerprints, Binary: slices.Concat(parts...), parts: parts}
	var armored bytes.Buffer
	w, err := armor.Encode(&armored, openpgp.PublicKeyType, nil)
	if err != nil {
		return Key{}, err
	}
	_, err = w.Write(key.Binary)
	err = errors.Join(err, w.Close())
	key.Armored = append(armored.Bytes(), '\n')
	return key, err
}

// ParseFingerprint reads a whole fingerprint as gpg shows it, spaces and all. A
// short key ID is refused, because anyone can make a key that has it.
func ParseFingerprint(s string) (string, error) {
	digits := strings.TrimPrefix(strings.ToUpper(strings.Join(strings.Fields(strings.ReplaceAll(s, ":", " ")), "")), "0X")
	if raw, err := hex.DecodeString(digits); err != nil || (len(raw) != 20 && len(raw) != 32) {
		return "", fmt.Errorf("%q is not a key's whole fingerprint, which is 40 hexadecimal digits (`gpg --show-keys FILE` shows it)", s)
	}
	return digits, nil
}

// Only returns the key with this fingerprint and drops the others, which a
// package manager would otherwise trust just as much.
func (k Key) Only(fingerprint string) (Key, error) {
	want, err := ParseFingerprint(fingerprint)
	if err != nil {
		return Key{}, err
	}
	i := slices.Index(k.Fingerprints, want)
	if i < 0 {
		return Key{}, fmt.Errorf("the repository's signing key has the wrong fingerprint: expected %s, got %s; "+
			"if its owner confirms the new key, pass it with Request.KeyFingerprint", want, text.List(k.Fingerprints, "and"))
	}
	return newKey(k.Fingerprints[i:i+1], k.parts[i:i+1])
}
