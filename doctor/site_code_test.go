package doctor

import (
	"maps"
	"strings"
	"testing"
)

func TestSiteCode(t *testing.T) {
	t.Parallel()
	const (
		module = "cache/extmods/modules/corp.py"
		broken = "incompatible-dependency TOP/" + module
	)
	extension := func(more changes) changes {
		files := changes{
			"site/saltext_corp/__init__.py": "", "site/saltext_corp/modules/corp.py": "import yaml\n",
			"site/saltext_corp-1.0.dist-info/METADATA":         "Name: saltext-corp\nRequires-Dist: PyMySQL\n",
			"site/saltext_corp-1.0.dist-info/entry_points.txt": "\ufeff[salt.loader]\r\n\r\nsaltext.corp = saltext_corp\r\n",
		}
		maps.Copy(files, more)
		return files
	}
	for _, c := range []struct {
		name       string
		changes    changes
		want, says []string
	}{
		{name: "healthy: siblings, utils, and a name that Python has too", changes: changes{
			module: "import helper, shared, yaml\nfrom . import helper\n", "cache/extmods/modules/helper.py": "",
			"cache/extmods/utils/shared.py": "", "cache/extmods/modules/yaml.py": "import yaml\nassert yaml.__path__\n",
		}},
		{name: "healthy: no function is called", changes: changes{
			module: "def __virtual__():\n    raise SystemExit\nif __name__ == '__main__':\n    __virtual__()\n",
		}},
		{name: "healthy: a module for Windows", changes: changes{module: "import win32api\n"}},
		{name: "healthy: files that the loader skips", changes: changes{
			"cache/extmods/modules/_draft.py": "(", "cache/extmods/modules/corp.py.orig": "(", "cache/extmods/modules/data/x.py": "(",
		}},
		{name: "healthy: a disabled module", changes: changes{module: "(", "etc/minion.d/off.conf": "disable_modules: [corp]\n"}},
		{name: "healthy: an extension", changes: extension(nil)},

		{name: "Python 2's print", changes: changes{module: "print 'hello'\n"}, want: []string{broken},
			says: []string{"SyntaxError", "mend _modules/corp.py"}},
		{name: "an exception at the top", changes: changes{module: "KEY = __opts__['id']\n"}, want: []string{broken},
			says: []string{"NameError"}},
		{name: "an exit", changes: changes{module: "import sys\nsys.exit(3)\n"}, want: []string{broken}},
		{name: "a part of Salt that is gone", changes: changes{module: "from salt.ext import six\n"}, want: []string{broken},
			says: []string{"another release than Salt 3008.1"}},
		{name: "a module of Python 2", changes: changes{module: "import urllib2\n"}, want: []string{"stdlib-removed TOP/" + module}},
		{name: "a library that is absent", changes: changes{module: "import pymysql\n"},
			want: []string{"optional-dependency TOP/" + module}, says: []string{"pip install PyMySQL"}},
		{name: "a library that is broken", changes: changes{module: "import inventory\n", "site/inventory.py": "1 / 0\n"},
			want: []string{broken}, says: []string{"saltup doctor --module inventory"}},
		{name: "a package, and a grain after it", changes: changes{
			"cache/extmods/grains/a/__init__.py": "import json, nothing_here\n", "cache/extmods/grains/b.py": "(",
		}, want: []string{"incompatible-dependency TOP/cache/extmods/grains/b.py", "optional-dependency TOP/cache/extmods/grains/a"}},
		{name: "a directory in the configuration",
			changes: changes{"own/corp.py": "(", "etc/minion.d/dirs.conf": "module_dirs: [TOP/own]\n"},
			want:    []string{"incompatible-dependency TOP/own/corp.py"}, says: []string{"Mend the file"}},
		{name: "an extension for another Salt", changes: extension(changes{
			"site/saltext_corp/__init__.py": "import salt.utils.gone\n", "site/saltext_corp/modules/corp.py": "import saltext_corp\n",
		}), want: []string{"incompatible-dependency saltext-corp"}, says: []string{"The extension saltext-corp 1.0"}},
		{name: "an extension without its library", changes: extension(changes{"site/saltext_corp/modules/corp.py": "import pymysql\n"}),
			want: []string{"optional-dependency saltext-corp"}, says: []string{"modules/corp.py", "pip install PyMySQL"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			s := newSandbox(t, "3.6", standIn())
			s.write(t, changes{"etc/minion": "cachedir: TOP/cache\n"})
			s.write(t, c.changes)
			report := s.diagnose(t, Options{Program: s.path("bin/salt-call")}, "site-code")
			s.wantProblems(t, report, c.want, c.says...)
			for _, check := range report.Checks {
				if check.ID == "site-code" && check.Status != Problem && (check.Status != OK || len(c.want) > 0) {
					t.Errorf("the check ends as %+v", check)
				}
			}
			if left := s.host.GlobIn(s.path("cache/extmods"), "*/__pycache__"); len(left) > 0 {
				t.Errorf("the doctor wrote %s", strings.Join(left, " "))
			}
		})
	}
}
