package fetch

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/saltup/saltup/internal/text"
)

// MaxDigestFile limits a file of digests, in bytes.
const MaxDigestFile = 1 << 20

// ParseDigest reads a SHA-256 digest as people paste it, and returns it in lower case.
func ParseDigest(s string) (string, error) {
	digest := strings.TrimPrefix(strings.ToLower(strings.TrimSpace(s)), "sha256:")
	if sum, err := hex.DecodeString(digest); err != nil || len(sum) != 32 {
		return "", fmt.Errorf("%q is not a SHA-256 digest, which is 64 hexadecimal digits", s)
	}
	return digest, nil
}

// DigestFor finds the digest of the file called name in a .sha256 file. A lone
// digest counts whatever name stands beside it, since downloads get renamed.
// Among several, the name must choose exactly one. The error's text continues a
// sentence that starts with the name of the .sha256 file.
func DigestFor(data []byte, name string) (string, error) {
	if len(data) > MaxDigestFile {
		return "", fmt.Errorf("is larger than the limit of %s", Bytes(MaxDigestFile))
	}
	if IsHTML(data) {
		return "", errors.New("is a web page")
	}
	var all, named []string
	for _, entry := range listedDigests(data) {
		if all = append(all, entry.digest); entry.isFor(name) {
			named = append(named, entry.digest)
		}
	}
	all, named = slices.Compact(slices.Sorted(slices.Values(all))), slices.Compact(slices.Sorted(slices.Values(named)))
	switch {
	case len(all) == 0:
		return "", errors.New("holds no whole SHA-256 digest, which is 64 hexadecimal digits")
	case len(all) == 1:
		return all[0], nil
	case len(named) == 0:
		return "", fmt.Errorf("holds %d digests, and none of them is for %s", len(all), name)
	case len(named) > 1:
		return "", fmt.Errorf("holds %d different digests for %s", len(named), name)
	}
	return named[0], nil
}

// listedDigest is one entry of a .sha256 file. The path may be empty.
type listedDigest struct{ digest, path string }

// isFor compares the last part of the path, which may be from Windows. PowerShell
// cuts a path that is too long for its table, and marks the cut with dots.
func (l listedDigest) isFor(name string) bool {
	base := strings.ToLower(l.path[strings.LastIndexAny(l.path, `/\`)+1:])
	start := strings.TrimSuffix(strings.TrimSuffix(base, "..."), "…")
	return strings.EqualFold(base, name) || (start != base && start != "" && strings.HasPrefix(strings.ToLower(name), start))
}

const (
	// Older versions of certutil put a space between the bytes.
	digestPattern = `(?P<digest>(?:[0-9a-f]{2} ?){31}[0-9a-f]{2})`
	pathPattern   = `(?P<path>.*?)`
)

// digestForms are the ways in which programs write an entry. Those that name an
// algorithm are matched only for SHA-256, since others have 64 digits too.
var digestForms = []*regexp.Regexp{
	// PowerShell's Format-List, which wraps a long path onto indented lines.
	digestForm(`(?:Algorithm *: *SHA256 *\n|\A\s*|\n\n)Hash *: *` + digestPattern + `(?: *\nPath *: *(?P<path>.*(?:\n +\S.*)*))?`),
	// certutil -hashfile. Its heading is translated, but always ends in the path and a colon.
	digestForm(`SHA256[ -]hash \S+ (?:file )?` + pathPattern + `: *\n` + digestPattern),
	// sha256sum --tag, the sha256 of the BSDs, and openssl dgst.
	digestForm(`\\?(?:SHA2?-?256 ?\(` + pathPattern + `\)|\(stdin\)) ?= ?` + digestPattern),
	// The table of PowerShell's Get-FileHash, and its CSV.
	digestForm(`"?SHA256[ \t",]+` + digestPattern + `(?:[ \t",]+` + pathPattern + `)?"?`),
	// sha256sum, shasum, sha256 -r, and a digest alone.
	digestForm(`(?:\\|sha256[:=] ?)?` + digestPattern + `(?:[ \t]+\*?` + pathPattern + `)?`),
	// The path first, as some build tools write it.
	digestForm(`(?P<path>[^\s#()]+[./][^\s():]+):?[ \t]+` + digestPattern),
}

func digestForm(pattern string) *regexp.Regexp {
	return regexp.MustCompile(`(?im)^[ \t]*` + pattern + `[ \t]*$`)
}

var wrappedLine = regexp.MustCompile(` *\n +`)

func listedDigests(data []byte) []listedDigest {
	if utf8.Valid(data) {
		// Without its byte order mark, UTF-16 reads as ASCII with a zero beside each character.
		data = bytes.ReplaceAll(data, []byte{0}, nil)
	}
	// Files that were joined have a mark each.
	rest := strings.ReplaceAll(text.Decode(data), "\ufeff", "")
	var entries []listedDigest
	for _, form := range digestForms {
		for _, m := range form.FindAllStringSubmatch(rest, -1) {
			entries = append(entries, listedDigest{
				digest: strings.ToLower(strings.ReplaceAll(m[form.SubexpIndex("digest")], " ", "")),
				path:   strings.TrimSpace(wrappedLine.ReplaceAllString(m[form.SubexpIndex("path")], "")),
			})
		}
		rest = form.ReplaceAllString(rest, "")
	}
	return entries
}
