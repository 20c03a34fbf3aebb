package doctor

import (
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/saltup/saltup/internal/host"
)

const (
	// parts is a module that nothing imports at the start, in a library that the program needs through another.
	parts     = "site/deep/parts.py"
	partsCode = "def one():\n    return 1\n\n\ndef two():\n    return 2\n"
)

var longAgo = time.Unix(1e9, 0)

// kit is a program with a RECORD for each of its libraries, and a plug-in from a third party.
func kit() changes {
	files := changes{
		"bin/kit":                                   "#!VENV\nimport sys\nfrom kit import main\nsys.exit(main())\n",
		"site/kit/__init__.py":                      "import helper\ndef main():\n    pass\ndef plot():\n    import bridge\n",
		"site/kit-1.0.dist-info/METADATA":           "Requires-Dist: helper\nRequires-Dist: bridge\n",
		"site/helper.py":                            "def use():\n    import deep.parts\n",
		"site/helper-2.0.dist-info/METADATA":        "Requires-Dist: python-deep\n",
		"site/deep/__init__.py":                     "NAMES = ['parts']\n",
		parts:                                       partsCode,
		"site/deep/unlisted.py":                     "X = 1\n",
		"site/bridge.py":                            "import optional_giant\n",
		"site/bridge-1.0.dist-info/METADATA":        "",
		"site/addon.py":                             "def hook():\n    pass\n",
		"site/addon-1.0.dist-info/entry_points.txt": "[kit.hooks]\na = addon:hook\nb = absent:hook [extra]\n[other]\nc = absent\n",
	}
	for dist, names := range map[string]string{
		"kit-1.0": "kit/__init__.py", "helper-2.0": "helper.py", "addon-1.0": "addon.py",
		"python_deep-3.0": "deep/__init__.py deep/parts.py deep/unlisted.py deep/tests/test_a.py deep/docs/conf.py",
	} {
		for name := range strings.FieldsSeq(names) {
			content := files["site/"+name]
			digest := sha256.Sum256([]byte(content))
			files["site/"+dist+".dist-info/RECORD"] += fmt.Sprintf("%s,sha256=%s,%d\n",
				name, base64.RawURLEncoding.EncodeToString(digest[:]), len(content))
		}
	}
	return files
}

func (s sandbox) diagnoseKit(t *testing.T) Report {
	t.Helper()
	return s.diagnose(t, Options{Program: s.path("bin/kit")})
}

// repair applies a report's plan. saltup's own records go to an image, and the commands really run.
func (s sandbox) repair(t *testing.T, report Report) error {
	t.Helper()
	p, err := report.Plan(t.Context(), report.Findings...)
	if err != nil || len(p.Steps) == 0 {
		t.Fatalf("no plan for %+v: %v", report.Findings, err)
	}
	p.Host = image(t, changes{}, func(c host.Cmd) host.Result {
		result, _ := s.host.Run(t.Context(), c)
		return result
	})
	_, err = p.Apply(t.Context(), nil)
	return err
}

func TestWhatLoadsAfterTheStart(t *testing.T) {
	t.Parallel()
	damaged := []string{"incompatible-dependency deep"}
	nuls := func(content string) string { return strings.Repeat("\x00", len(content)) }
	for name, c := range map[string]struct {
		changes    changes
		want, says []string
	}{
		"healthy, without its tests and docs, or what a late library only serves": {},
		"healthy, with a patch":           {changes: changes{parts: strings.Replace(partsCode, "1", "9", 1)}},
		"healthy, with only the bytecode": {changes: changes{parts: "gone", parts + "c": ""}},
		"healthy, with a whole copy ahead": {
			changes: changes{"pythonpath/deep/__init__.py": "X = 1\n", "pythonpath/deep/parts.py": partsCode},
		},

		"a file deleted": {changes{parts: "gone"}, []string{"missing-module deep"}, []string{"parts.py was deleted", "python_deep==3.0"}},
		"a file emptied": {changes{parts: ""}, damaged, []string{"parts.py is empty"}},
		"a file cut":     {changes{parts: partsCode[:22]}, damaged, []string{"parts.py is cut short"}},
		"a file of NULs": {changes{parts: nuls(partsCode)}, damaged, []string{"parts.py is filled with NUL"}},
		"a file of NULs without a record": {
			changes{"site/helper.py": nuls("x = 1"), "site/helper-2.0.dist-info/RECORD": "gone"},
			[]string{"incompatible-dependency helper"}, []string{"helper.py is filled with NUL"},
		},
		"a library's library removed": {
			changes{"site/deep": "gone", "site/python_deep-3.0.dist-info": "gone"}, []string{"missing-module deep"},
			[]string{"pip install python-deep"},
		},
		"a plug-in lacks a library": {
			changes{"site/addon.py": "import yaml\n", "site/addon-1.0.dist-info/RECORD": "gone"}, []string{"missing-module yaml"},
			[]string{"loads addon as a plug-in"},
		},
		"a plug-in lacks its object": {
			changes{"site/addon.py": "def renamed():\n    pass\n"}, []string{"incompatible-dependency addon"},
			[]string{"addon.py was changed"},
		},
		"an empty copy ahead": {changes{"pythonpath/deep/__init__.py": ""}, []string{"shadowed-package deep"}, []string{"is empty"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSandbox(t, "3.7", kit())
			// The records are older than any change, whatever the order in which the files were written.
			for _, file := range s.host.Glob(s.path("site/*/RECORD")) {
				if err := os.Chtimes(file, longAgo, longAgo); err != nil {
					t.Fatal(err)
				}
			}
			s.write(t, c.changes)
			s.wantProblems(t, s.diagnoseKit(t), c.want, c.says...)
		})
	}
}

func TestADeletedFileThatNothingNamesIsOnlyAWarning(t *testing.T) {
	t.Parallel()
	s := newSandbox(t, "3.7", kit())
	s.write(t, changes{"site/deep/unlisted.py": "gone"})
	if f := s.diagnoseKit(t).Findings[0]; f.Severity != Warning || f.Fixable {
		t.Errorf("got %+v", f)
	}
}

func TestCorruptBytecodeIsNamed(t *testing.T) {
	t.Parallel()
	for _, source := range []string{"site/helper.py", parts} {
		s := newSandbox(t, "3.7", kit())
		if output, err := exec.CommandContext(t.Context(), s.python, "-m", "py_compile", s.path(source)).CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, output)
		}
		cache := filepath.Join(filepath.Dir(s.path(source)), "__pycache__")
		file := s.host.GlobIn(cache, "*.pyc")[0]
		if err := errors.Join(os.Truncate(file, 40), os.Chtimes(cache, longAgo, longAgo)); err != nil {
			t.Fatal(err)
		}
		report := s.diagnoseKit(t)
		s.wantProblems(t, report, []string{"incompatible-dependency " + strings.Replace(file, s.top, "TOP", 1)}, "bytecode")
		wantCommands(t, s, report, filepath.Base(file))
	}
}

func TestAProbeWritesNothingToTheTemporaryDirectory(t *testing.T) {
	t.Parallel()
	s := newSandbox(t, "3.7", kit())
	s.write(t, changes{"site/addon.py": "import tempfile\nhook = tempfile.mkstemp()\n", "tmp/kept": ""})
	s.host.Env = append(s.host.Env, "TMPDIR="+s.path("tmp"))
	s.wantProblems(t, s.diagnoseKit(t), nil)
	if left := s.host.GlobIn(s.path("tmp"), "*"); len(left) != 1 {
		t.Errorf("left %q", left)
	}
}

func TestAVariableThatMisleadsPython(t *testing.T) {
	t.Parallel()
	for name, dir := range map[string]string{"PYTHONHOME": "gone", "PYTHONPATH": "other"} {
		s := newSandbox(t, "3.7", kit())
		s.write(t, changes{"site/helper.py": "import json\n", "other/os.py": "", "other/json.py": "raise AssertionError\n"})
		s.host.Env = append(s.host.Env, name+"="+s.path(dir))
		report := s.diagnoseKit(t)
		s.wantProblems(t, report, []string{"configuration " + name}, "TOP/"+dir)
		wantCommands(t, s, report, "unset "+name)
	}
}

func TestEachKeeperOfAVenvHasItsOwnCommand(t *testing.T) {
	t.Parallel()
	s := newSandbox(t, "3.7", kit())
	s.write(t, changes{parts: "", "path/uv": "#!/bin/sh\n", "pyvenv.cfg": s.host.ReadText(s.path("pyvenv.cfg")) + "uv = 0.9\n"})
	wantCommands(t, s, s.diagnoseKit(t), "TOP/path/uv pip install --python TOP/bin/python --force-reinstall --no-deps python_deep==3.0")

	s.write(t, changes{parts: partsCode, "site/kit": "gone", "site/kit-1.0.dist-info": "gone",
		"uv-receipt.toml": "[tool]\nrequirements = [{ name = \"kit\", specifier = \"<2\" }]\n"})
	wantCommands(t, s, s.diagnoseKit(t), "TOP/path/uv pip install --python TOP/bin/python 'kit<2'")
}

func TestAMovedVenv(t *testing.T) {
	t.Parallel()
	s := newSandbox(t, "3.7", kit())
	s.write(t, changes{"bin/kit": "#!/nowhere/venv/bin/python\nimport kit\n",
		"bin/activate": "VIRTUAL_ENV=\"/nowhere/venv\"\n/nowhere/venv2\n"})
	report := s.diagnoseKit(t)
	s.wantProblems(t, report, []string{"broken-venv TOP"}, "was moved from /nowhere/venv")
	if output, err := exec.CommandContext(t.Context(), "sh", "-c", report.Findings[0].Commands[0]).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	s.wantProblems(t, s.diagnoseKit(t), nil)
	if got, want := s.host.ReadText(s.path("bin/activate")), "VIRTUAL_ENV=\""+s.top+"\"\n/nowhere/venv2\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

// The stand-in for uv makes a venv, and installs by copying from a folder that plays the index.
const standInUv = `#!/bin/sh
echo "$@" >>TOP/asked
case $1 in
venv) exec "$3" -m venv --without-pip "$4" ;;
pip) cp TOP/index/kit TOP/app/bin && cp TOP/index/*.py TOP/app/lib/python*/site-packages ;;
esac
`

func TestAVenvIsMadeAgainOrLeftAsItWas(t *testing.T) {
	t.Parallel()
	const launcher = "#!TOP/app/bin/python\nimport kit\n"
	for code, works := range map[string]bool{"": true, "import removed_long_ago\n": false} {
		s := newSandbox(t, "3.7", changes{
			"app/pyvenv.cfg": "home = /nowhere\nuv = 0.9\nversion_info = 3.1.0\n", "app/bin/python": "-> /nowhere/python3.1",
			"app/bin/kit": launcher, "app/notes.txt": "mine", "path/uv": standInUv, "index/kit": launcher, "index/kit.py": code,
			"app/lib/python3.1/site-packages/kit-1.0.dist-info/RECORD": "",
			"app/lib/python3.1/site-packages/pip-9.dist-info/RECORD":   "",
			"app/lib/python3.1/site-packages/own-2.0.dist-info/direct_url.json": `{"url": "file:///src/own", ` +
				`"dir_info": {"editable": true}}`,
		})
		base, _ := realPython(t, "3.7")
		s.write(t, changes{"path/python3": "-> " + base})
		opts := Options{Program: s.path("app/bin/kit")}
		report := s.diagnose(t, opts)
		s.wantProblems(t, report, []string{"broken-venv TOP/app"})
		err := s.repair(t, report)
		asked := s.host.ReadText(s.path("asked"))
		if (err == nil) != works || !strings.Contains(asked, "python kit==1.0 --editable /src/own\n") {
			t.Fatalf("%v, after asking uv %q", err, asked)
		}
		old, left := "app", s.host.GlobIn(s.top, "app.*")
		if works {
			old, left = "app.old", left[1:]
			s.wantProblems(t, s.diagnose(t, opts), nil)
		}
		if !s.host.Exists(s.path(old+"/lib/python3.1")) || s.host.ReadText(s.path("app/notes.txt")) != "mine" || len(left) > 0 {
			t.Errorf("the old venv is not whole in %s, or %q are left", old, left)
		}
	}
}

func TestCondasFilesComeBackFromItsCache(t *testing.T) {
	t.Parallel()
	s := newSandbox(t, "3.7", kit())
	path := strings.TrimPrefix(s.path(parts), s.top+"/")
	s.write(t, changes{parts: "", "cache/site-packages/deep/parts.py": partsCode, "conda-meta/deep-3.0-0.json": fmt.Sprintf(
		`{"name": "deep", "version": "3.0", "build": "h0", "extracted_package_dir": "TOP/cache", "files": [%q], "paths_data": `+
			`{"paths": [{"_path": "site-packages/deep/parts.py", "path_type": "hardlink", "sha256": "%x"}]}}`,
		path, sha256.Sum256([]byte(partsCode)))})
	report := s.diagnoseKit(t)
	wantCommands(t, s, report, "install --prefix TOP --force-reinstall --no-deps deep==3.0=h0")
	if !strings.Contains(report.Findings[0].Advice, "sound copies") {
		t.Skip("another account can write to the temporary directory, so its copies are not used")
	}
	if err := s.repair(t, report); err != nil || s.host.ReadText(s.path(parts)) != partsCode {
		t.Errorf("the file is not back: %v", err)
	}
}
