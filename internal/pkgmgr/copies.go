package pkgmgr

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/saltup/saltup/internal/host"
)

// A package manager cannot undo its work, but it can install the files of the packages that were there before.
// This file gets such files, and gives the commands that install them with no repository and no network.

// Copier is a Manager that can copy installed packages into files.
type Copier interface {
	// Copy puts a file of each package, in the version that is installed, into an empty directory.
	Copy(ctx context.Context, tx Tx, dir string, installed map[string]string) error
	// InstallFiles installs such files in place of whatever version is there. It keeps edited configuration files.
	InstallFiles(ctx context.Context, tx Tx, files ...string) error
	// InstallFilesCommand and RemoveCommand are for an undo, which runs one command. They ask no question.
	InstallFilesCommand(files ...string) []string
	RemoveCommand(names ...string) []string
}

// copyingDriver is a driver that can serve a Copier.
type copyingDriver interface {
	copy(ctx context.Context, s session, dir string, installed map[string]string) error
	installFilesWords() []string
	removeWords() []string
	// filesLock is the lock that those commands take.
	filesLock() lock
}

// CopierOf returns nil for a package manager that cannot copy packages.
func CopierOf(m Manager) Copier {
	if own, ok := m.(manager); ok {
		if d, ok := own.driver.(copyingDriver); ok {
			return copier{own, d}
		}
	}
	return nil
}

type copier struct {
	m      manager
	driver copyingDriver
}

func (c copier) Copy(ctx context.Context, tx Tx, dir string, installed map[string]string) error {
	if err := c.driver.copy(ctx, session{tx: tx, Options: c.m.options}, dir, installed); err != nil {
		return withAdvice(err)
	}
	// Some of these tools pass over a package that they cannot get, and exit 0.
	if got := PackageFiles(c.m.h, dir); len(got) != len(installed) {
		return fmt.Errorf("%s has got %d of the %d packages", c.m.name, len(got), len(installed))
	}
	return nil
}

func (c copier) InstallFiles(ctx context.Context, tx Tx, files ...string) error {
	command := host.Cmd{Args: c.InstallFilesCommand(files...), Finish: true}
	_, err := session{tx: tx, Options: c.m.options}.run(ctx, c.driver.filesLock(), command)
	return withAdvice(err)
}

func (c copier) InstallFilesCommand(files ...string) []string {
	return append(c.driver.installFilesWords(), files...)
}

func (c copier) RemoveCommand(names ...string) []string {
	return append(c.driver.removeWords(), names...)
}

// PackageFiles returns the files of packages that Copy has put into a directory.
func PackageFiles(h *host.Host, dir string) (files []string) {
	for _, pattern := range []string{"*.deb", "*.rpm", "*/*.rpm", "*/*/*.rpm", "*/*/*/*.rpm", "*.pkg", "*.txz", "*.pkg.tar*"} {
		files = append(files, h.GlobIn(dir, pattern)...)
	}
	return files
}

// exactNames returns the names by which a driver asks for these very versions.
func exactNames(d driver, installed map[string]string) (names []string) {
	for _, name := range slices.Sorted(maps.Keys(installed)) {
		names = append(names, d.exact(name, installed[name]))
	}
	return names
}

// copyFromCache copies the packages that a manager's cache still has, and returns the others.
func copyFromCache(h *host.Host, dir string, installed map[string]string, cached func(name, version string) []string) map[string]string {
	rest := maps.Clone(installed)
	maps.DeleteFunc(rest, func(name, version string) bool {
		files := cached(name, version)
		return len(files) == 1 && host.Clone(h.Path(files[0]), h.Path(filepath.Join(dir, filepath.Base(files[0])))) == nil
	})
	return rest
}

func (a apt) copy(ctx context.Context, s session, dir string, installed map[string]string) error {
	rest := copyFromCache(a.h, dir, installed, func(name, version string) []string {
		// apt writes the colon of an epoch as %3a.
		return a.h.GlobIn("/var/cache/apt/archives", host.QuoteGlob(name+"_"+strings.ReplaceAll(version, ":", "%3a"))+"_*.deb")
	})
	if len(rest) == 0 {
		return nil
	}
	// The directory is root's alone, so apt cannot write there as its own user.
	args := slices.Concat([]string{"apt-get", "download", "-q", "-oAPT::Sandbox::User=root"}, aptTLS(s), exactNames(a, rest))
	_, err := s.run(ctx, lock{}, host.Cmd{Args: args, Dir: a.h.Path(dir), Env: a.environment()})
	return shortened(err, append([]string{"apt-get", "download"}, exactNames(a, rest)...)...)
}

func (a apt) dpkgWords(args ...string) []string {
	return slices.Concat([]string{"env"}, a.environment(), []string{"dpkg"}, args)
}

func (a apt) installFilesWords() []string {
	// Each of Salt's packages needs the others in its own version, so dpkg must be allowed to set one aside for a moment.
	return a.dpkgWords("--force-confdef", "--force-confold", "--auto-deconfigure", "--install")
}

func (a apt) removeWords() []string { return a.dpkgWords("--force-remove-reinstreq", "--remove") }
func (a apt) filesLock() lock       { return a.dpkgLock() }

func (d dnf) copy(ctx context.Context, s session, dir string, installed map[string]string) error {
	// The repository's file may offer only the line that is about to be installed. dnf 4 and yum take "all", and dnf 5 "*".
	args := []string{d.program, "reinstall", "--downloadonly", "--downloaddir=" + d.h.Path(dir), "--setopt=disable_excludes=all,*"}
	if d.h.LookPath("dnf5") != "" {
		args = []string{d.program, "download", "--destdir=" + d.h.Path(dir), "--setopt=disable_excludes=*"}
	}
	_, err := d.run(ctx, s, slices.Concat(args, []string{skipUnavailable}, exactNames(d, installed)), false)
	return err
}

func (z zypper) copy(ctx context.Context, s session, dir string, installed map[string]string) error {
	args := []string{"zypper", "--non-interactive", "--pkg-cache-dir", z.h.Path(dir), "download"}
	return z.run(ctx, s, host.Cmd{Args: append(args, exactNames(z, installed)...)})
}

func (rpmDatabase) installFilesWords() []string {
	return []string{"rpm", "--upgrade", "--oldpackage", "--replacepkgs", "--replacefiles"}
}

func (rpmDatabase) removeWords() []string { return []string{"rpm", "--erase", "--allmatches"} }
func (rpmDatabase) filesLock() lock       { return lock{owner: "rpm", refusal: dnfRefusal} }

// copy takes the packages from pacman's cache, since a repository of Arch's holds only its newest version.
func (p pacman) copy(_ context.Context, _ session, dir string, installed map[string]string) error {
	rest := copyFromCache(p.h, dir, installed, func(name, version string) []string {
		files := p.h.GlobIn("/var/cache/pacman/pkg", host.QuoteGlob(name+"-"+version)+"-*.pkg.tar*")
		return slices.DeleteFunc(files, func(file string) bool {
			return strings.HasSuffix(file, ".sig") || strings.HasSuffix(file, ".part")
		})
	})
	if len(rest) > 0 {
		return errors.New("pacman's cache does not have it")
	}
	return nil
}

func (pacman) installFilesWords() []string { return []string{"pacman", "-U", "--noconfirm"} }
func (pacman) removeWords() []string       { return []string{"pacman", "-R", "--noconfirm"} }
func (p pacman) filesLock() lock           { return p.lock() }

// copy packs the installed files again, since a repository of FreeBSD's holds only its newest version.
func (p pkg) copy(ctx context.Context, s session, dir string, installed map[string]string) error {
	return p.run(ctx, s, append([]string{"pkg", "create", "-o", p.h.Path(dir)}, slices.Sorted(maps.Keys(installed))...)...)
}

func (pkg) installFilesWords() []string { return []string{"pkg", "add", "-f"} }
func (pkg) removeWords() []string       { return []string{"pkg", "delete", "-y"} }
func (pkg) filesLock() lock             { return lock{} }
