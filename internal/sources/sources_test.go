package sources

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/saltup/saltup/internal/host"
)

func machine(t *testing.T, files map[string]string) *host.Host {
	t.Helper()
	h := host.New(t.TempDir())
	for path, data := range files {
		if err := os.MkdirAll(filepath.Dir(h.Path(path)), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(h.Path(path), []byte(data), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return h
}

const (
	aptList = `deb http://deb.debian.org/debian stable main
# deb https://repo.saltproject.io/commented stable main
deb [ arch=amd64 signed-by=/k.gpg ] https://repo.saltproject.io/salt/py3/debian/12/amd64/3006 bookworm main
deb https://repo.saltproject.io.example.org/other stable main
`
	deb822 = `Types: deb
URIs: https://mirror.test/saltproject-deb
Enabled: no

# Salt
types: deb
uris:
  https://mirror.test/saltproject-deb
Signed-By: /a.pgp, ABCDEF
`
	// The shape of the file in Salt's instructions, which has two lines enabled.
	stockRepo = `[salt-repo-3006-lts]
baseurl=https://mirror.test/saltproject-rpm/
gpgkey = file:///key
exclude=*3007* *3008* *3009*

[salt-repo-3007-sts]
baseurl=https://mirror.test/saltproject-rpm/
enabled=0

[salt-repo-3008-lts]
baseurl=https://mirror.test/saltproject-rpm/
exclude=*3006*
  *3007*`
)

func TestFindHoweverTheFileIsSaved(t *testing.T) {
	asOnWindows := func(s string) string { return "\ufeff" + strings.ReplaceAll(s, "\n", "\r\n") }
	for _, save := range []func(string) string{strings.Clone, asOnWindows} {
		h := machine(t, map[string]string{
			"/etc/apt/sources.list": save(aptList), AptSource: save(deb822),
			"/etc/apt/sources.list.d/old.list.save": aptList, RPMSource: save(stockRepo),
		})
		var got []string
		for _, s := range slices.Concat(Find(h, "apt"), Find(h, "dnf"), Find(h, "pacman")) {
			got = append(got, fmt.Sprint(filepath.Base(s.Path), " ", s.Line, "-", s.End, " ", s.Moved(), s.Keys))
		}
		want := []string{
			"sources.list 3-3 true [/k.gpg]", "salt.sources 6-9 false [/a.pgp]",
			"salt.repo 1-4 false [/key]", "salt.repo 10-13 false []",
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Error(diff)
		}
	}
}

func TestAptPinned(t *testing.T) {
	const dir = "/etc/apt/preferences.d/"
	for _, c := range []struct {
		path, data string
		want       bool
	}{
		{AptPin, string(AptPinEntry("3006.*")), true},
		{"/etc/apt/preferences", "Package: vim\nPin: release a=stable\n\nPackage: vim /^salt-/\nPin: version 3006.9\n", true},
		{dir + "salt.pref", "Package: salt-minion\nPin: version 3006.*\n", true},
		{dir + "salt-pin.disabled", string(AptPinEntry("3006.*")), false},
		{dir + "salt", "Package: salt-*\nPin: origin mirror.test\n", false},
		{dir + "vim", "Package: vim\nPin: version 9.*\n", false},
	} {
		if got := AptPinned(machine(t, map[string]string{c.path: c.data})); got != c.want {
			t.Errorf("%s %q: got %v", c.path, c.data, got)
		}
	}
}

func TestRPMPin(t *testing.T) {
	loose := func(files map[string]string) []Source {
		h := machine(t, files)
		return RPMUnpinned(h, Find(h, "dnf"), 3006)
	}
	stock := loose(map[string]string{RPMSource: stockRepo})
	if len(stock) != 1 || stock[0].Line != 10 {
		t.Fatalf("want only the section for 3008, got %v", stock)
	}
	for name, files := range map[string]map[string]string{
		"repaired":    {RPMSource: string(WithRPMPin([]byte(stockRepo), stock, "3006.*"))},
		"ours":        {RPMSource: string(RPMEntry("https://mirror.test/saltproject-rpm", "file:///key", "3006.*"))},
		"excluded":    {RPMSource: stockRepo, "/etc/dnf/dnf.conf": "[main]\nexcludepkgs=kernel*,salt*\n"},
		"versionlock": {RPMSource: stockRepo, "/etc/dnf/plugins/versionlock.list": "salt-0:3006.9-0.*\n"},
	} {
		if got := loose(files); len(got) > 0 {
			t.Errorf("%s: %v", name, got)
		}
	}
}

// removesExactly checks that Without takes away all that was found, and only lines.
func removesExactly(t *testing.T, source string) {
	t.Helper()
	clean := string(Without([]byte(source), nil))
	if clean != string(Without([]byte(clean), nil)) {
		return // A second byte order mark.
	}
	for _, parse := range []func(string) []Source{parseList, parseDeb822, parseRepo} {
		found := parse(clean)
		rest := string(Without([]byte(clean), found))
		if left := parse(rest); len(left) > 0 || (len(found) == 0 && rest != clean) {
			t.Errorf("%q became %q", clean, rest)
		}
	}
}

func TestWithoutOnShuffledFiles(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	lines := strings.Split(aptList+deb822+stockRepo, "\n")
	for range 500 {
		random.Shuffle(len(lines), func(i, j int) { lines[i], lines[j] = lines[j], lines[i] })
		removesExactly(t, strings.Join(lines, "\n"))
	}
}

func FuzzSources(f *testing.F) {
	for _, seed := range []string{aptList, deb822, stockRepo} {
		f.Add(seed)
	}
	f.Fuzz(removesExactly)
}
