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
	backportSign = regexp.MustCompile(`'(enum)' has no attribute 'IntFlag'|no attribute '_abc_registry'|'(typing)' has no attribute '_ClassVar'`)
	notAPackage  = regexp.MustCompile(`'(\w+)' is not a package`)
)

// shadowed looks for a module that was loaded from outside the program's own install.
func shadowed(s scene, l cause.Cause) *verdict {
	if name := utilityAsStandard(s.trace); name != "" {
		return fault(finding.ShadowedPackage, name, "Salt's own utils/"+name+".py hides Python's "+name,
			advise("Salt's loader has put a utils directory in front of the standard library. Upgrade Salt; if the file is one of yours, in _utils, rename it and sync again."))
	}
	if l.Kind != cause.KnownBadPair && !s.trace.changedInterface() {
		return nil
	}
	t := s.target()
	blame := s.trace.blame().place
	for _, p := range []place{locate(l.Path), blame} {
		if p = s.identify(p, l); s.hides(p) {
			return s.shadow(p, t)
		}
	}
	if f, ok := s.trace.lastIn(func(f frame) bool { return f.zone == stdlib && f.python != "" }); ok && s.home().zone == onedir && zoneOf(f.root) != onedir && !strings.Contains(f.root, "build") {
		return fault(finding.ShadowedPackage, "PYTHONPATH", "The onedir loads the standard library of another Python, in "+f.root+", and not its own",
			advise("Unset PYTHONPATH and PYTHONHOME in the shell and in the service's unit, then restart.", s.doctorCommand()))
	}
	if m := backportSign.FindStringSubmatch(s.trace.message); m != nil {
		project := map[string]string{"enum": "enum34", "typing": "dataclasses", "": "typing"}[m[1]+m[2]]
		return fault(finding.ShadowedPackage, project, "The obsolete backport "+project+" hides Python's own module",
			advise("It was made for an older Python. Remove it from "+pythonName(t)+", and from PYTHONPATH.", s.doctorCommand()))
	}
	if m := notAPackage.FindStringSubmatch(s.trace.message); m != nil {
		return fault(finding.ShadowedPackage, m[1], "A file named "+m[1]+".py hides the package "+m[1],
			advise("Python looks in the script's directory and on PYTHONPATH first. Rename that file, and remove its .pyc.", s.doctorCommand()))
	}
	return nil
}

// utilityAsStandard returns the standard module whose import led into a file of that name among Salt's utilities.
func utilityAsStandard(t *traceback) string {
	for i := 1; i < len(t.frames); i++ {
		name, ok := strings.CutPrefix(t.frames[i-1].source, "import ")
		if ok && cause.IsStandard(name) && strings.Contains(t.frames[i].path, "salt/") && strings.HasSuffix(t.frames[i].path, "/utils/"+name+".py") {
			return name
		}
	}
	return ""
}

// identify names the module of a file that lies in no site directory, as one on
// PYTHONPATH does: a known library's folder, or a lone file that was imported.
func (s scene) identify(p place, l cause.Cause) place {
	if p.zone != elsewhere || p.pkg != "" || p.program != "" || !path.IsAbs(p.path) {
		return p
	}
	if len(s.trace.frames) > 0 && p.path == s.trace.frames[0].path && p.path != l.Path {
		return p
	}
	parts := strings.Split(strings.TrimSuffix(p.path, ".py"), "/")
	for i, part := range parts {
		named := p.path == l.Path && part == l.Package()
		imported := slices.ContainsFunc(s.trace.frames, func(f frame) bool {
			words := strings.FieldsFunc(f.source, func(r rune) bool { return r == ' ' || r == '.' })
			return len(words) > 1 && (words[0] == "import" || words[0] == "from") && words[1] == part
		})
		if (named || imported) && (cause.IsStandard(part) || salt.Bundles(part) || (named && remedy.ByModule(part).Known)) {
			p.pkg, p.site = part, strings.Join(parts[:i], "/")
		}
	}
	return p
}

// hides reports whether a module at this place stands in front of the copy that
// the program was installed with.
func (s scene) hides(p place) bool {
	home := s.home()
	switch {
	case p.pkg == "" || p.zone == stdlib || p.zone == thin:
		return false
	case cause.IsStandard(p.pkg):
		return !strings.HasPrefix(s.target().PythonVersion, "2") && p.pkg != "contextvars"
	case p.zone == elsewhere:
		return path.IsAbs(p.site) && p.root == ""
	case p.pkg == home.pkg:
		// The distribution's launcher has found a copy from pip.
		return s.trace.launcher().zone == system && (p.zone == local || p.zone == user) && p.pkg != "pip" && s.trace.importing()
	case p.site == home.site:
		return false
	}
	// What only pip has installed hides nothing.
	_, optional := salt.BackendOf(p.pkg)
	common := salt.Bundles(p.pkg) || (!optional && home.zone == system && remedy.ByModule(p.pkg).Known)
	switch home.zone {
	case system:
		return common && p.zone != system
	case onedir:
		return (common && p.zone != onedir) || (p.zone != extras && p.zone != onedir && s.has("pythonpath"))
	case local:
		return common && p.zone == user
	case venv, conda:
		return common && (p.zone == user || s.has("pythonpath"))
	}
	return false
}

func (s scene) shadow(p place, t remedy.Target) *verdict {
	project := remedy.ByModule(p.pkg).Project
	hidden := "the distribution's"
	switch {
	case cause.IsStandard(p.pkg):
		hidden = "Python's own"
	case t.Owner == remedy.Onedir:
		hidden = "the onedir's own"
	case t.Owner != remedy.Distribution || p.zone == elsewhere:
		hidden = "the installed one"
	}
	summary := fmt.Sprintf("A copy of %s in %s hides %s, and does not work here", project, p.site, hidden)
	aside := []string{"mv", p.dir(), p.dir() + ".hidden"}
	var r remedy.Remedy
	switch {
	case p.zone == extras:
		r = advise("salt-pip put it into the extras directory, which comes first on the onedir's path; it may have "+
			"come along with another package. "+
			"Do not just remove it: salt-pip may have deleted the onedir's own copy as it installed this one. "+
			"On that machine, the doctor sees whether Salt must be reinstalled too.", s.doctorCommand())
	case (p.zone == local || p.zone == user) && t.Owner != remedy.Onedir:
		r = advise("pip installed it there, and Python looks there first. Move it aside: pip may refuse to uninstall from this Python, and a move is easy to undo. "+
			"`saltup doctor --fix` on that machine does so with a backup, once it has seen that the other copy works.", aside)
	case p.zone == elsewhere && !s.has("pythonpath"):
		r = advise("Python looks in the script's directory and on PYTHONPATH before its own directories. Rename the file, or take its directory off PYTHONPATH.", s.doctorCommand())
	default:
		r = advise("That directory does not belong to this Python: PYTHONPATH, the user's site or a .pth file brings it in. Unset PYTHONPATH in the shell and in the service's unit, then restart.", s.doctorCommand())
	}
	if c := s.classify(); c.Kind == cause.KnownBadPair {
		r = because(c.Pair.Why, r)
	}
	v := fault(finding.ShadowedPackage, project, summary, r)
	if v.grave = true; !s.showsHiddenCopy(p) {
		v.unproven(s.doctorCommand())
	}
	return v
}

// showsHiddenCopy reports whether the log establishes that pip put a module at this place, and that another copy lies
// beneath it. Without one, moving the module aside would take away the only copy.
func (s scene) showsHiddenCopy(p place) bool {
	if p.zone == local && s.family() == "freebsd" {
		return false
	}
	importer, _ := s.trace.lastIn(func(f frame) bool { return f.zone != stdlib && f.pkg != p.pkg && !f.isLoader() })
	switch {
	case cause.IsStandard(p.pkg):
		return true
	case importer.zone != system:
		return false
	case importer.program != "":
		// The distribution's launcher comes with the distribution's copy of its own program.
		return importer.program == p.pkg || (p.pkg == "salt" && slices.Contains(salt.Launchers(), importer.program))
	case importer.pkg == "salt":
		return salt.EverNeeds(p.pkg) || p.pkg == "urllib3"
	}
	// A distribution's package depends on the libraries that it imports as it loads.
	return importer.function == "<module>"
}
