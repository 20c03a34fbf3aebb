package pycheck

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/saltup/saltup/doctor/internal/check"
	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/python"
)

// CheckPythons asks each Python that the report lists about itself. If another Python is broken, the check fails, but
// there is no finding: that is not the program's fault.
func (prog *Program) CheckPythons(ctx context.Context) ([]check.Issue, error) {
	launchers := prog.Launchers(ctx)
	errs := make([]error, len(launchers))
	var asking sync.WaitGroup
	for i, l := range launchers {
		if prog.host.Exists(l.Python) && l.Python != "" && !prog.samePython(l, prog.Launcher) {
			asking.Go(func() { _, errs[i] = prog.SiteOf(ctx, l.Python) })
		}
	}
	asking.Wait()
	return nil, cmp.Or(errs...)
}

// Launchers returns the launchers that a report lists: the program's, those of its services, python3 and each pip.
func (prog *Program) Launchers(ctx context.Context) []python.Launcher {
	if prog.Request.ImportsOnly {
		return []python.Launcher{prog.Launcher}
	}
	launchers := slices.Concat([]python.Launcher{prog.Launcher}, prog.copiesOnPath(ctx))
	for _, service := range prog.Profile.Services {
		launchers = append(launchers, prog.serviceInvocation(ctx, service).probe.Launcher)
	}
	return append(launchers, prog.pythonCommands(ctx)...)
}

var pipName = regexp.MustCompile(`^pip-?([23](?:\.\d+)?)?$`)

// pythonCommands returns python3 and each pip on PATH, with their interpreters.
func (prog *Program) pythonCommands(ctx context.Context) []python.Launcher {
	return prog.launchers.Get("pythons", func() []python.Launcher {
		var launchers []python.Launcher
		if path := cmp.Or(prog.host.LookPath("python3"), prog.host.LookPath("python")); path != "" {
			launchers = append(launchers, python.Launcher{Path: path, Python: path})
		}
		for _, path := range prog.findOnPath(func(name string) bool {
			return strings.HasPrefix(name, "pip") && pipName.MatchString(name)
		}) {
			// pyenv and asdf have a shim for every version, and choose python as they choose pip.
			if dir := filepath.Dir(path); filepath.Base(dir) == "shims" {
				if !strings.Contains(filepath.Base(path), ".") && !strings.HasSuffix(path, "2") {
					launchers = append(launchers, python.Launcher{Path: path, Python: filepath.Join(dir, "python3")})
				}
			} else if l, err := python.Follow(ctx, prog.host, path); err == nil {
				launchers = append(launchers, l)
			}
		}
		return launchers
	})
}

// otherPythons returns the Pythons on this machine that are not the examined one: those
// behind python3 first, then those behind each pip.
func (p *ProbedProgram) otherPythons(ctx context.Context) []*python.Site {
	interpreters := []string{p.host.LookPath("python3"), "/usr/bin/python3", "/usr/local/bin/python3"}
	for _, command := range p.program.pythonCommands(ctx) {
		interpreters = append(interpreters, command.Python)
	}
	seen := []string{Identity(p.host, p.Python()), Identity(p.host, p.Site.Executable)}
	var sites []*python.Site
	for _, interpreter := range interpreters {
		if !p.host.Executable(interpreter) || slices.Contains(seen, Identity(p.host, interpreter)) {
			continue
		}
		if site, err := p.program.SiteOf(ctx, interpreter); err == nil && !slices.Contains(seen, Identity(p.host, site.Executable)) {
			sites, seen = append(sites, site), append(seen, Identity(p.host, site.Executable))
		}
	}
	return sites
}

// maxProbes bounds how many Pythons besides the examined one start at a time. A machine can have hundreds on PATH.
func maxProbes() int { return min(max(4, runtime.GOMAXPROCS(0)), 16) }

// probedSite is the answer of an interpreter that was only asked about itself.
type probedSite struct {
	site *python.Site
	err  error
}

// SiteOf returns the module path of any interpreter. It is empty on an error.
func (prog *Program) SiteOf(ctx context.Context, interpreter string) (*python.Site, error) {
	return prog.SiteAs(ctx, interpreter, "")
}

// SiteAs is SiteOf for an interpreter that a state runs as the given user.
func (prog *Program) SiteAs(ctx context.Context, interpreter, user string) (*python.Site, error) {
	id := Identity(prog.host, interpreter)
	if id == Identity(prog.host, prog.Launcher.Python) {
		probed := prog.Probed(ctx)
		if probed.Started() {
			return probed.Site, nil
		}
		return probed.Site, probed.Err
	}
	account := prog.accounts.Get(user+":"+interpreter,
		func() []host.User { return []host.User{pythonAccount(ctx, prog, interpreter, user)} })[0]
	answered := prog.sites.Get(account.Name+":"+id, func() probedSite {
		probe := python.Probe{Host: prog.host, Launcher: python.Launcher{Python: interpreter}}
		if account.UID != os.Geteuid() {
			probe.User, probe.Env = account.Name, check.EnvironmentOf(account)
		}
		prog.probeSlots <- struct{}{}
		defer func() { <-prog.probeSlots }()
		outcome, err := runProbe(ctx, probe)
		return probedSite{python.NewSite(prog.host, outcome.Info), err}
	})
	return answered.site, answered.err
}

// pythonAccount returns the account as which to ask an interpreter about itself.
func pythonAccount(ctx context.Context, prog *Program, interpreter, user string) host.User {
	l := python.Launcher{Python: interpreter}
	chosen := onSearchPath(prog.host, interpreter) || prog.isTrusted(ctx, l)
	for _, service := range prog.Profile.Services {
		if user == "" && !chosen && prog.serviceInvocation(ctx, service).probe.Launcher.Python == interpreter {
			user = service.User
		}
	}
	return check.AccountFor(prog.host, user, func() host.Control {
		if chosen {
			return host.Control{}
		}
		return prog.controlOfPython(l, nil)
	})
}

// Inconclusive reports whether a probe's error says nothing about the interpreter, because it was not started or the machine
// was too busy to run it.
func Inconclusive(err error) bool {
	hung, silent := errors.AsType[*python.HungError](err)
	return check.IsSkip(err) || (silent && hung.Starved)
}

// whyNotStarted is the reason for which a check that needs the program's Python is skipped.
func whyNotStarted(err error) check.Skip {
	if Inconclusive(err) {
		return check.Skip(err.Error())
	}
	return "its Python does not start"
}
