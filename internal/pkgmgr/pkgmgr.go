// Package pkgmgr puts apt, pacman, FreeBSD's pkg, dnf and a few others behind
// one small interface.
package pkgmgr

import (
	"context"
	"fmt"
	"regexp"
	"slices"

	"github.com/saltup/saltup/internal/host"
)

// Op is a change that a package manager can make.
type Op string

// The changes.
const (
	// Refresh fetches the package lists, and fails if a source that matters does. Its names, if any, say which matter.
	// For apt, dnf and zypper they are files that define sources, and only those are fetched. For pkg they are origins that
	// a working repository must have. On Arch it does nothing, since it would lead to a partial upgrade.
	Refresh Op = "refresh"
	// Install adds packages, or moves them to the version on offer. It needs no
	// Refresh first: missing or outdated lists are fetched on the way.
	Install Op = "install"
	// Reinstall puts a package's files back. It keeps the installed version, and fails if that is no longer on offer.
	Reinstall Op = "reinstall"
	// Remove skips packages that are absent, and refuses to take others along.
	Remove Op = "remove"
	// Purge is Remove that also deletes the packages' configuration files.
	Purge         Op = "purge"
	UpgradeSystem Op = "upgrade"
)

// Availability says whether the configured repositories have a package.
type Availability int

// The answers of Manager.Available.
const (
	No Availability = iota
	Yes
	// NoLists means that the package lists have not been fetched, so nobody knows.
	NoLists
)

// Tx is what Do needs of a running plan. A *plan.Tx is one.
type Tx interface {
	Run(context.Context, host.Cmd) (host.Result, error)
	Notify(string)
	// KeepCopies puts a copy of each file among the backups.
	KeepCopies(paths ...string) error
}

// Options change how a Manager reaches its repositories.
type Options struct {
	// Env is added to the environment of every change: a proxy, for one.
	Env []string
	// Insecure switches off the checks of TLS certificates. Signatures are still checked.
	Insecure bool
}

// Manager is a machine's package manager. Only Do changes the machine, needs
// root or uses the network.
type Manager interface {
	Name() string
	// With returns the same manager with other options.
	With(Options) Manager
	// Installed returns a package's version. One that is half installed has none.
	Installed(ctx context.Context, name string) (version string, ok bool)
	// InstalledOf is Installed for several packages in one process. The map holds
	// only those that are installed.
	InstalledOf(ctx context.Context, names ...string) map[string]string
	// Records returns what the database has of some packages, in order of name. That includes those that are unfinished,
	// and each version of one that is entered twice.
	Records(ctx context.Context, names ...string) []Record
	// Busy names the process that is changing packages now, or returns "". Only root can tell, and only of dpkg and rpm.
	Busy() string
	// PlanReinstall asks whether a package can be installed again without a change of its version.
	PlanReinstall(ctx context.Context, name string) Reinstallation
	Available(ctx context.Context, name string) Availability
	// Versions returns the versions on offer, as Exact takes them, in no set order.
	Versions(ctx context.Context, name string) []string
	// Owner names the package that put a file there. A link is a file of its own.
	Owner(ctx context.Context, path string) (name string, ok bool)
	// Exact returns the name by which Install gets one version, even an older one.
	Exact(name, version string) string
	// Command returns what a person would type, or nil where op does nothing.
	Command(op Op, names ...string) []string
	// Do makes a change without asking anything. It keeps configuration files that
	// the user has edited, and waits for another program's lock.
	Do(ctx context.Context, tx Tx, op Op, names ...string) error
}

// driver is what differs between package managers. It is given valid names only.
type driver interface {
	installed(ctx context.Context, names []string) map[string]string
	// offered also reports whether there were lists to look in.
	offered(ctx context.Context, name string) (versions []string, listed bool)
	owner(ctx context.Context, path string) string
	exact(name, version string) string
	// sameVersion returns the argument with which Reinstall keeps the installed version.
	sameVersion(name, version string) string
	records(ctx context.Context, names []string) []Record
	// databaseLocks are the files that are locked with fcntl during a change, if that is how the manager does it.
	databaseLocks() []string
	// words starts the command that a person would type.
	words(op Op) []string
	do(ctx context.Context, s session, op Op, names []string) error
}

// For returns the package manager that detect calls name, or nil when saltup
// cannot drive it.
func For(h *host.Host, name string) Manager {
	var d driver
	switch name {
	case "apt":
		d = apt{h}
	case "pacman":
		d = pacman{h}
	case "pkg":
		d = pkg{h}
	case "dnf", "yum":
		d = dnf{rpmDatabase{h}, name}
	case "zypper":
		d = zypper{rpmDatabase{h}}
	case "apk":
		d = apk{h}
	default:
		return nil
	}
	return manager{h: h, name: name, driver: d}
}

// No manager takes such a name for an option, and apt does not read it as
// "remove this one", as it would with a "-" at the end.
var packageName = regexp.MustCompile(`^[A-Za-z0-9/@_](?:[!-~]*[!-,.-~])?$`)

// CheckName says why a word from outside cannot be handed to a package manager.
func CheckName(name string) error {
	if !packageName.MatchString(name) {
		return fmt.Errorf("%q is not the name of a package: give one word, with no \"-\" at either end", name)
	}
	return nil
}

type manager struct {
	h       *host.Host
	name    string
	driver  driver
	options Options
}

func (m manager) Name() string { return m.name }

func (m manager) With(options Options) Manager {
	m.options = options
	return m
}

func (m manager) Installed(ctx context.Context, name string) (string, bool) {
	version, ok := m.InstalledOf(ctx, name)[name]
	return version, ok
}

func (m manager) InstalledOf(ctx context.Context, names ...string) map[string]string {
	names = slices.DeleteFunc(slices.Clone(names), func(name string) bool { return CheckName(name) != nil })
	versions := map[string]string{}
	if len(names) == 0 {
		return versions
	}
	// A manager may also answer for a package that only provides the name.
	for name, version := range m.driver.installed(ctx, names) {
		if slices.Contains(names, name) {
			versions[name] = version
		}
	}
	return versions
}

func (m manager) Available(ctx context.Context, name string) Availability {
	if CheckName(name) != nil {
		return No
	}
	switch versions, listed := m.driver.offered(ctx, name); {
	case len(versions) > 0:
		return Yes
	case listed:
		return No
	}
	return NoLists
}

func (m manager) Versions(ctx context.Context, name string) []string {
	if CheckName(name) != nil {
		return nil
	}
	versions, _ := m.driver.offered(ctx, name)
	return unique(versions)
}

func (m manager) Owner(ctx context.Context, path string) (string, bool) {
	if path == "" || path[0] != '/' {
		return "", false
	}
	name := m.driver.owner(ctx, path)
	return name, name != ""
}

func (m manager) Exact(name, version string) string { return m.driver.exact(name, version) }

func (m manager) Command(op Op, names ...string) []string {
	words := m.driver.words(op)
	if !op.takesPackages() {
		return words
	}
	if slices.ContainsFunc(names, func(name string) bool { return CheckName(name) != nil }) {
		words = append(words, "--")
	}
	return append(words, names...)
}

func (m manager) Do(ctx context.Context, tx Tx, op Op, names ...string) error {
	if op.takesPackages() {
		if len(names) == 0 {
			return nil
		}
		for _, name := range names {
			if err := CheckName(name); err != nil {
				return err
			}
		}
	} else if op == UpgradeSystem {
		names = nil
	}
	if op == Reinstall {
		if err := tx.KeepCopies(editedFiles(ctx, m.h, m.name, bareNames(names))...); err != nil {
			return err
		}
		names = m.keepingVersions(ctx, names)
	}
	return withAdvice(m.driver.do(ctx, session{tx: tx, Options: m.options}, op, names))
}

func (op Op) takesPackages() bool { return op != Refresh && op != UpgradeSystem }

func (op Op) removes() bool { return op == Remove || op == Purge }
