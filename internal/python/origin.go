package python

import (
	"cmp"
	"encoding/json"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/record"
)

// FromIndex reports whether a distribution may have come from a package index. pip records any other source, such as
// a directory or a git repository (PEP 610). A project of the same name on an index may then be a stranger's.
func (s *Site) FromIndex(d Dist) bool {
	return !s.host.Exists(filepath.Join(d.Path, "direct_url.json"))
}

// Source is where pip or uv took a distribution from, when that was no index.
type Source struct {
	// Requirement installs it from there again. It is a directory for an editable install.
	Requirement string
	Editable    bool
}

// SourceOf reads a distribution's direct_url.json. The result is the zero value for a distribution from an index.
func (s *Site) SourceOf(d Dist) Source {
	var direct struct {
		URL          string `json:"url"`
		Subdirectory string `json:"subdirectory"`
		Dir          struct {
			Editable bool `json:"editable"`
		} `json:"dir_info"`
		VCS struct {
			Name   string `json:"vcs"`
			Commit string `json:"commit_id"`
		} `json:"vcs_info"`
	}
	if json.Unmarshal([]byte(s.host.ReadText(filepath.Join(d.Path, "direct_url.json"))), &direct) != nil {
		return Source{}
	}
	if address, err := url.Parse(direct.URL); err == nil && direct.Dir.Editable && filepath.IsAbs(address.Path) {
		return Source{Requirement: filepath.Join(address.Path, direct.Subdirectory), Editable: true}
	}
	if direct.VCS.Name != "" {
		direct.URL = direct.VCS.Name + "+" + direct.URL + "@" + direct.VCS.Commit
	}
	if direct.Subdirectory != "" {
		direct.URL += "#subdirectory=" + direct.Subdirectory
	}
	return Source{Requirement: d.Name + " @ " + direct.URL}
}

// Installer names the tool that installed a distribution, such as pip, or is empty.
func (s *Site) Installer(d Dist) string {
	return strings.TrimSpace(s.host.ReadText(filepath.Join(d.Path, "INSTALLER")))
}

// CondaPackage is conda's record of a package that it has installed.
type CondaPackage struct {
	Name    string `json:"name"`
	Version string `json:"version"`
	Build   string `json:"build"`
	// Cache is where conda unpacked the package. It may have been cleaned since.
	Cache string `json:"extracted_package_dir"`
	// Files are relative to the environment's directory.
	Files []string `json:"files"`
	Paths struct {
		List []condaPath `json:"paths"`
	} `json:"paths_data"`
}

type condaPath struct {
	Path string `json:"_path"`
	Type string `json:"path_type"`
	// Digest is that of the file in the package. conda writes the environment's directory into some files, and
	// InPrefix is the digest after that.
	Digest   string `json:"sha256"`
	InPrefix string `json:"sha256_in_prefix"`
}

// Contents returns the record of a package's regular files, except for bytecode.
func (e CondaEnv) Contents(p CondaPackage) (files []record.File) {
	// Where a package is for any Python, conda's digests are under "site-packages/", and its files where they went.
	var lib string
	if file, ok := first(p.Files, func(file string) bool { return strings.Contains(file, "/site-packages/") }); ok {
		lib, _, _ = strings.Cut(file, "site-packages/")
	}
	for _, entry := range p.Paths.List {
		if strings.HasPrefix(entry.Path, "site-packages/") {
			entry.Path = lib + entry.Path
		}
		file := record.File{Path: filepath.Join(e.Dir, entry.Path), Size: record.UnknownSize, Digest: cmp.Or(entry.InPrefix, entry.Digest)}
		if entry.Type == "hardlink" && filepath.IsLocal(entry.Path) && !strings.HasSuffix(entry.Path, ".pyc") && file.HasDigest() {
			files = append(files, file)
		}
	}
	return files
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
