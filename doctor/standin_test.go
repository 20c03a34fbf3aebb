package doctor

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/saltup/saltup/doctor/internal/check"
	"github.com/saltup/saltup/doctor/internal/pycheck"
	"github.com/saltup/saltup/doctor/internal/saltcheck"
	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/python"
	"github.com/saltup/saltup/internal/versions"
)

// standIn is a stand-in for Salt and its libraries. It has none of Salt's code,
// and only imports things in the ways that Salt does.
func standIn() map[string]string {
	const guarded = "try:\n    import %s\nexcept ImportError:\n    pass\n"
	files := map[string]string{
		"site/salt/_version.txt":        "3008.1",
		"site/salt/scripts.py":          "def salt_call():\n    pass\n",
		"site/salt/cli/daemons.py":      "import tornado.gen\nimport yaml\nimport salt.payload\n",
		"site/salt/cli/call.py":         "import salt.cli.daemons\nimport salt.state\n",
		"site/salt/payload.py":          strings.Replace(guarded, "%s", "msgpack", 1) + "VERSION = msgpack.__version__\n",
		"site/salt/state.py":            "import jinja2\n",
		"site/salt/minion.py":           strings.Replace(guarded, "%s", "cryptography", 1),
		"site/salt/master.py":           "import requests\n",
		"site/salt/transport/zeromq.py": strings.Replace(guarded, "%s", "zmq", 1),
		"site/salt/states/pip_state.py": strings.Replace(guarded, "%s", "pkg_resources", 1) + strings.Replace(guarded, "%s", "pip", 1),
		"site/salt/config.py":           "DEFAULT_MINION_OPTS = {}\n",
		"site/salt/modules/mysql.py":    "def __virtual__():\n    return 'No python mysql client installed.'\n",
		"site/salt/modules/test.py":     "def __virtual__():\n    return True\n",
		"site/salt/loader.py": `import importlib
def utils(opts):
    pass
class minion_mods:
    def __init__(self, opts, utils):
        self.missing_modules = {}
    def _load_module(self, name):
        answer = importlib.import_module("salt.modules." + name).__virtual__()
        if answer is not True:
            self.missing_modules[name] = answer
`,
		"site/salt-3008.1.dist-info/METADATA": "Name: salt\nRequires-Dist: aiohttp\nRequires-Dist: tornado>=99\n",
		"site/tornado/gen.py":                 "",
		"site/msgpack/__init__.py":            "__version__ = '1.0.5'\n",
		"site/requests/__init__.py":           "import urllib3\n",
		"site/pip/__init__.py":                "__version__ = '23.0.1'\n",
		"bin/salt-call":                       "#!VENV\nfrom salt.scripts import salt_call\nsalt_call()\n",
	}
	for _, name := range strings.Fields("salt salt/cli salt/transport salt/modules tornado yaml jinja2 cryptography zmq " +
		"urllib3 pkg_resources") {
		files["site/"+name+"/__init__.py"] = ""
	}
	return files
}

// sandbox is a venv on a real Python, with a home and a PYTHONPATH of its own.
type sandbox struct {
	top, python, minor string
	host               *host.Host
}

// realPython returns an interpreter of at least a version, or skips the test.
func realPython(t *testing.T, floor string) (path string, info python.Info) {
	t.Helper()
	h := &host.Host{}
	candidates := filepath.SplitList(os.Getenv("SALTUP_TEST_PYTHONS"))
	for _, path := range append([]string{h.LookPath("python3")}, candidates...) {
		outcome, err := python.Probe{Host: h, Launcher: python.Launcher{Python: path}}.Run(t.Context())
		if err == nil && versions.AtLeast(outcome.Info.Version, floor) {
			return path, outcome.Info
		}
	}
	t.Skipf("there is no Python %s or later here, or in SALTUP_TEST_PYTHONS", floor)
	return "", python.Info{}
}

func newSandbox(t *testing.T, floor string, files map[string]string) sandbox {
	t.Helper()
	base, info := realPython(t, floor)
	top, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	s := sandbox{top: top, python: top + "/bin/python", minor: info.Minor()}
	s.host = &host.Host{Env: []string{"HOME=" + top + "/home", "PATH=" + top + "/path", "PYTHONPATH=" + top + "/pythonpath"}}
	s.write(t, map[string]string{"pyvenv.cfg": "home = " + filepath.Dir(base) + "\ninclude-system-site-packages = false\n",
		"bin/python": "-> " + base})
	s.write(t, files)
	return s
}

// path turns site/ into the venv's site directory.
func (s sandbox) path(name string) string {
	if rest, ok := strings.CutPrefix(name, "site/"); ok {
		name = "lib/python" + s.minor + "/site-packages/" + rest
	}
	return filepath.Join(s.top, name)
}

// write makes files, and links for "-> target". It removes what is "gone".
func (s sandbox) write(t *testing.T, files map[string]string) {
	t.Helper()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	// A child that is forked while a script is open for writing makes it "text file busy".
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	for name, content := range files {
		path, content := s.path(name), strings.NewReplacer("VENV", s.python, "TOP", s.top).Replace(content)
		must(os.RemoveAll(path))
		must(os.MkdirAll(filepath.Dir(path), 0o755))
		if target, ok := strings.CutPrefix(content, "-> "); ok {
			must(os.Symlink(target, path))
		} else if content != "gone" {
			must(os.WriteFile(path, []byte(content), 0o755))
		}
	}
}

// machine returns the sandbox as a machine without services or packages, whose Salt is configured in its etc.
// Otherwise the checks would look at the Salt of the machine that runs the test.
func (s sandbox) machine(t *testing.T) *check.Machine {
	t.Helper()
	h := *s.host
	h.Env = append(slices.Clone(h.Env), "SALT_CONFIG_DIR="+s.path("etc"))
	machine, err := check.NewMachine(t.Context(), &h)
	if err != nil {
		t.Fatal(err)
	}
	// With no init system, the doctor would look for daemons among the host's processes. rc.d goes by its scripts, and
	// Linux has none of those.
	machine.Packages, machine.Platform.Init = nil, "rc.d"
	return machine
}

// diagnose runs the checks of Python, and the other checks whose IDs are given.
func (s sandbox) diagnose(t *testing.T, opts Options, others ...string) Report {
	t.Helper()
	ids := append(strings.Fields("launcher interpreter imports pip versions salt-modules extras externally-managed pythons"), others...)
	chosen := func(opts Options, program *pycheck.Program, setup *saltcheck.Setup) []check.Check {
		return slices.DeleteFunc(checks(opts, program, setup), func(c check.Check) bool { return !slices.Contains(ids, c.ID) })
	}
	report, err := diagnose(t.Context(), s.machine(t), opts, chosen)
	if err != nil {
		t.Fatal(err)
	}
	return report
}

// countStarts counts the commands that the sandbox's host runs from now on.
func (s sandbox) countStarts() func() int {
	starts, plain := make(chan struct{}, 100), *s.host
	s.host.Runner = func(ctx context.Context, c host.Cmd) host.Result {
		starts <- struct{}{}
		result, _ := plain.Run(ctx, c)
		return result
	}
	return func() int { return len(starts) }
}

// wantProblems checks the errors and warnings, each as "kind subject", and that
// the first holds each text.
func (s sandbox) wantProblems(t *testing.T, report Report, want []string, texts ...string) {
	t.Helper()
	var got []string
	for _, f := range report.Findings {
		if f.Severity != Info {
			got = append(got, string(f.Kind)+" "+strings.ReplaceAll(f.Subject, s.top, "TOP"))
		}
	}
	if !slices.Equal(got, want) {
		t.Fatalf("got %q, want %q in %+v\n%+v", got, want, report.Findings, report.Checks)
	}
	for _, text := range texts {
		f := report.Findings[0]
		all := strings.Join(slices.Concat([]string{f.Summary, f.Advice}, f.Evidence, f.Commands), "\n")
		if !strings.Contains(strings.ReplaceAll(all, s.top, "TOP"), text) {
			t.Errorf("want %q in:\n%s", text, all)
		}
	}
}
