package installers

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/saltup/saltup/internal/remedy"
	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/text"
)

// interpreter is a Python that could carry a venv.
type interpreter struct {
	path, version string
	// seeds is whether it can put pip in a venv. Debian packages that apart.
	seeds bool
}

const describePython = `import sys
try:
    import ensurepip, venv
    seeds = "yes"
except ImportError:
    seeds = "no"
print("%d.%d %s" % (sys.version_info[0], sys.version_info[1], seeds))`

// pythonPackages names, by family, the package that gives a `python3`.
var pythonPackages = map[string][]string{"debian": {"python3", "python3-venv"}, "arch": {"python"}}

// addPython chooses the Python for a venv, and adds the steps that supply what
// the distribution has not installed.
func (j *job) addPython(ctx context.Context) (string, error) {
	var missing []string
	if j.req.GitRef != "" && j.h.LookPath("git") == "" {
		missing = append(missing, "git")
	}
	chosen, err := j.choosePython(ctx)
	switch {
	case err != nil:
		return "", err
	case chosen.path == "":
		chosen.path = "python3"
		names := pythonPackages[j.platform.Family]
		if names == nil {
			names = []string{"python3"}
		}
		missing = append(missing, names...)
	case !chosen.seeds:
		target := remedy.Target{Owner: remedy.Distribution, Family: j.platform.Family, Python: chosen.path, PythonVersion: chosen.version}
		name := remedy.SplitOff(target, "ensurepip")
		if name == "" {
			return "", fmt.Errorf("%s cannot put pip in a venv, since it has no ensurepip: name another Python with --python", chosen.path)
		}
		missing = append(missing, name)
	}
	if len(missing) > 0 && (j.packages == nil || j.req.NoDependencies) {
		return "", fmt.Errorf("a venv needs %s: install that, and run this again", text.List(missing, "and"))
	}
	j.addDependencies(missing)
	return chosen.path, nil
}

// choosePython prefers the system's own python3, which its upgrades keep
// patched, and then the newest. It returns none where the machine has none.
func (j *job) choosePython(ctx context.Context) (interpreter, error) {
	if j.isImage() {
		return interpreter{path: cmp.Or(j.req.Python, j.h.LookPath("python3")), seeds: true}, nil
	}
	if j.req.Python != "" {
		python, ok := j.describe(ctx, j.h.LookPath(j.req.Python))
		if !ok {
			return python, fmt.Errorf("%s is not a Python that runs here: install it, or leave out --python", j.req.Python)
		}
		return python, nil
	}
	release := cmp.Or(j.target, j.want.exact, salt.LooseVersion(j.req.GitRef), salt.Version{Line: cmp.Or(j.want.line, newestLine), Minor: 9999})
	var unfit []string
	for _, path := range j.pythons() {
		if python, ok := j.describe(ctx, path); ok && salt.SupportsPython(release, python.version) {
			return python, nil
		} else if ok && !slices.Contains(unfit, python.version) {
			unfit = append(unfit, python.version)
		}
	}
	if len(unfit) == 0 {
		return interpreter{}, nil
	}
	oldest, newest := salt.Pythons(release)
	return interpreter{}, fmt.Errorf("this machine has Python %s, and Salt %s needs one from %s to %s. Install one, or choose another version or method. --python overrides this check",
		text.List(unfit, "and"), j.targetName(), oldest, newest)
}

// newestLine stands for "latest" when choosing a Python, before the index has been asked.
const newestLine = 3008

var pythonName = regexp.MustCompile(`^python3(\.\d+)?$`)

// pythons looks only where the system keeps programs: a daemon must not depend
// on a Python in someone's home or in another venv. PATH serves when there is none.
func (j *job) pythons() []string {
	var paths []string
	for _, dir := range []string{"/usr/bin", "/usr/local/bin"} {
		paths = append(paths, slices.DeleteFunc(j.glob(dir, "python3*"), func(path string) bool { return !pythonName.MatchString(filepath.Base(path)) })...)
	}
	slices.SortStableFunc(paths, func(a, b string) int {
		a, b = filepath.Base(a), filepath.Base(b)
		if a == "python3" || b == "python3" {
			return cmp.Compare(len(a), len(b))
		}
		return cmp.Or(cmp.Compare(len(b), len(a)), strings.Compare(b, a))
	})
	return append(paths, j.h.LookPath("python3"))
}

func (j *job) describe(ctx context.Context, path string) (interpreter, bool) {
	if path == "" {
		return interpreter{}, false
	}
	output, err := j.query(ctx, path, "-E", "-s", "-c", describePython)
	last := strings.Fields(strings.Join(text.Tail(output, 1), ""))
	if err != nil || len(last) != 2 {
		return interpreter{}, false
	}
	return interpreter{path: path, version: last[0], seeds: last[1] == "yes"}, true
}
