package installers

// This file holds what an install does differently when its repository is a folder that `saltup mirror` has made.

import (
	"context"

	"github.com/saltup/saltup/internal/repo"
	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/saltpip"
)

// pickFromMirror sets the target to the newest release that is wanted and that the mirror holds for this machine.
func (r *releaseChoice) pickFromMirror(mirror *repo.Manifest, kind repo.Kind) (repo.Build, error) {
	build, err := mirror.Pick(r.want, kind, r.arch, r.repoName())
	if err == nil {
		r.setTarget(build.Release())
	}
	return build, err
}

// resolveFromMirror settles the one package version that the package manager may take. The mirror's index is Salt's
// own, and lists releases whose files the mirror lacks. As with any repository, an installed release that is wanted
// stays when the mirror has nothing newer.
func (r saltRepository) resolveFromMirror(mirror *repo.Manifest) error {
	kind := repo.RPM
	if r.packages.Name() == "apt" {
		kind = repo.Deb
	}
	build, err := r.release.pickFromMirror(mirror, kind)
	want, installed := r.release.want, r.installed[r.installedBase()]
	release := r.packaging.releaseOf(installed)
	isWanted := (want.Allows(release) || provides(release, want.Exact)) && !salt.IsDevelopmentBuild(installed)
	if isWanted && (err != nil || release.Compare(build.Release()) >= 0) {
		r.mirrored = installed
		r.release.setTarget(release)
		return nil
	}
	r.mirrored = build.PackageVersion
	return err
}

// pipClient takes the extra libraries from the mirror's wheels, unless the user has named an index. A venv does not
// use the repository at all.
func (e *extras) pipClient(ctx context.Context) saltpip.Client {
	client := e.req.pipClient(e.h)
	if e.draft.Method != salt.Venv && e.req.IndexURL == "" && e.h.Getenv("PIP_INDEX_URL") == "" {
		client.WheelsPage = e.release.repo.WheelsPage(ctx)
	}
	return client
}
