package python

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/saltup/saltup/internal/host"
)

const (
	userSite   = "/home/u/.local/lib/python3.11/site-packages"
	localSite  = "/usr/local/lib/python3.11/dist-packages"
	systemSite = "/usr/lib/python3/dist-packages"
)

func debian() Info {
	return Info{
		Version: "3.11.2", Prefix: "/usr", Stdlib: "/usr/lib/python3.11", Builtin: []string{"sys"}, UserSite: userSite,
		PythonPath: "/srv/lib/",
		Path:       []string{"/srv/lib", "/usr/lib/python3.11", userSite, localSite, systemSite},
		Sites:      []string{localSite, systemSite, "/usr/lib/python3.11/dist-packages"},
	}
}

func debianSite(t *testing.T, files map[string]string) *Site {
	return NewSite(&host.Host{Root: tree(t, files)}, debian())
}

func equal(t *testing.T, what string, want, got any) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func TestPlace(t *testing.T) {
	var got []Place
	for _, dir := range append(debian().Path, "/opt/salt/extras-3.11", "/usr/share/tool") {
		got = append(got, debian().Place(dir))
	}
	equal(t, "Debian", []Place{PythonPath, Stdlib, User, Local, System, Extras, Other}, got)
	freebsd := Info{Prefix: "/usr/local", Stdlib: "/usr/local/lib/python3.11"}
	equal(t, "FreeBSD", System, freebsd.Place("/usr/local/lib/python3.11/site-packages"))
}

func TestCopies(t *testing.T) {
	s := debianSite(t, map[string]string{
		userSite + "/yaml/__pycache__/x.pyc":                  "",
		localSite + "/yaml.py":                                "__version__ = '3.1'\n",
		systemSite + "/yaml/__init__.py":                      "",
		systemSite + "/PyYAML-6.0.dist-info/RECORD":           "yaml/__init__.py,,\n../../bin/x.py,,\n",
		systemSite + "/yamllint/__init__.py":                  "",
		"/usr/lib/python3.9/site-packages/old/__init__.py":    "",
		"/usr/local/lib/python3.11/site-packages/not_this.py": "",
	})
	copies := s.Copies("yaml")
	equal(t, "copies", []Copy{
		{"yaml", localSite, localSite + "/yaml.py", false}, {"yaml", systemSite, systemSite + "/yaml", false},
		{"yaml", userSite, userSite + "/yaml", true},
	}, copies)
	equal(t, "versions", []string{"3.1", "6.0"}, []string{s.VersionOf(copies[0]), s.VersionOf(copies[1])})
	equal(t, "doubled", []string{"yaml"}, s.Doubled())
	equal(t, "without", copies[1:], s.Without(copies[0]).Copies("yaml"))
	equal(t, "siblings", []string{"/usr/lib/python3.9/site-packages"}, s.Siblings())
	equal(t, "stranded", 1, len(s.Stranded("old")))
}

func TestRequires(t *testing.T) {
	s := debianSite(t, map[string]string{
		systemSite + "/new-1.dist-info/METADATA": strings.ReplaceAll(`Name: new
Requires-Dist: a (>=1, <2)
Requires-Dist: b[fast]>=2; python_version >= "3.9" and (sys_platform != 'win32' or os_name == "nt")
Requires-Dist: old; python_version < "3.8"
Requires-Dist: docs; extra == "docs"
Requires-Dist: odd; platform_machine == "vax"

Requires-Dist: prose
`, "\n", "\r\n"),
		systemSite + "/egg-1-py3.11.egg-info/requires.txt": "c\n\n[:python_version > '3']\nd\n[:python_version < '3']\ne\n[test]\nf\n",
	})
	var got []string
	for _, d := range s.Dists() {
		for _, r := range s.Requires(d) {
			got = append(got, r.Name+r.Specifier)
		}
	}
	equal(t, "requirements", []string{"c", "d", "a>=1,<2", "b>=2"}, got)
}

func TestUses(t *testing.T) {
	for source, want := range map[string]Use{
		"import os, lib.part as p\n":                               Always,
		"from lib import (\n    a,\n    b,\n)\n":                   Always,
		"def f(\n    a,\n):\n    import lib\n":                     ImportedInFunction,
		"try:\n    import lib\nexcept ImportError:\n    pass\n":    ImportedUnderTry,
		"def f():\n    if x:\n        from lib import y\n":         ImportedUnderTry,
		"try:\n    pass\nfinally:\n    pass\nimport lib\n":         Always,
		"importlib.import_module('lib')\n":                         Mentioned,
		"'''\nimport lib\n'''\n# import lib\nimport library\n":     Unused,
		"from . import lib\nfrom .lib import x\nfrom a import lib": Unused,
	} {
		equal(t, source, want, useIn(source, "lib"))
	}
}

func TestReachSeesPastTheFirstFailure(t *testing.T) {
	s := debianSite(t, map[string]string{
		"/usr/bin/tool":                   "import sys, os\nfrom tool import cli\n",
		"/usr/lib/python3.11/os.py":       "import nt\n",
		systemSite + "/tool/__init__.py":  "import first\n",
		systemSite + "/tool/cli.py":       "from . import deep\nimport lib\ntry:\n    import optional\nexcept ImportError:\n    pass\n",
		systemSite + "/tool/deep.py":      "from second.part import x\nimport tool.cli\n",
		systemSite + "/tool/unreached.py": "import plugin\n",
		systemSite + "/lib.py":            "import third\n",
	})
	present, got := s.Reach("/usr/bin/tool")
	equal(t, "present", []string{"tool", "lib"}, present)
	slices.Sort(got)
	equal(t, "absent", []string{"first", "second.part", "third"}, got)
}

func TestExemptionDecidesAsPipDoes(t *testing.T) {
	const variable, on = "PIP_BREAK_SYSTEM_PACKAGES=", "[global]\r\nbreak_system_packages = True\r\n"
	for _, c := range []struct {
		pip, config, env string
		refuses          bool
	}{
		{pip: "23.0.1", refuses: true},
		{pip: "22.0.4"},
		{pip: "25.1", env: variable + "1"},
		{pip: "25.1", env: variable + "0", config: on, refuses: true},
		{pip: "25.1", config: on},
		{pip: "25.1", config: on + "[install]\nbreak-system-packages: no\n", refuses: true},
		{pip: "25.1", config: on, env: "PIP_CONFIG_FILE=/dev/null", refuses: true},
	} {
		s := debianSite(t, map[string]string{systemSite + "/pip/__init__.py": fmt.Sprintf("__version__ = %q\n", c.pip),
			"/etc/pip.conf": c.config})
		s.host.Env = []string{c.env}
		equal(t, fmt.Sprint(c), c.refuses, s.Exemption() == "")
	}
}

func TestMarkersCompareVersionsByNumber(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		have, limit := rapid.IntRange(0, 30).Draw(t, "have"), rapid.IntRange(0, 30).Draw(t, "limit")
		info := Info{Version: fmt.Sprintf("3.%d.1", have)}
		if got := info.holds(fmt.Sprintf(`(python_version<"3.%d") and extra != 'x'`, limit)); got != (have < limit) {
			t.Fatalf("got %v", got)
		}
	})
}

func TestAnImportIsFoundAfterAnyString(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		quotes := rapid.SampledFrom([]string{`"""`, `'''`}).Draw(t, "quotes")
		inside := strings.Join(rapid.SliceOf(rapid.SampledFrom([]string{"import no\n", "\n", "#", `\"`, `\'`, "try:\n",
			"( "})).Draw(t, "inside"), "")
		if found := imports("x = " + quotes + inside + quotes + "\nimport yes\n"); len(found) != 1 ||
			found[0].module != "yes" || found[0].use != Always {
			t.Fatalf("got %v", found)
		}
	})
}

func FuzzImports(f *testing.F) {
	f.Add("from . import (a,\n b)\ndef f():\n  import c.d as e, g\n")
	f.Fuzz(func(t *testing.T, source string) {
		for _, st := range imports(source) {
			if st.module == "" || st.use < ImportedUnderTry {
				t.Errorf("got %+v", st)
			}
		}
	})
}

func FuzzRequirement(f *testing.F) {
	f.Add(`b[x] (>=2,<3); python_version >= "3.9" and (os_name not in 'nt' or extra == "a")`)
	f.Fuzz(func(t *testing.T, line string) {
		r, ok := ParseRequirement(line)
		if ok && (r.Name == "" || r.Name[0] == '-') {
			t.Errorf("%q could be taken for an option", r.Name)
		}
		if debian().holds(r.marker); r.Refuses("1.0") && satisfies("1.0", r.Specifier) {
			t.Errorf("1.0 is both in and out of %q", r.Specifier)
		}
	})
}
