package preflight

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/saltup/saltup/finding"
	"github.com/saltup/saltup/internal/preflight/uses"
	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/text"
)

// Loss is a module in use that a release lacks.
type Loss struct {
	finding.Finding
	// Pip is the extension that pip can install to bring the module back, or "".
	Pip string
}

// lostModule gathers the uses of one name that fail for want of a file.
type lostModule struct {
	loader, name string
	file         salt.Module
	uses         []uses.Use
}

// available reports whether the target, the tree or an extension has a module.
func (j judge) available(m salt.Module) bool {
	return j.target.has(m) || j.provided.has(m.Loader, m.Names...)
}

// losses returns one loss for each module, in order of subject.
func (j judge) losses() []Loss {
	lost := map[string]*lostModule{}
	for use := range j.places {
		loader, name, function := use.Loader, use.Name, use.Function
		if loader == uses.Import {
			loader, name = importedModule(name)
		}
		available := j.available
		if use.Loader == uses.Import {
			// A copy in the tree or in an extension has another import path, so it does not help.
			available = j.target.has
		} else if j.provided.has(loader, name) {
			continue
		}
		file, lacking := salt.Lacking(loader, name, function, available)
		if !lacking || use.Loader == uses.Import && file.File != name {
			continue
		}
		subject := loader + "/" + name
		if lost[subject] == nil {
			lost[subject] = &lostModule{loader: loader, name: name, file: file}
		}
		lost[subject].uses = append(lost[subject].uses, use)
	}
	losses := j.lostProviders()
	for _, subject := range slices.Sorted(maps.Keys(lost)) {
		losses = append(losses, j.describe(*lost[subject]))
	}
	return losses
}

// importedModule returns "modules" and "dockermod" for salt.modules.dockermod.
func importedModule(dotted string) (loader, file string) {
	parts := append(strings.Split(strings.Replace(dotted, "cloud.clouds", "clouds", 1), "."), "", "")
	return parts[1], parts[2]
}

func (j judge) describe(lost lostModule) Loss {
	f := finding.Finding{
		Kind: finding.RemovedModule, Severity: finding.Error, Subject: lost.loader + "/" + lost.name,
		Summary: fmt.Sprintf("Salt %s has no %s %s", j.target.Name, noun(lost.loader), lost.name), Evidence: j.evidence(lost.uses),
	}
	named := salt.ModulesNamed(lost.loader, lost.name)
	switch {
	case !slices.ContainsFunc(named, j.target.has):
	case slices.ContainsFunc(named, func(m salt.Module) bool { return m.Needs != "" }):
		f.Summary = fmt.Sprintf("Salt %s keeps the %s %s, but not the execution module %s that it needs",
			j.target.Name, noun(lost.loader), lost.name, lost.file.File)
	default:
		f.Summary = fmt.Sprintf("Salt %s keeps the %s %s, but not the functions that %s added to it",
			j.target.Name, noun(lost.loader), lost.name, lost.file.File)
	}
	loss := j.withRemedy(f, lost.file)
	if slices.ContainsFunc(lost.uses, func(use uses.Use) bool { return use.Loader == uses.Import }) {
		loss.Advice += " An import of it must change in any case, since the file is no longer in the package salt."
	}
	if lost.loader == "pillar" || lost.loader == "grains" {
		loss.Advice = "Salt carries on without it, so its data is simply missing. " + loss.Advice
	}
	return loss
}

// withRemedy adds the way to get a module's file back.
func (j judge) withRemedy(f finding.Finding, m salt.Module) Loss {
	version, installed := j.provided.extensions[m.Extension]
	switch {
	case m.Left.IsZero() && !m.Added.IsZero() && j.target.Version.Compare(m.Added) < 0:
		f.Advice = fmt.Sprintf("It first came with Salt %s.", m.Added)
	case !m.Added.IsZero() && j.target.Version.Compare(m.Added) < 0:
		f.Advice = fmt.Sprintf("Salt %s has it again: take that release, or a later one.", m.Added)
	case m.Extension == "":
		f.Advice = "No extension is known to hold it. " + j.howToKeep(m)
	case m.Renamed != "":
		f.Advice = strings.TrimSpace(m.Renaming())
	case installed:
		f.Advice = fmt.Sprintf("It is in the extension %s, but not in the version %s that is installed: upgrade that.", m.Extension,
			version)
		installed = false
	case m.ExtensionAfter != "":
		f.Advice = fmt.Sprintf("It is now in the extension %s, in a version after %s.", m.Extension, m.ExtensionAfter)
	default:
		f.Advice = fmt.Sprintf("It is now in the extension %s.", m.Extension)
	}
	if m.Extension == "" || installed {
		return Loss{Finding: f}
	}
	if m.PublishedExtension() == "" {
		f.Advice += " That is not known to be on PyPI, so install it from its repository. " + j.howToKeep(m)
		return Loss{Finding: f}
	}
	if here := j.machine; here.platform.OS == "freebsd" && here.salt.prefix != salt.VenvDir {
		// The port runs on the system's Python, which takes its libraries from packages. Their names have a dot.
		f.Advice += fmt.Sprintf(" On FreeBSD, look for its package with `pkg search %s`.", strings.Replace(m.Extension, "-", ".", 1))
		return Loss{Finding: f}
	}
	f.Advice += " Each machine that uses the module needs it."
	f.Commands = []string{text.Command("saltup", "install", j.target.Name, "--pip", m.Extension)}
	return Loss{Finding: f, Pip: m.Extension}
}

func (j judge) howToKeep(m salt.Module) string {
	last := "the Salt that you run now"
	switch {
	case m.Left.Minor > 0:
		last = fmt.Sprintf("Salt %d.%d", m.Left.Line, m.Left.Minor-1)
	case !m.Left.IsZero():
		last = fmt.Sprintf("Salt %d", m.Left.Line-1)
	}
	file := fmt.Sprintf("salt/%s/%s.py", strings.Replace(m.Loader, "clouds", "cloud/clouds", 1), m.File)
	if m.Loader == "auth" {
		// Salt does not sync this loader from the file roots.
		return fmt.Sprintf("To keep it, copy %s from %s into the folder auth of the master's extension_modules.", file, last)
	}
	advice := fmt.Sprintf("To keep it, copy %s from %s into _%s in your file roots, and run saltutil.sync_all.", file, last, m.Loader)
	if m.Loader != salt.ExecutionLoader {
		advice += " If it calls an execution module that left too, copy that into _modules: preflight names it " +
			"once the first copy is there."
	}
	return advice
}

// noun returns what Salt's documentation calls a loader's modules.
func noun(loader string) string {
	switch loader {
	case salt.ExecutionLoader:
		return "execution module"
	case salt.StateLoader:
		return "state module"
	case "pillar":
		return "external pillar"
	case "fileserver":
		return "file server backend"
	case "clouds":
		return "cloud driver"
	case "log_handlers":
		return "log handler"
	case "beacons", "engines", "executors", "queues", "renderers", "returners", "runners", "serializers":
		return strings.TrimSuffix(loader, "s")
	}
	return loader + " module"
}

// removedImports finds the custom code that imports a part of Salt which is gone, and which is no loader's module.
func (j judge) removedImports() []finding.Finding {
	var findings []finding.Finding
	for _, part := range []struct {
		name    string
		line    int
		instead string
	}{
		{"salt.ext.six", 3006, "Write it for Python 3 alone."},
		{"salt.ext.tornado", 3007, "Import tornado, which Salt now depends on."},
		{"salt.payload.Serial", 3007, "Call salt.payload.loads and salt.payload.dumps."},
		{"salt.transport.ipc", 3008, "Use ipc_publish_client and ipc_publish_server of salt.transport."},
		{"salt.utils.vault", 3008, "Its code is now in the extension saltext-vault."},
	} {
		var matching []uses.Use
		for use := range j.places {
			if use.Loader == uses.Import && strings.HasPrefix(use.Name+".", part.name+".") {
				matching = append(matching, use)
			}
		}
		if len(matching) > 0 && j.target.Version.Line >= part.line {
			findings = append(findings, finding.Finding{
				Kind: finding.MissingModule, Severity: finding.Error, Subject: part.name, Evidence: j.evidence(matching),
				Summary: fmt.Sprintf("Salt %s has no %s, which your own code uses", j.target.Name, part.name),
				Advice:  "Salt says only that a module which fails to import is not available. " + part.instead,
			})
		}
	}
	return findings
}
