package detect

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/saltup/saltup/internal/text"
)

// image makes a root. A content that starts with "-> " makes a link.
func image(t *testing.T, files map[string]string) string {
	root := t.TempDir()
	for name, content := range files {
		path := filepath.Join(root, name)
		err := os.MkdirAll(filepath.Dir(path), 0o755)
		if target, link := strings.CutPrefix(content, "-> "); link {
			err = errors.Join(err, os.Symlink(target, path))
		} else {
			err = errors.Join(err, os.WriteFile(path, []byte(content), 0o755))
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return root
}

func detectIn(t *testing.T, files map[string]string) Platform {
	p, err := Detect(t.Context(), image(t, files))
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestDetect(t *testing.T) {
	const release = "etc/os-release"
	for want, files := range map[string]map[string]string{
		"linux debian debian 12 glibc systemd apt package": {release: "ID=debian\nVERSION_ID=\"12\"", "run/systemd/system/x": ""},
		"linux newos debian 1.0 glibc none apt package": {
			release: "# ID=arch\nID='NewOS' # ours\nID_LIKE=\"unheard ubuntu\"\nVERSION_ID=1.0", "usr/lib/systemd/systemd": "",
		},
		"linux arch arch  glibc none pacman onedir":    {"usr/lib/os-release": "ID=arch"},
		"linux manjaro arch  glibc none pacman onedir": {release: "-> /nowhere", "usr/lib/os-release": "ID=manjaro"},
		"linux rocky rhel 9.4 glibc none dnf package": {
			release: "-> ../../../usr/share/release", "usr/share/release": "ID=rocky\nVERSION_ID=9.4",
		},
		"linux alpine alpine 3.20 musl openrc apk venv":         {release: "ID=alpine\nVERSION_ID=3.20", "run/openrc/softlevel": ""},
		"linux void void  musl none none venv":                  {release: "ID=void", "lib/ld-musl-x86_64.so.1": ""},
		"linux linux linux  glibc none none onedir":             {release: "-> os-release"},
		"freebsd freebsd freebsd 14.1 freebsd rc.d pkg package": {"bin/freebsd-version": "#!/bin/sh\nUSERLAND_VERSION=\"14.1-RELEASE-p5\""},
	} {
		p := detectIn(t, files)
		if got := strings.Join([]string{p.OS, p.ID, p.Family, p.Version, p.Libc, p.Init, p.PackageManager, p.Method}, " "); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestTheCPUIsThatOfTheImage(t *testing.T) {
	// The header of a 32-bit little-endian ELF program for ARM.
	header := "\x7fELF\x01\x01\x01" + strings.Repeat("\x00", 9) + "\x02\x00\x28\x00\x01" + strings.Repeat("\x00", 43)
	if p := detectIn(t, map[string]string{"etc/os-release": "ID=raspbian", "bin/sh": header}); p.Arch != "arm" || p.Method != "venv" {
		t.Errorf("got %+v", p)
	}
}

// The corpus is github.com/chef/os_release, whose files are named after their distributions.
func TestRealFilesHoweverTheyAreSaved(t *testing.T) {
	dir := os.Getenv("OS_RELEASE_CORPUS")
	if dir == "" {
		t.Skip("skipped: OS_RELEASE_CORPUS names no folder of os-release files")
	}
	familyOf := map[string]*regexp.Regexp{
		"debian": regexp.MustCompile(`^(debian|ubuntu|linuxmint|kali|pop|raspbian|elementary|cumulus)`),
		"arch":   regexp.MustCompile(`^(arch|manjaro|antergos|endeavour)`),
		"rhel":   regexp.MustCompile(`^(redhat|rhel|centos|fedora|rocky|alma|amazon|oracle|scientific|clearos|virtuozzo|xcp|xenserver)`),
		"suse":   regexp.MustCompile(`^(opensuse|sle)`),
	}
	paths, _ := filepath.Glob(dir + "/*")
	count := 0
	for _, path := range paths {
		data, _ := os.ReadFile(path)
		id := regexp.MustCompile(`(?m)^ID=["']?([^"'\n]+)`).FindSubmatch(data)
		if id == nil {
			continue
		}
		count++
		p := detectIn(t, map[string]string{"etc/os-release": string(data)})
		if !strings.EqualFold(p.ID, string(id[1])) {
			t.Errorf("%s: the ID is %q", path, p.ID)
		}
		for family, names := range familyOf {
			if names.MatchString(filepath.Base(path)) && p.Family != family {
				t.Errorf("%s: the family is %q, want %q", path, p.Family, family)
			}
		}
		saved := "\ufeff" + strings.ReplaceAll(string(data), "\n", "\r\n")
		if other := detectIn(t, map[string]string{"etc/os-release": "-> /srv/release", "srv/release": saved}); other != p {
			t.Errorf("%s: with CRLF, a BOM and a link it is %+v, not %+v", path, other, p)
		}
	}
	if count == 0 {
		t.Errorf("%s holds no os-release file", dir)
	}
}

func TestQuotesCommentsAndLineEndsChangeNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pick := func(choices ...string) string { return rapid.SampledFrom(choices).Draw(t, "form") }
		id, quote, end := rapid.StringMatching(`[a-z0-9._-]{1,12}`).Draw(t, "id"), pick("", `"`, "'"), pick("\n", "\r\n")
		file := pick("", "\ufeff") + pick("", "# ID=x"+end, end)
		file += pick("ID=", " id=") + quote + id + quote + pick("", " # it's", "\t") + pick("", end)
		if got := parseRelease(text.Decode([]byte(file)))["ID"]; got != id {
			t.Fatalf("%q gives %q", file, got)
		}
	})
}

func FuzzParseRelease(f *testing.F) {
	f.Add([]byte("ID=\"a b\" # c\nID_LIKE='d\\'"))
	f.Fuzz(func(t *testing.T, data []byte) {
		for key, value := range parseRelease(text.Decode(data)) {
			if strings.ContainsAny(key+value, "\n\r\x1b") {
				t.Errorf("%q holds a control character", value)
			}
		}
	})
}
