package explain

import (
	"fmt"
	"slices"

	"github.com/saltup/saltup/finding"
	"github.com/saltup/saltup/internal/python"
	"github.com/saltup/saltup/internal/remedy"
	"github.com/saltup/saltup/internal/salt"
)

// movedToExtension explains a module that this release of Salt no longer ships. The extension may be unknown.
func movedToExtension(lc lineContext, t remedy.Target, module string, removed salt.Module) *proposal {
	summary := fmt.Sprintf("Salt %d no longer has %s: it left the core", removed.Left.Line, module)
	if removed.File != module && !slices.Contains(removed.Names, module) {
		summary = fmt.Sprintf("Salt %d no longer has %s, which %s needs: it left the core", removed.Left.Line, removed.File, module)
	}
	r := lc.extensionRemedy(t, module, removed)
	r.Advice = removed.Renaming() + r.Advice
	return newProposal(finding.OptionalDependency, module, summary, r)
}

func (lc lineContext) extensionRemedy(t remedy.Target, module string, removed salt.Module) remedy.Remedy {
	extension := removed.PublishedExtension()
	installed := lc.machine.libraryVersions[python.Normalize(extension)]
	moved := "It is now in the extension " + removed.Extension + "; a library alone will not bring it back."
	keep := fmt.Sprintf("copy salt/%s/%s.py from Salt %d into _%[1]s in your file roots, and sync it",
		removed.Loader, removed.File, removed.Left.Line-1)
	switch {
	case !removed.Added.IsZero():
		return advise("Salt " + removed.Added.String() + " has it again, so it needs no extension: upgrade to that or later. " +
			"Until then, " + keep + ".")
	case removed.Extension == "":
		return advise("Salt moved its community modules out into extensions, and saltup knows of none that has " + module +
			". Look for a saltext project, or " + keep + ", or stay on 3006. A library alone will not bring it back.")
	case extension == "":
		return advise(moved + " That extension has no release on the package index: install it from its git repository, or " + keep + ".")
	case lc.onSSHTarget():
		return advise("It is now in the extension " + extension + ". " + extensionOnTarget(extension, installed))
	case installed != "":
		return advise("It is now in the extension "+extension+", and the log lists that as installed, in version "+installed+". "+
			"Likely causes, in order: the list is from another machine than the minion; the daemon was not restarted; "+
			"that version does not have this module yet; a library that the extension needs is missing.",
			lc.doctorCommand("--module", module))
	case t.Family == "freebsd" && t.Owner != remedy.Venv && remedy.Library{Project: extension}.Package(t) != "":
		name := remedy.Library{Project: extension}.Package(t)
		return advise(moved+" FreeBSD's package of it is "+name+", on which Salt's package does not depend. Install it, and restart Salt.",
			t.InstallPackages(name))
	}
	return because(moved, lc.installRemedy(t, remedy.Library{Module: module, Project: extension, Known: true}))
}

// extensionHint returns a sentence, with a space before it, on a module that the newest Salt no longer has. It is for a
// log that does not show its release, and is empty for any other module.
func extensionHint(name string) string {
	removed, left := salt.Removed(salt.LooseVersion(salt.NewestTabledRelease), "", name)
	switch {
	case !left:
		return ""
	case removed.Extension == "":
		return fmt.Sprintf(" From %d on, Salt no longer has %s, and saltup knows of no extension that does.",
			removed.Left.Line, removed.File)
	}
	return fmt.Sprintf(" From %d on, Salt has it only with the extension %s.", removed.Left.Line, removed.Extension)
}
