package pycheck

import (
	"context"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/saltup/saltup/doctor/internal/check"
	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/python"
)

// findGuttedCopies reports a copy that hides one of the program's libraries, and lacks the code of it. Such a copy
// imports without an error, and the program fails only when it comes to use it.
//
// A copy with metadata is a release of its own, whose files may differ in any way, so only a failed import counts there.
func (d *ImportDiagnosis) findGuttedCopies(ctx context.Context) {
	for _, module := range d.doubledInFront() {
		copies := d.site.Copies(module)
		front, hidden := copies[0], copies[1]
		if _, released := d.site.DistOf(module, front.Dir); released || (!d.attempted[module] && !d.scan.covers(hidden)) {
			continue
		}
		known := slices.ContainsFunc(d.issues, func(issue check.Issue) bool { return issue.Subject == module })
		if empty := emptiedFile(d.host, front, hidden); empty != "" && !known {
			d.add(d.shadowed(ctx, front, hidden, []string{empty + " is empty, and the hidden copy has code there."}))
		}
	}
}

// doubledInFront returns the modules of which a copy overrides the install's own.
func (d *ImportDiagnosis) doubledInFront() []string {
	return slices.DeleteFunc(d.site.Doubled(), func(module string) bool { return !d.overrides(d.site.Copies(module)[0]) })
}

// hasStatements matches source that defines or imports something.
var hasStatements = regexp.MustCompile(`(?m)^\s*(?:def|class|import|from) |^\w+(?::.*)? = `)

// emptiedFile returns a file that is empty in the copy in front and has code in the hidden one, or "". An empty
// __init__.py also counts when the rest of the hidden package is not there.
func emptiedFile(h *host.Host, front, hidden python.Copy) (found string) {
	_ = host.Walk(h.Path(hidden.Path), func(path string, _ fs.DirEntry, err error) error {
		if path = strings.TrimPrefix(path, h.Root); err != nil || !isSource(path) {
			return nil
		}
		twin := filepath.Join(front.Path, strings.TrimPrefix(path, hidden.Path))
		if !h.Exists(twin) && len(h.GlobIn(front.Path, "*.py")) == 1 {
			twin = filepath.Join(front.Path, "__init__.py")
		}
		if info, err := h.Stat(twin); err == nil && info.Size() == 0 && hasStatements.MatchString(h.ReadText(path)) {
			found = twin
			return filepath.SkipAll
		}
		return nil
	})
	return found
}
