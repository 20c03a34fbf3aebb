package lab

import (
	"crypto/sha256"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"sync"

	"golang.org/x/sys/unix"
)

//go:embed all:scripts all:standin
var sources embed.FS

// A cache names the directories that all roots share, and none changes.
type cache struct {
	base  string // the Debian root under every overlay
	files string // the scripts, the stand-in's packages and the mirror; /lab in a root
}

var prepared = sync.OnceValues(prepare)

// Prepare builds saltup and whatever the cache lacks. The first time takes
// minutes and needs a Debian mirror. Boot does it too.
func Prepare() error {
	if _, err := prepared(); err != nil {
		return err
	}
	_, err := saltupBinary()
	return err
}

// Cached reports whether the slow part of Prepare has been done.
func Cached() bool {
	c, err := locate()
	return err == nil && exists(c.base)
}

func prepare() (cache, error) {
	c, err := locate()
	if err != nil {
		return c, err
	}
	if err := buildOnce(c.base, buildBase); err != nil {
		return c, fmt.Errorf("build the lab's base root: %w", err)
	}
	if err := buildOnce(c.files, func(dir string) error { return buildFiles(c.base, dir) }); err != nil {
		return c, fmt.Errorf("build the stand-in Salt: %w", err)
	}
	return c, nil
}

func buildable() error {
	if _, err := exec.LookPath("mmdebstrap"); err != nil && !Cached() {
		return errors.New("the lab needs mmdebstrap to build its root: apt-get install mmdebstrap")
	}
	return nil
}

func cacheDir() (string, error) {
	if dir := os.Getenv("SALTUP_LAB_CACHE"); dir != "" {
		return filepath.Abs(dir)
	}
	dir, err := os.UserCacheDir()
	return filepath.Join(dir, "saltup-lab"), err
}

// locate names each directory after the sources it is built from, so that a
// change to them is never served from the cache.
func locate() (cache, error) {
	dir, err := cacheDir()
	if err != nil {
		return cache{}, err
	}
	base, baseErr := sourceDigest("scripts/base.sh")
	files, filesErr := sourceDigest(".")
	return cache{filepath.Join(dir, "base-"+base), filepath.Join(dir, "files-"+files)}, errors.Join(baseErr, filesErr)
}

func sourceDigest(roots ...string) (digest string, err error) {
	sum := sha256.New()
	for _, root := range roots {
		err = errors.Join(err, fs.WalkDir(sources, root, func(name string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			data, err := sources.ReadFile(name)
			fmt.Fprintf(sum, "%s %d %s", name, len(data), data)
			return err
		}))
	}
	return fmt.Sprintf("%.6x", sum.Sum(nil)), err
}

// buildOnce fills dir unless it exists. Other processes wait for the result.
func buildOnce(dir string, build func(dir string) error) error {
	unlock, err := lock(dir)
	if err != nil {
		return err
	}
	defer unlock()
	if exists(dir) {
		return nil
	}
	partial := dir + ".partial"
	if err := os.RemoveAll(partial); err != nil {
		return err
	}
	if err := build(partial); err != nil {
		return err
	}
	return os.Rename(partial, dir)
}

func lock(path string) (unlock func(), err error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return nil, err
	}
	f, err := os.Create(path + ".lock")
	if err != nil {
		return nil, err
	}
	if err := unix.Flock(int(f.Fd()), unix.LOCK_EX); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return func() { f.Close() }, nil
}

func buildBase(dir string) error {
	script, err := sources.ReadFile("scripts/base.sh")
	if err != nil {
		return err
	}
	// In a mount namespace of its own, an interrupted build leaves nothing mounted.
	return runOnHost(exec.Command("unshare", "--mount", "sh", "-c", string(script), "base.sh", dir))
}

// buildFiles packages the stand-in inside a root, which has the tools for it.
func buildFiles(base, dir string) error {
	if err := os.CopyFS(dir, sources); err != nil {
		return err
	}
	r, err := boot(cache{base, dir}, Options{Flavour: builder, NoInit: true})
	if err != nil {
		return err
	}
	return errors.Join(r.build(dir, "build.sh", Latest, Older, OldLine, Candidate, NoImport, Dies, NoSignIn, OldProtocol), r.Close())
}

// build runs one of the lab's scripts in the root, and copies what it makes to a directory of the host.
func (r *Root) build(dir, script string, args ...string) error {
	if err := runOnHost(r.Command(append([]string{"sh", "/lab/scripts/" + script, "/out"}, args...)...)); err != nil {
		return err
	}
	return runOnHost(exec.Command("cp", "-a", r.Path("/out")+"/.", dir))
}

func runOnHost(cmd *exec.Cmd) error {
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd.Args[0], err, out)
	}
	return nil
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
