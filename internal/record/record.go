// Package record describes what an installer noted about the files that it put on a machine. pip, conda and the
// system's package managers each keep such a record in a format of their own, and all are read into these types.
package record

import (
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/hex"
	"hash"
	"io"
	"strings"
	"time"

	"github.com/saltup/saltup/internal/host"
)

// UnknownSize is the Size of a file whose record gives none.
const UnknownSize = -1

// File is the record of one regular file.
type File struct {
	Path string
	Size int64
	// Digest is in hexadecimal, and its length tells the algorithm. It is empty when the record gives none.
	Digest string
}

// Set is the record of all that one package installed.
type Set struct {
	// Package is the name of the system's package. It is empty for the record of any other installer.
	Package string
	// Written is a time after which the installer changed none of the files.
	Written time.Time
	Files   []File
}

// hashes has each algorithm under the length of its digest. dpkg's MD5 shows accidents, not forgery.
var hashes = map[int]func() hash.Hash{32: md5.New, 40: sha1.New, 64: sha256.New, 96: sha512.New384, 128: sha512.New}

// HasDigest reports whether the record can tell the file's content from any other.
func (f File) HasDigest() bool { return hashes[len(f.Digest)] != nil }

// Matches reports whether the file at a path, which need not be the recorded one, has the recorded content.
func (f File) Matches(h *host.Host, path string) bool {
	if info, err := h.Stat(path); err != nil || !info.Mode().IsRegular() || !f.HasDigest() {
		return false
	}
	file, err := h.Open(path)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	return f.describes(file)
}

// IsEmpty reports whether the record is that of an empty file.
func (f File) IsEmpty() bool {
	return f.Size == 0 || (f.HasDigest() && f.describes(strings.NewReader("")))
}

func (f File) describes(content io.Reader) bool {
	sum := hashes[len(f.Digest)]()
	_, err := io.Copy(sum, content)
	return err == nil && strings.EqualFold(hex.EncodeToString(sum.Sum(nil)), f.Digest)
}
