package host

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// Control says who, besides root and the current user, can change a set of files. Such an account can make those
// files run any code, and can put a link in the place of one of them at any moment.
type Control struct {
	// Owners are the IDs of the other accounts that own one of the files, or a directory or a link on the way to one.
	Owners []int
	// Shared is true when a group or everybody may write to one of them.
	Shared bool
}

// Foreign reports whether any other account can change the files.
func (c Control) Foreign() bool { return c.Shared || len(c.Owners) > 0 }

// maxLinks is the number of links in one path at which Linux gives up too.
const maxLinks = 40

// ControlOf looks at each path, at the directories above it, and at every link that it goes through.
func (h *Host) ControlOf(paths ...string) Control {
	var c Control
	for _, path := range paths {
		c.addWayTo(h, path)
	}
	return c
}

// AddTree also looks at everything under a directory, and at where the links in it lead.
func (c *Control) AddTree(h *Host, dir string) {
	c.addWayTo(h, dir)
	resolved, err := h.Resolve(dir)
	if err != nil {
		return
	}
	//nolint:forbidigo // This only reads, and Python also imports what is mounted under the directory.
	_ = filepath.WalkDir(h.Path(resolved), func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return nil
		}
		if entry.Type()&fs.ModeSymlink != 0 {
			c.addWayTo(h, strings.TrimPrefix(path, h.Root))
		} else if info, err := entry.Info(); err == nil {
			c.add(info, false)
		}
		return nil
	})
}

// addWayTo resolves a path as the kernel does, one name at a time.
func (c *Control) addWayTo(h *Host, path string) {
	if !filepath.IsAbs(path) {
		// Where a relative path leads depends on who asks.
		c.Shared = c.Shared || path != ""
		return
	}
	at, rest := "/", strings.Split(path, "/")
	for links := 0; len(rest) > 0 && links < maxLinks; {
		next := filepath.Join(at, rest[0])
		rest = rest[1:]
		info, err := h.Lstat(next)
		if err != nil {
			// Whoever may write to the last directory can create what is missing.
			if dir, err := h.Lstat(at); err == nil {
				c.add(dir, false)
			}
			return
		}
		c.add(info, len(rest) > 0)
		target := h.Readlink(next)
		if target == "" {
			at = next
			continue
		}
		if filepath.IsAbs(target) {
			at = "/"
		}
		rest, links = append(strings.Split(target, "/"), rest...), links+1
	}
}

// add notes one file. A sticky directory, such as /tmp, is safe to pass through: nobody can replace another's entry.
func (c *Control) add(info fs.FileInfo, passing bool) {
	uid, gid := OwnerOf(info)
	if uid != 0 && uid != os.Geteuid() && !slices.Contains(c.Owners, uid) {
		c.Owners = append(c.Owners, uid)
	}
	mode := info.Mode()
	if mode&(fs.ModeSymlink|fs.ModeDevice) != 0 || (passing && mode&fs.ModeSticky != 0) {
		return
	}
	c.Shared = c.Shared || mode&0o002 != 0 || (mode&0o020 != 0 && gid != 0 && gid != os.Getegid())
}

// OwnerOf returns the IDs of a file's user and group.
func OwnerOf(info fs.FileInfo) (uid, gid int) {
	if stat, ok := info.Sys().(*syscall.Stat_t); ok {
		return int(stat.Uid), int(stat.Gid)
	}
	return 0, 0
}
