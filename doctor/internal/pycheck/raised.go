package pycheck

import (
	"context"
	"slices"
	"strings"

	"github.com/saltup/saltup/doctor/internal/check"
	"github.com/saltup/saltup/finding"
	"github.com/saltup/saltup/internal/cause"
	"github.com/saltup/saltup/internal/python"
)

// ExplainRaised finds the cause of an exception that a real run of the program printed. The traceback only says where to
// look: the probe repeats the import that failed, so that a mistake in the command's arguments is never blamed on a
// library. It returns nothing for an exception that has nothing to do with the install.
func (prog *Program) ExplainRaised(ctx context.Context, raised *python.Failure) []check.Issue {
	if !prog.HasPython() || !prog.Probed(ctx).Started() {
		return nil
	}
	d := prog.Probed(ctx).NewDiagnosis()
	d.Try(ctx, d.beingImported(raised)...)
	for _, f := range raised.Chain() {
		if len(d.issues)+len(d.vague) == 0 {
			d.explainCall(ctx, f)
		}
	}
	known, _ := prog.CheckImports(ctx)
	return slices.DeleteFunc(d.Conclude(), func(issue check.Issue) bool {
		return slices.ContainsFunc(known, func(k check.Issue) bool { return k.Severity == finding.Error && k.Subject == issue.Subject })
	})
}

// beingImported returns the modules whose top level was running when an exception was raised. The program's own script
// and any __main__ are left out, since importing those would run the program.
func (d *ImportDiagnosis) beingImported(raised *python.Failure) []string {
	var modules []string
	for _, f := range raised.Chain() {
		for i, frame := range f.Frames {
			// The first frame of a traceback, and the one that runpy starts, is that of the program itself.
			started := i == 0 || strings.Contains(f.Frames[i-1].File, "runpy")
			module := d.site.ModuleAt(frame.File)
			if frame.In != "<module>" && frame.In != "" || started || module == "" || strings.HasSuffix(module, "__main__") {
				continue
			}
			if frame.File != d.probe.Launcher.Script && !slices.Contains(modules, module) {
				modules = append(modules, module)
			}
		}
	}
	return modules
}

// explainCall explains an exception that was raised in a function, such as by an import that waits until it is needed.
func (d *ImportDiagnosis) explainCall(ctx context.Context, f *python.Failure) {
	c := cause.Of(f.Exception(d.host, ""), cause.Context{Python: d.site.Version})
	r := python.Result{Module: c.Module, Failure: f, Task: python.Import(c.Module)}
	switch {
	case c.Module == "":
		if denied, ok := d.denied(r); ok {
			d.add(denied)
		} else {
			d.add(d.recognise(ctx, r, f)...)
		}
		return
	case !python.IsModuleName(c.Lacking()):
		return
	case c.Name != "":
		r.Task = python.ImportName(c.Module, c.Name)
	}
	if len(d.Run(ctx, d.again(r)...)) > 0 {
		d.Explain(ctx, []python.Result{r})
		// The traceback tells the user more than a guess that names no cause.
		d.vague = nil
	}
}
