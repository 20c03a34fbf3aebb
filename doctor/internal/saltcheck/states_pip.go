package saltcheck

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/saltup/saltup/doctor/internal/check"
	"github.com/saltup/saltup/finding"
	"github.com/saltup/saltup/internal/python"
	"github.com/saltup/saltup/internal/remedy"
	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/sls"
	"github.com/saltup/saltup/internal/text"
)

// pipTarget examines the Python that a pip state works on, chosen as Salt's
// modules/pip.py chooses it. The zero Finding means that all is well.
func (set stateSet) pipTarget(ctx context.Context, setup *Setup, s sls.State) finding.Finding {
	binEnv := cmp.Or(s.Text("bin_env"), s.Text("pip_bin"))
	if binEnv == "" {
		if own := setup.program.Probed(ctx).Outcome.Info; own.Executable != "" {
			return refusedState(setup, s, own)
		}
		// Salt does not run here, so this judges the system's Python, which a packaged Salt would use.
		system, _ := setup.program.SiteOf(ctx, cmp.Or(setup.host.LookPath("python3"), "python3"))
		found := refusedState(setup, s, system.Info)
		found.Severity = finding.Warning
		found.Evidence = append(found.Evidence, "Salt does not run here: this holds for a Salt on that Python, and not for a onedir")
		return found
	}
	// A state runs as the minion, unless it names a user.
	user := cmp.Or(s.Text("user"), s.Text("runas"), setup.statuses[salt.Minion].User, setup.config(salt.Minion).User())
	interpreter := binEnvPython(ctx, setup, binEnv, user)
	if interpreter == "" {
		return set.absentBinEnv(setup, s, binEnv)
	}
	if venv, _ := python.VenvOf(setup.host, interpreter); venv != "" {
		return finding.Finding{}
	}
	site, _ := setup.program.SiteAs(ctx, interpreter, user)
	return refusedState(setup, s, site.Info)
}

// binEnvPython returns the interpreter behind an environment, a pip or a Python.
// It is "" where Salt would find nothing to run.
func binEnvPython(ctx context.Context, setup *Setup, binEnv, user string) string {
	if !filepath.IsAbs(binEnv) {
		return ""
	}
	if setup.host.Executable(binEnv) {
		if launcher, err := python.Follow(ctx, check.GuardedHost(setup.host, user), binEnv); err == nil {
			return launcher.Python
		}
		return binEnv
	}
	for _, name := range []string{"python", "bin/python", "bin/python3"} {
		if path := filepath.Join(binEnv, name); setup.host.Executable(path) {
			return path
		}
	}
	return ""
}

var pipElsewhere = regexp.MustCompile(`^(?:--break-system-packages|--(?:target|prefix|root)(?:=.*)?|-t)$`)

// refusedState reports a pip state that PEP 668 will stop. It returns the zero Finding for any other.
func refusedState(setup *Setup, s sls.State, info python.Info) finding.Finding {
	// pip does not refuse a state that overrides the rule, or that installs into another directory.
	overridden := slices.ContainsFunc([]string{"env_vars", "env"}, func(arg string) bool {
		variables := s.Variables(arg)
		return python.PipTakesAsTrue(variables["PIP_BREAK_SYSTEM_PACKAGES"]) ||
			cmp.Or(variables["PIP_TARGET"], variables["PIP_PREFIX"], variables["PIP_ROOT"]) != ""
	})
	elsewhere := s.Text("target") != "" || slices.ContainsFunc(s.Words("extra_args"), pipElsewhere.MatchString)
	exemption := func() string { return python.NewSite(setup.minionHost(), info).Exemption() }
	if info.Marker == "" || overridden || elsewhere || setup.exemptions.Get(info.Executable, exemption) != "" {
		return finding.Finding{}
	}
	return finding.Finding{
		Kind: finding.ExternallyManaged, Severity: finding.Error,
		Summary:  fmt.Sprintf("The state %s aims pip at %s, which is externally managed, so pip refuses (PEP 668)", s.ID, info.Executable),
		Evidence: []string{info.Marker + " exists"},
		Advice: "It passes while its packages are there already, and test=True predicts success, but it fails on a fresh machine. " +
			"Use pkg.installed with the distribution's package" + packageHint(setup, s, info) +
			", or make an environment with virtualenv.managed and name it in bin_env.",
	}
}

// packageHint names the packages that our table has for the state's projects.
func packageHint(setup *Setup, s sls.State, info python.Info) string {
	target := remedy.Target{Owner: remedy.Distribution, Family: setup.machine.Platform.Family, PythonVersion: info.Version,
		Bundle: salt.Bundle()}
	wanted := s.Words("pkgs")
	if len(wanted) == 0 {
		wanted = s.Words("name")
	}
	var names []string
	for _, requirement := range wanted {
		if library := remedy.ByProject(python.RequirementName(requirement)); library.Known && library.Package(target) != "" {
			names = append(names, library.Package(target))
		}
	}
	if len(names) == 0 {
		return ""
	}
	return " (" + text.List(names, "and") + ")"
}

func (set stateSet) absentBinEnv(setup *Setup, s sls.State, binEnv string) finding.Finding {
	if _, err := setup.host.Stat(binEnv); errors.Is(err, fs.ErrPermission) || set.index.provides(binEnv) {
		return finding.Finding{}
	}
	found := finding.Finding{
		Kind: finding.BrokenVenv, Severity: finding.Error,
		Summary: fmt.Sprintf("The state %s has bin_env %s, which does not exist", s.ID, binEnv),
		Advice:  "Salt does not create it. Correct the path, or make the environment with a virtualenv.managed state and require that.",
	}
	switch {
	case !filepath.IsAbs(binEnv):
		found.Summary = fmt.Sprintf("The state %s has bin_env %s, which does not exist as a path", s.ID, binEnv)
		found.Advice = "Salt does not look it up on PATH. Give the whole path of an environment, a Python or a pip."
	case setup.host.Occupied(binEnv):
		found.Summary = fmt.Sprintf("The state %s has bin_env %s, which holds no Python that can run", s.ID, binEnv)
	}
	if set.partial || set.index.requiresUnseen(s) {
		found.Severity = finding.Warning
		found.Evidence = []string{"A state in another file may create it: " +
			"the output of state.show_sls or state.show_highstate has them all"}
	}
	return found
}
