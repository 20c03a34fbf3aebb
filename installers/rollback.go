package installers

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/saltup/saltup/internal/fetch"
	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/pkgmgr"
	"github.com/saltup/saltup/internal/plan"
	"github.com/saltup/saltup/internal/salt"
)

// Reversal says how to return to the release before the last upgrade. Its fields mean what those of a Request do.
type Reversal struct {
	Settle, Wait time.Duration
	DryRun       bool
}

const rollbackTitle = "Roll back to Salt "

// Rollback plans the return to the release before the last upgrade. It changes nothing, and its plan needs no network.
func Rollback(ctx context.Context, r Reversal) (*Change, error) {
	return rollback(ctx, host.New(""), r)
}

func rollback(ctx context.Context, h *host.Host, r Reversal) (*Change, error) {
	in, err := newInstaller(ctx, h, Request{Settle: r.Settle, Wait: r.Wait, DryRun: r.DryRun})
	if err != nil {
		return nil, err
	}
	title, _, unfinished := plan.Unfinished(h)
	switch resumes := strings.HasPrefix(title, rollbackTitle); {
	case unfinished && !resumes && in.receipt.Noted(replacingNote):
		return in.undoUnfinished(title), nil
	case unfinished && !resumes:
		return nil, fmt.Errorf("the run %q has not finished, and has not replaced Salt. Run that command again first", title)
	case unfinished && in.previous.Previous == nil:
		// The rollback was killed as it made its changes final. The engine finishes that before any step.
		in.draft.Plan.Title, in.draft.Plan.Record = title, nil
		in.draft.Method, in.draft.Version = in.previous.Method, in.previous.Version
		return in.draft.Change, nil
	case in.previous.Previous == nil:
		return nil, errors.New("there is nothing to return to: saltup keeps a release only from one upgrade until the next rollback. " +
			"`saltup install VERSION` installs any other release")
	case !in.isKept(in.previous.Previous):
		return nil, fmt.Errorf("there is nothing to return to: Salt %s was kept in %s, and is gone. "+
			"`saltup install %[1]s` downloads it again", in.previous.Previous.Version, in.previous.Previous.Dir)
	}
	in.returnsTo = in.previous.Previous
	in.req.Method, in.req.Version = in.returnsTo.Method, in.returnsTo.Version
	return in.draft.Change, in.planInstall(ctx)
}

// undoUnfinished plans the undo of an upgrade that was killed. Its journal still has the way back.
func (in *installer) undoUnfinished(title string) *Change {
	d := in.draft
	d.Method, d.Version = in.settled.Method, in.settled.Version
	d.Plan.Title, d.Plan.Record = rollbackTitle+d.Version, nil
	d.add(plan.Step{
		Title: fmt.Sprintf("Undo the run that was cut short, %q", title), Irreversible: true,
		Apply: func(ctx context.Context, tx *plan.Tx) error { return tx.UndoSoFar(ctx) },
	})
	return d.Change
}

// recordReturn makes the record say what it said before the upgrade, but with the exact release as the request.
// A later install then stays there, and does not repeat the upgrade.
func (in *installer) recordReturn() {
	record, was := in.draft.record, in.returnsTo
	record.Pip, record.GitURL, record.GitRef, record.Python = was.Pip, was.GitURL, was.GitRef, was.Python
	record.From, record.SHA256, record.RequiredSHA256 = was.From, was.SHA256, was.RequiredSHA256
	if was.GitRef != "" {
		record.Request = was.Request
	}
	in.release.setTarget(salt.LooseVersion(was.Version))
	in.draft.note("A later install stays on Salt %s, until it is given a version.", was.Version)
}

// addReturn adds the steps that put the kept release in place.
func (in *installer) addReturn(ctx context.Context) error {
	if in.recordReturn(); in.method.layout().packaged {
		return in.addReturnOfPackages(ctx)
	}
	kept, dir := in.returnsTo.Dir, in.method.layout().tree
	label, _ := plan.TreeLabel(in.h, kept)
	if label == "" {
		label = in.returnsTo.Version
	}
	liveLabel, _ := plan.TreeLabel(in.h, dir)
	in.draft.addReplacement(plan.Step{
		Title: fmt.Sprintf("Put Salt %s back in %s", in.returnsTo.Version, dir), Removes: []string{plan.TreeLocation(in.h, dir)},
		Details: []string{"It comes from " + kept + ".", whatIsKept(in.h, dir)}, Done: always(liveLabel == label),
		Apply: func(_ context.Context, tx *plan.Tx) error {
			staging, err := tx.Stage(dir)
			if err == nil {
				err = staging.FillFrom(kept)
			}
			if err != nil {
				return err
			}
			return staging.Switch(label)
		},
	}, func() []string { return in.roles.all })
	// A venv runs only in its own place, so it cannot be checked before the switch.
	in.imports.addLiveCheck()
	in.draft.add(linkStep(in.machine, in.method.layout().python.BinDir(), in.method.programs()))
	return nil
}

func (in *installer) addReturnOfPackages(ctx context.Context) error {
	set := in.method.(packageMethod).packageSet(ctx, in)
	files := pkgmgr.PackageFiles(in.h, previousPackages)
	if err := set.chooseKeptFlavour(ctx, files); err != nil {
		return err
	}
	for name := range set.installed {
		// A package's file is named after it, with its version after a "-" or a "_".
		isItsFile := regexp.MustCompile(`/` + regexp.QuoteMeta(name) + `[-_]\d[^/]*$`).MatchString
		if !slices.ContainsFunc(files, isItsFile) && !set.packaging.isPort() {
			return fmt.Errorf("%s was not installed before the upgrade, so no earlier release of it is kept. If it is a role's, retire "+
				"that role first with Request.RemoveRoles. Otherwise `saltup install %s` downloads that release", name, set.release.target)
		}
	}
	if set.fromSalt {
		in.packaging.addPin(saltRepository{set, in.draft, &repositoryFiles{}})
	}
	copier := pkgmgr.CopierOf(in.packages)
	install := in.packageInstall(set)
	install.fromFiles = func(ctx context.Context, tx *plan.Tx) error {
		if err := in.restoreExtras(tx); err != nil {
			return err
		}
		if err := install.removeReplacedFlavour(ctx, tx); err != nil {
			return err
		}
		return copier.InstallFiles(ctx, tx, files...)
	}
	in.draft.addReplacement(plan.Step{
		Title: "Install the packages of Salt " + in.returnsTo.Version + " again", Irreversible: true,
		Commands: [][]string{copier.InstallFilesCommand(files...)}, Details: install.flavourDetails(),
		Done: func(context.Context) bool { return set.upToDate() }, Apply: install.apply,
	}, func() []string { return in.roles.all })
	in.imports.addLiveCheck()
	return nil
}

// restoreExtras puts back the extras that the kept packages had. The present ones of the same Python go to the backups.
func (in *installer) restoreExtras(tx *plan.Tx) error {
	for _, kept := range in.h.GlobIn(previousPackages, "extras-*") {
		live := filepath.Join(in.method.layout().python.Home, filepath.Base(kept))
		if len(in.h.GlobIn(live, "*")) > 0 {
			if err := setAside(tx, []string{live}); err != nil {
				return err
			}
		}
		if err := tx.CloneInto(kept, live); err != nil {
			return err
		}
	}
	return nil
}

// DropPrevious plans the deletion of the release that is kept for Rollback. It changes nothing.
func DropPrevious(ctx context.Context) (*Change, error) {
	m, err := openMachine(ctx, host.New(""), Request{})
	if err != nil {
		return nil, err
	}
	if title, _, unfinished := plan.Unfinished(m.h); unfinished && title != dropTitle {
		return nil, fmt.Errorf("the run %q has not finished, and may need the earlier release. Run that command again first", title)
	}
	d := newDraft(m, false)
	d.Plan.Title, d.Method, d.Version, *d.record = dropTitle, m.previous.Method, m.previous.Version, m.previous
	if addDropOfPrevious(m, d, keptPaths(m.receipt)); len(d.Plan.Steps) == 0 {
		d.Plan.Record = nil
	}
	return d.Change, plan.CheckMounts(ctx, m.h, d.Plan.Steps)
}

const dropTitle = "Delete the earlier release of Salt"

// addDropOfPrevious adds a step that deletes the kept release, if there are any paths that hold one.
func addDropOfPrevious(m *machine, d *draft, paths []string) {
	if len(paths) == 0 {
		return
	}
	step := plan.Step{
		Title: "Delete the copy that was kept to go back to", Removes: paths,
		Apply: func(_ context.Context, tx *plan.Tx) error { return dropPrevious(tx, d.record) },
	}
	for _, path := range paths {
		if size := diskUse(m.h, path); size > 0 {
			step.Details = append(step.Details, fmt.Sprintf("%s (%s)", path, fetch.Bytes(size)))
		}
	}
	d.add(step)
}
