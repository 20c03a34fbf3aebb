package explain

import (
	"cmp"
	"strings"

	"github.com/saltup/saltup/doctor"
	"github.com/saltup/saltup/internal/remedy"
)

// judgeSharedLibrary explains a shared library that the loader cannot find.
func judgeSharedLibrary(s scene) *verdict {
	soname := s.found["library"]
	if !strings.Contains(soname, ".so") && !strings.Contains(soname, ".dylib") {
		return nil
	}
	if root := locate(s.found["path"]); root.zone == venv && strings.HasPrefix(soname, "libpython") {
		return fault(doctor.BrokenVenv, root.root, "The Python of the venv "+root.root+" needs "+soname+", which is gone", remedy.RebuildVenv(root.root))
	}
	user := cmp.Or(s.found["path"], s.trace.blame().pkg, s.who())
	v := fault(doctor.NativeLibrary, soname, user+" needs the shared library "+soname+", which the system does not have", remedy.Native(s.target(), soname))
	v.grave = s.has("failure")
	return v
}
