package saltcheck

import (
	"context"
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/saltup/saltup/doctor/internal/check"
	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/plan"
	"github.com/saltup/saltup/internal/python"
	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/text"
)

// accessCheck examines what a daemon that does not run as root can read and write.
type accessCheck struct {
	setup   *Setup
	host    *host.Host
	daemon  saltDaemon
	account daemonAccount
}

// accessFaults checks that a daemon's user exists, and can use its configuration, keys, log, cache and sockets.
func (setup *Setup) accessFaults(ctx context.Context, d saltDaemon) []check.Issue {
	// The accounts of an image are not those of this machine.
	if setup.host.Root != "" {
		return nil
	}
	account, fault := setup.accountOf(d)
	if fault != nil {
		return []check.Issue{{Finding: *fault}}
	}
	return accessCheck{setup, setup.host, d, account}.faults(ctx)
}

func (c accessCheck) faults(ctx context.Context) []check.Issue {
	overrides := slices.ContainsFunc(unitSettings(c.host, c.daemon, "AmbientCapabilities"), func(line unitSetting) bool {
		return strings.Contains(strings.ToUpper(line.value), "CAP_DAC_OVERRIDE")
	})
	if c.account.UID == 0 || overrides {
		return nil
	}
	issues := c.unreadableConfiguration(ctx)
	// A daemon that still runs as root, or that nobody has started, has not met these files as its user yet.
	if c.account.startsAsRoot && !c.daemon.status.Failed && !c.hasChangedUser() {
		return issues
	}
	return slices.Concat(issues, c.unreadableKey(ctx), c.unwritablePlaces(ctx))
}

// hasChangedUser reports whether the daemon's last start was with this user. Salt gives the user its pidfile then.
func (c accessCheck) hasChangedUser() bool {
	info, err := c.host.Stat(c.daemon.config.PIDFile())
	if err != nil {
		return false
	}
	uid, _ := host.OwnerOf(info)
	return uid == c.account.UID
}

// unreadableConfiguration finds the configuration files that the user must read, and cannot. A daemon reads all of
// them again as its user, whenever it loads its grains. It then passes over a main file that it cannot read, as the
// rpms leave it, and loses only the grains in it. It fails on any other.
func (c accessCheck) unreadableConfiguration(ctx context.Context) (issues []check.Issue) {
	config := c.daemon.config
	files := config.Files
	if c.daemon.role == salt.Minion && c.host.Exists(config.GrainsFile()) {
		files = append(slices.Clip(files), config.GrainsFile())
	}
	for _, file := range files {
		isMain := filepath.Dir(file) == config.Dir && salt.RoleNamed(filepath.Base(file)).Daemon
		if isMain && c.account.startsAsRoot && (c.daemon.role != salt.Minion || config.Where("grains").Path != file) {
			continue
		}
		if closed := barrier(ctx, c.host, c.account.User, file, check.MayRead); closed.Info != nil {
			issues = append(issues, c.closedConfiguration(file, closed))
		}
	}
	return issues
}

// closedConfiguration reports a file that a daemon cannot read. Its repair opens the file to the daemon's group and
// nobody else, since configuration holds passwords.
func (c accessCheck) closedConfiguration(file string, closed check.SeenFile) check.Issue {
	dir := c.daemon.config.Dir
	found := check.Issue{Finding: noAccess(c.daemon, c.account.User, "read", closed)}
	if behind, ok := check.BehindLink(c.host, file); ok {
		found.Evidence, found.Advice = append(found.Evidence, behind), check.LinkAdvice
		return found
	}
	// The daemon's user can often write a drop-in, and so `include` any file at all. Only Salt's own files get a command.
	if !python.Within(file, dir) || python.Within(file, dir+"/pki") || host.HasOtherNames(closed.Info) {
		found.Advice = "If it is a part of Salt's configuration, let the group of " + c.account.Name + " read it, and nobody else."
		return found
	}
	found.Advice = "Let the group of " + c.account.Name + " read it. Do not open it to everyone: configuration often holds passwords."
	// Whoever closed something outside Salt's own directory had a reason.
	found.Commands, found.Repair = c.openToGroup(closed, python.Within(closed.Path, dir))
	return found
}

// openToGroup returns the commands that let the account's group read a file or a directory. There is a repair too if
// the file is Salt's own, and nobody has given it to another group.
func (c accessCheck) openToGroup(closed check.SeenFile, isSalts bool) ([]string, check.Repair) {
	path, info := closed.Path, closed.Info
	grant, bits := "g+r", fs.FileMode(0o040)
	if info.IsDir() {
		grant, bits = "g+rx", 0o050
	}
	chgrp, chmod := []string{"chgrp", strconv.Itoa(c.account.GID), path}, []string{"chmod", grant, path}
	commands := []string{text.Command(chgrp...), text.Command(chmod...)}
	if uid, gid := host.OwnerOf(info); !isSalts || gid != 0 || uid == c.account.UID {
		return commands, check.Repair{}
	}
	return commands, check.Repair{Steps: []plan.Step{{
		Title:    "Let " + c.account.Name + " read " + path,
		Commands: [][]string{chgrp, chmod},
		Apply: func(_ context.Context, tx *plan.Tx) error {
			return tx.ChangeAccess(plan.Access{Path: path, Seen: info, Mode: info.Mode()&^fs.ModeType | bits, Group: &c.account.GID})
		},
	}}}
}

const ownershipAdvice = "A daemon must own its keys, its cache, its sockets and its log. " +
	"They are often left to root when `user` is set after the first start."

// unreadableKey finds the first of the daemon's keys that its user cannot read. Salt gives the user its directory of
// keys, but not the files that lie directly in it.
func (c accessCheck) unreadableKey(ctx context.Context) []check.Issue {
	dir := c.daemon.config.PKIDir()
	for _, name := range keyFilesOf(c.daemon.role) {
		file := filepath.Join(dir, name)
		// A master of 3008 names its keys after its id, and leaves links under the old names.
		if target, err := c.host.Resolve(file); err == nil && filepath.Dir(target) == dir {
			file = target
		}
		closed := barrier(ctx, c.host, c.account.User, file, check.MayRead)
		if closed.Info == nil || !c.host.Exists(file) || !python.Within(closed.Path, dir) {
			continue
		}
		found := noAccess(c.daemon, c.account.User, "read", closed)
		found.Advice = ownershipAdvice
		if behind, ok := check.BehindLink(c.host, file); ok {
			found.Evidence, found.Advice = append(found.Evidence, behind), check.LinkAdvice
		} else if c.isSaltsKeyDir(dir) {
			found.Commands = []string{text.Command("chown", "-R", c.account.Name, dir)}
		}
		return []check.Issue{{Finding: found}}
	}
	return nil
}

// keyFilesOf names the files in a daemon's pki_dir that it reads at every start, or else writes.
func keyFilesOf(role string) []string {
	switch role {
	case salt.Master:
		return []string{"master.pem", "master.pub"}
	case salt.Minion:
		return []string{"minion.pem", "minion.pub", "minion_master.pub"}
	}
	return nil
}

// isSaltsKeyDir is false for a directory outside Salt's own places, since the daemon's user may have chosen its pki_dir.
func (c accessCheck) isSaltsKeyDir(dir string) bool {
	return c.host.Direct(dir) && (python.Within(dir, c.daemon.config.Dir+"/pki") || python.Within(dir, "/var/lib/salt"))
}
