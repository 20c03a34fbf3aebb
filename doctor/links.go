package doctor

import (
	"context"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/plan"
	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/text"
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

// ownerOfBreak names the package to reinstall for a link that leads nowhere. That is the owner of what is missing. Only
// if no package has that name was a link changed, and then it is the owner of the last link that has one.
func ownerOfBreak(ctx context.Context, f *facts, path string) (string, bool) {
	for _, name := range slices.Backward(linkChain(f.host, path)) {
		if owner, ok := f.owner(ctx, name); ok {
			return owner, true
		}
	}
	return "", false
}

// withLostDir makes a deleted onedir's directory again before its package is reinstalled. The package's removal script
// runs first and searches that directory. Salt's own goes on when it is absent, but dpkg gives up if a script does not.
func withLostDir(h *host.Host, link string, reinstall cure) cure {
	chain := linkChain(h, link)
	if dir := filepath.Dir(chain[len(chain)-1]); reinstall.repair.possible() && !h.Occupied(dir) && dir == salt.OnedirDir {
		reinstall.commands = slices.Insert(reinstall.commands, 0, text.Command("mkdir", "-p", dir))
		reinstall.repair.makeDirs = []string{dir}
	}
	return reinstall
}

var minorVersion = regexp.MustCompile(`^(?:\d+:)?([23]\.\d+)`)

// mendSystemPython is for an interpreter that is gone because a package's python3 leads nowhere. Reinstalling the package
// of the link, or of the program, cannot mend that: their scripts run python3 first, and leave dpkg half done.
func mendSystemPython(ctx context.Context, f *facts, interpreter string) (cure, bool) {
	chain := linkChain(f.host, interpreter)
	for _, link := range chain {
		owner, packaged := f.owner(ctx, link)
		if !packaged {
			continue
		}
		target := packagedTarget(ctx, f, link, owner)
		if target == "" || f.host.Readlink(link) == filepath.Base(target) || f.host.Readlink(link) == target {
			break
		}
		return relinkPackaged(link, filepath.Base(target), owner), true
	}
	if owner, ok := f.owner(ctx, chain[len(chain)-1]); ok {
		return f.reinstallPackage(ctx, owner), true
	}
	return cure{}, false
}

// packagedTarget returns the interpreter that a package's python3 is meant to lead to, or "" for another kind of file.
// The package of the link has the version of that Python. Where it does not, as on FreeBSD, only one may be installed.
func packagedTarget(ctx context.Context, f *facts, link, owner string) string {
	if strings.Contains(filepath.Base(link), ".") {
		return ""
	}
	dir := filepath.Dir(link)
	version, _ := f.packages.Installed(ctx, owner)
	candidates := f.host.Glob(host.QuoteGlob(link) + ".*[0-9]")
	if m := minorVersion.FindStringSubmatch(version); m != nil {
		candidates = []string{filepath.Join(dir, "python"+m[1])}
	}
	candidates = slices.DeleteFunc(candidates, func(path string) bool {
		_, packaged := f.owner(ctx, path)
		return !packaged
	})
	if len(candidates) != 1 {
		return ""
	}
	return candidates[0]
}

func relinkPackaged(link, target, owner string) cure {
	command := []string{"ln", "-sfn", target, link}
	return cure{
		advice:   fmt.Sprintf("%s belongs to the package %s, which links it to %s: put that link back.", link, owner, target),
		commands: []string{text.Command(command...)},
		repair: repair{steps: []plan.Step{{
			Title: "Link " + link + " to " + target, Commands: [][]string{command},
			// The link is the package's, so uninstalling Salt must not take it along.
			Apply: func(_ context.Context, tx *plan.Tx) error { return tx.UsersSymlink(target, link) },
		}}},
	}
}

// editStep changes files in one directory. In a directory that only root can change, edit does that through the journal.
// In any other the commands run as its owner, who could otherwise swap it for a link and have root write anywhere.
func editStep(h *host.Host, title, dir string, commands [][]string, edit func(*plan.Tx) error) plan.Step {
	step := plan.Step{Title: title, Commands: commands, Apply: func(_ context.Context, tx *plan.Tx) error { return edit(tx) }}
	control := h.ControlOf(dir)
	if len(control.Owners) == 0 {
		return step
	}
	account := accountFor(h, "", func() host.Control { return control })
	step.Details, step.Irreversible = []string{"As the user " + account.Name}, true
	step.Apply = func(ctx context.Context, tx *plan.Tx) error {
		for _, args := range commands {
			if _, err := tx.Run(ctx, commandAs(account, host.Cmd{Args: args})); err != nil {
				return err
			}
		}
		return nil
	}
	return step
}

// sedReplace returns a command that replaces what a pattern matches in a file, and keeps the file as FILE.orig.
func sedReplace(lines, pattern, replacement, file string) []string {
	replacement = strings.NewReplacer(`\`, `\\`, "|", `\|`, "&", `\&`).Replace(replacement)
	return []string{"sed", "-i.orig", lines + "s|" + pattern + "|" + replacement + "|", file}
}
