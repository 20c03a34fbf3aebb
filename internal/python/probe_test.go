package python

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/saltup/saltup/internal/host"
)

// tree writes files under a new directory. One that starts with #! is executable,
// and "-> target" is a link. DIR in a file stands for the directory.
func tree(t *testing.T, files map[string]string) string {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	// A child that is forked while a script is open for writing makes it "text file busy".
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	for name, content := range files {
		path, content := filepath.Join(dir, name), strings.ReplaceAll(content, "DIR/", dir+"/")
		if err = os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if target, ok := strings.CutPrefix(content, "-> "); ok {
			err = os.Symlink(target, path)
		} else if strings.HasPrefix(content, "#!") {
			err = os.WriteFile(path, []byte(content), 0o755)
		} else {
			err = os.WriteFile(path, []byte(content), 0o644)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

// onEachPython runs a test on the interpreters in SALTUP_TEST_PYTHONS, or else on the system's.
func onEachPython(t *testing.T, test func(t *testing.T, python string)) {
	t.Parallel()
	pythons := filepath.SplitList(os.Getenv("SALTUP_TEST_PYTHONS"))
	if len(pythons) == 0 {
		system := (&host.Host{}).LookPath("python3")
		if system == "" {
			t.Skip("there is no python3, and SALTUP_TEST_PYTHONS names no other")
		}
		pythons = []string{system}
	}
	for _, python := range pythons {
		t.Run(strings.ReplaceAll(python, "/", "_"), func(t *testing.T) {
			t.Parallel()
			test(t, python)
		})
	}
}

func probeOf(python, path string) Probe {
	return Probe{Host: &host.Host{Env: []string{"PYTHONPATH=" + path}}, Launcher: Launcher{Python: python}}
}

func run(t *testing.T, p Probe, tasks ...Task) Outcome {
	t.Helper()
	outcome, err := p.Run(t.Context(), tasks...)
	if err != nil {
		t.Fatal(err)
	}
	return outcome
}

// verdicts gives "ok", the missing module, or the type of failure for each result.
func verdicts(o Outcome) map[string]string {
	got := map[string]string{}
	for _, r := range o.Results {
		switch {
		case r.Failure == nil:
			got[r.Module] = "ok"
		case r.Failure.Missing() != "":
			got[r.Module] = "no " + r.Failure.Missing()
		default:
			got[r.Module] = r.Failure.Type
		}
	}
	return got
}

func listing(t *testing.T, dir string) (names []string) {
	t.Helper()
	if err := filepath.WalkDir(dir, func(path string, _ os.DirEntry, err error) error {
		names = append(names, path)
		return err
	}); err != nil {
		t.Fatal(err)
	}
	return names
}

func TestProbeSurvivesWhatModulesDo(t *testing.T) {
	onEachPython(t, func(t *testing.T, python string) {
		dir := tree(t, map[string]string{
			"good/__init__.py": "try:\n    import optional\nexcept ImportError:\n    pass\n",
			"noisy.py": "import os, sys\nprint('@saltup {\"end\": {}}')\nsys.stdout.flush()\nos.write(1, " +
				"b'\\xff{')\nsys.stdout = sys.stderr = None\n",
			"needy.py":    "import good\nimport absent\n",
			"syntax.py":   "def (\n",
			"odd.py":      "# coding: utf-8\nraise ValueError('é \"quoted\" \\\\ \\x1b[0m\\nsecond')\n",
			"leaves.py":   "import sys\nsys.exit(3)\n",
			"vanishes.py": "import os\nos._exit(0)\n",
			"crashes.py":  "import os\nos.kill(os.getpid(), 9)\n",
			"lingers.py":  "import threading, time\nthreading.Thread(target=time.sleep, args=(600,)).start()\n",
			"settles.py":  "import os\nos.makedirs(os.path.expanduser('~/.settles'))\n",
			// The probe must not need these itself.
			"json.py": "raise ValueError\n", "ast.py": "raise ValueError\n",
		})
		before := listing(t, dir)
		p := probeOf(python, dir)
		p.Host.Env = append(p.Host.Env, "HOME="+dir)
		got := run(t, p, Imports("noisy", "nosuch", "needy", "syntax", "odd", "leaves", "vanishes", "crashes", "lingers",
			"settles", "good")...)

		want := map[string]string{
			"noisy": "ok", "nosuch": "no nosuch", "needy": "no absent", "syntax": "SyntaxError", "odd": "ValueError",
			"leaves":   "SystemExit",
			"vanishes": Exited, "crashes": Crashed, "lingers": "ok", "settles": "ok", "good": "ok",
		}
		if diff := cmp.Diff(want, verdicts(got)); diff != "" {
			t.Fatal(diff)
		}
		if message := got.Results[4].Failure.Message; message != "é \"quoted\" \\ \x1b[0m\nsecond" {
			t.Errorf("message = %q", message)
		}
		for i, file := range map[int]string{2: "needy.py", 3: "syntax.py"} {
			if files := got.Results[i].Failure.Files(); len(files) == 0 || files[0] != filepath.Join(dir, file) {
				t.Errorf("want %s blamed first, got %v", file, files)
			}
		}
		if got.Loaded["good"] != dir+"/good/__init__.py" || !slices.Contains(got.Wanted["optional"], "good") ||
			!slices.Contains(got.FailedImports, "optional") {
			t.Errorf("good is at %q, and optional was wanted by %v", got.Loaded["good"], got.Wanted["optional"])
		}
		if diff := cmp.Diff(before, listing(t, dir)); diff != "" {
			t.Errorf("the probe wrote files:\n%s", diff)
		}
	})
}

func TestProbeDescribesTheInterpreter(t *testing.T) {
	onEachPython(t, func(t *testing.T, python string) {
		dir := t.TempDir()
		p := probeOf(python, dir)
		info := run(t, p).Info
		version, err := p.Host.Query(t.Context(), python, "-B", "-c", "import sys; print('%d.%d' % sys.version_info[:2])")
		if err != nil || info.Minor() != version {
			t.Errorf("Minor() = %q, want %q (%v)", info.Minor(), version, err)
		}
		if info.Place(dir) != PythonPath || info.Place(info.Stdlib) != Stdlib || !NewSite(p.Host, info).Has("os") {
			t.Errorf("wrong places in %+v", info)
		}
		if slices.Contains(info.Path, "") {
			t.Errorf("the current directory is on the path: %q", info.Path)
		}
	})
}

func TestProbeRunsOnlyTheImportsOfAScript(t *testing.T) {
	onEachPython(t, func(t *testing.T, python string) {
		dir := tree(t, map[string]string{
			"bin/tool": "#!" + python + `
import os, sys, first
top = os.path.dirname(os.path.dirname(os.path.realpath(__file__)))
sys.path.insert(0, os.path.join(top, "share"))
open(os.path.join(top, "ran"), "w")
try:
    import optional
except ImportError:
    pass
import sibling
if __name__ == "__main__":
    from app import main
    import second
    main()
`,
			"bin/sibling.py": "", "share/app.py": "def main():\n    raise SystemExit(1)\n",
		})
		p := probeOf(python, "")
		var err error
		if p.Launcher, err = Follow(t.Context(), p.Host, dir+"/bin/tool"); err != nil {
			t.Fatal(err)
		}
		want := map[string]string{"os": "ok", "sys": "ok", "first": "no first", "sibling": "ok", "app": "ok", "second": "no second"}
		if diff := cmp.Diff(want, verdicts(run(t, p, p.Launcher.Tasks()...))); diff != "" {
			t.Error(diff)
		}
		if got := verdicts(run(t, p, append(p.Launcher.Setup(), Import("app"))...)); got["app"] != "ok" || got["first"] != "" {
			t.Errorf("after Setup: %v", got)
		}
		if p.Host.Exists(dir + "/ran") {
			t.Error("the script ran")
		}
	})
}

func TestProbeDoesNotRunWhatAWrapperRuns(t *testing.T) {
	onEachPython(t, func(t *testing.T, python string) {
		dir := tree(t, map[string]string{
			"by-module":       "#!/bin/sh\nexec " + python + " -m app \"$@\"\n",
			"by-code":         "#!/bin/sh\nexec " + python + " -c 'import app.cli; raise ValueError' \"$@\"\n",
			"app/__init__.py": "", "app/__main__.py": "from . import cli\nraise ValueError\n", "app/cli.py": "import absent\n",
		})
		for _, wrapper := range []string{"/by-module", "/by-code"} {
			p := probeOf(python, dir)
			var err error
			if p.Launcher, err = Follow(t.Context(), p.Host, dir+wrapper); err != nil {
				t.Fatal(err)
			}
			if failed := run(t, p, p.Launcher.Tasks()...).Failed(); len(failed) != 1 || failed[0].Failure.Missing() != "absent" {
				t.Errorf("%s: got %v", wrapper, verdicts(Outcome{Results: failed}))
			}
		}
	})
}

func TestProbePrefersAHiddenCopy(t *testing.T) {
	onEachPython(t, func(t *testing.T, python string) {
		dir := tree(t, map[string]string{"a/lib/__init__.py": "raise ValueError\n",
			"b/lib/__init__.py": "from lib import part\n", "b/lib/part.py": ""})
		p := probeOf(python, dir+"/a:"+dir+"/b")
		p.Prefer = map[string]string{"lib": dir + "/b"}
		if got := run(t, p, Import("lib")); got.Loaded["lib.part"] != dir+"/b/lib/part.py" {
			t.Errorf("got %v", verdicts(got))
		}
	})
}

func TestProbeGivesUpOnAHang(t *testing.T) {
	t.Parallel()
	dir := tree(t, map[string]string{"python": "#!/bin/sh\nprintf '@saltup {\"start\": " +
		"\"slow\"}\\n'\nwhile :; do echo noise; sleep 0.1; done\n"})
	p := probeOf(dir+"/python", "")
	p.Patience = time.Second
	_, err := p.Run(t.Context(), Import("slow"))
	if hung, ok := errors.AsType[*HungError](err); !ok || hung.Module != "slow" {
		t.Errorf("got %v", err)
	}
}

func TestProbeSaysWhyAnInterpreterDoesNotStart(t *testing.T) {
	t.Parallel()
	for script, want := range map[string]string{
		"#!/bin/sh\necho hello\n": "did not answer as Python does",
		"#!/bin/sh\necho 'Fatal Python error: init_fs_encoding' >&2\necho '<no Python frame>' >&2\nexit 1\n": "Fatal Python error",
		"#!/nowhere\n": "no such file",
	} {
		_, err := probeOf(tree(t, map[string]string{"python": script})+"/python", "").Run(t.Context())
		if failed, ok := errors.AsType[*StartError](err); !ok || !strings.Contains(failed.Reason, want) {
			t.Errorf("%q: got %v, want %q", script, err, want)
		}
	}
}

func FuzzListen(f *testing.F) {
	f.Add("@saltup {\"start\":\"a\"}\n@saltup {\"result\":{\"module\":\"a\"}}\n@saltup {\"done\":true}\n@saltup {\"end\":{}}\n")
	f.Fuzz(func(t *testing.T, output string) {
		outcome := Outcome{Loaded: map[string]string{}, Wanted: map[string][]string{}}
		if p := listen(output, Imports("a"), &outcome); p.done > 1 {
			t.Errorf("%d of one task done", p.done)
		}
	})
}
