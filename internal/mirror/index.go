package mirror

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/saltup/saltup/internal/fetch"
	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/repo"
	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/text"
)

const (
	// maxIndexTop limits InRelease and repomd.xml. maxPackageList limits a list of packages, packed or unpacked.
	maxIndexTop    = 8 << 20
	maxPackageList = 256 << 20
)

// packageIndex is apt's or dnf's index of Salt's repository. The mirror copies it byte for byte, so that Salt's
// signature on it stays valid. It therefore lists every release, also those that the mirror does not hold.
type packageIndex struct {
	kind repo.Kind
	// dir is the folder that holds all of the index, and nothing else.
	dir string
	// top is the file that lists the others, with its signature.
	top []page
	// parts are the files that top lists. A part in optional may be absent from the repository.
	parts    []repo.File
	optional map[repo.File]bool
	// loaded holds the parts that were read for the planning.
	loaded   map[repo.File][]byte
	packages []listedPackage
}

// listedPackage is a deb or an rpm in an index.
type listedPackage struct {
	name, version string
	// arch is amd64 or arm64, or empty for a package that fits every CPU.
	arch string
	file repo.File
}

func newPackageIndex(kind repo.Kind, dir string) *packageIndex {
	return &packageIndex{kind: kind, dir: dir, optional: map[repo.File]bool{}, loaded: map[repo.File][]byte{}}
}

// basePackages names the package that holds Salt's code and its Python.
var basePackages = map[repo.Kind]string{repo.Deb: "salt-common", repo.RPM: "salt"}

// isWanted leaves out what is not Salt, and Salt's debugging symbols, which no role needs.
func (p listedPackage) isWanted() bool {
	isSymbols := strings.Contains(p.name, "-dbg") || strings.Contains(p.name, "-debug")
	return p.name == "salt" || (strings.HasPrefix(p.name, "salt-") && !isSymbols)
}

// builds returns the releases that the index has for a CPU. Development builds are not releases.
func (x *packageIndex) builds(arch string) []repo.Build {
	var builds []repo.Build
	fitting := slices.DeleteFunc(slices.Clone(x.packages), func(p listedPackage) bool {
		return !p.isWanted() || (p.arch != arch && p.arch != "")
	})
	for _, base := range fitting {
		release := salt.LooseVersion(base.version)
		if base.name != basePackages[x.kind] || release.IsZero() || salt.IsDevelopmentBuild(base.version) {
			continue
		}
		build := repo.Build{Version: release.String(), Kind: x.kind, Arch: arch, PackageVersion: base.version}
		build.Files = []repo.File{base.file}
		for _, p := range fitting {
			if p.version == base.version {
				build.Files = appendNew(build.Files, p.file)
			}
		}
		builds = append(builds, build)
	}
	return builds
}

// getTop downloads the top file of an index, or its signature.
func (j *Job) getTop(ctx context.Context, path string) (page, error) {
	content, err := j.client.Get(ctx, j.source.FileURL(path), maxIndexTop)
	// IsHTML takes any XML for a web page, and so it does repomd.xml.
	if err == nil && fetch.IsHTML(content) && !bytes.Contains(content, []byte("<repomd")) {
		err = fetch.HTMLError(path)
	}
	return page{path, content}, err
}

// readList returns a list of packages, checked and unpacked. It takes the mirror's copy when that is current.
func (j *Job) readList(ctx context.Context, x *packageIndex, part repo.File) ([]byte, error) {
	content, err := os.ReadFile(j.folder.name(part.Path))
	if err != nil || !j.folder.holds(part) {
		if content, err = j.client.Get(ctx, j.source.FileURL(part.Path), maxPackageList); err != nil {
			return nil, err
		}
		if err := checkContent(bytes.NewReader(content), part); err != nil {
			return nil, err
		}
	}
	x.loaded[part] = content
	delete(x.optional, part)
	var list []byte
	err = decompress(bytes.NewReader(content), func(plain io.Reader) (err error) {
		if list, err = io.ReadAll(io.LimitReader(plain, maxPackageList+1)); len(list) > maxPackageList {
			return fmt.Errorf("it is larger than the limit of %s", fetch.Bytes(maxPackageList))
		}
		return err
	})
	if err != nil {
		return nil, j.refuseIndex(part.Path, err)
	}
	return list, nil
}

func (j *Job) refuseIndex(path string, why error) error {
	return fmt.Errorf("refusing %s: %w", text.WithoutCredentials(j.source.FileURL(path)), why)
}

// hasIndex reports whether the mirror's copy of an index is current and whole.
func (j *Job) hasIndex(x *packageIndex) bool {
	return j.folder.shows(x.top...) && !slices.ContainsFunc(x.parts, func(part repo.File) bool {
		return !j.folder.holds(part) && (!x.optional[part] || j.folder.exists(part.Path))
	})
}

// copyIndex assembles the index out of sight, and then puts all of it in place at once.
func (j *Job) copyIndex(ctx context.Context, x *packageIndex, report *reporter) error {
	staged := j.folder.name(path.Join(partialPath, string(x.kind)))
	stagedName := func(path string) string { return staged + strings.TrimPrefix(path, x.dir) }
	if err := host.RemoveAll(staged); err != nil {
		return err
	}
	for _, part := range x.parts {
		if err := j.stagePart(ctx, x, part, stagedName(part.Path), report); err != nil {
			return err
		}
	}
	for _, p := range x.top {
		if err := writeFile(stagedName(p.path), p.content); err != nil {
			return err
		}
	}
	return j.folder.replaceTree(staged, x.dir)
}

func (j *Job) stagePart(ctx context.Context, x *packageIndex, part repo.File, name string, report *reporter) error {
	if content, loaded := x.loaded[part]; loaded {
		return writeFile(name, content)
	}
	if j.folder.holds(part) {
		if err := os.MkdirAll(path.Dir(name), 0o755); err != nil {
			return err
		}
		return host.Clone(j.folder.name(part.Path), name)
	}
	downloaded, err := j.download(ctx, j.source.FileURL(part.Path), part, report)
	switch {
	case x.optional[part] && isAbsent(err):
		return nil
	case err != nil:
		return err
	}
	return move(downloaded, name)
}

// isAbsent reports whether a server does not have a file. Object stores say so with 403.
func isAbsent(err error) bool {
	return fetch.CauseOf(err) == fetch.NotFound || fetch.CauseOf(err) == fetch.Unauthorized
}
