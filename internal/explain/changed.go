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
func (t *locatedStack) changedInterface() bool {
	if m := objectLacks.FindStringSubmatch(t.exception.Message); m != nil && !plainObject.MatchString(m[1]) {
		return true
	}
	return cause.Of(t.exception, cause.Context{}).Lacking() != "" || strings.Contains(t.exception.Message, "unexpected keyword argument") || t.importing() ||
		slices.Contains([]string{"ImportError", "SyntaxError"}, t.exception.Type)
}

// changedLibrary is for a pair that the table does not have: one library uses a
// part of another that is not there, or fails as it is imported.
func changedLibrary(lc lineContext, c cause.Cause) *draft {
	blame := lc.stack.blamedFrame()
	// A program's fault in its own code is a bug, and none of the install's.
	foreign := blame.at.pkg != "" && (blame.at.pkg != lc.programLocation().pkg || (blame.at.pkg != "salt" && remedy.ByModule(blame.at.pkg).Known))
	var module, what string
	switch {
	case c.Package() == "salt":
		return changedSalt(lc, c)
	case c.Name != "" && cause.IsStandard(c.Package()) && !strings.Contains(lc.stack.exception.Message, "circular") && lc.stack.importing():
		return tooOldPython(lc, c)
	case c.Module != "" && (remedy.ByModule(c.Module).Known || (locate(c.Path).pkg != "" && locate(c.Path).kind != stdlibDir)):
		module, what = c.Package(), "lacks "+c.Lacking()
	case foreign && lc.stack.importing():
		module, what = blame.at.pkg, "fails as it is imported"
	case lc.stack.changedInterface() && libraryOfClass(lc.stack.exception.Message) != "":
		module, what = libraryOfClass(lc.stack.exception.Message), "no longer has, or does not yet have, what is asked of it"
	case foreign && lc.stack.changedInterface() && blame.at.pkg != "jinja2":
		module, what = blame.at.pkg, "uses another library in a way that its version does not allow"
	case badCall.MatchString(lc.stack.exception.Message) && calledLibrary(blame.source) != "":
		module, what = calledLibrary(blame.source), "does not take the arguments that it is given"
	case strings.HasPrefix(lc.stack.exception.Message, "__init__() got an unexpected keyword") && wrappedLibrary(blame) != "":
		module, what = wrappedLibrary(blame), "does not take the arguments that it is given"
	default:
		return nil
	}
	project := remedy.ByModule(module).Project
	summary := "The installed " + project + " " + what
	user := "the code that uses it"
	if blame.at.pkg != "" && blame.at.pkg != module {
		user = blame.at.pkg
		summary += ", which breaks " + user
	}
	return newDraft(finding.IncompatibleDependency, project, summary, advise(fmt.Sprintf(
		"Likely causes, in order: %s is too new or too old for %s, so upgrade whichever lags or pin the other; "+
			"a second copy hides the right one; its files are damaged, so reinstall it. On that machine, the doctor shows the version and the path of each copy.",
		project, user), lc.doctorCommand()))
}

var dottedCall = regexp.MustCompile(`(?:^|[^\w.])(\w+)(?:\.\w+)+\(`)

// calledLibrary returns the known library that a line of source calls into.
func calledLibrary(source string) string {
	for _, m := range dottedCall.FindAllStringSubmatch(source, -1) {
		if remedy.ByModule(m[1]).Known {
			return m[1]
		}
	}
	return ""
}

// wrappedLibrary returns the library that a part of Salt exists to call.
func wrappedLibrary(f frame) string {
	if f.at.pkg != "salt" {
		return ""
	}
	if strings.Contains(f.function, "jinja") {
		return "jinja2"
	}
	if b, ok := salt.BackendFor(strings.TrimSuffix(path.Base(f.at.path), ".py")); ok {
		return b.Modules[0]
	}
	return ""
}

// classes gives the library of classes that Python prints without their module.
var classLibraries = map[string]string{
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
	return classLibraries[m[1]]
}

// changedSalt explains a part of Salt itself that is not there.
func changedSalt(lc lineContext, c cause.Cause) *draft {
	if blame := lc.stack.blamedFrame(); blame.at.pkg != "salt" && blame.at.path != "" && blame.at.program == "" {
		return newDraft(finding.IncompatibleDependency, c.Lacking(), "This Salt has no "+c.Lacking()+", which "+blame.at.path+" uses",
			advise("That code was written for another release of Salt. Update the custom module, formula or extension, "+
				"then sync it again with `salt-call saltutil.sync_all`."))
	}
	if c.Name != "" && !strings.Contains(lc.stack.exception.Message, "cannot import") && !lc.machine.has("upgrade") {
		// Without an upgrade in sight, this is as likely a bug in Salt.
		return nil
	}
	kind := finding.IncompatibleDependency
	if c.Name == "" {
		kind = finding.MissingModule
	}
	if lc.programLocation().kind == thinDir {
		return newDraft(kind, c.Lacking(), "The copy of Salt that salt-ssh left on the target has no "+c.Lacking(),
			advise("It is stale, or a cleaner of temporary files took part of it. Run salt-ssh once with -w, which removes that copy, and again with -t, which builds a new one."))
	}
	return newDraft(kind, c.Lacking(), "Salt's own files do not fit together: "+c.Lacking()+" is not there",
		advise("Likely causes, in order: the daemon was not restarted after an upgrade, and mixes old code with new; files of two releases lie in one tree; the install is incomplete. "+
			"Restart Salt, and reinstall it if that does not help.", lc.doctorCommand()))
}

func tooOldPython(lc lineContext, c cause.Cause) *draft {
	blame, python := lc.stack.blamedFrame(), pythonName(lc.target())
	if blame.at.pkg == "salt" {
		return newDraft(finding.UnsupportedVersion, "python", "Salt uses "+c.Lacking()+", which "+python+" does not have",
			advise("This release of Salt was made for another Python. Run it on one that it supports; a onedir brings one.",
				previewOnedir()))
	}
	project := remedy.ByModule(blame.at.pkg).Project
	return newDraft(finding.IncompatibleDependency, project, project+" uses "+c.Lacking()+", which "+python+" does not have",
		advise("Install a release of "+project+" that was made for this Python.", lc.doctorCommand()))
}
