package saltcheck

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/saltup/saltup/doctor/internal/check"
	"github.com/saltup/saltup/internal/host"
)

func TestDisks(t *testing.T) {
	const gib = 1 << 30
	roomy := host.FileSystem{Size: 20 * gib, Free: 9 * gib, Available: 8 * gib, Inodes: 1000, FreeInodes: 500}
	full, readOnly := host.FileSystem{Size: 20 * gib, Free: 16 << 20}, host.FileSystem{ReadOnly: true}
	const cache, log, keys = "/var/cache/salt/minion", "/var/log/salt/minion", "/etc/salt/pki/minion"
	for name, c := range map[string]struct {
		under, config string
		system        host.FileSystem
		want          []string
	}{
		"roomy":       {system: roomy},
		"not counted": {},
		"small":       {system: host.FileSystem{Size: 1 << 20, Free: 900 << 10, Available: 900 << 10, Inodes: 64, FreeInodes: 9}},
		"full":        {system: full, want: []string{"error resources: The file system / is full, and salt-minion keeps its cache there"}},
		"only root's reserve": {system: host.FileSystem{Size: 20 * gib, Free: gib},
			want: []string{"warning resources: The file system / is nearly full"}},
		"only root's reserve, for a user": {system: host.FileSystem{Size: 20 * gib, Free: gib}, config: "user: salt",
			want: []string{"error resources: The file system / is full"}},
		"no inodes":       {system: host.FileSystem{Inodes: 1000}, want: []string{"error resources: The file system / has no inodes left"}},
		"read-only cache": {under: cache, system: readOnly, want: []string{"error resources: The file system / is read-only"}},
		"full log":        {under: log, system: full, want: []string{"warning resources: The file system / is full"}},
		"read-only keys":  {under: keys, system: readOnly},
		"read-only keys, of which one is missing": {under: "/srv", config: "pki_dir: /srv", system: readOnly,
			want: []string{"error resources: The file system / is read-only, and salt-minion keeps its keys there, in /srv"}},
	} {
		t.Run(name, func(t *testing.T) {
			files := map[string]string{"/etc/salt/minion": c.config}
			for _, path := range []string{cache + "/a", log, "/srv/a",
				keys + "/minion.pem", keys + "/minion.pub", keys + "/minion_master.pub"} {
				files[path] = ""
			}
			s := fakeMachine{files: files, answers: map[string]string{"show salt-minion": unitRunning}}
			wantIssues(t, s.setup(t, Request{}), func(setup *Setup, _ context.Context) ([]check.Issue, error) {
				return setup.diskFaults(setup.daemons(), func(path string) (host.FileSystem, error) {
					if strings.HasPrefix(path, c.under) {
						return c.system, nil
					}
					return roomy, nil
				}), nil
			}, c.want...)
		})
	}
}

func TestOpenFiles(t *testing.T) {
	for name, c := range map[string]struct {
		role, unit, journal string
		limit, open, keys   int
		want                []string
	}{
		"healthy":               {role: "minion", limit: 8192, open: 30},
		"no limit is known":     {role: "minion", unit: "LimitNOFILE=infinity"},
		"dead of its limit":     {role: "minion", unit: "LimitNOFILE=16", want: []string{"error resources: salt-minion may open only 16"}},
		"a master raises it":    {role: "master", unit: "LimitNOFILE=16:4096"},
		"its child has no more": {role: "minion", limit: 200, open: 200, want: []string{"error resources: salt-minion may open only 200"}},
		"nearly":                {role: "minion", limit: 200, open: 190, want: []string{"warning resources"}},
		"ran out in a job": {role: "minion", limit: 200, open: 30, journal: "OSError: [Errno 24] Too many open files",
			want: []string{`has logged "Too many open files"`}},
		"many minions": {role: "master", limit: 200, open: 30, keys: 100, want: []string{"too few for its 100 minions"}},
	} {
		t.Run(name, func(t *testing.T) {
			files := map[string]string{"/unit": c.unit, "/proc/7/task/7/children": "8 "}
			if c.limit > 0 {
				limits := fmt.Sprintf("Max open files            %d      524288    files\n", c.limit)
				files["/proc/7/limits"], files["/proc/8/limits"] = limits, limits
			}
			for i := range c.open {
				files[fmt.Sprint("/proc/8/fd/", i)] = ""
			}
			for i := range c.keys {
				files[fmt.Sprint("/etc/salt/pki/master/minions/", i)] = ""
			}
			s := fakeMachine{files: files, answers: map[string]string{
				"show salt-" + c.role: unitRunning + "MainPID=7\n", "journalctl": journalOf(c.journal),
			}}
			wantIssues(t, s.setup(t, Request{}), func(setup *Setup, ctx context.Context) ([]check.Issue, error) {
				return setup.openFileFaults(ctx, setup.daemons()[0]), nil
			}, c.want...)
		})
	}
}
