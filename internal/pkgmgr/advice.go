package pkgmgr

import (
	"errors"
	"fmt"
	"regexp"

	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/lists"
	"github.com/saltup/saltup/internal/text"
)

// causes turns what package managers print into the next move. The first match
// wins, since a full disk also shows as every other failure.
var causes = []struct{ output, advice string }{
	{`No space left on device|enough free (disk )?space|[Nn]ot enough space|more space needed|Disk quota exceeded`,
		"The disk is full (no space left on device): free some space and run this again."},
	{`Read-only file system`,
		"A file system is read-only: mount it for writing and run this again."},
	{`Held packages were changed`,
		"A package is on hold: `apt-mark showhold` lists them, and `apt-mark unhold NAME` releases one."},
	{`Reinstallation of \S+ is not possible|Installed package .* not available|not available for reinstall`,
		"The repositories no longer have the installed version, and a reinstall does not upgrade. " +
			"Upgrade the package yourself, if you want that."},
	{`Packages need to be removed but remove is disabled`,
		"apt would have to remove other packages first, which saltup leaves to you: run the same install by hand to see which."},
	{`is not valid yet|certificate is not yet valid`,
		"This machine's clock is behind: set it and run this again."},
	{`packages\.broadcom\.com/\S*\s+401\b|\b401 for https?://packages\.broadcom\.com/`,
		"Salt's repository needs no login, so its 401 means an outage: run this again later, or use a mirror."},
	{`Hash Sum mismatch|File has unexpected size|has incorrect checksum|[Cc]hecksum doesn't match`,
		"A file of the repository does not have the digest that its index gives: it is damaged or has been changed."},
	{`NO_PUBKEY|EXPKEYSIG|Missing key|GPG check FAILED`,
		"The repository is not signed with a valid key that this machine has for it."},
	{`is unknown trust|is marginal trust|invalid or corrupted package \(PGP signature\)`,
		"pacman's keyring is out of date: run `pacman -Sy archlinux-keyring && pacman -Su`, then this again."},
	{`database file for '.*' does not exist`,
		"pacman has no package lists. Fetching them alone would lead to a partial upgrade: run `pacman -Syu`, then this again."},
	{`failed retrieving file .* 404`,
		"pacman's package lists are older than the mirror. Fetching them alone would lead to a partial upgrade: " +
			"run `pacman -Syu`, then this again."},
	{`exists in filesystem`,
		"A file that pacman did not install is in the way, often one from pip: move it aside and run this again."},
	{`is locked and may not be modified|are locked or vital`,
		"The package is locked: `pkg lock -l` lists them, and `pkg unlock NAME` releases one."},
	{`remove lock to allow`,
		"zypper has a lock on the package: `zypper locks` lists them, and `zypper removelock NUMBER` releases one."},
	{`No active remote repositories`,
		"pkg has no repository: enable one in /etc/pkg or /usr/local/etc/pkg/repos."},
	{`Temporary failure resolving|Could not resolve|Couldn't resolve host|No address record|Host does not resolve`,
		"The repository's name does not resolve: check DNS and the proxy settings."},
	{`[Cc]ertificate verification failed|SSL certificate problem`,
		"The repository's TLS certificate is not trusted: check the CA certificates and the clock."},
	{`Connection refused|Could not connect|Couldn't connect|Unable to connect|Connection timed out|Network is unreachable`,
		"The repository cannot be reached: check the network and the proxy settings."},
}

// withAdvice adds the likely cause to the error of a failed command.
func withAdvice(err error) error {
	output := outputOf(err)
	if output == "" {
		return err
	}
	for _, cause := range causes {
		if regexp.MustCompile(cause.output).MatchString(output) {
			return fmt.Errorf("%w\n%s", err, cause.advice)
		}
	}
	return err
}

func outputOf(err error) string {
	if failed, ok := errors.AsType[*host.Error](err); ok {
		return failed.Stdout + "\n" + failed.Stderr
	}
	return ""
}

// stillNeeded refuses a removal that would take the user's own packages along.
func stillNeeded(names, dependents []string) error {
	if dependents = unique(lists.Without(dependents, names...)); len(dependents) == 0 {
		return nil
	}
	return fmt.Errorf("removing %s would also remove %s: do that yourself first, if you want it",
		text.List(names, "and"), text.List(dependents, "and"))
}

// shortened makes the error of a command name it without the options that only
// keep it from asking questions.
func shortened(err error, args ...string) error {
	if failed, ok := errors.AsType[*host.Error](err); ok {
		return &host.Error{Args: args, Result: failed.Result}
	}
	return err
}
