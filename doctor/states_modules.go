package doctor

import (
	"context"
	"path/filepath"

	"github.com/saltup/saltup/internal/preflight"
	"github.com/saltup/saltup/internal/remedy"
)

// checkStateModules finds the modules that the given states use and that the installed Salt no longer has.
// It is preflight's question, asked after the upgrade, so it also reads the files that use Jinja.
func checkStateModules(ctx context.Context, f *facts) ([]fault, error) {
	set, err := f.states()
	if err != nil {
		return nil, err
	}
	e := f.main(ctx)
	if !e.started() {
		return nil, skip("its Python does not start")
	}
	own, found := e.site.Find("salt")
	if !found || e.version.IsZero() {
		return nil, skip("Salt's release is unknown")
	}
	release := preflight.ReleaseOf(e.version).WithTree(f.host, filepath.Dir(own.Path))
	request := preflight.Request{Host: f.host, Platform: f.platform, Target: release, States: f.opts.States}
	losses, err := preflight.LossesIn(ctx, request, e.site.Path, set.states)
	var faults []fault
	for _, loss := range losses {
		loss.Kind, loss.Commands = OptionalDependency, nil
		if loss.Pip == "" {
			faults = append(faults, fault{Finding: loss.Finding})
			continue
		}
		// An extension is new code from another project, so installing it stays advice.
		c := e.inquire().obtain(ctx, remedy.Library{Module: "saltext", Project: loss.Pip, Known: true})
		c.repair = repair{}
		loss.Advice += " "
		faults = append(faults, c.onto(loss.Finding))
	}
	return faults, err
}
