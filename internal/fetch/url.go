package fetch

import (
	"cmp"
	"net/url"
	"strconv"
	"strings"

	"github.com/saltup/saltup/internal/text"
)

// ParseURL reads an http, https or file URL. Its errors never show a password.
func ParseURL(raw string) (*url.URL, error) {
	raw = strings.TrimSpace(raw)
	bad := func(why, advice string) (*url.URL, error) {
		return nil, fail(BadURL, advice, "%q is not a usable URL: %s", text.RedactURL(raw), why)
	}
	const example = "write it as https://mirror.example.com/artifactory or file:///srv/mirror"
	const escape = "percent-encode any of / ? # @ % and space in the user name and password"
	if !strings.Contains(raw, "://") {
		return bad("it does not start with https://, http:// or file://", example)
	}
	u, err := url.Parse(raw)
	switch {
	case err != nil && strings.Contains(raw, "@"), text.HasUnescapedLogin(raw):
		return bad("it is malformed", escape)
	case err != nil:
		return bad("it is malformed", example)
	case u.Scheme == "file":
		if u.Path == "" || u.User != nil || (u.Host != "" && u.Host != "localhost") {
			return bad("a file URL takes three slashes and an absolute path", example)
		}
		return u, nil
	case u.Scheme != "http" && u.Scheme != "https":
		return bad("only https, http and file are supported", example)
	case u.Hostname() == "":
		return bad("it names no host", example)
	case strings.HasSuffix(u.Host, ":") && strings.Contains(raw, "@"):
		return bad("it is malformed", escape)
	}
	if port, err := strconv.Atoi(cmp.Or(u.Port(), "80")); err != nil || port < 1 || port > 65535 {
		return bad("its port is not between 1 and 65535", example)
	}
	return u, nil
}

// show writes a URL for a message, without its credentials and without its query, which often holds a signature.
func show(u *url.URL) string {
	return (&url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path}).String()
}

// sameServer reports whether credentials meant for one URL may go to another:
// the same host and port, or the same host's move from http to https.
func sameServer(from, to *url.URL) bool {
	port := func(u *url.URL) string {
		return cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme])
	}
	upgrade := port(from) == "80" && to.Scheme == "https" && port(to) == "443"
	return strings.EqualFold(from.Hostname(), to.Hostname()) && (port(from) == port(to) || upgrade)
}
