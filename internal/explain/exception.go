package explain

import (
	"cmp"
	"fmt"
	"path"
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
		l.module = cmp.Or(l.module, swallowed[l.name])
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
		missingModule, swallowedImport, wrongSyntax, forkServer, changedLibrary, badConfiguration, brokenBackend, conflictByVersions,
	} {
		if v := ask(s, l); v != nil {
			// A healthy Salt fails to import only what is optional, and only for want of it.
			v.grave = v.grave || s.wantedModule() || (v.Kind == doctor.StdlibRemoved && s.clue.trace != nil) ||
				(v.Kind != doctor.OptionalDependency && v.Kind != doctor.MissingModule && s.has("failure"))
			return v
		}
	}
	return nil
}

// wantedModule reports whether the stack runs through a module that a command or a state went on to miss.
func (s scene) wantedModule() bool {
	stem, _, _ := strings.Cut(s.fields["unavailable"], "_")
	_, found := s.trace.lastIn(func(f frame) bool {
		return pluginPath.MatchString(f.path) && strings.HasPrefix(path.Base(f.path), stem)
	})
	return found && stem != ""
}

func removedFromPython(s scene, l lack) *verdict {
	t, blame := s.target(), s.trace.blame()
	name := l.String()
	var decoy string
	switch {
	case discardedModule(s) != "":
		name, decoy = discardedModule(s), "The error from importing it was discarded, so it fails later as a NameError."
	case l.name == "" && strings.Contains(l.module, "six.moves") && salt.AtLeast(t.PythonVersion, "3.12"), importerHook.MatchString(s.trace.message):
		name, decoy = "importlib.abc.Finder.find_module", "Old import hooks, such as the one behind six.moves, rely on it."
	case l.module == "crypt" && l.name != "":
		// With crypt gone, Salt's loader finds its own utils/crypt.py under that name.
		name, decoy = "crypt", "What was imported under that name is Salt's own utils/crypt.py."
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
	if strings.HasPrefix(l.module, "backports") {
		decoy = "The name backports is a decoy: it is only what the code falls back to."
	}
	if decoy != "" {
		r = because(decoy, r)
	}
	if s.home().zone == thin {
		r.Advice += " With salt-ssh it is the target's Python that counts, and the master's Salt that needs the upgrade."
	}
	return fault(doctor.StdlibRemoved, gone.Name, summary, r)
}

var importerHook = regexp.MustCompile(`(?:Finder|[Ii]mporter)' object has no attribute 'find_module'`)

// discardedModule returns the removed standard module that a NameError in
// installed code stands for. Some have names that any variable may have.
func discardedModule(s scene) string {
	m := notDefined.FindStringSubmatch(s.trace.message)
	if m == nil || slices.Contains([]string{"parser", "formatter", "symbol", "chunk", "pipes"}, m[1]) {
		return ""
	}
	if _, gone := remedy.Removed(m[1], ""); !gone || (s.trace.blame().pkg == "" && !s.aboutSalt()) {
		return ""
	}
	return m[1]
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
	v := fault(kind, c.Project, summary, r)
	// Code that is not Salt's can raise the same exception, and pinning Salt's library for its sake could break Salt.
	if blame := s.trace.blame(); c.Other == "" && (!s.aboutSalt() || (blame.path != "" && blame.pkg == "")) {
		v.unproven(s.doctorCommand())
	}
	return v
}

// swallowed gives the library behind a name that Salt imports inside a try.
var swallowed = map[string]string{
	"rsa": "cryptography", "serialization": "cryptography", "hashes": "cryptography", "padding": "cryptography",
	"algorithms": "cryptography", "Cipher": "cryptography", "default_backend": "cryptography", "x509": "cryptography",
	"RSA": "Cryptodome", "AES": "Cryptodome", "PKCS1_OAEP": "Cryptodome", "PKCS1_v1_5": "Cryptodome", "Random": "Cryptodome",
	"ZMQDefaultLoop": "zmq",
}

// swallowedImport looks through the NameError that follows an import whose error Salt discarded.
func swallowedImport(s scene, l lack) *verdict {
	var name string
	switch m := notDefined.FindStringSubmatch(s.trace.message); {
	case m != nil:
		name = m[1]
	case l.module == "salt.utils.msgpack" && l.name != "":
		name = "msgpack"
	case strings.Contains(s.trace.message, "'NoneType' object has no attribute") && strings.Contains(s.trace.blame().source, "zmq."):
		name = "zmq"
	}
	library := remedy.ByModule(cmp.Or(swallowed[name], name))
	if blame := s.trace.blame(); !library.Known || !s.aboutSalt() || (blame.pkg != "salt" && blame.path != "") {
		return nil
	}
	v := absent(s, library, library.Module)
	v.Advice = fmt.Sprintf("Salt discards the error from importing %s, and fails later on the name %s. ", library.Module, name) + v.Advice +
		" If it is installed, `saltup doctor` shows why it does not import."
	if s.trace.blame().pkg != "salt" {
		// Without the stack, the name may as well be a mistake in the user's own code.
		v.unproven(s.doctorCommand())
	}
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
			advise("Python cannot parse Salt's own code, so it is too old or too new for this release. Run Salt on a Python that it supports; a onedir brings one.", previewOnedir()))
	}
	library := remedy.ByModule(blame.pkg)
	return fault(doctor.IncompatibleDependency, library.Project, fmt.Sprintf("The installed %s was written for another Python than %s", library.Project, pythonName(t)),
		advise("Python cannot parse "+blame.path+". Install a release of "+library.Project+" that supports this Python; an old pip picks the newest without checking.", s.doctorCommand()))
}

// forkServer explains Salt's crash under the start method that Python 3.14 made the default.
func forkServer(s scene, _ lack) *verdict {
	_, named := s.trace.lastIn(func(f frame) bool { return strings.HasSuffix(f.path, "forkserver.py") })
	_, pickling := s.trace.lastIn(func(f frame) bool { return strings.HasSuffix(f.path, "multiprocessing/reduction.py") })
	if !s.has("salt") || (!named && (!pickling || !salt.AtLeast(s.target().PythonVersion, "3.14"))) {
		return nil
	}
	return fault(doctor.UnsupportedVersion, "python", "Python 3.14 makes forkserver the start method of multiprocessing, which this Salt does not survive",
		advise("Upgrade Salt to a release made for Python 3.14, or run it on an older Python; a onedir brings one that fits.", previewOnedir()))
}

var numberOption = regexp.MustCompile(`\bint\((?:self\.)?(?:opts|config)\[['"](\w+)`)

var configReader = regexp.MustCompile(`^(?:_read_conf_file|load_config|include_config|apply_(?:minion|master)_config|_validate_\w+)$`)

// badConfiguration explains a crash of Salt's while it reads its own configuration.
func badConfiguration(s scene, _ lack) *verdict {
	if m := numberOption.FindStringSubmatch(s.trace.blame().source); m != nil && s.aboutSalt() && strings.Contains(s.trace.message, "int()") {
		return fault(doctor.Configuration, m[1], "The option "+m[1]+" is not a number", advise("Mend it in "+s.value("etc")+".", []string{"grep", "-rn", m[1], s.value("etc")}))
	}
	f, ok := s.trace.lastIn(func(f frame) bool { return strings.Contains(f.path, "salt/config") })
	if !ok || !configReader.MatchString(f.function) || s.trace.changedInterface() {
		return nil
	}
	etc := s.value("etc")
	return fault(doctor.Configuration, etc, "Salt crashes as it reads its configuration",
		advise("A file in "+etc+" is not a YAML mapping, or an option has a value of the wrong type. On that machine, the doctor names the file and the line.", s.doctorCommand())).as(effect)
}

// brokenBackend explains one of Salt's optional modules that uses its library
// without checking that the import worked.
func brokenBackend(s scene, _ lack) *verdict {
	blame := s.trace.blame()
	name := strings.TrimSuffix(path.Base(blame.path), ".py")
	if _, known := salt.BackendFor(name); !known || s.trace.name != "NameError" || !pluginPath.MatchString(blame.path) {
		return nil
	}
	s.found = fields{"name": name}
	return judgeNotLoaded(s)
}

// conflictByVersions explains a crash in a library that the log's own list of
// versions shows to be one of a known-bad pair.
func conflictByVersions(s scene, _ lack) *verdict {
	if len(s.trace.frames) == 0 {
		return nil
	}
	last := s.trace.frames[len(s.trace.frames)-1]
	for _, module := range []string{last.pkg, strings.Split(last.function, ".")[0], calledLibrary(last.source)} {
		if v := reportedConflict(s, s.target(), remedy.ByModule(module)); v != nil {
			return v.as(effect)
		}
	}
	return nil
}
