package doctor

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/saltup/saltup/internal/python"
	"github.com/saltup/saltup/internal/remedy"
)

var (
	// What the dynamic loaders of glibc, FreeBSD and musl say of an absent library.
	absentLibrary = regexp.MustCompile(`([^\s:'"]+): cannot open shared object file|Shared object "([^"]+)" not found|Error loading shared library ([^\s:]+)`)
	unfitLibrary  = regexp.MustCompile(`(?i)undefined symbol|symbol not found|version .\w+_[\d.]+' not found|invalid ELF header|wrong ELF class|` +
		`\.so[\d.]*: file too short|failed to map segment|exec format error|unable to locate OpenSSL|does not define (module export|init) function`)
)

func isNative(f *python.Failure) bool {
	return f.Type == python.Crashed || absentLibrary.MatchString(f.Message) || unfitLibrary.MatchString(f.Message)
}

// soname returns the shared library that a message says is absent, or "".
func soname(message string) string {
	if m := absentLibrary.FindStringSubmatch(message); m != nil {
		return filepath.Base(cmp.Or(m[1:]...))
	}
	return ""
}

func (q *inquiry) native(ctx context.Context, r python.Result, failure *python.Failure) fault {
	blamed, found := q.site.Holder(failure.Path)
	if !found {
		blamed, found = q.culprit(r)
	}
	module := cmp.Or(blamed.Module, r.Module)
	f := Finding{Kind: NativeLibrary, Severity: Error, Subject: module, Evidence: r.Failure.Traceback(q.host)}
	if name := soname(failure.Message); name != "" {
		f.Subject, f.Summary = name, fmt.Sprintf("%s needs the shared library %s, which is not installed", module, name)
		if found && remedy.NativePackage(q.target, name) == "" {
			f.Advice = remedy.Native(q.target, name).Advice + " "
			return q.restore(ctx, blamed).onto(f)
		}
		return q.sharedLibrary(ctx, name).onto(f)
	}
	f.Summary = fmt.Sprintf("The compiled code of %s does not load: %s", module, failure)
	f.Advice = "It is damaged, or was built for another Python, C library or CPU. "
	switch {
	case failure.Type == python.Crashed:
		f.Summary = fmt.Sprintf("Importing %s crashes the interpreter: %s", r.Module, failure)
		f.Advice = "A compiled module is damaged, or was built for another Python or CPU. "
	case strings.Contains(failure.Message, "failed to map segment"):
		f.Advice = "Its file system is mounted noexec, or a security policy forbids running code from it. Allow that, or install it elsewhere."
		found = false
	case strings.Contains(failure.Message, "OpenSSL"):
		f.Advice = "Salt loads libcrypto itself, and does not find it. Install the system's OpenSSL."
		found = false
	}
	if !found {
		return fault{Finding: f}
	}
	return q.restore(ctx, blamed).onto(f)
}

func (e *exam) sharedLibrary(ctx context.Context, soname string) cure {
	advice := remedy.Native(e.target, soname).Advice
	if c, ok := e.fromRepository(ctx, remedy.NativePackage(e.target, soname)); ok {
		c.advice = advice
		return c
	}
	return cure{advice: advice}
}
