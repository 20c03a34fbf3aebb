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

// judgeNotFound explains a Salt program that the shell or the init system cannot find.
func judgeNotFound(s scene) *verdict {
	program := s.found["program"]
	if program == "salt-pip" {
		return fault(doctor.PipUnusable, program, "There is no salt-pip: it comes only with a onedir, from 3006 on",
			advise("In a onedir it is /opt/saltstack/salt/salt-pip, which may not be on PATH. Any other Salt takes its libraries from the distribution or from its venv's own pip.", s.doctorCommand()))
	}
	role := cmp.Or(map[string]string{"salt": "master", "salt-key": "master", "salt-run": "master", "salt-cp": "master", "salt-call": "minion", "salt-proxy": "minion"}[program],
		strings.TrimPrefix(program, "salt-"))
	return fault(doctor.NotInstalled, program, program+" is not installed, or is not on PATH",
		advise("In order: Salt's "+role+" is not installed, or an install failed earlier; it is in /usr/local/bin, /opt/saltstack/salt or a venv, which sudo and cron leave off PATH. `saltup doctor` on that machine finds every copy.",
			[]string{"saltup", "install", "--role", role}))
}
