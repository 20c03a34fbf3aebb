package explain

import (
	"cmp"
	"path"
	"strings"

	"github.com/saltup/saltup/finding"
	"github.com/saltup/saltup/internal/remedy"
)

// inferNoEnsurepip explains a venv that could not be given a pip.
func inferNoEnsurepip(lc lineContext) *proposal {
	t := lc.target()
	if lc.machine.has("onedir") {
		t.Owner = remedy.Onedir
	}
	t.PythonVersion = cmp.Or(lc.capture("venv_version"), t.PythonVersion)
	r := remedy.VenvSupport(t)
	if t.Family != "debian" || t.Owner == remedy.Onedir {
		// virtualenv is one way around the fault, and the log does not show that it is missing.
		r.Commands = nil
	}
	if t.Family == "" && t.Owner != remedy.Onedir {
		r.Advice = "On Debian and Ubuntu, install python3-venv. Otherwise: " + r.Advice
	}
	return newProposal(finding.BrokenVenv, "ensurepip",
		"The venv was left without pip, because ensurepip is missing from "+pythonName(t)+" or fails in it", r)
}

// venvLostProgram is for a launcher whose Python starts, and does not find the program. That does not show that the
// venv has to be made again, so nothing is moved.
func venvLostProgram(lc lineContext, root string) remedy.Remedy {
	if strings.Contains(root, "/pipx/venvs/") {
		// pipx made this directory, and its own reinstall mends either cause.
		return rebuildVenv(root)
	}
	return advise("Likely causes, in order: the Python that the venv links to was upgraded, and its packages are left in the old "+
		"version's directory, so make the venv again; the program was uninstalled, and its launcher stayed. "+
		"On that machine, the doctor shows which.", lc.doctorCommand())
}

// rebuildVenv says how to replace a venv. Its directory is moved only when the name says that it is a venv and nothing
// else, because people also run `python3 -m venv .` in a project or a home.
func rebuildVenv(root string) remedy.Remedy {
	if namedAsVenv(root) {
		return remedy.RebuildVenv(root)
	}
	r := remedy.RebuildVenv("")
	r.Advice += " The log does not prove that " + root + " is a venv, nor show what else it holds. A venv has a pyvenv.cfg, " +
		"which names the Python that made it."
	r.Commands = [][]string{{"cat", "--", path.Join(root, "pyvenv.cfg")}}
	return r
}
