package preflight

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/saltup/saltup/finding"
	"github.com/saltup/saltup/internal/fetch"
	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/preflight/uses"
	"github.com/saltup/saltup/internal/python"
	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/saltconf"
	"github.com/saltup/saltup/internal/text"
)

// Release is a release of Salt, with what is known of its modules. That comes from the table in package salt,
// except for the loaders whose files were seen.
type Release struct {
	// Name is the release or the line, as a person would write it.
	Name    string
	Version salt.Version

	// files is nil until the release's own files have been read.
	files *listing
	// partial is true when files may have been deleted, so that they can add to the table and cannot take from it.
	partial bool
	// unfetched says why the files were asked for in vain.
	unfetched error
}

// listing is what a release's own files say.
type listing struct {
	// loaders are those of which a module was seen. modules has the key LOADER/FILE.
	loaders, modules map[string]bool
	// newNames has the key LOADER/NAME, for the files that the table does not know.
	newNames map[string]bool
	python   string
}

// ReleaseOf returns one release, as the table knows it.
func ReleaseOf(v salt.Version) Release { return Release{Name: v.String(), Version: v} }

// lineOf returns the newest release of a line, whichever that is.
func lineOf(line int) Release {
	return Release{Name: strconv.Itoa(line), Version: salt.Version{Line: line, Minor: 9999}}
}

// WithTree returns the release as the files in dir have it. dir is a onedir, a venv, a folder of site-packages or a
// checkout of Salt.
func (r Release) WithTree(h *host.Host, dir string) Release {
	r.files = newListing()
	for _, pattern := range []string{"salt", "lib/python*/site-packages/salt"} {
		for _, home := range h.GlobIn(dir, pattern) {
			for _, files := range []string{"*/*.py", "*/*/*.py"} {
				for _, path := range h.GlobIn(home, files) {
					r.files.add(strings.TrimPrefix(path, home+"/"), func() string { return h.ReadText(path) })
				}
			}
			r.files.python = python.VersionIn(home)
		}
	}
	return r
}

var inOnedir = regexp.MustCompile(`^(?:\./)?[^/]+/lib/python(\d+\.\d+)/site-packages/salt/(.+\.py)$`)

// WithArchive returns the release as a onedir archive has it. It reads the archive as a stream, and writes nothing.
func (r Release) WithArchive(ctx context.Context, packed io.Reader, archive fetch.Archive) (Release, error) {
	files := newListing()
	err := fetch.Walk(ctx, packed, archive, func(name string, content io.Reader) {
		if m := inOnedir.FindStringSubmatch(name); m != nil {
			files.python = m[1]
			files.add(m[2], func() string {
				// Walk reports a failed read itself.
				data, _ := io.ReadAll(io.LimitReader(content, saltconf.MaxSize))
				return text.Decode(data)
			})
		}
	})
	if err == nil {
		r.files = files
	}
	return r, err
}

func newListing() *listing {
	return &listing{loaders: map[string]bool{}, modules: map[string]bool{}, newNames: map[string]bool{}}
}

// add takes a file's path below the package salt, such as states/file.py.
func (l *listing) add(path string, source func() string) {
	module := strings.TrimSuffix(strings.TrimSuffix(strings.Replace(path, "cloud/clouds/", "clouds/", 1), ".py"), "/__init__")
	loader, file := filepath.Split(module)
	if loader = strings.TrimSuffix(loader, "/"); !salt.IsLoader(loader) || strings.HasPrefix(file, "_") {
		return
	}
	l.loaders[loader], l.modules[module] = true, true
	if _, known := salt.ModuleFile(loader, file); !known {
		for _, name := range uses.NamesOf(file, source()) {
			l.newNames[loader+"/"+name] = true
		}
	}
}

// has reports whether the release has a module, in its old file or in a new one.
func (r Release) has(m salt.Module) bool {
	if r.files == nil || !r.files.loaders[m.Loader] {
		return m.In(r.Version)
	}
	return r.partial && m.In(r.Version) || r.files.modules[m.Loader+"/"+m.File] || r.files.newNames[m.Loader+"/"+m.Names[0]]
}

// python returns the version of Python in the release's onedir, or "" when that is unknown.
func (r Release) python() string {
	if r.files != nil && r.files.python != "" {
		return r.files.python
	}
	return salt.OnedirPython(r.Version)
}

func (r Release) hasOwnFiles() bool { return r.files != nil && len(r.files.loaders) > 0 }

func (r Release) source() string {
	if r.hasOwnFiles() {
		return "files"
	}
	return "table"
}

func (r Release) provenance() string {
	if r.hasOwnFiles() {
		return "from its own files"
	}
	return "from saltup's table, which reaches " + salt.NewestTabledRelease
}

func newestTabledLine() int { return salt.LooseVersion(salt.NewestTabledRelease).Line }

// doubts warns when the table had to stand in for files that would have said more.
func (r Release) doubts() []finding.Finding {
	f := finding.Finding{Severity: finding.Warning, Subject: r.Name}
	if r.unfetched != nil {
		f.Kind, f.Evidence = finding.Repository, text.Lines(r.unfetched.Error())
		f.Summary = fmt.Sprintf("The files of Salt %s could not be fetched, so it was judged by saltup's table", r.Name)
		f.Advice = "The table reaches " + salt.NewestTabledRelease + ", and misses whatever a later release changed."
	}
	if r.Version.Line > newestTabledLine() && !r.hasOwnFiles() {
		f.Kind = cmp.Or(f.Kind, finding.UnsupportedVersion)
		f.Summary = fmt.Sprintf("Salt %s is newer than saltup's table, so only what %d breaks was judged", r.Name, newestTabledLine())
		f.Advice = "Give preflight a repository that has this release, with --repo: it then reads the release's own files."
	}
	if f.Kind == "" {
		return nil
	}
	return []finding.Finding{f}
}
