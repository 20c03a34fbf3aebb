package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/saltup/saltup/internal/python"
	"github.com/saltup/saltup/internal/remedy"
	"github.com/saltup/saltup/internal/sls"
	"github.com/saltup/saltup/internal/text"
)

// pipTarget examines the Python that a pip state works on, chosen as Salt's
// modules/pip.py chooses it. The zero Finding means that all is well.
func (set stateSet) pipTarget(ctx context.Context, f *facts, s sls.State) Finding {
	binEnv := cmp.Or(s.Text("bin_env"), s.Text("pip_bin"))
	if binEnv == "" {
		if own := f.install(ctx).python; own.Executable != "" {
			return refusedState(f, s, own)
		}
		// Without Salt, the most that can be said is what a packaged one would meet.
		system, _ := f.siteOf(ctx, cmp.Or(f.host.LookPath("python3"), "python3"))
		found := refusedState(f, s, system.Info)
		found.Severity = Warning
		found.Evidence = append(found.Evidence, "Salt does not run here: this holds for a Salt on that Python, and not for a onedir")
		return found
	}
	// A state runs as the minion, unless it names a user.
	user := cmp.Or(s.Text("user"), s.Text("runas"), f.daemons["minion"].User, f.saltConfig("minion").User())
	interpreter := binEnvPython(ctx, f, binEnv, user)
	if interpreter == "" {
		return set.absentBinEnv(f, s, binEnv)
	}
	if venv, _ := python.VenvOf(f.host, interpreter); venv != "" {
		return Finding{}
	}
	site, _ := f.siteAs(ctx, interpreter, user)
	return refusedState(f, s, site.Info)
}

// binEnvPython returns the interpreter behind an environment, a pip or a Python.
// It is "" where Salt would find nothing to run.
func binEnvPython(ctx context.Context, f *facts, binEnv, user string) string {
	if !filepath.IsAbs(binEnv) {
		return ""
	}
	if f.host.Executable(binEnv) {
		if launcher, err := python.Follow(ctx, guardedHost(f.host, user), binEnv); err == nil {
			return launcher.Python
		}
		return binEnv
	}
	for _, name := range []string{"python", "bin/python", "bin/python3"} {
		if path := filepath.Join(binEnv, name); f.host.Executable(path) {
			return path
		}
	}
	return ""
}

var pipElsewhere = regexp.MustCompile(`^(?:--break-system-packages|--(?:target|prefix|root)(?:=.*)?|-t)$`)

func refusedState(f *facts, s sls.State, info python.Info) Finding {
	// Whoever has overridden the rule, or installs elsewhere, meets no refusal.
	overridden := slices.ContainsFunc([]string{"env_vars", "env"}, func(arg string) bool {
		variables := s.Variables(arg)
		return slices.Contains([]string{"1", "true", "yes", "on", "y", "t"}, strings.ToLower(variables["PIP_BREAK_SYSTEM_PACKAGES"])) ||
			cmp.Or(variables["PIP_TARGET"], variables["PIP_PREFIX"], variables["PIP_ROOT"]) != ""
	})
	elsewhere := s.Text("target") != "" || slices.ContainsFunc(s.Words("extra_args"), pipElsewhere.MatchString)
	exemption := func() string { return python.NewSite(f.minionHost(), info).Exemption() }
	if info.Marker == "" || overridden || elsewhere || f.exemptions.get(info.Executable, exemption) != "" {
		return Finding{}
	}
	return Finding{
		Kind: ExternallyManaged, Severity: Error,
		Summary:  fmt.Sprintf("The state %s aims pip at %s, which is externally managed, so pip refuses (PEP 668)", s.ID, info.Executable),
		Evidence: []string{info.Marker + " exists"},
		Advice: "It passes while its packages are there already, and test=True predicts success, but it fails on a fresh machine. " +
			"Use pkg.installed with the distribution's package" + packageHint(f, s, info) + ", or make an environment with virtualenv.managed and name it in bin_env.",
	}
}

var projectName = regexp.MustCompile(`^[A-Za-z0-9][\w.-]*`)

// packageHint names the packages that our table has for the state's projects.
func packageHint(f *facts, s sls.State, info python.Info) string {
	target := remedy.Target{Owner: remedy.Distribution, Family: f.platform.Family, PythonVersion: info.Version}
	wanted := s.Words("pkgs")
	if len(wanted) == 0 {
		wanted = s.Words("name")
	}
	var names []string
	for _, requirement := range wanted {
		if library := remedy.ByProject(projectName.FindString(requirement)); library.Known && library.Package(target) != "" {
			names = append(names, library.Package(target))
		}
	}
	if len(names) == 0 {
		return ""
	}
	return " (" + text.List(names, "and") + ")"
}

func (set stateSet) absentBinEnv(f *facts, s sls.State, binEnv string) Finding {
	if _, err := f.host.Stat(binEnv); errors.Is(err, fs.ErrPermission) || set.index.provides(binEnv) {
		return Finding{}
	}
	found := Finding{
		Kind: BrokenVenv, Severity: Error,
		Summary: fmt.Sprintf("The state %s has bin_env %s, which does not exist", s.ID, binEnv),
		Advice:  "Salt does not create it. Correct the path, or make the environment with a virtualenv.managed state and require that.",
	}
	switch {
	case !filepath.IsAbs(binEnv):
		found.Summary = fmt.Sprintf("The state %s has bin_env %s, which does not exist as a path", s.ID, binEnv)
		found.Advice = "Salt does not look it up on PATH. Give the whole path of an environment, a Python or a pip."
	case f.host.Occupied(binEnv):
		found.Summary = fmt.Sprintf("The state %s has bin_env %s, which holds no Python that can run", s.ID, binEnv)
	}
	if set.partial || set.index.requiresUnseen(s) {
		found.Severity = Warning
		found.Evidence = []string{"A state in another file may create it: the output of state.show_sls or state.show_highstate has them all"}
	}
	return found
}
