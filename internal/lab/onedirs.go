package lab

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

var onedirName = regexp.MustCompile(`^salt-(.+)-onedir-linux-\w+\.tar\.xz$`)

// onedirs serves archives as Artifactory does, by "VERSION/FILE".
type onedirs map[string]onedir

type onedir struct {
	path   string
	size   int64
	digest func() (string, error)
}

func newOnedirs(paths []string) (onedirs, error) {
	all := onedirs{}
	for _, path := range paths {
		match := onedirName.FindStringSubmatch(filepath.Base(path))
		if match == nil {
			return nil, fmt.Errorf("%s is not named like salt-VERSION-onedir-linux-ARCH.tar.xz", path)
		}
		info, err := os.Stat(path)
		if err != nil {
			return nil, err
		}
		all[match[1]+"/"+match[0]] = onedir{path, info.Size(), sync.OnceValues(func() (string, error) { return fileDigest(path) })}
	}
	return all, nil
}

func (o onedirs) route(mux *http.ServeMux) {
	const files, api = "/artifactory/saltproject-generic/onedir", "/artifactory/api/storage/saltproject-generic/onedir"
	mux.HandleFunc(files+"/{name...}", o.serveFile)
	mux.HandleFunc(api+"/{name...}", o.serveInfo)
	mux.HandleFunc(api, o.serveInfo)
}

// children lists a folder, "" or a version. Folders end in a slash.
func (o onedirs) children(folder string) []string {
	names := map[string]bool{}
	for key := range o {
		version, file, _ := strings.Cut(key, "/")
		switch strings.TrimSuffix(folder, "/") {
		case "":
			names[version+"/"] = true
		case version:
			names[file] = true
		}
	}
	return slices.Sorted(maps.Keys(names))
}

func (o onedirs) serveFile(w http.ResponseWriter, r *http.Request) {
	name, wantsDigest := strings.CutSuffix(r.PathValue("name"), ".sha256")
	archive, found := o[name]
	switch children := o.children(name); {
	case found && wantsDigest:
		digest, err := archive.digest()
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		fmt.Fprint(w, digest)
	case found:
		http.ServeFile(w, r, archive.path)
	case len(children) > 0:
		fmt.Fprintln(w, "<!DOCTYPE html>\n<html><body><pre>")
		for _, child := range append([]string{"../"}, children...) {
			fmt.Fprintf(w, "<a href=\"%s\">%[1]s</a>\n", child)
		}
		fmt.Fprintln(w, "</pre></body></html>")
	default:
		http.NotFound(w, r)
	}
}

func (o onedirs) serveInfo(w http.ResponseWriter, r *http.Request) {
	name := r.PathValue("name")
	info := map[string]any{"repo": "saltproject-generic", "path": "/onedir/" + name}
	if archive, found := o[name]; found {
		digest, err := archive.digest()
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		info["checksums"] = map[string]string{"sha256": digest}
		info["size"] = strconv.FormatInt(archive.size, 10)
		info["downloadUri"] = Repo + "/saltproject-generic/onedir/" + name
	} else {
		var children []map[string]any
		for _, child := range o.children(name) {
			uri, folder := strings.CutSuffix("/"+child, "/")
			children = append(children, map[string]any{"uri": uri, "folder": folder})
		}
		if children == nil {
			http.NotFound(w, r)
			return
		}
		info["children"] = children
	}
	w.Header().Set("Content-Type", "application/json")
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	_ = encoder.Encode(info) // The client has gone.
}

func fileDigest(path string) (string, error) {
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	sum := sha256.New()
	_, err = io.Copy(sum, f)
	return fmt.Sprintf("%x", sum.Sum(nil)), err
}
