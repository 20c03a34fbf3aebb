package saltcheck

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/saltup/saltup/internal/python"
	"github.com/saltup/saltup/internal/sls"
)

// stateIndex answers questions about all the states at once, so that the time to check them grows only with their number.
type stateIndex struct {
	// venvs are the directories in which a state may make an environment.
	venvs map[string]bool
	// trees are the directories that a state fills with files from elsewhere.
	trees map[string]bool
	// installsPython is true when a state installs a package of Python or pip.
	installsPython bool
	// names are the words by which a requisite can mean one of the states.
	names map[string]bool
}

func indexStates(states []sls.State) stateIndex {
	index := stateIndex{venvs: map[string]bool{}, trees: map[string]bool{}, names: map[string]bool{"id": true}}
	for _, s := range states {
		for _, word := range strings.Fields(s.Module + " " + s.ID + " " + s.Text("name")) {
			index.names[filepath.Clean(word)] = true
		}
		switch name := filepath.Clean(s.Text("name")); {
		case makesVenv(s):
			index.venvs[name] = true
		case s.Module == "pkg":
			index.installsPython = index.installsPython || slices.ContainsFunc(s.Words("name", "pkgs"), func(p string) bool {
				return strings.Contains(p, "pip") || strings.HasPrefix(p, "python")
			})
		case s.Module == "cmd" || s.Module == "module":
			index.addCommand(s)
		case slices.Contains([]string{"archive.extracted", "file.recurse", "file.symlink", "file.copy"}, s.Calls()):
			index.trees[name] = true
		}
	}
	return index
}

// addCommand assumes that a command may create any directory that it names, and the parents of any path that it names.
func (index stateIndex) addCommand(s sls.State) {
	for _, word := range s.Words(slices.Collect(maps.Keys(s.Args))...) {
		word = strings.Trim(word, `'";`)
		for _, dir := range withParents(word) {
			index.venvs[dir] = true
		}
		if s.Text("cwd") != "" {
			index.venvs[filepath.Join(s.Text("cwd"), word)] = true
		}
	}
}

// withParents returns a path and the directories above it.
func withParents(path string) []string {
	paths := []string{filepath.Clean(path)}
	for dir := filepath.Dir(paths[0]); dir != paths[len(paths)-1] && dir != "."; dir = filepath.Dir(dir) {
		paths = append(paths, dir)
	}
	return paths
}

// provides reports whether a state may create a bin_env, which then need not exist yet.
func (index stateIndex) provides(binEnv string) bool {
	binEnv = filepath.Clean(binEnv)
	venv, _, _ := strings.Cut(binEnv+"/", "/bin/")
	return index.venvs[filepath.Clean(venv)] || (index.installsPython && python.Within(binEnv, "/usr")) ||
		slices.ContainsFunc(withParents(binEnv), func(dir string) bool { return index.trees[dir] })
}

// requiresUnseen reports whether a state waits for one that is in none of the files.
func (index stateIndex) requiresUnseen(s sls.State) bool {
	return slices.ContainsFunc(s.Words("require"), func(word string) bool { return !index.names[filepath.Clean(word)] })
}
