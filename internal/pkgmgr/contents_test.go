package pkgmgr

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/record"
)

func plant(t *testing.T, h *host.Host, files map[string]string) {
	t.Helper()
	for path, content := range files {
		path = h.Path(path)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o644)); err != nil {
			t.Fatal(err)
		}
	}
}

func listed(sets ...record.Set) (lines []string) {
	for _, set := range sets {
		for _, file := range set.Files {
			lines = append(lines, fmt.Sprint(set.Package, " ", file.Path, " ", file.Size, " ", file.Digest))
		}
	}
	return lines
}

func TestDpkgsDatabase(t *testing.T) {
	h, sum := host.New(t.TempDir()), strings.Repeat("a", 32)
	plant(t, h, map[string]string{
		dpkgDir + "/status": "Package: tool\nStatus: hold ok installed\n" +
			"Depends: python3-a (>= 1), python3-x | python3-api, perl, libz:any\n\n" +
			"Package: python3-a\nStatus: install ok installed\nProvides: python3-api (= 2)\nDepends: python3-gone\n\n" +
			"Package: python3-gone\nStatus: deinstall ok config-files\n\n" +
			"Package: libz\nStatus: install ok installed\nArchitecture: amd64\nMulti-Arch: same\n",
		dpkgDir + "/info/libz:amd64.md5sums": sum + "  usr/lib/libz.so.1\n" + sum + "  usr/share/doc/libz/copyright\n",
		dpkgDir + "/info/python3-a.list":     "/.\n/usr/a/x.py\n/usr/a/locale/de/y.py\n/usr/a/diverted.py\n",
		dpkgDir + "/diversions":              "/usr/a/diverted.py\n/usr/a/diverted.py.orig\n:\n",
		"/etc/dpkg/dpkg.cfg.d/slim":          "# path-exclude=/usr/*\npath-exclude /usr/a/locale/*\n",
		"/var/log/dpkg.log": "2026-01-02 10:00:00 remove python3-gone:all 1 <none>\n" +
			"2026-01-03 10:00:00 remove tool:all 1 <none>\n",
	})
	db := ReadDpkg(h)
	packages, unmet := db.Closure([]string{"tool", "absent"}, func(name string) bool { return name != "perl" })
	equal(t, packages, []string{"tool", "python3-a", "libz"})
	equal(t, unmet, []Unmet{{"python3-gone", "python3-a"}})
	equal(t, db.Removals(), []Removal{{"python3-gone", "2026-01-02"}})
	equal(t, db.Owner("/usr/a/x.py", []string{"tool"}, func(string) bool { return true }), "python3-a")
	equal(t, listed(db.Contents("libz", func(path string) bool { return strings.Contains(path, ".so") })),
		[]string{"libz /usr/lib/libz.so.1 -1 " + sum})
	for path, want := range map[string]bool{
		"/usr/a/x.py": true, "/usr/a/locale/de/y.py": false, "/usr/a/diverted.py": false, "/usr/a/taken-over.py": false,
	} {
		if db.Installs("python3-a", path) != want {
			t.Errorf("%s: want %t", path, want)
		}
	}
}

func TestContentsOfOwners(t *testing.T) {
	const installed = "a\t100\t0\t\t5\tabc\t/usr/a b.py\n"
	m := newMachine(t, map[string][]host.Result{
		"rpm -qf": {out(installed + "a\t100\t2\td\t5\tabc\t/usr/doc.py\na\t100\t0\tc\t5\tabc\t/etc/a.py\n" +
			"a\t100\t0\t\t0\t\t/usr\n" + installed)},
		"pkg which":   {out("a-1.0\n")},
		"pkg query":   {out("a 100 1$abc /usr/a b.py\n")},
		"pacman -Qoq": {out("a\n")},
		"pacman -Q a": {out("a 1.0-1\n")},
	})
	var mtree bytes.Buffer
	writer := gzip.NewWriter(&mtree)
	_, err := writer.Write([]byte("#mtree\n./.PKGINFO size=1 sha256digest=abc\n./usr type=dir\n" +
		"./usr/a\\040b.py time=1.0 size=5 sha256digest=abc\n./usr/doc/x/y.py size=5 sha256digest=abc\n"))
	if err := errors.Join(err, writer.Close()); err != nil {
		t.Fatal(err)
	}
	plant(t, m.Host, map[string]string{pacmanDir + "/local/a-1.0-1/mtree": mtree.String(), "/etc/pacman.conf": "NoExtract = usr/doc/*\n"})
	for name, size := range map[string]string{"dnf": "5", "pacman": "5", "pkg": "-1"} {
		equal(t, listed(ContentsOfOwners(t.Context(), For(m.Host, name), "/usr/a b.py")...), []string{"a /usr/a b.py " + size + " abc"})
	}
}
