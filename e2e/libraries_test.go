package e2e

import (
	"archive/zip"
	"bytes"
	"fmt"
	"testing"

	"github.com/saltup/saltup/internal/lab"
)

// putWheel offers pip, in /wheels, a project with one module.
func putWheel(t *testing.T, r *lab.Root, project, version, module, code string, requires ...string) {
	t.Helper()
	info := project + "-" + version + ".dist-info/"
	metadata := fmt.Sprintf("Metadata-Version: 2.1\nName: %s\nVersion: %s\n", project, version)
	for _, requirement := range requires {
		metadata += "Requires-Dist: " + requirement + "\n"
	}
	var packed bytes.Buffer
	wheel := zip.NewWriter(&packed)
	for name, content := range map[string]string{
		module + "/__init__.py": code, info + "METADATA": metadata, info + "RECORD": "",
		info + "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
	} {
		file, _ := wheel.Create(name) // Writing to memory cannot fail.
		_, _ = file.Write([]byte(content))
	}
	_ = wheel.Close()
	r.Write(t, "/wheels/"+project+"-"+version+"-py3-none-any.whl", packed.String())
}

func TestExtraLibrariesDoNoHarm(t *testing.T) {
	t.Parallel()
	for _, method := range []string{"onedir", "package"} {
		t.Run(method, func(t *testing.T) {
			t.Parallel()
			r := lab.Start(t, lab.Options{})
			r.Write(t, "/etc/pip.conf", "[global]\nno-index = true\nfind-links = /wheels\n")
			putWheel(t, r, "idna", "99", "idna", "NEW = True")
			putWheel(t, r, "demanding", "1", "demanding", "", "idna>=99")
			putWheel(t, r, "pyyaml", "99", "yaml", "raise ImportError('broken')")
			putWheel(t, r, "squatter", "1", "tornado", "raise ImportError('broken')")
			install(t, r, "--method", method, "--master", "127.0.0.1", "--no-start")
			files := func(dir string) string {
				return r.Sh(t, "find "+dir+" -name __pycache__ -prune -o -type f -exec cksum {} + -o -print | sort")
			}
			whole, bundle := files("/opt"), files(onedirSite)

			for _, c := range []struct {
				name, requirement string
				exit              int
				says              string
			}{
				{"a bundled library that is only named stays", "idna", 0, ""},
				{"a dependency does not replace a bundled library", "demanding", 1, "--pip 'idna"},
				{"a version that breaks Salt is undone", "pyyaml==99", 1, "does not import"},
				{"a library that hides one of Salt's is undone", "squatter", 1, "does not import"},
			} {
				t.Run(c.name, func(t *testing.T) {
					doc := saltup(t, r, c.exit, installArgs("--no-start", "--pip", c.requirement)...)
					doc.Want(t, c.exit, c.says)
					if files("/opt") != whole || len(doc.problems()) > 0 {
						t.Errorf("want the same files and no advice from %s", doc)
					}
				})
			}
			t.Run("a version that is asked for hides the bundled copy", func(t *testing.T) {
				install(t, r, "--no-start", "--pip", "demanding", "--pip", "idna>=99")
				r.Must(t, onedirTop+"/bin/python3", "-c", "import demanding, idna; idna.NEW")
				if files(onedirSite) != bundle {
					t.Error("the bundled libraries changed")
				}
			})
			if method != "onedir" {
				return
			}
			t.Run("a library that breaks the next Python is left out", func(t *testing.T) {
				r.Write(t, onedirTop+"/extras-3.10/squatter-1.dist-info/REQUESTED", "")
				f := install(t, r, lab.Older, "--no-start").find(t, "orphaned-site-packages", "squatter")
				if r.Must(t, "salt-call", "--local", "test.ping"); len(f.Commands) > 0 {
					t.Errorf("it is prescribed all the same: %q", f.Commands)
				}
			})
		})
	}
}
