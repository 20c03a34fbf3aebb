package doctor

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"github.com/saltup/saltup/internal/fetch"
	"github.com/saltup/saltup/internal/pkgmgr"
	"github.com/saltup/saltup/internal/repo"
	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/sources"
	"github.com/saltup/saltup/internal/text"
)

// firstHostedLine is the oldest line in Salt's present repository.
const firstHostedLine = 3006

// saltRepository is how apt or dnf gets Salt on this machine.
type saltRepository struct {
	*facts
	apt     bool
	sources []sources.Source
	// line is that of the installed package, or 0 when there is none.
	line int
}

// checkRepository reads the package manager's files. It contacts no repository.
func checkRepository(ctx context.Context, f *facts) ([]fault, error) {
	r := saltRepository{
		facts: f, apt: f.platform.PackageManager == "apt",
		sources: sources.Find(f.host, f.platform.PackageManager),
	}
	if len(r.sources) == 0 {
		return nil, nil
	}
	var faults []fault
	current := slices.DeleteFunc(slices.Clone(r.sources), sources.Source.Moved)
	unpinned := r.apt && !sources.AptPinned(f.host)
	// Asking the package manager costs a process, which a pinned apt does not need.
	if !r.apt || unpinned || len(current) < len(r.sources) {
		base := map[bool]string{true: "salt-common", false: "salt"}[r.apt]
		version, _ := r.packages.Installed(ctx, base)
		r.line = salt.LooseVersion(version).Line
	}
	if len(current) < len(r.sources) {
		faults = append(faults, r.moved(len(current) > 0))
	}
	for _, s := range current {
		for _, key := range s.Keys {
			if found, ok := r.badKeyring(s, key); ok {
				faults = append(faults, found)
			}
		}
	}
	if !r.apt {
		current = sources.RPMUnpinned(f.host, current, r.line)
	}
	if len(current) > 0 && r.line >= firstHostedLine && (!r.apt || (unpinned && !r.held(ctx))) {
		faults = append(faults, r.unpinned(current))
	}
	return faults, nil
}

// held reports whether `apt-mark hold` keeps Salt where it is, as well as a pin would.
func (r saltRepository) held(ctx context.Context) bool {
	states, _ := r.host.Query(ctx, "dpkg-query", "--show", "--showformat=${db:Status-Want}\n", "salt-*")
	return slices.Contains(text.Lines(states), "hold")
}

// moved reports the sources on hosts that are gone. replaced says that a
// present one stands beside them.
func (r saltRepository) moved(replaced bool) fault {
	old := movedSources(slices.Clone(r.sources))
	found := fault{Finding: Finding{
		Kind: Repository, Severity: Error, Subject: old[0].Path,
		Summary: "Salt's repository has moved to packages.broadcom.com, and " + r.packages.Name() + " still asks the old host",
		Advice:  "The old host is gone, so Salt gets no updates and refreshing the package lists fails. ",
	}}
	for _, s := range old {
		found.Evidence = append(found.Evidence, s.String()+": "+s.URL)
	}
	switch {
	case replaced:
		found.Advice += "Remove that entry: another already names the present repository."
		found.repair = r.dropSources(old)
	case r.line != 0 && r.line < firstHostedLine:
		found.Advice += fmt.Sprintf("The new one has nothing older than %d, so moving means an upgrade from %d: remove that entry, and upgrade the master first.", firstHostedLine, r.line)
		found.Commands = []string{"saltup install lts --method package"}
	default:
		found.Advice += "Replace that entry with one for " + r.defaultURL() + ", held to the line that is installed."
		found.repair = r.moveSources(old)
	}
	if found.repair.possible() {
		found.Commands = []string{"saltup doctor --fix"}
	}
	return found
}

func (r saltRepository) defaultURL() string {
	if r.apt {
		return repo.New(nil, "").DebURL()
	}
	return repo.New(nil, "").RPMURL()
}

func (r saltRepository) badKeyring(s sources.Source, path string) (fault, bool) {
	found := fault{Finding: Finding{
		Kind: Repository, Severity: Error, Subject: path,
		Evidence: []string{s.String() + " names it as the key of " + s.URL},
		Advice:   "Until it is mended, " + r.packages.Name() + " cannot verify Salt's packages and does not update them. ",
		Commands: []string{"saltup doctor --fix"},
	}}
	data, err := r.host.ReadFile(path)
	if errors.Is(err, fs.ErrPermission) && !r.apt {
		return fault{}, false
	}
	// apt checks signatures as the user _apt.
	if info, err := r.host.Stat(path); err == nil && r.apt && info.Mode()&0o004 == 0 {
		found.Summary = fmt.Sprintf("apt cannot read the keyring %s, which has mode %04o", path, info.Mode().Perm())
		found.Advice += "A public key is no secret: let everyone read it."
		found.Commands, found.repair = []string{text.Command("chmod", "644", path)}, openKeyring(path)
		return found, true
	}
	key, invalid := repo.ParseKey(data)
	official := strings.HasPrefix(s.URL, repo.DefaultURL+"/")
	armored, wantArmored := bytes.Contains(data, []byte("-----BEGIN PGP ")), !r.apt || strings.HasSuffix(path, ".asc")
	switch {
	case err != nil:
		found.Summary = "the keyring " + path + " is missing"
	case fetch.IsHTML(data):
		found.Summary = "the keyring " + path + " holds a web page in place of a key"
	case len(data) > 12 && string(data[8:12]) == "KBXf":
		found.Summary = "the keyring " + path + " is a GnuPG keybox, which " + r.packages.Name() + " does not read"
	case invalid != nil:
		found.Summary = fmt.Sprintf("the keyring %s is %v", path, invalid)
	case armored != wantArmored:
		found.Summary = "the keyring " + path + " holds an armored key, which apt expects only in a file named *.asc"
		found.Advice += "Dearmor it."
		content := key.Binary
		if wantArmored {
			found.Summary = "the keyring " + path + " holds a binary key, where " + r.packages.Name() + " expects an armored one"
			found.Advice, content = strings.TrimSuffix(found.Advice, "Dearmor it.")+"Armor it.", key.Armored
		}
		found.repair = r.rewriteKeyring(path, content)
		return found, true
	case official && !slices.Contains(key.Fingerprints, repo.DefaultFingerprint):
		// Salt may have changed its key since this saltup was built.
		found.Severity, found.Commands = Warning, []string{text.Command(r.packages.Command(pkgmgr.Refresh)...)}
		found.Summary = "the keyring " + path + " does not hold the key that saltup knows as Salt's"
		found.Evidence = append(found.Evidence, "It holds "+text.List(key.Fingerprints, "and"), "Salt's is "+repo.DefaultFingerprint)
		found.Advice = "If refreshing the package lists fails on a signature, remove the file and run `saltup doctor --fix`, which fetches Salt's key."
		return found, true
	default:
		return fault{}, false
	}
	if official {
		found.Advice += "Fetch Salt's key again, and check its fingerprint: " + repo.DefaultFingerprint + "."
		found.repair = r.fetchKeyring(path, wantArmored)
	} else {
		// Nothing here says which key a mirror's should be.
		found.Advice += "Get the key from whoever runs that mirror, or run `saltup install` again with --repo and --key-fingerprint."
		found.Commands = nil
	}
	return found, true
}

func (r saltRepository) unpinned(loose []sources.Source) fault {
	line := strconv.Itoa(r.line)
	found := fault{repair: r.pin(loose), Finding: Finding{
		Kind: Repository, Severity: Warning, Subject: loose[0].Path,
		Summary:  "Salt's packages have no pin, so an upgrade of the system can take them from " + line + " to another line",
		Advice:   "One repository carries every line, and a minion must not be newer than its master. Pin the packages to " + line + ".*.",
		Commands: []string{"saltup doctor --fix"},
	}}
	for _, s := range loose {
		found.Evidence = append(found.Evidence, s.String()+" offers lines after "+line)
	}
	return found
}
