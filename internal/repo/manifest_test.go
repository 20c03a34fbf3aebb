package repo

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/saltup/saltup/internal/fetch"
	"github.com/saltup/saltup/internal/salt"
)

// firstManifest is in format 1, which every later release must read.
const firstManifest = `{"format": 1, "asked": {"versions": ["3008"]}, "builds": [
	{"version": "3008.1-1", "kind": "deb", "arch": "amd64", "package_version": "3008.1-1", "files": []},
	{"version": "3008.2", "kind": "deb", "arch": "arm64", "package_version": "3008.2", "files": []},
	{"version": "3008.3", "kind": "onedir", "arch": "amd64", "files": []}],
	"wheels": [{"path": "simple/a/a-1-py3-none-any.whl", "size": 1, "digest": "sha256:00"}]}`

func repoThatAnswers(t *testing.T, body string) *Repo {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, body) }))
	t.Cleanup(server.Close)
	return New(fetch.New(fetch.Options{}), server.URL+"/my mirror")
}

func TestAMirrorOffersOnlyWhatItHoldsForTheMachine(t *testing.T) {
	r := repoThatAnswers(t, "\ufeff"+strings.ReplaceAll(firstManifest, "\n", "\r\n"))
	m, err := r.Manifest(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	if build, err := m.Pick(salt.Want{}, Deb, "amd64", "M"); build.PackageVersion != "3008.1-1" {
		t.Errorf("got %v, %v", build, err)
	}
	const want = "the mirror M holds no rpms for amd64, only debs for amd64, debs for arm64 and onedirs for amd64. " +
		"`saltup mirror DIR --method package --arch amd64` adds them"
	if _, err := m.Pick(salt.Want{}, RPM, "amd64", "M"); err == nil || err.Error() != want {
		t.Errorf("got %v", err)
	}
	if versions, err := r.Versions(t.Context()); fmt.Sprint(versions) != "[3008.1-1 3008.2 3008.3]" {
		t.Errorf("got %v, %v", versions, err)
	}
	if page := r.WheelsPage(t.Context()); !strings.HasSuffix(page, "/my%20mirror/simple/wheels.html") {
		t.Errorf("got %s", page)
	}
}

func TestOnlyAManifestIsTakenForOne(t *testing.T) {
	for body, want := range map[string]string{
		`<html><a class="format">Welcome</a>`: "",
		`{"errors": [{"status": 404}]}`:       "",
		firstManifest[:100]:                   "is damaged",
		`{"format": 2}`:                       "only a newer saltup reads",
	} {
		if m, err := repoThatAnswers(t, body).Manifest(t.Context()); m != nil || (err == nil) != (want == "") ||
			(err != nil && !strings.Contains(err.Error(), want)) {
			t.Errorf("%s gives %v, %v", body, m, err)
		}
	}
}
