package saltpip

import (
	"context"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/lists"
	"github.com/saltup/saltup/internal/python"
)

// SitePackages matches, under a onedir or a venv, the directory that holds Salt and the libraries that came with it.
const SitePackages = "lib/python*/site-packages"

// Environment is the Python of a onedir or of a venv. A onedir keeps the user's
// libraries apart from its own, in a directory extras-X.Y for each version of Python.
type Environment struct {
	Host   *host.Host
	Home   string
	IsVenv bool
}

// At returns the same kind of environment in another directory, such as one in which it is being built.
func (e Environment) At(home string) Environment {
	e.Home = home
	return e
}

// BinDir returns the directory of Salt's launchers.
func (e Environment) BinDir() string {
	if e.IsVenv {
		return e.Home + "/bin"
	}
	return e.Home
}

// InstallCommand returns the command that runs `pip install` with these arguments.
func (e Environment) InstallCommand(args ...string) []string {
	if e.IsVenv {
		return append([]string{e.Home + "/bin/python", "-m", "pip", "install"}, args...)
	}
	return append([]string{e.Home + "/salt-pip", "install"}, args...)
}

// ExtrasDirs returns a onedir's directories of extra libraries.
func (e Environment) ExtrasDirs() []string { return e.Host.GlobIn(e.Home, "extras-*") }

// StaleExtras returns those of a onedir's directories of extras that hold libraries for another Python than its own.
func (e Environment) StaleExtras(ctx context.Context) []string {
	dirs := slices.DeleteFunc(e.ExtrasDirs(), func(dir string) bool { return len(e.Host.GlobIn(dir, "*")) == 0 })
	if len(dirs) == 0 || e.IsVenv {
		return nil
	}
	version, err := Query(ctx, e.Host, e.Home+"/bin/python3", "-c", "import sys; print('%d.%d' % sys.version_info[:2])")
	return slices.DeleteFunc(dirs, func(dir string) bool { return err != nil || filepath.Base(dir) == "extras-"+version })
}

// Projects returns the installed projects, leaving out those in the stale directories.
func (e Environment) Projects(stale ...string) []string {
	var projects []string
	for _, dir := range append(lists.Without(e.ExtrasDirs(), stale...), e.Host.GlobIn(e.Home, SitePackages)...) {
		projects = append(projects, projectsOf(e.Host.GlobIn(dir, metadataPattern))...)
	}
	return projects
}

// RequestedIn returns the projects in some directories that someone asked pip for, and
// leaves out their dependencies. Where an old pip has marked none, it returns them all.
func (e Environment) RequestedIn(dirs ...string) []string {
	var projects []string
	for _, dir := range dirs {
		infos := e.Host.GlobIn(dir, metadataPattern)
		marked := slices.DeleteFunc(slices.Clone(infos), func(info string) bool { return !e.Host.Exists(info + "/REQUESTED") })
		if len(marked) > 0 {
			infos = marked
		}
		projects = append(projects, projectsOf(infos)...)
	}
	return projects
}

// AddedToVenv returns the projects that someone asked pip for in a venv, other than Salt and pip's own tools.
func (e Environment) AddedToVenv() []string {
	if !e.IsVenv {
		return nil
	}
	return lists.Without(e.RequestedIn(e.Host.GlobIn(e.Home, SitePackages)...), "salt", "pip", "setuptools", "wheel")
}

// metadataPattern matches the dist-info or egg-info that pip writes for each project.
const metadataPattern = "*-*.*-info"

func projectsOf(infos []string) []string {
	var projects []string
	for _, info := range infos {
		name, _, _ := strings.Cut(filepath.Base(info), "-")
		projects = append(projects, python.Normalize(name))
	}
	return projects
}

// Query returns the output of a Python program, which is kept from writing bytecode.
func Query(ctx context.Context, h *host.Host, args ...string) (string, error) {
	result, err := h.Run(ctx, host.Cmd{Args: args, Env: []string{"PYTHONDONTWRITEBYTECODE=1"}, Dir: "/", Timeout: time.Minute})
	return strings.TrimSpace(result.Stdout), err
}
