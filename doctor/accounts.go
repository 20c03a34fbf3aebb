package doctor

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/python"
	"github.com/saltup/saltup/internal/text"
)

// This file decides as whom the doctor runs code. Code that the user named, or has on PATH, runs as that user. Code that
// the doctor finds by itself runs as the account that a service or a state gives it. Where that is root and another
// account can change the code, it runs as that other account. docs/trust.md has the same rules for users.

func currentAccount() host.User {
	account, _ := host.LookupUser(strconv.Itoa(os.Geteuid()))
	return account
}

// accountFor returns the account as which to run code that the doctor found by itself. configured is the user that a
// service or a state names for it, if any, and control is asked only when that does not decide.
func accountFor(h *host.Host, configured string, control func() host.Control) host.User {
	if account, err := host.LookupUser(configured); err == nil && account.UID != 0 && h.IsRoot() {
		return account
	}
	c, uid := control(), os.Geteuid()
	switch {
	case len(c.Owners) == 1:
		uid = c.Owners[0]
	// With several owners, each could put code in the place of the other's.
	case len(c.Owners) > 1, c.Shared && h.IsRoot():
		uid = host.Nobody
	}
	account, _ := host.LookupUser(strconv.Itoa(uid))
	return account
}

// controlOfPython says who can change what runs when a launcher starts: the launcher, the interpreter, its libraries,
// and the directories that the environment adds to them.
func controlOfPython(h *host.Host, l python.Launcher, env []string) host.Control {
	control := h.ControlOf(l.Path, l.Script, l.Python)
	prefixes := []string{filepath.Dir(filepath.Dir(l.Python))}
	if resolved, err := h.Resolve(l.Python); err == nil {
		prefixes = append(prefixes, filepath.Dir(filepath.Dir(resolved)))
	}
	for _, prefix := range slices.Compact(prefixes) {
		// The system's own Python is trusted like the rest of the system.
		if prefix == "/" || prefix == "/usr" || !filepath.IsAbs(prefix) {
			continue
		}
		for _, pattern := range []string{"/pyvenv.cfg", "/bin/pyvenv.cfg", "/lib*/python*", "/lib*/pypy*", "/extras-*"} {
			for _, path := range h.Glob(host.QuoteGlob(prefix) + pattern) {
				control.AddTree(h, path)
			}
		}
	}
	for _, entry := range slices.Concat(env, l.Env) {
		name, value, _ := strings.Cut(entry, "=")
		for _, dir := range filepath.SplitList(value) {
			if changesImports(name) && filepath.IsAbs(dir) && h.Exists(dir) {
				control.AddTree(h, dir)
			}
		}
	}
	return control
}

// changesImports reports whether an environment variable can change the code that Python loads.
func changesImports(name string) bool {
	return strings.HasPrefix(name, "PYTHON") || strings.HasPrefix(name, "LD_") || name == "SALT_EXTRAS_DIR"
}

// onSearchPath reports whether a program lies in a directory of the user's own PATH.
func onSearchPath(h *host.Host, program string) bool {
	return slices.ContainsFunc(h.SearchPath(), func(dir string) bool { return filepath.Clean(dir) == filepath.Dir(program) })
}

// guardedHost returns a machine on which each command runs as accountFor decides. It is for following a launcher that
// the doctor found by itself, since that runs the version manager which a shim names.
func guardedHost(h *host.Host, configured string) *host.Host {
	guarded := *h
	guarded.Runner = func(ctx context.Context, c host.Cmd) host.Result {
		account := accountFor(h, configured, func() host.Control { return h.ControlOf(c.Args[0]) })
		result, _ := h.Run(ctx, commandAs(account, c))
		return result
	}
	return &guarded
}

// environmentOf is all that another account's code is told: the user's own environment may hold secrets.
func environmentOf(account host.User) []string {
	return []string{"HOME=" + cmp.Or(account.Home, host.NoHome), "PATH=" + host.SystemPath}
}

func commandAs(account host.User, c host.Cmd) host.Cmd {
	if account.UID != os.Geteuid() {
		c.User, c.CleanEnv, c.Env, c.Dir = account.Name, true, append(environmentOf(account), c.Env...), "/"
	}
	return c
}

// typedAs returns a command as root should paste it, so that it runs as the given account.
func typedAs(h *host.Host, account host.User, args ...string) string {
	switch {
	case account.UID == os.Geteuid():
		return text.Command(args...)
	case h.LookPath("runuser") != "":
		return text.Command(append([]string{"runuser", "-u", account.Name, "--"}, args...)...)
	}
	// FreeBSD has no runuser. With -m, su also takes an account that has no shell.
	return text.Command("su", "-m", account.Name, "-c", text.Command(args...))
}

// ownerOf returns the account that owns a directory, or the current one when that is root's or saltup is not root.
func ownerOf(h *host.Host, dir string) host.User {
	info, err := h.Stat(dir)
	if err != nil || !h.IsRoot() {
		return currentAccount()
	}
	uid, _ := host.OwnerOf(info)
	account, _ := host.LookupUser(strconv.Itoa(uid))
	return account
}

// runProbe is Probe.Run, but does not run another account's code as a user who cannot become that account.
func runProbe(ctx context.Context, p python.Probe, tasks ...python.Task) (python.Outcome, error) {
	if p.User != "" && !p.Host.IsRoot() {
		return python.Outcome{}, skip("needs root to start " + p.Launcher.Python + " as " + p.User)
	}
	return p.Run(ctx, tasks...)
}
