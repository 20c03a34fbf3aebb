package host

import (
	"fmt"
	"os"
	"os/user"
	"strconv"
	"syscall"
)

// User is an account on the running machine.
type User struct {
	Name, Home string
	UID, GID   int
	Groups     []uint32
}

// LookupUser finds an account by name or number.
func LookupUser(name string) (User, error) {
	found, err := user.Lookup(name)
	if err != nil {
		if found, err = user.LookupId(name); err != nil {
			return User{}, fmt.Errorf("there is no user %q on this machine", name)
		}
	}
	account := User{Name: found.Username, Home: found.HomeDir}
	account.UID, _ = strconv.Atoi(found.Uid)
	account.GID, _ = strconv.Atoi(found.Gid)
	groups, _ := found.GroupIds()
	for _, group := range groups {
		if id, err := strconv.ParseUint(group, 10, 32); err == nil {
			account.Groups = append(account.Groups, uint32(id))
		}
	}
	return account, nil
}

// credential is nil for the current user, who needs no privilege to stay so.
func (u User) credential() *syscall.Credential {
	if u.UID == os.Geteuid() {
		return nil
	}
	return &syscall.Credential{Uid: uint32(u.UID), Gid: uint32(u.GID), Groups: u.Groups}
}
