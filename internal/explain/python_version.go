package explain

import (
	"fmt"
	"strings"

	"github.com/saltup/saltup/finding"
	"github.com/saltup/saltup/internal/cause"
	"github.com/saltup/saltup/internal/remedy"
	"github.com/saltup/saltup/internal/versions"
)

// removedFromPython explains code that uses a part of the standard library which this Python no longer has.
func removedFromPython(lc lineContext, c cause.Cause) *proposal {
	t := lc.target()
	if c.Lacking() == "backports" && lc.aboutSalt() && lc.stack.blamedFrame().at.path == "" {
		// salt-ssh shows only the message, without the import. This is the only backport that Salt falls back to.
		c = cause.Of(cause.Exception{Message: lc.stack.exception.Message, Importing: "backports.ssl_match_hostname"},
			cause.Context{Python: t.PythonVersion})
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

// wrongSyntax explains a SyntaxError in installed code: it was written for another Python.
func wrongSyntax(lc lineContext, c cause.Cause) *proposal {
	blamed, t := lc.stack.blamedFrame(), lc.target()
	if c.Kind != cause.BadSyntax || blamed.at.pkg == "" {
		return nil
	}
	if blamed.at.pkg == "salt" {
		return newProposal(finding.UnsupportedVersion, "python", "This Salt was not written for "+pythonName(t),
			advise("Python cannot parse Salt's own code, so it is too old or too new for this release. "+
				"Run Salt on a Python that it supports; a onedir brings one.", previewOnedir()))
	}
	library := remedy.ByModule(blamed.at.pkg)
	return newProposal(finding.IncompatibleDependency, library.Project,
		fmt.Sprintf("The installed %s was written for another Python than %s", library.Project, pythonName(t)),
		advise("Python cannot parse "+blamed.at.path+". Install a release of "+library.Project+
			" that supports this Python; an old pip picks the newest without checking.", lc.doctorCommand()))
}

// forkServer explains Salt's crash under the start method that Python 3.14 made the default.
func forkServer(lc lineContext, _ cause.Cause) *proposal {
	named := lc.stack.hasFrame(func(f frame) bool { return strings.HasSuffix(f.at.path, "forkserver.py") })
	pickling := lc.stack.hasFrame(func(f frame) bool { return strings.HasSuffix(f.at.path, "multiprocessing/reduction.py") })
	if !lc.machine.has("salt") || (!named && (!pickling || !versions.AtLeast(lc.target().PythonVersion, "3.14"))) {
		return nil
	}
	return newProposal(finding.UnsupportedVersion, "python",
		"Python 3.14 makes forkserver the start method of multiprocessing, which this Salt does not survive",
		advise("Upgrade Salt to a release made for Python 3.14, or run it on an older Python; a onedir brings one that fits.",
			previewOnedir()))
}

// tooOldPython explains code that uses a part of the standard library which this Python does not have yet.
func tooOldPython(lc lineContext, c cause.Cause) *proposal {
	blamed, python := lc.stack.blamedFrame(), pythonName(lc.target())
	if blamed.at.pkg == "salt" {
		return newProposal(finding.UnsupportedVersion, "python", "Salt uses "+c.Lacking()+", which "+python+" does not have",
			advise("This release of Salt was made for another Python. Run it on one that it supports; a onedir brings one.",
				previewOnedir()))
	}
	project := remedy.ByModule(blamed.at.pkg).Project
	return newProposal(finding.IncompatibleDependency, project, project+" uses "+c.Lacking()+", which "+python+" does not have",
		advise("Install a release of "+project+" that was made for this Python.", lc.doctorCommand()))
}
