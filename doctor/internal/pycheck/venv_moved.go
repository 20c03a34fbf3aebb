package pycheck

import (
	"bytes"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/saltup/saltup/doctor/internal/check"
	"github.com/saltup/saltup/finding"
	"github.com/saltup/saltup/internal/plan"
	"github.com/saltup/saltup/internal/python"
	"github.com/saltup/saltup/internal/remedy"
)

// A venv has its own path written into its launchers, so moving it breaks them, and every link to them.

// movedVenv recognises a launcher that lies in a venv, and names the Python of the place where that venv was.
func (p *ProbedProgram) movedVenv(f finding.Finding) (check.Issue, bool) {
	script := p.invocation.probe.Launcher.Script
	bin, old := filepath.Dir(script), filepath.Dir(filepath.Dir(p.Python()))
	root, _ := python.VenvOf(p.host, script)
	system := slices.Contains([]string{"/", "/usr", "/usr/local"}, old)
	if root == "" || system || p.host.Exists(old+"/bin") || filepath.Dir(p.Python()) != old+"/bin" ||
		!p.host.Occupied(filepath.Join(bin, filepath.Base(p.Python()))) {
		return check.Issue{}, false
	}
	f.Kind, f.Subject = finding.BrokenVenv, root
	f.Summary = fmt.Sprintf("The venv %s was moved from %s, and its launchers still name %s", root, old, p.Python())

	// The old path is replaced only where it ends, or goes on into bin.
	whole := regexp.QuoteMeta(old) + `(/bin|["']|$)`
	mention, mended := regexp.MustCompile("(?m)"+whole), map[string][]byte{}
	var files []string
	for _, file := range p.host.GlobIn(bin, "*") {
		data, _ := p.host.ReadFile(file)
		if p.host.Readlink(file) == "" && mention.Match(data) && !bytes.Contains(data, []byte{0}) && !strings.HasSuffix(file, ".orig") {
			files, mended[file] = append(files, file), mention.ReplaceAll(data, []byte(strings.ReplaceAll(root, "$", "$$")+"${1}"))
		}
	}
	// A launcher's first line cannot hold a path with a space in it.
	if len(files) == 0 || strings.ContainsAny(root+old, " \t\n#&\\") {
		return p.WithRemedy(f, remedy.Advise("Move it back, or make it again.")), true
	}
	command := append([]string{"sed", "-E", "-i.orig", "s#" + whole + "#" + root + `\1#g`}, files...)
	step := check.EditStep(p.host, "Write the new place into the launchers of "+root, bin, [][]string{command}, func(tx *plan.Tx) error {
		for _, file := range files {
			info, err := p.host.Stat(file)
			if err == nil {
				err = tx.WriteUsersFile(file, mended[file], info.Mode().Perm())
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	return p.WithRemedy(f, withStep("Write its new place into them.", step)), true
}

// lostVenv returns the remedy for a link to a launcher whose whole venv is gone. A venv beside that place may be the same
// one under another name: its launcher then still names the old place.
func (p *ProbedProgram) lostVenv(launcher string) (remedy.Remedy, bool) {
	root := filepath.Dir(filepath.Dir(launcher))
	if p.host.Occupied(root) {
		return remedy.ReinstallApplication(root)
	}
	for _, config := range p.host.GlobIn(filepath.Dir(root), "*/pyvenv.cfg") {
		moved := filepath.Dir(config)
		if strings.Contains(p.host.ReadText(filepath.Join(moved, "bin", filepath.Base(launcher))), root+"/bin/python") {
			step := p.commandStep("Move "+moved+" back to "+root, check.OwnerOf(p.host, filepath.Dir(root)), []string{"mv", moved, root})
			return withStep("Its venv is now "+moved+", and works only in its old place: move it back.", step), true
		}
	}
	return remedy.ReinstallApplication(root)
}
