package remedy

import (
	"fmt"
	"slices"
	"strings"

	"github.com/saltup/saltup/internal/salt"
)

// Removal is a part of the standard library that a newer Python dropped.
type Removal struct {
	// Name is the module, or the module and its attribute: "ssl.match_hostname".
	Name string
	// In is the first Python without it, as "3.12".
	In string
	// Backport is the PyPI project that brings it back, if there is one.
	Backport string
}

// From "What's New in Python", and PEP 594. A name may be followed by "=" and its backport.
var removals = []struct{ in, names string }{
	{"3.8", "macpath time.clock platform.linux_distribution platform.dist platform._supported_dists platform.popen cgi.escape cgi.parse_qs"},
	{"3.9", "dummy_threading _dummy_thread base64.encodestring base64.decodestring fractions.gcd sys.getcheckinterval"},
	{"3.10", `formatter parser symbol collections.Mapping collections.MutableMapping collections.Sequence collections.MutableSequence
		collections.Set collections.MutableSet collections.Iterable collections.Iterator collections.Callable collections.Hashable
		collections.Container collections.Sized collections.Generator collections.ItemsView collections.KeysView collections.ValuesView`},
	{"3.11", "binhex inspect.getargspec inspect.formatargspec asyncio.coroutine gettext.bind_textdomain_codeset"},
	{"3.12", `asyncore=pyasyncore asynchat=pyasynchat distutils=setuptools imp=zombie-imp smtpd=standard-smtpd
		ssl.match_hostname ssl.wrap_socket ssl.RAND_pseudo_bytes configparser.SafeConfigParser pkgutil.ImpImporter
		pkgutil.ImpLoader locale.format importlib.find_loader importlib.abc.Finder.find_module`},
	{"3.13", `aifc=standard-aifc audioop=audioop-lts cgi=legacy-cgi cgitb=legacy-cgi chunk=standard-chunk crypt=crypt-r
		imghdr=standard-imghdr lib2to3 mailcap=standard-mailcap msilib nis nntplib=standard-nntplib ossaudiodev
		pipes=standard-pipes sndhdr=standard-sndhdr spwd sunau=standard-sunau telnetlib=standard-telnetlib uu=standard-uu
		xdrlib=standard-xdrlib locale.resetlocale`},
	{"3.14", "ast.Str ast.Num ast.Bytes ast.NameConstant ast.Ellipsis pkgutil.find_loader pkgutil.get_loader asyncio.get_child_watcher"},
}

// Removed looks up a module or an attribute, such as "distutils.version" or
// "collections.Mapping". It is false when python is known and still has it.
func Removed(name, python string) (Removal, bool) {
	// Old code falls back to this backport, and so fails under its name.
	if name == "backports.ssl_match_hostname" {
		name = "ssl.match_hostname"
	}
	for _, row := range removals {
		for entry := range strings.FieldsSeq(row.names) {
			gone, backport, _ := strings.Cut(entry, "=")
			if (name == gone || strings.HasPrefix(name, gone+".")) && !salt.Below(python, row.in) {
				return Removal{gone, row.in, backport}, true
			}
		}
	}
	return Removal{}, false
}

// Restore says what to do when user, a library or a program, needs a part of
// the standard library that is gone.
func Restore(t Target, r Removal, user string) Remedy {
	advice := fmt.Sprintf("Upgrade %s to a release made for Python %s, or run it on an older Python.", user, r.In)
	if strings.EqualFold(user, "salt") && t.Owner != Onedir {
		advice += " A onedir brings a Python that fits: `saltup install --method onedir`."
	}
	if r.Backport == "" {
		return advise(advice)
	}
	advice += fmt.Sprintf(" Meanwhile the project %s brings %s back", r.Backport, r.Name)
	t.SaltBroken = t.SaltBroken || strings.EqualFold(user, "salt")
	if slices.Contains([]Owner{Onedir, Venv, Pip}, t.Owner) {
		return advise(advice+".", t.Pip("install", r.Backport))
	}
	if l := ByProject(r.Backport); l.Known && t.Owner == Distribution {
		return advise(advice+".", Install(t, l).Commands...)
	}
	return advise(advice + ", if your distribution packages it.")
}

// SplitOff returns the package that holds a standard module which the target's
// distribution ships apart from Python itself, or "".
func SplitOff(t Target, module string) string {
	top, _, _ := strings.Cut(module, ".")
	name := splitOff[t.Family][strings.TrimPrefix(top, "_")]
	if _, gone := Removed(top, t.PythonVersion); name == "" || (gone && t.PythonVersion != "") {
		return ""
	}
	return t.prefix() + name
}

var splitOff = map[string]map[string]string{
	"debian":  {"distutils": "distutils", "ensurepip": "venv", "tkinter": "tk", "gdbm": "gdbm", "lib2to3": "lib2to3"},
	"freebsd": {"sqlite3": "sqlite3", "tkinter": "tkinter", "gdbm": "gdbm"},
	"rhel":    {"tkinter": "tkinter"},
}
