package mirror

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/saltup/saltup/internal/fetch"
	"github.com/saltup/saltup/internal/repo"
	"github.com/saltup/saltup/internal/text"
)

// aptSuite is the one suite of Salt's repository. It serves every distribution and every line.
const aptSuite = repo.DebsPath + "/dists/stable"

// readAptIndex follows apt's chain of trust: the key signs the Release file, which has the digests of the lists of
// packages, which have the digests of the debs.
func (j *Job) readAptIndex(ctx context.Context) (*packageIndex, error) {
	x := newPackageIndex(repo.Deb, aptSuite)
	signed, err := j.readRelease(ctx, x)
	if err != nil {
		return nil, err
	}
	release := append(parseStanzas(signed), nil)[0]
	if until := release["valid-until"]; until != "" {
		j.warn("apt refuses this copy of Salt's index after %s. Run the same command again before then.", until)
	}
	algorithm := strongestDigest(release)
	for _, line := range text.Lines(release[algorithm]) {
		if fields := strings.Fields(line); len(fields) == 3 {
			part := listedFile(aptSuite+"/"+fields[2], fields[1], algorithm, fields[0])
			if err := checkListing(part, aptSuite); err != nil {
				return nil, j.refuseIndex(x.top[0].path, err)
			}
			// A Release file lists each index uncompressed too, whether or not the server has that form. It may also
			// list an earlier copy of itself, which no server has.
			if !slices.Contains([]string{"Release", "Release.gpg", "InRelease"}, fields[2]) {
				x.parts, x.optional[part] = append(x.parts, part), true
			}
		}
	}
	if len(x.parts) == 0 {
		return nil, j.refuseIndex(x.top[0].path, errors.New("it lists no file with a SHA-256 or SHA-512 digest"))
	}
	for _, arch := range []string{"amd64", "arm64", "all"} {
		if err := j.readPackages(ctx, x, aptSuite+"/main/binary-"+arch+"/Packages"); err != nil {
			return nil, err
		}
	}
	return x, nil
}

// readRelease returns the text of the Release file, once its signature has been checked.
func (j *Job) readRelease(ctx context.Context, x *packageIndex) ([]byte, error) {
	top, err := j.getTop(ctx, aptSuite+"/InRelease")
	x.top = []page{top}
	if fetch.CauseOf(err) == fetch.NotFound {
		// The older form keeps the signature in a file of its own.
		if release, releaseErr := j.getTop(ctx, aptSuite+"/Release"); releaseErr == nil {
			var signature page
			if signature, err = j.getTop(ctx, aptSuite+"/Release.gpg"); isAbsent(err) {
				err = j.refuseIndex(release.path, errors.New("it is not signed"))
			}
			x.top = []page{release, signature}
		}
	}
	if err != nil {
		return nil, err
	}
	key, err := j.signingKey(ctx)
	if err != nil {
		return nil, err
	}
	signed := x.top[0].content
	if len(x.top) == 1 {
		signed, err = key.VerifyInline(signed)
	} else {
		err = key.VerifyDetached(signed, x.top[1].content)
	}
	if err != nil {
		return nil, j.refuseIndex(x.top[0].path, err)
	}
	return signed, nil
}

// readPackages reads one CPU's list of packages, in the first of its forms that the server has.
func (j *Job) readPackages(ctx context.Context, x *packageIndex, list string) error {
	var missing error
	for _, form := range []string{".gz", ".xz", ".bz2", ".zst", ""} {
		at := slices.IndexFunc(x.parts, func(part repo.File) bool { return part.Path == list+form })
		if at < 0 {
			continue
		}
		content, err := j.readList(ctx, x, x.parts[at])
		if isAbsent(err) {
			missing = cmp.Or(missing, err)
			continue
		} else if err != nil {
			return err
		}
		packages, err := parsePackages(content)
		if err != nil {
			return j.refuseIndex(list+form, err)
		}
		x.packages = append(x.packages, packages...)
		return nil
	}
	if arch := strings.TrimPrefix(path.Base(path.Dir(list)), "binary-"); slices.Contains(j.req.Arches, arch) {
		return missing
	}
	return nil
}

func parsePackages(list []byte) ([]listedPackage, error) {
	var packages []listedPackage
	for _, stanza := range parseStanzas(list) {
		algorithm := strongestDigest(stanza)
		p := listedPackage{name: stanza["package"], version: stanza["version"], arch: stanza["architecture"]}
		p.file = listedFile(repo.DebsPath+"/"+strings.TrimPrefix(stanza["filename"], "./"), stanza["size"], algorithm, stanza[algorithm])
		if p.arch == "all" {
			p.arch = ""
		}
		if !p.isWanted() {
			continue
		}
		if err := checkListing(p.file, repo.DebsPath); err != nil {
			return nil, fmt.Errorf("in the entry of %s, %w", text.Safe(p.name), err)
		}
		packages = append(packages, p)
	}
	return packages, nil
}

// strongestDigest names the field to take digests from. Like apt, it trusts nothing weaker than SHA-256.
func strongestDigest(stanza map[string]string) string {
	if stanza["sha256"] == "" {
		return "sha512"
	}
	return "sha256"
}

func listedFile(path, size, algorithm, sum string) repo.File {
	bytes, _ := strconv.ParseInt(size, 10, 64)
	return repo.File{Path: path, Size: max(bytes, 0), Digest: algorithm + ":" + strings.ToLower(strings.TrimSpace(sum))}
}

// parseStanzas reads Debian's control format. The names of the fields are in lower case.
func parseStanzas(data []byte) []map[string]string {
	var stanzas []map[string]string
	for block := range strings.SplitSeq(text.Decode(data), "\n\n") {
		lines, name := map[string][]string{}, ""
		for line := range strings.Lines(block) {
			if key, value, ok := strings.Cut(line, ":"); ok && line[0] != ' ' && line[0] != '\t' {
				name, line = strings.ToLower(key), value
			}
			lines[name] = append(lines[name], line)
		}
		fields := map[string]string{}
		for name, value := range lines {
			fields[name] = strings.TrimSpace(strings.Join(value, ""))
		}
		if len(fields) > 0 {
			stanzas = append(stanzas, fields)
		}
	}
	return stanzas
}
