package installers

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/saltup/saltup/internal/pkgmgr"
	"github.com/saltup/saltup/internal/repo"
	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/text"
)

func (j *job) chooseMethod() error {
	j.Method = cmp.Or(j.req.Method, j.found.method, j.previous.Method, j.platform.Method)
	reason := defaultReason(j.platform.Family, j.Method)
	switch {
	case j.req.ConfigOnly:
		j.Method, j.dir = cmp.Or(j.found.method, j.Method), j.found.dir
		return nil
	case j.req.Method != "":
		reason = "as asked"
	case j.found.method != "":
		reason = "as Salt is installed now"
	case j.previous.Method != "":
		reason = "as before"
	}
	j.note("Method: %s, %s.", j.Method, reason)
	if j.isImage() && !j.req.DryRun && j.Method != salt.Onedir {
		return rootRefusal(j.req.Root, j.Method)
	}
	if err := j.checkPlatform(); err != nil {
		return err
	}
	switch j.Method {
	case salt.Onedir:
		j.dir = salt.OnedirDir
	case salt.Venv:
		j.dir = cmp.Or(j.req.VenvDir, j.found.dir, j.previous.Dir, salt.VenvDir)
	}
	if j.found.method != "" && j.previous.Method == "" {
		j.note("%s. saltup adopts it.", j.found)
	}
	return j.checkRivals()
}

// checkRivals refuses a method while another one's Salt is there, or the links
// and services of a tree that has been deleted.
func (j *job) checkRivals() error {
	switch {
	case j.found.method != "" && (j.found.method != j.Method || (j.Method == salt.Venv && j.found.dir != j.dir)):
		return fmt.Errorf("%s, and a second Salt by the %s method would fight it. Leave out --method to keep it. To change, remove it first with %s, which keeps its keys and configuration",
			j.found, j.Method, j.removalAdvice())
	case j.found.method == "" && j.previous.Dir != "" && j.previous.Method != j.Method:
		return fmt.Errorf("the %s in %s is gone, but its links and services would hide a Salt by the %s method. Leave out --method to bring it back. To change, run `saltup uninstall` first, which keeps the keys and configuration",
			j.previous.Method, j.previous.Dir, j.Method)
	}
	return nil
}

// warnOfIdleOptions names what was asked for and means nothing to the method.
func (j *job) warnOfIdleOptions() {
	mirror := text.WithoutCredentials(j.req.Repo)
	switch {
	case j.req.ConfigOnly:
	case j.Method == salt.Venv && mirror != "" && j.req.IndexURL == "" && j.req.GitRef == "":
		j.warn("The mirror %s has no effect here: a venv takes Salt from pip's index, which --index-url names.", mirror)
	case j.Method == salt.Package && mirror != "" && !j.usesSaltRepository():
		j.warn("The mirror %s has no effect here: %s installs Salt from the repositories that this machine has.", mirror, j.packages.Name())
	case j.Method == salt.Onedir && j.req.KeyFingerprint != "" && j.req.KeyFingerprint != repo.DefaultFingerprint:
		j.warn("--key-fingerprint has no effect here: a onedir is not signed. --sha256 holds it to a digest.")
	}
}

func defaultReason(family, method string) string {
	switch {
	case method == salt.Venv:
		return "since Salt builds nothing for this CPU or C library"
	case family == "arch":
		return "since Arch's repositories no longer carry Salt"
	case method == salt.Onedir:
		return "since Salt has no packages for this distribution"
	case family == "freebsd":
		return "from FreeBSD's own repository"
	}
	return "since Salt publishes packages for this family"
}

// checkPlatform refuses a method for which Salt builds nothing that runs here.
func (j *job) checkPlatform() error {
	p := j.platform
	builds := j.Method == salt.Onedir || (j.Method == salt.Package && j.usesSaltRepository())
	switch {
	case j.Method == salt.Package && j.packages == nil:
		return fmt.Errorf("saltup cannot drive this machine's package manager (%s): use --method %s", p.PackageManager, p.Method)
	case !builds:
		return nil
	case p.OS == "freebsd":
		return errors.New("there is no onedir for FreeBSD, since Salt builds it for Linux only: use --method package")
	case p.Libc != "glibc":
		return fmt.Errorf("the %s of Salt needs glibc, and this machine has %s: use --method venv", j.Method, p.Libc)
	case p.Arch != "amd64" && p.Arch != "arm64":
		return fmt.Errorf("the %s of Salt is built for amd64 and arm64, and this CPU is %s: use --method venv", j.Method, p.Arch)
	}
	return nil
}

// removalAdvice names the commands that remove the Salt that was found.
func (j *job) removalAdvice() string {
	foreign := slices.DeleteFunc(slices.Clone(j.found.packages), func(name string) bool { return slices.Contains(j.receipt.Packages, name) })
	switch {
	case len(foreign) > 0:
		return "`" + text.Command(j.packages.Command(pkgmgr.Remove, j.found.packages...)...) + "`"
	case j.previous.Method == "":
		return "`" + text.Command("saltup", "install", cmp.Or(j.found.version.String(), "latest")) + "` (to adopt it) and then `saltup uninstall`"
	}
	return "`saltup uninstall`"
}
