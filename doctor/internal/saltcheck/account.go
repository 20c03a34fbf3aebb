package saltcheck

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/saltup/saltup/doctor/internal/check"
	"github.com/saltup/saltup/finding"
	"github.com/saltup/saltup/internal/host"
)

// daemonAccount is the user as whom a daemon does its work.
type daemonAccount struct {
	host.User
	// startsAsRoot is true when the daemon changes to the user by itself. It has then read its configuration, opened its
	// log and written its pidfile as root, and has given its own directories to the user.
	startsAsRoot bool
}

// accountOf returns the account that a daemon works as, or else the reason that the daemon cannot become it.
func (setup *Setup) accountOf(d saltDaemon) (daemonAccount, *finding.Finding) {
	configured, starter := d.config.User(), d.status.User
	// Only systemd says as whom it starts a daemon. Elsewhere the status has the user that the process has by now.
	if setup.init.Name() != "systemd" && configured != "" {
		starter = ""
	}
	first, err := host.LookupUser(cmp.Or(starter, "0"))
	if err != nil {
		where := d.status.UnitPath
		if lines := unitSettings(setup.host, d, "User"); len(lines) > 0 {
			where = lines[len(lines)-1].Path
		}
		return daemonAccount{}, noSuchUser(d, starter, where, where)
	}
	if first.UID != 0 {
		first.Groups = append(first.Groups, setup.unitGroups(d)...)
	}
	if configured == "" || strings.HasPrefix(configured, "sdb://") {
		return daemonAccount{first, first.UID == 0}, nil
	}
	where := d.config.Where("user")
	second, err := host.LookupUser(configured)
	switch {
	case err != nil:
		return daemonAccount{}, noSuchUser(d, configured, where.Path, where.String())
	case first.UID == 0:
		return daemonAccount{second, true}, nil
	case first.UID == second.UID:
		return daemonAccount{first, false}, nil
	}
	return daemonAccount{}, &finding.Finding{
		Kind: finding.Configuration, Severity: finding.Error, Subject: where.Path,
		Summary:  fmt.Sprintf("%s is started as %s, who cannot change to the user %s that %s sets", d.name, first.Name, second.Name, where),
		Evidence: []string{"Its unit has User=" + starter},
		Advice:   "Name the same user in both places, or remove User= from the unit.",
	}
}

func noSuchUser(d saltDaemon, name, path, where string) *finding.Finding {
	return &finding.Finding{
		Kind: finding.Configuration, Severity: finding.Error, Subject: path,
		Summary:  fmt.Sprintf("%s is set to run as %q, and there is no such user", d.name, name),
		Evidence: []string{"It is set in " + where},
		Advice:   "Create the account, or name one that exists.",
	}
}

// unitGroups returns the groups that a unit gives its daemon, beyond those of its user.
func (setup *Setup) unitGroups(d saltDaemon) (ids []uint32) {
	for _, line := range slices.Concat(unitSettings(setup.host, d, "Group"), unitSettings(setup.host, d, "SupplementaryGroups")) {
		for name := range strings.FieldsSeq(line.value) {
			if group, err := user.LookupGroup(name); err == nil {
				name = group.Gid
			}
			if id, err := strconv.ParseUint(name, 10, 32); err == nil {
				ids = append(ids, uint32(id))
			}
		}
	}
	return ids
}

// barrier returns what keeps an account from a file: the first directory on the way that it cannot enter, or else the
// file itself if it lacks the wanted permissions there. Info is nil when nothing does, or when the doctor cannot see it.
func barrier(ctx context.Context, h *host.Host, account host.User, file string, want fs.FileMode) check.SeenFile {
	resolved, err := h.Resolve(file)
	if err != nil {
		resolved = file
	}
	var closed check.SeenFile
	for path, bits := resolved, want; filepath.Dir(path) != path; path, bits = filepath.Dir(path), check.MaySearch {
		if info, err := h.Stat(path); err == nil && !check.Permits(info, account, bits) {
			closed = check.See(h, path)
		}
	}
	if closed.Info == nil || !h.IsRoot() || h.Root != "" {
		return closed
	}
	// An access control list may grant what the mode does not, so root tries the file as that account.
	flag := "-r"
	if want&check.MayWrite != 0 {
		flag = "-w"
	} else if want == check.MaySearch {
		flag = "-x"
	}
	if _, err := h.Run(ctx, host.Cmd{Args: []string{"test", flag, file}, User: account.Name, Dir: "/"}); err == nil {
		return check.SeenFile{}
	}
	return closed
}

// noAccess starts the finding for a barrier. verb is what the account cannot do.
func noAccess(d saltDaemon, account host.User, verb string, closed check.SeenFile) finding.Finding {
	uid, gid := host.OwnerOf(closed.Info)
	return finding.Finding{
		Kind: finding.Permissions, Severity: finding.Error, Subject: closed.Path,
		Summary:  fmt.Sprintf("%s runs as %s, who cannot %s %s", d.name, account.Name, verb, closed.Path),
		Evidence: []string{fmt.Sprintf("%s has mode %04o, owner %d and group %d", closed.Path, closed.Info.Mode().Perm(), uid, gid)},
	}
}
