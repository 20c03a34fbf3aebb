package sources

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/saltup/saltup/internal/host"
)

// zypper's files. All of its locks share one.
const (
	ZypperSource = "/etc/zypp/repos.d/salt.repo"
	ZypperLocks  = "/etc/zypp/locks"
)

// ZypperEntry returns the .repo file for Salt's repository at url. Salt signs its rpms and not their index, and
// zypper would refuse an unsigned index under a plain gpgcheck.
func ZypperEntry(url, keyURL string) []byte {
	return fmt.Appendf(nil, "[salt]\nname=Salt\nbaseurl=%s\ntype=rpm-md\nenabled=1\nautorefresh=1\n%s\n"+
		"gpgcheck=1\nrepo_gpgcheck=0\npkg_gpgcheck=1\ngpgkey=%s\n", url, RPMPriority, keyURL)
}

// ZypperURL returns the address in ZypperSource, or "" if that file has no enabled repository of Salt's.
func ZypperURL(h *host.Host) string {
	if found := parseRepo(h.ReadText(ZypperSource)); len(found) > 0 {
		return found[0].URL
	}
	return ""
}

// lockedNames matches Salt's own packages and no others, which also tells saltup's lock from the user's.
const lockedNames = "solvable_name: ^salt(-(api|cloud|master|minion|ssh|syndic))?$"

// AfterLine returns the range of the versions that come after a line of releases, with their release candidates.
func AfterLine(line int) string { return fmt.Sprintf(">= %d", line+1) }

var zypperLock = regexp.MustCompile(`(?m)(?:^.*\S.*(?:\n|\z))+\n*`)

// WithZypperLock returns zypper's list of locks with saltup's own set to a range of versions, or without it for "".
// A lock is a paragraph. zypper may have written this one again, with its lines in another order.
func WithZypperLock(locks []byte, versions string) []byte {
	found := false
	rest := zypperLock.ReplaceAllStringFunc(string(locks), func(lock string) string {
		isOurs := strings.Contains(lock, lockedNames)
		if isOurs && (found || !strings.Contains(lock+"\n", "version: "+versions+"\n")) {
			return ""
		}
		found = found || isOurs
		return lock
	})
	if found || versions == "" {
		return []byte(rest)
	}
	if rest = strings.TrimRight(rest, "\n"); rest != "" {
		rest += "\n\n"
	}
	// The lock is on the repository's packages alone. One on an installed package would forbid a move to an earlier line.
	return fmt.Appendf(nil, "%srepo: salt\ntype: package\nmatch_type: regex\ncase_sensitive: on\nversion: %s\n%s\n\n",
		rest, versions, lockedNames)
}
