package mirror

import (
	"encoding/json"
	"fmt"
	"html"
	"maps"
	"net/url"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/saltup/saltup/internal/repo"
)

// wheelsPath is the package index, as PEP 503 lays it out.
const wheelsPath = "simple"

// pages returns every file that the mirror writes itself, from its manifest. The manifest comes last, so that it
// never names a release before everything that an install of it needs is in place.
func (j *Job) pages() []page {
	var pages []page
	if j.key != nil {
		pages = append(pages, page{repo.KeyPath, j.key.Armored})
	}
	return slices.Concat(pages, onedirPages(j.manifest.Builds), j.wheelPages(), []page{j.manifestPage()})
}

// onedirPages returns the digest beside each archive, and a list of the releases for programs that know no manifest.
func onedirPages(builds []repo.Build) []page {
	var pages []page
	var links []string
	for _, b := range builds {
		if b.Kind == repo.Onedir {
			archive := b.Files[0]
			sum := strings.TrimPrefix(archive.Digest, "sha256:")
			pages = append(pages, page{archive.Path + ".sha256", fmt.Appendf(nil, "%s  %s\n", sum, path.Base(archive.Path))})
			links = appendNew(links, anchor(b.Version+"/", "", b.Version+"/", ""))
		}
	}
	if len(links) == 0 {
		return nil
	}
	return append(pages, htmlPage(repo.OnedirsPath+"/index.html", links))
}

// wheelPages returns a page for each project, the list of the projects, and one page with every wheel. pip checks each
// wheel against the digest in its link.
func (j *Job) wheelPages() []page {
	byProject := map[string][]string{}
	var all, projects []string
	for _, wheel := range j.manifest.Wheels {
		project, filename := path.Base(path.Dir(wheel.Path)), path.Base(wheel.Path)
		fragment := strings.Replace(wheel.Digest, ":", "=", 1)
		byProject[project] = append(byProject[project], anchor(filename, fragment, filename, wheel.RequiresPython))
		all = append(all, anchor(project+"/"+filename, fragment, filename, wheel.RequiresPython))
	}
	// A project whose last wheel is gone gets an empty page, in place of one with dead links.
	for _, project := range j.emptiedProjects {
		byProject[project] = append([]string{}, byProject[project]...)
	}
	if len(byProject) == 0 {
		return nil
	}
	var pages []page
	for _, project := range slices.Sorted(maps.Keys(byProject)) {
		pages = append(pages, htmlPage(path.Join(wheelsPath, project, "index.html"), byProject[project]))
		if len(byProject[project]) > 0 {
			projects = append(projects, anchor(project+"/", "", project, ""))
		}
	}
	return append(pages, htmlPage(wheelsPath+"/index.html", projects), htmlPage(repo.WheelsPagePath, all))
}

func anchor(target, fragment, label, requiresPython string) string {
	attributes := `href="` + html.EscapeString((&url.URL{Path: target, Fragment: fragment}).String()) + `"`
	if requiresPython != "" {
		attributes += ` data-requires-python="` + html.EscapeString(requiresPython) + `"`
	}
	return fmt.Sprintf("<a %s>%s</a><br>\n", attributes, html.EscapeString(label))
}

func htmlPage(name string, anchors []string) page {
	const frame = "<!DOCTYPE html>\n<html>\n<head><title>%s</title></head>\n<body>\n%s</body>\n</html>\n"
	return page{name, fmt.Appendf(nil, frame, html.EscapeString(path.Dir(name)), strings.Join(anchors, ""))}
}

// manifestPage also fills in the sizes that the repository did not give, now that the files are here.
func (j *Job) manifestPage() page {
	m := *j.manifest
	m.Builds, m.Wheels = append([]repo.Build{}, m.Builds...), append([]repo.File{}, m.Wheels...)
	for i, b := range m.Builds {
		if info, err := os.Stat(j.folder.name(b.Files[0].Path)); err == nil && b.Files[0].Size == 0 {
			m.Builds[i].Files = slices.Clone(b.Files)
			m.Builds[i].Files[0].Size = info.Size()
		}
	}
	content, _ := json.MarshalIndent(m, "", "  ") // Its types cannot fail to encode.
	return page{repo.ManifestPath, append(content, '\n')}
}
