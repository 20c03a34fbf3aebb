package pycheck

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/saltup/saltup/doctor/internal/check"
	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/plan"
	"github.com/saltup/saltup/internal/python"
	"github.com/saltup/saltup/internal/remedy"
	"github.com/saltup/saltup/internal/versions"
)

// This file mends a venv that has lost its Python: it links the venv to the same version, or makes it again on another.

// venvVersion returns the Python that made a venv, as 3.11. venv calls the setting version, and uv version_info.
func venvVersion(settings map[string]string) string {
	return versions.Minor(cmp.Or(settings["version"], settings["version_info"]))
}

// uvRequirement matches the application in uv's receipt, if it came from an index.
var uvRequirement = regexp.MustCompile(`(?m)^requirements = \[\s*\{ name = "([\w.-]+)"(?:, specifier = "([^"]*)")? \}`)

// findKeeper says whether pipx or uv made a venv, and how to run it.
func (p *ProbedProgram) findKeeper(root string) (k remedy.Keeper) {
	_, settings := python.VenvOf(p.host, filepath.Join(root, "bin/python"))
	var pipx struct {
		Main struct {
			Name    string `json:"package"`
			From    string `json:"package_or_url"`
			Version string `json:"package_version"`
		} `json:"main_package"`
	}
	switch {
	case json.Unmarshal([]byte(p.host.ReadText(filepath.Join(root, "pipx_metadata.json"))), &pipx) == nil:
		k.Name = remedy.Pipx
		if app := pipx.Main; app.Version != "" && python.RequirementName(app.From) != "" && !strings.Contains(app.From, "/") {
			k.Requirement = app.Name + "==" + app.Version
		}
	case settings["uv"] != "":
		k.Name = remedy.Uv
		if m := uvRequirement.FindStringSubmatch(p.host.ReadText(filepath.Join(root, "uv-receipt.toml"))); m != nil {
			k.Requirement = m[1] + m[2]
		}
	default:
		return k
	}
	home := check.OwnerOf(p.host, root).Home
	// pipx finds a venv by its name, and only in its owner's usual place.
	if k.Name == remedy.Pipx && filepath.Dir(root) != filepath.Join(home, ".local/share/pipx/venvs") &&
		filepath.Dir(root) != filepath.Join(home, ".local/pipx/venvs") {
		return k
	}
	// Both are often installed in the user's home, which the PATH of sudo does not have.
	k.Program = cmp.Or(p.host.LookPath(k.Name), p.host.LookPath(filepath.Join(home, ".local/bin", k.Name)))
	return k
}

// mendVenv returns the remedy for a venv whose Python is gone.
func (p *ProbedProgram) mendVenv(ctx context.Context) remedy.Remedy {
	if p.Target.Live.MadeBySaltup {
		return p.reinstallPython()
	}
	minor := p.packagesVersion()
	if relink, ok := p.relink(ctx, minor); ok {
		return relink
	}
	if remake, ok := p.remakeVenv(ctx, minor); ok {
		return remake
	}
	return p.reinstallPython()
}

// packagesVersion returns the version of Python for which a venv has its packages, or "".
func (p *ProbedProgram) packagesVersion() string {
	if libs := p.host.GlobIn(p.Target.Root, "lib/python*.*"); len(libs) == 1 {
		return python.VersionIn(libs[0])
	}
	_, settings := python.VenvOf(p.host, p.Python())
	return venvVersion(settings)
}

// findBase returns a Python of a name on which a venv can stand. It looks first where the venv's own was.
func (p *ProbedProgram) findBase(ctx context.Context, name string) (string, *python.Site) {
	_, settings := python.VenvOf(p.host, p.Python())
	for _, path := range []string{filepath.Join(settings["home"], name), p.host.LookPath(name), "/usr/bin/" + name} {
		base, err := p.host.Resolve(path)
		if !filepath.IsAbs(path) || err != nil || !python.IsInterpreter(base) {
			continue
		}
		if site, err := p.program.SiteOf(ctx, base); err == nil && !site.Venv && Identity(p.host, site.Executable) == base {
			return base, site
		}
	}
	return "", nil
}

var venvHome = regexp.MustCompile(`(?m)^home\s*=.*$`)

// relink points a venv at a Python of the minor version for which its packages were installed.
func (p *ProbedProgram) relink(ctx context.Context, minor string) (remedy.Remedy, bool) {
	root := p.Target.Root
	base, site := p.findBase(ctx, "python"+minor)
	if base == "" || site.Minor() != minor {
		return remedy.Remedy{}, false
	}
	// The other links lead to these.
	links := slices.DeleteFunc(p.host.GlobIn(root, "bin/python*"), func(link string) bool {
		return !filepath.IsAbs(p.host.Readlink(link)) || !python.IsInterpreter(link)
	})
	if chain := linkChain(p.host, p.Python()); !slices.ContainsFunc(chain, func(link string) bool { return slices.Contains(links, link) }) {
		links = append(links, p.Python())
	}
	advice := fmt.Sprintf("A venv only links to the Python that made it. "+
		"%s is the same version, so the venv's packages still fit: link to that.", base)
	var commands [][]string
	for _, link := range links {
		commands = append(commands, []string{"ln", "-sfn", base, link})
	}
	config := filepath.Join(root, "pyvenv.cfg")
	commands = append(commands, sedReplace("", "^home *=.*", "home = "+filepath.Dir(base), config))
	step := check.EditStep(p.host, "Link the venv "+root+" to "+base, filepath.Join(root, "bin"), commands, func(tx *plan.Tx) error {
		// The venv is the user's, so saltup's uninstall must not remove these links.
		for _, link := range links {
			if err := tx.UsersSymlink(base, link); err != nil {
				return err
			}
		}
		data, err := p.host.ReadFile(config)
		if err != nil {
			return err
		}
		return tx.WriteUsersFile(config, venvHome.ReplaceAllLiteral(data, []byte("home = "+filepath.Dir(base))), 0o644)
	})
	r := withStep(advice, step)
	// The links are all that a person must make. The step also brings pyvenv.cfg up to date.
	r.Commands = r.Commands[:len(links)]
	return r, true
}

// venvLayout are the names at the top of a venv that making it and installing its packages bring back.
var venvLayout = []string{"bin", "include", "lib", "lib64", "man", "share", "pyvenv.cfg", "CACHEDIR.TAG", ".gitignore", ".lock"}

// remakeVenv returns the remedy that makes a venv again, with the packages that it has for a version of Python.
func (p *ProbedProgram) remakeVenv(ctx context.Context, minor string) (remedy.Remedy, bool) {
	root := p.Target.Root
	base, site := p.findBase(ctx, "python3")
	// A venv that is also a project's directory must not be moved.
	if base == "" || !strings.HasPrefix(minor, "3.") || p.host.Exists(filepath.Join(root, ".git")) {
		return remedy.Remedy{}, false
	}
	_, settings := python.VenvOf(p.host, p.Python())
	a := remedy.RemakeVenv{Target: p.Target, Base: base, Old: root + ".old", SeesSystem: settings["include-system-site-packages"] == "true"}
	for n := 2; p.host.Occupied(a.Old); n++ {
		a.Old = fmt.Sprintf("%s.old-%d", root, n)
	}
	old := python.NewSite(p.host, python.Info{Path: []string{filepath.Join(root, "lib/python"+minor, "site-packages")}})
	for _, dist := range old.Dists() {
		switch source := old.SourceOf(dist); {
		case source.Editable:
			a.Requirements = append(a.Requirements, "--editable", source.Requirement)
		// An old pip may not run on the new Python, which brings its own.
		case python.Normalize(dist.Name) != "pip" && python.RequirementName(dist.Name) != "":
			a.Requirements = append(a.Requirements, cmp.Or(source.Requirement, dist.Name+"=="+dist.Version))
		}
	}
	entries, _ := p.host.ReadDir(root)
	for _, entry := range entries {
		if !slices.Contains(venvLayout, entry.Name()) {
			a.Carried = append(a.Carried, entry.Name())
		}
	}
	if keeper := p.Target.Keeper; !site.Has("ensurepip") && (keeper.Name != remedy.Uv || keeper.Program == "") {
		t := p.Target
		t.PythonVersion = site.Version
		return remedy.VenvSupport(t).Then(a.Remedy()).LeftToUser(), true
	}
	return a.Remedy(), true
}

// putBack is the script that undoes the making of a venv. It does nothing once the old venv has its name again.
const putBack = `[ -d "$2" ] || exit 0; if [ -e "$1" ]; then mv "$1" "$3" || exit; fi; mv "$2" "$1"`

// remakeStep makes a venv again. The old one comes back unless the program imports in the new one.
func (p *ProbedProgram) remakeStep(a remedy.RemakeVenv) plan.Step {
	account, root, failed := p.pipAccount(), a.Target.Root, a.Old+".failed"
	step := p.commandStep("Make the venv "+root+" again on "+a.Base, account, a.Args()...)
	build := step.Apply
	step.Irreversible, step.Removes = false, []string{root}
	step.Apply = func(ctx context.Context, tx *plan.Tx) error {
		if p.host.Occupied(a.Old) || p.host.Occupied(failed) {
			return fmt.Errorf("%s or %s is in the way: move it, and run this again", a.Old, failed)
		}
		undo := []string{"sh", "-c", putBack, "sh", root, a.Old, failed}
		if err := tx.OnUndo(check.TypedAs(p.host, account, undo...)...); err != nil {
			return err
		}
		err := build(ctx, tx)
		if err == nil {
			err = p.proveVenv(ctx, account, root)
		}
		if err == nil {
			tx.Notify("The old venv stays in " + a.Old + ". Remove it when you no longer need it.")
			return nil
		}
		cleanUp := p.commandStep("", account, undo, []string{"rm", "-rf", failed})
		return errors.Join(err, cleanUp.Apply(context.WithoutCancel(ctx), tx))
	}
	return step
}

// proveVenv imports the program in its new venv.
func (p *ProbedProgram) proveVenv(ctx context.Context, account host.User, root string) error {
	probe := python.Probe{Host: p.host, Launcher: python.Launcher{Python: filepath.Join(root, "bin/python")}, Patience: installCheckTimeout}
	var err error
	if path := p.invocation.probe.Launcher.Path; path != "" {
		probe.Launcher, err = python.Follow(ctx, p.host, path)
	}
	if err != nil {
		return fmt.Errorf("the new venv lacks the program: %w", err)
	}
	if as := check.CommandAs(account, host.Cmd{}); as.User != "" {
		probe.User, probe.Env = as.User, as.Env
	}
	outcome, err := probe.Run(ctx, probe.Launcher.Tasks()...)
	failed := slices.DeleteFunc(outcome.Failed(), func(r python.Result) bool { return r.Inner || r.Failure.Type == "SystemExit" })
	if len(failed) > 0 {
		return fmt.Errorf("%s does not import in the new venv: %s. Its release may be too old for that Python",
			failed[0].Module, failed[0].Failure)
	}
	return err
}
