package pycheck

import (
	"context"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/saltup/saltup/internal/linker"
	"github.com/saltup/saltup/internal/pkgmgr"
	"github.com/saltup/saltup/internal/plan"
	"github.com/saltup/saltup/internal/python"
	"github.com/saltup/saltup/internal/record"
	"github.com/saltup/saltup/internal/remedy"
)

// This file chooses the records with which the program's files are compared: those of the system's packages, the RECORD
// of each other distribution, and saltup's own record of a tree that it made.

// debianPackages are the packages that a launcher and its interpreter depend on.
type debianPackages struct {
	// db is nil on a machine without dpkg.
	db    *pkgmgr.Dpkg
	names []string
	unmet []pkgmgr.Unmet
	scan  scan
}

// mayHoldCode reports whether a Debian package's name is that of Python code or of a shared library.
func mayHoldCode(name string) bool {
	return strings.HasPrefix(name, "python") || (strings.HasPrefix(name, "lib") && !strings.HasPrefix(name, "libjs-") &&
		!strings.Contains(name, "perl") && !strings.HasSuffix(name, "-dev") && name != "libc6")
}

// debian compares the packages behind a launcher with dpkg's records. It needs no probe, so it runs while the probe does.
func (prog *Program) debian(l python.Launcher) debianPackages {
	return prog.debianPackages.Get(l.Script+":"+l.Python, func() (found debianPackages) {
		if m := prog.Machine.Packages; m == nil || m.Name() != "apt" || prog.Request.ImportsOnly {
			return found
		}
		found.db = pkgmgr.ReadDpkg(prog.host)
		interpreter, _ := prog.host.Resolve(l.Python)
		if !python.Within(interpreter, "/usr/bin") {
			return found
		}
		name, family := filepath.Base(interpreter), filepath.Base(l.Script)
		roots := []string{name, name + "-minimal"}
		if python.Within(l.Script, "/usr") && !python.Within(l.Script, "/usr/local") {
			owner := found.db.Owner(l.Script, []string{family, "python3-" + family}, func(name string) bool {
				return !strings.HasPrefix(name, "lib")
			})
			roots, family = append(roots, owner), owner
		}
		// A program's code is often in a package such as NAME-common.
		found.names, found.unmet = found.db.Closure(roots, func(name string) bool {
			return mayHoldCode(name) || (family != "" && strings.HasPrefix(name, family+"-"))
		})
		found.scan = prog.scanFiles(false, found.contents(found.names)...)
		return found
	})
}

func (d debianPackages) contents(names []string) (sets []record.Set) {
	for _, name := range names {
		keep := isCode
		if strings.HasPrefix(name, "lib") {
			// Few of the standard library's hundreds of modules matter to one program, and a failed import names those.
			keep = linker.IsLibrary
		}
		sets = append(sets, d.db.Contents(name, keep))
	}
	return sets
}

// scanProgram compares the program and its libraries with their records. When thorough, it reads every file.
func (p *ProbedProgram) scanProgram(ctx context.Context, thorough bool) scan {
	prog, debian := p.program, p.program.debian(p.invocation.probe.Launcher)
	found := scan{}.with(debian.scan)
	if thorough {
		found = prog.scanFiles(true, debian.contents(debian.names)...)
	}
	if p.Target.Live.MadeBySaltup {
		found = found.with(prog.scanTree())
	}
	copies := p.librariesInUse()
	found = found.with(prog.scanFiles(thorough, p.systemRecords(ctx, slices.DeleteFunc(slices.Clone(copies), found.covers))...))
	scanned := p.declaredDists()
	for _, dist := range scanned {
		found = found.with(prog.scanFiles(thorough, p.distRecord(dist)))
	}
	for _, c := range slices.DeleteFunc(copies, found.covers) {
		if dist, ok := p.Site.DistOf(c.Module, c.Dir); ok && !slices.Contains(scanned, dist) {
			found, scanned = found.with(prog.scanFiles(thorough, p.distRecord(dist))), append(scanned, dist)
		}
	}
	if own, ok := p.Site.Find(p.Module); ok && !found.covers(own) && !prog.Request.ImportsOnly {
		found = found.with(prog.scanFiles(thorough, prog.recordFromBytecode(own.Path)))
	}
	return found
}

// librariesInUse returns the program's own module, and the libraries that it loaded, tried to load or declares. A
// onedir's build changes its libraries after pip has recorded them, so only the program itself counts there.
func (p *ProbedProgram) librariesInUse() (copies []python.Copy) {
	modules := []string{p.Module}
	if p.Target.Owner != remedy.Onedir && !p.program.Request.ImportsOnly {
		modules = slices.Concat(modules, slices.Sorted(maps.Keys(p.Outcome.Wanted)), slices.Sorted(maps.Keys(p.dependencies().direct)))
		for _, need := range p.Release.Needs {
			modules = append(modules, need.Module)
		}
	}
	for _, module := range modules {
		if slices.Contains(p.Site.Builtin, module) {
			continue
		}
		if all := p.Site.Copies(module); len(all) > 0 && p.Site.Place(all[0].Dir) != python.Stdlib && !slices.Contains(copies, all[0]) {
			copies = append(copies, all[0])
		}
	}
	return copies
}

// systemRecords returns the records of the system's packages that own some copies.
func (p *ProbedProgram) systemRecords(ctx context.Context, copies []python.Copy) []record.Set {
	if p.program.Request.ImportsOnly || p.Target.Owner == remedy.Onedir {
		return nil
	}
	debian := p.program.debian(p.invocation.probe.Launcher)
	var paths, names []string
	for _, c := range copies {
		if !python.Within(c.Dir, "/usr") || p.Site.Place(c.Dir) != python.System {
			continue
		}
		paths = append(paths, c.Path)
		if debian.db == nil {
			continue
		}
		owner := debian.db.Owner(c.Path, []string{remedy.ByModule(c.Module).Package(p.Target)},
			func(name string) bool { return !strings.HasPrefix(name, "lib") })
		if owner != "" && !slices.Contains(debian.names, owner) && !slices.Contains(names, owner) {
			names = append(names, owner)
		}
	}
	if debian.db != nil {
		return debian.contents(names)
	}
	return pkgmgr.ContentsOfOwners(ctx, p.program.Machine.Packages, paths...)
}

// declaredDists returns the distributions that the program needs, and whose RECORD can be trusted.
func (p *ProbedProgram) declaredDists() []python.Dist {
	if p.Target.Owner == remedy.Onedir || p.program.Request.ImportsOnly {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(p.dependencies().dists), p.isPackaged)
}

// isPackaged reports whether a distribution is the system's. Its packagers change its files after pip has recorded them.
func (p *ProbedProgram) isPackaged(dist python.Dist) bool {
	return p.Site.Place(dist.Dir) == python.System && (p.Target.Owner == remedy.Distribution || python.Within(dist.Dir, "/usr/lib"))
}

func (p *ProbedProgram) distRecord(dist python.Dist) record.Set {
	// An upgrade with pip's --target leaves the old metadata behind, and nothing shows which of the two is true.
	if slices.ContainsFunc(p.Site.Dists(), func(other python.Dist) bool {
		return other.Dir == dist.Dir && other.Version != dist.Version && strings.EqualFold(other.Name, dist.Name)
	}) {
		return record.Set{}
	}
	set := p.Site.WholeRecord(dist)
	if own, _ := p.Site.Find(p.Module); p.Target.Owner == remedy.Onedir {
		set.Files = slices.DeleteFunc(set.Files, func(file record.File) bool { return !python.Within(file.Path, own.Path) })
	}
	return set
}

// scanTree compares the code in the tree that saltup made with saltup's record of it.
func (prog *Program) scanTree() scan {
	return prog.treeScan.Get("", func() scan {
		var found scan
		if tree := prog.Profile.MadeBySaltup; tree != "" {
			for name, size := range plan.RecordedSizes(prog.host, tree) {
				if isCode(name) {
					found.compare(prog, record.Set{}, record.File{Path: filepath.Join(tree, name), Size: size}, false)
				}
			}
		}
		// This scan covers no copy, because pip's RECORD is the newer one for a library that pip has replaced since.
		return scan{changed: found.changed}
	})
}

// shouldBeAsRecorded is false where the tool that looks after a file has changed it, or left it out.
func (p *ProbedProgram) shouldBeAsRecorded(ctx context.Context, s suspect) bool {
	holder := p.Site.HolderByName(s.Path)
	if winner, ok := p.Site.Find(holder.Module); ok && slices.Index(p.Site.Path, winner.Dir) < slices.Index(p.Site.Path, holder.Dir) {
		return false // The program uses another copy.
	}
	if s.size == deleted && (isAccessory(strings.TrimPrefix(s.Path, holder.Path)) || p.host.Exists(s.Path+"c")) {
		return false
	}
	if s.pkg != "" {
		db := p.program.debian(p.invocation.probe.Launcher).db
		return db == nil || db.Installs(s.pkg, s.Path)
	}
	if file, ok := p.condaRecordOf(s.Path); ok {
		return file.Path != "" && !file.Matches(p.host, s.Path)
	}
	if p.Target.Live.MadeBySaltup {
		return p.shouldBeAsSaltupLeftIt(s, holder)
	}
	packagersCopy := p.Target.Owner == remedy.Onedir || p.isPackaged(python.Dist{Dir: holder.Dir})
	if s.size == deleted && packagersCopy {
		_, packaged := p.program.Machine.PackageOf(ctx, s.Path)
		return packaged
	}
	return true
}

// shouldBeAsSaltupLeftIt is false for a file that pip has replaced or deleted since saltup made its record.
func (p *ProbedProgram) shouldBeAsSaltupLeftIt(s suspect, holder python.Copy) bool {
	dist, _ := p.Site.DistOf(holder.Module, holder.Dir)
	files := p.Site.Record(dist)
	i := slices.IndexFunc(files, func(file record.File) bool { return file.Path == s.Path })
	if s.size != deleted {
		return i < 0 || files[i].Size != s.size || s.Size == s.size
	}
	// A library that is needed and gone fails to import.
	return holder.Module == p.Module && (i >= 0 || len(files) == 0)
}

// condaRecordOf returns conda's record of a file, which is empty if conda left the file out. It reports false if the
// file's library is not conda's. conda's packagers patch and prune a library after pip has written its RECORD.
func (p *ProbedProgram) condaRecordOf(path string) (record.File, bool) {
	env := p.program.condaEnvOf(path)
	owner, ok := env.Owner(path)
	if !ok {
		_, ok = env.Owner(p.Site.HolderByName(path).Path)
		return record.File{}, ok
	}
	for _, file := range env.Contents(owner) {
		if file.Path == path {
			return file, true
		}
	}
	return record.File{Path: path}, true
}

// condaEnvOf returns the conda environment that a path lies in. Its records take long to read, so they are read once.
func (prog *Program) condaEnvOf(path string) python.CondaEnv {
	dir := path
	for filepath.IsAbs(dir) && dir != "/" && !python.IsCondaEnv(prog.host, dir) {
		dir = filepath.Dir(dir)
	}
	return prog.condaEnvs.Get(dir, func() python.CondaEnv { return python.ReadCondaEnv(prog.host, dir) })
}

func isSource(path string) bool { return strings.HasSuffix(path, ".py") }

// isCode reports whether a file is a module or a shared library, and no part of a manual.
func isCode(path string) bool {
	return (isSource(path) || strings.HasSuffix(path, ".so") || linker.IsLibrary(path)) && !strings.Contains(path, "usr/share/doc/")
}

// isAccessory reports whether a path in a library is one of those that packagers and makers of images delete.
func isAccessory(path string) bool {
	return slices.ContainsFunc(strings.Split(filepath.Dir(path), "/"), func(dir string) bool {
		return slices.Contains([]string{"test", "tests", "doc", "docs", "example", "examples"}, dir)
	})
}
