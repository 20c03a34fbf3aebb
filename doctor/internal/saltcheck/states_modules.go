package saltcheck

import (
	"context"
	"path/filepath"

	"github.com/saltup/saltup/doctor/internal/check"
	"github.com/saltup/saltup/finding"
	"github.com/saltup/saltup/internal/preflight"
)

// CheckStateModules finds the modules that the given states use and that the installed Salt no longer has.
// It is preflight's question, asked after the upgrade, so it also reads the files that use Jinja.
func (setup *Setup) CheckStateModules(ctx context.Context) ([]check.Issue, error) {
	set, err := setup.states()
	if err != nil {
		return nil, err
	}
	p, err := setup.program.Working(ctx)
	if err != nil {
		return nil, err
	}
	own, found := p.Site.Find("salt")
	if !found || versionOf(p).IsZero() {
		return nil, check.Skip("Salt's release is unknown")
	}
	release := preflight.ReleaseOf(versionOf(p)).WithTree(setup.host, filepath.Dir(own.Path))
	request := preflight.Request{Host: setup.host, Platform: setup.machine.Platform, Target: release, States: setup.request.States}
	losses, err := preflight.LossesIn(ctx, request, p.Site.Path, set.states)
	var issues []check.Issue
	for _, loss := range losses {
		loss.Kind, loss.Commands = finding.OptionalDependency, nil
		if loss.Pip == "" {
			issues = append(issues, check.Issue{Finding: loss.Finding})
			continue
		}
		issues = append(issues, p.WithRemedy(loss.Finding, installExtension(p, loss.Pip)))
	}
	return issues, err
}
