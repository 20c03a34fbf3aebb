package explain

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/saltup/saltup/finding"
	"github.com/saltup/saltup/internal/cause"
	"github.com/saltup/saltup/internal/logs"
	"github.com/saltup/saltup/internal/python"
	"github.com/saltup/saltup/internal/remedy"
	"github.com/saltup/saltup/internal/salt"
)

// knownConflict explains an exception that the classifier traces to a known-bad pair of versions.
func knownConflict(lc lineContext, c cause.Cause) *proposal {
	if c.Kind != cause.KnownBadPair {
		return nil
	}
	pair := c.Pair
	t, kind := lc.target(), finding.IncompatibleDependency
	if pair.Module == "pip" {
		kind = finding.PipUnusable
	}
	summary := fmt.Sprintf("The installed %s does not work with this %s", pair.Project,
		cmp.Or(pair.Other, strings.TrimPrefix(lc.programInSentence(), "The ")))
	r := pairRemedy(t, pair)
	if blamed := lc.stack.blamedFrame().at; pair.Other != "" && blamed.kind == systemDir && blamed.pkg == pair.Module {
		// A distribution's own packages fit together, so the other library has come from somewhere else.
		r = advise(fmt.Sprintf("%s This %s is the distribution's, so the newer %s has most likely come from pip, and hides the "+
			"distribution's. Look for it in /usr/local/lib and ~/.local/lib, and move it aside. `saltup doctor --fix` on that machine "+
			"does so with a backup. Put whatever needed the newer one into a venv.", pair.Why, pair.Project, pair.Other))
	}
	if len(r.Commands) == 0 {
		r.Commands = [][]string{lc.doctorCommand()}
	}
	p := newProposal(kind, pair.Project, summary, r)
	// A script or a plug-in can raise the same exception, and pinning the library for its sake could break the program.
	if blamed := lc.stack.blamedFrame(); pair.Other == "" && blamed.at.pkg == "" && (blamed.at.path != "" || !lc.aboutSalt()) {
		p.withholdChanges(lc.doctorCommand())
	}
	return p
}

// conflictByVersions explains a crash in a library that the log's own list of
// versions shows to be one of a known-bad pair.
func conflictByVersions(lc lineContext, _ cause.Cause) *proposal {
	if len(lc.stack.frames) == 0 {
		return nil
	}
	last := lc.stack.frames[len(lc.stack.frames)-1]
	for _, module := range []string{last.at.pkg, strings.Split(last.function, ".")[0], calledLibrary(last.source)} {
		if p := reportedConflict(lc, lc.target(), remedy.ByModule(module)); p != nil {
			return p.ranked(logs.Effect)
		}
	}
	return nil
}

// reportedConflict looks in the log's own list of versions for a known-bad pair.
func reportedConflict(lc lineContext, t remedy.Target, library remedy.Library) *proposal {
	installed := func(project string) string { return lc.machine.libraryVersions[python.Normalize(project)] }
	for _, pair := range cause.InstalledPairs(salt.PairsBreaking(lc.saltVersion()), installed) {
		if pair.Module == library.Module {
			return newProposal(finding.IncompatibleDependency, pair.Project, fmt.Sprintf("%s %s does not work with this %s",
				pair.Project, installed(pair.Project), cmp.Or(pair.Other, "Salt")),
				pairRemedy(t, pair))
		}
	}
	return nil
}

func pairRemedy(t remedy.Target, pair cause.Pair) remedy.Remedy {
	return because(pair.Why+" That breaks "+pair.Breaks+".", remedy.Resolve(t, pair))
}
