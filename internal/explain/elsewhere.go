package explain

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/saltup/saltup/finding"
	"github.com/saltup/saltup/internal/cause"
	"github.com/saltup/saltup/internal/python"
	"github.com/saltup/saltup/internal/remedy"
	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/versions"
)

// installedElsewhere looks for a sign that a library is there, but for another Python.
func installedElsewhere(s scene, t remedy.Target, library remedy.Library) *verdict {
	if old, now := s.onedirPythons(); old != now && t.Owner == remedy.Onedir && !salt.Bundles(library.Module) {
		return fault(finding.OrphanedSitePackages, library.Module,
			fmt.Sprintf("%s is missing since the onedir moved to Python %s: what salt-pip had installed was left in extras-%s", library.Project, now, old),
			because("Each Python has its own extras directory, and an upgrade does not carry packages across.", s.install(t, library)))
	}
	at, ok := s.whereIs(library, t)
	differs := at.python != "" && t.PythonVersion != "" && !samePython(at.python, t.PythonVersion)
	apart := (t.Owner == remedy.Onedir && at.zone != onedir && at.zone != extras) ||
		((t.Owner == remedy.Venv || t.Owner == remedy.Conda) && at.root != t.Root) ||
		(t.Owner == remedy.Distribution && (at.zone == venv || at.zone == standalone || at.zone == conda))
	if !ok || (!differs && !apart) {
		return nil
	}
	summary := fmt.Sprintf("%s is installed in %s, but %s runs on %s", library.Project, at.site, s.who(), pythonName(t))
	if !apart && minorOf(at.python) != "" && at.python[0] == '3' && versions.Below(at.python, t.Minor()) {
		return fault(finding.OrphanedSitePackages, library.Module, summary,
			because("An upgrade of Python leaves packages behind in the old version's directory.", s.install(t, library)))
	}
	return fault(finding.InterpreterMismatch, library.Module, summary,
		because("It was installed for another Python, and each Python sees only its own packages.", s.install(t, library)))
}

// whereIs returns where the log shows a library to be, or to have been put by pip.
func (s scene) whereIs(library remedy.Library, t remedy.Target) (place, bool) {
	project := python.Normalize(library.Project)
	if at, ok := s.installed[project]; ok && at.site != "" {
		return at, true
	}
	if !s.pipInstalled[project] || s.has("salt-pip") {
		return place{}, false
	}
	if at := locate(s.get("pip_path")); at.site != "" {
		at.python = s.get("pip_python_version")
		return at, true
	}
	return place{site: "the Python of the system's pip", zone: system}, t.Owner == remedy.Onedir && s.has("system-pip")
}

// samePython compares as much of two versions as both give.
func samePython(a, b string) bool {
	a, b = cmp.Or(minorOf(a), a)+".", cmp.Or(minorOf(b), b)+"."
	return strings.HasPrefix(a, b) || strings.HasPrefix(b, a)
}

// onedirPythons returns the oldest and the newest Python that the log shows a onedir to have had.
func (s scene) onedirPythons() (oldest, newest string) {
	seen := slices.Collect(maps.Keys(s.onedirs))
	if v := minorOf(s.get("report_version")); v != "" && len(seen) > 0 {
		seen = append(seen, v)
	}
	for _, v := range seen {
		if oldest == "" || versions.Below(v, oldest) {
			oldest = v
		}
		if versions.AtLeast(v, newest) {
			newest = v
		}
	}
	return oldest, newest
}

// programGone explains a launcher whose Python does not have the program itself.
func programGone(s scene, module string) *verdict {
	t, launcher := s.target(), s.trace.launcher()
	// Where Salt lies is no sign of the Python that cannot find it.
	t.PythonVersion = cmp.Or(s.trace.python(), s.get("python_version"), t.PythonVersion)
	python := strings.Replace(pythonName(t)+",", "its Python,", "a Python", 1)
	switch {
	case launcher.zone == venv:
		return fault(finding.BrokenVenv, launcher.root, "The venv "+launcher.root+" no longer has "+module, rebuildVenv(launcher.root))
	case launcher.mayBeVenv():
		return fault(finding.BrokenVenv, launcher.root, launcher.root+", which may be a venv, no longer has "+module,
			rebuildVenv(launcher.root))
	case launcher.program == "" && s.has("onedir"):
		return fault(finding.InterpreterMismatch, module, "This Python cannot import salt, which is installed in a onedir",
			advise("A onedir has its own Python. Run the script with "+salt.OnedirDir+"/bin/python3."))
	case launcher.program == "" && len(s.trace.frames) > 0:
		return fault(finding.InterpreterMismatch, module, "salt is not installed for the Python that runs "+s.trace.frames[0].path,
			advise("Likely causes, in order: Salt is installed for another Python, such as a onedir's "+salt.OnedirDir+"/bin/python3, so run the script with that; Salt is not installed.", s.doctorCommand()))
	}
	name := cmp.Or(launcher.path, "The launcher")
	advice := "Likely causes, in order: Python was upgraded, and " + module + " is stranded in the old version's site-packages, so reinstall or rebuild it for the new one; " +
		"the launcher's first line, or the python3 link, leads to another interpreter than the one it was installed for; " + module + " was removed and the launcher left behind. " +
		"On that machine, the doctor shows which Python has it."
	v := fault(finding.OrphanedSitePackages, module, name+" runs on "+python+" for which "+module+" is not installed", advise(advice, s.doctorCommand()))
	if at := cmp.Or(s.installed[module], s.salt); at.pkg == module || at.site != "" {
		v.Summary += "; it is in " + at.site
	}
	if s.has("alternatives") {
		v.Kind = finding.InterpreterMismatch
	}
	return v
}

var onedirLibrary = regexp.MustCompile(`/saltstack/salt/lib/python(\d\.\d+)/`)

// staleOnedir explains a daemon whose onedir has been replaced under it: the
// code that it has yet to import is gone.
func staleOnedir(s scene, l cause.Cause) *verdict {
	var python string
	home := s.trace.home()
	_, newest := s.onedirPythons()
	shipped := l.Name == "" && (l.Package() == "salt" || cause.IsStandard(l.Package()) || salt.Bundles(l.Package()))
	if m := onedirLibrary.FindStringSubmatch(s.trace.message); m != nil && (strings.Contains(s.trace.message, "No such file") || strings.Contains(s.trace.message, "invalid path")) {
		python = m[1]
	} else if home.zone == onedir && shipped && s.trace.blame().zone == onedir && (cause.IsStandard(l.Package()) || home.python != newest || s.has("salt-upgrade")) {
		python = home.python
	}
	if python == "" {
		return nil
	}
	// Only the stack can say which daemon this is.
	command := s.doctorCommand()
	if daemon := s.trace.launcher().program; slices.Contains(salt.Daemons(), strings.TrimPrefix(daemon, "salt-")) {
		command = s.forFamily([]string{"systemctl", "restart", daemon})
	}
	return fault(finding.OrphanedSitePackages, "python"+python, "The running Salt looks for its Python "+python+" files, which are gone",
		advise("An upgrade has replaced the onedir, probably with a newer Python, under a Salt that kept running. "+
			"Restart that daemon (for a minion, `systemctl restart salt-minion`). "+
			"What salt-pip installed stays behind in extras-"+python+": install it again for the new Python.",
			command))
}

// judgeNotFound explains a Salt program that the shell or the init system cannot find.
func judgeNotFound(s scene) *verdict {
	program := s.found["program"]
	if program == "salt-pip" {
		return fault(finding.PipUnusable, program, "There is no salt-pip: it comes only with a onedir, from 3006 on",
			advise("In a onedir it is /opt/saltstack/salt/salt-pip, which may not be on PATH. Any other Salt takes its libraries from the distribution or from its venv's own pip.", s.doctorCommand()))
	}
	role := cmp.Or(map[string]string{"salt": "master", "salt-key": "master", "salt-run": "master", "salt-cp": "master", "salt-call": "minion", "salt-proxy": "minion"}[program],
		strings.TrimPrefix(program, "salt-"))
	return fault(finding.NotInstalled, program, program+" is not installed, or is not on PATH",
		advise("Likely causes, in order: Salt's "+role+" is not installed, or an install failed earlier; "+
			"it is in /usr/local/bin, /opt/saltstack/salt or a venv, which sudo and cron leave off PATH. "+
			"On that machine, the doctor finds every copy. If there is none, `saltup install --role "+role+"` installs it.",
			s.doctorCommand()))
}
