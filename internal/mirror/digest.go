package mirror

import (
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"fmt"
	"hash"
	"io"
	"os"
	"strings"

	"github.com/saltup/saltup/internal/fetch"
	"github.com/saltup/saltup/internal/repo"
	"github.com/saltup/saltup/internal/text"
)

// algorithms holds those that repositories publish digests in. Artifactory's rpm indexes use SHA-1, and some package
// indexes still use MD5. Such a digest shows damage, and the rpms' own signatures show forgery.
var algorithms = map[string]func() hash.Hash{
	"md5": md5.New, "sha1": sha1.New, "sha224": sha256.New224, "sha256": sha256.New, "sha384": sha512.New384, "sha512": sha512.New,
}

// digestOf returns the digest of content as "ALGORITHM:HEX", and its size.
func digestOf(content io.Reader, algorithm string) (string, int64, error) {
	newHash, known := algorithms[algorithm]
	if !known {
		return "", 0, fmt.Errorf("%q is not an algorithm for digests that saltup knows", algorithm)
	}
	h := newHash()
	size, err := io.Copy(h, content)
	return fmt.Sprintf("%s:%x", algorithm, h.Sum(nil)), size, err
}

func digestOfFile(name, algorithm string) (string, int64, error) {
	file, err := os.Open(name)
	if err != nil {
		return "", 0, err
	}
	defer file.Close()
	return digestOf(file, algorithm)
}

// checkContent fails unless content has the digest that is expected of a file.
func checkContent(content io.Reader, file repo.File) error {
	algorithm, want, _ := strings.Cut(file.Digest, ":")
	got, _, err := digestOf(content, algorithm)
	if err != nil || got == file.Digest {
		return err
	}
	return &fetch.Error{
		Cause: fetch.WrongDigest,
		Message: fmt.Sprintf("%s has the wrong %s digest (checksum mismatch): expected %s, got %s",
			file.Path, algorithm, want, strings.TrimPrefix(got, algorithm+":")),
		Advice: "it is damaged, has been changed, or the repository is being updated, so run the same command again later",
	}
}

// checkFile is checkContent for the file of this machine with the given name.
func checkFile(name string, file repo.File) error {
	content, err := os.Open(name)
	if err != nil {
		return err
	}
	defer content.Close()
	return checkContent(content, file)
}

// checkListing refuses a file of an index that has no usable digest, or whose path would leave the folder dir.
func checkListing(file repo.File, dir string) error {
	algorithm, sum, _ := strings.Cut(file.Digest, ":")
	if algorithms[algorithm] == nil || sum == "" {
		return fmt.Errorf("it gives no usable digest for %s", text.Safe(file.Path))
	}
	if !isPlainPath(file.Path) || !strings.HasPrefix(file.Path, dir+"/") {
		return fmt.Errorf("it lists the path %q, which is not a plain path inside %s", file.Path, dir)
	}
	return nil
}

// isPlainPath reports whether a path stays inside the mirror and outside its hidden folders.
func isPlainPath(path string) bool {
	for part := range strings.SplitSeq(path, "/") {
		if part == "" || part[0] == '.' || part != text.Safe(part) {
			return false
		}
	}
	return true
}
