package explain

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/saltup/saltup/finding"
	"github.com/saltup/saltup/internal/cause"
	"github.com/saltup/saltup/internal/remedy"
	"github.com/saltup/saltup/internal/salt"
)

var (
	badCall = regexp.MustCompile(`unexpected keyword argument|required positional argument|takes .* arguments? .*given`)
	// An attribute that a string or None lacks is bad data; one that a library's class lacks is a changed interface.
	objectLacks = regexp.MustCompile(`'([\w.]*[A-Z]\w*)'(?: object)? has no attribute '\w+'`)
	plainObject = regexp.MustCompile(`^(?:NoneType|OrderedDict|\w*(?:Undefined|Error|Exception|Loader|Context|Dict))$`)
)

// changedInterface reports whether the exception is of a sort that the wrong
// version of a library raises. Any other, such as a refused connection or a
// template's bad data, merely passes through that library.
func (t *traceback) changedInterface() bool {
	if m := objectLacks.FindStringSubmatch(t.message); m != nil && !plainObject.MatchString(m[1]) {
		return true
	}
	return cause.Of(t.exception(), cause.Context{}).Lacking() != "" || strings.Contains(t.message, "unexpected keyword argument") || t.importing() ||
		slices.Contains([]string{"ImportError", "SyntaxError"}, t.name)
}

// changedLibrary is for a pair that the table does not have: one library uses a
// part of another that is not there, or fails as it is imported.
func changedLibrary(s scene, l cause.Cause) *verdict {
	blame := s.trace.blame()
	// A program's fault in its own code is a bug, and none of the install's.
	foreign := blame.pkg != "" && (blame.pkg != s.home().pkg || (blame.pkg != "salt" && remedy.ByModule(blame.pkg).Known))
	var module, what string
	switch {
	case l.Package() == "salt":
		return changedSalt(s, l)
	case l.Name != "" && cause.IsStandard(l.Package()) && !strings.Contains(s.trace.message, "circular") && s.trace.importing():
		return tooOldPython(s, l)
	case l.Module != "" && (remedy.ByModule(l.Module).Known || (locate(l.Path).pkg != "" && locate(l.Path).zone != stdlib)):
		module, what = l.Package(), "lacks "+l.Lacking()
	case foreign && s.trace.importing():
		module, what = blame.pkg, "fails as it is imported"
	case s.trace.changedInterface() && libraryOfClass(s.trace.message) != "":
		module, what = libraryOfClass(s.trace.message), "no longer has, or does not yet have, what is asked of it"
	case foreign && s.trace.changedInterface() && blame.pkg != "jinja2":
		module, what = blame.pkg, "uses another library in a way that its version does not allow"
	case badCall.MatchString(s.trace.message) && calledLibrary(blame.source) != "":
		module, what = calledLibrary(blame.source), "does not take the arguments that it is given"
	case strings.HasPrefix(s.trace.message, "__init__() got an unexpected keyword") && wrappedLibrary(blame) != "":
		module, what = wrappedLibrary(blame), "does not take the arguments that it is given"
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
	return fault(finding.IncompatibleDependency, project, summary, advise(fmt.Sprintf(
		"Likely causes, in order: %s is too new or too old for %s, so upgrade whichever lags or pin the other; "+
			"a second copy hides the right one; its files are damaged, so reinstall it. On that machine, the doctor shows the version and the path of each copy.",
		project, user), s.doctorCommand()))
}

var call = regexp.MustCompile(`(?:^|[^\w.])(\w+)(?:\.\w+)+\(`)

// calledLibrary returns the known library that a line of source calls into.
func calledLibrary(source string) string {
	for _, m := range call.FindAllStringSubmatch(source, -1) {
		if remedy.ByModule(m[1]).Known {
			return m[1]
		}
	}
	return ""
}

// wrappedLibrary returns the library that a part of Salt exists to call.
func wrappedLibrary(f frame) string {
	if f.pkg != "salt" {
		return ""
	}
	if strings.Contains(f.function, "jinja") {
		return "jinja2"
	}
	if b, ok := salt.BackendFor(strings.TrimSuffix(path.Base(f.path), ".py")); ok {
		return b.Modules[0]
	}
	return ""
}

// classes gives the library of classes that Python prints without their module.
var classes = map[string]string{
	"PathDistribution": "importlib_metadata", "EntryPoint": "importlib_metadata", "SelectableGroups": "importlib_metadata",
	"HTTPResponse": "urllib3", "Retry": "urllib3", "IOLoop": "tornado", "ZMQIOLoop": "zmq", "Unpacker": "msgpack",
}

// libraryOfClass returns the known library of the class that lacks an attribute, such as _pygit2.Blob.
func libraryOfClass(message string) string {
	m := objectLacks.FindStringSubmatch(message)
	if m == nil {
		return ""
	}
	if l := remedy.ByModule(strings.TrimPrefix(m[1], "_")); l.Known && l.Module != m[1] {
		return l.Module
	}
	return classes[m[1]]
}

// changedSalt explains a part of Salt itself that is not there.
func changedSalt(s scene, l cause.Cause) *verdict {
	if blame := s.trace.blame(); blame.pkg != "salt" && blame.path != "" && blame.program == "" {
		return fault(finding.IncompatibleDependency, l.Lacking(), "This Salt has no "+l.Lacking()+", which "+blame.path+" uses",
			advise("That code was written for another release of Salt. Update the custom module, formula or extension, "+
				"then sync it again with `salt-call saltutil.sync_all`."))
	}
	if l.Name != "" && !strings.Contains(s.trace.message, "cannot import") && !s.has("upgrade") {
		// Without an upgrade in sight, this is as likely a bug in Salt.
		return nil
	}
	kind := finding.IncompatibleDependency
	if l.Name == "" {
		kind = finding.MissingModule
	}
	if s.home().zone == thin {
		return fault(kind, l.Lacking(), "The copy of Salt that salt-ssh left on the target has no "+l.Lacking(),
			advise("It is stale, or a cleaner of temporary files took part of it. Run salt-ssh once with -w, which removes that copy, and again with -t, which builds a new one."))
	}
	return fault(kind, l.Lacking(), "Salt's own files do not fit together: "+l.Lacking()+" is not there",
		advise("Likely causes, in order: the daemon was not restarted after an upgrade, and mixes old code with new; files of two releases lie in one tree; the install is incomplete. "+
			"Restart Salt, and reinstall it if that does not help.", s.doctorCommand()))
}

func tooOldPython(s scene, l cause.Cause) *verdict {
	blame, python := s.trace.blame(), pythonName(s.target())
	if blame.pkg == "salt" {
		return fault(finding.UnsupportedVersion, "python", "Salt uses "+l.Lacking()+", which "+python+" does not have",
			advise("This release of Salt was made for another Python. Run it on one that it supports; a onedir brings one.",
				previewOnedir()))
	}
	project := remedy.ByModule(blame.pkg).Project
	return fault(finding.IncompatibleDependency, project, project+" uses "+l.Lacking()+", which "+python+" does not have",
		advise("Install a release of "+project+" that was made for this Python.", s.doctorCommand()))
}
