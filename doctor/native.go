package doctor

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/saltup/saltup/internal/cause"
	"github.com/saltup/saltup/internal/python"
	"github.com/saltup/saltup/internal/remedy"
)

// linkerFault completes the finding for compiled code that does not load. It restores the package that holds the code
// only where that can help: a library that the whole system lacks, or has in another version, is not the package's fault.
func (q *inquiry) linkerFault(ctx context.Context, r python.Result, c cause.Cause, f Finding) fault {
	blamed, found := q.site.Holder(cmp.Or(c.Path, r.Failure.Path))
	if !found {
		blamed, found = q.culprit(r)
	}
	switch {
	case c.Kind == cause.AbsentLibrary && (!found || remedy.NativePackage(q.target, c.Library) != ""):
		return q.sharedLibrary(ctx, c.Library).onto(f)
	case c.Kind == cause.AbsentLibrary:
		f.Advice = remedy.Native(q.target, c.Library).Advice
		return q.restore(ctx, blamed).onto(f)
	case found && (c.Kind == cause.UnloadableFile || c.Kind == cause.WrongCPU):
		f.Subject = blamed.Module
		return q.restore(ctx, blamed).onto(f)
	}
	return fault{Finding: f}
}

// crash blames the package whose import killed the interpreter.
func (q *inquiry) crash(ctx context.Context, r python.Result, failure *python.Failure) fault {
	blamed, found := q.culprit(r)
	f := Finding{
		Kind: NativeLibrary, Severity: Error, Subject: cmp.Or(blamed.Module, r.Module), Evidence: r.Failure.Traceback(q.host),
		Summary: fmt.Sprintf("Importing %s crashes the interpreter: %s", r.Module, failure),
		Advice:  "A compiled module is damaged, or was built for another Python or CPU.",
	}
	if !found {
		return fault{Finding: f}
	}
	return q.restore(ctx, blamed).onto(f)
}

// unbuiltModule completes the finding for a compiled part of Python that is not there. When a package lists its
// file, the file was deleted, and that package can put it back.
func (q *inquiry) unbuiltModule(ctx context.Context, c cause.Cause, f Finding) fault {
	for _, dir := range q.site.Path {
		siblings := q.host.Glob(filepath.Join(dir, "*.so"))
		if filepath.Base(dir) != "lib-dynload" || len(siblings) == 0 {
			continue
		}
		// All compiled modules of one Python share a suffix, such as cpython-311-x86_64-linux-gnu.so.
		_, suffix, _ := strings.Cut(filepath.Base(siblings[0]), ".")
		if owner, ok := q.owner(ctx, filepath.Join(dir, c.Module+"."+suffix)); ok {
			f.Advice = "It is a part of Python itself, and its file was deleted."
			return q.reinstallPackage(ctx, owner).onto(f)
		}
	}
	return fault{Finding: f}
}

func (e *exam) sharedLibrary(ctx context.Context, soname string) cure {
	advice := remedy.Native(e.target, soname).Advice
	if c, ok := e.fromRepository(ctx, remedy.NativePackage(e.target, soname)); ok {
		c.advice = advice
		return c
	}
	return cure{advice: advice}
}
