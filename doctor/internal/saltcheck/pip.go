package saltcheck

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/saltup/saltup/doctor/internal/check"
	"github.com/saltup/saltup/doctor/internal/pycheck"
	"github.com/saltup/saltup/finding"
	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/pkgmgr"
	"github.com/saltup/saltup/internal/python"
	"github.com/saltup/saltup/internal/remedy"
	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/sls"
)

// importablePip explains the one message that Salt's pip states give for three different causes.
const importablePip = `Salt's pip states import pip into Salt's own Python, even with bin_env, ` +
	`and report only that "an importable pip module is required". `

// pipCode returns the files of Salt's pip state and pip module.
func pipCode(h *host.Host, site *python.Site) []string {
	own, ok := site.Find("salt")
	if !ok {
		return nil
	}
	files := []string{filepath.Join(own.Path, "states/pip_state.py"), filepath.Join(own.Path, "modules/pip.py")}
	return slices.DeleteFunc(files, func(file string) bool { return !h.Exists(file) })
}

// pkgResources checks the part of setuptools that older pip states import, although Salt never declared it.
func (setup *Setup) pkgResources(ctx context.Context, p *pycheck.ProbedProgram) []check.Issue {
	if p.Site.Has("pkg_resources") || p.Site.Uses("pkg_resources", pipCode(setup.host, p.Site)...) < python.ImportedUnderTry {
		return nil
	}
	imports := p.NewDiagnosis()
	// setuptools 82 no longer has it.
	imports.Declare("pkg_resources", python.Requirement{Name: "setuptools", Specifier: "<81"})
	imports.Try(ctx, "pkg_resources")
	issues := imports.Conclude()
	for i := range issues {
		issues[i].Advice = "Salt's pip states do not load without it, " +
			"and Salt says only that state 'pip.installed' was not found. " + issues[i].Advice
	}
	return issues
}

// needOfPip says how serious it is that Salt's Python has no pip. foreign is true when another Python has one.
func (setup *Setup) needOfPip(p *pycheck.ProbedProgram, foreign bool) finding.Severity {
	switch {
	case slices.Contains(setup.program.Request.Modules, "pip"):
		return finding.Error
	case p.Target.Owner == remedy.Onedir:
		// A real onedir ships with pip, and with the states that use it.
		if len(pipCode(setup.host, p.Site)) > 0 {
			return finding.Error
		}
	case foreign && (p.Target.Owner != remedy.Venv || p.Site.Uses("pip", p.Code...) >= python.ImportedUnderTry):
		return finding.Error
	case p.Target.Owner == remedy.Venv:
		return finding.Warning
	}
	return finding.Info
}

// otherFlavour is for FreeBSD, whose repository drops pip for an old Python while a Salt built for that one is installed.
func (setup *Setup) otherFlavour(ctx context.Context, p *pycheck.ProbedProgram) (remedy.Remedy, bool) {
	if setup.machine.Platform.OS != "freebsd" {
		return remedy.Remedy{}, false
	}
	offered := pkgmgr.OfferedPorts(ctx, setup.host, salt.PortOrigin)
	if len(offered) == 0 {
		return remedy.Remedy{}, false
	}
	advice := fmt.Sprintf("The repository no longer has %s. Move Salt to the flavour that it does have, %s.",
		remedy.ByModule("pip").Package(p.Target), offered[0].Name)
	return remedy.Advise(advice, []string{"saltup", "install", "--method", salt.Package}), true
}

// CheckIndex asks the package index that this machine is configured with, where
// something depends on it. It never asks pip's default.
func (setup *Setup) CheckIndex(ctx context.Context) ([]check.Issue, error) {
	p := setup.program.Probed(ctx)
	set, _ := setup.states()
	statesUsePip := slices.ContainsFunc(set.states, func(s sls.State) bool { return runsPip(s) || makesVenv(s) })
	minion, daemon := setup.statuses[salt.Minion], setup.minionHost()

	var users []*host.Host
	if minion.Exists && (statesUsePip || daemon.Getenv("PIP_INDEX_URL") != "") {
		users = append(users, daemon)
	}
	if (statesUsePip && !minion.Exists) || needsPip(setup, p) {
		users = append(users, setup.host)
	}
	var issues []check.Issue
	var asked []string
	for _, h := range users {
		if index, source := python.NewSite(h, p.Site.Info).PipOption("index-url"); index != "" && !slices.Contains(asked, index) {
			asked = append(asked, index)
			if h != setup.host && !strings.HasPrefix(source, "/") {
				source += " in the service of salt-minion"
			}
			issues = append(issues, p.UnreachableIndex(ctx, h, index, source)...)
		}
	}
	return issues, nil
}

// needsPip reports whether a repair or the next upgrade would go through pip.
func needsPip(setup *Setup, p *pycheck.ProbedProgram) bool {
	failing := len(p.Outcome.Failed()) > 0
	record, _ := salt.ReadRecord(setup.host)
	return (failing && p.Target.Owner != remedy.Distribution) || (setup.HasSalt() && (record.Method == salt.Venv || len(record.Pip) > 0))
}
