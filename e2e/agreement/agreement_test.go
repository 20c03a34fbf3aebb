package agreement

import (
	"bytes"
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/saltup/saltup/doctor"
	"github.com/saltup/saltup/finding"
	"github.com/saltup/saltup/internal/explain"
	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/versions"
)

// A breakage is one way to break a program that both the doctor and explain know.
type breakage struct {
	name string
	// program is the launcher to run. The default is kit, which has nothing to do with Salt.
	program string
	// python is the oldest Python on which this breaks.
	python string
	// files are written over the healthy venv: see brokenVenv.write.
	files files
	kind  finding.Kind
	// remedy is the commands that change something, joined by " && ". Both must give exactly these.
	remedy string
	// neither is a word that may stand in neither's summary or advice.
	neither string
}

type files = map[string]string

func raises(message string) string { return "raise ImportError(\"" + message + "\")\n" }

var breakages = []breakage{
	{
		name: "a known library is missing", files: files{"site/yaml": gone},
		kind: finding.MissingModule, remedy: "TOP/bin/python -m pip install PyYAML",
	},
	{name: "an unknown module is missing", files: files{"site/kit/part.py": "import corp_secrets\n"}, kind: finding.MissingModule},
	{
		name: "Python was built without OpenSSL", files: files{"site/kit/part.py": "import ssl\n", "site/no_ssl.pth": withoutSSL},
		kind: finding.NativeLibrary,
	},
	{name: "a module of Python 2", files: files{"site/kit/part.py": "import ConfigParser\n"}, kind: finding.StdlibRemoved},
	{
		name: "a removed name", python: "3.10", files: files{"site/yaml/__init__.py": "from collections import Hashable\n"},
		kind: finding.StdlibRemoved,
	},
	{
		name: "a removed module with a backport", python: "3.12", files: files{"site/kit/part.py": "import asyncore\n"},
		kind: finding.StdlibRemoved, remedy: "TOP/bin/python -m pip install pyasyncore",
	},
	{
		name: "Jinja2 is too new for an application", files: files{"site/kit/part.py": "from jinja2 import Markup\n"},
		kind: finding.IncompatibleDependency, remedy: "TOP/bin/python -m pip install 'Jinja2<3.1'", neither: "Salt",
	},
	{
		name: "two libraries clash", files: files{"site/jinja2/__init__.py": "from markupsafe import soft_unicode\n"},
		kind: finding.IncompatibleDependency, remedy: "TOP/bin/python -m pip install 'Jinja2>=3.0'", neither: "Salt",
	},
	{
		name: "a shared library is missing", files: files{"site/yaml/__init__.py": raises("libodd.so.2: cannot open shared object file")},
		kind: finding.NativeLibrary, remedy: anyOrNone,
	},
	{
		name: "glibc is too old", files: files{"site/yaml/__init__.py": raises("/lib/libc.so.6: version `GLIBC_2.99' not found")},
		kind: finding.NativeLibrary,
	},
	{
		name: "another OpenSSL", files: files{"site/yaml/__init__.py": raises("/lib/libcrypto.so.3: undefined symbol: OPENSSL_no_config")},
		kind: finding.NativeLibrary, neither: "Salt",
	},
	{
		name: "noexec", files: files{"site/yaml/__init__.py": raises("/tmp/x/_yaml.so: failed to map segment from shared object")},
		kind: finding.Permissions,
	},
	{
		name: "a compiled module is damaged", files: files{"site/yaml/__init__.py": "from . import _yaml\n", "site/yaml/_yaml.so": "junk"},
		kind: finding.NativeLibrary, remedy: anyOrNone,
	},
	{
		name: "a library for another Python", files: files{"site/yaml/__init__.py": "print 'hello'\n"},
		kind: finding.IncompatibleDependency, remedy: anyOrNone,
	},
	{
		name: "a copy on PYTHONPATH", files: files{"pythonpath/yaml/__init__.py": "from os import no_such_name\n"},
		kind: finding.ShadowedPackage, remedy: anyOrNone,
	},

	{
		name: "Salt lacks a library", program: "salt-call", files: files{"site/yaml": gone},
		kind: finding.MissingModule, remedy: "TOP/bin/python -m pip install PyYAML",
	},
	{
		name: "Salt discards a failed import", program: "salt-call", files: files{"site/msgpack": gone},
		kind: finding.MissingModule, remedy: "TOP/bin/python -m pip install msgpack",
	},
	{
		name: "Jinja2 is too new for Salt", program: "salt-call", files: files{"site/salt/state.py": "from jinja2 import Markup\n"},
		kind: finding.IncompatibleDependency, remedy: "TOP/bin/python -m pip install 'Jinja2<3.1'",
	},
	{
		name: "Salt falls back to a backport", program: "salt-call", python: "3.12",
		files: files{"site/salt/state.py": "import backports.ssl_match_hostname\n"},
		kind:  finding.StdlibRemoved, remedy: anyOrNone,
	},
}

const (
	gone = "(gone)"
	// anyOrNone is for a remedy that takes a fact which only the machine has, such as the installed version of a
	// library. The doctor may then give commands, and explain gives none or the same.
	anyOrNone = "(any or none)"
	// withoutSSL hides _ssl as a build without OpenSSL does. Python runs the lines of a .pth file that start with import.
	withoutSSL = "import sys; sys.meta_path.insert(0, type('Hide', (), {'find_spec': staticmethod(lambda name, *rest: " +
		"exec('raise ModuleNotFoundError(\"No module named \\'_ssl\\'\", name=\"_ssl\")') if name == '_ssl' else None)}))\n"
)

// healthyVenv has a program named kit, and a stand-in for Salt that imports as Salt does and holds none of its code.
var healthyVenv = files{
	"bin/kit":                        "#!TOP/bin/python\nfrom kit.cli import main\nmain()\n",
	"site/kit/__init__.py":           "",
	"site/kit/cli.py":                "import yaml\nimport jinja2\nimport kit.part\ndef main():\n    pass\n",
	"site/kit/part.py":               "",
	"bin/salt-call":                  "#!TOP/bin/python\nfrom salt.scripts import salt_call\nsalt_call()\n",
	"site/salt/__init__.py":          "",
	"site/salt/_version.txt":         "3004",
	"site/salt/scripts.py":           "import yaml\nimport salt.payload\nimport salt.state\ndef salt_call():\n    pass\n",
	"site/salt/payload.py":           "try:\n    import msgpack\nexcept ImportError:\n    pass\nVERSION = msgpack.version\n",
	"site/salt/state.py":             "import jinja2\n",
	"site/yaml/__init__.py":          "",
	"site/yaml/constructor.py":       "",
	"site/jinja2/__init__.py":        "__version__ = '3.1.2'\n",
	"site/jinja2/ext.py":             "",
	"site/markupsafe/__init__.py":    "__version__ = '2.1.2'\n",
	"site/msgpack/__init__.py":       "version = (1, 0)\n",
	"site/pip/__init__.py":           "__version__ = '23.0.1'\n",
	"site/pip/_internal/__init__.py": "",
}

// TestTheDoctorAndExplainAgree breaks a real Python's program, shows the machine to the doctor and the program's
// output to explain, and compares their first findings. It needs no root.
func TestTheDoctorAndExplainAgree(t *testing.T) {
	t.Parallel()
	for _, b := range breakages {
		t.Run(b.name, func(t *testing.T) {
			t.Parallel()
			venv := newBrokenVenv(t, cmp.Or(b.python, "3.6"))
			program := filepath.Join(venv.top, "bin", cmp.Or(b.program, "kit"))
			venv.write(t, healthyVenv)
			if out, err := venv.run(program); err != nil {
				t.Fatalf("the healthy program fails: %v\n%s", err, out)
			}
			venv.write(t, b.files)
			out, err := venv.run(program)
			if err == nil {
				t.Fatal("the program still runs")
			}
			fromLog, err := explain.Read(bytes.NewReader(out))
			if err != nil {
				t.Fatal(err)
			}
			options := doctor.Options{Program: program, ImportsOnly: true, Host: &host.Host{Env: venv.env()}}
			report, err := doctor.Diagnose(t.Context(), options)
			if err != nil || len(report.Findings) == 0 || len(fromLog) == 0 {
				t.Fatalf("doctor: %+v, %v\nexplain: %+v\n%s", report.Findings, err, fromLog, out)
			}
			ofDoctor, ofExplain := report.Findings[0], fromLog[0]
			for who, f := range map[string]finding.Finding{"the doctor": ofDoctor, "explain": ofExplain} {
				want, got := b.remedy, venv.remedy(f)
				if want == anyOrNone {
					if want = venv.remedy(ofDoctor); got == "" {
						want = ""
					}
				}
				if f.Kind != b.kind || got != want || (b.neither != "" && strings.Contains(f.Summary+f.Advice, b.neither)) {
					t.Errorf("%s says %s and %q, want %s and %q, without %q:\n%+v", who, f.Kind, got, b.kind, want, b.neither, f)
				}
			}
		})
	}
}

type brokenVenv struct{ top, site string }

// newBrokenVenv makes an empty venv on a real Python of at least the given version, or skips the test.
func newBrokenVenv(t *testing.T, floor string) brokenVenv {
	t.Helper()
	for _, python := range append([]string{"python3"}, filepath.SplitList(os.Getenv("SALTUP_TEST_PYTHONS"))...) {
		out, _ := exec.Command(python, "-c", "import sys; print('%d.%d ' % sys.version_info[:2] + sys.executable)").Output()
		version, executable, _ := strings.Cut(strings.TrimSpace(string(out)), " ")
		if !versions.AtLeast(version, floor) {
			continue
		}
		dir, err := filepath.EvalSymlinks(t.TempDir())
		if err != nil {
			t.Fatal(err)
		}
		v := brokenVenv{top: dir + "/venv", site: dir + "/venv/lib/python" + version + "/site-packages"}
		v.write(t, files{"pyvenv.cfg": "home = " + filepath.Dir(executable) + "\ninclude-system-site-packages = false\n", "bin/kit": ""})
		if err := os.Symlink(executable, v.top+"/bin/python"); err != nil {
			t.Fatal(err)
		}
		return v
	}
	t.Skipf("there is no Python %s or later here, or in SALTUP_TEST_PYTHONS", floor)
	return brokenVenv{}
}

// write puts files into the venv. A name that starts with site/ is in its site directory, and TOP stands for the venv.
func (v brokenVenv) write(t *testing.T, contents files) {
	t.Helper()
	// A child that is forked while a script is open for writing makes that script "text file busy".
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	for name, content := range contents {
		path := filepath.Join(v.top, name)
		if rest, ok := strings.CutPrefix(name, "site/"); ok {
			path = filepath.Join(v.site, rest)
		}
		err := cmp.Or(os.RemoveAll(path), os.MkdirAll(filepath.Dir(path), 0o755))
		if err == nil && content != gone {
			err = os.WriteFile(path, []byte(strings.ReplaceAll(content, "TOP", v.top)), 0o755)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
}

func (v brokenVenv) env() []string {
	return []string{
		"HOME=" + v.top + "/home", "PATH=" + v.top + "/path", "PYTHONPATH=" + v.top + "/pythonpath", "PYTHONDONTWRITEBYTECODE=1",
	}
}

func (v brokenVenv) run(program string) ([]byte, error) {
	cmd := exec.Command(program)
	cmd.Env = v.env()
	return cmd.CombinedOutput()
}

// remedy returns the commands of a finding, less those that only look.
func (v brokenVenv) remedy(f finding.Finding) string {
	changing := slices.DeleteFunc(slices.Clone(f.Commands), func(command string) bool {
		looks := func(prefix string) bool { return strings.HasPrefix(command, prefix) }
		readOnly := []string{"saltup doctor", "saltup install --dry-run", "ldd ", "findmnt ", "openssl version", "uname "}
		return !strings.Contains(command, "--fix") && slices.ContainsFunc(readOnly, looks)
	})
	return strings.ReplaceAll(strings.Join(changing, " && "), v.top, "TOP")
}
