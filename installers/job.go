package installers

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/saltup/saltup/detect"
	"github.com/saltup/saltup/doctor"
	"github.com/saltup/saltup/internal/fetch"
	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/pkgmgr"
	"github.com/saltup/saltup/internal/plan"
	"github.com/saltup/saltup/internal/repo"
	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/service"
)

// job is what the steps of one plan share.
type job struct {
	*Change
	req Request
	// rebuild replaces the tree even when it seems whole.
	rebuild bool

	h        *host.Host
	platform detect.Platform
	// packages is nil where saltup cannot drive the package manager.
	packages pkgmgr.Manager
	services service.Manager
	client   *fetch.Client
	repo     *repo.Repo

	// receipt and previous are from before this run; record is what it will store.
	receipt  *plan.Receipt
	previous salt.Record
	record   *salt.Record
	found    installation
	// healthy waits for the answer to whether the Salt that was found imports.
	healthy func() bool
	// masterFindings waits for the check of the master, once that has been started.
	masterFindings func() []doctor.Finding

	want want
	// target is the release to end with, once it is known.
	target salt.Version
	// dir is the onedir or the venv.
	dir string
	// asked are the roles to enable and start. roles adds those of earlier runs.
	asked, roles []string
	daemons      daemonStates
	// packagesChanged is set once the package manager has changed Salt, for good.
	packagesChanged bool
	// replaced is set once another Salt is in place. stranded then holds the
	// directories of extras that it does not see, and lost their projects.
	replaced       bool
	stranded, lost []string
}

func newJob(ctx context.Context, h *host.Host, req Request) (*job, error) {
	req, err := req.normalised()
	if err != nil {
		return nil, err
	}
	j := &job{Change: &Change{}, req: req, h: h, record: &salt.Record{}}
	if j.platform, err = detect.Detect(ctx, h.Root); err != nil {
		return nil, &UsageError{err.Error()}
	}
	if j.receipt, err = plan.ReadReceipt(h); err != nil {
		return nil, err
	}
	if j.previous, err = salt.RecordOf(j.receipt); err != nil {
		return nil, err
	}
	j.Plan = Plan{Basis: j.receipt, Record: j.record}
	if !req.DryRun {
		j.Plan.Host = h
	}
	if j.packages = pkgmgr.For(h, j.platform.PackageManager); j.packages != nil {
		j.packages = j.packages.With(pkgmgr.Options{Env: j.proxyEnv(), Insecure: req.Insecure})
	}
	j.services = service.For(h, j.platform.Init)
	j.daemons = newDaemonStates(j.receipt)
	return j, nil
}

// isImage reports whether the job works on files under --root, where nothing runs.
func (j *job) isImage() bool { return j.req.Root != "" && j.h.Root != "" }

// add appends a step. The daemons of the given roles must restart when it changes anything.
func (j *job) add(step plan.Step, restart ...string) {
	j.addRestarting(step, func() []string { return restart })
}

// addRestarting is add, for a step whose roles depend on the steps before it.
func (j *job) addRestarting(step plan.Step, roles func() []string) {
	done, apply := step.Done, step.Apply
	step.Done = func(ctx context.Context) bool {
		isDone := done != nil && done(ctx)
		j.daemons.setDue(step.Title, false, salt.Daemons())
		j.daemons.setDue(step.Title, !isDone, onlyDaemons(roles()))
		return isDone
	}
	step.Apply = func(ctx context.Context, tx *plan.Tx) error {
		defer j.daemons.forgetStatuses()
		if restart := onlyDaemons(roles()); len(restart) > 0 {
			if err := j.daemons.owe(tx, restart); err != nil {
				return err
			}
		}
		return apply(ctx, tx)
	}
	j.Plan.Steps = append(j.Plan.Steps, step)
}

// always is the Done of a step whose answer was settled by the planning. The
// engine refuses the plan if another run has changed the machine since.
func always(done bool) func(context.Context) bool {
	return func(context.Context) bool { return done }
}

func (j *job) note(format string, args ...any) {
	j.Plan.Notes = append(j.Plan.Notes, fmt.Sprintf(format, args...))
}

func (j *job) warn(format string, args ...any) {
	j.Plan.Warnings = append(j.Plan.Warnings, fmt.Sprintf(format, args...))
}

func (j *job) setVersion(v salt.Version) { j.Version, j.record.Version = v.String(), v.String() }

func (j *job) setTarget(v salt.Version) {
	j.target = v
	j.setVersion(v)
}

// targetName is the release, or how it was asked for while it is unresolved.
func (j *job) targetName() string { return cmp.Or(j.req.GitRef, j.target.String(), j.want.String()) }

func (j *job) configDir() string { return cmp.Or(j.req.ConfigDir, salt.ConfigDir(j.platform.OS)) }

func onlyDaemons(roles []string) []string {
	return slices.DeleteFunc(slices.Clone(roles), func(role string) bool { return !slices.Contains(salt.Daemons(), role) })
}

// The kinds of work that a run can owe to the next, in the receipt's Pending.
const (
	restartMark  = "restart:"
	enableMark   = "enable:"
	pipMark      = "pip:"
	reloadMark   = "reload"
	packagesMark = "packages"
)

func marks(kind string, names []string) []string {
	marked := make([]string, len(names))
	for i, name := range names {
		marked[i] = kind + name
	}
	return marked
}
