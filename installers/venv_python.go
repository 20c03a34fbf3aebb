package installers

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/remedy"
	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/saltpip"
	"github.com/saltup/saltup/internal/text"
)

// interpreter is a Python on which a venv could be built.
type interpreter struct {
	path, version string
	// hasEnsurepip is whether it can put pip in a venv. Debian ships that part in another package.
	hasEnsurepip bool
}

const describePython = `import sys
try:
    import ensurepip, venv
    seeds = "yes"
except ImportError:
    seeds = "no"
print("%d.%d %s" % (sys.version_info[0], sys.version_info[1], seeds))`

// pythonPackages returns the packages that give a family of distributions a `python3` that can make a venv.
func pythonPackages(family string) []string {
	switch family {
	case "debian":
		return []string{"python3", "python3-venv"}
	case "arch":
		return []string{"python"}
	}
	return []string{"python3"}
}

// addPython returns the Python for a venv, and adds the step that installs whatever the machine lacks to build one.
func addPython(ctx context.Context, s systemPackages, req Request, release *releaseChoice) (string, error) {
	var missing []string
	if req.GitRef != "" && s.h.LookPath("git") == "" {
		missing = append(missing, "git")
	}
	chosen, err := choosePython(ctx, s.machine, req.Python, release)
	switch {
	case err != nil:
		return "", err
	case chosen.path == "":
		chosen.path, missing = "python3", append(missing, pythonPackages(s.platform.Family)...)
	case !chosen.hasEnsurepip:
		target := remedy.Target{Owner: remedy.Distribution, Family: s.platform.Family, Python: chosen.path, PythonVersion: chosen.version}
		name := remedy.SplitOff(target, "ensurepip")
		if name == "" {
			return "", fmt.Errorf("%s cannot put pip in a venv, since it has no ensurepip: name another Python with Request.Python",
				chosen.path)
		}
		missing = append(missing, name)
	}
	if len(missing) > 0 && (s.packages == nil || req.NoDependencies) {
		return "", fmt.Errorf("a venv needs %s: install that, and run this again", text.List(missing, "and"))
	}
	s.addInstall(missing)
	return chosen.path, nil
}

// choosePython returns the Python that was asked for, or else the first of the system's that the
// release supports. It returns the zero interpreter for a machine that has no Python at all.
func choosePython(ctx context.Context, m *machine, asked string, release *releaseChoice) (interpreter, error) {
	if m.image {
		return interpreter{path: cmp.Or(asked, m.h.LookPath("python3")), hasEnsurepip: true}, nil
	}
	if asked != "" {
		chosen, runs := describeInterpreter(ctx, m.h, m.h.LookPath(asked))
		if !runs {
			return chosen, fmt.Errorf("%s is not a Python that runs here: install it, or leave out Request.Python", asked)
		}
		return chosen, nil
	}
	lastOfLine := salt.Version{Line: cmp.Or(release.want.Line, newestLine), Minor: 9999}
	version := cmp.Or(release.target, release.want.Exact, salt.LooseVersion(release.gitRef), lastOfLine)
	var unfit []string
	for _, path := range systemPythons(m.h) {
		if candidate, runs := describeInterpreter(ctx, m.h, path); runs && salt.SupportsPython(version, candidate.version) {
			return candidate, nil
		} else if runs && !slices.Contains(unfit, candidate.version) {
			unfit = append(unfit, candidate.version)
		}
	}
	if len(unfit) == 0 {
		return interpreter{}, nil
	}
	oldest, newest := salt.Pythons(version)
	return interpreter{}, fmt.Errorf("this machine has Python %s, and Salt %s needs one from %s to %s. "+
		"Install one, or choose another version or method. Request.Python overrides this check",
		text.List(unfit, "and"), release.name(), oldest, newest)
}

// newestLine stands for "latest" when a Python is chosen, which happens before the index has been asked.
const newestLine = 3008

var pythonName = regexp.MustCompile(`^python3(\.\d+)?$`)

// systemPythons returns the system's own python3, which its upgrades keep patched, and then the others,
// newest first. The one on PATH comes last, because a daemon should not depend on a Python in someone's home.
func systemPythons(h *host.Host) []string {
	paths := slices.DeleteFunc(slices.Concat(h.Glob("/usr/bin/python3*"), h.Glob("/usr/local/bin/python3*")), func(path string) bool {
		return !pythonName.MatchString(filepath.Base(path))
	})
	slices.SortStableFunc(paths, func(a, b string) int {
		a, b = filepath.Base(a), filepath.Base(b)
		if a == "python3" || b == "python3" {
			return cmp.Compare(len(a), len(b))
		}
		return cmp.Or(cmp.Compare(len(b), len(a)), strings.Compare(b, a))
	})
	return append(paths, h.LookPath("python3"))
}

func describeInterpreter(ctx context.Context, h *host.Host, path string) (_ interpreter, runs bool) {
	if path == "" {
		return interpreter{}, false
	}
	output, err := saltpip.Query(ctx, h, path, "-E", "-s", "-c", describePython)
	last := strings.Fields(strings.Join(text.Tail(output, 1), ""))
	if err != nil || len(last) != 2 {
		return interpreter{}, false
	}
	return interpreter{path: path, version: last[0], hasEnsurepip: last[1] == "yes"}, true
}
