package pkgmgr

import (
	"context"
	"regexp"
	"slices"

	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/lists"
)

// A verifier is a package manager's own way to compare a package's files with its record of them.
type verifier struct {
	// command takes the names of packages after it.
	command []string
	// changed matches a line about a file whose content differs, and captures the path.
	changed *regexp.Regexp
}

// dpkg and rpm print nine flags, of which the third is 5 when the digest differs. A configuration file has a "c" before
// its path, and is left out because a reinstall keeps it.
var digestFlag = regexp.MustCompile(`(?m)^..5.{6} +(/.*)$`)

var rpmVerifier = verifier{[]string{"rpm", "--verify", "--nodeps", "--noscripts"}, digestFlag}

// verifiers has no row for apk, which cannot compare the files of one package.
var verifiers = map[string]verifier{
	"apt": {[]string{"dpkg", "--verify"}, digestFlag},
	"dnf": rpmVerifier, "yum": rpmVerifier, "zypper": rpmVerifier,
	"pacman": {[]string{"pacman", "-Qkk"}, regexp.MustCompile(`(?m)^warning: [^:]+: (/.*) \((?:Size|\w+ checksum) mismatch\)$`)},
	"pkg":    {[]string{"pkg", "check", "-s"}, regexp.MustCompile(`(?m)checksum mismatch for (/.*)$`)},
}

// editedFiles returns the files of installed packages whose content is not what the package brought. Such a file may
// be damaged, or may hold the user's own patch, and a reinstall overwrites it either way.
func editedFiles(ctx context.Context, h *host.Host, manager string, packages []string) []string {
	v, ok := verifiers[manager]
	if !ok {
		return nil
	}
	result := ask(ctx, h, slices.Concat(v.command, packages))
	return lists.Union(captured(v.changed, result.Stdout+"\n"+result.Stderr))
}
