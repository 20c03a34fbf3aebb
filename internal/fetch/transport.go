package fetch

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"golang.org/x/net/http/httpproxy"

	"github.com/saltup/saltup/internal/text"
)

// transport applies the proxy and CA variables.
type transport struct {
	proxy func(*url.URL) (*url.URL, error)
	plain *http.Transport
	// secure is made on first use, because reading the system's authorities is slow.
	secure func() (*http.Transport, error)
}

func newTransport(o Options) *transport {
	t := &transport{proxy: proxyFor(o)}
	t.plain = &http.Transport{
		Proxy: func(r *http.Request) (*url.URL, error) { return t.proxy(r.URL) },
		// Go must not decompress an answer by itself, because digests and ranges refer to the bytes as the server
		// stores them.
		DisableCompression: true,
		IdleConnTimeout:    30 * time.Second,
		ReadBufferSize:     64 << 10,
	}
	t.secure = sync.OnceValues(func() (*http.Transport, error) {
		roots, unread := authorities(o.Getenv)
		secure := t.plain.Clone()
		secure.TLSClientConfig = &tls.Config{RootCAs: roots, InsecureSkipVerify: o.Insecure}
		return secure, unread
	})
	return t
}

func (t *transport) RoundTrip(r *http.Request) (*http.Response, error) {
	proxy, err := t.proxy(r.URL)
	if err != nil {
		return nil, err
	}
	next := t.plain
	var unread error
	if r.URL.Scheme == "https" || (proxy != nil && proxy.Scheme == "https") {
		next, unread = t.secure()
	}
	response, err := next.RoundTrip(r)
	if err != nil {
		// The error is explained here because the caller cannot tell which request of a chain of redirects failed.
		return nil, connectionFault(err, r.URL, proxy, unread)
	}
	return response, nil
}

func proxyFor(o Options) func(*url.URL) (*url.URL, error) {
	either := func(name string) string {
		return strings.TrimSpace(cmp.Or(o.Getenv(name), o.Getenv(strings.ToUpper(name))))
	}
	exempt := either("no_proxy")
	// Package httpproxy is asked only whether this host bypasses the proxy. It would silently ignore a malformed
	// proxy, so it is given a placeholder.
	const some = "http://proxy.invalid"
	wanted := (&httpproxy.Config{HTTPProxy: some, HTTPSProxy: some, NoProxy: exempt}).ProxyFunc()
	return func(u *url.URL) (*url.URL, error) {
		raw := cmp.Or(o.Proxy, either(u.Scheme+"_proxy"), either("all_proxy"))
		// Package httpproxy never proxies loopback addresses. A proxy that the user gave as an option is used for
		// those too.
		insisted := o.Proxy != "" && exempt == ""
		if through, _ := wanted(u); raw == "" || (through == nil && !insisted) {
			return nil, nil
		}
		if !strings.Contains(raw, "://") {
			raw = "http://" + raw
		}
		proxy, err := url.Parse(raw)
		if err != nil || proxy.Hostname() == "" || text.HasUnescapedLogin(raw) {
			return nil, fail(Proxy, "write it as http://proxy.example.com:3128", "the proxy %q is not a usable URL", text.RedactURL(raw))
		}
		return proxy, nil
	}
}

// authorities returns the system's certificate authorities with those that the
// variables add, or nil when they add none. The error lists the files that gave
// nothing, which matters only once a certificate has been refused.
func authorities(getenv func(string) string) (*x509.CertPool, error) {
	system := sync.OnceValue(func() *x509.CertPool {
		if pool, err := x509.SystemCertPool(); err == nil {
			return pool
		}
		return x509.NewCertPool()
	})
	var pool *x509.CertPool
	add := func(path string) bool {
		pool = system()
		data, err := os.ReadFile(path)
		return err == nil && pool.AppendCertsFromPEM([]byte(strings.TrimPrefix(string(data), "\ufeff")))
	}
	var unread []error
	for _, name := range []string{"SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE"} {
		if path := getenv(name); path != "" && !add(path) {
			unread = append(unread, fmt.Errorf("%s=%s holds no readable certificate", name, path))
		}
	}
	for _, dir := range filepath.SplitList(getenv("SSL_CERT_DIR")) {
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			add(filepath.Join(dir, entry.Name()))
		}
	}
	return pool, errors.Join(unread...)
}
