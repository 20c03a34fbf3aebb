package installers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/plan"
	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/text"
)

// Install plans the install, upgrade or adoption of Salt. It changes nothing.
// The error is a *UsageError when the request itself is wrong. Beside an error,
// the Change is nil or holds what had been found out by then.
func Install(ctx context.Context, req Request) (*Change, error) {
	return install(ctx, host.New(req.Root), req)
}

func install(ctx context.Context, h *host.Host, req Request) (*Change, error) {
	j, err := newJob(ctx, h, req)
	if err != nil {
		return nil, err
	}
	return j.Change, j.planInstall(ctx)
}

// Rebuild plans making again, in the same version, the onedir or the venv that
// saltup installed. It starts no daemon that was meant to be off.
func Rebuild(ctx context.Context) (Plan, error) {
	h := host.New("")
	record, _ := salt.ReadRecord(h)
	if record.Method != salt.Onedir && record.Method != salt.Venv {
		return Plan{}, errors.New("saltup made no onedir or venv here: run `saltup install`")
	}
	req := Request{Settle: DefaultSettle}
	if record.GitRef == "" {
		req.Version = record.Version
	}
	j, err := newJob(ctx, h, req)
	if err != nil {
		return Plan{}, err
	}
	j.rebuild = true
	err = j.planInstall(ctx)
	j.record.Request = record.Request
	return j.Plan, err
}

// planInstall is the whole install as one list.
func (j *job) planInstall(ctx context.Context) error {
	// The probe ends with the planning, unless a step has waited for it.
	probing, stop := context.WithCancel(ctx)
	defer stop()
	if err := j.decide(ctx); err != nil {
		return err
	}
	j.probeInstalled(probing)
	j.tryMasterEarly(ctx)
	j.addSystemPackages()
	var err error
	switch {
	case j.req.ConfigOnly:
		j.addConfiguration()
	case j.Method == salt.Package:
		err = j.addPackages(ctx)
	case j.Method == salt.Onedir:
		err = j.addOnedir(ctx)
	default:
		err = j.addVenv(ctx)
	}
	if err != nil {
		return err
	}
	if err := j.addExtras(ctx); err != nil {
		return err
	}
	j.addServices(ctx)
	j.addMasterCheck()
	j.addSourceRemoval()
	j.noteNewVersion()
	j.Plan.Title = fmt.Sprintf("Install Salt %s: %s", j.targetName(), text.List(j.asked, "and"))
	if j.req.ConfigOnly {
		j.Plan.Title = "Configure Salt: " + text.List(j.asked, "and")
	}
	return cmp.Or(plan.CheckMounts(ctx, j.h, j.Plan.Steps), ctx.Err())
}

// noteNewVersion says that the installed release goes. A minion must not be ahead
// of its master, so a move to another line that nobody named is a warning.
func (j *job) noteNewVersion() {
	from, to := j.found.version, j.target
	switch {
	case from.IsZero() || to.IsZero() || provides(from, to) || provides(to, from):
	case j.req.Version == "" && j.req.From == "" && to.Line > from.Line:
		j.warn("No version was asked for, so Salt %s is upgraded to the latest, %s. Masters must go first: `saltup install %d` stays on this line.", from, to, from.Line)
	default:
		j.note("Salt %s replaces %s.", to, from)
	}
}

// decide settles the method, the roles and the version to ask for, from the
// request, then from what is installed, then from the platform.
func (j *job) decide(ctx context.Context) error {
	if err := j.findInstalled(ctx); err != nil {
		return err
	}
	j.note("Platform: %s (%s family, init: %s).", j.platform, j.platform.Family, j.platform.Init)
	if err := j.chooseMethod(); err != nil {
		return err
	}
	j.warnOfIdleOptions()
	if j.previous.Method == "" && len(j.previous.Pip) > 0 && !j.req.ConfigOnly {
		j.note("These libraries of the Salt that was uninstalled are added again: %s.", text.List(j.previous.Pip, "and"))
	}
	if j.previous.Method != j.Method {
		j.previous = salt.Record{Roles: j.previous.Roles, Pip: j.previous.Pip}
	}
	j.chooseRoles(ctx)
	j.daemons.off = switchedOffRoles(ctx, j)
	var notes, warnings []string
	j.req, notes, warnings = withRemembered(j.h, j.req, j.previous)
	j.Plan.Notes, j.Plan.Warnings = append(j.Plan.Notes, notes...), append(j.Plan.Warnings, warnings...)
	var err error
	if j.want, err = parseWant(j.req.Version); err != nil {
		return err
	}
	j.openRepository()
	*j.record = recordOfRequest(j.h, j.req, j.previous)
	j.record.Method, j.record.Request, j.record.Roles, j.record.Dir = j.Method, j.want.String(), j.roles, j.dir
	j.setVersion(j.found.version)
	if j.req.ConfigOnly {
		j.Plan.Record = nil
	}
	return nil
}

func (j *job) chooseRoles(ctx context.Context) {
	had := j.previous.Roles
	if len(had) == 0 && j.found.method != "" {
		had = slices.DeleteFunc(salt.Daemons(), func(role string) bool {
			status := j.status(ctx, role)
			return !status.Enabled && !status.Running
		})
	}
	if j.asked = j.req.Roles; len(j.asked) == 0 {
		j.asked = had
		if len(had) == 0 || j.req.ID != "" || (j.req.Master != "" && !slices.Contains(had, "syndic")) {
			j.asked = inStartOrder(append(slices.Clone(had), "minion"))
		}
	}
	j.roles = inStartOrder(slices.Concat(had, j.asked))
}
