package pkgmgr

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/lists"
	"github.com/saltup/saltup/internal/text"
)

type pacman struct{ h *host.Host }

const (
	pacmanDir  = "/var/lib/pacman"
	pacmanLock = pacmanDir + "/db.lck"
	// staleAfter is how long a lock with no holder in sight gets to go away: the
	// holder may be outside this container.
	staleAfter = 6 * time.Second
)

func (pacman) exact(name, version string) string { return name + "=" + version }

func (p pacman) sameVersion(name, version string) string { return p.exact(name, version) }

func (p pacman) records(ctx context.Context, names []string) []Record {
	return wholeRecords(p.installed(ctx, names))
}

func (pacman) databaseLocks() []string { return nil }

func (pacman) words(op Op) []string {
	return map[Op][]string{
		Install:       {"pacman", "-S", "--needed"},
		Reinstall:     {"pacman", "-S"},
		Remove:        {"pacman", "-R"},
		Purge:         {"pacman", "-Rn"},
		UpgradeSystem: {"pacman", "-Syu"},
	}[op]
}

func (p pacman) ask(ctx context.Context, args ...string) host.Result {
	return ask(ctx, p.h, inRoot(p.h, "--dbpath=", pacmanDir, append([]string{"pacman"}, args...)...))
}

func (p pacman) installed(ctx context.Context, names []string) map[string]string {
	return pairs(p.ask(ctx, append([]string{"-Q"}, names...)...).Stdout)
}

var pacmanVersion = regexp.MustCompile(`(?m)^Version\s*: (\S+)`)

func (p pacman) offered(ctx context.Context, name string) ([]string, bool) {
	result := p.ask(ctx, "-Si", name)
	var versions []string
	for _, m := range pacmanVersion.FindAllStringSubmatch(result.Stdout, -1) {
		versions = append(versions, m[1])
	}
	return versions, result.Err == nil && !strings.Contains(result.Stderr, "database file for")
}

func (p pacman) owner(ctx context.Context, path string) string {
	return first(column(p.ask(ctx, "-Qoq", path).Stdout))
}

func (p pacman) do(ctx context.Context, s session, op Op, names []string) error {
	if op == Refresh {
		return nil
	}
	if err := s.await(ctx, p.lock()); err != nil {
		return err
	}
	if op.removes() {
		if names = present(names, p.installed(ctx, names)); len(names) == 0 {
			return nil
		}
	} else if s.Insecure {
		s.tx.Notify("pacman has no switch for its checks of TLS certificates, so they stay on")
	}
	if op == Install || op == Reinstall {
		if err := p.refusePartialUpgrade(ctx, s, names); err != nil {
			return err
		}
	}
	// A pacman that is killed leaves its lock behind.
	_, err := s.run(ctx, p.lock(), host.Cmd{Args: slices.Concat(p.words(op), []string{"--noconfirm"}, names), Finish: true})
	return err
}

// refusePartialUpgrade covers the machine on which somebody else has run -Sy
// alone: there an install can upgrade a library under the packages left behind.
func (p pacman) refusePartialUpgrade(ctx context.Context, s session, names []string) error {
	var outdated []string
	// An upgrade that pacman.conf ignores has a fifth word.
	for _, row := range rows(p.ask(ctx, "-Qu").Stdout, 4) {
		outdated = append(outdated, row[0])
	}
	if outdated = lists.Without(outdated, bareNames(names)...); len(outdated) == 0 {
		return nil
	}
	planned := column(p.ask(ctx, append([]string{"-Sp", "--needed", "--noconfirm", "--print-format=%n"}, names...)...).Stdout)
	behind := lists.Without(outdated, planned...)
	switch dragged := lists.Without(outdated, behind...); {
	case len(dragged) == 0:
		s.tx.Notify("The system is older than pacman's package lists, and is left so: run `pacman -Syu` soon")
	case len(behind) > 0:
		return fmt.Errorf("installing %s would upgrade %s but not the rest of the system, "+
			"and Arch does not support partial upgrades: run `pacman -Syu`, then this again",
			text.List(names, "and"), text.List(dragged, "and"))
	}
	return nil
}

// "File exists" tells a held lock from one that cannot be made at all.
var pacmanRefusal = regexp.MustCompile(`could not lock database: File exists`)

// lock never removes a stale lock: it is the only sign that a transaction was
// cut short, and the user should look at that first.
func (p pacman) lock() lock {
	var unclaimedSince time.Time
	return lock{owner: "pacman", refusal: pacmanRefusal, holder: func() (string, error) {
		holder := ""
		if p.h.Occupied(pacmanLock) {
			if holder = openHolder(p.h, pacmanLock, "pacman"); holder == "" {
				if unclaimedSince.IsZero() {
					unclaimedSince = time.Now()
				}
				if time.Since(unclaimedSince) < staleAfter {
					return unknownHolder, nil
				}
				return "", fmt.Errorf("pacman's lock %s is stale: no process holds it, so an earlier pacman was probably killed. "+
					"Check the end of /var/log/pacman.log, run `rm %s`, then this again", pacmanLock, pacmanLock)
			}
		}
		unclaimedSince = time.Time{}
		return holder, nil
	}}
}
