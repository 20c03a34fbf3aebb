package host

import (
	"context"
	"fmt"
	"os"
	"os/user"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// User is an account on the running machine.
type User struct {
	Name, Home string
	UID, GID   int
	Groups     []uint32
}

const (
	// Nobody is the ID of the account that owns nothing, on Linux and on FreeBSD.
	Nobody = 65534
	// NoHome is the home of an account that has none.
	NoHome = "/nonexistent"
)

// LookupUser finds an account by name or number. A number needs no entry anywhere, as is usual in a container.
func LookupUser(name string) (User, error) {
	found, err := user.Lookup(name)
	if err != nil {
		found, err = user.LookupId(name)
	}
	if err != nil {
		found = fromDirectoryService(name)
	}
	if found == nil {
		if uid, err := strconv.ParseUint(name, 10, 31); err == nil {
			return User{Name: name, Home: NoHome, UID: int(uid), GID: Nobody}, nil
		}
		return User{}, fmt.Errorf("there is no user %q on this machine", name)
	}
	account := User{Name: found.Username, Home: found.HomeDir}
	if account.UID, err = strconv.Atoi(found.Uid); err == nil {
		account.GID, err = strconv.Atoi(found.Gid)
	}
	if err != nil {
		return User{}, fmt.Errorf("the entry of the user %q is damaged: %w", name, err)
	}
	groups, _ := found.GroupIds()
	for _, group := range groups {
		if id, err := strconv.ParseUint(group, 10, 32); err == nil {
			account.Groups = append(account.Groups, uint32(id))
		}
	}
	return account, nil
}

// fromDirectoryService asks the C library, which also knows the accounts of LDAP and of systemd. Without cgo, Go reads
// only /etc/passwd.
func fromDirectoryService(name string) *user.User {
	if name == "" || name[0] == '-' {
		return nil
	}
	result, _ := new(Host).Run(context.Background(), Cmd{Args: []string{"getent", "passwd", name}, Timeout: 10 * time.Second})
	fields := strings.Split(strings.TrimSpace(result.Stdout), ":")
	if len(fields) != 7 {
		return nil
	}
	return &user.User{Username: fields[0], Uid: fields[2], Gid: fields[3], HomeDir: fields[5]}
}

// credential is nil for the current user, who needs no privilege to stay so.
func (u User) credential() *syscall.Credential {
	if u.UID == os.Geteuid() {
		return nil
	}
	return &syscall.Credential{Uid: uint32(u.UID), Gid: uint32(u.GID), Groups: u.Groups}
}
