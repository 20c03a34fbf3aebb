package explain

import (
	"cmp"
	"path"

	"github.com/saltup/saltup/finding"
	"github.com/saltup/saltup/internal/remedy"
)

// inferNoEnsurepip explains a venv that could not be given a pip.
func inferNoEnsurepip(lc lineContext) *draft {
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
	return newDraft(finding.BrokenVenv, "ensurepip",
		"The venv was left without pip, because ensurepip is missing from "+pythonName(t)+" or fails in it", r)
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
