package fetch

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"math/big"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func environment(pairs ...string) Options {
	return Options{Getenv: func(name string) string {
		for i := 0; i < len(pairs); i += 2 {
			if pairs[i] == name {
				return pairs[i+1]
			}
		}
		return ""
	}}
}

// serveTLS serves with a certificate for ip that is valid for two days from
// start, and returns the file that holds it.
func serveTLS(t *testing.T, ip string, start time.Time, handler http.HandlerFunc) (url, ca string) {
	public, private, _ := ed25519.GenerateKey(nil)
	template := &x509.Certificate{
		SerialNumber: big.NewInt(1), NotBefore: start, NotAfter: start.AddDate(0, 0, 2), IPAddresses: []net.IP{net.ParseIP(ip)},
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	if err != nil {
		t.Fatal(err)
	}
	ca = filepath.Join(t.TempDir(), "ca.pem")
	if err := os.WriteFile(ca, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), 0o600); err != nil {
		t.Fatal(err)
	}
	server := httptest.NewUnstartedServer(handler)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.TLS = &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: private}}}
	server.StartTLS()
	t.Cleanup(server.Close)
	return server.URL, ca
}

func yesterday() time.Time { return time.Now().AddDate(0, 0, -1) }

func TestTrustsTheAuthoritiesThatVariablesName(t *testing.T) {
	url, ca := serveTLS(t, "127.0.0.1", yesterday(), status(200))
	for name, o := range map[string]Options{
		"SSL_CERT_FILE":      environment("SSL_CERT_FILE", ca),
		"SSL_CERT_DIR":       environment("SSL_CERT_DIR", "/absent:"+filepath.Dir(ca)),
		"CURL_CA_BUNDLE":     environment("CURL_CA_BUNDLE", ca, "SSL_CERT_FILE", "/absent"),
		"REQUESTS_CA_BUNDLE": environment("REQUESTS_CA_BUNDLE", ca),
		"insecure":           {Insecure: true},
	} {
		if _, err := hasty(o).Get(t.Context(), url, 1); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
	_, err := hasty(Options{}).Get(t.Context(), url, 1)
	wantFault(t, err, TLS, "not trusted", "SSL_CERT_FILE")
	_, err = hasty(environment("CURL_CA_BUNDLE", "/absent")).Get(t.Context(), url, 1)
	wantFault(t, err, TLS, "CURL_CA_BUNDLE=/absent")
}

func TestCertificateFaults(t *testing.T) {
	for name, c := range map[string]struct {
		ip    string
		start time.Time
		cause Cause
		word  string
	}{
		"clock behind": {"127.0.0.1", time.Now().AddDate(5, 0, 0), Clock, "clock looks wrong"},
		"clock ahead":  {"127.0.0.1", time.Now().AddDate(-5, 0, 0), Clock, "expired on"},
		"another name": {"127.0.0.9", yesterday(), TLS, "for another name"},
	} {
		t.Run(name, func(t *testing.T) {
			url, ca := serveTLS(t, c.ip, c.start, status(200))
			_, err := hasty(environment("CURL_CA_BUNDLE", ca)).Get(t.Context(), url, 1)
			wantFault(t, err, c.cause, c.word)
		})
	}
	plain, _ := serve(t, status(200))
	_, err := hasty(Options{}).Get(t.Context(), strings.Replace(plain, "http:", "https:", 1), 1)
	wantFault(t, err, TLS, "does not speak TLS")
}

func TestUnreachable(t *testing.T) {
	gone := httptest.NewServer(nil)
	gone.Close()
	_, err := hasty(Options{}).Get(t.Context(), gone.URL, 1)
	wantFault(t, err, Unreachable, "connection refused", "tried 3 times")

	_, err = hasty(Options{Proxy: gone.URL}).Get(t.Context(), "https://mirror.invalid/", 1)
	wantFault(t, err, Proxy, "through the proxy", "connection refused")

	// No resolver is asked about a name with an empty label.
	_, err = hasty(Options{}).Get(t.Context(), "https://mirror..invalid/", 1)
	wantFault(t, err, DNS, "mirror..invalid", "DNS")
}

func TestNeverRedirectsFromHTTPSToHTTP(t *testing.T) {
	plain, requests := serve(t, status(200))
	secure, _ := serveTLS(t, "127.0.0.1", yesterday(), status(302, "Location", plain))
	start, _ := serve(t, status(302, "Location", secure))
	for _, url := range []string{secure, start} {
		_, err := hasty(Options{Insecure: true}).Get(t.Context(), url, 1)
		wantFault(t, err, Redirect, "not https")
	}
	if requests.Load() != 0 {
		t.Error("the plain server was asked")
	}
}

func TestCredentialsStayWithTheirServer(t *testing.T) {
	other, _ := serve(t, func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, r.Header.Get("Authorization"), r.Referer())
	})
	home, _ := serve(t, func(w http.ResponseWriter, r *http.Request) {
		user, password, _ := r.BasicAuth()
		switch {
		case user != "me" || password != "s3cret@/":
			w.WriteHeader(http.StatusUnauthorized)
		case r.URL.Path == "/":
			http.Redirect(w, r, "http://"+r.Host+"/moved", http.StatusFound)
		default:
			http.Redirect(w, r, other, http.StatusFound)
		}
	})
	c := hasty(Options{})
	if got, err := c.Get(t.Context(), strings.Replace(home, "//", "//me:s3cret%40%2F@", 1), 100); err != nil || len(got) > 0 {
		t.Errorf("the other server saw %q, %v", got, err)
	}
	_, err := c.Get(t.Context(), strings.Replace(home, "//", "//me:s3cret@", 1), 100)
	if wantFault(t, err, Unauthorized, "refused the credentials"); strings.Contains(err.Error(), "s3cret") {
		t.Errorf("the password is shown: %v", err)
	}
}

func TestSameServer(t *testing.T) {
	from, _ := url.Parse("http://a.example/x")
	for to, want := range map[string]bool{
		"http://A.example:80/y": true, "https://a.example/": true,
		"http://b.a.example/": false, "http://a.example:81/": false, "https://a.example:8443/": false,
	} {
		if u, _ := url.Parse(to); sameServer(from, u) != want {
			t.Errorf("%s: want %v", to, want)
		}
	}
}

func TestGoesThroughAProxy(t *testing.T) {
	proxy, _ := serve(t, func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.URL) })
	got, err := hasty(environment("http_proxy", proxy)).Get(t.Context(), "http://mirror.invalid/a", 100)
	if err != nil || string(got) != "http://mirror.invalid/a" {
		t.Errorf("got %q, %v", got, err)
	}
	refusing, _ := serve(t, status(407))
	_, err = hasty(environment("HTTPS_PROXY", refusing)).Get(t.Context(), "https://mirror.invalid/a", 100)
	wantFault(t, err, Proxy, "Proxy Authentication Required")
	_, err = hasty(environment("https_proxy", "http://me:s3/cret@[")).Get(t.Context(), "https://mirror.invalid/a", 100)
	wantFault(t, err, Proxy, `"http://xxxxx@[" is not a usable URL`)
}

func TestChoosesTheProxy(t *testing.T) {
	for _, c := range []struct {
		options   Options
		url, want string
	}{
		{environment("https_proxy", "p:1", "http_proxy", "q:2"), "https://a.example", "http://p:1"},
		{environment("https_proxy", "p:1"), "http://a.example", "<nil>"},
		{environment("ALL_PROXY", "socks5://p:1"), "https://a.example", "socks5://p:1"},
		{environment("https_proxy", "p:1", "NO_PROXY", "b.test, .example"), "https://a.example", "<nil>"},
		{environment("http_proxy", "p:1"), "http://127.0.0.1", "<nil>"},
		{Options{Proxy: "p:1", Getenv: environment("http_proxy", "q:2").Getenv}, "http://127.0.0.1", "http://p:1"},
	} {
		u, _ := url.Parse(c.url)
		if got, err := proxyFor(c.options)(u); err != nil || fmt.Sprint(got) != c.want {
			t.Errorf("%s: got %v, %v, want %s", c.url, got, err, c.want)
		}
	}
}

func TestParseURL(t *testing.T) {
	for _, good := range []string{"https://a.example/x", " HTTP://me:p%40@[::1]:8080\r\n", "file:///srv/mirror"} {
		if _, err := ParseURL(good); err != nil {
			t.Error(err)
		}
	}
	for _, bad := range []string{
		"", "a.example/x", "/srv/mirror", "ftp://a.example", "https://", "https://a.example:99999", "https://a b/", "file://srv/mirror",
		"me:s3cret@a.example", "https://me:s3cret/x@a.example", "https://me:/s3cret@a.example",
		"https://me:s3cret#@a.example", "https://me:s3cret %@a.example",
	} {
		_, err := ParseURL(bad)
		if wantFault(t, err, BadURL); strings.Contains(err.Error(), "s3cret") {
			t.Errorf("the password is shown: %v", err)
		}
	}
}
