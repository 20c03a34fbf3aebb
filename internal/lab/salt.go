package lab

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/saltup/saltup/internal/salt"
)

// RealSaltVariable names a folder of Salt's own onedirs, debs and rpms, under their official file names.
const RealSaltVariable = "SALTUP_REAL_SALT"

// A Format is a way in which Salt is published.
type Format string

// The formats that the mirror serves.
const (
	Onedir Format = "onedir"
	Deb    Format = "deb"
	RPM    Format = "rpm"
)

// Flavour returns a distribution on which the format can be installed.
func (f Format) Flavour() Flavour {
	if f == RPM {
		return RHEL
	}
	return Debian
}

// Method returns the value of --method that installs the format.
func (f Format) Method() string {
	if f == Onedir {
		return "onedir"
	}
	return "package"
}

// Salt is what a mirror serves as Salt's repository. The zero value is the stand-in.
type Salt struct {
	real *realSalt
}

// realSalt is a folder of Salt's own files.
type realSalt struct {
	releases map[Format][]string
	onedirs  []string
	// repositories returns the cached folder with the signed apt and rpm repositories.
	repositories func() (string, error)
}

var chosenSalt = sync.OnceValues(func() (Salt, error) {
	folder := os.Getenv(RealSaltVariable)
	if folder == "" {
		return Salt{}, nil
	}
	found, err := SaltIn(folder)
	if err != nil {
		return Salt{}, fmt.Errorf("%s: %w", RealSaltVariable, err)
	}
	return found, nil
})

// SaltIn returns the Salt in a folder of onedirs, debs and rpms that have the official file names.
func SaltIn(folder string) (Salt, error) {
	found, err := readRealSalt(folder)
	return Salt{found}, err
}

// ChosenSalt returns real Salt if RealSaltVariable is set, and otherwise the stand-in.
// A test that runs on both passes it in Options, and asks it for its releases.
func ChosenSalt() (Salt, error) { return chosenSalt() }

// Real reports whether this is Salt itself, and not the stand-in.
func (s Salt) Real() bool { return s.real != nil }

func (s Salt) String() string {
	if s.Real() {
		return "real Salt"
	}
	return "a stand-in for Salt"
}

// Releases lists the healthy releases that come in a format, newest first.
func (s Salt) Releases(format Format) []string {
	if s.Real() {
		return slices.Clone(s.real.releases[format])
	}
	if format == Onedir {
		return []string{Latest, Older, OldProtocol, OldLine}
	}
	return []string{Latest, Older, OldLine}
}

// published returns the cached folder with this Salt's repositories and key, and its onedirs.
func (s Salt) published(files string) (repositories string, onedirs []string, err error) {
	if s.Real() {
		repositories, err = s.real.repositories()
		return repositories, s.real.onedirs, err
	}
	onedirs, err = filepath.Glob(filepath.Join(files, "onedirs/*"))
	return files, onedirs, err
}

// releaseIn finds the release in the name of the file that holds Salt itself, for this CPU.
func releaseIn(name string) (Format, string, bool) {
	cpu := map[string]string{"amd64": "amd64|x86_64", "arm64": "arm64|aarch64"}[runtime.GOARCH]
	for format, pattern := range map[Format]string{
		Onedir: `^salt-(\d.*)-onedir-linux-(?:%s)\.tar\.xz$`,
		Deb:    `^salt-common_(\d.*)_(?:%s)\.deb$`,
		RPM:    `^salt-(\d.*?)(?:-0)?\.(?:%s)\.rpm$`,
	} {
		if match := regexp.MustCompile(fmt.Sprintf(pattern, cpu)).FindStringSubmatch(name); match != nil {
			return format, strings.ReplaceAll(match[1], "~", ""), true
		}
	}
	return "", "", false
}

func readRealSalt(folder string) (*realSalt, error) {
	folder, err := filepath.Abs(folder)
	if err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(folder)
	if err != nil {
		return nil, err
	}
	found := &realSalt{releases: map[Format][]string{}}
	var packages []string
	for _, entry := range entries {
		path := filepath.Join(folder, entry.Name())
		if format, release, ok := releaseIn(entry.Name()); ok {
			found.releases[format] = append(found.releases[format], release)
			if format == Onedir {
				found.onedirs = append(found.onedirs, path)
			}
		}
		if extension := filepath.Ext(path); extension == ".deb" || extension == ".rpm" {
			packages = append(packages, path)
		}
	}
	if len(found.releases) == 0 {
		return nil, fmt.Errorf("%s holds no onedir, salt-common deb or salt rpm for this CPU: docs/testing.md says how to get them", folder)
	}
	for _, releases := range found.releases {
		slices.SortFunc(releases, func(a, b string) int { return salt.LooseVersion(b).Compare(salt.LooseVersion(a)) })
	}
	found.repositories = sync.OnceValues(func() (string, error) { return indexPackages(packages) })
	return found, nil
}

// indexPackages makes signed repositories of Salt's own packages, unless the cache has them.
// They have a key of their own, so that a change to the stand-in does not make them again.
func indexPackages(packages []string) (string, error) {
	c, err := prepared()
	if err != nil {
		return "", err
	}
	script, err := sourceDigest("scripts/real.sh", "scripts/signing.sh")
	if err != nil {
		return "", err
	}
	sum := sha256.New()
	fmt.Fprintln(sum, script)
	for _, path := range packages {
		info, err := os.Stat(path)
		if err != nil {
			return "", err
		}
		fmt.Fprintln(sum, info.Name(), info.Size(), info.ModTime().UnixNano())
	}
	dir := filepath.Join(filepath.Dir(c.base), fmt.Sprintf("real-%.6x", sum.Sum(nil)))
	return dir, buildOnce(dir, func(dir string) error {
		r, err := boot(c, Options{Flavour: builder, NoInit: true})
		if err != nil {
			return err
		}
		err = os.Mkdir(r.Path("/in"), 0o755)
		if err == nil && len(packages) > 0 {
			err = runOnHost(exec.Command("cp", append([]string{"--dereference", "--target-directory", r.Path("/in")}, packages...)...))
		}
		if err == nil {
			err = r.build(dir, "real.sh", "/in")
		}
		return errors.Join(err, r.Close())
	})
}
