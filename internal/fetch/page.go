package fetch

import (
	"context"
	"net/http"
	"net/url"
	"strings"
)

// Page is a document that links to other files.
type Page struct {
	Data []byte
	// asked is the URL with its credentials, and location is where the page was found after any redirects.
	asked, location *url.URL
}

// Page downloads a document of at most limit bytes. accept is the HTTP header that names the preferred media types.
func (c *Client) Page(ctx context.Context, rawURL, accept string, limit int64) (Page, error) {
	u, err := ParseURL(rawURL)
	if err != nil {
		return Page{}, err
	}
	if u.Scheme == "file" {
		data, err := c.Get(ctx, rawURL, limit)
		return Page{Data: data, asked: u, location: u}, err
	}
	d := c.newDownload(ctx, http.MethodGet, u)
	defer d.Close()
	d.accept = accept
	if err := d.connect(); err != nil {
		return Page{}, err
	}
	data, err := readWithin(d, limit, rawURL)
	return Page{Data: data, asked: u, location: d.location}, err
}

// Link returns the URL that a link on the page leads to. The page's credentials go along to its own server only.
// It reports false for a link that is malformed, or by which a server names a file of this machine.
func (p Page) Link(reference string) (*url.URL, bool) {
	target, err := p.location.Parse(strings.TrimSpace(reference))
	if err != nil || (target.Scheme == "file" && p.asked.Scheme != "file") {
		return nil, false
	}
	if target.User == nil && sameServer(p.asked, target) {
		target.User = p.asked.User
	}
	return target, true
}
