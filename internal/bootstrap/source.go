package bootstrap

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"

	"github.com/saltup/saltup/internal/fetch"
	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/saltconf"
	"github.com/saltup/saltup/internal/text"
)

// source is the directory of -c or -k. An unpacked archive is a Host of its
// own, so that no link leads out of it.
type source struct {
	h   *host.Host
	dir string
	// shown is what the user called it.
	shown    string
	unpacked bool
}

func openDirectory(h *host.Host, name string) (source, error) {
	dir, err := filepath.Abs(name)
	if err != nil {
		return source{}, err
	}
	if _, err := h.ReadDir(dir); errors.Is(err, fs.ErrNotExist) {
		return source{}, fmt.Errorf("%s does not exist: check the path", name)
	} else if err != nil {
		return source{}, fmt.Errorf("cannot read the directory %s: %w", name, err)
	}
	return source{h: h, dir: dir, shown: name}, nil
}

func (s source) close() {
	if s.unpacked {
		_ = host.RemoveAll(s.h.Root)
	}
}

// names lists the entries of a directory that a shell's PREFIX* matches.
func (s source) names(dir, prefix string) []string {
	var names []string
	entries, _ := s.h.ReadDir(filepath.Join(s.dir, dir))
	for _, entry := range entries {
		if name := entry.Name(); strings.HasPrefix(name, prefix) && !strings.HasPrefix(name, ".") {
			names = append(names, filepath.Join(dir, name))
		}
	}
	return names
}

// read returns a regular file. Like the script, it passes over anything else.
func (s source) read(name string) (data []byte, mode fs.FileMode, found bool, err error) {
	full := filepath.Join(s.dir, name)
	flags := os.O_RDONLY | syscall.O_NONBLOCK
	if link, err := s.h.Lstat(full); err != nil || !s.trusts(link) {
		flags |= syscall.O_NOFOLLOW
		if err == nil && link.Mode()&fs.ModeSymlink != 0 {
			return nil, 0, false, fmt.Errorf("%s is another user's link in a directory that anyone can write to: "+
				"put the file itself there", full)
		}
	}
	info, err := s.h.Stat(full)
	if errors.Is(err, fs.ErrNotExist) || (err == nil && !info.Mode().IsRegular()) {
		return nil, 0, false, nil
	}
	var file *os.File
	if err == nil {
		file, err = os.OpenFile(s.h.Path(full), flags, 0)
	}
	if err == nil {
		defer file.Close()
		data, err = io.ReadAll(io.LimitReader(file, saltconf.MaxSize+1))
	}
	switch {
	case err != nil:
		return nil, 0, false, fmt.Errorf("cannot read %s in %s: %w", name, s.shown, err)
	case len(data) > saltconf.MaxSize:
		return nil, 0, false, fmt.Errorf("%s in %s is larger than %s, so it is no configuration or key: move it away",
			name, s.shown, fetch.Bytes(saltconf.MaxSize))
	}
	return data, info.Mode().Perm(), true, nil
}

// trusts reports whether an entry may be followed if it is a link. Vagrant and
// seed.py send `-c /tmp`, where anyone could point "grains" at a file that only
// root may read.
func (s source) trusts(entry fs.FileInfo) bool {
	dir, err := s.h.Stat(s.dir)
	return err == nil && (dir.Mode()&0o002 == 0 || isRootsOrOurs(entry))
}

func isRootsOrOurs(info fs.FileInfo) bool {
	stat, ok := info.Sys().(*syscall.Stat_t)
	return ok && (stat.Uid == 0 || int(stat.Uid) == os.Geteuid())
}

// movable reports whether a file may be deleted once it has been copied to target.
// It may not if the two are the same file, as with `-c /etc/salt`.
func (s source) movable(name, target string) bool {
	if s.unpacked {
		return false
	}
	from, _ := s.h.Stat(filepath.Join(s.dir, name))
	to, err := s.h.Stat(target)
	return err != nil || !os.SameFile(from, to)
}

// openConfig opens the value of -c: a directory, an archive or the URL of one.
func (t *translation) openConfig(ctx context.Context, name string) (source, error) {
	if strings.Contains(name, "://") {
		url, err := fetch.ParseURL(name)
		if err != nil {
			return source{}, err
		}
		if url.Scheme == "http" {
			t.warn("-c fetches configuration and keys by plain http, where anyone on the network path can read or replace them")
		}
		client := fetch.New(fetch.Options{Getenv: t.h.Getenv, Proxy: t.value('H'), Insecure: t.has('I')})
		body, size, err := client.Open(ctx, name)
		if err != nil {
			return source{}, err
		}
		defer body.Close()
		return t.unpack(ctx, body, fetch.Archive{Name: text.Redact(name), Size: size}, path.Base(url.Path))
	}
	full, err := filepath.Abs(name)
	if err != nil {
		return source{}, err
	}
	if info, err := t.h.Stat(full); err != nil || !info.Mode().IsRegular() {
		return openDirectory(t.h, name)
	}
	file, err := t.h.Open(full)
	if err != nil {
		return source{}, err
	}
	defer file.Close()
	return t.unpack(ctx, file, fetch.Archive{Name: name}, filepath.Base(name))
}

var archiveSuffix = regexp.MustCompile(`\.(?:tgz|tbz|txz|tar(?:\.\w+)?)$`)

func (t *translation) unpack(ctx context.Context, r io.Reader, archive fetch.Archive, base string) (source, error) {
	root, err := t.scratchDir()
	if err != nil {
		return source{}, fmt.Errorf("cannot unpack %s: %w; name a writable directory with -T", archive.Name, err)
	}
	s := source{h: &host.Host{Root: root}, dir: "/", shown: archive.Name, unpacked: true}
	if err := fetch.Unpack(ctx, r, filepath.Join(root, "files"), archive); err != nil {
		s.close()
		return source{}, err
	}
	// The script looks only in a folder that has the archive's name. A single
	// folder of any name, or none, is as clear.
	s.dir = "/files"
	folder := archiveSuffix.ReplaceAllString(base, "")
	if top := s.names(".", ""); len(top) == 1 && !strings.HasPrefix(top[0], "cloud.") {
		folder = top[0]
	}
	if info, err := s.h.Stat(filepath.Join(s.dir, folder)); err == nil && info.IsDir() {
		s.dir = filepath.Join(s.dir, folder)
	}
	return s, nil
}

const scratchPrefix = "saltup-config-"

// scratchDir makes a private directory, and clears those of runs that were killed.
func (t *translation) scratchDir() (dir string, err error) {
	for _, parent := range []string{cmp.Or(t.TempDir, t.h.Getenv("TMPDIR"), "/tmp"), "/var/tmp"} {
		if parent, err = filepath.Abs(parent); err != nil {
			return "", err
		}
		for _, old := range t.h.Glob(filepath.Join(parent, scratchPrefix+"*")) {
			var pid int
			_, unnamed := fmt.Sscanf(filepath.Base(old), scratchPrefix+"%d-", &pid)
			if info, err := t.h.Lstat(old); err == nil && unnamed == nil && isRootsOrOurs(info) &&
				errors.Is(syscall.Kill(pid, 0), syscall.ESRCH) {
				_ = host.RemoveAll(t.h.LinkPath(old))
			}
		}
		if dir, err = os.MkdirTemp(t.h.Path(parent), fmt.Sprintf("%s%d-", scratchPrefix, os.Getpid())); err == nil {
			break
		}
	}
	return dir, err
}
