package pkgmgr

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/lists"
)

const dpkgDir = "/var/lib/dpkg"

// dpkgEntry is what dpkg's database says of a package.
type dpkgEntry struct {
	// state is the second letter of `dpkg -l`, and reinstall its R flag.
	state     byte
	reinstall bool
	// held is true after `apt-mark hold`.
	held    bool
	version string
}

// usable counts a package that only waits for triggers: its files are in place.
func (e dpkgEntry) usable() bool { return !e.reinstall && strings.IndexByte("iWt", e.state) >= 0 }

func (e dpkgEntry) halfInstalled() bool { return e.reinstall || e.state == 'H' }

func (e dpkgEntry) unfinished() bool { return e.halfInstalled() || e.state == 'U' || e.state == 'F' }

// entries asks dpkg about the named packages, or about all.
func (a apt) entries(ctx context.Context, names ...string) map[string]dpkgEntry {
	args := slices.Concat([]string{"dpkg-query", "-W", `-f=${Package} ${db:Status-Abbrev} ${Version}\n`}, names)
	entries := map[string]dpkgEntry{}
	for _, row := range rows(ask(ctx, a.h, inRoot(a.h, "--admindir=", dpkgDir, args...)).Stdout, 3) {
		name, status := row[0], row[1]
		if len(status) < 2 || status[1] == 'n' {
			continue
		}
		// A name stands once for each CPU, and the leftovers of one must not hide another.
		if _, seen := entries[name]; !seen || status[1] != 'c' {
			entries[name] = dpkgEntry{held: status[0] == 'h', state: status[1], reinstall: strings.HasSuffix(status, "R"), version: row[2]}
		}
	}
	return entries
}

func (a apt) installed(ctx context.Context, names []string) map[string]string {
	versions := map[string]string{}
	for name, entry := range a.entries(ctx, names...) {
		if entry.usable() {
			versions[name] = entry.version
		}
	}
	return versions
}

func (a apt) records(ctx context.Context, names []string) (records []Record) {
	for name, entry := range a.entries(ctx, names...) {
		record := Record{Name: name, Version: entry.version}
		switch {
		case entry.halfInstalled():
			record.State = HalfInstalled
		case entry.state == 'U':
			record.State = Unpacked
		case entry.state == 'F':
			record.State = HalfConfigured
		case !entry.usable():
			continue
		}
		records = append(records, record)
	}
	return records
}

func (apt) databaseLocks() []string { return []string{dpkgDir + "/lock-frontend", dpkgDir + "/lock"} }

// DpkgWasInterrupted reports whether dpkg has left its journal behind, which makes apt refuse to run.
func DpkgWasInterrupted(h *host.Host) bool { return apt{h}.interrupted() }

// FinishDpkg has dpkg set up the packages that it has unpacked. That fetches nothing and changes no version. It fails
// only if one of the named packages is still unfinished, since another's failing script is no fault of theirs.
func FinishDpkg(ctx context.Context, h *host.Host, tx Tx, names ...string) error {
	a := apt{h}
	err := a.configurePending(ctx, session{tx: tx})
	if err != nil && ctx.Err() == nil && !a.interrupted() && len(namesWhere(a.entries(ctx, names...), dpkgEntry.unfinished)) == 0 {
		return nil
	}
	return withAdvice(err)
}

func (a apt) configurePending(ctx context.Context, s session) error {
	args := []string{"dpkg", "--force-confdef", "--force-confold", "--configure", "-a"}
	_, err := s.run(ctx, a.dpkgLock(), host.Cmd{Args: args, Env: a.environment(), Finish: true})
	return err
}

// interrupted reports whether dpkg left a journal, which makes apt refuse to run.
func (a apt) interrupted() bool { return len(a.h.Glob(dpkgDir+"/updates/[0-9]*")) > 0 }

var diversionLine = regexp.MustCompile(`^(?:local diversion|diversion by (\S+)) (from|to)$`)

// dpkgSearch is the answer of `dpkg-query -S` about one file.
type dpkgSearch struct {
	owners []string
	// A diversion sends every package's file but the diverter's from one name to
	// another. A local one has no diverter.
	from, to, diverter string
}

func (a apt) search(ctx context.Context, paths []string) dpkgSearch {
	args := []string{"dpkg-query", "-S"}
	for _, path := range paths {
		args = append(args, host.QuoteGlob(path))
	}
	var found dpkgSearch
	for line := range strings.Lines(ask(ctx, a.h, inRoot(a.h, "--admindir=", dpkgDir, args...)).Stdout) {
		who, path, ok := strings.Cut(strings.TrimSuffix(line, "\n"), ": ")
		switch m := diversionLine.FindStringSubmatch(who); {
		case !ok:
		case m == nil:
			found.owners = append(found.owners, bareNames(strings.Split(who, ", "))...)
		case m[2] == "from":
			found.diverter, found.from = m[1], path
		default:
			found.to = path
		}
	}
	return found
}

func (a apt) owner(ctx context.Context, path string) string {
	paths := spellings(a.h, path)
	found := a.search(ctx, paths)
	switch {
	case slices.Contains(paths, found.from):
		if slices.Contains(found.owners, found.diverter) {
			return found.diverter
		}
		return ""
	case slices.Contains(paths, found.to):
		return first(lists.Without(a.search(ctx, []string{found.from}).owners, found.diverter))
	}
	return first(found.owners)
}
