// Package mirror copies releases of Salt, and the wheels of extra libraries, into a plain folder that machines with no
// network install from. The folder has the layout of Salt's repository, and Salt's signed indexes unchanged.
//
// A run plans from the repository's indexes, downloads into a hidden folder, and moves each file into place once its
// digest has matched. The indexes follow the files that they list, and the manifest comes last. So a run that fails
// or is killed leaves a mirror that still serves what it held, and needs no undo.
package mirror

import (
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/saltup/saltup/internal/fetch"
	"github.com/saltup/saltup/internal/plan"
	"github.com/saltup/saltup/internal/repo"
	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/text"
	"github.com/saltup/saltup/internal/wheels"
)

// Job is one run on one mirror. It holds the mirror's lock until Close.
type Job struct {
	// Plan has the title, the notes and the warnings to show. Apply may add warnings.
	Plan plan.Plan

	req    Request
	folder *folder
	// manifest starts as the mirror's own, and becomes the one that this run writes.
	manifest *repo.Manifest

	client *fetch.Client
	source *repo.Repo
	// sourceManifest is nil unless the repository is itself such a mirror.
	sourceManifest *repo.Manifest
	listOnedirs    func() ([]salt.Version, error)
	// key and indexes are read only when packages are asked for.
	key        *repo.Key
	indexes    map[repo.Kind]*packageIndex
	wheelIndex *wheels.Index

	// asked are the builds that this run names.
	asked    []repo.Build
	runtimes map[repo.File]*saltRuntime
	// emptiedProjects have lost a wheel since the last run.
	emptiedProjects []string

	steps      []step
	downloaded int64
}

// Prepare reads the mirror and the repository's indexes, and plans the run. The caller must close the Job.
func Prepare(ctx context.Context, req Request) (*Job, error) {
	if err := req.normalize(); err != nil {
		return nil, UsageError{err}
	}
	j := &Job{req: req, folder: newFolder(req.Dir), indexes: map[repo.Kind]*packageIndex{}, runtimes: map[repo.File]*saltRuntime{}}
	if err := j.prepare(ctx); err != nil {
		j.Close()
		return nil, err
	}
	return j, nil
}

// Close lets other runs at the mirror.
func (j *Job) Close() { j.folder.close() }

func (j *Job) prepare(ctx context.Context) (err error) {
	if err := j.folder.checkOwnership(); err != nil {
		return err
	}
	if !j.req.DryRun {
		if err := j.folder.open(ctx, j.req.Notify); err != nil {
			return err
		}
	}
	if j.manifest, err = j.folder.readManifest(); err != nil {
		return err
	}
	j.req.inherit(j.manifest.Asked)
	if err := j.openSources(ctx); err != nil {
		return err
	}
	if err := j.chooseBuilds(ctx); err != nil {
		return err
	}
	if err := j.checkProjects(ctx); err != nil {
		return err
	}
	if err := j.mergeBuilds(); err != nil {
		return err
	}
	j.dropSpoiltWheels()
	j.remember()
	j.describe()
	return j.planSteps(ctx)
}

func (j *Job) openSources(ctx context.Context) (err error) {
	j.client = fetch.New(fetch.Options{Getenv: j.req.Getenv, Notify: j.req.Notify})
	j.source = repo.New(j.client, j.req.Repo)
	j.wheelIndex = wheels.NewIndex(j.client, j.req.IndexURL)
	j.listOnedirs = sync.OnceValues(func() ([]salt.Version, error) { return j.source.Versions(ctx) })
	j.note("Repository: %s", j.sourceName())
	addresses := []string{j.sourceName()}
	if len(j.allRequirements()) > 0 {
		j.note("Package index: %s", j.wheelIndex)
		addresses = append(addresses, j.wheelIndex.String())
	}
	for _, address := range addresses {
		if strings.HasPrefix(strings.ToLower(address), "http:") {
			j.warn("%s is plain http: anyone on the way can change what it sends. Use https.", address)
		}
	}
	j.sourceManifest, err = j.source.Manifest(ctx)
	return err
}

// remember stores the request for a later run. The key is stored once it has been checked, and a library once its
// wheels have been copied.
func (j *Job) remember() {
	asked := &j.manifest.Asked
	asked.Versions, asked.Methods, asked.Arches = j.req.Versions, j.req.Methods, j.req.Arches
	asked.Repo = text.WithoutCredentials(j.req.Repo)
	if len(j.allRequirements()) > 0 {
		asked.IndexURL = text.WithoutCredentials(j.req.IndexURL)
	}
}

func (j *Job) describe() {
	var releases []string
	for _, b := range slices.SortedFunc(slices.Values(j.asked), compareBuilds) {
		releases = appendNew(releases, b.Version)
	}
	j.Plan.Title = fmt.Sprintf("Mirror Salt %s for %s in %s", text.List(releases, "and"), text.List(j.req.Arches, "and"), j.req.Dir)
	if j.req.KeyFingerprint != "" && j.key == nil {
		j.warn("--key-fingerprint has no effect here: a onedir is not signed.")
	}
}

// URL returns the mirror's address for --repo.
func (j *Job) URL() string { return (&url.URL{Scheme: "file", Path: j.req.Dir}).String() }

func (j *Job) note(format string, args ...any) {
	j.Plan.Notes = appendNew(j.Plan.Notes, fmt.Sprintf(format, args...))
}

func (j *Job) warn(format string, args ...any) {
	j.Plan.Warnings = appendNew(j.Plan.Warnings, fmt.Sprintf(format, args...))
}
