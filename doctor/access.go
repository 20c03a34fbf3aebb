package doctor

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/plan"
	"github.com/saltup/saltup/internal/python"
	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/text"
)

// account returns the user that a start runs as.
func (s start) account() host.User {
	if account, err := host.LookupUser(s.probe.User); err == nil {
		return account
	}
	return currentAccount()
}

// The permissions of a file, as those of "others" are written.
const (
	mayRead   fs.FileMode = 0o4
	maySearch fs.FileMode = 0o1
)

func permits(info fs.FileInfo, user host.User, want fs.FileMode) bool {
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

// closedIn returns the directories above path, and the directories and modules
// under it, whose mode keeps a user out.
func closedIn(h *host.Host, user host.User, path string) []string {
	path, err := h.Resolve(path)
	if user.UID == 0 || (err != nil && !os.IsPermission(err)) {
		return nil
	}
	var closed []string
	for dir := filepath.Dir(path); dir != "/" && dir != "."; dir = filepath.Dir(dir) {
		if info, err := h.Stat(dir); err == nil && !permits(info, user, maySearch) {
			closed = slices.Insert(closed, 0, dir)
		}
	}
	_ = host.Walk(h.Path(path), func(file string, entry fs.DirEntry, err error) error {
		if err != nil {
			return nil
		}
		file = strings.TrimPrefix(file, h.Root)
		want := mayRead
		switch {
		case entry.Name() == "__pycache__":
			return filepath.SkipDir
		case entry.IsDir():
			want |= maySearch
		case file != path && !strings.HasSuffix(file, ".py") && !strings.HasSuffix(file, ".so"):
			return nil
		}
		if info, err := entry.Info(); err == nil && !permits(info, user, want) {
			closed = append(closed, file)
		}
		return nil
	})
	return closed
}

// denied is a failure that comes from a file which the user cannot read. Python
// often reports that as a missing module.
func (q *inquiry) denied(r python.Result) (fault, bool) {
	user := q.account()
	lacking := r.Failure.Incomplete()
	var paths []string
	for _, module := range []string{r.Failure.Missing(), lacking} {
		if copies := q.site.Copies(python.Top(module)); module != "" && len(copies) > 0 {
			paths = append(paths, copies[0].Dir+"/", copies[0].Path)
		}
	}
	if r.Failure.Type == "PermissionError" || r.Failure.Type == "IOError" {
		c, _ := q.site.Holder(r.Failure.Path)
		paths = append(paths, c.Path, r.Failure.Path)
	}
	for _, path := range paths {
		if dir, ok := strings.CutSuffix(path, "/"); ok {
			if info, err := q.host.Stat(dir); err != nil || permits(info, user, mayRead|maySearch) {
				continue
			}
		}
		if closed := closedIn(q.host, user, path); path != "" && len(closed) > 0 {
			return q.unreadable(path, closed, r.Failure.Traceback(q.host)), true
		}
	}
	return fault{}, false
}

// shutOut finds the packages that imported as empty ones, because the user cannot
// look into their folders.
func (e *exam) shutOut() []fault {
	var faults []fault
	for _, module := range slices.Sorted(maps.Keys(e.outcome.Wanted)) {
		if e.loaded(module) || slices.Contains(e.outcome.Abandoned, module) || slices.Contains(e.site.Builtin, module) {
			continue
		}
		if copies := e.site.Copies(module); len(copies) > 0 {
			if closed := closedIn(e.host, e.account(), copies[0].Path); slices.Contains(closed, copies[0].Path) {
				faults = append(faults, e.unreadable(copies[0].Path, closed, []string{module + " imports, and has nothing in it"}))
			}
		}
	}
	return faults
}

// unreadableCode looks at what Salt imports only when it is used: its own
// modules, and the extras.
func (e *exam) unreadableCode() []fault {
	if e.probe.User == "" {
		return nil
	}
	paths := slices.Clone(e.code)
	for _, dir := range e.site.Path {
		if e.site.Place(dir) == python.Extras {
			paths = append(paths, dir)
		}
	}
	var faults []fault
	for _, path := range paths {
		if closed := closedIn(e.host, e.account(), path); len(closed) > 0 {
			faults = append(faults, e.unreadable(path, closed, nil))
		}
	}
	return faults
}

// unreadable is the fault of the closed files that keep the user from reading a library.
func (e *exam) unreadable(library string, closed, evidence []string) fault {
	user := e.account().Name
	f := Finding{
		Kind: Permissions, Severity: Error, Subject: closed[0], Evidence: evidence,
		Summary: fmt.Sprintf("The user %s cannot read %s", user, closed[0]),
		Advice:  fmt.Sprintf("%s runs as %s, and Python takes what it cannot read for missing. Installing under umask 077 leaves files like this. ", e.name(), user),
	}
	var tops []string
	for _, path := range closed {
		if slices.ContainsFunc(tops, func(top string) bool { return python.Within(path, top) }) {
			continue
		}
		if info, err := e.host.Stat(path); err == nil {
			f.Evidence = append(f.Evidence, fmt.Sprintf("%s %s", info.Mode(), path))
		}
		tops = append(tops, path)
	}
	if behind, ok := behindLink(e.host, library); ok {
		f.Evidence, f.Advice = append(f.Evidence, behind), f.Advice+linkAdvice
		return fault{Finding: f}
	}
	// Libraries are no secret. A directory above them may be closed on purpose.
	if slices.ContainsFunc(closed, func(path string) bool { return !e.holdsLibraries(path) }) {
		f.Advice += "Give that user access, or install it where they have."
		return fault{Finding: f}
	}
	var seen []seenFile
	for _, top := range tops {
		seen = append(seen, see(e.host, top))
	}
	command := append([]string{"chmod", "-R", "a+rX"}, tops...)
	step := plan.Step{Title: "Let everyone read " + text.List(tops, "and"), Commands: [][]string{command}, Apply: func(_ context.Context, tx *plan.Tx) error {
		return openUp(e.host, tx, seen)
	}}
	return cure{advice: "Make it readable.", commands: []string{text.Command(command...)}, repair: repair{steps: []plan.Step{step}}}.onto(f)
}

// linkAdvice takes the place of a command for a file behind a link. Whoever made the link chose what it leads to.
const linkAdvice = "It lies behind a link, and saltup opens up nothing that a link leads to. " +
	"See whether that user should have it before you give access."

// behindLink says where a path leads, if it goes through a link.
func behindLink(h *host.Host, path string) (string, bool) {
	resolved, err := h.Resolve(path)
	return path + " leads to " + resolved, err == nil && !h.Direct(path)
}

// holdsLibraries reports whether a path is among the interpreter's own libraries. A .pth file can put any directory on
// the module path, so only those under the interpreter's own prefix count.
func (e *exam) holdsLibraries(path string) bool {
	interpreter, _ := e.host.Resolve(e.python())
	prefixes := []string{filepath.Dir(filepath.Dir(e.python())), filepath.Dir(filepath.Dir(interpreter))}
	holds := func(prefix string) bool { return prefix != "/" && python.Within(path, prefix) }
	if !slices.ContainsFunc(append(prefixes, "/usr", salt.OnedirDir), holds) {
		return false
	}
	return python.Within(path, e.target.Root) || slices.ContainsFunc(e.site.Path, func(dir string) bool {
		return python.Within(path, dir) && !slices.Contains([]python.Place{python.User, python.PythonPath, python.Other}, e.site.Place(dir))
	})
}

// openUp does what chmod -R a+rX does, in a way that can be undone and that follows no link.
func openUp(h *host.Host, tx *plan.Tx, tops []seenFile) error {
	var changes []plan.Access
	for _, top := range tops {
		if err := top.confirm(h); err != nil {
			return err
		}
		err := host.Walk(h.Path(top.path), func(path string, entry fs.DirEntry, err error) error {
			if err != nil || (!entry.IsDir() && !entry.Type().IsRegular()) {
				return err
			}
			info, err := entry.Info()
			if err != nil {
				return err
			}
			mode := info.Mode() | 0o444
			if entry.IsDir() || mode&0o111 != 0 {
				mode |= 0o111
			}
			if mode != info.Mode() {
				changes = append(changes, plan.Access{Path: strings.TrimPrefix(path, h.Root), Seen: info, Mode: mode &^ fs.ModeType})
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return tx.ChangeAccess(changes...)
}
