package installers

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/saltup/saltup/detect"
	"github.com/saltup/saltup/internal/lists"
	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/saltpip"
)

// method is a way to install Salt: packageMethod, onedirMethod or venvMethod.
type method interface {
	layout() layout
	// launcher returns the path of one of Salt's programs.
	launcher(program string) string
	// programs returns the launchers that saltup links into salt.LinkDir.
	programs() []string
	// check refuses a machine on which the method cannot work, and warns of each part of the request that it ignores.
	check(d *draft, req Request) error
	// defaultReason completes a sentence that says why this method is the platform's default.
	defaultReason() string
	// addInstall adds the steps that put Salt and its configuration in place, and that check its imports.
	addInstall(ctx context.Context, in *installer) error
	// survivesUninstall reports whether a role's program stays when saltup removes what it has installed.
	survivesUninstall(role string) bool
}

// layout says where a method puts Salt.
type layout struct {
	// tree is the onedir or the venv that saltup builds. It is empty for packages.
	tree string
	// python is where pip can add libraries. A package may turn out not to have it.
	python saltpip.Environment
	// packaged is whether the package manager owns Salt's files, which then include its services.
	packaged bool
	// buildsImages is whether the method only places files, and so can install under Request.Root.
	buildsImages bool
}

// methodNamed returns the method of this name. found is the Salt that is there, and venvDir the place for a venv.
func methodNamed(name string, m *machine, found installation, venvDir string) method {
	switch name {
	case salt.Package:
		return packageMethod{machine: m, foundPackages: found.packages}
	case salt.Onedir:
		return onedirMethod{m}
	}
	return venvMethod{machine: m, dir: venvDir}
}

func (in *installer) chooseMethod() error {
	d, req := in.draft, in.req
	if req.ConfigOnly {
		d.Method = cmp.Or(in.found.method, req.Method, in.previous.Method, in.platform.Method)
		in.method = methodNamed(d.Method, in.machine, in.found, in.found.dir)
		return nil
	}
	d.Method = cmp.Or(req.Method, in.found.method, in.previous.Method, in.platform.Method)
	if len(in.receipt.NotesWith(leavingNote)) > 0 {
		// A change of method was cut short, and what is left of the old Salt does not decide.
		d.Method = cmp.Or(req.Method, in.previous.Method)
	}
	in.method = methodNamed(d.Method, in.machine, in.found, in.venvDir())
	reason := in.method.defaultReason()
	switch {
	case in.returnsTo != nil:
		reason = "as before"
	case req.Method != "":
		reason = "as asked"
	case in.found.exists():
		reason = "as Salt is installed now"
	case in.previous.Method != "":
		reason = "as before"
	}
	d.note("Method: %s, %s.", d.Method, reason)
	if in.image && !req.DryRun && !in.method.layout().buildsImages {
		return imageRefusal(d.Method)
	}
	if err := in.method.check(d, req); err != nil {
		return err
	}
	if in.found.method == d.Method && in.previous.Method == "" {
		d.note("%s. saltup adopts it.", in.found)
	}
	return in.findLeaving()
}

// venvDir returns the place of the venv, if the method is that.
func (in *installer) venvDir() string {
	dirs := lists.Without([]string{in.req.VenvDir, in.found.dir, in.previous.Dir, salt.VenvDir}, "")
	if in.req.VenvDir == "" {
		dirs = lists.Without(dirs, salt.OnedirDir)
	}
	return dirs[0]
}

// checkOfficialBuilds refuses a platform on which Salt's own builds do not run. Its onedirs, debs and rpms all hold the same build.
func checkOfficialBuilds(p detect.Platform, methodName string) error {
	switch {
	case p.OS == "freebsd":
		return errors.New("there is no onedir for FreeBSD, since Salt builds it for Linux only: use Request.Method package")
	case p.Libc != "glibc":
		return fmt.Errorf("the %s of Salt needs glibc, and this machine has %s: use Request.Method venv", methodName, p.Libc)
	case p.Arch != "amd64" && p.Arch != "arm64":
		return fmt.Errorf("the %s of Salt is built for amd64 and arm64, and this CPU is %s: use Request.Method venv", methodName, p.Arch)
	}
	return nil
}
