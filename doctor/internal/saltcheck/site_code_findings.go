package saltcheck

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/saltup/saltup/doctor/internal/check"
	"github.com/saltup/saltup/doctor/internal/pycheck"
	"github.com/saltup/saltup/finding"
	"github.com/saltup/saltup/internal/cause"
	"github.com/saltup/saltup/internal/python"
	"github.com/saltup/saltup/internal/remedy"
)

const notAvailable = "Salt leaves it out, and says only that its functions are not available. "

// pluginFailure explains why a piece of site code does not load. It returns nothing for code that is meant for
// another operating system: every minion gets all of the site's files.
func (setup *Setup) pluginFailure(p *pycheck.ProbedProgram, pl plugin, failure *python.Failure) []check.Issue {
	missing := failure.Missing()
	if isForAnotherSystem(python.Top(missing)) {
		return nil
	}
	f := finding.Finding{
		Kind: finding.IncompatibleDependency, Severity: finding.Error, Subject: pl.subject(),
		Summary: fmt.Sprintf("%s does not load: %s", pl.description(), failure), Evidence: failure.Traceback(setup.host),
		Advice: notAvailable,
	}
	c := cause.Of(failure.Exception(setup.host, ""), cause.Context{Python: p.Site.Version})
	library, inLibrary := failingLibrary(p, pl, failure)
	switch {
	case inLibrary:
		f.Advice += fmt.Sprintf("The fault is in the library %s, which it imports. This command examines that.", library)
		f.Commands = []string{"saltup doctor --module " + library}
		return []check.Issue{{Finding: f}}
	case c.Kind == cause.RemovedFromPython || c.Kind == cause.Python2Module:
		f.Kind = finding.StdlibRemoved
		f.Advice += fmt.Sprintf("It was written for an older Python than Salt's, which is %s. ", p.Site.Version)
	case python.Top(missing) == "salt" || python.Top(failure.Incomplete()) == "salt":
		f.Advice += fmt.Sprintf("It was written for another release than Salt %s. ", p.Release.Version)
	case missing != "" && !p.Site.Has(python.Top(missing)):
		return []check.Issue{pluginLacksLibrary(p, pl, f, python.Top(missing))}
	case failure.Type == "PermissionError":
		f.Kind = finding.Permissions
	}
	f.Advice += pl.howToMend()
	return []check.Issue{{Finding: f}}
}

func isForAnotherSystem(module string) bool {
	return strings.HasPrefix(module, "win32") ||
		slices.Contains(strings.Fields("winreg _winreg wmi pythoncom pywintypes msvcrt winerror ntsecuritycon objc Foundation"), module)
}

// failingLibrary returns the library in which an exception was raised, unless that is Salt, Python or the plugin's own.
func failingLibrary(p *pycheck.ProbedProgram, pl plugin, failure *python.Failure) (string, bool) {
	for _, file := range failure.Files() {
		holder, held := p.Site.Holder(file)
		if held && p.Site.Place(holder.Dir) == python.Stdlib {
			continue
		}
		ownCode := holder.Module == "salt" || (pl.inExtension() && slices.Contains(p.Site.Modules(pl.extension), holder.Module)) ||
			holder.Module == python.Top(pl.name) || python.Within(pl.name, holder.Path)
		return holder.Module, held && !ownCode
	}
	return "", false
}

// pluginLacksLibrary reports an absent library. That is an error only if an extension declares it. Any other file may be
// meant for machines that have the library, so whether to install it is the user's decision.
func pluginLacksLibrary(p *pycheck.ProbedProgram, pl plugin, f finding.Finding, module string) check.Issue {
	library := remedy.ByModule(module)
	library.Optional = true
	f.Kind = finding.OptionalDependency
	f.Summary = fmt.Sprintf("%s does not load: it needs %s, which is not installed for %s", pl.description(), module, p.PythonName())
	if pl.inExtension() {
		for _, required := range p.Site.Requires(pl.extension) {
			if python.Normalize(required.Name) == python.Normalize(library.Project) && required.URL == "" {
				library.Known, library.Ceiling = true, required.Ceiling()
				return p.WithRemedy(f, remedy.Obtain(p.Target, library))
			}
		}
	}
	if pl.task != python.Import(pl.name) {
		f.Severity = finding.Warning
		f.Advice += "If this machine has no use for it, import the library under `try`, and have __virtual__ return False without it. "
	}
	return p.WithRemedy(f, remedy.Obtain(p.Target, library).LeftToUser())
}

func (pl plugin) howToMend() string {
	switch {
	case pl.inExtension():
		return "Install a release of " + pl.subject() + " that fits this Salt and its Python, or remove it."
	case pl.syncedFrom == "":
		return "Mend the file."
	}
	return fmt.Sprintf("This file is a copy: mend %s/%s in the state tree, and then run saltutil.sync_all.",
		pl.syncedFrom, filepath.Base(pl.name))
}

func hungPlugin(hung *python.HungError) check.Issue {
	return check.Issue{Finding: finding.Finding{
		Kind: finding.IncompatibleDependency, Severity: finding.Error, Subject: hung.Module,
		Summary: fmt.Sprintf("Loading %s does not end", hung.Module), Evidence: []string{hung.Error()},
		Advice: "Salt waits for it too. Its top level waits for something, such as DNS, a lock or a server. " +
			"Move that work into a function, and give it a time limit.",
	}}
}
