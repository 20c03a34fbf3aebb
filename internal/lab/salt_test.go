package lab

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestReleasesOfAFolder(t *testing.T) {
	folder := t.TempDir()
	if _, err := readRealSalt(folder); err == nil || !strings.Contains(err.Error(), "holds no onedir") {
		t.Errorf("an empty folder gives %v", err)
	}
	for _, cpu := range [][3]string{{"x86_64", "amd64", "x86_64"}, {"arm64", "arm64", "aarch64"}} {
		for _, name := range []string{
			"salt-3006.9-onedir-linux-" + cpu[0] + ".tar.xz", "salt-3006.26-onedir-linux-" + cpu[0] + ".tar.xz",
			"salt-3006.26-onedir-linux-" + cpu[0] + ".tar.xz.sha256",
			"salt-common_3009.0~rc1_" + cpu[1] + ".deb", "salt-minion_3009.0~rc1_" + cpu[1] + ".deb",
			"salt-3008.2-0." + cpu[2] + ".rpm", "salt-minion-3008.2-0." + cpu[2] + ".rpm",
		} {
			if err := os.WriteFile(filepath.Join(folder, name), nil, 0o644); err != nil {
				t.Fatal(err)
			}
		}
	}
	found, err := readRealSalt(folder)
	if err != nil {
		t.Fatal(err)
	}
	for format, want := range map[Format][]string{Onedir: {"3006.26", "3006.9"}, Deb: {"3009.0rc1"}, RPM: {"3008.2"}} {
		if got := (Salt{found}).Releases(format); !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", format, got, want)
		}
	}
}

// One release of the stand-in plays the downloaded files. Its rpms carry another key's signature, as Salt's own do.
func TestMirrorServesAFolder(t *testing.T) {
	t.Parallel()
	Require(t)
	c, err := prepared()
	if err != nil {
		t.Fatal(err)
	}
	folder := t.TempDir()
	for _, pattern := range []string{"onedirs", "mirror/artifactory/saltproject-deb/pool", "mirror/artifactory/saltproject-rpm/*"} {
		paths, _ := filepath.Glob(filepath.Join(c.files, pattern, "*"+Older+"*"))
		for _, path := range paths {
			if err := os.Symlink(path, filepath.Join(folder, filepath.Base(path))); err != nil {
				t.Fatal(err)
			}
		}
	}
	found, err := readRealSalt(folder)
	if err != nil {
		t.Fatal(err)
	}
	for _, format := range []Format{Onedir, Deb, RPM} {
		r := Start(t, Options{Salt: Salt{found}, Flavour: format.Flavour(), NoInit: true})
		r.Must(t, "saltup", "install", "latest", "--method", format.Method(), "--repo", Repo,
			"--key-fingerprint", r.Mirror.Fingerprint, "--master", "127.0.0.1", "--yes")
		r.Run(t, "salt-call", "--version").Want(t, 0, " "+Older+" ")
	}
}
