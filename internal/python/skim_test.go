package python

import (
	"archive/zip"
	"bytes"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// lacking returns the modules that the imports of a launcher do not find.
func lacking(t *testing.T, python, launcher string) (modules []string) {
	t.Helper()
	p := probeOf(python, "")
	var err error
	if p.Launcher, err = Follow(t.Context(), p.Host, launcher); err != nil {
		t.Fatal(err)
	}
	for _, r := range run(t, p, p.Launcher.Tasks()...).Failed() {
		if r.Failure.Missing() == "" {
			t.Errorf("%s: %s", r.Module, r.Failure)
		}
		modules = append(modules, r.Failure.Missing())
	}
	return modules
}

func TestSkimFollowsWhatIsSureToRun(t *testing.T) {
	onEachPython(t, func(t *testing.T, python string) {
		dir := tree(t, map[string]string{
			"tool": "#!" + python + `
import importlib, os, sys
import client
answer = client.get("https://example.invalid")
try:
    import a
except ImportError:
    sys.exit("a is missing")
try:
    import optional
except ImportError:
    optional = None
if sys.platform == "win32":
    import windows
elif sys.version_info >= (2, 7):
    import b
if answer:
    import unknown
sys.meta_path[:] = []
sys.dont_write_bytecode = False
kept = []
client.fill(kept)
sys.path[:] = kept
def extend():
    sys.path.append(os.path.join(os.path.dirname(__file__), "share"))
def unused():
    import never
def main(argv=None):
    extend()
    for name in ("c", "d"):
        importlib.import_module(name)
    with suppress(ImportError):
        import suppressed
    with timer():
        import app.cli
    return app.cli.main(argv)
if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        pass
`,
			"client.py":             "def get(url):\n    open('DIR/ran', 'w')\n",
			"share/app/__init__.py": "", "share/app/work.py": "import e\n",
			"share/app/cli.py": "def main(argv):\n    open('DIR/ran', 'w')\n    from . " +
				"import work\n    if argv:\n        return\n    import later\n",
		})
		before := listing(t, dir)
		if got, want := lacking(t, python, dir+"/tool"), []string{"a", "b", "c", "d", "e"}; !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
		if diff := cmp.Diff(before, listing(t, dir)); diff != "" {
			t.Errorf("a part of the program ran:\n%s", diff)
		}
	})
}

func TestSkimReadsAZipAppAndAModuleInTheWrappersDirectory(t *testing.T) {
	onEachPython(t, func(t *testing.T, python string) {
		var archive bytes.Buffer
		w := zip.NewWriter(&archive)
		for name, source := range map[string]string{"__main__.py": "import inside\n", "inside.py": "import absent\n"} {
			file, err := w.Create(name)
			if err == nil {
				_, err = file.Write([]byte(source))
			}
			if err != nil {
				t.Fatal(err)
			}
		}
		if err := w.Close(); err != nil {
			t.Fatal(err)
		}
		dir := tree(t, map[string]string{
			"zipped":  "#!" + python + "\n" + archive.String(),
			"wrapper": "#!/bin/sh\ncd DIR/app && exec " + python + " -m here \"$@\"\n", "app/here.py": "import absent\n",
		})
		for _, launcher := range []string{"/zipped", "/wrapper"} {
			if got := lacking(t, python, dir+launcher); !slices.Equal(got, []string{"absent"}) {
				t.Errorf("%s: got %q", launcher, got)
			}
		}
	})
}
