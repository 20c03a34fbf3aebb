package pycheck

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/saltup/saltup/doctor/internal/check"
	"github.com/saltup/saltup/finding"
	"github.com/saltup/saltup/internal/cause"
	"github.com/saltup/saltup/internal/python"
	"github.com/saltup/saltup/internal/remedy"
)

// linkerIssue completes the finding for compiled code that does not load. It restores the package that holds the code
// only where that can help: a library that the whole system lacks, or has in another version, is not that package's
// fault.
func (d *ImportDiagnosis) linkerIssue(r python.Result, c cause.Cause, f finding.Finding) check.Issue {
	blamed, found := d.site.Holder(cmp.Or(c.Path, r.Failure.Path))
	if !found {
		blamed, found = d.culprit(r)
	}
	switch {
	case c.Kind == cause.AbsentLibrary && (!found || remedy.NativePackage(d.probed.Target, c.Library) != ""):
		return d.probed.WithRemedy(f, remedy.Native(d.probed.Target, c.Library))
	case c.Kind == cause.AbsentLibrary:
		f.Advice = remedy.Native(d.probed.Target, c.Library).Advice
		return d.probed.WithRemedy(f, d.reinstallCopy(blamed))
	case found && (c.Kind == cause.UnloadableFile || c.Kind == cause.WrongCPU):
		f.Subject = blamed.Module
		return d.probed.WithRemedy(f, d.reinstallCopy(blamed))
	}
	return check.Issue{Finding: f}
}

// crash blames the package whose import killed the interpreter.
func (d *ImportDiagnosis) crash(r python.Result, failure *python.Failure) check.Issue {
	blamed, found := d.culprit(r)
	f := finding.Finding{
		Kind: finding.NativeLibrary, Severity: finding.Error, Subject: cmp.Or(blamed.Module, r.Module),
		Evidence: r.Failure.Traceback(d.host),
		Summary:  fmt.Sprintf("Importing %s crashes the interpreter: %s", r.Module, failure),
		Advice:   "A compiled module is damaged, or was built for another Python or CPU.",
	}
	if !found {
		return check.Issue{Finding: f}
	}
	return d.probed.WithRemedy(f, d.reinstallCopy(blamed))
}

// unbuiltModule completes the finding for a compiled part of Python that is not there. When a package lists its
// file, the file was deleted, and that package can put it back.
func (d *ImportDiagnosis) unbuiltModule(ctx context.Context, c cause.Cause, f finding.Finding) check.Issue {
	for _, dir := range d.site.Path {
		siblings := d.host.GlobIn(dir, "*.so")
		if filepath.Base(dir) != "lib-dynload" || len(siblings) == 0 {
			continue
		}
		// All compiled modules of one Python share a suffix, such as cpython-311-x86_64-linux-gnu.so.
		_, suffix, _ := strings.Cut(filepath.Base(siblings[0]), ".")
		if owner, ok := d.program.Machine.PackageOf(ctx, filepath.Join(dir, c.Module+"."+suffix)); ok {
			f.Advice = "It is a part of Python itself, and its file was deleted."
			return d.probed.WithRemedy(f, remedy.ReinstallPackage(d.probed.Target, owner))
		}
	}
	return check.Issue{Finding: f}
}
