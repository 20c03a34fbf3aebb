package pycheck

import (
	"context"
	"fmt"
	"strings"

	"github.com/saltup/saltup/doctor/internal/check"
	"github.com/saltup/saltup/finding"
	"github.com/saltup/saltup/internal/pkgmgr"
	"github.com/saltup/saltup/internal/remedy"
)

// A program that is not on PATH is usually a mistyped name. It is a finding only when dpkg's log shows that a package of
// that name was removed, as happens when apt resolves a conflict or removes what nothing depends on.

// findRemoval returns the removed package that is named like a program, or the zero value.
func (prog *Program) findRemoval(name string) pkgmgr.Removal {
	if m := prog.Machine.Packages; m == nil || m.Name() != "apt" {
		return pkgmgr.Removal{}
	}
	const shortest = 3
	var alike pkgmgr.Removal
	for _, removal := range pkgmgr.ReadDpkg(prog.host).Removals() {
		bare := strings.TrimPrefix(removal.Package, "python3-")
		if bare == name {
			return removal
		}
		if alike.Package == "" && min(len(bare), len(name)) >= shortest &&
			(strings.HasPrefix(bare, name) || strings.HasPrefix(name, bare)) {
			alike = removal
		}
	}
	return alike
}

func (prog *Program) removedProgram(ctx context.Context) check.Issue {
	p, name, removal := prog.Probed(ctx), prog.Request.Program, prog.removal
	f := finding.Finding{
		Kind: finding.NotInstalled, Severity: finding.Error, Subject: name,
		Summary: fmt.Sprintf("There is no program %s on PATH, and the package %s was removed on %s",
			name, removal.Package, removal.Date),
		Evidence: []string{"/var/log/dpkg.log has the removal."},
	}
	install, offered := remedy.FromRepository(p.Target, removal.Package)
	switch {
	case !offered:
		install = remedy.Advise("The repositories no longer have it.")
	case strings.TrimPrefix(removal.Package, "python3-") != name:
		f.Advice, install = "Only its name suggests that the program came from there. If it did, put it back.", install.LeftToUser()
	}
	return p.WithRemedy(f, install)
}
