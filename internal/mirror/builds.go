package mirror

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"

	"github.com/saltup/saltup/internal/repo"
	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/text"
)

// chooseBuilds finds each release that was asked for, for each CPU and in each kind.
func (j *Job) chooseBuilds(ctx context.Context) error {
	for _, version := range j.req.Versions {
		want, err := salt.ParseWant(version)
		if err != nil {
			return err
		}
		for _, arch := range j.req.Arches {
			for _, kinds := range j.req.kindGroups() {
				if err := j.chooseAmong(ctx, kinds, want, arch); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// chooseAmong takes a release in each of the kinds that has it. It fails when none does.
func (j *Job) chooseAmong(ctx context.Context, kinds []repo.Kind, want salt.Want, arch string) error {
	var lacking []error
	for _, kind := range kinds {
		build, err := j.findBuild(ctx, want, kind, arch)
		if _, absent := errors.AsType[notOffered](err); absent {
			lacking = append(lacking, err)
			j.warn("No %ss of Salt %s for %s are copied: %v.", kind, want, arch, err)
		} else if err != nil {
			return err
		} else if !j.isAsked(build) {
			j.asked = append(j.asked, build)
		}
	}
	if len(lacking) == len(kinds) {
		return fmt.Errorf("cannot copy Salt %s for %s: %w", want, arch, lacking[0])
	}
	return nil
}

func (j *Job) isAsked(b repo.Build) bool {
	return slices.ContainsFunc(j.asked, func(asked repo.Build) bool { return compareBuilds(asked, b) == 0 })
}

func compareBuilds(a, b repo.Build) int {
	order := []repo.Kind{repo.Onedir, repo.Deb, repo.RPM}
	return cmp.Or(a.Release().Compare(b.Release()), cmp.Compare(a.Arch, b.Arch), slices.Index(order, a.Kind)-slices.Index(order, b.Kind))
}

// describeBuild words a build as in "the debs of Salt 3008.5 for amd64".
func describeBuild(b repo.Build) string {
	noun := string(b.Kind)
	if b.Kind != repo.Onedir {
		noun += "s"
	}
	return fmt.Sprintf("the %s of Salt %s for %s", noun, b.Version, b.Arch)
}

// mergeBuilds puts into the manifest the builds to end with: those that were asked for, and those that the mirror
// holds from earlier runs. A build whose main file someone has deleted is given up, which is how a mirror is pruned.
func (j *Job) mergeBuilds() error {
	var kept []repo.Build
	for _, b := range j.manifest.Builds {
		switch {
		case j.isAsked(b):
		case !j.folder.exists(b.Files[0].Path):
			j.warn("The mirror no longer offers %s, since %s is gone.", describeBuild(b), path.Base(b.Files[0].Path))
		default:
			kept = append(kept, b)
		}
	}
	for _, kind := range []repo.Kind{repo.Deb, repo.RPM} {
		if err := j.fitToIndex(kind, kept); err != nil {
			return err
		}
	}
	j.manifest.Builds = slices.SortedFunc(slices.Values(slices.Concat(kept, j.asked)), compareBuilds)
	return nil
}

// fitToIndex makes sure that a package manager can still install the kept builds of one kind. It can only install what
// the index lists, and the index cannot be edited without breaking Salt's signature. So a build that the repository
// has replaced is replaced in kept too, and one that it has withdrawn keeps the mirror on its present index.
func (j *Job) fitToIndex(kind repo.Kind, kept []repo.Build) error {
	x := j.indexes[kind]
	if x == nil {
		return nil
	}
	var withdrawn, files []string
	fitted := slices.Clone(kept)
	for i, b := range kept {
		if b.Kind != kind {
			continue
		}
		if listed, ok := (&repo.Manifest{Builds: x.builds(b.Arch)}).Build(kind, b.Arch, b.Release()); ok {
			fitted[i] = listed
		} else {
			withdrawn, files = append(withdrawn, describeBuild(b)), append(files, j.folder.name(b.Files[0].Path))
		}
	}
	if len(withdrawn) == 0 {
		copy(kept, fitted)
		return nil
	}
	problem := fmt.Sprintf("repository's index no longer lists %s, which the mirror holds", text.List(withdrawn, "and"))
	for _, b := range j.asked {
		if held, _ := j.manifest.Build(b.Kind, b.Arch, b.Release()); b.Kind == kind && !slices.Equal(held.Files, b.Files) {
			return fmt.Errorf("the %s. Taking that index for %s would lose them. Make a second mirror in another folder, "+
				"or give them up by deleting %s", problem, describeBuild(b), text.List(files, "and"))
		}
	}
	j.warn("The %s, so the mirror keeps its present index.", problem)
	delete(j.indexes, kind)
	return nil
}
