package saltcheck

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"

	"github.com/saltup/saltup/doctor/internal/check"
	"github.com/saltup/saltup/finding"
	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/plan"
	"github.com/saltup/saltup/internal/python"
	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/saltconf"
	"github.com/saltup/saltup/internal/text"
)

// CheckConfiguration finds the configuration files that Salt cannot read, or cannot use.
func (setup *Setup) CheckConfiguration(ctx context.Context) (issues []check.Issue, skipped error) {
	daemons := setup.daemons()
	// salt-call and salt-ssh read these two files even where no daemon runs.
	for _, role := range []string{salt.Master, salt.Minion} {
		if len(setup.request.Roles) == 0 && !slices.ContainsFunc(daemons, func(d saltDaemon) bool { return d.role == role }) {
			for _, err := range setup.config(role).Errors {
				if !errors.Is(err, fs.ErrPermission) {
					issues = append(issues, unusableConfiguration(err))
				}
			}
		}
	}
	for _, d := range daemons {
		errs := slices.Clone(d.config.Errors)
		if _, err := d.config.Masters(); err != nil && hasMaster(d) {
			bad, _ := errors.AsType[*saltconf.Error](err)
			errs = append(errs, bad)
		}
		for _, err := range errs {
			if errors.Is(err, fs.ErrPermission) {
				skipped = check.Skip("needs root to read " + err.Path)
			} else {
				issues = append(issues, unusableConfiguration(err))
			}
		}
		issues = append(issues, configurationAccess(ctx, setup, d)...)
	}
	return issues, skipped
}

// unusableConfiguration reports a file that Salt cannot parse. It never quotes the line, which may hold a password.
func unusableConfiguration(err *saltconf.Error) check.Issue {
	return check.Issue{Finding: finding.Finding{
		Kind: finding.Configuration, Severity: finding.Error, Subject: err.Path,
		Summary: "Salt cannot use " + err.Error(),
		Advice: "Correct the file and restart the daemon. " +
			"Until then a minion does not start, and a master at best goes on without every setting in that file.",
	}}
}

// configurationAccess checks that the account which a daemon runs as can read its configuration and its keys.
func configurationAccess(ctx context.Context, setup *Setup, d saltDaemon) []check.Issue {
	name := cmp.Or(d.config.User(), d.status.User)
	if name == "" || name == "root" || setup.host.Root != "" {
		return nil
	}
	account, err := host.LookupUser(name)
	if err != nil {
		where := cmp.Or(d.config.Where("user").String(), d.status.UnitPath)
		return []check.Issue{{Finding: finding.Finding{
			Kind: finding.Configuration, Severity: finding.Error, Subject: cmp.Or(d.config.Where("user").Path, d.status.UnitPath),
			Summary:  fmt.Sprintf("%s is set to run as %q, and there is no such user", d.name, name),
			Evidence: []string{"It is set in " + where},
			Advice:   "Create the account, or name one that exists.",
		}}}
	}
	var issues []check.Issue
	for _, file := range d.config.Files {
		if path, info := barrier(ctx, setup.host, account, file); info != nil {
			issues = append(issues, unreadableConfiguration(setup.host, d, account, file, check.SeenFile{Path: path, Info: info}))
		}
	}
	// When Salt starts as root, it hands most of its keys to the user by itself.
	if !d.status.Failed && d.status.User == "" {
		return issues
	}
	keys := d.config.PKIDir()
	for _, file := range setup.host.Glob(keys + "/*.pem") {
		if path, info := barrier(ctx, setup.host, account, file); info != nil && python.Within(path, keys) {
			found := noAccess(d, account, path, info)
			found.Advice = "A daemon must own its keys, its cache, its sockets and its log. " +
				"They are often left to root when `user` is set after the first start."
			if behind, ok := check.BehindLink(setup.host, file); ok {
				found.Evidence, found.Advice = append(found.Evidence, behind), check.LinkAdvice
			} else if owned := daemonsOwnDirs(setup.host, d); slices.Contains(owned, keys) {
				found.Commands = []string{text.Command(append([]string{"chown", "-R", account.Name}, owned...)...)}
			}
			return append(issues, check.Issue{Finding: found})
		}
	}
	return issues
}

// daemonsOwnDirs returns the directories that a daemon must own. It leaves out any that lies behind a link, and a pki_dir
// outside Salt's own places, since the daemon's user may have chosen those.
func daemonsOwnDirs(h *host.Host, d saltDaemon) []string {
	run, _ := h.Resolve("/var/run")
	dirs := []string{"/var/cache/salt/" + d.role, run + "/salt/" + d.role, "/var/log/salt"}
	if keys := d.config.PKIDir(); python.Within(keys, d.config.Dir) || python.Within(keys, "/var/lib/salt") {
		dirs = slices.Insert(dirs, 0, keys)
	}
	return slices.DeleteFunc(dirs, func(dir string) bool { return !h.Direct(dir) })
}

// barrier returns the first directory on the way to a file, or the file itself,
// that keeps an account out. The info is nil when there is none.
func barrier(ctx context.Context, h *host.Host, account host.User, file string) (string, fs.FileInfo) {
	closed := check.ClosedIn(h, account, file)
	if len(closed) == 0 {
		return "", nil
	}
	// An access control list may grant what the mode does not, so root tries the file as that account.
	if h.IsRoot() {
		if _, err := h.Run(ctx, host.Cmd{Args: []string{"test", "-r", file}, User: account.Name, Dir: "/"}); err == nil {
			return "", nil
		}
	}
	info, _ := h.Lstat(closed[0])
	return closed[0], info
}

func noAccess(d saltDaemon, account host.User, path string, info fs.FileInfo) finding.Finding {
	uid, gid := host.OwnerOf(info)
	return finding.Finding{
		Kind: finding.Permissions, Severity: finding.Error, Subject: path,
		Summary:  fmt.Sprintf("%s runs as %s, who cannot read %s", d.name, account.Name, path),
		Evidence: []string{fmt.Sprintf("%s has mode %04o, owner %d and group %d", path, info.Mode().Perm(), uid, gid)},
	}
}

// unreadableConfiguration reports a file that a daemon cannot read. Its repair opens the file to the daemon's group and
// nobody else, since configuration holds passwords.
func unreadableConfiguration(h *host.Host, d saltDaemon, account host.User, file string, closed check.SeenFile) check.Issue {
	path, info := closed.Path, closed.Info
	found := check.Issue{Finding: noAccess(d, account, path, info)}
	if behind, ok := check.BehindLink(h, file); ok {
		found.Evidence, found.Advice = append(found.Evidence, behind), check.LinkAdvice
		return found
	}
	found.Advice = "Let the group of " + account.Name + " read it. Do not open it to everyone: configuration often holds passwords."
	// The daemon's user can often write a drop-in, and so `include` any file at all. Only Salt's own files get a command.
	if !python.Within(file, d.config.Dir) || python.Within(file, d.config.Dir+"/pki") || host.HasOtherNames(info) {
		found.Advice = "If it is a part of Salt's configuration, let the group of " + account.Name + " read it, and nobody else."
		return found
	}
	grant, bits := "g+r", fs.FileMode(0o040)
	if info.IsDir() {
		grant, bits = "g+rx", 0o050
	}
	chgrp, chmod := []string{"chgrp", strconv.Itoa(account.GID), path}, []string{"chmod", grant, path}
	found.Commands = []string{text.Command(chgrp...), text.Command(chmod...)}
	// Whoever closed something outside Salt's own directory, or gave it to
	// another group, had a reason.
	if uid, gid := host.OwnerOf(info); !python.Within(path, d.config.Dir) || gid != 0 || uid == account.UID {
		return found
	}
	found.Repair.Steps = []plan.Step{{
		Title:    "Let " + account.Name + " read " + path,
		Commands: [][]string{chgrp, chmod},
		Apply: func(_ context.Context, tx *plan.Tx) error {
			return tx.ChangeAccess(plan.Access{Path: path, Seen: info, Mode: info.Mode()&^fs.ModeType | bits, Group: &account.GID})
		},
	}}
	return found
}
