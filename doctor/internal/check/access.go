package check

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/plan"
)

// The permissions that a file can grant, written as the bits for "others".
const (
	MayRead   fs.FileMode = 0o4
	MayWrite  fs.FileMode = 0o2
	MaySearch fs.FileMode = 0o1
)

// Permits reports whether the mode of a file grants a user the wanted permissions.
func Permits(info fs.FileInfo, user host.User, want fs.FileMode) bool {
	stat, ok := info.Sys().(*syscall.Stat_t)
	switch {
	case !ok || user.UID == 0:
		return true
	case int(stat.Uid) == user.UID:
		want <<= 6
	case int(stat.Gid) == user.GID || slices.Contains(user.Groups, stat.Gid):
		want <<= 3
	}
	return info.Mode()&want == want
}

// ClosedIn returns the directories above path, and the directories and modules
// under it, whose mode keeps a user out.
func ClosedIn(h *host.Host, user host.User, path string) []string {
	path, err := h.Resolve(path)
	if user.UID == 0 || (err != nil && !os.IsPermission(err)) {
		return nil
	}
	var closed []string
	for dir := filepath.Dir(path); dir != "/" && dir != "."; dir = filepath.Dir(dir) {
		if info, err := h.Stat(dir); err == nil && !Permits(info, user, MaySearch) {
			closed = slices.Insert(closed, 0, dir)
		}
	}
	_ = host.Walk(h.Path(path), func(file string, entry fs.DirEntry, err error) error {
		if err != nil {
			return nil
		}
		file = strings.TrimPrefix(file, h.Root)
		want := MayRead
		switch {
		case entry.Name() == "__pycache__":
			return filepath.SkipDir
		case entry.IsDir():
			want |= MaySearch
		case file != path && !strings.HasSuffix(file, ".py") && !strings.HasSuffix(file, ".so"):
			return nil
		}
		if info, err := entry.Info(); err == nil && !Permits(info, user, want) {
			closed = append(closed, file)
		}
		return nil
	})
	return closed
}

// LinkAdvice takes the place of a command for a file behind a link, since whoever made the link chose what it leads to.
const LinkAdvice = "It lies behind a link, and saltup opens up nothing that a link leads to. " +
	"See whether that user should have it before you give access."

// BehindLink says where a path leads, if it goes through a link.
func BehindLink(h *host.Host, path string) (string, bool) {
	resolved, err := h.Resolve(path)
	return path + " leads to " + resolved, err == nil && !h.Direct(path)
}

// SeenFile is a file as the diagnosis found it.
type SeenFile struct {
	Path string
	// dir is where the directory of Path led, after following links.
	dir string
	// Info is nil if the file was not there.
	Info fs.FileInfo
}

// See records a file as it is now, so that a repair can tell later whether it has been replaced.
func See(h *host.Host, path string) SeenFile {
	dir, _ := h.Resolve(filepath.Dir(path))
	info, _ := h.Lstat(path)
	return SeenFile{path, dir, info}
}

// confirm fails if the path leads elsewhere now. The owner of a directory on the way may have put a link into it while
// the plan waited for an answer. It does not compare inodes, since an earlier step may have copied the whole tree.
func (s SeenFile) confirm(h *host.Host) error {
	if now := See(h, s.Path); now.Info == nil || s.Info == nil || now.dir != s.dir || now.Info.Mode().Type() != s.Info.Mode().Type() {
		return fmt.Errorf("%s: %w. Run the command again", s.Path, host.ErrReplaced)
	}
	return nil
}

// OpenUp does what chmod -R a+rX does, in a way that can be undone and that follows no link.
func OpenUp(h *host.Host, tx *plan.Tx, tops []SeenFile) error {
	return changeTrees(h, tx, tops, func(info fs.FileInfo) (plan.Access, bool) {
		mode := info.Mode() | 0o444
		if info.IsDir() || mode&0o111 != 0 {
			mode |= 0o111
		}
		return plan.Access{Mode: mode &^ fs.ModeType}, mode != info.Mode()
	})
}

// HandOver gives an account what root owns at and under a path, in a way that can be undone and that follows no link.
// It leaves a file that has a second name, which may lie anywhere.
func HandOver(h *host.Host, tx *plan.Tx, top SeenFile, account host.User) error {
	return changeTrees(h, tx, []SeenFile{top}, func(info fs.FileInfo) (plan.Access, bool) {
		uid, _ := host.OwnerOf(info)
		return plan.Access{Mode: info.Mode().Perm(), Owner: &account.UID}, uid == 0 && !host.HasOtherNames(info)
	})
}

// changeTrees asks decide about each directory and regular file under the tops, and makes the changes that it wants.
func changeTrees(h *host.Host, tx *plan.Tx, tops []SeenFile, decide func(fs.FileInfo) (plan.Access, bool)) error {
	var changes []plan.Access
	for _, top := range tops {
		if err := top.confirm(h); err != nil {
			return err
		}
		err := host.Walk(h.Path(top.Path), func(path string, entry fs.DirEntry, err error) error {
			if err != nil || (!entry.IsDir() && !entry.Type().IsRegular()) {
				return err
			}
			info, err := entry.Info()
			if err != nil {
				return err
			}
			if change, wanted := decide(info); wanted {
				change.Path, change.Seen = strings.TrimPrefix(path, h.Root), info
				changes = append(changes, change)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return tx.ChangeAccess(changes...)
}

// SeeAll is See for several paths.
func SeeAll(h *host.Host, paths []string) []SeenFile {
	var files []SeenFile
	for _, path := range paths {
		files = append(files, See(h, path))
	}
	return files
}
