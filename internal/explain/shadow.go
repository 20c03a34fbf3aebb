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
	// These old backports take the name of a standard module, and break it.
	backportSign = regexp.MustCompile(`'(enum)' has no attribute 'IntFlag'|no attribute '_abc_registry'|` +
		`'(typing)' has no attribute '_ClassVar'`)
	notAPackage = regexp.MustCompile(`'(\w+)' is not a package`)
)

// shadowed looks for a module that was loaded from outside the program's own install.
func shadowed(lc lineContext, c cause.Cause) *proposal {
	if name := utilityAsStandard(lc.stack); name != "" {
		return newProposal(finding.ShadowedPackage, name, "Salt's own utils/"+name+".py hides Python's "+name,
			advise("Salt's loader has put a utils directory in front of the standard library. Upgrade Salt; "+
				"if the file is one of yours, in _utils, rename it and sync again."))
	}
	if lc.onSSHTarget() || (c.Kind != cause.KnownBadPair && !lc.stack.changedInterface()) {
		return nil
	}
	t := lc.target()
	blamed := lc.stack.blamedFrame().at
	for _, place := range []location{locate(c.Path), blamed} {
		if place = lc.withModule(place, c); lc.hides(place) {
			return lc.hidingCopy(place, t)
		}
	}
	f, ok := lc.stack.standardFrame()
	if ok && lc.programLocation().kind == onedirDir && kindOfRoot(f.at.root) != onedirDir && !strings.Contains(f.at.root, "build") {
		return newProposal(finding.ShadowedPackage, "PYTHONPATH",
			"The onedir loads the standard library of another Python, in "+f.at.root+", and not its own",
			advise("Unset PYTHONPATH and PYTHONHOME in the shell and in the service's unit, then restart.", lc.doctorCommand()))
	}
	if m := backportSign.FindStringSubmatch(lc.stack.exception.Message); m != nil {
		project := map[string]string{"enum": "enum34", "typing": "dataclasses", "": "typing"}[m[1]+m[2]]
		return newProposal(finding.ShadowedPackage, project, "The obsolete backport "+project+" hides Python's own module",
			advise("It was made for an older Python. Remove it from "+pythonName(t)+", and from PYTHONPATH.", lc.doctorCommand()))
	}
	if m := notAPackage.FindStringSubmatch(lc.stack.exception.Message); m != nil {
		return newProposal(finding.ShadowedPackage, m[1], "A file named "+m[1]+".py hides the package "+m[1],
			advise("Python looks in the script's directory and on PYTHONPATH first. Rename that file, and remove its .pyc.",
				lc.doctorCommand()))
	}
	return nil
}

// utilityAsStandard returns the standard module whose import led into a file of that name among Salt's utilities.
func utilityAsStandard(t *locatedStack) string {
	for i := 1; i < len(t.frames); i++ {
		name, ok := strings.CutPrefix(t.frames[i-1].source, "import ")
		if ok && cause.IsStandard(name) && strings.Contains(t.frames[i].at.path, "salt/") &&
			strings.HasSuffix(t.frames[i].at.path, "/utils/"+name+".py") {
			return name
		}
	}
	return ""
}

// withModule fills in the module of a file that lies in no site directory, as one on PYTHONPATH does. It recognises a
// known library's folder, and a lone file that the stack imports.
func (lc lineContext) withModule(place location, c cause.Cause) location {
	if place.kind != otherDir || place.pkg != "" || place.program != "" || !path.IsAbs(place.path) {
		return place
	}
	if len(lc.stack.frames) > 0 && place.path == lc.stack.frames[0].at.path && place.path != c.Path {
		return place
	}
	parts := strings.Split(strings.TrimSuffix(place.path, ".py"), "/")
	for i, part := range parts {
		named := place.path == c.Path && part == c.Package()
		imported := lc.stack.hasFrame(func(f frame) bool {
			words := strings.FieldsFunc(f.source, func(r rune) bool { return r == ' ' || r == '.' })
			return len(words) > 1 && (words[0] == "import" || words[0] == "from") && words[1] == part
		})
		if (named || imported) && (cause.IsStandard(part) || salt.Bundles(part) || (named && remedy.ByModule(part).Known)) {
			place.pkg, place.site = part, strings.Join(parts[:i], "/")
		}
	}
	return place
}

// hides reports whether a module at this place stands in front of the copy that
// the program was installed with.
func (lc lineContext) hides(place location) bool {
	home := lc.programLocation()
	switch {
	case place.pkg == "" || place.kind == stdlibDir || place.kind == thinDir:
		return false
	case cause.IsStandard(place.pkg):
		return !strings.HasPrefix(lc.target().PythonVersion, "2") && place.pkg != "contextvars"
	case place.kind == otherDir:
		return path.IsAbs(place.site) && place.root == ""
	case place.pkg == home.pkg:
		// The distribution's launcher has found a copy from pip.
		return lc.stack.launcher().kind == systemDir && (place.kind == localDir || place.kind == userDir) &&
			place.pkg != "pip" && lc.stack.importing()
	case place.site == home.site:
		return false
	}
	// A library that only pip has installed hides nothing, so the library must be one that the install is likely to
	// have too.
	_, optional := salt.BackendOf(place.pkg)
	common := salt.Bundles(place.pkg) || (!optional && home.kind == systemDir &&
		(remedy.ByModule(place.pkg).Known || (!lc.aboutSalt() && lc.showsHiddenCopy(place))))
	switch home.kind {
	case systemDir:
		return common && place.kind != systemDir
	case onedirDir:
		return (common && place.kind != onedirDir) || (place.kind != extrasDir && place.kind != onedirDir && lc.machine.has("pythonpath"))
	case localDir:
		return common && place.kind == userDir
	case venvDir, condaDir:
		return common && (place.kind == userDir || lc.machine.has("pythonpath"))
	}
	return false
}

// hidingCopy returns the proposal for a copy of a module that hides the right one.
func (lc lineContext) hidingCopy(place location, t remedy.Target) *proposal {
	project := remedy.ByModule(place.pkg).Project
	hidden := "the distribution's"
	switch {
	case cause.IsStandard(place.pkg):
		hidden = "Python's own"
	case t.Owner == remedy.Onedir:
		hidden = "the onedir's own"
	case t.Owner != remedy.Distribution || place.kind == otherDir:
		hidden = "the installed one"
	}
	summary := fmt.Sprintf("A copy of %s in %s hides %s, and does not work here", project, place.site, hidden)
	aside := []string{"mv", place.dir(), place.dir() + ".hidden"}
	var r remedy.Remedy
	switch {
	case place.kind == extrasDir:
		r = advise("salt-pip put it into the extras directory, which comes first on the onedir's path; it may have "+
			"come along with another package. "+
			"Do not just remove it: salt-pip may have deleted the onedir's own copy as it installed this one. "+
			"On that machine, the doctor sees whether Salt must be reinstalled too.", lc.doctorCommand())
	case (place.kind == localDir || place.kind == userDir) && t.Owner != remedy.Onedir:
		r = advise("pip installed it there, and Python looks there first. "+
			"Move it aside: pip may refuse to uninstall from this Python, and a move is easy to undo. "+
			"`saltup doctor --fix` on that machine does so with a backup, once it has seen that the other copy works.", aside)
	case place.kind == otherDir && !lc.machine.has("pythonpath"):
		r = advise("Python looks in the script's directory and on PYTHONPATH before its own directories. "+
			"Rename the file, or take its directory off PYTHONPATH.", lc.doctorCommand())
	default:
		r = advise("That directory does not belong to this Python: PYTHONPATH, the user's site or a .pth file brings it "+
			"in. Unset PYTHONPATH in the shell and in the service's unit, then restart.", lc.doctorCommand())
	}
	if c := lc.classify(); c.Kind == cause.KnownBadPair {
		r = because(c.Pair.Why, r)
	}
	p := newProposal(finding.ShadowedPackage, project, summary, r)
	if p.neverHarmless = true; !lc.showsHiddenCopy(place) || (!remedy.ByModule(place.pkg).Known && place.pkg != lc.programLocation().pkg &&
		!cause.IsStandard(place.pkg)) {
		p.withholdChanges(lc.doctorCommand())
	}
	return p
}

// showsHiddenCopy reports whether the log establishes that pip put a module at this place, and that another copy lies
// beneath it. Without one, moving the module aside would take away the only copy.
func (lc lineContext) showsHiddenCopy(place location) bool {
	if place.kind == localDir && lc.machine.family() == "freebsd" {
		return false
	}
	importer, _ := lc.stack.lastIn(func(f frame) bool { return f.at.kind != stdlibDir && f.at.pkg != place.pkg && !f.at.isLoader() })
	switch {
	case cause.IsStandard(place.pkg):
		return true
	case importer.at.kind != systemDir:
		return false
	case importer.at.program != "":
		// The distribution's launcher comes with the distribution's copy of its own program.
		return importer.at.program == place.pkg || (place.pkg == "salt" && slices.Contains(salt.Launchers(), importer.at.program))
	case importer.at.pkg == "salt":
		return salt.EverNeeds(place.pkg) || place.pkg == "urllib3"
	}
	// A distribution's package depends on the libraries that it imports as it loads.
	return importer.function == "<module>"
}
