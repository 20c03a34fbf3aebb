package explain

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/saltup/saltup/doctor"
	"github.com/saltup/saltup/internal/remedy"
	"github.com/saltup/saltup/internal/salt"
)

var (
	noModule    = regexp.MustCompile(`(?i)No module named:? ['"` + "`" + `]?(\w[\w.]*\w)`)
	noName      = regexp.MustCompile(`cannot import name '?(\w+)'?(?: from (?:partially initialized module )?'(\w[\w.]*)')?`)
	noAttribute = regexp.MustCompile(`(?:module '(\w[\w.]*)'|'?module'? object)(?: from '[^']*')? has no attribute '(\w+)'`)
	notDefined  = regexp.MustCompile(`name '(\w+)' is not defined`)
	namedPath   = regexp.MustCompile(`[('](/[^\s()']+\.(?:py|so))[)']`)
	fromImport  = regexp.MustCompile(`\bfrom (\w[\w.]*) import`)
)

// lack is what an exception says is not there: a module, or a name in one.
type lack struct {
	module, name string
	// at is where Python found the module that lacks the name.
	at place
}

func (l lack) top() string {
	top, _, _ := strings.Cut(l.module, ".")
	return top
}

func (l lack) String() string { return strings.Trim(l.module+"."+l.name, ".") }

// lack reads the exception's message. Python 2 leaves the module out, so that
// comes from the line of source.
func (t *traceback) lack() lack {
	var l lack
	var source string
	if len(t.frames) > 0 {
		source = t.frames[len(t.frames)-1].source
	}
	if m := namedPath.FindStringSubmatch(t.message); m != nil {
		l.at = locate(m[1])
	}
	if m := noModule.FindStringSubmatch(t.message); m != nil {
		l.module = m[1]
		// Python 2 names only the part that failed, and Python 3 stops at it.
		for _, word := range strings.FieldsFunc(source, func(r rune) bool { return r == ' ' || r == ',' }) {
			if strings.HasSuffix(word, "."+l.module) && word[0] != '.' && !strings.Contains(t.message, "'") {
				l.module = word
			} else if strings.HasPrefix(word, l.module+".") && slices.Contains(namespaces, l.module) {
				l.module = word
			}
		}
	} else if m := noName.FindStringSubmatch(t.message); m != nil {
		l.name, l.module = m[1], m[2]
		if m := fromImport.FindStringSubmatch(source); m != nil && l.module == "" {
			l.module = m[1]
		}
	} else if m := noAttribute.FindStringSubmatch(t.message); m != nil {
		l.module, l.name = m[1], m[2]
		if before, _, ok := strings.Cut(source, "."+l.name); ok && l.module == "" {
			l.module = before[strings.LastIndexAny(before, " (=[,")+1:]
		}
	}
	return l
}

// namespaces are shared by several projects, so the part after them names the project.
var namespaces = []string{"backports", "jaraco", "zope", "google", "azure", "saltext", "ruamel"}

// judgeException asks, from the most particular cause to the most general.
func judgeException(s scene) *verdict {
	l := s.trace.lack()
	for _, ask := range []func(scene, lack) *verdict{
		staleOnedir, shadowed, removedFromPython, knownConflict, brokenPip, unmetRequirement,
		missingModule, swallowedImport, wrongSyntax, forkServer, changedLibrary,
	} {
		if v := ask(s, l); v != nil {
			// A healthy Salt fails to import only what is optional, and only for want of it.
			v.grave = v.grave || (v.Kind != doctor.OptionalDependency && v.Kind != doctor.MissingModule && s.has("failure"))
			return v
		}
	}
	return nil
}

func removedFromPython(s scene, l lack) *verdict {
	t, blame := s.target(), s.trace.blame()
	name := l.String()
	switch {
	case l.module == "crypt" && l.name != "":
		// With crypt gone, Salt's loader finds its own utils/crypt.py under that name.
		name = "crypt"
	case l.module == "backports" && (strings.HasSuffix(blame.path, "netutil.py") || (s.aboutSalt() && blame.path == "")):
		name = "backports.ssl_match_hostname"
	case l.name == "" && remedy.SplitOff(t, name) != "", strings.HasPrefix(name, "distutils.") && !salt.AtLeast(t.PythonVersion, "3.12"):
		return nil
	}
	gone, ok := remedy.Removed(name, cmp.Or(t.Minor(), strings.TrimPrefix(t.PythonVersion, "3")))
	if !ok {
		return nil
	}
	user := cmp.Or(blame.pkg, s.program(), "the program")
	if user == "salt" {
		user = "Salt"
	}
	summary := fmt.Sprintf("Python %s removed %s, which %s still uses", gone.In, gone.Name, user)
	if t.Minor() != "" && t.Minor() != gone.In {
		summary += "; this is Python " + t.Minor()
	}
	r := remedy.Restore(t, gone, user)
	switch {
	case strings.HasPrefix(l.module, "backports"):
		r = because("The name backports is a decoy: it is only what the code falls back to.", r)
	case name != l.String():
		r = because("What was imported under that name is Salt's own utils/crypt.py.", r)
	}
	if s.home().zone == thin {
		r.Advice += " With salt-ssh it is the target's Python that counts, and the master's Salt that needs the upgrade."
	}
	return fault(doctor.StdlibRemoved, gone.Name, summary, r)
}

func knownConflict(s scene, _ lack) *verdict {
	c, ok := salt.ConflictIn(s.trace.text())
	if !ok {
		return nil
	}
	t, kind := s.target(), doctor.IncompatibleDependency
	if c.Module == "pip" {
		kind = doctor.PipUnusable
	}
	summary := fmt.Sprintf("The installed %s does not work with this %s", c.Project, cmp.Or(c.Other, "Salt"))
	r := because(c.Cause+" That breaks "+c.Breaks+".", remedy.Resolve(t, c, s.saltVersion()))
	if len(r.Commands) == 0 {
		r.Commands = [][]string{s.doctorCommand()}
	}
	return fault(kind, c.Project, summary, r)
}

// swallowed gives the library behind a name that Salt imports inside a try.
var swallowed = map[string]string{
	"rsa": "cryptography", "serialization": "cryptography", "hashes": "cryptography", "padding": "cryptography",
	"algorithms": "cryptography", "Cipher": "cryptography", "default_backend": "cryptography", "x509": "cryptography",
	"RSA": "Cryptodome", "AES": "Cryptodome", "PKCS1_OAEP": "Cryptodome", "PKCS1_v1_5": "Cryptodome", "Random": "Cryptodome",
	"ZMQDefaultLoop": "zmq",
}

// swallowedImport looks through the NameError that follows an import whose error Salt discarded.
func swallowedImport(s scene, _ lack) *verdict {
	name := ""
	if m := notDefined.FindStringSubmatch(s.trace.message); m != nil {
		name = m[1]
	} else if strings.Contains(s.trace.message, "'NoneType' object has no attribute") && strings.Contains(s.trace.blame().source, "zmq.") {
		name = "zmq"
	}
	library := remedy.ByModule(cmp.Or(swallowed[name], name))
	if blame := s.trace.blame(); !library.Known || !s.aboutSalt() || (blame.pkg != "salt" && blame.path != "") {
		return nil
	}
	v := absent(s, library, library.Module)
	v.Advice = fmt.Sprintf("Salt discards the error from importing %s, and fails later on the name %s. ", library.Module, name) + v.Advice +
		" If it is installed, `saltup doctor` shows why it does not import."
	return v
}

// wrongSyntax explains a SyntaxError in installed code: it was written for another Python.
func wrongSyntax(s scene, _ lack) *verdict {
	blame, t := s.trace.blame(), s.target()
	if s.trace.name != "SyntaxError" || blame.pkg == "" {
		return nil
	}
	if blame.pkg == "salt" {
		return fault(doctor.UnsupportedVersion, "python", "This Salt was not written for "+pythonName(t),
			advise("Python cannot parse Salt's own code, so it is too old or too new for this release. Run Salt on a Python that it supports; a onedir brings one.", installOnedir()))
	}
	library := remedy.ByModule(blame.pkg)
	return fault(doctor.IncompatibleDependency, library.Project, fmt.Sprintf("The installed %s was written for another Python than %s", library.Project, pythonName(t)),
		advise("Python cannot parse "+blame.path+". Install a release of "+library.Project+" that supports this Python; an old pip picks the newest without checking.", s.doctorCommand()))
}

// forkServer explains Salt's crash under the start method that Python 3.14 made the default.
func forkServer(s scene, _ lack) *verdict {
	if _, ok := s.trace.lastIn(func(f frame) bool { return strings.HasSuffix(f.path, "forkserver.py") }); !ok || !s.has("salt") {
		return nil
	}
	return fault(doctor.UnsupportedVersion, "python", "Python 3.14 starts processes through a fork server, which this Salt does not survive",
		advise("Upgrade Salt to a release made for Python 3.14, or run it on an older Python; a onedir brings one that fits.", installOnedir()))
}

func installOnedir() []string { return []string{"saltup", "install", "--method", "onedir"} }

var badCall = regexp.MustCompile(`unexpected keyword argument|required positional argument|takes .* arguments? .*given`)

// changedLibrary is for a pair that the table does not have: one library uses a
// part of another that is not there, or fails as it is imported.
func changedLibrary(s scene, l lack) *verdict {
	blame := s.trace.blame()
	module, what := l.top(), "lacks "+l.String()
	switch {
	case l.top() == "salt":
		return changedSalt(s, l)
	case l.name != "" && isStandard(l.top()) && blame.pkg != "" && !strings.Contains(s.trace.message, "circular") && s.trace.importing():
		return tooOldPython(s, l)
	case l.module != "" && (remedy.ByModule(l.module).Known || (l.at.pkg != "" && l.at.zone != stdlib)):
	case blame.pkg == "" || blame.pkg == s.home().pkg && (blame.pkg == "salt" || !remedy.ByModule(blame.pkg).Known):
		module, what = calledLibrary(blame.source), "does not take the arguments that it is given"
		if module == "" || !badCall.MatchString(s.trace.message) {
			return nil
		}
	case s.trace.importing() && slices.Contains([]string{"ImportError", "AttributeError", "TypeError", "ValueError", "RuntimeError"}, s.trace.name):
		module, what = blame.pkg, "fails as it is imported"
	case badCall.MatchString(s.trace.message) && strings.Contains(s.trace.message, "keyword") && blame.pkg != "jinja2":
		module, what = blame.pkg, "calls another library with an argument that it does not take"
	default:
		return nil
	}
	project := remedy.ByModule(module).Project
	summary := "The installed " + project + " " + what
	user := "the code that uses it"
	if blame.pkg != "" && blame.pkg != module {
		user = blame.pkg
		summary += ", which breaks " + user
	}
	return fault(doctor.IncompatibleDependency, project, summary, advise(fmt.Sprintf(
		"The log cannot decide between the causes. In order: %s is too new or too old for %s, so upgrade whichever lags or pin the other; "+
			"a second copy hides the right one; its files are damaged, so reinstall it. On that machine, the doctor shows the version and the path of each copy.",
		project, user), s.doctorCommand()))
}

var call = regexp.MustCompile(`\b(\w+)(?:\.\w+)+\(`)

// calledLibrary returns the known library that a line of source calls into.
func calledLibrary(source string) string {
	for _, m := range call.FindAllStringSubmatch(source, -1) {
		if remedy.ByModule(m[1]).Known {
			return m[1]
		}
	}
	return ""
}

// changedSalt explains a part of Salt itself that is not there.
func changedSalt(s scene, l lack) *verdict {
	if blame := s.trace.blame(); blame.pkg != "salt" && blame.path != "" && blame.program == "" {
		return fault(doctor.IncompatibleDependency, l.String(), "This Salt has no "+l.String()+", which "+blame.path+" uses",
			advise("That code was written for another release of Salt. Update the custom module, formula or extension, then sync it again.",
				[]string{"salt-call", "saltutil.sync_all"}))
	}
	if l.name != "" && noName.FindString(s.trace.message) == "" && !s.has("upgrade") {
		// Without an upgrade in sight, this is as likely a bug in Salt.
		return nil
	}
	kind := doctor.IncompatibleDependency
	if l.name == "" {
		kind = doctor.MissingModule
	}
	return fault(kind, l.String(), "Salt's own files do not fit together: "+l.String()+" is not there",
		advise("In order: the daemon was not restarted after an upgrade, and mixes old code with new; files of two releases lie in one tree; the install is incomplete. "+
			"Restart Salt, and reinstall it if that does not help.", s.doctorCommand()))
}

func tooOldPython(s scene, l lack) *verdict {
	blame, python := s.trace.blame(), pythonName(s.target())
	if blame.pkg == "salt" {
		return fault(doctor.UnsupportedVersion, "python", "Salt uses "+l.String()+", which "+python+" does not have",
			advise("This release of Salt was made for another Python. Run it on one that it supports; a onedir brings one.", installOnedir()))
	}
	project := remedy.ByModule(blame.pkg).Project
	return fault(doctor.IncompatibleDependency, project, project+" uses "+l.String()+", which "+python+" does not have",
		advise("Install a release of "+project+" that was made for this Python.", s.doctorCommand()))
}

// standard lists the standard modules that turn up in import errors.
const standard = `abc argparse ast asyncio base64 bz2 calendar code collections concurrent configparser contextlib contextvars copy csv
	ctypes dataclasses datetime email encodings enum fcntl functools grp hashlib html http importlib inspect io ipaddress json locale
	logging lzma math multiprocessing os pathlib pkgutil platform pwd queue random re resource secrets select selectors signal socket
	sqlite3 ssl string struct subprocess sys sysconfig tempfile termios threading time token tokenize tomllib types typing unittest
	urllib uuid xml zlib zoneinfo`

func isStandard(module string) bool { return slices.Contains(strings.Fields(standard), module) }
