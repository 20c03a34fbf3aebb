package pycheck

import (
	"context"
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

// linkChain returns a path and each name that its links lead to. The last one is no link, and may not exist.
func linkChain(h *host.Host, path string) []string {
	chain := []string{path}
	for target := h.Readlink(path); target != ""; target = h.Readlink(path) {
		if !filepath.IsAbs(target) {
			target = filepath.Join(filepath.Dir(path), target)
		}
		if path = target; slices.Contains(chain, path) {
			break
		}
		chain = append(chain, path)
	}
	return chain
}

// describeLinks writes each link of a chain as `ls -l` does.
func describeLinks(h *host.Host, chain []string) (lines []string) {
	for _, link := range chain {
		if target := h.Readlink(link); target != "" {
			lines = append(lines, link+" -> "+target)
		}
	}
	return lines
}

// packageToReinstallFor names the package that mends a link which leads nowhere. Usually that is the owner of the
// missing file. If no package owns that file, someone has changed a link. The package is then that of the last link in
// the chain that a package owns.
func packageToReinstallFor(ctx context.Context, prog *Program, path string) (string, bool) {
	for _, name := range slices.Backward(linkChain(prog.host, path)) {
		if owner, ok := prog.Machine.PackageOf(ctx, name); ok {
			return owner, true
		}
	}
	return "", false
}

// withLostDir makes a deleted onedir's directory again before its package is reinstalled. The package's removal script
// runs first and searches that directory, and dpkg gives up if the script fails.
func withLostDir(p *ProbedProgram, link string, reinstall remedy.Remedy) remedy.Remedy {
	chain := linkChain(p.host, link)
	if dir := filepath.Dir(chain[len(chain)-1]); reinstall.Automatic() && !p.host.Occupied(dir) && dir == p.program.Profile.Bundle.Dir {
		return remedy.Do("", remedy.MakeDir{Path: dir}).Then(reinstall)
	}
	return reinstall
}

var minorVersion = regexp.MustCompile(`^(?:\d+:)?([23]\.\d+)`)

// mendSystemPython returns the remedy for an interpreter that is gone because a package's python3 leads nowhere.
// Reinstalling the package of the link, or of the program, cannot mend that: their scripts run python3 first, and leave
// dpkg half done.
func mendSystemPython(ctx context.Context, p *ProbedProgram, interpreter string) (remedy.Remedy, bool) {
	chain := linkChain(p.host, interpreter)
	for _, link := range slices.Backward(chain) {
		target, owner := p.intendedTarget(ctx, link)
		if target != "" && p.host.Readlink(link) != filepath.Base(target) && p.host.Readlink(link) != target {
			return p.relinkPackaged(link, filepath.Base(target), owner), true
		}
	}
	if owner, ok := p.program.Machine.PackageOf(ctx, chain[len(chain)-1]); ok {
		return remedy.ReinstallPackage(p.Target, owner), true
	}
	return remedy.Remedy{}, false
}

// intendedTarget returns the interpreter that a link such as python3 is meant to lead to, and the package that says so.
// Both are empty unless the link is the system's or conda's.
func (p *ProbedProgram) intendedTarget(ctx context.Context, link string) (target, owner string) {
	if prefix := filepath.Dir(filepath.Dir(link)); python.IsCondaEnv(p.host, prefix) {
		pkg, _ := p.program.condaEnvOf(prefix).Owner(link)
		if target = filepath.Join(prefix, "bin/python"+versions.Minor(pkg.Version)); pkg.Name == "python" && target != link {
			return target, "python of conda's"
		}
	} else if owner, ok := p.program.Machine.PackageOf(ctx, link); ok {
		return packagedTarget(ctx, p.program, link, owner), owner
	}
	return "", ""
}

// packagedTarget returns the interpreter that a package's python3 is meant to lead to, or "" for another kind of file.
// The version of the link's package usually names that Python. Where it does not, as on FreeBSD, there is an answer
// only if a single Python is installed.
func packagedTarget(ctx context.Context, prog *Program, link, owner string) string {
	if strings.Contains(filepath.Base(link), ".") {
		return ""
	}
	dir := filepath.Dir(link)
	version, _ := prog.Machine.Packages.Installed(ctx, owner)
	candidates := prog.host.Glob(host.QuoteGlob(link) + ".*[0-9]")
	if m := minorVersion.FindStringSubmatch(version); m != nil {
		candidates = []string{filepath.Join(dir, "python"+m[1])}
	}
	candidates = slices.DeleteFunc(candidates, func(path string) bool {
		_, packaged := prog.Machine.PackageOf(ctx, path)
		return !packaged
	})
	if len(candidates) != 1 {
		return ""
	}
	return candidates[0]
}

func (p *ProbedProgram) relinkPackaged(link, target, owner string) remedy.Remedy {
	advice := fmt.Sprintf("%s belongs to the package %s, which links it to %s: put that link back.", link, owner, target)
	// The link is the package's, so saltup's uninstall must not remove it.
	return withStep(advice, check.EditStep(p.host, "Link "+link+" to "+target, filepath.Dir(link), [][]string{{"ln", "-sfn", target, link}},
		func(tx *plan.Tx) error { return tx.UsersSymlink(target, link) }))
}
