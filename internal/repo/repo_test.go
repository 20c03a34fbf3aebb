package repo

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/saltup/saltup/internal/fetch"
	"github.com/saltup/saltup/internal/salt"
)

const (
	api     = storageAPI + onedirPath
	index   = onedirPath + "/"
	archive = "/3006.1/salt-3006.1-onedir-linux-x86_64.tar.xz"
	digest  = "3bbc89d18ff1cef340bfe662d0e973db8387c9affbb0633df1645725bb63786e"
)

type pages map[string]string

// mirror serves pages. A number is an HTTP status, and "header" is a file with a checksum header.
func mirror(t *testing.T, pages pages) *Repo {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		page, ok := pages[strings.TrimPrefix(r.URL.Path, "/artifactory")]
		if code, err := strconv.Atoi(page); err == nil {
			w.WriteHeader(code)
		} else if !ok {
			http.NotFound(w, r)
		} else if page == "header" {
			w.Header().Set("X-Checksum-Sha256", digest)
		}
		fmt.Fprint(w, page)
	}))
	t.Cleanup(server.Close)
	return New(fetch.New(fetch.Options{}).Once(), server.URL+"/artifactory/")
}

func TestVersions(t *testing.T) {
	const want = "[3008.0rc1 3008.1 3008.1-1 3008.9 3008.10]"
	const page = `<html><a href="../">..</a> <A HREF='3008.10/'>x</A> <a href=./3008.9/>x</a> <a href="/a/onedir/3008.1-1/?C=N">x</a>
		<a href="https://mirror.example/onedir/3008.1">x</a> <a href="3008.0rc1/">x</a> <a href="3008.9/">again</a>
		<a href="3008/">line</a> <a href="latest/">3009.0</a>`
	for name, pages := range map[string]pages{
		"JSON": {api: "\ufeff" + `{"children": [{"uri": "/3008.10", "folder": true}, {"uri": "/3008.9", "folder": "true"},
			{"uri": "/3008.1-1"},
			{"uri": "/3008.1", "folder": true}, {"uri": "/3008.0rc1", "folder": true},
			{"uri": "/3009.0", "folder": "false"}, {"uri": "/3009.1", "folder": false}]}`},
		"no API":             {index: page},
		"API forbidden":      {api: "403", index: page},
		"API down":           {api: "500", index: page},
		"API is a web page":  {api: "<html>Sign in</html>", index: page},
		"API is another one": {api: `[1, 2]`, index: page},
	} {
		if got, err := mirror(t, pages).Versions(t.Context()); err != nil || fmt.Sprint(got) != want {
			t.Errorf("%s: got %v, %v", name, got, err)
		}
	}
}

func TestVersionsNamesTheCause(t *testing.T) {
	for word, pages := range map[string]pages{
		"404":                   {},
		"401":                   {api: "401"},
		"403":                   {index: "403"},
		"503":                   {api: "503"},
		"HTML page":             {index: "<html>Sign in</html>"},
		"lists no Salt version": {api: `{"children": []}`, index: "nothing"},
	} {
		if _, err := mirror(t, pages).Versions(t.Context()); err == nil || !strings.Contains(err.Error(), word) {
			t.Errorf("want %q, got %v", word, err)
		}
	}
}

func TestOnedirFindsTheDigest(t *testing.T) {
	file := onedirPath + archive
	for name, c := range map[string]struct {
		pages pages
		size  int64
	}{
		"API":              {pages{api + archive: `{"checksums": {"sha256": "` + digest + `"}, "size": "12"}`}, 12},
		"API, number":      {pages{api + archive: `{"checksums": {"sha256": "` + strings.ToUpper(digest) + `"}, "size": 12}`}, 12},
		"bare file":        {pages{api + archive: `{"checksums": {"sha256": ""}}`, file + ".sha256": digest}, 0},
		"sha256sum's file": {pages{api + archive: "401", file + ".sha256": "\ufeff" + digest + " *" + archive + "\r\n\r\n"}, 0},
		"BSD's, among many": {
			pages{file + ".sha256": "SHA256 (other) = " + strings.Repeat("a", 64) + "\nSHA256 (" + archive + ") = " + digest}, 0,
		},
		"header": {pages{file + ".sha256": "<html>" + strings.Repeat("a", 64), file: "header"}, 6},
	} {
		r := mirror(t, c.pages)
		got, err := r.Onedir(t.Context(), salt.Version{Line: 3006, Minor: 1}, "amd64")
		if err != nil || got.SHA256 != digest || got.Size != c.size || got.URL != r.URL()+file {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}

func TestNoDigestNeedsOneFromTheUser(t *testing.T) {
	a, err := mirror(t, pages{api + archive: "503", onedirPath + archive: "data"}).
		Onedir(t.Context(), salt.Version{Line: 3006, Minor: 1}, "amd64")
	if err != nil {
		t.Fatal(err)
	}
	if _, err := a.Digest(""); fetch.CauseOf(err) != fetch.NoDigest ||
		!strings.Contains(err.Error(), "Request.SHA256") || !strings.Contains(err.Error(), "503") {
		t.Error(err)
	}
	a.SHA256 = strings.Repeat("a", 64)
	if got, err := a.Digest(" sha256:" + strings.ToUpper(digest)); got != digest {
		t.Errorf("the user's digest must win: got %q, %v", got, err)
	}
	if _, err := a.Digest(digest[1:]); err == nil {
		t.Error("a short digest passed")
	}
}

func TestAServerThatIsDownIsNotAMissingDigest(t *testing.T) {
	for code, want := range map[string]fetch.Cause{"503": fetch.Status, "405": ""} {
		_, err := mirror(t, pages{onedirPath + archive: code}).Onedir(t.Context(), salt.Version{Line: 3006, Minor: 1}, "amd64")
		if fetch.CauseOf(err) != want {
			t.Errorf("HEAD answered %s: got %v", code, err)
		}
	}
}

func TestOnedirOfEachCPU(t *testing.T) {
	v := salt.Version{Line: 3006, Minor: 1}
	for _, arch := range []string{"arm64", "aarch64"} {
		got, err := mirror(t, pages{archivePath(v, arch): "header"}).Onedir(t.Context(), v, "arm64")
		if err != nil || got.Name != "salt-3006.1-onedir-linux-"+arch+".tar.xz" {
			t.Errorf("got %+v, %v", got, err)
		}
	}
	for goarch, word := range map[string]string{"arm64": "arm64.tar.xz answered HTTP 404", "riscv64": "Request.Method venv"} {
		if _, err := mirror(t, nil).Onedir(t.Context(), v, goarch); err == nil || !strings.Contains(err.Error(), word) {
			t.Errorf("%s: %v", goarch, err)
		}
	}
}

func TestFolderAsRepository(t *testing.T) {
	dir := t.TempDir()
	r := New(fetch.New(fetch.Options{}), "file://"+dir)
	if _, err := r.Versions(t.Context()); fetch.CauseOf(err) != fetch.NotFound {
		t.Error(err)
	}
	sums := dir + onedirPath + archive + ".sha256"
	if os.MkdirAll(filepath.Dir(sums), 0o700) != nil || os.WriteFile(sums, []byte(digest), 0o600) != nil {
		t.Fatal("cannot write the mirror")
	}
	versions, err := r.Versions(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	if got, err := r.Onedir(t.Context(), versions[0], "amd64"); got.SHA256 != digest {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestIsDefault(t *testing.T) {
	for base, want := range map[string]bool{
		"": true, DefaultURL + "/": true, "http://me:pw@PACKAGES.broadcom.com/artifactory": true,
		"https://mirror.example/artifactory": false, "https://packages.broadcom.com.example/artifactory": false,
	} {
		if New(nil, base).IsDefault() != want {
			t.Errorf("%q: want %v", base, want)
		}
	}
}

func TestBothListingsGiveTheSameVersionsInOrder(t *testing.T) {
	version := rapid.Custom(func(t *rapid.T) salt.Version {
		number := func(low, high int) int { return rapid.IntRange(low, high).Draw(t, "number") }
		return salt.Version{Line: number(3006, 3010), Minor: number(0, 30), Candidate: number(0, 2), Rebuild: number(0, 2)}
	})
	rapid.Check(t, func(t *rapid.T) {
		want := rapid.SliceOfDistinct(version, rapid.ID).Draw(t, "versions")
		page, children := "<pre>", []map[string]any{}
		for _, v := range want {
			page += fmt.Sprintf("<a href=%q>%s</a>\r\n", v.String()+"/", v)
			children = append(children, map[string]any{"uri": "/" + v.String(), "folder": true})
		}
		document, _ := json.Marshal(map[string]any{"children": children})
		slices.SortFunc(want, salt.Version.Compare)
		for _, listing := range []string{page, string(document)} {
			if got := parseListing([]byte(listing)); !slices.Equal(got, want) {
				t.Fatalf("%s gave %v", listing, got)
			}
		}
	})
}

func FuzzListing(f *testing.F) {
	f.Add([]byte(`{"children":[{"uri":"/3008.1-1","folder":true}],"checksums":{"sha256":"` + digest + `"},"size":"1"}`))
	f.Add([]byte(`<a href="3006.9/">3006.9/</a><a href="3008.0rc1/">`))
	f.Add([]byte(digest + "  name\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		versions := parseListing(data)
		for i, v := range versions {
			if again, err := salt.ParseVersion(v.String()); err != nil || again != v || (i > 0 && versions[i-1].Compare(v) >= 0) {
				t.Fatalf("got %v", versions)
			}
		}
		fromAPI, size := parseFileInfo(data)
		fromFile, _ := fetch.DigestFor(data, "name")
		for _, found := range []string{fromAPI, fromFile} {
			if clean, _ := fetch.ParseDigest(found); clean != found || size < 0 {
				t.Fatalf("got %q, size %d", found, size)
			}
		}
	})
}
