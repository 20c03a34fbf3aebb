package wheels

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/saltup/saltup/internal/fetch"
	"github.com/saltup/saltup/internal/python"
	"github.com/saltup/saltup/internal/wheels/wheeltest"
)

// resolveAgainst serves an index and resolves requirements on it. Each line of files is a file's name, with "yanked"
// and its requirements after "|". A name without tags is a pure wheel. It returns the chosen files, or the error.
func resolveAgainst(t *testing.T, files string, target Target, requirements ...string) (result string, downloads int) {
	t.Helper()
	pages, requires := map[string]string{}, map[string][]string{}
	for line := range strings.Lines(strings.TrimSpace(files)) {
		parts := strings.Split(strings.TrimSpace(line), " | ")
		name, yanked := strings.CutSuffix(parts[0], " yanked")
		if strings.Count(name, "-") == 1 && !strings.HasSuffix(name, ".tar.gz") {
			name += "-py3-none-any"
		}
		if !strings.HasSuffix(name, ".tar.gz") {
			name += ".whl"
		}
		project, _, _ := strings.Cut(name, "-")
		pages[python.Normalize(project)] += fmt.Sprintf("<a href='%s' %s>x</a>", name, map[bool]string{true: "data-yanked"}[yanked])
		requires[name] = parts[1:]
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if page, ok := pages[path.Base(r.URL.Path)]; ok {
			_, _ = io.WriteString(w, page)
		} else {
			http.NotFound(w, r)
		}
	}))
	defer server.Close()
	dir := t.TempDir()
	resolver := NewResolver(NewIndex(fetch.New(fetch.Options{}), server.URL), func(_ context.Context, w Wheel) (string, error) {
		downloads++
		name := filepath.Join(dir, w.Filename)
		return name, os.WriteFile(name, wheeltest.Build(w.Filename, requires[w.Filename]...), 0o644)
	})
	var parsed []python.Requirement
	for _, line := range requirements {
		requirement, _ := python.ParseRequirement(line)
		parsed = append(parsed, requirement)
	}
	chosen, err := resolver.Resolve(t.Context(), target, parsed)
	if err != nil {
		return strings.ReplaceAll(err.Error(), server.URL, "INDEX"), downloads
	}
	var names []string
	for _, w := range chosen.Wheels {
		names = append(names, strings.TrimSuffix(strings.TrimSuffix(w.Filename, ".whl"), "-py3-none-any"))
	}
	return strings.Join(names, " "), downloads
}

func TestResolve(t *testing.T) {
	target := Target{Python: "3.11.2", Machine: "x86_64", Installed: []Metadata{
		{Project: "salt", Version: "3008.2", Requires: []string{"requests"}},
		{Project: "requests", Version: "2.31", Requires: []string{`socks>=1; extra == "socks"`}},
		{Project: "idna", Version: "3.4"},
	}, Replaceable: []string{"requests"}}
	for name, c := range map[string]struct{ files, asked, want string }{
		"the newest by PEP 440":     {"a-1.9\na-1.10\na-2.0rc1\na-1.11.dev0", "A", "a-1.10"},
		"a range":                   {"a-1.0\na-1.5\na-1.6\na-2.0", "a~=1.0,!=1.6", "a-1.5"},
		"a pre-release by its name": {"a-1.0\na-2.0rc1", "a>=1.0b1", "a-2.0rc1"},
		"a pre-release or nothing":  {"a-2.0rc1", "a", "a-2.0rc1"},
		"not a yanked one":          {"a-1.0\na-2.0 yanked", "a", "a-1.0"},
		"a yanked one when pinned":  {"a-1.0\na-2.0 yanked", "a==2.0", "a-2.0"},
		"dependencies, in a circle": {"a-1 | B.c (>=1)\nb_c-1 | a | d\nd-1", "a", "a-1 b_c-1 d-1"},
		"markers": {`a-1 | b; python_full_version < "3.11.3" | no; sys_platform == "win32" | no; python_version < "3.9"` +
			` | c; platform_machine == "x86_64" | no; platform_machine == "aarch64" | no; extra == "test"` + "\nb-1\nc-1",
			"a", "a-1 b-1 c-1"},
		"a marker on the request":     {"a-1", `a; python_version < "3.10"`, ""},
		"an extra":                    {"a-1 | b; extra == 'Fast_Path' | no; extra == 'test'\nb-1", "a[fast-path]", "a-1 b-1"},
		"an extra that comes later":   {"a-1 | c; extra == 'x'\nb-1 | a[x]\nc-1", "a b", "a-1 b-1 c-1"},
		"an extra that names another": {"a-1 | a[x]; extra == 'all' | c; extra == 'x'\nc-1", "a[all]", "a-1 c-1"},
		"what is installed":           {"ext-1 | salt>=3006 | requests\nrequests-3.0", "ext", "ext-1"},
		"an installed one's extra":    {"socks-1", "requests[socks]", "socks-1"},
		"an installed one is too old": {"a-1 | requests>=3\nrequests-3.0", "a", "a-1 requests-3.0"},
		"an older one fits what is installed": {
			"ext-2 | salt>=3009\next-1 | salt>=3006\nsalt-3009.tar.gz", "ext", "ext-1"},
		"a bundled one stays": {"a-2 | idna>=4\na-1 | idna\nidna-4", "a", "a-1"},
		"a bundled one is in the way": {"a-2 | idna>=4\nidna-4", "a",
			"idna>=4 (needed by a) does not accept the bundled idna 3.4, which is replaced only when you ask for another version of it"},
		"Requires-Python": {"a-2 | Requires-Python: >=3.12\na-1 | Requires-Python: >= 3.8, != 3.9.*", "a", "a-1"},
		"going back":      {"a-2 | c>=2\na-1 | c\nb-1 | c<2\nc-1\nc-2", "a b", "a-1 b-1 c-1"},
		"a late limit":    {"a-1 | c | b\nb-1 | d\nd-1 | c<2\nc-1\nc-2", "a", "a-1 b-1 c-1 d-1"},
		"this Python's tag": {"a-1-cp310-cp310-manylinux2014_x86_64\n" +
			"a-1-cp311-cp311-manylinux2014_x86_64\na-2-cp312-abi3-manylinux2014_x86_64\n" +
			"a-2-pp311-pypy311_pp73-manylinux2014_x86_64\na-2-cp311-cp311t-manylinux2014_x86_64\na-2-py2-none-any", "a",
			"a-1-cp311-cp311-manylinux2014_x86_64"},
		"this platform's tag": {"a-2-cp311-cp311-musllinux_1_2_x86_64\n" +
			"a-2-cp311-cp311-manylinux_2_17_aarch64\na-2-cp311-cp311-win_amd64\n" +
			"a-2-cp311-cp311-macosx_10_9_x86_64\na-1-py2.py3-none-any", "a", "a-1-py2.py3-none-any"},
		"compiled, for the oldest glibc": {"a-1\na-1-cp39-abi3-manylinux_2_28_x86_64\n" +
			"a-1-cp39-abi3-manylinux_2_17_x86_64.manylinux2014_x86_64",
			"a", "a-1-cp39-abi3-manylinux_2_17_x86_64.manylinux2014_x86_64"},
		"one that RHEL 8 can load": {"a-2-py3-none-manylinux_2_34_x86_64\na-1-py3-none-manylinux_2_28_x86_64", "a",
			"a-1-py3-none-manylinux_2_28_x86_64"},
		"a newer glibc or nothing": {"a-2-py3-none-manylinux_2_34_x86_64", "a", "a-2-py3-none-manylinux_2_34_x86_64"},

		"an unknown dependency": {"a-1 | b", "a", "INDEX has no project b (needed by a)"},
		"only source":           {"a-1.tar.gz", "a", "INDEX has no wheel of a, only source archives"},
		"no such version":       {"a-1", "a>=2", "INDEX has no wheel that meets a>=2; its newest wheel of a is of version 1"},
		"another Python": {"a-1-cp310-cp310-manylinux2014_x86_64", "a",
			"no wheel of a fits Python 3.11 on x86_64: version 1 is built for cp310-manylinux2014_x86_64"},
		"too old a Python": {"a-1 | Requires-Python: >=3.12", "a",
			"no wheel of a fits Python 3.11 on x86_64: version 1 needs Python >=3.12"},
		"a conflict": {"a-1 | c>=2\nb-1 | c<2\nc-1\nc-2", "a b",
			"INDEX has no wheel that meets c>=2 (needed by a) and c<2 (needed by b); its newest wheel of c is of version 2"},
		"a dependency by URL": {"a-1 | b @ https://other.test/b.zip\nb-1", "a", "b (needed by a) is taken from a URL, not from an index"},
	} {
		asked := []string{c.asked}
		if !strings.Contains(c.asked, ";") {
			asked = strings.Fields(c.asked)
		}
		if got, _ := resolveAgainst(t, c.files, target, asked...); got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, c.want)
		}
	}
}

func TestAnUnknownPatchLevelTakesWhatAnyWouldNeed(t *testing.T) {
	files := `a-1 | Requires-Python: >=3.11.4 | b; python_full_version < "3.11.3"` + "\nb-1"
	if got, _ := resolveAgainst(t, files, Target{Python: "3.11", Machine: "x86_64"}, "a"); got != "a-1 b-1" {
		t.Error(got)
	}
}

func TestASearchDownloadsNoVersionThatCannotHelp(t *testing.T) {
	files := "b-1 | absent\n"
	for version := range 50 {
		files += fmt.Sprintf("a-%d\n", version)
	}
	if got, downloads := resolveAgainst(t, files, Target{Python: "3.11.2", Machine: "x86_64"}, "a", "b"); downloads != 2 {
		t.Errorf("%d downloads for: %s", downloads, got)
	}
}

func TestASearchGivesUp(t *testing.T) {
	var files string
	for version := range 2 * maxRejections {
		files += fmt.Sprintf("a-%d | absent\n", version)
	}
	got, downloads := resolveAgainst(t, files, Target{Python: "3.11.2", Machine: "x86_64"}, "a")
	if downloads > maxRejections+1 || !strings.HasPrefix(got, "INDEX has no project absent (needed by a)") {
		t.Errorf("%d downloads for: %s", downloads, got)
	}
}
