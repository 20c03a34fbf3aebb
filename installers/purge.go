package installers

import (
	"context"
	"fmt"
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

// addPackagePurge purges packages that an earlier run has only removed. dpkg remembers their
// configuration files, and a later install would not bring back one that was deleted.
func (u uninstaller) addPackagePurge(ctx context.Context) {
	if u.packaging.leftovers == "" || len(u.receipt.Packages) > 0 || len(u.installedPackages(ctx)) > 0 {
		return
	}
	names := slices.DeleteFunc(u.packaging.names(salt.Roles()...), func(name string) bool {
		return len(u.h.Glob(fmt.Sprintf(u.packaging.leftovers, name))) == 0
	})
	if len(names) > 0 {
		u.draft.add(managerStep(u.packages, "Purge "+text.List(names, "and"), pkgmgr.Purge, names...))
	}
}

// addPurge deletes Salt's keys, configuration and cache, and the plan lists every file. FreeBSD
// keeps the user's states and pillar beside the configuration. They stay, as /srv/salt does.
func (u uninstaller) addPurge() {
	paths := []string{"/var/cache/salt"}
	for _, path := range u.h.GlobIn(u.configDir, "*") {
		if name := filepath.Base(path); name != "states" && name != "pillar" {
			paths = append(paths, path)
		}
	}
	if paths = slices.DeleteFunc(paths, func(path string) bool { return !u.h.Occupied(path) }); len(paths) == 0 {
		return
	}
	removes := paths
	if host.IsMountPoint(u.h.LinkPath(u.configDir)) {
		removes = append([]string{u.configDir}, paths...)
	}
	u.draft.add(plan.Step{
		Title: "Delete Salt's keys, configuration and cache", Details: u.listing(paths), Removes: removes, Irreversible: true,
		Apply: func(_ context.Context, tx *plan.Tx) error {
			for _, path := range paths {
				if err := tx.Destroy(path); err != nil {
					return err
				}
			}
			if len(u.h.GlobIn(u.configDir, "*")) == 0 {
				return tx.Destroy(u.configDir)
			}
			return nil
		},
	})
}

// listing names each file under the configuration directory, and the rest as a whole.
func (u uninstaller) listing(paths []string) []string {
	var files []string
	for _, path := range paths {
		if info, err := u.h.Lstat(path); err != nil || !info.IsDir() || !strings.HasPrefix(path, u.configDir) {
			files = append(files, path)
			continue
		}
		top := u.h.Path(path)
		_ = host.Walk(top, func(file string, entry fs.DirEntry, err error) error {
			if err != nil || !entry.IsDir() {
				files = append(files, path+strings.TrimPrefix(file, top))
			}
			return nil
		})
	}
	return files
}
