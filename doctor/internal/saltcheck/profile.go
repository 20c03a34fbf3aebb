package saltcheck

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/saltup/saltup/doctor/internal/check"
	"github.com/saltup/saltup/doctor/internal/pycheck"
	"github.com/saltup/saltup/finding"
	"github.com/saltup/saltup/internal/cause"
	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/python"
	"github.com/saltup/saltup/internal/remedy"
	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/text"
)

// PlainProfile returns the profile of a program about which nothing is known, except that it may run on Salt's onedir.
func (setup *Setup) PlainProfile() pycheck.Profile {
	return pycheck.Profile{
		Bundle: salt.Bundle(), BundleUser: func() string { return setup.config(salt.Minion).User() },
		ImportVariables: []string{"SALT_EXTRAS_DIR"},
	}
}

// SaltProfile looks for Salt, and returns what the checks of Python must know about it.
func (setup *Setup) SaltProfile() pycheck.Profile {
	profile := setup.PlainProfile()
	profile.Launcher, profile.NotInstalled = setup.findSalt(), setup.notInstalled
	// The units of one role come from one template, so the first stands for them all.
	for _, unit := range slices.CompactFunc(slices.Clone(setup.units), func(a, b salt.Unit) bool { return a.Role == b.Role }) {
		d := setup.daemon(unit)
		profile.Services = append(profile.Services, pycheck.Service{
			Name: d.name, UnitPath: d.status.UnitPath, Program: d.status.Program, Args: d.status.Args, Env: d.status.Env,
			User: d.status.User, ChangesTo: d.config.User(),
			// States run in the minion.
			ImportsPip: d.role == salt.Minion,
		})
	}
	if record, ok := salt.ReadRecord(setup.host); ok && record.Method != salt.Package {
		profile.MadeBySaltup = record.Dir
	}
	// Without a launcher, any modules that were given are tested on python3, which must not be expected to have Salt.
	if profile.Launcher == "" && !strings.Contains(setup.request.Program, "/") {
		return profile
	}
	profile.Name, profile.Module, profile.EntryPoints = "Salt", "salt", salt.EntryPoints()
	profile.Commands, profile.SharesState = []string{salt.Program(salt.Minion), salt.Program(salt.Master), "salt-call"}, true
	profile.Release, profile.UnfitPython = setup.release, pythonTooNew
	profile.OwnsModule, profile.LateImports = setup.isSaltModule, setup.featureLibraries
	profile.Pip = pycheck.PipUse{
		Why: importablePip, OldModule: "pip.req", IfAbsent: setup.needOfPip, Fallback: setup.otherFlavour,
		Companions: setup.pkgResources,
	}
	return profile
}

// findSalt looks on PATH, then in the services, then where Salt is usually put.
func (setup *Setup) findSalt() string {
	names := []string{salt.Program(salt.Minion), "salt-call", salt.Program(salt.Master), "salt", salt.Program(salt.SSH)}
	if setup.request.Program != "" {
		names = []string{setup.request.Program}
	}
	for _, name := range names {
		if path := check.OnPath(setup.host, name); path != "" {
			return path
		}
	}
	var places []string
	for _, unit := range setup.units {
		places = append(places, setup.statuses[unit.ID()].Program)
	}
	for _, dir := range []string{salt.OnedirDir, salt.VenvDir + "/bin", salt.AUROnedirDir} {
		for _, name := range names {
			places = append(places, filepath.Join(dir, name))
		}
	}
	for _, path := range places {
		if slices.Contains(names, filepath.Base(path)) && setup.host.Exists(path) {
			return path
		}
	}
	return ""
}

func (setup *Setup) notInstalled(p *pycheck.ProbedProgram) check.Issue {
	found := finding.Finding{
		Kind: finding.NotInstalled, Severity: finding.Warning, Subject: "salt", Summary: "Salt is not installed",
		Evidence: []string{"None of its programs is on PATH, in a service, or in " + salt.OnedirDir + "."},
		Advice: fmt.Sprintf("On %s, saltup installs it by the %s method. "+
			"To examine another Python program, name it with --program.", setup.machine.Platform, setup.machine.Platform.Method),
		Commands: []string{"saltup install"},
	}
	if setup.request.Program != "" {
		found.Severity, found.Subject, found.Summary = finding.Error, setup.request.Program, setup.request.Program+" is not installed"
	}
	if record, ok := salt.ReadRecord(setup.host); ok && record.Dir != "" && !setup.host.Exists(record.Dir) {
		found.Severity, found.Summary, found.Advice = finding.Error,
			fmt.Sprintf("Salt %s was installed in %s, and is gone", record.Version, record.Dir), ""
		return p.WithRemedy(found, remedy.Rebuild(p.Target))
	}
	if len(setup.units) > 0 && len(setup.request.Roles) == 0 {
		found.Evidence = append(found.Evidence, "A service is left for the "+text.List(setup.roles(), "and")+".")
	}
	return check.Issue{Finding: found}
}

// newestSalt stands for a Salt whose version is unknown.
const newestSalt = "9999"

func (setup *Setup) release(p *pycheck.ProbedProgram) pycheck.Release {
	v := saltVersion(setup.host, p.Site)
	release := pycheck.Release{Version: v.String(), KnownPairs: salt.KnownPairs(v), BadPairs: salt.PairsBreaking(v)}
	for _, need := range salt.Needs(cmp.Or(v, salt.LooseVersion(newestSalt))) {
		release.Needs = append(release.Needs, pycheck.Need(need))
	}
	if !salt.SupportsPython(v, p.Site.Version) {
		oldest, newest := salt.Pythons(v)
		release.MadeFor = fmt.Sprintf("Salt %s was made for Python %s to %s", v, oldest, newest)
	}
	return release
}

// versionOf returns the version of the probed Salt. It is zero when that is unknown, or the program is not Salt.
func versionOf(p *pycheck.ProbedProgram) salt.Version { return salt.LooseVersion(p.Release.Version) }

// saltVersion returns the version of the Salt that a Python imports, or the zero value.
func saltVersion(h *host.Host, site *python.Site) salt.Version {
	own, found := site.Find("salt")
	if !found {
		return salt.Version{}
	}
	if v := salt.LooseVersion(site.VersionOf(own)); !v.IsZero() {
		return v
	}
	for _, file := range []string{"_version.txt", "_version.py"} {
		data, _ := h.ReadFile(filepath.Join(own.Path, file))
		// _version.txt holds the plain version. _version.py holds a call such as SaltStackVersion(2018, 3, 0, ...).
		_, arguments, _ := strings.Cut(string(data), "SaltStackVersion(")
		numbers := strings.SplitN(strings.ReplaceAll(arguments, " ", ""), ",", 4)
		for _, candidate := range []string{string(data), strings.Join(numbers[:min(3, len(numbers))], "."),
			strings.Join(numbers[:min(2, len(numbers))], ".")} {
			if v := salt.LooseVersion(candidate); !v.IsZero() {
				return v
			}
		}
	}
	return salt.Version{}
}

// pythonTooNew reports a Salt that imports on a Python which it was not made for. If that Python lacks crypt, Salt's
// loader finds Salt's own crypt.py in its place, and fails only later.
func pythonTooNew(p *pycheck.ProbedProgram) []check.Issue {
	made := p.Release.MadeFor
	removal, gone := cause.Removed("crypt", p.Site.Version)
	if gone && !p.Site.Has("crypt") && p.Site.Uses("crypt", p.Code...) >= python.ImportedUnderTry {
		f := finding.Finding{
			Kind: finding.StdlibRemoved, Severity: finding.Error, Subject: "crypt",
			Summary:  fmt.Sprintf("Salt needs crypt, which Python %s removed, and runs on %s", removal.In, p.PythonName()),
			Evidence: []string{made + "."},
			Advice: "A ping works, but the shadow module does not load, passwords cannot be set, " +
				"and the log says that 'crypt' has no attribute 'methods'. ",
		}
		return []check.Issue{p.WithRemedy(f, remedy.Restore(p.Target, removal, "Salt"))}
	}
	return []check.Issue{{Finding: finding.Finding{
		Kind: finding.UnsupportedVersion, Severity: finding.Info, Subject: p.Python(),
		Summary: fmt.Sprintf("%s, and runs on %s", made, p.Site.Version),
		Advice:  "Single modules may fail on it, unless a distribution has patched them.",
	}}}
}
