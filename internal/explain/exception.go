package explain

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"strings"

	"github.com/saltup/saltup/finding"
	"github.com/saltup/saltup/internal/cause"
	"github.com/saltup/saltup/internal/remedy"
	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/versions"
)

// classify runs the shared classifier on the exception, with what the log says about its Python and its program.
func (s scene) classify() cause.Cause {
	known := cause.Context{Python: s.target().PythonVersion}
	// A message with no stack does not show its program, and Salt is the likeliest.
	if _, inSalt := s.trace.lastIn(func(f frame) bool { return strings.Contains(f.path, "salt/") }); inSalt || s.aboutSalt() || len(s.trace.frames) == 0 {
		known.Pairs = salt.KnownPairs(s.saltVersion())
	}
	c := cause.Of(s.trace.exception(), known)
	if c.Kind == cause.AbsentName && c.Module == "" {
		c.Module = swallowed[c.Name]
	}
	return c
}

// judgeException asks, from the most particular cause to the most general.
func judgeException(s scene) *verdict {
	l := s.classify()
	for _, ask := range []func(scene, cause.Cause) *verdict{
		staleOnedir, shadowed, removedFromPython, knownConflict, brokenPip, unmetRequirement,
		missingModule, swallowedImport, wrongSyntax, forkServer, changedLibrary, badConfiguration, brokenBackend, conflictByVersions,
	} {
		if v := ask(s, l); v != nil {
			// A healthy Salt fails to import only what is optional, and only for want of it.
			v.grave = v.grave || s.wantedModule() || (v.Kind == finding.StdlibRemoved && s.clue.trace != nil) ||
				(v.Kind != finding.OptionalDependency && v.Kind != finding.MissingModule && s.has("failure"))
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

// user names the code that the exception was raised in, for a sentence.
func (s scene) user() string {
	if user := cmp.Or(s.trace.blame().pkg, s.program(), "The program"); user != "salt" {
		return user
	}
	return "Salt"
}

// described returns the verdict for a cause that the classifier can describe by itself, with a remedy after its advice.
func (s scene) described(c cause.Cause, r remedy.Remedy) *verdict {
	f, ok := c.Describe(s.user(), pythonName(s.target()))
	if !ok {
		return nil
	}
	r.Advice = strings.TrimSpace(f.Advice + " " + r.Advice)
	return fault(f.Kind, f.Subject, f.Summary, r)
}

func removedFromPython(s scene, l cause.Cause) *verdict {
	t := s.target()
	if l.Lacking() == "backports" && s.aboutSalt() && s.trace.blame().path == "" {
		// salt-ssh shows only the message. The one backport that Salt falls back to is this.
		l = cause.Of(cause.Exception{Message: s.trace.message, Importing: "backports.ssl_match_hostname"}, cause.Context{Python: t.PythonVersion})
	}
	// A NameError with no stack may as well be a mistake in the user's own code.
	guessed := l.Lacking() == "" && strings.Contains(l.Disguise, "NameError") && s.trace.blame().pkg == "" && !s.aboutSalt()
	if l.Kind != cause.RemovedFromPython || guessed || (l.LacksModule() && remedy.SplitOff(t, l.Module) != "") {
		return nil
	}
	r := remedy.Restore(t, l.Removal, s.user())
	if s.home().zone == thin {
		r.Advice += " With salt-ssh it is the target's Python that counts, and the master's Salt that needs the upgrade."
	}
	return s.described(l, r)
}

func knownConflict(s scene, l cause.Cause) *verdict {
	if l.Kind != cause.KnownBadPair {
		return nil
	}
	c := l.Pair
	t, kind := s.target(), finding.IncompatibleDependency
	if c.Module == "pip" {
		kind = finding.PipUnusable
	}
	summary := fmt.Sprintf("The installed %s does not work with this %s", c.Project, cmp.Or(c.Other, strings.TrimPrefix(s.who(), "The ")))
	r := because(c.Why+" That breaks "+c.Breaks+".", remedy.Resolve(t, c))
	if len(r.Commands) == 0 {
		r.Commands = [][]string{s.doctorCommand()}
	}
	v := fault(kind, c.Project, summary, r)
	// A script or a plug-in can raise the same exception, and pinning the library for its sake could break the program.
	if blame := s.trace.blame(); c.Other == "" && blame.pkg == "" && (blame.path != "" || !s.aboutSalt()) {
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
func swallowedImport(s scene, l cause.Cause) *verdict {
	var name string
	switch {
	case l.Kind == cause.UndefinedName:
		name = l.Symbol
	case l.Module == "salt.utils.msgpack" && l.Name != "":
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
func wrongSyntax(s scene, l cause.Cause) *verdict {
	blame, t := s.trace.blame(), s.target()
	if l.Kind != cause.BadSyntax || blame.pkg == "" {
		return nil
	}
	if blame.pkg == "salt" {
		return fault(finding.UnsupportedVersion, "python", "This Salt was not written for "+pythonName(t),
			advise("Python cannot parse Salt's own code, so it is too old or too new for this release. "+
				"Run Salt on a Python that it supports; a onedir brings one.", previewOnedir()))
	}
	library := remedy.ByModule(blame.pkg)
	return fault(finding.IncompatibleDependency, library.Project, fmt.Sprintf("The installed %s was written for another Python than %s", library.Project, pythonName(t)),
		advise("Python cannot parse "+blame.path+". Install a release of "+library.Project+" that supports this Python; an old pip picks the newest without checking.", s.doctorCommand()))
}

// forkServer explains Salt's crash under the start method that Python 3.14 made the default.
func forkServer(s scene, _ cause.Cause) *verdict {
	_, named := s.trace.lastIn(func(f frame) bool { return strings.HasSuffix(f.path, "forkserver.py") })
	_, pickling := s.trace.lastIn(func(f frame) bool { return strings.HasSuffix(f.path, "multiprocessing/reduction.py") })
	if !s.has("salt") || (!named && (!pickling || !versions.AtLeast(s.target().PythonVersion, "3.14"))) {
		return nil
	}
	return fault(finding.UnsupportedVersion, "python", "Python 3.14 makes forkserver the start method of multiprocessing, which this Salt does not survive",
		advise("Upgrade Salt to a release made for Python 3.14, or run it on an older Python; a onedir brings one that fits.",
			previewOnedir()))
}

var numberOption = regexp.MustCompile(`\bint\((?:self\.)?(?:opts|config)\[['"](\w+)`)

var configReader = regexp.MustCompile(`^(?:_read_conf_file|load_config|include_config|apply_(?:minion|master)_config|_validate_\w+)$`)

// badConfiguration explains a crash of Salt's while it reads its own configuration.
func badConfiguration(s scene, _ cause.Cause) *verdict {
	if m := numberOption.FindStringSubmatch(s.trace.blame().source); m != nil && s.aboutSalt() && strings.Contains(s.trace.message, "int()") {
		return fault(finding.Configuration, m[1], "The option "+m[1]+" is not a number", advise("Mend it in "+s.value("etc")+".", []string{"grep", "-rn", m[1], s.value("etc")}))
	}
	f, ok := s.trace.lastIn(func(f frame) bool { return strings.Contains(f.path, "salt/config") })
	if !ok || !configReader.MatchString(f.function) || s.trace.changedInterface() {
		return nil
	}
	etc := s.value("etc")
	return fault(finding.Configuration, etc, "Salt crashes as it reads its configuration",
		advise("A file in "+etc+" is not a YAML mapping, or an option has a value of the wrong type. On that machine, the doctor names the file and the line.", s.doctorCommand())).as(effect)
}

// brokenBackend explains one of Salt's optional modules that uses its library
// without checking that the import worked.
func brokenBackend(s scene, _ cause.Cause) *verdict {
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
func conflictByVersions(s scene, _ cause.Cause) *verdict {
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
