package mirror

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/saltup/saltup/internal/repo"
)

const (
	archive3008 = repo.OnedirsPath + "/3008.2/salt-3008.2-onedir-linux-x86_64.tar.xz"
	deb3008     = repo.DebsPath + "/pool/salt-common_3008.2_amd64.deb"
	rpm3008     = repo.RPMsPath + "/salt-3008.2-0.x86_64.rpm"
)

func TestItCopiesWhatIsNamedAndKeepsTheSignedIndexes(t *testing.T) {
	u, dir := newUpstream(t, "3006.9", "3006.10", "3008.2", "3008.2+205.g46fc3b1fb4", "3009.1", "3010.0rc1"), t.TempDir()
	outcome := u.mirror(t, dir, "LTS 3006 3008.2 arch=X86_64,aarch64 method=onedir,package")
	wantEqual(t, held(outcome), "3006.10/amd64/onedir 3006.10/amd64/deb 3006.10/amd64/rpm 3006.10/arm64/onedir 3006.10/arm64/deb "+
		"3006.10/arm64/rpm 3008.2/amd64/onedir 3008.2/amd64/deb 3008.2/amd64/rpm 3008.2/arm64/onedir 3008.2/arm64/deb 3008.2/arm64/rpm")
	// Each release has an archive, two debs and two rpms for each CPU, and no debugging symbols.
	wantEqual(t, len(u.downloads()), 2*2*5)
	files := served(dir)
	for _, name := range []string{
		archive3008, deb3008, rpm3008, aptSuite + "/InRelease", aptSuite + "/main/binary-arm64/Packages.gz",
		rpmMetadata + "/repomd.xml", rpmMetadata + "/repomd.xml.asc",
	} {
		if files[name] != string(u.files[name]) {
			t.Errorf("%s is not a copy", name)
		}
	}

	again := u.mirror(t, dir, "arch=amd64,arm64")
	if got := u.downloads(); again.Changed || len(got) > 0 {
		t.Errorf("the second run changed the mirror, or fetched %q", got)
	}
	wantEqual(t, held(u.mirror(t, t.TempDir(), "latest 3010.0rc1 method=rpm")), "3009.1/amd64/rpm 3010.0rc1/amd64/rpm")
	wantEqual(t, held(u.mirror(t, t.TempDir(), "latest repo=file://"+dir)), "3008.2/amd64/onedir 3008.2/amd64/deb 3008.2/amd64/rpm")
}

func TestALaterRunFollowsWhatWasAskedAndKeepsWhatIsHeld(t *testing.T) {
	u, dir := newUpstream(t, "3008.1", "3009.1"), t.TempDir()
	u.mirror(t, dir, "3008 method=deb")
	u.publish("3008.1", "3008.2", "3009.1")
	u.downloads()
	outcome := must(run(t.Context(), Request{Dir: dir, Getenv: os.Getenv, Notify: func(string) {}, Asked: repo.Asked{Repo: u.URL}}))
	wantEqual(t, held(outcome), "3008.1/amd64/deb 3008.2/amd64/deb")
	wantEqual(t, u.downloads(), []string{"salt-common_3008.2_amd64.deb", "salt-minion_3008.2_amd64.deb"})
	wantEqual(t, served(dir)[aptSuite+"/InRelease"], string(u.files[aptSuite+"/InRelease"]))

	t.Run("a damaged file is fetched again", func(t *testing.T) {
		must(0, os.WriteFile(filepath.Join(dir, deb3008), []byte("damaged"), 0o644))
		u.mirror(t, dir, "3008.1")
		wantEqual(t, u.downloads(), []string{"salt-common_3008.2_amd64.deb"})
	})
	t.Run("a release that Salt withdraws stays", func(t *testing.T) {
		before := served(dir)[aptSuite+"/InRelease"]
		u.publish("3008.2", "3009.1")
		wantWarning(t, u.mirror(t, dir, "3008"), "keeps its present index")
		u.refuses(t, dir, "3009", "give them up by deleting "+dir+"/saltproject-deb/pool/salt-common_3008.1_amd64.deb")
		wantEqual(t, served(dir)[aptSuite+"/InRelease"], before)
	})
	t.Run("until it is deleted", func(t *testing.T) {
		must(0, os.Remove(dir+"/saltproject-deb/pool/salt-common_3008.1_amd64.deb"))
		wantEqual(t, held(u.mirror(t, dir, "3009")), "3008.2/amd64/deb 3009.1/amd64/deb")
	})
}

func TestAFaultInTheRepositoryLeavesTheMirrorServingWhatItHeld(t *testing.T) {
	flip := func(name string) func(*upstream) {
		return func(u *upstream) {
			u.files[name] = bytes.Replace(u.files[name], u.files[name][40:44], []byte("XXXX"), 1)
		}
	}
	for name, c := range map[string]struct {
		spoil func(*upstream)
		cause string
	}{
		"a changed archive": {flip(archive3008), "wrong sha256 digest"},
		"a changed deb":     {flip(deb3008), "wrong sha256 digest"},
		"a changed rpm":     {flip(rpm3008), "wrong sha1 digest"},
		"a changed list":    {flip(aptSuite + "/main/binary-amd64/Packages.gz"), "Packages.gz has the wrong sha256 digest"},
		"a changed repomd":  {flip(rpmMetadata + "/repomd.xml"), "no valid signature"},
		"a changed InRelease": {func(u *upstream) {
			u.files[aptSuite+"/InRelease"] = bytes.Replace(u.files[aptSuite+"/InRelease"], []byte("stable"), []byte("stabel"), 1)
		}, "no valid signature"},
		"text after the signature": {func(u *upstream) {
			u.files[aptSuite+"/InRelease"] = append(u.files[aptSuite+"/InRelease"], "\nSuite: other\n"...)
		}, "not one signed text"},
		"no signature": {func(u *upstream) {
			delete(u.files, aptSuite+"/InRelease")
			u.files[aptSuite+"/Release"] = []byte("Suite: stable\n")
		}, "it is not signed"},
		"another key":                   {func(u *upstream) { u.changeKey(); u.publish("3008.1", "3008.2") }, "wrong fingerprint"},
		"no key":                        {func(u *upstream) { delete(u.files, repo.KeyPath) }, "cannot get the repository's signing key"},
		"no digest":                     {func(u *upstream) { delete(u.files, archive3008+".sha256") }, "gives no SHA-256 digest"},
		"a missing deb":                 {func(u *upstream) { delete(u.files, deb3008) }, "HTTP 404"},
		"a login page":                  {func(u *upstream) { u.files[deb3008] = []byte("<html>Sign in") }, "got an HTML page"},
		"a path that leaves the folder": {func(u *upstream) { u.signRelease("SHA256:\n 00 1 ../../../outside\n") }, "not a plain path"},
	} {
		t.Run(name, func(t *testing.T) {
			u, dir := newUpstream(t, "3008.1"), t.TempDir()
			u.mirror(t, dir, "")
			before := served(dir)
			u.publish("3008.1", "3008.2")
			c.spoil(u)
			u.refuses(t, dir, "", c.cause)
			for name, content := range served(dir) {
				if old, had := before[name]; (had && old != content) || (!had && content != string(u.files[name])) {
					t.Errorf("%s was written", name)
				}
			}
		})
	}
}

func TestTheOlderFormOfAptsSignatureIsCheckedAndKept(t *testing.T) {
	u, dir := newUpstream(t, "3008.2"), t.TempDir()
	release := must(must(repo.ParseKey(u.files[repo.KeyPath])).VerifyInline(u.files[aptSuite+"/InRelease"]))
	delete(u.files, aptSuite+"/InRelease")
	u.files[aptSuite+"/Release"], u.files[aptSuite+"/Release.gpg"] = release, u.detachedSignature([]byte("another text"))
	u.refuses(t, dir, "method=deb", "no valid signature")
	u.files[aptSuite+"/Release.gpg"] = u.detachedSignature(release)
	u.refuses(t, dir, "method=deb key="+strings.Repeat("A", 40), "wrong fingerprint")
	u.mirror(t, dir, "method=deb key="+u.fingerprint())
	wantEqual(t, served(dir)[aptSuite+"/Release.gpg"], string(u.files[aptSuite+"/Release.gpg"]))
}

func TestAnInterruptedDownloadIsResumed(t *testing.T) {
	for name, spoilt := range map[string]bool{"from where it stopped": false, "from the start when the kept part is damaged": true} {
		t.Run(name, func(t *testing.T) {
			u, dir := newUpstream(t, "3008.2"), t.TempDir()
			// The server sends 100 bytes, and then has the file no more.
			u.intercept = func(w http.ResponseWriter, r *http.Request) bool {
				if r.URL.Path != "/"+deb3008 {
					return false
				}
				if r.Header.Get("Range") != "" {
					http.NotFound(w, r)
					return true
				}
				w.Header().Set("Content-Length", fmt.Sprint(len(u.files[deb3008])))
				_, _ = w.Write(u.files[deb3008][:100])
				return true
			}
			u.refuses(t, dir, "method=deb", "404")
			wantEqual(t, served(dir), map[string]string{})
			u.intercept = nil
			u.downloads()
			want := []string{"salt-common_3008.2_amd64.deb bytes=100-", "salt-minion_3008.2_amd64.deb"}
			if spoilt {
				must(0, os.WriteFile(must(filepath.Glob(filepath.Join(dir, partialPath, "*")))[0], make([]byte, 100), 0o644))
				want = slices.Insert(want, 1, "salt-common_3008.2_amd64.deb")
			}
			u.mirror(t, dir, "method=deb")
			wantEqual(t, u.downloads(), want)
			wantEqual(t, served(dir)[deb3008], string(u.files[deb3008]))
		})
	}
}

func TestAMissingKindIsAnErrorOnlyWhenItsMethodHasNothing(t *testing.T) {
	u := newUpstream(t, "3008.2")
	delete(u.files, rpmMetadata+"/repomd.xml")
	delete(u.files, archive3008)
	delete(u.files, archive3008+".sha256")
	outcome := u.mirror(t, t.TempDir(), "")
	wantEqual(t, held(outcome), "3008.2/amd64/deb")
	wantWarning(t, outcome, "No rpms of Salt latest for amd64 are copied")
	u.mirror(t, t.TempDir(), "method=package")
	u.refuses(t, t.TempDir(), "method=onedir,package", "cannot copy Salt latest for amd64")
	u.refuses(t, t.TempDir(), "3008.7", "nearest that it has: 3008.2")
}

func TestADryRunAndARefusedRunLeaveNoFolder(t *testing.T) {
	u, dir := newUpstream(t, "3008.2"), filepath.Join(t.TempDir(), "new")
	u.addWheel("a-1-py3-none-any.whl")
	if outcome := u.mirror(t, dir, "dry=1 pip=a"); !outcome.Changed || len(outcome.Builds) != 3 {
		t.Errorf("got %+v", outcome)
	}
	u.refuses(t, dir, "pip=misspelt", "has no project misspelt")
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) || len(u.downloads()) > 0 {
		t.Errorf("the folder was made, or files were fetched: %v", err)
	}
}

func TestASecondRunWaitsForTheLock(t *testing.T) {
	u, dir := newUpstream(t, "3008.2"), filepath.Join(t.TempDir(), "new")
	first := must(Prepare(t.Context(), u.request(dir, "")))
	second := u.request(dir, "")
	var waited string
	second.Notify = func(notice string) {
		waited = notice
		time.AfterFunc(0, first.Close)
	}
	if outcome := must(run(t.Context(), second)); !strings.Contains(waited, "Waiting for another saltup") || len(outcome.Builds) != 3 {
		t.Errorf("it said %q, and copied %s", waited, held(outcome))
	}
}

func TestItLeavesAFolderThatIsNotItsOwn(t *testing.T) {
	u := newUpstream(t, "3008.2")
	for name, c := range map[string]struct{ content, cause string }{
		"simple/index.html": {"mine", "was not made by saltup"},
		repo.ManifestPath:   {`{"format": 2, "builds": 7}`, "only a newer saltup reads"},
	} {
		dir := t.TempDir()
		must(0, writeFile(filepath.Join(dir, name), []byte(c.content)))
		u.refuses(t, dir, "", c.cause)
		wantEqual(t, served(dir), map[string]string{name: c.content})
	}
}

func TestNoPasswordIsStored(t *testing.T) {
	u, dir := newUpstream(t, "3008.2"), t.TempDir()
	u.addWheel("a-1-py3-none-any.whl")
	u.intercept = func(w http.ResponseWriter, r *http.Request) bool {
		_, password, _ := r.BasicAuth()
		if password != "s3cret" {
			w.WriteHeader(http.StatusUnauthorized)
		}
		return password != "s3cret"
	}
	u.URL = strings.Replace(u.URL, "//", "//me:s3cret@", 1)
	if outcome := u.mirror(t, dir, "pip=a"); strings.Contains(fmt.Sprint(served(dir), outcome), "s3cret") {
		t.Error("the password is in the mirror or in the outcome")
	}
}
