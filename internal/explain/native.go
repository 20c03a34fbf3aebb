package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/saltup/saltup/finding"
	"github.com/saltup/saltup/internal/cause"
	"github.com/saltup/saltup/internal/remedy"
)

// judgeLinker explains a message of the dynamic linker's.
func inferLinker(lc lineContext) *draft {
	c := cause.OfLinker(lc.line.text)
	if c.Kind == cause.AbsentLibrary {
		return sharedLibraryNotFound(lc, c)
	}
	// Each of these commands only looks, and shows what decides between the causes that the advice gives.
	look := map[cause.Kind][]string{
		cause.OldCLibrary: {"ldd", "--version"}, cause.WrongCPU: {"uname", "-m"}, cause.ExecutionForbidden: {"findmnt", "-O", "noexec"},
	}[c.Kind]
	if look == nil && c.Path != "" {
		look = []string{"ldd", c.Path}
	} else if look == nil {
		look = lc.doctorCommand()
	}
	return lc.describe(c, advise("", look))
}

// judgeSharedLibrary explains a program's own complaint that it cannot find a shared library.
func inferSharedLibrary(lc lineContext) *draft {
	return sharedLibraryNotFound(lc, cause.Cause{Kind: cause.AbsentLibrary, Library: lc.captures["library"]})
}

func sharedLibraryNotFound(lc lineContext, c cause.Cause) *draft {
	if root := locate(c.Path); root.mayBeVenv() && strings.HasPrefix(c.Library, "libpython") {
		summary := "The Python of the venv " + root.root + " needs " + c.Library + ", which is gone"
		return newDraft(finding.BrokenVenv, root.root, summary, rebuildVenv(root.root))
	}
	d := lc.describe(c, remedy.Native(lc.target(), c.Library))
	d.neverHarmless = lc.machine.has("failure")
	return d
}

// headers gives the packages of a C header on Debian and on RHEL.
var buildPackages = map[string][2]string{
	"python.h": {"python3-dev", "python3-devel"}, "ffi.h": {"libffi-dev", "libffi-devel"}, "opensslv.h": {"libssl-dev", "openssl-devel"},
	"git2.h": {"libgit2-dev", "libgit2-devel"}, "zmq.h": {"libzmq3-dev", "zeromq-devel"}, "yaml.h": {"libyaml-dev", "libyaml-devel"},
	"lber.h": {"libldap2-dev", "openldap-devel"}, "sasl.h": {"libsasl2-dev", "cyrus-sasl-devel"}, "libpq-fe.h": {"libpq-dev", "libpq-devel"},
	"pg_config": {"libpq-dev", "libpq-devel"}, "mysql_config": {"default-libmysqlclient-dev", "mariadb-connector-c-devel"},
	"gcc": {"gcc", "gcc"}, "cc": {"gcc", "gcc"}, "g++": {"g++", "gcc-c++"}, "swig": {"swig", "swig"},
	"pkg-config": {"pkg-config", "pkgconf-pkg-config"}, "patchelf": {"patchelf", "patchelf"}, "rust": {"cargo", "cargo"},
}

// judgeBuild explains a library that pip could not compile.
func inferBuild(lc lineContext) *draft {
	need, t := strings.TrimPrefix(lc.captures["need"], "x86_64-linux-gnu-"), lc.target()
	project := cmp.Or(lc.capture("built_project"), "a library")
	r := advise("pip found no wheel for this Python and compiled the source. Install " + need + " with its development package, or choose a release that has a wheel.")
	if names, ok := buildPackages[strings.ToLower(need)]; ok {
		r.Advice += fmt.Sprintf(" The package is %s on Debian and %s on RHEL.", names[0], names[1])
		// The distribution's headers of Python serve only the distribution's Python.
		ownHeaders := strings.EqualFold(need, "python.h") && (lc.machine.has("onedir") || t.Owner == remedy.Pip || t.Owner == remedy.Conda)
		if i := slices.Index([]string{"debian", "rhel"}, t.Family); i >= 0 && !ownHeaders {
			r.Commands = [][]string{t.InstallPackages(names[i])}
		}
	}
	return newDraft(finding.NativeLibrary, need, "pip cannot build "+project+" without "+need, r)
}
