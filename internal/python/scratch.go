package python

import (
	"errors"
	"io/fs"
	"os"

	"github.com/saltup/saltup/internal/host"
)

// Scratch makes a directory that only the given account can enter; empty means the current one. The directory exists
// before any other process can learn its name, so nobody can plant a file in it. The caller removes it.
func Scratch(user string) (string, error) {
	// A file system in memory is tried first, so that not even the modification time of /tmp changes.
	for _, parent := range []string{"/dev/shm", "/tmp", "/var/tmp"} {
		// Without the sticky bit, anybody could put another directory in the place of ours.
		if info, err := os.Stat(parent); err != nil || (info.Mode()&0o002 != 0 && info.Mode()&fs.ModeSticky == 0) {
			continue
		}
		dir, err := os.MkdirTemp(parent, "saltup-probe-")
		if err != nil {
			continue
		}
		if err := giveTo(user, dir); err != nil {
			return "", errors.Join(err, os.Remove(dir))
		}
		return dir, nil
	}
	return "", errors.New("cannot make a directory in /dev/shm, /tmp or /var/tmp")
}

func giveTo(user, dir string) error {
	// The umask may have taken the owner's own permissions away.
	if err := os.Chmod(dir, 0o700); err != nil || user == "" {
		return err
	}
	account, err := host.LookupUser(user)
	if err != nil {
		return err
	}
	return os.Lchown(dir, account.UID, account.GID)
}
