package cause

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/saltup/saltup/finding"
)

// Describe returns the finding for a cause whose meaning does not depend on the machine. It returns false for the
// others, such as an absent module, which the caller must look into first.
//
// user names the code that failed, and python names its interpreter, as they should stand in a sentence. The finding
// has no commands, and its advice says only what holds for any owner of the files: the caller adds the remedy.
func (c Cause) Describe(user, python string) (finding.Finding, bool) {
	f := finding.Finding{Kind: finding.NativeLibrary, Severity: finding.Error}
	file := cmp.Or(c.Path, "A compiled file of "+user)
	switch c.Kind {
	case RemovedFromPython:
		f.Kind, f.Subject, f.Advice = finding.StdlibRemoved, c.Removal.Name, c.Disguise
		f.Summary = fmt.Sprintf("%s needs %s, which Python %s removed, and runs on %s", user, c.Removal.Name, c.Removal.In, python)
	case Python2Module:
		f.Kind, f.Subject = finding.StdlibRemoved, c.Module
		f.Summary = fmt.Sprintf("%s imports %s, which is a module of Python 2, and runs on %s", user, c.Module, python)
		f.Advice = "No package brings it back. Upgrade the code that imports it to a release for Python 3."
	case UnbuiltModule:
		f.Subject, f.Summary = c.Module, fmt.Sprintf("%s is missing from %s", c.Module, python)
		f.Advice = fmt.Sprintf("It is a part of Python itself, so pip cannot supply it. Either its file was deleted, or this Python "+
			"was built without %s: then install the development package of %[1]s and build Python again, "+
			"or use the distribution's Python.", c.Library)
	case AbsentLibrary:
		f.Subject = c.Library
		f.Summary = fmt.Sprintf("%s needs the shared library %s, which is not installed", cmp.Or(c.Path, user), c.Library)
	case OldCLibrary:
		f.Subject = "glibc"
		f.Summary = fmt.Sprintf("%s was built for a newer glibc or libstdc++ than this system has: it needs %s %s",
			user, c.Library, c.Version)
		f.Advice = "Install the build that was made for this release of the system, or upgrade the system. Never replace glibc by hand."
	case WrongLibrary:
		f.Subject, f.Summary = c.Library, fmt.Sprintf("The %s that was loaded lacks %s, which %s needs", c.Library, c.Symbol, user)
		if c.Symbol == "" {
			f.Summary = fmt.Sprintf("%s looks for OpenSSL's %s itself, and finds none that it can use", user, c.Library)
		}
		if strings.HasPrefix(c.Library, "libcrypto") || strings.HasPrefix(c.Library, "libssl") {
			f.Subject = "libcrypto"
		}
		f.Advice = "The code was written or built for another version of that library. Either LD_LIBRARY_PATH or a copy in " +
			"/usr/local/lib puts the wrong one first, or the code needs a release or a build that was made for this system."
	case UnloadableFile:
		f.Subject, f.Summary = cmp.Or(c.Path, user), file+" does not load"
		if c.Symbol != "" {
			f.Summary += ", for want of the symbol " + c.Symbol
		}
		f.Advice = "It is damaged, or was built for another Python or for other libraries than the ones here."
	case WrongCPU:
		f.Subject, f.Summary = cmp.Or(c.Path, user), file+" was built for another CPU architecture or operating system"
		f.Advice = "Install the build that was made for this machine."
	case ExecutionForbidden:
		f.Kind, f.Subject = finding.Permissions, "noexec"
		f.Summary = file + " may not be run, probably because its file system is mounted noexec"
		f.Advice = "Allow execution there, or install it elsewhere. A program that unpacks itself runs from the temporary " +
			"directory: set TMPDIR to one that allows execution, in its service too. SELinux and fapolicyd cause the same message."
	default:
		return finding.Finding{}, false
	}
	return f, true
}
