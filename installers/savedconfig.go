package installers

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/plan"
)

// savedSuffixes holds what a package manager adds to the name of an edited
// configuration file when it removes the package. Salt does not read such a file.
var savedSuffixes = map[string]string{"dnf": ".rpmsave", "yum": ".rpmsave", "zypper": ".rpmsave", "pacman": ".pacsave"}

// configMark is owed for each configuration file while packages are removed, so
// that the run after a killed one knows which files to give their names back.
const configMark = "config:"

// keepingConfigNames runs a removal of packages, after which the edited files in
// Salt's configuration directory still have their names.
func keepingConfigNames(h *host.Host, tx *plan.Tx, manager, dir string, remove func() error) error {
	suffix := savedSuffixes[manager]
	if suffix == "" {
		return remove()
	}
	var files []string
	for _, path := range h.Glob(host.QuoteGlob(dir) + "/*") {
		if info, err := h.Lstat(path); err != nil || info.IsDir() || strings.HasSuffix(path, suffix) {
			continue
		}
		// rpm would write over one that an earlier removal left.
		if h.Occupied(path + suffix) {
			if err := setAside(tx, []string{path + suffix}); err != nil {
				return err
			}
		}
		files = append(files, path)
	}
	if err := tx.Owe(marks(configMark, files)...); err != nil {
		return err
	}
	failures := []error{remove()}
	for _, mark := range slices.Clone(tx.Receipt().Pending) {
		path, ok := strings.CutPrefix(mark, configMark)
		if !ok {
			continue
		}
		if tx.Paid(mark); !h.Occupied(path) && h.Occupied(path+suffix) {
			// This is not undone, since the removal cannot be.
			failures = append(failures, host.Move(h.LinkPath(path+suffix), h.LinkPath(path)))
			tx.Notify(path + " keeps its name, although " + manager + " had renamed it")
		}
	}
	return errors.Join(failures...)
}

// savedConfigWarnings names the files that an earlier removal has left out of use.
func savedConfigWarnings(h *host.Host, manager, dir string, roles []string) []string {
	var warnings []string
	for _, role := range roles {
		path := filepath.Join(dir, role)
		if saved := path + savedSuffixes[manager]; h.Occupied(saved) && !h.Occupied(path) {
			warnings = append(warnings, fmt.Sprintf("%s holds settings from before Salt's package was removed, and Salt does not read it. "+
				"To use them, rename it to %s first.", saved, path))
		}
	}
	return warnings
}
