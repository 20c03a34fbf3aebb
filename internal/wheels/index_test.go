package wheels

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/saltup/saltup/internal/fetch"
	"github.com/saltup/saltup/internal/python"
	"github.com/saltup/saltup/internal/wheels/wheeltest"
)

func TestBothFormsOfAPageGiveTheSameWheel(t *testing.T) {
	const filename = "a_b-1.0+local-py3-none-any.whl"
	for form, page := range map[string]string{
		"HTML": "\ufeff<!DOCTYPE html>\r\n" + `<A HREF="../../files/a_b-1.0%2Blocal-py3-none-any.whl#sha256=AB12"
			data-core-metadata="sha256=1" data-requires-python="&gt;=3.8">x</A>
			<a href="a_b-2.0-py3-none-any.whl" data-requires-python="&gt;=4">y</a>
			<a href="a_b-3.0-py3-none-any.whl" data-yanked="">z</a> <a href="other-9-py3-none-any.whl">w</a>`,
		"JSON": `{"meta": {"api-version": "1.1"}, "files": [
			{"url": "/files/a_b-1.0%2Blocal-py3-none-any.whl", "hashes": {"md5": "00", "sha256": "ab12"}, "yanked": false,
			 "requires-python": ">=3.8", "core-metadata": {"sha256": "1"}},
			{"url": "a_b-2.0-py3-none-any.whl", "hashes": {}, "requires-python": ">=4"},
			{"url": "a_b-3.0-py3-none-any.whl", "hashes": {}, "requires-python": null, "yanked": "it was broken"}]}`,
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			switch r.URL.Path {
			case "/simple/a-b/":
				_, _ = io.WriteString(w, page)
			case "/files/" + filename + ".metadata":
				_, _ = io.WriteString(w, wheeltest.Metadata(filename))
			default:
				http.NotFound(w, r)
			}
		}))
		index := NewIndex(fetch.New(fetch.Options{}), server.URL+"/simple/")
		resolver := NewResolver(index, func(_ context.Context, w Wheel) (string, error) {
			return "", errors.New("it downloaded " + w.Filename + ", although the index serves its metadata")
		})
		chosen, err := resolver.Resolve(t.Context(), Target{Python: "3.11.2", Machine: "x86_64"}, []python.Requirement{{Name: "A.B"}})
		server.Close()
		if err != nil || len(chosen.Wheels) != 1 {
			t.Fatalf("%s: got %v, %v", form, chosen, err)
		}
		w := chosen.Wheels[0]
		if w.Filename != filename || w.Digest != "sha256:ab12" || w.RequiresPython != ">=3.8" || strings.Contains(w.URL, "#") {
			t.Errorf("%s: got %+v", form, w)
		}
	}
}

func TestALocalIndexNeedsNoPages(t *testing.T) {
	dir := t.TempDir()
	if err := errors.Join(os.Mkdir(dir+"/a", 0o755), os.WriteFile(dir+"/a/a-1-py3-none-any.whl", nil, 0o644)); err != nil {
		t.Fatal(err)
	}
	index := NewIndex(fetch.New(fetch.Options{}), "file://"+dir)
	for name, want := range map[string]bool{"A": true, "b": false} {
		if has, err := index.Has(t.Context(), name); has != want || err != nil {
			t.Errorf("%s: got %v, %v", name, has, err)
		}
	}
}

func FuzzParseFilename(f *testing.F) {
	f.Add("a_b-1!2.0+x-1b-cp39.cp310-abi3-manylinux_2_17_x86_64.manylinux2014_x86_64.whl")
	f.Fuzz(func(t *testing.T, name string) {
		w, ok := ParseFilename(name)
		if ok && (filepath.Base(w.Filename) != name || name[0] == '.' || strings.ContainsAny(w.Project, "./")) {
			t.Errorf("%q is taken for a wheel, and is no plain name", name)
		}
	})
}
