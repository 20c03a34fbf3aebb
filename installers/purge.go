package installers

import (
	"context"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/pkgmgr"
	"github.com/saltup/saltup/internal/plan"
	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/text"
)

// addPackagePurge is for packages that an earlier run removed. dpkg remembers
// their configuration files, and would not bring back one that was deleted.
func (j *job) addPackagePurge(ctx context.Context) {
	if j.platform.PackageManager != "apt" || len(j.receipt.Packages) > 0 || len(j.installedPackages(ctx)) > 0 {
		return
	}
	names := slices.DeleteFunc(j.packageNames(salt.Roles()), func(name string) bool {
		return len(j.h.Glob("/var/lib/dpkg/info/"+name+"[.:]*")) == 0
	})
	if len(names) > 0 {
		j.add(plan.Step{
			Title: "Purge " + text.List(names, "and"), Commands: [][]string{j.packages.Command(pkgmgr.Purge, names...)}, Irreversible: true,
			Apply: func(ctx context.Context, tx *plan.Tx) error { return j.packages.Do(ctx, tx, pkgmgr.Purge, names...) },
		})
	}
}

// addPurge lists every file that it will delete. FreeBSD keeps states and pillar
// beside the configuration; like /srv/salt, they stay.
func (j *job) addPurge() {
	doomed := []string{"/var/cache/salt"}
	for _, path := range j.glob(j.configDir(), "*") {
		if name := filepath.Base(path); name != "states" && name != "pillar" {
			doomed = append(doomed, path)
		}
	}
	if doomed = slices.DeleteFunc(doomed, func(path string) bool { return !j.h.Occupied(path) }); len(doomed) == 0 {
		return
	}
	removes := doomed
	if host.IsMountPoint(j.h.LinkPath(j.configDir())) {
		removes = append([]string{j.configDir()}, doomed...)
	}
	j.add(plan.Step{
		Title: "Delete Salt's keys, configuration and cache", Details: j.listing(doomed), Removes: removes, Irreversible: true,
		Apply: func(_ context.Context, tx *plan.Tx) error {
			for _, path := range doomed {
				if err := tx.Destroy(path); err != nil {
					return err
				}
			}
			if len(j.glob(j.configDir(), "*")) == 0 {
				return tx.Destroy(j.configDir())
			}
			return nil
		},
	})
}

// listing names each file under the configuration directory, and the rest as a whole.
func (j *job) listing(paths []string) []string {
	var files []string
	for _, path := range paths {
		if info, err := j.h.Lstat(path); err != nil || !info.IsDir() || !strings.HasPrefix(path, j.configDir()) {
			files = append(files, path)
			continue
		}
		top := j.h.Path(path)
		_ = host.Walk(top, func(file string, entry fs.DirEntry, err error) error {
			if err != nil || !entry.IsDir() {
				files = append(files, path+strings.TrimPrefix(file, top))
			}
			return nil
		})
	}
	return files
}
