package python

import (
	"errors"
	"io/fs"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/saltup/saltup/internal/host"
)

const onedirPreamble = `#!/bin/sh
"true" ''''
# a comment
"exec" "$(dirname "$(readlink -f "$0")")/bin/python3" "$0" "$@"
' '''
import sys
def broken for a shell(
`

func TestFollow(t *testing.T) {
	t.Parallel()
	root := tree(t, map[string]string{
		"usr/bin/python3": "#!", "usr/local/bin/python3": "#!", "opt/my env/bin/python": "#!", "opt/salt/bin/python3": "#!",
		"plain":             "#!/usr/bin/python3\nfrom tool import main\nmain()\n",
		"flags":             "#! /usr/bin/python3 -sPu\n",
		"env":               "#!/usr/bin/env python3\n",
		"split":             "#!/usr/bin/env -S A=b python3 -I -W ignore\n",
		"gone":              "#!/usr/bin/python3.9\n",
		"crlf":              "#!/usr/bin/python3\r\n",
		"opt/salt/call":     onedirPreamble,
		"link":              "-> /opt/salt/call",
		"pip":               "#!/bin/sh\n'''exec' \"/opt/my env/bin/python\" \"$0\" \"$@\"\n' '''\n",
		"opt/my env/bin/uv": "#!/bin/sh\n'''exec' \"$(dirname -- \"$(realpath -- \"$0\")\")\"/'python' \"$0\" \"$@\"\n' '''\n",
		"opt/salt/module": "#!/bin/bash\nset -e\nHERE=$(cd \"${0%/*}\" && pwd)\nexport PYTHONPATH=\"$HERE/lib\"\nexec " +
			"\"$HERE/bin/python3\" -m tool.cli \"$@\"\n",
		"cd":       "#!/bin/sh\ncd /opt/salt || exit 1\nexec bin/python3 ../../plain \"$@\"\n",
		"activate": "#!/bin/bash\n. /settings\nsource \"$VENV/bin/activate\" && python -m tool \"$@\"\n",
		"settings": "VENV='/opt/my env'\n. /settings\n",
		"wrapper":  "#!/bin/sh\nA=b /plain \"$@\"\n",
	})
	h := &host.Host{Root: root, Env: []string{"PATH=/usr/local/bin"}}
	for path, want := range map[string]Launcher{
		"/plain":             {Script: "/plain", Python: "/usr/bin/python3", Thin: true},
		"/flags":             {Script: "/flags", Python: "/usr/bin/python3", Flags: []string{"-s", "-P"}},
		"/env":               {Script: "/env", Python: "/usr/local/bin/python3"},
		"/split":             {Script: "/split", Python: "/usr/local/bin/python3", Flags: []string{"-I"}, Env: []string{"A=b"}},
		"/gone":              {Script: "/gone", Python: "/usr/bin/python3.9"},
		"/crlf":              {Script: "/crlf", Python: "/usr/bin/python3\r"},
		"/link":              {Script: "/opt/salt/call", Python: "/opt/salt/bin/python3"},
		"/pip":               {Script: "/pip", Python: "/opt/my env/bin/python"},
		"/opt/my env/bin/uv": {Script: "/opt/my env/bin/uv", Python: "/opt/my env/bin/python"},
		"/opt/salt/module":   {Module: "tool.cli", Python: "/opt/salt/bin/python3", Env: []string{"PYTHONPATH=/opt/salt/lib"}, Thin: true},
		"/cd":                {Script: "/plain", Python: "/opt/salt/bin/python3", Thin: true},
		"/activate": {Module: "tool", Python: "/opt/my env/bin/python",
			Env: []string{"PATH=/opt/my env/bin:/usr/local/bin"}, Thin: true},
		"/wrapper": {Script: "/plain", Python: "/usr/bin/python3", Env: []string{"A=b"}, Thin: true},
	} {
		want.Path = path
		got, err := Follow(t.Context(), h, path)
		if diff := cmp.Diff(want, got, cmpopts.IgnoreUnexported(Launcher{})); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", path, err, diff)
		}
	}
}

func TestFollowCommand(t *testing.T) {
	t.Parallel()
	h := &host.Host{Root: tree(t, map[string]string{"usr/bin/python3": "#!", "opt/python3": "#!", "usr/bin/tool": "#!/usr/bin/python3\n"})}
	for command, want := range map[string]Launcher{
		"/usr/bin/env A=b tool -l info": {Python: "/usr/bin/python3", Env: []string{"A=b"}},
		"/opt/python3 -s /usr/bin/tool": {Python: "/opt/python3", Flags: []string{"-s"}},
	} {
		want.Path, want.Script = "/usr/bin/tool", "/usr/bin/tool"
		got, err := FollowCommand(t.Context(), h, strings.Fields(command))
		if diff := cmp.Diff(want, got, cmpopts.IgnoreUnexported(Launcher{})); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", command, err, diff)
		}
	}
}

func TestFollowRefuses(t *testing.T) {
	t.Parallel()
	h := &host.Host{Root: tree(t, map[string]string{
		"elf": "\x7fELF", "text": "hello\n", "perl": "#!/usr/bin/perl\n", "shell": "#!/bin/sh\necho hello\n",
		"loop": "#!/bin/sh\nexec /loop2 \"$@\"\n", "loop2": "#!/bin/sh\nexec /loop \"$@\"\n", "dangling": "-> /nowhere",
	})}
	for path, want := range map[string]error{
		"/elf": ErrNotPython, "/text": ErrNotPython, "/perl": ErrNotPython, "/shell": ErrNotPython, "/loop": ErrNotPython,
		"/dangling": fs.ErrNotExist,
	} {
		if _, err := Follow(t.Context(), h, path); !errors.Is(err, want) {
			t.Errorf("%s: got %v, want %v", path, err, want)
		}
	}
}

func FuzzHandOver(f *testing.F) {
	f.Add(onedirPreamble)
	f.Add("exec python <(cat x) ~nobody ${A:=b} $((1/0)) \"$@\"\n")
	f.Add("export A=${B:-c}\nexec env C=d \"$(basename $A)\" \"$@\"\n")
	h := &host.Host{Root: f.TempDir()}
	f.Fuzz(func(t *testing.T, source string) {
		_, env, _ := handOver(h, "/bin/tool", source)
		for _, entry := range env {
			if !strings.Contains(entry, "=") {
				t.Errorf("%q is no setting", entry)
			}
		}
	})
}
