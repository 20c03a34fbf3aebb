package saltcheck

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/saltup/saltup/doctor/internal/check"
	"github.com/saltup/saltup/finding"
	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/plan"
	"github.com/saltup/saltup/internal/python"
	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/text"
)

// A place is a file or a directory in which a daemon writes.
type place struct {
	// setting names it in the configuration, and holds says what it is for.
	setting, holds, path string
}

// placesOf returns where a daemon writes. A syndic and an API have only a log of their own.
func placesOf(d saltDaemon) []place {
	var places []place
	if salt.RoleNamed(d.role).ConfigRole == d.role {
		places = []place{
			{"cachedir", "cache", d.config.CacheDir()},
			{"pki_dir", "keys", d.config.PKIDir()},
			{"sock_dir", "sockets", d.config.SocketDir()},
		}
	}
	if log := d.config.LogFile(); log != "" && !python.Within(log, "/dev") {
		places = append(places, place{"log_file", "log", log})
	}
	return places
}

// lacksKeys reports whether a daemon has yet to write one of its keys. One that has them all can use a read-only pki_dir.
func lacksKeys(h *host.Host, d saltDaemon) bool {
	return !d.config.Masterless() && slices.ContainsFunc(keyFilesOf(d.role), func(name string) bool {
		_, err := h.Stat(filepath.Join(d.config.PKIDir(), name))
		return errors.Is(err, fs.ErrNotExist)
	})
}

// nearestExisting returns a path, or else the nearest directory above it that is not known to be absent.
func nearestExisting(h *host.Host, path string) string {
	for {
		if _, err := h.Stat(path); !errors.Is(err, fs.ErrNotExist) || filepath.Dir(path) == path {
			return path
		}
		path = filepath.Dir(path)
	}
}

// unwritablePlaces finds, for each place, the first thing that keeps the daemon's user from writing there.
func (c accessCheck) unwritablePlaces(ctx context.Context) (issues []check.Issue) {
	for _, p := range placesOf(c.daemon) {
		for _, path := range c.pathsIn(p) {
			if found, ok := c.unwritable(ctx, p, path); ok {
				issues = append(issues, found)
				break
			}
		}
	}
	return append(issues, c.unwritablePIDFile(ctx)...)
}

// pathsIn returns a place's own path, and the directories in it that every job or sign-in writes to.
func (c accessCheck) pathsIn(p place) []string {
	paths := []string{p.path}
	for _, name := range map[[2]string][]string{
		{salt.Minion, "cachedir"}: {"proc", "files", "extmods"},
		{salt.Master, "cachedir"}: {"jobs", "proc", "minions"},
		{salt.Master, "pki_dir"}:  {"minions", "minions_pre"},
	}[[2]string{c.daemon.role, p.setting}] {
		if path := filepath.Join(p.path, name); c.host.Exists(path) {
			paths = append(paths, path)
		}
	}
	return paths
}

func (c accessCheck) unwritable(ctx context.Context, p place, path string) (check.Issue, bool) {
	existing := nearestExisting(c.host, path)
	want := check.MayWrite
	// A start as root makes these places and gives them to the user, but does nothing about the directories above them.
	prepared := c.account.startsAsRoot && c.daemon.config.String("verify_env") != "False"
	switch {
	case existing != path && (prepared || c.unitPrepares() || !c.daemon.inUse()):
		return check.Issue{}, false
	case prepared && (p.setting == "log_file" || !c.daemon.status.Running):
		existing, want = filepath.Dir(p.path), check.MaySearch
	// A minion writes only below the directories in "files", and those too are given to the user.
	case path == c.daemon.config.PKIDir() && !lacksKeys(c.host, c.daemon), prepared && filepath.Base(path) == "files":
		want = check.MaySearch
	}
	closed := barrier(ctx, c.host, c.account.User, existing, want)
	if closed.Info == nil {
		return check.Issue{}, false
	}
	resolved, _ := c.host.Resolve(existing)
	verb := "write to"
	if closed.Path != resolved || want == check.MaySearch {
		verb = "enter"
	}
	found := check.Issue{Finding: noAccess(c.daemon, c.account.User, verb, closed)}
	found.Evidence = append(found.Evidence, fmt.Sprintf("Its %s is %s", p.setting, p.path))
	found.Advice = ownershipAdvice
	// Salt goes on without a log file that is there and that it cannot open.
	if p.setting == "log_file" && existing == path && verb != "enter" && c.daemon.status.Running {
		found.Severity, found.Advice = finding.Warning, "It runs without its log. "+ownershipAdvice
	}
	switch {
	case c.throughLink(existing):
		found.Evidence, found.Advice = append(found.Evidence, existing+" leads to "+resolved), check.LinkAdvice
	case verb == "enter":
		found.Advice = fmt.Sprintf("It lies on the way to the daemon's %s. Let the group of %s enter it.", p.holds, c.account.Name)
		if c.isSaltsDir(closed.Path) {
			found.Commands, found.Repair = c.openToGroup(closed, true)
		}
	case existing != path:
		found.Summary += ", where it must create " + path
		found.Advice = fmt.Sprintf("Create %s for %s, or set %s to a place that this user can write to.", path, c.account.Name, p.setting)
		if python.Within(closed.Path, c.runDir()) {
			found.Advice += " That directory is emptied at each boot: RuntimeDirectory= in a systemd unit makes one every time."
		}
	case p.setting == "pki_dir":
		if c.isSaltsKeyDir(p.path) {
			found.Commands = []string{text.Command("chown", "-R", c.account.Name, p.path)}
		}
	case c.isSaltsDir(filepath.Dir(closed.Path)) && !host.HasOtherNames(closed.Info):
		found.Commands, found.Repair = c.handOver(closed)
	}
	if found.Repair.Possible() && c.daemon.status.Running {
		found.Repair.Steps = append(found.Repair.Steps, restartService(c.setup, c.daemon.unit).Steps...)
	}
	return found, true
}

// handOver returns the command that gives a file or a directory to the account. There is a repair too if it is root's:
// another owner was somebody's choice.
func (c accessCheck) handOver(closed check.SeenFile) ([]string, check.Repair) {
	uid, _ := host.OwnerOf(closed.Info)
	if uid == c.account.UID {
		return []string{text.Command("chmod", "u+w", closed.Path)}, check.Repair{}
	}
	chown := []string{"chown", "-R", c.account.Name, closed.Path}
	if uid != 0 {
		return []string{text.Command(chown...)}, check.Repair{}
	}
	return []string{text.Command(chown...)}, check.Repair{Steps: []plan.Step{{
		Title: "Give " + closed.Path + " to " + c.account.Name, Commands: [][]string{chown},
		Apply: func(_ context.Context, tx *plan.Tx) error { return check.HandOver(c.host, tx, closed, c.account.User) },
	}}}
}

// runDir is where /var/run leads.
func (c accessCheck) runDir() string {
	if dir, err := c.host.Resolve("/var/run"); err == nil {
		return dir
	}
	return "/var/run"
}

// throughLink reports whether a path goes through a link other than the system's own /var/run.
func (c accessCheck) throughLink(path string) bool {
	if python.Within(path, "/var/run") {
		path = c.runDir() + strings.TrimPrefix(path, "/var/run")
	}
	_, behind := check.BehindLink(c.host, path)
	return behind
}

// isSaltsDir reports whether a directory is in one of Salt's usual places. The daemon's user can often write a drop-in,
// and so name any path as its cache or its log. No other directory gets a command.
func (c accessCheck) isSaltsDir(dir string) bool {
	return dir == c.daemon.config.Dir+"/pki" ||
		slices.ContainsFunc([]string{"/var/log/salt", "/var/cache/salt", c.runDir() + "/salt"}, func(top string) bool {
			return python.Within(dir, top)
		})
}

// unitPrepares reports whether the daemon's unit may create directories for it at each start.
func (c accessCheck) unitPrepares() bool {
	return slices.ContainsFunc([]string{"RuntimeDirectory", "CacheDirectory", "LogsDirectory", "StateDirectory", "ExecStartPre"},
		func(name string) bool { return len(unitSettings(c.host, c.daemon, name)) > 0 })
}

// lingering is longer than a minion stays alive after it has failed to start.
const lingering = 30 * time.Second

// unwritablePIDFile finds a minion that cannot write the file by which, from 3006 on, it keeps a second minion from
// starting. That file lies beside the pidfile. The pidfile itself may be unwritable: Salt goes on without it.
func (c accessCheck) unwritablePIDFile(ctx context.Context) []check.Issue {
	d := c.daemon
	if d.role != salt.Minion || c.account.startsAsRoot || !d.inUse() || (d.status.Running && time.Since(d.status.Since) > lingering) {
		return nil
	}
	dir, name := filepath.Split(d.config.PIDFile())
	claim := filepath.Join(dir, "process_responsibility_"+name)
	closed := barrier(ctx, c.host, c.account.User, nearestExisting(c.host, claim), check.MayWrite)
	if closed.Info == nil || (!c.host.Exists(dir) && c.unitPrepares()) || versionOf(c.setup.program.Probed(ctx)).Line < 3006 {
		return nil
	}
	found := noAccess(d, c.account.User, "write to", closed)
	found.Summary += ", beside its pidfile"
	found.Evidence = append(found.Evidence, "It does not start unless it can write "+claim)
	found.Advice = fmt.Sprintf("Set pidfile to a file in a directory that %s owns, such as %s.", c.account.Name,
		filepath.Join(d.config.SocketDir(), name))
	return []check.Issue{{Finding: found}}
}
