package pycheck

import (
	"context"
	"os"
	"slices"

	"github.com/saltup/saltup/doctor/internal/check"
	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/python"
	"github.com/saltup/saltup/internal/remedy"
)

// PluginHost returns the program as it runs when it loads plug-ins from some directories: in the named service, after
// that has changed its user, or else in the user's shell. Where that would be root and another account can change the
// plug-ins, it runs as that account.
func (prog *Program) PluginHost(ctx context.Context, serviceName string, dirs ...string) (*ProbedProgram, error) {
	inv := prog.shellInvocation()
	account := inv.account()
	if i := slices.IndexFunc(prog.Profile.Services, func(s Service) bool { return s.Name == serviceName }); i >= 0 {
		service := prog.Profile.Services[i]
		accounts := prog.serviceAccounts(ctx, service)
		if len(accounts) == 0 {
			return nil, check.Skip("the user of " + serviceName + " does not exist")
		}
		account = accounts[len(accounts)-1]
		inv = prog.serviceInvocation(ctx, service)
	}
	if account.UID == 0 && prog.host.IsRoot() {
		account = check.AccountFor(prog.host, "", func() (control host.Control) {
			for _, dir := range dirs {
				control.AddTree(prog.host, dir)
			}
			return control
		})
	}
	if inv.probe.Env == nil && account.UID != os.Geteuid() {
		inv.probe.Env = check.EnvironmentOf(account)
	}
	if inv.probe.Env != nil {
		inv = inv.as(account)
	}
	p := prog.probe(ctx, inv)
	if !p.Started() {
		return nil, whyNotStarted(p.Err)
	}
	if len(p.failedImports()) > 0 {
		// Every plug-in would fail for that same reason.
		return nil, check.Skip(p.Name() + " itself does not import")
	}
	return p, nil
}

// LoadPlugins does tasks with more directories on the module path, and returns those that failed.
func (p *ProbedProgram) LoadPlugins(ctx context.Context, morePath []string, tasks ...python.Task) ([]python.Result, error) {
	probe := p.invocation.probe
	probe.MorePath = morePath
	outcome, err := runProbe(ctx, probe, tasks...)
	return outcome.Failed(), err
}

// isOptionalPlugin reports whether a plug-in that the program itself brings has failed for a reason that the program
// expects. Such a plug-in may serve a library that is optional, or another operating system, and a distribution may
// leave it out.
func (p *ProbedProgram) isOptionalPlugin(r python.Result) bool {
	missing := python.Top(r.Failure.Missing())
	if !r.IsPlugin() || python.Top(r.Module) != p.Module || missing == "" {
		return false
	}
	if missing == p.Module {
		return p.Target.Owner == remedy.Distribution
	}
	_, declared := p.dependencies().direct[missing]
	return !declared && len(p.Site.Copies(missing)) == 0
}
