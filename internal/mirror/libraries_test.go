package mirror

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/saltup/saltup/internal/repo"
)

func heldWheels(outcome Outcome) string {
	var names []string
	for _, wheel := range outcome.Wheels {
		names = append(names, strings.TrimSuffix(path.Base(wheel.Path), ".whl"))
	}
	return strings.Join(names, " ")
}

func TestWheelsFitThePythonThatEachKindOfBuildHolds(t *testing.T) {
	u := newUpstream(t, "3006.9", "3008.2")
	u.addWheel("ext-1-py3-none-any.whl", "Requires-Python: >=3.10.5", "salt>=3006", "requests", "fast", `old; python_version < "3.11"`)
	u.addWheel("old-1-py3-none-any.whl")
	u.addWheel("requests-2.32-py3-none-any.whl")
	for _, tags := range []string{
		"cp310-cp310-manylinux2014_x86_64", "cp314-cp314-manylinux2014_x86_64", "cp314-cp314-manylinux2014_aarch64",
	} {
		u.addWheel("fast-1-" + tags + ".whl")
	}
	for _, method := range []string{"onedir", "deb", "rpm"} {
		dir := t.TempDir()
		wantEqual(t, heldWheels(u.mirror(t, dir, "3008 arch=arm64 pip=ext method="+method)),
			"ext-1-py3-none-any fast-1-cp314-cp314-manylinux2014_aarch64")
		// The library is remembered, and the new release gets its wheels too.
		wantEqual(t, heldWheels(u.mirror(t, dir, "3006")),
			"ext-1-py3-none-any fast-1-cp310-cp310-manylinux2014_x86_64 fast-1-cp314-cp314-manylinux2014_aarch64 old-1-py3-none-any")
		link := fmt.Sprintf(`ext-1-py3-none-any.whl#sha256=%x" data-requires-python="&gt;=3.10.5"`,
			sha256.Sum256(u.files["files/ext-1-py3-none-any.whl"]))
		files := served(dir)
		if !strings.Contains(files["simple/ext/index.html"], `"`+link) || !strings.Contains(files[repo.WheelsPagePath], `"ext/`+link) {
			t.Errorf("the pages lack %s:\n%s", link, files[repo.WheelsPagePath])
		}
		u.downloads()
		if again := u.mirror(t, dir, "3006 pip=ext dry=1"); again.Changed || len(u.downloads()) > 0 {
			t.Errorf("a run with nothing to do plans %+v", again.Steps)
		}
	}
}

func TestTheFirstOnedirGetsTheBundledLibrariesToo(t *testing.T) {
	u := newUpstream(t, "3006.0")
	u.addWheel("ext-1-py3-none-any.whl", "requests")
	u.addWheel("requests-2.31-py3-none-any.whl")
	u.addWheel("requests-2.32-py3-none-any.whl")
	wantEqual(t, heldWheels(u.mirror(t, t.TempDir(), "method=onedir pip=ext")), "ext-1-py3-none-any requests-2.31-py3-none-any")
}

func TestALibraryWithNoWheelDoesNotHoldUpTheRest(t *testing.T) {
	u, dir := newUpstream(t, "3006.9", "3008.2"), t.TempDir()
	u.addWheel("a-1-py3-none-any.whl")
	u.addWheel("fast-1-cp310-cp310-manylinux2014_x86_64.whl")
	outcome := u.refuses(t, dir, "3008 method=deb pip=fast pip=a",
		"cannot copy fast for Salt 3008.2: no wheel of fast fits Python 3.14 on x86_64")
	wantEqual(t, held(outcome)+" "+heldWheels(outcome), "3008.2/amd64/deb a-1-py3-none-any")
	if u.mirror(t, dir, "").Changed {
		t.Error("the library that failed was remembered")
	}
	wantWarning(t, u.mirror(t, dir, "3006 pip=fast"), "Salt 3008.2 cannot install fast from this mirror")
}

func TestCompromisesAreWarnedOf(t *testing.T) {
	u := newUpstream(t, "3008.2")
	u.addWheel("a-1-py3-none-any.whl")
	u.addWheel("a-2-py3-none-any.whl")
	u.addWheel("a-3-py3-none-win_amd64.whl")
	u.addWheel("b-1-py3-none-manylinux_2_34_x86_64.whl", "a<2")
	outcome := u.mirror(t, t.TempDir(), "method=deb pip=a>=2 pip=b")
	wantEqual(t, heldWheels(outcome), "a-1-py3-none-any a-2-py3-none-any b-1-py3-none-manylinux_2_34_x86_64")
	wantWarning(t, outcome, "Python 3.14 on x86_64 gets a 2, since version 3")
	wantWarning(t, outcome, "needs glibc 2.34")
	wantWarning(t, outcome, "cannot install them all at once")
}

func TestWheelsAreCheckedOnTheWayAndInTheMirror(t *testing.T) {
	const name = "a-1-py3-none-any.whl"
	u, dir := newUpstream(t, "3008.2"), t.TempDir()
	u.addWheel(name)
	whole := u.files["files/"+name]
	u.files["files/"+name] = append([]byte("x"), whole...)
	u.refuses(t, dir, "method=deb pip=a", "wrong sha256 digest")

	// This index gives no digests, so the mirror's own is the only one.
	u.files["files/"+name], u.files["simple/a/"] = whole, []byte(`<a href="/files/`+name+`">`)
	wantWarning(t, u.mirror(t, dir, "pip=a"), "gives no digests")
	must(0, os.WriteFile(filepath.Join(dir, "simple/a", name), []byte("damaged"), 0o644))
	u.mirror(t, dir, "")
	wantEqual(t, served(dir)["simple/a/"+name], string(whole))
}
