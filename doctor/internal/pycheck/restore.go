package pycheck

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/saltup/saltup/doctor/internal/check"
	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/plan"
	"github.com/saltup/saltup/internal/python"
	"github.com/saltup/saltup/internal/record"
	"github.com/saltup/saltup/internal/remedy"
)

// This file puts single files back where no installer may or can do it: in a conda environment, and in the site of a
// Python that is externally managed. It installs nothing new. A copy must have the digest that the record
// gives, if that gives one. So the record stays true, and it does not matter where the copy came from.

// restoration is the work of putting back the files of one package.
type restoration struct {
	name string
	// files are those that differ from their record. All of them lie under top.
	files []record.File
	top   string
	// dirs are laid out as top is, and may have sound copies.
	dirs []string
	// wheel is the requirement of the release whose wheel may have them, or "". Its files lie under site.
	// python is the interpreter whose pip fetches it.
	wheel, site, python string
}

// differing returns the files that do not have their recorded content, and the code for which no digest is on record.
func differing(h *host.Host, files []record.File) []record.File {
	return slices.DeleteFunc(files, func(file record.File) bool {
		return file.Matches(h, file.Path) || (!file.HasDigest() && !isCode(file.Path))
	})
}

// sources returns, for each file that has one, a copy with the recorded content. wheel is where the wheel is unpacked.
// lacking are the files of code that have none.
func (r restoration) sources(h *host.Host, wheel string) (copies map[string]string, lacking []string) {
	copies = map[string]string{}
	for _, file := range r.files {
		var places []string
		for _, dir := range r.dirs {
			// conda's cache has the modules of a package for any Python in site-packages, at its top.
			_, module, _ := strings.Cut(file.Path, "/site-packages/")
			places = append(places, filepath.Join(dir, strings.TrimPrefix(file.Path, r.top)), filepath.Join(dir, "site-packages", module))
		}
		if wheel != "" {
			places = append(places, filepath.Join(wheel, strings.TrimPrefix(file.Path, r.site)))
		}
		switch i := slices.IndexFunc(places, func(place string) bool { return file.Matches(h, place) }); {
		case i >= 0:
			copies[file.Path] = places[i]
		case !file.HasDigest() && wheel != "" && h.Exists(places[len(places)-1]):
			// Without a digest, the wheel of the same release is all that a reinstall would go by too.
			sound, _ := h.ReadFile(places[len(places)-1])
			if now, err := h.ReadFile(file.Path); err != nil || !bytes.Equal(now, sound) {
				copies[file.Path] = places[len(places)-1]
			}
		case isCode(file.Path) && !isAccessory(strings.TrimPrefix(file.Path, r.top)):
			lacking = append(lacking, file.Path)
		}
	}
	return copies, lacking
}

// restoreCondaPackage mends a package from conda's cache, or else with conda itself. On a machine that has neither, as
// in an image to which only the environment was copied, it tries the release's wheel.
func (p *ProbedProgram) restoreCondaPackage(env python.CondaEnv, pkg python.CondaPackage) remedy.Remedy {
	t := p.Target
	t.Owner, t.Root = remedy.Conda, env.Dir
	reinstall := remedy.ReinstallBuild(t, pkg)
	r := restoration{name: pkg.Name, top: env.Dir, python: filepath.Join(env.Dir, "bin/python")}
	r.files = differing(p.host, env.Contents(pkg))
	// Another environment beside this one often has the same build.
	for _, meta := range p.host.GlobIn(filepath.Dir(env.Dir), "*/conda-meta") {
		r.dirs = append(r.dirs, filepath.Dir(meta))
	}
	if filepath.IsAbs(pkg.Cache) {
		r.dirs = append([]string{pkg.Cache}, r.dirs...)
	}
	// Another account could swap a file of its own between the comparison and the copy.
	owner := check.OwnerOf(p.host, env.Dir)
	r.dirs = slices.DeleteFunc(r.dirs, func(dir string) bool {
		control := p.host.ControlOf(dir)
		return control.Shared || slices.ContainsFunc(control.Owners, func(uid int) bool { return uid != owner.UID })
	})
	advice := "It belongs to conda's package " + pkg.Name + ". "
	copies, lacking := r.sources(p.host, "")
	switch {
	case len(copies) > 0 && len(lacking) == 0:
		advice += "This machine has sound copies of its files, which --fix puts back."
	case t.CondaProgram != "":
		step := p.commandStep("Reinstall "+pkg.Name+" with "+t.CondaProgram, owner, slices.Insert(slices.Clone(reinstall), 2, "--yes"))
		step.Commands = [][]string{reinstall}
		return withStep(advice+"Reinstall that same build.", keepingFiles(step, pathsOf(r.files)))
	default:
		if r.wheel, r.site = wheelOf(env, pkg); r.wheel == "" || len(r.files) == 0 || !p.Site.Has("pip") {
			return remedy.Advise(advice+"Reinstall that same build with conda.", reinstall)
		}
		advice += "This machine has no conda, so --fix takes the files from the wheel of " + r.wheel + ", if they are the very same."
	}
	restore := withStep(advice+" With conda, the command does the same.", p.restoreStep(r))
	restore.Commands = [][]string{reinstall}
	return restore
}

// wheelOf returns the release that a conda package was built from, and the directory of its modules.
func wheelOf(env python.CondaEnv, pkg python.CondaPackage) (requirement, site string) {
	for _, file := range pkg.Files {
		if dir, ok := strings.CutSuffix(file, ".dist-info/METADATA"); ok && filepath.Base(filepath.Dir(dir)) == "site-packages" {
			return strings.Replace(filepath.Base(dir), "-", "==", 1), filepath.Join(env.Dir, filepath.Dir(dir))
		}
	}
	return "", ""
}

// restoreFromWheel mends a copy that pip put where PEP 668 now forbids it to install. It reports false for any other.
func (p *ProbedProgram) restoreFromWheel(c python.Copy) (remedy.Remedy, bool) {
	dist, ok := p.Site.DistOf(c.Module, c.Dir)
	place := p.Site.Place(c.Dir)
	if !ok || p.Site.Marker == "" || (place != python.User && place != python.Local) || !p.Site.FromIndex(dist) || !p.Site.Has("pip") {
		return remedy.Remedy{}, false
	}
	r := restoration{name: dist.Name, top: c.Dir, site: c.Dir, python: p.Python(), wheel: dist.Name + "==" + dist.Version}
	r.files = differing(p.host, p.Site.WholeRecord(dist).Files)
	if !slices.ContainsFunc(r.files, func(file record.File) bool { return isCode(file.Path) }) || p.program.Launcher.Path == "" {
		return remedy.Remedy{}, false
	}
	restore := remedy.Do("pip may not install here (PEP 668), so --fix puts back single files, from the wheel of "+r.wheel+".",
		stepAction{p.restoreStep(r), check.OwnerOf(p.host, r.top).UID != 0})
	restore.Commands = [][]string{{"sudo", "saltup", "doctor", "--program", p.program.Launcher.Path, "--fix"}}
	return restore, true
}

func pathsOf(files []record.File) (paths []string) {
	for _, file := range files {
		paths = append(paths, file.Path)
	}
	return paths
}

// restoreStep runs its commands as the owner of the files, who could otherwise have root write through a link.
func (p *ProbedProgram) restoreStep(r restoration) plan.Step {
	account := check.OwnerOf(p.host, r.top)
	step := p.commandStep("Put back the files of "+r.name, account)
	step.Details = append(step.Details, "Each file that it replaces is first copied into "+plan.BackupDir)
	step.Apply = func(ctx context.Context, tx *plan.Tx) error {
		var unpacked string
		if r.wheel != "" {
			scratch, err := python.Scratch(account.Name)
			if err != nil {
				return err
			}
			defer func() { _ = host.RemoveAll(scratch) }()
			// With a wheel, pip runs none of the project's code.
			unpacked = filepath.Join(scratch, "wheel")
			fetch := []string{r.python, "-m", "pip", "install", "--no-deps", "--no-compile", "--only-binary=:all:",
				"--target", unpacked, r.wheel}
			if _, err := tx.Run(ctx, p.installerCommand(account, fetch)); err != nil {
				return err
			}
		}
		copies, lacking := r.sources(p.host, unpacked)
		if len(lacking) > 0 {
			return fmt.Errorf("no copy of %s has the recorded content, so nothing was changed. Install %s again the way that it came",
				lacking[0], r.name)
		}
		return p.copyBack(ctx, tx, account, copies)
	}
	return step
}

// copyBack copies files to their places. install(1) makes a new file, so it leaves conda's hard link to the old one alone.
func (p *ProbedProgram) copyBack(ctx context.Context, tx *plan.Tx, account host.User, copies map[string]string) error {
	paths := slices.Sorted(maps.Keys(copies))
	if err := tx.KeepCopies(paths...); err != nil {
		return err
	}
	var commands [][]string
	made := map[string]bool{}
	for _, path := range paths {
		if dir := filepath.Dir(path); !p.host.Exists(dir) && !made[dir] {
			commands, made[dir] = append(commands, []string{"install", "-d", "-m", "755", dir}), true
		}
		mode := "644"
		if p.host.Executable(copies[path]) {
			mode = "755"
		}
		commands = append(commands, []string{"install", "-m", mode, copies[path], path})
	}
	return p.commandStep("", account, commands...).Apply(ctx, tx)
}
