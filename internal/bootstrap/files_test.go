package bootstrap

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/saltup/saltup/detect"
	"github.com/saltup/saltup/internal/saltconf"
)

func TestValuesStayText(t *testing.T) {
	m := newMachine(t)
	files := m.request(`-A no -i 'web: 1' -j '{"z": "no", "a": "1.10", "n": 1.10, "on": false, ` +
		`"l": ["010", null, "it'\''s # x"], "z": "off"}'`).Files
	equal(t, readYAML(t, files[0].Data), any(map[string]any{"master": "no"}))
	equal(t, string(files[1].Data), "web: 1\n")
	equal(t, readYAML(t, files[2].Data), any(map[string]any{"z": "off", "a": "1.10", "n": 1.1, "on": false,
		"l": []any{"010", nil, "it's # x"}}))
	if !bytes.HasPrefix(files[2].Data, []byte("z: ")) {
		t.Errorf("the keys changed their order:\n%s", files[2].Data)
	}
}

func TestWhatTheScriptLetsThroughByAccident(t *testing.T) {
	m := newMachine(t)
	for line, want := range map[string]any{
		`-j '{\"master\": \"m\"}'`:      "m",
		`-A '[a, "10.0.0.2:4506"]'`:     []any{"a", "10.0.0.2:4506"},
		`-A '[::1]:4506'`:               "[::1]:4506",
		"BS_SALT_MASTER_ADDRESS=m":      "m",
		"BS_SALT_MASTER_ADDRESS=m -A n": "n",
	} {
		equal(t, readYAML(t, m.request(line).Files[0].Data), any(map[string]any{"master": want}))
	}
	equal(t, placed(m.request("-A null -i null")), nil)
}

func TestJSONLeavesABackupUnlessForced(t *testing.T) {
	m := newMachine(t)
	m.write("/etc/salt/master", "secret", 0o600)
	equal(t, placed(m.request("-M -j {} -J {}")), []string{"master 600 bak", "minion 644 bak"})
	equal(t, placed(m.request("-C -J {}")), []string{"master 600 forced"})
}

func TestFreeBSDHasItsOwnDirectory(t *testing.T) {
	m := newMachine(t)
	m.platform = detect.Platform{OS: "freebsd"}
	equal(t, placed(m.request("-i x")), []string{"/usr/local/etc/salt/minion_id 644 forced"})
}

func TestSuppliedFiles(t *testing.T) {
	m := newMachine(t, "/in/master_sign.pub", "/in/cloud", "/in/cloud.profiles.d/a.conf", "/in/cloud.profiles.d/deeper/b", "/in/other")
	m.write("/in/minion", "new", 0o666)
	m.write("/in/grains", "secret", 0o600)
	equal(t, placed(m.request("-Lc /in")), []string{
		"cloud 644", "cloud.profiles.d/a.conf 644", "grains 600 moved", "minion 664 moved", "pki/minion/master_sign.pub 664 moved",
	})
	equal(t, placed(m.request("BS_KEEP_TEMP_FILES=1 -c /in")), []string{"grains 600", "minion 644", "pki/minion/master_sign.pub 664"})
}

func TestAnIDThatLosesToTheConfigurationIsNamed(t *testing.T) {
	m := newMachine(t)
	m.write("/etc/salt/minion", "id: old\n", 0o644)
	m.wantWarning("-i new", `/etc/salt/minion, line 1 sets the id to "old"`)
	_, warnings, err := m.try("-i new -j {}")
	must(t, err)
	equal(t, warnings, "")
}

func TestAFileIsNeverMovedOntoItself(t *testing.T) {
	m := newMachine(t, "/etc/salt/minion")
	must(t, os.Symlink("etc/salt", m.Path("/alias")))
	equal(t, placed(m.request("-Fc /alias")), []string{"minion 644 forced"})
}

func TestTheSameLineWorksOnceTheKeysHaveMoved(t *testing.T) {
	newMachine(t, "/etc/salt/pki/master/minions/web1").wantWarning("-Mk /tmp", "keeps those that it has accepted")
}

func TestOddFilesInTheDirectory(t *testing.T) {
	m := newMachine(t, "/data/minion")
	must(t, syscall.Mkfifo(m.Path("/tmp/grains"), 0o644))
	must(t, os.Symlink("../data/minion", m.Path("/tmp/minion")))
	must(t, os.Symlink("nowhere", m.Path("/tmp/minion.pub")))
	got := m.request("-c /tmp")
	equal(t, placed(got), []string{"minion 644 moved"})
	equal(t, string(got.Files[0].Data), "from /data/minion")

	m.write("/tmp/minion.pem", strings.Repeat("x", saltconf.MaxSize+1), 0o600)
	m.wantError("-c /tmp", "minion.pem in /tmp is larger than")
}

func TestAnotherUsersLinkInTmpIsRefused(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can make another user's link")
	}
	m := newMachine(t, "/private")
	must(t, os.Chmod(m.Path("/tmp"), 0o777|os.ModeSticky))
	must(t, os.Symlink("../private", m.Path("/tmp/grains")))
	must(t, os.Lchown(m.LinkPath("/tmp/grains"), 1000, 1000))
	m.wantError("-c /tmp", "another user's link")
}

// archive packs empty files, and links given as "NAME -> TARGET".
func archive(t *testing.T, names ...string) string {
	var packed bytes.Buffer
	zipper := gzip.NewWriter(&packed)
	writer := tar.NewWriter(zipper)
	for _, name := range names {
		header := &tar.Header{Name: name, Mode: 0o644}
		if name, target, ok := strings.Cut(name, " -> "); ok {
			header = &tar.Header{Name: name, Typeflag: tar.TypeSymlink, Linkname: target}
		}
		must(t, writer.WriteHeader(header))
	}
	must(t, writer.Close())
	must(t, zipper.Close())
	return packed.String()
}

func TestArchives(t *testing.T) {
	m := newMachine(t, "/private", "/tmp/"+scratchPrefix+"99999999-killed/minion.pem")
	want := []string{"minion 644", "pki/minion/minion.pem 400"}
	for _, names := range [][]string{
		{"conf/minion", "conf/minion.pem", "unrelated/grains"},
		{"renamed/minion", "renamed/minion.pem"},
		{"./minion", "./minion.pem", "grains -> " + m.Path("/private")},
	} {
		m.write("/conf.tar.gz", archive(t, names...), 0o644)
		equal(t, placed(m.request("-c /conf.tar.gz")), want)
	}
	server := httptest.NewServer(http.FileServer(http.Dir(m.Root)))
	defer server.Close()
	equal(t, placed(m.request("-c "+server.URL+"/conf.tar.gz")), want)
	m.wantWarning("-c "+server.URL+"/conf.tar.gz", "plain http")
	m.wantError("-c "+server.URL+"/absent.tgz", "404")

	m.write("/conf.tgz", archive(t, "../../escaped"), 0o644)
	m.wantError("-c /conf.tgz", "escaped")
	m.wantError("-c /private", "-c: ")
	equal(t, m.Glob("/tmp/*"), nil)
}

func TestKeysGoIntoPrivateDirectories(t *testing.T) {
	files := newMachine(t, "/tmp/web1").request("-Mk /tmp").Files
	equal(t, files[0].PrivateDirs, []string{"/etc/salt/pki/master", "/etc/salt/pki/master/minions"})
}
