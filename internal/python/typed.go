package python

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/saltup/saltup/internal/host"
)

// FollowTyped is FollowCommand for a command that a person typed in a directory. Relative paths start there, and so
// does the module path of `python -m` and `python -c`.
func FollowTyped(ctx context.Context, h *host.Host, command []string, dir string) (Launcher, error) {
	l := Launcher{dir: dir}
	if command = slices.Clone(l.withoutEnv(command)); len(command) == 0 {
		return Launcher{}, ErrNotPython
	}
	if strings.Contains(command[0], "/") {
		command[0] = from(dir, command[0])
	}
	if l.Path = l.lookPath(h, command[0]); !IsInterpreter(command[0]) || l.Path == "" {
		return FollowCommand(ctx, h, slices.Concat([]string{"env"}, l.Env, command))
	}
	err := l.settle(h, l.Path, command[1:])
	l.Path = l.Script
	return l, err
}

// ImportName imports one name from a module. Both must be valid names.
func ImportName(module, name string) Task { return Task{"code", "from " + module + " import " + name} }

// ModuleAt returns the dotted name by which a file of source is imported, or "".
func (s *Site) ModuleAt(file string) string {
	c, found := s.Holder(file)
	relative, isSource := strings.CutSuffix(strings.TrimPrefix(file, c.Dir+"/"), ".py")
	module := strings.ReplaceAll(strings.TrimSuffix(relative, "/__init__"), string(filepath.Separator), ".")
	if !found || !isSource || !IsModuleName(module) {
		return ""
	}
	return module
}
