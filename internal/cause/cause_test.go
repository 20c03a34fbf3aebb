package cause

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

func raised(line, file, source string) Exception {
	kind, message, _ := strings.Cut(line, ": ")
	e := Exception{Type: kind, Message: message}
	if file != "" {
		e.Frames = []Frame{{File: file, Function: "<module>", Source: source}}
	}
	return e
}

func TestExceptions(t *testing.T) {
	const library = "/usr/lib/python3/dist-packages/kit/cli.py"
	for _, c := range []struct {
		python, line, source string
		want                 Cause
	}{
		{"3.11", "ModuleNotFoundError: No module named 'tornado'", "import tornado.gen", Cause{Kind: AbsentModule, Module: "tornado"}},
		{"3.11", "ModuleNotFoundError: No module named 'q'", "import q", Cause{Kind: AbsentModule, Module: "q"}},
		{"3.11", "ModuleNotFoundError: No module named 'jaraco'", "import jaraco.text", Cause{Kind: AbsentModule, Module: "jaraco.text"}},
		{"2.7", "ImportError: No module named gen", "import tornado.gen", Cause{Kind: AbsentModule, Module: "tornado.gen"}},
		{"2.7", "ImportError: No module named configparser", "", Cause{Kind: AbsentModule, Module: "configparser"}},
		{"3.6", "ModuleNotFoundError: No module named 'contextvars'", "", Cause{Kind: AbsentModule, Module: "contextvars"}},
		{"3.11", "ModuleNotFoundError: No module named 'ConfigParser'", "", Cause{Kind: Python2Module, Module: "ConfigParser"}},
		{"3.11", "ModuleNotFoundError: No module named '_ssl'", "", Cause{Kind: UnbuiltModule, Module: "_ssl", Library: "OpenSSL"}},
		{"3.11", "ModuleNotFoundError: No module named 'json'", "", Cause{Kind: AbsentStandardModule, Module: "json"}},
		{"3.11", "ModuleNotFoundError: No module named 'distutils.util'", "", Cause{Kind: AbsentModule, Module: "distutils.util"}},
		{
			"3.11", "ImportError: cannot import name 'Novel' from 'jinja2' (/srv/my app/jinja2/__init__.py)", "",
			Cause{Kind: AbsentName, Module: "jinja2", Name: "Novel", Path: "/srv/my app/jinja2/__init__.py"},
		},
		{
			"2.7", "ImportError: cannot import name Retry", "from urllib3.util import Retry",
			Cause{Kind: AbsentName, Module: "urllib3.util", Name: "Retry"},
		},
		{
			"2.7", "AttributeError: 'module' object has no attribute 'req'", "x = pip.req",
			Cause{Kind: AbsentName, Module: "pip", Name: "req"},
		},
		{"3.11", "NameError: name 'msgpack' is not defined", "", Cause{Kind: UndefinedName, Symbol: "msgpack"}},
		{"3.11", "NameError: name 'parser' is not defined", "", Cause{Kind: UndefinedName, Symbol: "parser"}},
		{"3.5", "SyntaxError: invalid syntax", "", Cause{Kind: BadSyntax}},
		{
			"3.11", "DistributionNotFound: The 'distro>=1.0' distribution was not found and is required by kit", "",
			Cause{Kind: AbsentProject, Project: "distro", Requirement: "distro>=1.0"},
		},
		{"2.7", "DistributionNotFound: kit==1.0", "", Cause{Kind: AbsentProject, Project: "kit", Requirement: "kit==1.0"}},
		{
			"3.11", "PackageNotFoundError: No package metadata was found for kit", "",
			Cause{Kind: AbsentProject, Project: "kit", Requirement: "kit"},
		},
		{"3.8", "PackageNotFoundError: kit", "", Cause{Kind: AbsentProject, Project: "kit", Requirement: "kit"}},
		{
			"3.11", "ContextualVersionConflict: (idna 3.4 (/usr/lib/python3/dist-packages), Requirement.parse('idna<3'), {'requests'})", "",
			Cause{
				Kind: WrongProjectVersion, Project: "idna", Version: "3.4", Path: "/usr/lib/python3/dist-packages", Requirement: "idna<3",
			},
		},
		{"3.11", "ImportError: libzmq.so.5: cannot open shared object file", "", Cause{Kind: AbsentLibrary, Library: "libzmq.so.5"}},
		{"3.11", "ValueError: nothing that an install can cause", "", Cause{}},
	} {
		if diff := cmp.Diff(c.want, Of(raised(c.line, library, c.source), Context{Python: c.python})); diff != "" {
			t.Errorf("%s on Python %s:\n%s", c.line, c.python, diff)
		}
	}
}

func TestRemovedPartsOfPython(t *testing.T) {
	for _, c := range []struct {
		python, line, file, want string
		disguised                bool
	}{
		{"3.10", "ImportError: cannot import name 'Mapping' from 'collections'", "", "collections.Mapping", false},
		{"3.9", "ImportError: cannot import name 'Mapping' from 'collections'", "", "", false},
		{"", "ModuleNotFoundError: No module named 'imp'", "", "imp", false},
		{"3", "ModuleNotFoundError: No module named 'imp'", "", "imp", false},
		{"3.11", "ModuleNotFoundError: No module named 'distutils'", "", "", false},
		{"3.12.1", "ModuleNotFoundError: No module named 'distutils.version'", "", "distutils", false},
		{"2.7", "ImportError: No module named imp", "", "", false},
		{"3.12", "ModuleNotFoundError: No module named 'backports'", "/x/tornado/netutil.py", "ssl.match_hostname", true},
		{"3.12", "ModuleNotFoundError: No module named 'urllib3.packages.six.moves'", "", "importlib.abc.Finder.find_module", true},
		{"3.12", "AttributeError: 'FileFinder' object has no attribute 'find_module'", "", "importlib.abc.Finder.find_module", true},
		{"3.13", "AttributeError: module 'crypt' has no attribute 'methods'", "", "crypt", true},
		{"3.13", "NameError: name 'spwd' is not defined", "/usr/lib/python3/dist-packages/kit.py", "spwd", true},
		{"3.13", "NameError: name 'spwd' is not defined", "/home/me/script.py", "", false},
	} {
		got := Of(raised(c.line, c.file, ""), Context{Python: c.python})
		if got.Removal.Name != c.want || (got.Kind == RemovedFromPython) != (c.want != "") || (got.Disguise != "") != c.disguised {
			t.Errorf("%s on Python %q: got %+v, want %q", c.line, c.python, got, c.want)
		}
	}
}

func TestAProgramsPairsApplyToThatProgramAlone(t *testing.T) {
	dropped := raised("ImportError: cannot import name 'old' from 'lib'", "", "")
	own := Pair{Module: "lib", Project: "lib", Good: "<2", Signs: [][]string{{"'old'", "lib"}}}
	if got := Of(dropped, Context{Pairs: []Pair{own}}); got.Kind != KnownBadPair || got.Pair.Requirement() != "lib<2" {
		t.Errorf("with the pair: got %+v", got)
	}
	if got := Of(dropped, Context{}); got.Kind != AbsentName {
		t.Errorf("without it: got %+v", got)
	}
	libraries := raised("ImportError: cannot import name 'soft_unicode' from 'markupsafe'", "", "")
	if got := Of(libraries, Context{}); got.Kind != KnownBadPair || got.Pair.Other != "MarkupSafe" {
		t.Errorf("two libraries clash in any program: got %+v", got)
	}
}

func TestInstalledPairs(t *testing.T) {
	own := []Pair{{Project: "msgpack", Good: "<1.0"}}
	for want, installed := range map[string]map[string]string{
		"msgpack<1.0": {"msgpack": "1.0.5"},
		"docker>=7.1": {"docker": "7.0.0", "requests": "2.32.3", "msgpack": "0.6"},
		"":            {"docker": "7.0.0", "requests": "2.31"},
	} {
		var got []string
		for _, p := range InstalledPairs(own, func(project string) string { return installed[project] }) {
			got = append(got, p.Requirement())
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%v: got %q, want %q", installed, got, want)
		}
	}
}

// linkerSamples has a real message for each alternative of each pattern. The comments name who writes it.
var linkerSamples = map[string]Cause{
	// glibc
	"/tmp/x/libz.so.1: failed to map segment from shared object": {Kind: ExecutionForbidden, Path: "/tmp/x/libz.so.1"},
	"/lib64/libc.so.6: version `GLIBC_2.28' not found":           {Kind: OldCLibrary, Library: "GLIBC", Version: "2.28"},
	"/lib/libstdc++.so.6: version `GLIBCXX_3.4.29' not found":    {Kind: OldCLibrary, Library: "GLIBCXX", Version: "3.4.29"},
	"/lib/libstdc++.so.6: version `CXXABI_1.3.9' not found":      {Kind: OldCLibrary, Library: "CXXABI", Version: "1.3.9"},
	"/lib/libz.so.1: version `ZLIB_1.2.9' not found":             {Kind: WrongLibrary, Library: "libz.so.1", Symbol: "ZLIB_1.2.9"},
	"/lib/libcrypto.so.3: undefined symbol: OPENSSL_no_config": {
		Kind: WrongLibrary, Library: "libcrypto.so.3", Symbol: "OPENSSL_no_config",
	},
	"/lib/libssl.so.1.1: undefined symbol: EVP_idea_cbc":   {Kind: WrongLibrary, Library: "libssl.so.1.1", Symbol: "EVP_idea_cbc"},
	"/site/_m2.so: undefined symbol: SSLv2_method":         {Kind: WrongLibrary, Library: "libcrypto", Symbol: "SSLv2_method"},
	"/site/_yaml.so: undefined symbol: _PyGen_Send":        {Kind: UnloadableFile, Path: "/site/_yaml.so", Symbol: "_PyGen_Send"},
	"/site/_yaml.so: invalid ELF header":                   {Kind: UnloadableFile, Path: "/site/_yaml.so"},
	"/site/_yaml.so: wrong ELF class: ELFCLASS32":          {Kind: UnloadableFile, Path: "/site/_yaml.so"},
	"/site/_yaml.so: file too short":                       {Kind: UnloadableFile, Path: "/site/_yaml.so"},
	"/opt/lib/libzmq.so.5: cannot open shared object file": {Kind: AbsentLibrary, Library: "libzmq.so.5"},
	"/opt/bin/python3: error while loading shared libraries: libcrypt.so.1: cannot open shared object file": {
		Kind: AbsentLibrary, Path: "/opt/bin/python3", Library: "libcrypt.so.1",
	},
	// FreeBSD
	`Shared object "libssl.so.111" not found, required by "_ssl.so"`: {Kind: AbsentLibrary, Library: "libssl.so.111"},
	`/site/_x.so: Undefined symbol "ffi_prep_cif"`: {
		Kind: UnloadableFile, Path: "/site/_x.so", Symbol: "ffi_prep_cif",
	},
	"/lib/libc.so.7: version FBSD_1.7 required by /site/_x.so not found":   {Kind: WrongLibrary, Library: "libc.so.7", Symbol: "FBSD_1.7"},
	"/lib/libc.so.7: version FBSD_1.7 required by /site/_x.so not defined": {Kind: WrongLibrary, Library: "libc.so.7", Symbol: "FBSD_1.7"},
	// musl
	"Error loading shared library libzmq.so.5: No such file or directory": {Kind: AbsentLibrary, Library: "libzmq.so.5"},
	"Error relocating /site/_x.so: __sprintf_chk: symbol not found": {
		Kind: UnloadableFile, Path: "/site/_x.so", Symbol: "__sprintf_chk",
	},
	// Python
	"dynamic module does not define module export function (PyInit__x)": {Kind: UnloadableFile, Symbol: "PyInit__x"},
	"dynamic module does not define init function (init_x)":             {Kind: UnloadableFile, Symbol: "init_x"},
	"[Errno 8] Exec format error: '/opt/bin/python3'":                   {Kind: WrongCPU, Path: "/opt/bin/python3"},
	// Code that loads OpenSSL through ctypes
	"Cannot locate OpenSSL libcrypto": {Kind: WrongLibrary, Library: "libcrypto"},
	// bash and dash
	"/opt/bin/python3: cannot execute binary file": {Kind: WrongCPU, Path: "/opt/bin/python3"},
	"exec: /opt/bin/python3: Exec format error":    {Kind: WrongCPU, Path: "/opt/bin/python3"},
}

func TestLinkerMessages(t *testing.T) {
	unmatched := LinkerPatterns()
	for message, want := range linkerSamples {
		got := OfLinker(message)
		if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
			t.Errorf("%s:\n%s", message, diff)
		}
		f, described := got.Describe("kit", "Python 3.11")
		if !described || !got.FromLinker() || f.Subject == "" || strings.Contains(f.Summary, "  ") {
			t.Errorf("%s is described as %+v", message, f)
		}
		unmatched = slices.DeleteFunc(unmatched, func(pattern string) bool { return regexp.MustCompile(pattern).MatchString(message) })
	}
	if len(unmatched) > 0 {
		t.Errorf("these patterns have no sample: %q", unmatched)
	}
}

func FuzzOf(f *testing.F) {
	f.Add("ImportError", "No module named gen", "import tornado.gen")
	f.Add("AttributeError", "'module' object has no attribute 'req'", ".req")
	f.Fuzz(func(t *testing.T, kind, message, source string) {
		c := Of(Exception{Type: kind, Message: message, Frames: []Frame{{Source: source}}}, Context{})
		if strings.HasPrefix(c.Library, "-") || strings.HasPrefix(c.Project, "-") || (c.Path != "" && c.FromLinker() && c.Path[0] != '/') {
			t.Errorf("a field could be taken for an option in a command: %+v", c)
		}
	})
}
