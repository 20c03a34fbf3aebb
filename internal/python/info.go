// Package python finds the interpreter behind a program, asks it about itself
// and its modules with an embedded probe, and reads what lies on its module path.
package python

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/saltup/saltup/internal/versions"
)

// Info is what an interpreter says about itself.
type Info struct {
	Executable string `json:"executable"`
	Version    string `json:"version"`
	Prefix     string `json:"prefix"`
	Venv       bool   `json:"venv"`
	// Marker is the path of PEP 668's EXTERNALLY-MANAGED file. It is empty when there is none, and in a venv, where the
	// marker does not apply.
	Marker string `json:"marker"`
	Stdlib string `json:"stdlib"`
	// Builtin names the modules that are compiled in.
	Builtin []string `json:"builtin"`
	// Path is where it looks for modules, in order.
	Path []string `json:"path"`
	// Sites are the interpreter's own directories for installed packages.
	Sites      []string `json:"sites"`
	UserSite   string   `json:"user_site"`
	PythonPath string   `json:"pythonpath"`
}

// Minor returns the version without its patch level, such as 3.11.
func (i Info) Minor() string { return versions.Minor(i.Version) }

// Place is the kind of a directory on the module path.
type Place string

// The places.
const (
	Stdlib Place = "stdlib"
	// System is the interpreter's own site directory.
	System Place = "system"
	// Local is where pip installs for a distribution's Python, under /usr/local.
	Local      Place = "local"
	User       Place = "user"
	Venv       Place = "venv"
	Extras     Place = "extras"
	PythonPath Place = "PYTHONPATH"
	Other      Place = "other"
)

var extrasDir = regexp.MustCompile(`^extras-\d+\.\d+$`)

// Place tells what kind of directory dir is.
func (i Info) Place(dir string) Place {
	site := slices.Contains(i.Sites, dir) || strings.HasSuffix(dir, "-packages")
	switch {
	case dir == i.Stdlib, strings.HasSuffix(dir, ".zip"), filepath.Base(dir) == "lib-dynload",
		Within(dir, i.Stdlib) && !strings.Contains(dir, "-packages"):
		return Stdlib
	case dir == i.UserSite:
		return User
	case extrasDir.MatchString(filepath.Base(dir)):
		return Extras
	case !slices.Contains(i.Sites, dir) &&
		slices.ContainsFunc(filepath.SplitList(i.PythonPath), func(p string) bool { return filepath.Join("/", p) == dir }):
		return PythonPath
	case site && i.Venv && Within(dir, i.Prefix):
		return Venv
	// On FreeBSD the system's own Python is in /usr/local, so a directory there is not one that only pip uses.
	case site && Within(dir, "/usr/local") && !Within(i.Stdlib, "/usr/local"):
		return Local
	case site:
		return System
	}
	return Other
}

// Within reports whether path is dir or lies under it.
func Within(path, dir string) bool {
	return dir != "" && strings.HasPrefix(path, dir) && (len(path) == len(dir) || dir[len(dir)-1] == '/' || path[len(dir)] == '/')
}

// Top returns the first part of a dotted name.
func Top(module string) string {
	top, _, _ := strings.Cut(module, ".")
	return top
}

var moduleName = regexp.MustCompile(`^[\pL_][\pL\pN_]*(\.[\pL\pN_]+)*$`)

// IsModuleName reports whether s could follow the word import.
func IsModuleName(s string) bool { return moduleName.MatchString(s) }
