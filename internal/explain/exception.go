package explain

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"strings"

	"github.com/saltup/saltup/finding"
	"github.com/saltup/saltup/internal/cause"
	"github.com/saltup/saltup/internal/logs"
	"github.com/saltup/saltup/internal/remedy"
	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/versions"
)

// classify runs the shared classifier on the exception, with what the log says about its Python and its program.
func (lc lineContext) classify() cause.Cause {
	known := cause.Context{Python: lc.target().PythonVersion}
	// A message with no stack does not show its program, and Salt is the likeliest.
	if _, inSalt := lc.stack.lastIn(func(f frame) bool { return strings.Contains(f.at.path, "salt/") }); inSalt || lc.aboutSalt() || len(lc.stack.frames) == 0 {
		known.Pairs = salt.KnownPairs(lc.saltVersion())
	}
	c := cause.Of(lc.stack.exception, known)
	if c.Kind == cause.AbsentName && c.Module == "" {
		c.Module = libraryOfName[c.Name]
	}
	return c
}

// judgeException asks, from the most particular cause to the most general.
func inferException(lc lineContext) *draft {
	c := lc.classify()
	for _, ask := range []func(lineContext, cause.Cause) *draft{
		staleOnedir, shadowed, removedFromPython, knownConflict, brokenPip, unmetRequirement,
		missingModule, swallowedImport, wrongSyntax, forkServer, changedLibrary, badConfiguration, brokenBackend, conflictByVersions,
	} {
		if d := ask(lc, c); d != nil {
			// A healthy Salt fails to import only what is optional, and only for want of it.
			d.neverHarmless = d.neverHarmless || lc.inMissedModule() || (d.finding.Kind == finding.StdlibRemoved && lc.line.stack != nil) ||
				(d.finding.Kind != finding.OptionalDependency && d.finding.Kind != finding.MissingModule && lc.machine.has("failure"))
			return d
		}
	}
	return nil
}

// wantedModule reports whether the stack runs through a module that a command or a state went on to miss.
func (lc lineContext) inMissedModule() bool {
	stem, _, _ := strings.Cut(lc.machine.captures["unavailable"], "_")
	_, found := lc.stack.lastIn(func(f frame) bool {
		return pluginPath.MatchString(f.at.path) && strings.HasPrefix(path.Base(f.at.path), stem)
	})
	return found && stem != ""
}

// user names the code that the exception was raised in, for a sentence.
func (lc lineContext) failingCode() string {
	if user := cmp.Or(lc.stack.blamedFrame().at.pkg, lc.program(), "The program"); user != "salt" {
		return user
	}
	return "Salt"
}

// described returns the verdict for a cause that the classifier can describe by itself, with a remedy after its advice.
func (lc lineContext) describe(c cause.Cause, r remedy.Remedy) *draft {
	f, ok := c.Describe(lc.failingCode(), pythonName(lc.target()))
	if !ok {
		return nil
	}
	r.Advice = strings.TrimSpace(f.Advice + " " + r.Advice)
	return newDraft(f.Kind, f.Subject, f.Summary, r)
}

func removedFromPython(lc lineContext, c cause.Cause) *draft {
	t := lc.target()
	if c.Lacking() == "backports" && lc.aboutSalt() && lc.stack.blamedFrame().at.path == "" {
		// salt-ssh shows only the message. The one backport that Salt falls back to is this.
		c = cause.Of(cause.Exception{Message: lc.stack.exception.Message, Importing: "backports.ssl_match_hostname"}, cause.Context{Python: t.PythonVersion})
	}
	// A NameError with no stack may as well be a mistake in the user's own code.
	guessed := c.Lacking() == "" && strings.Contains(c.Disguise, "NameError") && lc.stack.blamedFrame().at.pkg == "" && !lc.aboutSalt()
	if c.Kind != cause.RemovedFromPython || guessed || (c.LacksModule() && remedy.SplitOff(t, c.Module) != "") {
		return nil
	}
	r := remedy.Restore(t, c.Removal, lc.failingCode())
	if lc.programLocation().kind == thinDir {
		r.Advice += " With salt-ssh it is the target's Python that counts, and the master's Salt that needs the upgrade."
	}
	return lc.describe(c, r)
}

func knownConflict(lc lineContext, c cause.Cause) *draft {
	if c.Kind != cause.KnownBadPair {
		return nil
	}
	pair := c.Pair
	t, kind := lc.target(), finding.IncompatibleDependency
	if pair.Module == "pip" {
		kind = finding.PipUnusable
	}
	summary := fmt.Sprintf("The installed %s does not work with this %s", pair.Project, cmp.Or(pair.Other, strings.TrimPrefix(lc.programInSentence(), "The ")))
	r := because(pair.Why+" That breaks "+pair.Breaks+".", remedy.Resolve(t, pair))
	if len(r.Commands) == 0 {
		r.Commands = [][]string{lc.doctorCommand()}
	}
	d := newDraft(kind, pair.Project, summary, r)
	// A script or a plug-in can raise the same exception, and pinning the library for its sake could break the program.
	if blame := lc.stack.blamedFrame(); pair.Other == "" && blame.at.pkg == "" && (blame.at.path != "" || !lc.aboutSalt()) {
		d.withholdChanges(lc.doctorCommand())
	}
	return d
}

// swallowed gives the library behind a name that Salt imports inside a try.
var libraryOfName = map[string]string{
	"rsa": "cryptography", "serialization": "cryptography", "hashes": "cryptography", "padding": "cryptography",
	"algorithms": "cryptography", "Cipher": "cryptography", "default_backend": "cryptography", "x509": "cryptography",
	"RSA": "Cryptodome", "AES": "Cryptodome", "PKCS1_OAEP": "Cryptodome", "PKCS1_v1_5": "Cryptodome", "Random": "Cryptodome",
	"ZMQDefaultLoop": "zmq",
}

// swallowedImport looks through the NameError that follows an import whose error Salt discarded.
func swallowedImport(lc lineContext, c cause.Cause) *draft {
	var name string
	switch {
	case c.Kind == cause.UndefinedName:
		name = c.Symbol
	case c.Module == "salt.utils.msgpack" && c.Name != "":
		name = "msgpack"
	case strings.Contains(lc.stack.exception.Message, "'NoneType' object has no attribute") && strings.Contains(lc.stack.blamedFrame().source, "zmq."):
		name = "zmq"
	}
	library := remedy.ByModule(cmp.Or(libraryOfName[name], name))
	if blame := lc.stack.blamedFrame(); !library.Known || !lc.aboutSalt() || (blame.at.pkg != "salt" && blame.at.path != "") {
		return nil
	}
	d := libraryNotInstalled(lc, library, library.Module)
	d.finding.Advice = fmt.Sprintf("Salt discards the error from importing %s, and fails later on the name %s. ", library.Module, name) + d.finding.Advice +
		" If it is installed, `saltup doctor` shows why it does not import."
	if lc.stack.blamedFrame().at.pkg != "salt" {
		// Without the stack, the name may as well be a mistake in the user's own code.
		d.withholdChanges(lc.doctorCommand())
	}
	return d
}

// wrongSyntax explains a SyntaxError in installed code: it was written for another Python.
func wrongSyntax(lc lineContext, c cause.Cause) *draft {
	blame, t := lc.stack.blamedFrame(), lc.target()
	if c.Kind != cause.BadSyntax || blame.at.pkg == "" {
		return nil
	}
	if blame.at.pkg == "salt" {
		return newDraft(finding.UnsupportedVersion, "python", "This Salt was not written for "+pythonName(t),
			advise("Python cannot parse Salt's own code, so it is too old or too new for this release. "+
				"Run Salt on a Python that it supports; a onedir brings one.", previewOnedir()))
	}
	library := remedy.ByModule(blame.at.pkg)
	return newDraft(finding.IncompatibleDependency, library.Project, fmt.Sprintf("The installed %s was written for another Python than %s", library.Project, pythonName(t)),
		advise("Python cannot parse "+blame.at.path+". Install a release of "+library.Project+" that supports this Python; an old pip picks the newest without checking.", lc.doctorCommand()))
}

// forkServer explains Salt's crash under the start method that Python 3.14 made the default.
func forkServer(lc lineContext, _ cause.Cause) *draft {
	_, named := lc.stack.lastIn(func(f frame) bool { return strings.HasSuffix(f.at.path, "forkserver.py") })
	_, pickling := lc.stack.lastIn(func(f frame) bool { return strings.HasSuffix(f.at.path, "multiprocessing/reduction.py") })
	if !lc.machine.has("salt") || (!named && (!pickling || !versions.AtLeast(lc.target().PythonVersion, "3.14"))) {
		return nil
	}
	return newDraft(finding.UnsupportedVersion, "python", "Python 3.14 makes forkserver the start method of multiprocessing, which this Salt does not survive",
		advise("Upgrade Salt to a release made for Python 3.14, or run it on an older Python; a onedir brings one that fits.",
			previewOnedir()))
}

var numberOption = regexp.MustCompile(`\bint\((?:self\.)?(?:opts|config)\[['"](\w+)`)

var configReader = regexp.MustCompile(`^(?:_read_conf_file|load_config|include_config|apply_(?:minion|master)_config|_validate_\w+)$`)

// badConfiguration explains a crash of Salt's while it reads its own configuration.
func badConfiguration(lc lineContext, _ cause.Cause) *draft {
	if m := numberOption.FindStringSubmatch(lc.stack.blamedFrame().source); m != nil && lc.aboutSalt() && strings.Contains(lc.stack.exception.Message, "int()") {
		return newDraft(finding.Configuration, m[1], "The option "+m[1]+" is not a number", advise("Mend it in "+lc.templateValue("etc")+".", []string{"grep", "-rn", m[1], lc.templateValue("etc")}))
	}
	f, ok := lc.stack.lastIn(func(f frame) bool { return strings.Contains(f.at.path, "salt/config") })
	if !ok || !configReader.MatchString(f.function) || lc.stack.changedInterface() {
		return nil
	}
	etc := lc.templateValue("etc")
	return newDraft(finding.Configuration, etc, "Salt crashes as it reads its configuration",
		advise("A file in "+etc+" is not a YAML mapping, or an option has a value of the wrong type. On that machine, the doctor names the file and the line.", lc.doctorCommand())).ranked(logs.Effect)
}

// brokenBackend explains one of Salt's optional modules that uses its library
// without checking that the import worked.
func brokenBackend(lc lineContext, _ cause.Cause) *draft {
	blame := lc.stack.blamedFrame()
	name := strings.TrimSuffix(path.Base(blame.at.path), ".py")
	if _, known := salt.BackendFor(name); !known || lc.stack.exception.Type != "NameError" || !pluginPath.MatchString(blame.at.path) {
		return nil
	}
	lc.captures = logs.Captures{"name": name}
	return inferNotLoaded(lc)
}

// conflictByVersions explains a crash in a library that the log's own list of
// versions shows to be one of a known-bad pair.
func conflictByVersions(lc lineContext, _ cause.Cause) *draft {
	if len(lc.stack.frames) == 0 {
		return nil
	}
	last := lc.stack.frames[len(lc.stack.frames)-1]
	for _, module := range []string{last.at.pkg, strings.Split(last.function, ".")[0], calledLibrary(last.source)} {
		if d := reportedConflict(lc, lc.target(), remedy.ByModule(module)); d != nil {
			return d.ranked(logs.Effect)
		}
	}
	return nil
}
