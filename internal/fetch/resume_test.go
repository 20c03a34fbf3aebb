package fetch

import (
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"
)

func TestResumeAsksOnlyForTheRest(t *testing.T) {
	const whole = "0123456789"
	for name, handler := range map[string]http.HandlerFunc{
		"with ranges": func(w http.ResponseWriter, r *http.Request) {
			if got := r.Header.Get("Range"); got != "bytes=4-" {
				t.Errorf("it asked for %q", got)
			}
			http.ServeContent(w, r, "", time.Time{}, strings.NewReader(whole))
		},
		"without ranges": func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, whole) },
	} {
		server := httptest.NewServer(handler)
		body, _, err := New(Options{}).Resume(t.Context(), server.URL, strings.NewReader(whole[:4]))
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if rest, err := io.ReadAll(body); string(rest) != whole[4:] || err != nil {
			t.Errorf("%s: got %q, %v", name, rest, err)
		}
		body.Close()
		server.Close()
	}
}

func TestAPageResolvesLinksFromWhereItWasFound(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/old/" {
			http.Redirect(w, r, "/new/page/", http.StatusFound)
			return
		}
		_, _ = io.WriteString(w, r.Header.Get("Accept"))
	}))
	defer server.Close()
	withLogin := strings.Replace(server.URL, "//", "//me:secret@", 1)
	page, err := New(Options{}).Page(t.Context(), withLogin+"/old/", "text/html", 100)
	if err != nil || string(page.Data) != "text/html" {
		t.Fatalf("got %q, %v", page.Data, err)
	}
	for reference, want := range map[string]string{
		"../a.whl":                 withLogin + "/new/a.whl",
		server.URL + "/b.whl":      withLogin + "/b.whl",
		"https://other.test/c.whl": "https://other.test/c.whl",
		"file:///srv/d.whl":        "",
	} {
		if link, ok := page.Link(reference); ok != (want != "") || (ok && link.String() != want) {
			t.Errorf("%s leads to %v, want %q", reference, link, want)
		}
	}
}

func TestARefusalBySaltsRepositoryIsAnOutage(t *testing.T) {
	for host, want := range map[string]string{SaltHost: "needs no login, so it has an outage", "mirror.test": "put a user name"} {
		u := &url.URL{Scheme: "https", Host: host, Path: "/artifactory"}
		fault := statusFault(&http.Response{StatusCode: http.StatusUnauthorized, Request: &http.Request{URL: u}}, u)
		if !strings.Contains(fault.Error(), want) {
			t.Errorf("%s: %v", host, fault)
		}
	}
}
