package installers

import (
	"context"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/saltup/saltup/internal/plan"
)

// dropInFile is a drop-in that saltup has written, and the setting that it was written for, without a value.
type dropInFile struct {
	setting
	path string
}

// dropInsOf returns the drop-ins on a receipt that are still there, in order of path.
func (m *machine) dropInsOf(receipt *plan.Receipt) (files []dropInFile) {
	for _, path := range slices.Sorted(maps.Keys(receipt.Files)) {
		role, isDropIn := strings.CutSuffix(strings.TrimPrefix(filepath.Dir(path), m.configDir+"/"), ".d")
		if s, ok := settingOfFile(role, filepath.Base(path)); ok && isDropIn && slices.Contains(configRoles, role) && m.h.Exists(path) {
			files = append(files, dropInFile{s, path})
		}
	}
	return files
}

// isUnedited reports whether a drop-in is as saltup wrote it. One that a dry run without root cannot read is taken to be.
func (m *machine) isUnedited(path string) bool {
	_, err := m.h.ReadFile(path)
	return m.receipt.Made(m.h, path) || (m.receipt.Files[path] != "" && err != nil && !m.h.IsRoot())
}

// addRemoval takes a setting back, by removing the drop-ins that saltup wrote for it.
func (c configuration) addRemoval(s setting, restart ...string) {
	var paths []string
	for _, file := range c.dropInsOf(c.receipt) {
		if s.isSameKeyAs(file.setting) && c.isUnedited(file.path) {
			paths = append(paths, file.path)
		}
	}
	// No value is equal to this one, so every place of the user's that sets the key is listed.
	s.value = []any{map[string]any{"": nil}}
	sources := c.usersSources(s)
	for _, source := range sources {
		c.draft.warn("%s still sets %s. saltup does not change a file that you have written or edited.", source.Position, s.name())
	}
	if len(paths) == 0 {
		if len(sources) == 0 {
			c.draft.note("There is nothing to take back: saltup has not set %s.", s.name())
		}
		return
	}
	c.draft.add(plan.Step{
		Title: "Take back " + s.name(), Details: paths, Removes: paths,
		Apply: func(_ context.Context, tx *plan.Tx) error {
			return removeFilesWhere(tx, func(path string) bool { return slices.Contains(paths, path) })
		},
	}, restart...)
}
