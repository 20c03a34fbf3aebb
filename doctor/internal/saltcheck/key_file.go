package saltcheck

import (
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"io/fs"
	"regexp"
	"strings"

	"github.com/saltup/saltup/internal/host"
)

// keyDefect says what is wrong with a key file, as the end of a sentence about it. It never quotes the file.
type keyDefect string

const (
	keyEmpty     keyDefect = "is empty"
	keyCut       keyDefect = "is cut short"
	keyCorrupt   keyDefect = "is damaged"
	keyNotPEM    keyDefect = "holds no key in the PEM format"
	keyNotRSA    keyDefect = "holds a key that is not RSA"
	keyOfOpenSSH keyDefect = "holds a key in the format of OpenSSH"
	keyEncrypted keyDefect = "is encrypted with a passphrase"
	keyIsPublic  keyDefect = "holds a public key, where the private one belongs"
	keyIsPrivate keyDefect = "holds a private key, where the public one belongs"
)

// keyFile is what a key file holds. If it could be read, it has either a defect or a key.
type keyFile struct {
	path   string
	err    error
	defect keyDefect
	// public is the key in the file, or the public half of it. The private half is not kept.
	public *rsa.PublicKey
}

func (k keyFile) missing() bool { return errors.Is(k.err, fs.ErrNotExist) }

// differsFrom reports whether two files hold sound keys that do not belong together.
func (k keyFile) differsFrom(other keyFile) bool {
	return k.public != nil && other.public != nil && !k.public.Equal(other.public)
}

// readKey reads a private key if the name ends in .pem, and otherwise a public one.
func readKey(h *host.Host, path string) keyFile {
	return readKeyAs(h, path, strings.HasSuffix(path, ".pem"))
}

func readKeyAs(h *host.Host, path string, private bool) keyFile {
	key := keyFile{path: path}
	if info, err := h.Stat(path); err == nil && !info.Mode().IsRegular() {
		key.defect = keyNotPEM
		return key
	}
	var data []byte
	if data, key.err = h.ReadStart(path, 64<<10); key.err == nil {
		key.public, key.defect = parseKey(string(data), private)
	}
	return key
}

// pemBegin is more lenient than package pem, as Salt's libraries are about blanks and a byte order mark.
var pemBegin = regexp.MustCompile(`-----BEGIN ([A-Z0-9 ]*KEY)-----`)

func parseKey(contents string, private bool) (*rsa.PublicKey, keyDefect) {
	begin := pemBegin.FindStringSubmatchIndex(contents)
	switch {
	case strings.Trim(contents, " \t\r\n\x00") == "":
		return nil, keyEmpty
	case begin == nil:
		return nil, keyNotPEM
	}
	label := contents[begin[2]:begin[3]]
	body, _, whole := strings.Cut(contents[begin[1]:], "-----END "+label+"-----")
	switch isPrivate := strings.Contains(label, "PRIVATE"); {
	case !whole:
		return nil, keyCut
	case private && !isPrivate:
		return nil, keyIsPublic
	case !private && isPrivate:
		return nil, keyIsPrivate
	case strings.Contains(label, "ENCRYPTED") || strings.Contains(body, "Proc-Type: 4,ENCRYPTED"):
		return nil, keyEncrypted
	case strings.HasPrefix(label, "OPENSSH"):
		return nil, keyOfOpenSSH
	case strings.HasPrefix(label, "EC ") || strings.HasPrefix(label, "DSA "):
		return nil, keyNotRSA
	}
	der, _ := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(body), ""))
	switch key := parseDER(der, private).(type) {
	case nil:
		return nil, keyCorrupt
	case *rsa.PrivateKey:
		return &rsa.PublicKey{N: key.N, E: key.E}, ""
	case *rsa.PublicKey:
		return key, ""
	}
	return nil, keyNotRSA
}

// parseDER tries both encodings of a key, whatever its label says. It returns nil if neither fits.
func parseDER(der []byte, private bool) any {
	if private {
		if key, err := x509.ParsePKCS1PrivateKey(der); err == nil {
			return key
		}
		if key, err := x509.ParsePKCS8PrivateKey(der); err == nil {
			return key
		}
		return nil
	}
	if key, err := x509.ParsePKIXPublicKey(der); err == nil {
		return key
	}
	if key, err := x509.ParsePKCS1PublicKey(der); err == nil {
		return key
	}
	return nil
}
