package python

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"

	"github.com/saltup/saltup/internal/host"
)

// FromIndex reports whether a distribution may have come from a package index. pip records any other source, such as
// a directory or a git repository (PEP 610). A project of the same name on an index may then be a stranger's.
func (s *Site) FromIndex(d Dist) bool {
	return !s.host.Exists(filepath.Join(d.Path, "direct_url.json"))
}

// Installer names the tool that installed a distribution, such as pip, or is empty.
func (s *Site) Installer(d Dist) string {
	return strings.TrimSpace(s.host.ReadText(filepath.Join(d.Path, "INSTALLER")))
}

// CondaPackage is conda's record of a package that it has installed.
type CondaPackage struct {
	Name    string `json:"name"`
	Version string `json:"version"`
	// Files are relative to the environment's directory.
	Files []string `json:"files"`
}

// CondaEnv is a conda environment. The zero value is none, and owns nothing.
type CondaEnv struct {
	Dir      string
	Packages []CondaPackage
}

// IsCondaEnv reports whether conda manages the Python in this prefix.
func IsCondaEnv(h *host.Host, prefix string) bool {
	return filepath.IsAbs(prefix) && h.Exists(filepath.Join(prefix, "conda-meta"))
}

// ReadCondaEnv returns the conda environment that a path lies in.
func ReadCondaEnv(h *host.Host, path string) CondaEnv {
	for dir := path; filepath.IsAbs(dir) && dir != "/"; dir = filepath.Dir(dir) {
		if !IsCondaEnv(h, dir) {
			continue
		}
		env := CondaEnv{Dir: dir}
		for _, file := range h.GlobIn(dir, "conda-meta/*.json") {
			var p CondaPackage
			if data, _ := h.ReadStart(file, 64<<20); json.Unmarshal(data, &p) == nil && p.Name != "" {
				env.Packages = append(env.Packages, p)
			}
		}
		return env
	}
	return CondaEnv{}
}

// Owner returns the package that put a module's file or folder there, even if that is gone now.
func (e CondaEnv) Owner(path string) (CondaPackage, bool) {
	relative := strings.TrimPrefix(path, e.Dir+"/")
	return first(e.Packages, func(p CondaPackage) bool {
		return slices.ContainsFunc(p.Files, func(file string) bool { return Within(file, relative) || file == relative+".py" })
	})
}
