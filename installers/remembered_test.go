package installers

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/plan"
	"github.com/saltup/saltup/internal/repo"
	"github.com/saltup/saltup/internal/salt"
)

func TestALaterRequestKeepsWhatItLeavesOut(t *testing.T) {
	h, python := host.New(""), filepath.Join(t.TempDir(), "python3")
	if err := os.WriteFile(python, nil, 0o755); err != nil {
		t.Fatal(err)
	}
	const mirror, other, git = "https://mirror.test/salt", "https://other.test", "https://git.test/salt.git"
	for name, c := range map[string]struct {
		first, later, want Request
		warning            string
	}{
		"a mirror and its key": {
			first: Request{Repo: "https://me:secret@mirror.test/salt", KeyFingerprint: "AB"},
			want:  Request{Repo: mirror, KeyFingerprint: "AB"},
		},
		"the same mirror, with its password": {
			first: Request{Repo: mirror, KeyFingerprint: "AB"}, later: Request{Repo: "https://me:secret@mirror.test/salt/"},
			want: Request{Repo: "https://me:secret@mirror.test/salt/", KeyFingerprint: "AB"},
		},
		"another mirror": {
			first: Request{Repo: mirror, KeyFingerprint: "AB"}, later: Request{Repo: other},
			want: Request{Repo: other}, warning: "add Request.KeyFingerprint AB",
		},
		"Salt's own repository again": {
			first: Request{Repo: mirror, KeyFingerprint: "AB", KeepRepos: true}, later: Request{Repo: repo.DefaultURL},
			want: Request{Repo: repo.DefaultURL},
		},
		"a Python":                   {first: Request{Python: python}, want: Request{Python: python}},
		"the machine's repositories": {first: Request{KeepRepos: true}, want: Request{KeepRepos: true}},
		"another ref of a fork": {
			first: Request{GitRef: "a", GitURL: git}, later: Request{GitRef: "b"}, want: Request{GitRef: "b", GitURL: git},
		},
		"no token, proxy or lowered guard": {
			first: Request{IndexURL: other + "?token=secret", Proxy: other, Insecure: true}, want: Request{IndexURL: other},
		},
	} {
		got, _, warnings := withRemembered(h, c.later, recordOfRequest(h, c.first, salt.Record{}))
		said := strings.Join(warnings, " ")
		if diff := cmp.Diff(c.want, got); diff != "" || !strings.Contains(said, c.warning) || (said == "") != (c.warning == "") {
			t.Errorf("%s: warnings %q\n%s", name, warnings, diff)
		}
	}
	if got, _, warnings := withRemembered(h, Request{}, salt.Record{Python: python + ".8"}); got.Python != "" || len(warnings) != 1 {
		t.Errorf("a Python that is gone gives %q and the warnings %q", got.Python, warnings)
	}
}

func TestAGivenDigestHoldsItsOwnReleaseOnly(t *testing.T) {
	previous := recordOfRequest(host.New(""), Request{SHA256: "ab"}, salt.Record{})
	previous.Version, previous.SHA256 = "3008.1", "ab"
	for release, want := range map[string]string{"3008.1": "ab", "3008.2": ""} {
		if got := requiredDigest(Request{}, previous, salt.LooseVersion(release)); got != want {
			t.Errorf("%s is held to %q, want %q", release, got, want)
		}
	}
}

func TestTheFirstReleasesRecordOpensWhole(t *testing.T) {
	const stored = `{"method":"venv","version":"3008.1","request":"3008","roles":["minion"],"pip":["pymysql"],` +
		`"repo":"https://mirror.test",` +
		`"from":"/a.tar.xz","sha256":"ab","dir":"/opt/v","index_url":"https://mirror.test/simple","git_url":"/srv/git","git_ref":"v1"}`
	record, err := salt.RecordOf(&plan.Receipt{Install: json.RawMessage(stored)})
	if again, _ := json.Marshal(record); err != nil || string(again) != stored {
		t.Errorf("got %s, %v", again, err)
	}
}

func TestTheDigestBesideAnArchiveIsChosenByName(t *testing.T) {
	file, right, wrong := filepath.Join(t.TempDir(), "salt.tar.xz"), strings.Repeat("ab", 32), strings.Repeat("12", 32)
	for content, want := range map[string]string{
		"SHA256 (salt.tar.xz) = " + right:                  right,
		wrong + "  a.tar.xz\n" + right + "  salt.tar.xz\n": right,
		wrong + "  a.tar.xz\n" + right + "  b.tar.xz\n":    file + ".sha256 holds 2 digests, and none of them is for salt.tar.xz",
	} {
		if err := os.WriteFile(file+".sha256", []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
		if got, err := digestBeside(file); got != want && (err == nil || !strings.Contains(err.Error(), want)) {
			t.Errorf("%q gives %q, %v; want %s", content, got, err, want)
		}
	}
}

func TestAVenvOfTheFirstReleaseKeepsItsPython(t *testing.T) {
	for home, want := range map[string]string{"/opt/py/bin": "/opt/py/bin/python3.11", "/usr/bin": ""} {
		h := host.New(t.TempDir())
		for path, content := range map[string]string{
			salt.VenvDir + "/pyvenv.cfg": "home = " + home + "\nversion = 3.11.2\n", home + "/python3.11": "",
		} {
			if err := errors.Join(os.MkdirAll(h.Path(filepath.Dir(path)), 0o755),
				os.WriteFile(h.Path(path), []byte(content), 0o755)); err != nil {
				t.Fatal(err)
			}
		}
		if got, _, _ := withRemembered(h, Request{}, salt.Record{Method: salt.Venv, Dir: salt.VenvDir}); got.Python != want {
			t.Errorf("a venv from %s is made again on %q, want %q", home, got.Python, want)
		}
	}
}
