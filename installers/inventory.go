package installers

import (
	"cmp"
	"context"
	"io/fs"
	"slices"

	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/saltconf"
)

// Inventory says which Salt a machine has, and what saltup was asked for.
type Inventory struct {
	Installed bool `json:"installed"`
	// Managed is true when saltup has installed or adopted this Salt.
	Managed bool `json:"managed"`
	// Method and Version are those of the Salt that is there, even if another tool has upgraded it since.
	Method  string `json:"method"`
	Version string `json:"version"`
	// Requested is the version that an install without one goes by: "latest", "lts", a line, a release or a git ref.
	Requested string `json:"requested"`
	// Repo is the mirror in use, or is empty for Salt's own repository.
	Repo  string   `json:"repo,omitempty"`
	Roles []string `json:"roles"`
	// Pip lists the extra libraries that saltup was asked for.
	Pip []string `json:"pip"`
	// User is the account that the daemons were asked to work as, and Proxies are the ids of the proxy minions.
	User    string   `json:"user,omitempty"`
	Proxies []string `json:"proxies,omitempty"`
	// Masterless is true when the minion was set up with no master and no daemon.
	Masterless bool `json:"masterless,omitempty"`
	// Settings and Grains are those in the drop-ins that saltup has written.
	Settings []Setting `json:"settings,omitempty"`
	Grains   []Setting `json:"grains,omitempty"`
	// Previous is the release that Rollback would bring back, or is empty. It takes PreviousBytes of disk in PreviousPath.
	Previous      string `json:"previous"`
	PreviousPath  string `json:"previous_path,omitempty"`
	PreviousBytes int64  `json:"previous_bytes,omitempty"`
}

// Setting is a setting or a grain, as its drop-in has it now.
type Setting struct {
	Role string `json:"role"`
	Name string `json:"name"`
	// Value is YAML. It is "xxxxx" for a secret.
	Value string `json:"value"`
	Path  string `json:"path"`
}

// Describe returns the inventory of this machine. It needs no root and no network, and changes nothing.
func Describe(ctx context.Context) (Inventory, error) { return describe(ctx, host.New("")) }

func describe(ctx context.Context, h *host.Host) (Inventory, error) {
	m, err := openMachine(ctx, h, Request{})
	if err != nil {
		return Inventory{}, err
	}
	// The request of a run that has not ended may still be undone.
	record := m.settled
	inventory := Inventory{Requested: cmp.Or(record.GitRef, record.Request), Repo: record.Repo, Roles: record.Roles, Pip: record.Pip}
	inventory.User, inventory.Proxies, inventory.Masterless = record.User, record.Proxies, record.Masterless
	inventory.addSettings(m)
	if all := installations(ctx, m, ""); len(all) > 0 {
		found := all[max(0, slices.IndexFunc(all, func(i installation) bool { return i.method == record.Method }))]
		inventory.Installed, inventory.Managed = true, found.method == record.Method
		inventory.Method, inventory.Version = found.method, found.version.String()
	}
	if previous := record.Previous; m.isKept(previous) && previous.Version != inventory.Version || m.keepsAnotherCommit(record) {
		inventory.Previous, inventory.PreviousPath, inventory.PreviousBytes = previous.Version, previous.Dir, diskUse(h, previous.Dir)
	}
	return inventory, nil
}

func (i *Inventory) addSettings(m *machine) {
	for _, file := range m.dropInsOf(m.receipt) {
		listed := Setting{Role: file.role, Name: file.key, Value: saltconf.Hidden, Path: file.path}
		// Only the drop-in of a secret is closed to the user.
		if _, err := m.h.ReadFile(file.path); err == nil {
			value, set := file.in(saltconf.ReadFile(m.h, file.path))
			if !set {
				continue
			}
			listed.Value = saltconf.Shown(file.key, value)
		}
		if file.grain {
			i.Grains = append(i.Grains, listed)
		} else {
			i.Settings = append(i.Settings, listed)
		}
	}
}

// keepsAnotherCommit is true when the kept release is one from git, which may have the same version as the present one.
func (m *machine) keepsAnotherCommit(record salt.Record) bool {
	return m.isKept(record.Previous) && record.Previous.GitRef+record.GitRef != ""
}

// diskUse adds up the sizes of the files under a directory that this user can see.
func diskUse(h *host.Host, dir string) (bytes int64) {
	_ = host.Walk(h.LinkPath(dir), func(_ string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return nil
		}
		if info, err := entry.Info(); err == nil {
			bytes += info.Size()
		}
		return nil
	})
	return bytes
}
