package wheels

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"path"
	"strings"

	"golang.org/x/net/html"

	"github.com/saltup/saltup/internal/fetch"
	"github.com/saltup/saltup/internal/python"
	"github.com/saltup/saltup/internal/text"
)

const (
	// DefaultIndex is PyPI.
	DefaultIndex = "https://pypi.org/simple"

	// The largest pages on PyPI have a few megabytes.
	maxPage = 64 << 20
	// pageFormats asks for the JSON of PEP 691, and accepts the HTML of PEP 503.
	pageFormats = "application/vnd.pypi.simple.v1+json, application/vnd.pypi.simple.v1+html; q=0.1, text/html; q=0.01"
)

// Index is a package index with the simple API. It reads each project's page once.
type Index struct {
	client   *fetch.Client
	base     string
	projects map[string]*project
}

// project is what an index has of one project.
type project struct {
	wheels []Wheel
	// sources are the names of its source archives.
	sources []string
}

// NewIndex returns the index at base, or PyPI when base is empty. Nothing is contacted yet.
func NewIndex(client *fetch.Client, base string) *Index {
	base = cmp.Or(strings.TrimRight(strings.TrimSpace(base), "/"), DefaultIndex)
	return &Index{client: client, base: base, projects: map[string]*project{}}
}

// String returns the index's URL, without its credentials.
func (x *Index) String() string { return text.WithoutCredentials(x.base) }

// Has reports whether the index has any file of a project.
func (x *Index) Has(ctx context.Context, name string) (bool, error) {
	p, err := x.project(ctx, python.Normalize(name))
	return err == nil && len(p.wheels)+len(p.sources) > 0, err
}

// project returns an empty project for one that the index does not know.
func (x *Index) project(ctx context.Context, name string) (*project, error) {
	if p := x.projects[name]; p != nil {
		return p, nil
	}
	links, err := x.links(ctx, name)
	if err != nil && fetch.CauseOf(err) != fetch.NotFound {
		return nil, fmt.Errorf("cannot read the package index's page of %s: %w", name, err)
	}
	p := &project{}
	for _, l := range links {
		filename := path.Base(l.target.Path)
		if strings.HasSuffix(filename, ".tar.gz") || strings.HasSuffix(filename, ".tar.bz2") || strings.HasSuffix(filename, ".zip") {
			p.sources = append(p.sources, filename)
		} else if w, ok := ParseFilename(filename); ok && w.Project == name {
			w.Digest = l.digest()
			l.target.Fragment = ""
			w.URL, w.Size, w.RequiresPython = l.target.String(), l.Size, l.RequiresPython
			w.yanked, w.hasMetadataFile = isSet(l.Yanked), isSet(l.CoreMetadata)
			p.wheels = append(p.wheels, w)
		}
	}
	x.projects[name] = p
	return p, nil
}

// link is a file on a project's page, with the fields of PEP 691.
type link struct {
	URL            string            `json:"url"`
	Hashes         map[string]string `json:"hashes"`
	Size           int64             `json:"size"`
	RequiresPython string            `json:"requires-python"`
	// Yanked is a boolean or a reason, and CoreMetadata is a boolean or a set of digests.
	Yanked       any `json:"yanked"`
	CoreMetadata any `json:"core-metadata"`

	target *url.URL
}

func isSet(value any) bool { return value != nil && value != false }

// digest returns the best of the link's digests. An HTML page gives one in the URL's fragment.
func (l link) digest() string {
	inFragment, _ := url.ParseQuery(l.target.Fragment)
	for _, algorithm := range []string{"sha256", "sha512", "sha384", "sha224", "sha1", "md5"} {
		if sum := cmp.Or(l.Hashes[algorithm], inFragment.Get(algorithm)); sum != "" {
			return algorithm + ":" + strings.ToLower(sum)
		}
	}
	return ""
}

func (x *Index) links(ctx context.Context, name string) ([]link, error) {
	address := x.base + "/" + name + "/"
	if u, err := fetch.ParseURL(address); err == nil && u.Scheme == "file" {
		if _, err := os.Stat(u.Path + "index.html"); err != nil {
			return folderLinks(u.Path), nil
		}
		address += "index.html"
	}
	page, err := x.client.Page(ctx, address, pageFormats, maxPage)
	if err != nil {
		return nil, err
	}
	listed, err := parsePage(page.Data)
	var links []link
	for _, l := range listed {
		if target, ok := page.Link(l.URL); ok {
			l.target = target
			links = append(links, l)
		}
	}
	return links, err
}

// folderLinks lists a local project's folder that has no page.
func folderLinks(dir string) []link {
	entries, _ := os.ReadDir(dir)
	var links []link
	for _, entry := range entries {
		links = append(links, link{target: &url.URL{Scheme: "file", Path: dir + entry.Name()}})
	}
	return links
}

// parsePage reads a project's page in either format. The content tells which, since a static server does not.
func parsePage(data []byte) ([]link, error) {
	page := strings.TrimSpace(text.Decode(data))
	if strings.HasPrefix(page, "{") {
		var document struct{ Files []link }
		err := json.Unmarshal([]byte(page), &document)
		return document.Files, err
	}
	var links []link
	for tokens := html.NewTokenizer(strings.NewReader(page)); tokens.Next() != html.ErrorToken; {
		if token := tokens.Token(); token.Data == "a" && len(token.Attr) > 0 {
			links = append(links, anchorLink(token.Attr))
		}
	}
	return links, nil
}

func anchorLink(attributes []html.Attribute) link {
	var l link
	for _, attribute := range attributes {
		switch attribute.Key {
		case "href":
			l.URL = attribute.Val
		case "data-requires-python":
			l.RequiresPython = attribute.Val
		case "data-yanked":
			l.Yanked = true
		case "data-core-metadata", "data-dist-info-metadata":
			l.CoreMetadata = attribute.Val != "false"
		}
	}
	return l
}
