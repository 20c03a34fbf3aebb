package mirror

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"syscall"

	"github.com/saltup/saltup/internal/fetch"
	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/plan"
	"github.com/saltup/saltup/internal/repo"
	"github.com/saltup/saltup/internal/text"
)

// step is one line of the plan. It is not a step of the engine, which needs root and keeps a journal for the machine.
type step struct {
	plan.StepResult
	run func(context.Context, *reporter) error
}

func (j *Job) addStep(title string, done bool, details []string, run func(context.Context, *reporter) error) {
	s := step{plan.StepResult{Title: title, Status: plan.Planned, Details: details}, run}
	if done {
		s.Status, s.Details = plan.Unchanged, nil
	}
	j.steps = append(j.steps, s)
}

// planSteps is the whole run as one list.
func (j *Job) planSteps(ctx context.Context) error {
	var needed int64
	for _, b := range j.manifest.Builds {
		lacking := j.folder.lacking(b.Files)
		if needed += totalSize(lacking); len(lacking) > 0 || j.isAsked(b) {
			copyBuild := func(ctx context.Context, report *reporter) error { return j.copyFiles(ctx, b.Files, report) }
			j.addStep("Copy "+describeBuild(b), len(lacking) == 0, j.describeFiles(lacking), copyBuild)
		}
	}
	for _, kind := range []repo.Kind{repo.Deb, repo.RPM} {
		if x := j.indexes[kind]; x != nil && slices.ContainsFunc(j.asked, func(b repo.Build) bool { return b.Kind == kind }) {
			copyIndex := func(ctx context.Context, report *reporter) error { return j.copyIndex(ctx, x, report) }
			j.addStep(fmt.Sprintf("Copy the index of the %ss", kind), j.hasIndex(x), nil, copyIndex)
		}
	}
	j.addStep("Write the mirror's list of contents", j.folder.shows(j.pages()...), nil, func(context.Context, *reporter) error {
		return j.folder.write(j.pages()...)
	})
	if len(j.allRequirements()) > 0 {
		j.planWheels(ctx)
	}
	return errors.Join(j.checkRoom(needed), ctx.Err())
}

func (j *Job) describeFiles(files []repo.File) []string {
	var details []string
	for _, file := range files {
		detail := path.Base(file.Path)
		if file.Size > 0 {
			detail += ", " + fetch.Bytes(file.Size)
		}
		if j.folder.exists(file.Path) {
			detail += ". The mirror's copy has the wrong digest, and is replaced."
		}
		details = append(details, detail)
	}
	return details
}

// planWheels comes after the list of contents, so that a library with no wheel does not keep Salt from being served.
func (j *Job) planWheels(ctx context.Context) {
	title := "Copy the wheels of " + text.List(j.allRequirements(), "and") + ", with their dependencies"
	choice := j.previewWheels(ctx)
	if choice == nil {
		j.addStep(title, false, []string{"They are chosen during the run, for the Python that each release has."}, j.copyWheels)
		return
	}
	for _, warning := range choice.warnings {
		j.warn("%s", warning)
	}
	if j.req.DryRun {
		for _, failure := range choice.failures {
			j.warn("The run will fail: %s.", failure)
		}
	}
	lacking := j.lackingWheels(choice)
	remembered := len(choice.requirements) == len(j.manifest.Asked.Pip)
	j.addStep(title, len(lacking)+len(choice.failures) == 0 && remembered, lacking, j.copyWheels)
}

// checkRoom counts what an earlier run has left to resume as room.
func (j *Job) checkRoom(needed int64) error {
	partials, _ := os.ReadDir(j.folder.name(partialPath))
	for _, partial := range partials {
		if info, err := partial.Info(); err == nil {
			needed -= info.Size()
		}
	}
	if free, known := host.New("").FreeSpace(j.req.Dir); known && free < needed {
		return fmt.Errorf("not enough disk space: %s has %s free, and the mirror needs %s more. Free some space, or name fewer releases",
			j.req.Dir, fetch.Bytes(free), fetch.Bytes(needed))
	}
	return nil
}

// Preview says which steps would run.
func (j *Job) Preview() plan.Result {
	var result plan.Result
	for _, s := range j.steps {
		result.Steps = append(result.Steps, s.StepResult)
		result.Changed = result.Changed || s.Status == plan.Planned
	}
	return result
}

// Apply runs the steps in order, and stops at the first that fails. What was copied until then stays.
func (j *Job) Apply(ctx context.Context, observe func(plan.Event)) (err error) {
	for i := range j.steps {
		s := &j.steps[i]
		tell := func(status plan.Status) {
			s.Status = status
			observe(plan.Event{Step: i, Status: status})
		}
		switch {
		case s.Status == plan.Unchanged:
			tell(plan.Unchanged)
		case err != nil:
			s.Status = plan.Skipped
		default:
			tell(plan.Running)
			if err = explain(ctx, s.run(ctx, &reporter{step: i, observe: observe})); err != nil {
				tell(plan.Failed)
			} else {
				tell(plan.Done)
			}
		}
	}
	if err != nil {
		return err
	}
	return host.RemoveAll(j.folder.name(partialPath))
}

// explain gives the next move for the failures that can end any step.
func explain(ctx context.Context, err error) error {
	switch {
	case err != nil && ctx.Err() != nil:
		return fmt.Errorf("interrupted (%w). The same command goes on from here", context.Cause(ctx))
	case errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT):
		return fmt.Errorf("the disk is full (%w). Free some space, and the same command goes on from here", err)
	}
	return err
}

// Outcome is how a run ended, and the JSON document of `saltup mirror`.
type Outcome struct {
	Changed bool   `json:"changed"`
	DryRun  bool   `json:"dry_run,omitempty"`
	Dir     string `json:"dir"`
	// Builds and Wheels are what the mirror offers now, or after a dry run what it would offer.
	Builds []repo.Build `json:"builds"`
	Wheels []repo.File  `json:"wheels"`
	// KeyFingerprint is that of the key which signs the mirror's packages.
	KeyFingerprint string            `json:"key_fingerprint,omitempty"`
	Downloaded     int64             `json:"downloaded_bytes"`
	Steps          []plan.StepResult `json:"steps"`
	Notes          []string          `json:"notes,omitempty"`
	Warnings       []string          `json:"warnings,omitempty"`
}

// Outcome reports on the run so far.
func (j *Job) Outcome() Outcome {
	manifest, changed := j.manifest, j.Preview().Changed
	if !j.req.DryRun {
		// After a failure, the mirror offers less than the plan has.
		if stored, err := j.folder.readManifest(); err == nil {
			manifest = stored
		}
		changed = j.folder.changed
	}
	return Outcome{
		Changed: changed, DryRun: j.req.DryRun, Dir: j.req.Dir, Builds: manifest.Builds, Wheels: manifest.Wheels,
		KeyFingerprint: manifest.Asked.KeyFingerprint, Downloaded: j.downloaded,
		Steps: j.Preview().Steps, Notes: j.Plan.Notes, Warnings: j.Plan.Warnings,
	}
}
