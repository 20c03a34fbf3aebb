package check

import (
	"cmp"
	"context"
	"os"
	"strconv"

	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/text"
)

// This file decides as whom the doctor runs code. Code that the user named, or has on PATH, runs as that user. Code that
// the doctor finds by itself runs as the account that a service or a state gives it. Where that is root and another
// account can change the code, it runs as that other account. docs/trust.md has the same rules for users.

// CurrentAccount returns the account that saltup runs as.
func CurrentAccount() host.User {
	account, _ := host.LookupUser(strconv.Itoa(os.Geteuid()))
	return account
}

// AccountFor returns the account as which to run code that the doctor found by itself. configured is the user that a
// service or a state names for it, if any. control says who can change the code, and is called only when configured
// does not decide.
func AccountFor(h *host.Host, configured string, control func() host.Control) host.User {
	if account, err := host.LookupUser(configured); err == nil && account.UID != 0 && h.IsRoot() {
		return account
	}
	c, uid := control(), os.Geteuid()
	switch {
	case len(c.Owners) == 1:
		uid = c.Owners[0]
	// With several owners, each could run code as the other, so the code runs as nobody.
	case len(c.Owners) > 1, c.Shared && h.IsRoot():
		uid = host.Nobody
	}
	account, _ := host.LookupUser(strconv.Itoa(uid))
	return account
}

// GuardedHost returns a machine on which each command runs as AccountFor decides. It is for following a launcher that
// the doctor found by itself, since that runs the version manager which a shim names.
func GuardedHost(h *host.Host, configured string) *host.Host {
	guarded := *h
	guarded.Runner = func(ctx context.Context, c host.Cmd) host.Result {
		account := AccountFor(h, configured, func() host.Control { return h.ControlOf(c.Args[0]) })
		result, _ := h.Run(ctx, CommandAs(account, c))
		return result
	}
	return &guarded
}

// EnvironmentOf returns the whole environment that another account's code is given. The user's own may hold secrets.
func EnvironmentOf(account host.User) []string {
	return []string{"HOME=" + cmp.Or(account.Home, host.NoHome), "PATH=" + host.SystemPath}
}

// CommandAs returns the command changed to run as an account, in a clean environment.
func CommandAs(account host.User, c host.Cmd) host.Cmd {
	if account.UID != os.Geteuid() {
		c.User, c.CleanEnv, c.Env, c.Dir = account.Name, true, append(EnvironmentOf(account), c.Env...), "/"
	}
	return c
}

// TypedAs returns a command as root should paste it, so that it runs as the given account.
func TypedAs(h *host.Host, account host.User, args ...string) []string {
	switch {
	case account.UID == os.Geteuid():
		return args
	case h.LookPath("runuser") != "":
		return append([]string{"runuser", "-u", account.Name, "--"}, args...)
	}
	// FreeBSD has no runuser. With -m, su also takes an account that has no shell.
	return []string{"su", "-m", account.Name, "-c", text.Command(args...)}
}

// OwnerOf returns the account that owns a directory, or the current one when that is root's or saltup is not root.
func OwnerOf(h *host.Host, dir string) host.User {
	info, err := h.Stat(dir)
	if err != nil || !h.IsRoot() {
		return CurrentAccount()
	}
	uid, _ := host.OwnerOf(info)
	account, _ := host.LookupUser(strconv.Itoa(uid))
	return account
}
