package installers

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/lists"
	"github.com/saltup/saltup/internal/plan"
	"github.com/saltup/saltup/internal/preflight"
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
	in, err := newInstaller(ctx, h, req)
	if err != nil {
		return nil, err
	}
	return in.draft.Change, in.planInstall(ctx)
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
	in, err := newInstaller(ctx, h, req)
	if err != nil {
		return Plan{}, err
	}
	in.rebuild = true
	err = in.planInstall(ctx)
	in.draft.record.Request = record.Request
	return in.draft.Plan, err
}

// installer plans one install. It makes the decisions, and hands each part of the work what that part needs.
type installer struct {
	*machine
	draft *draft
	req   Request
	// rebuild replaces the onedir or the venv even when it seems whole.
	rebuild bool
	// returnsTo is the kept release that a rollback puts in place. It is nil in any other run.
	returnsTo *salt.Record

	// These are set by decide.
	found installation
	// leaving is the Salt that a change of method retires. found is then that of the new method, if any.
	leaving     installation
	method      method
	roles       roleChoice
	release     *releaseChoice
	imports     *importCheck
	extras      *extras
	services    *services
	predecessor *predecessor
	signIn      *signInGuard
}

func newInstaller(ctx context.Context, h *host.Host, req Request) (*installer, error) {
	req, err := req.normalised()
	if err != nil {
		return nil, err
	}
	m, err := openMachine(ctx, h, req)
	if err != nil {
		return nil, err
	}
	return &installer{machine: m, draft: newDraft(m, req.DryRun), req: req}, nil
}

// planInstall is the whole install as one list.
func (in *installer) planInstall(ctx context.Context) error {
	if err := in.decide(ctx); err != nil {
		return err
	}
	// The probe is cancelled when the planning ends. Any step that needs its answer has waited for it by then.
	probing, stop := context.WithCancel(ctx)
	defer stop()
	in.probeInstalled(probing)
	master := &masterCheck{machine: in.machine, draft: in.draft, method: in.method, roles: in.roles}
	checksMaster := in.services.startsMinion() && !in.req.AcceptKey
	if checksMaster && in.found.exists() {
		master.startEarly(ctx, in.req)
	}
	systemPackages{in.machine, in.draft}.addRequested(in.req)
	in.signIn.arm(ctx)
	in.addRoleRemovals(ctx)
	if err := in.addAccount(); err != nil {
		return err
	}
	title, err := in.addSalt(ctx)
	if err != nil {
		return err
	}
	if in.req.ConfigOnly && !in.found.exists() {
		in.draft.warn("Salt is not installed here, so there is no daemon to restart.")
	} else {
		in.services.addSteps(ctx)
	}
	in.addMasterlessProof()
	in.signIn.addStep()
	if checksMaster {
		master.addStep(in.req)
	}
	configuration{in.machine, in.draft}.addSourceRemoval(in.req.Files)
	if in.leaving.method == salt.Package {
		addDropOfPrevious(in.machine, in.draft, lists.Union(keptPaths(in.receipt), previousPackages))
	} else if in.leaving.exists() || in.returnsTo != nil {
		addDropOfPrevious(in.machine, in.draft, keptPaths(in.receipt))
	}
	in.noteNewVersion(ctx)
	in.draft.Plan.Title = title + ": " + text.List(in.roles.asked, "and")
	return cmp.Or(plan.CheckMounts(ctx, in.h, in.draft.Plan.Steps), ctx.Err())
}

// addSalt adds the steps that put Salt, its libraries and its configuration in place. It returns the start of the plan's title.
func (in *installer) addSalt(ctx context.Context) (title string, err error) {
	switch {
	case in.req.ConfigOnly:
		in.addConfiguration()
		in.addOwners()
		return "Configure Salt", nil
	case in.returnsTo != nil:
		err = in.addReturn(ctx)
		in.addOwners()
		return rollbackTitle + in.returnsTo.Version, err
	}
	if err = in.method.addInstall(ctx, in); err == nil {
		in.addOwners()
		err = in.extras.addSteps(ctx)
	}
	return "Install Salt " + in.release.name(), err
}

// decide settles the method, the roles and the version to ask for. Each comes from
// the request, or else from what is installed, or else from the platform.
func (in *installer) decide(ctx context.Context) error {
	d := in.draft
	if err := in.findInstalled(ctx); err != nil {
		return err
	}
	d.note("Platform: %s (%s family, init: %s).", in.platform, in.platform.Family, in.platform.Init)
	if err := in.chooseMethod(); err != nil {
		return err
	}
	if in.previous.Method == "" && len(in.previous.Pip) > 0 && !in.req.ConfigOnly {
		d.note("These libraries of the Salt that was uninstalled are added again: %s.", text.List(in.previous.Pip, "and"))
	}
	var err error
	if in.roles, err = in.chooseRoles(ctx); err != nil {
		return err
	}
	user := cmp.Or(in.req.User, in.previous.User)
	d.units = in.roles.units
	in.predecessor = &predecessor{machine: in.machine, draft: d, found: in.found, secured: in.receipt.Noted(securedNote)}
	if in.leaving.exists() {
		in.carryOverRequest()
	} else if in.previous.Method != d.Method {
		in.previous = salt.Record{Roles: in.previous.Roles, Pip: in.previous.Pip}
	}
	req, notes, warnings := withRemembered(in.h, in.req, in.previous)
	in.req, d.Plan.Notes, d.Plan.Warnings = req, append(d.Plan.Notes, notes...), append(d.Plan.Warnings, warnings...)
	if in.release, err = newReleaseChoice(in.h, d, req, in.platform.Arch); err != nil {
		return err
	}
	*d.record = recordOfRequest(in.h, req, in.previous)
	d.record.Method, d.record.Dir = d.Method, in.method.layout().tree
	d.record.Request, d.record.Roles = in.release.want.String(), in.roles.all
	d.record.User, d.record.Proxies, d.record.Masterless = user, in.roles.proxies, in.roles.masterless
	d.setVersion(in.found.version)
	if req.ConfigOnly {
		d.Plan.Record = nil
	}
	in.imports = &importCheck{machine: in.machine, draft: d, method: in.method, roles: in.roles}
	in.extras = newExtras(in)
	in.services = newServices(ctx, in)
	in.signIn = &signInGuard{machine: in.machine, draft: d, req: req, services: in.services}
	return nil
}

// probeInstalled starts the import check of the Salt that was found. That is the slowest part
// of a second run, so it overlaps the questions to the repository and to the init system.
func (in *installer) probeInstalled(ctx context.Context) {
	keeps := in.found.exists() && !in.rebuild
	if !keeps || in.req.ConfigOnly || in.returnsTo != nil || !in.imports.canRun() {
		in.imports.installedWorks = func() bool { return keeps }
		return
	}
	in.imports.startProbe(ctx)
	for _, unit := range in.roles.units(in.roles.all) {
		in.daemons.Status(ctx, unit)
	}
}

func (in *installer) addConfiguration() {
	configuration{in.machine, in.draft}.addSteps(in.req, in.roles)
}

// noteNewVersion says that the installed release is replaced. A minion must not be newer
// than its master, so a move to a later line that nobody asked for is a warning.
// So is each thing that a newer release will break on this machine.
func (in *installer) noteNewVersion(ctx context.Context) {
	from, to := cmp.Or(in.leaving.version, in.found.version), in.release.target
	if from.IsZero() || to.IsZero() || provides(from, to) || provides(to, from) {
		return
	}
	switch {
	case in.req.Version == "" && in.req.From == "" && to.Line > from.Line:
		in.draft.warn("No version was asked for, so Salt %s is upgraded to the latest, %s. "+
			"Masters must go first: `saltup install %d` stays on this line.", from, to, from.Line)
	default:
		in.draft.note("Salt %s replaces %s.", to, from)
	}
	if to.Compare(from) > 0 && in.returnsTo == nil {
		in.draft.Plan.Warnings = append(in.draft.Plan.Warnings, preflight.UpgradeWarnings(ctx, preflight.Request{
			Host: in.h, Platform: in.platform, Target: preflight.ReleaseOf(to), Pip: slices.Concat(in.previous.Pip, in.req.Pip),
		})...)
	}
}
