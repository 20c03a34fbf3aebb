package explain

import (
	"strings"

	"github.com/saltup/saltup/finding"
	"github.com/saltup/saltup/internal/cause"
	"github.com/saltup/saltup/internal/remedy"
)

// inferLinker explains a message of the dynamic linker's.
func inferLinker(lc lineContext) *proposal {
	c := cause.OfLinker(lc.line.text)
	if p := otherPythonsLibrary(lc, c); p != nil {
		return p
	}
	if c.Kind == cause.AbsentLibrary {
		return sharedLibraryNotFound(lc, c)
	}
	if c.Kind == cause.WrongLibrary && c.Symbol == "" {
		return newProposal(finding.NativeLibrary, "libcrypto", "Salt cannot find OpenSSL's libcrypto",
			advise("Salt looks for it with ctypes, which needs more than the library itself. On Alpine, install openssl-dev, which has "+
				"the link libcrypto.so. In a minimal container, install the openssl package, and binutils if that is not enough. "+
				"On macOS and illumos, upgrade Salt, which knows more places to look.", lc.doctorCommand()))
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

// inferSharedLibrary explains a program's own complaint that it cannot find a shared library.
func inferSharedLibrary(lc lineContext) *proposal {
	return sharedLibraryNotFound(lc, cause.Cause{Kind: cause.AbsentLibrary, Library: lc.captures["library"]})
}

func sharedLibraryNotFound(lc lineContext, c cause.Cause) *proposal {
	if root := locate(c.Path); root.mayBeVenv() && strings.HasPrefix(c.Library, "libpython") {
		summary := "The Python of the venv " + root.root + " needs " + c.Library + ", which is gone"
		return newProposal(finding.BrokenVenv, root.root, summary, rebuildVenv(root.root))
	}
	p := lc.describe(c, remedy.Native(lc.target(), c.Library))
	p.neverHarmless = lc.machine.has("failure")
	return p
}
