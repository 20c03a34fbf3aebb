package pycheck

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/saltup/saltup/doctor/internal/check"
	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/python"
)

// invocation is one way in which the program gets started: by whom, and with what environment.
type invocation struct {
	// service is the name of the service, or is empty for the user's own shell.
	service string
	probe   python.Probe
	// untrusted is true when the doctor came upon this code by itself: the user neither named it nor has it on PATH.
	untrusted bool
	// ranSudo marks the shell of the user who ran sudo, which is examined besides root's.
	ranSudo bool
}

// installCheckTimeout is how long an import may take when the caller wants proof of an install. It is long, because a tree
// that was just unpacked has no bytecode, and a slow machine is no reason to fail an install.
const installCheckTimeout = 3 * time.Minute

// shellInvocation starts the examined program as the user's shell would. A program that no shell of the user's would find
// is started as its service starts it, or else as the account that can change it.
func (prog *Program) shellInvocation() invocation {
	return prog.knownInvocations.Get("", func() invocation {
		if prog.Request.As != nil {
			return prog.seenBy(prog.Request.As)
		}
		inv := invocation{probe: python.Probe{Host: prog.host, Launcher: prog.Launcher}, untrusted: prog.untrusted}
		if inv.probe.KeepsBytecode = prog.Request.KeepBytecode; prog.Request.ImportsOnly {
			inv.probe.Patience = installCheckTimeout
		}
		if !inv.untrusted {
			return inv
		}
		service := prog.serviceRunning(prog.Launcher.Path)
		account := check.AccountFor(prog.host, service.User, func() host.Control { return prog.controlOfPython(prog.Launcher, nil) })
		if account.UID == os.Geteuid() {
			return inv
		}
		inv.probe.Env = slices.Concat(check.EnvironmentOf(account), service.Env)
		return inv.as(account)
	})
}

// invocations returns the invocations that could import different things. usersNeedingRoot names the users that were
// left out, because only root can run code as them.
func (prog *Program) invocations(ctx context.Context) (invocations []invocation, usersNeedingRoot []string) {
	invocations = []invocation{prog.shellInvocation()}
	for _, service := range prog.Profile.Services {
		inv := prog.serviceInvocation(ctx, service)
		if inv.probe.Launcher.Python == "" {
			continue
		}
		for _, account := range prog.serviceAccounts(ctx, service) {
			if !prog.host.IsRoot() && account.UID != os.Geteuid() {
				usersNeedingRoot = append(usersNeedingRoot, account.Name)
				continue
			}
			as := inv.as(account)
			if !slices.ContainsFunc(invocations, func(other invocation) bool { return prog.keyOf(other) == prog.keyOf(as) }) {
				invocations = append(invocations, as)
			}
		}
	}
	invocations = append(invocations, prog.sudoUsersInvocations()...)
	slices.Sort(usersNeedingRoot)
	return invocations, slices.Compact(usersNeedingRoot)
}

// serviceAccounts returns the accounts as which to examine a service. A daemon imports its core as the service's user,
// and the rest as the user that it changes to.
func (prog *Program) serviceAccounts(ctx context.Context, service Service) []host.User {
	return prog.accounts.Get(service.Name, func() []host.User {
		inv := prog.serviceInvocation(ctx, service)
		first, err := host.LookupUser(service.User)
		switch {
		case service.User != "" && err != nil:
			return nil
		case first.UID != 0:
			// Only a daemon that starts as root can change its user, whatever its configuration says.
			return []host.User{first}
		}
		first, _ = host.LookupUser("0")
		if prog.host.IsRoot() {
			first = check.AccountFor(prog.host, "", func() host.Control {
				if inv.untrusted {
					return prog.controlOfPython(inv.probe.Launcher, service.Env)
				}
				return prog.controlOfPython(python.Launcher{}, service.Env)
			})
		}
		if second, err := host.LookupUser(service.ChangesTo); err == nil && second.UID != 0 {
			return []host.User{first, second}
		}
		return []host.User{first}
	})
}

// serviceInvocation starts a service's program in that service's environment. The caller chooses the account.
func (prog *Program) serviceInvocation(ctx context.Context, service Service) invocation {
	return prog.knownInvocations.Get(service.Name, func() invocation {
		env := slices.Concat([]string{"PATH=" + host.SystemPath}, service.Env)
		inv := invocation{service: service.Name, probe: python.Probe{Host: prog.host, Launcher: prog.Launcher, Env: env}}
		h := check.GuardedHost(&host.Host{Root: prog.host.Root, Env: env, Runner: prog.host.Runner}, service.User)
		switch {
		case prog.Request.Python != "" || service.Program == "":
		case filepath.Base(service.Program) == inv.service:
			inv.probe.Launcher, _ = prog.follow(ctx, h, service.Program)
		default:
			if l, err := python.FollowCommand(ctx, h, append([]string{service.Program}, service.Args...)); err == nil {
				inv.probe.Launcher = l
			}
		}
		inv.untrusted = !prog.isTrusted(ctx, inv.probe.Launcher)
		return inv
	})
}

// trustedLaunchers returns the launchers that the user named or has on PATH.
func (prog *Program) trustedLaunchers(ctx context.Context) []python.Launcher {
	return prog.launchers.Get("trusted", func() []python.Launcher {
		launchers := slices.Concat(prog.copiesOnPath(ctx), prog.pythonCommands(ctx))
		if prog.untrusted {
			return slices.DeleteFunc(launchers, func(l python.Launcher) bool { return l.Path == prog.Launcher.Path })
		}
		return append(launchers, prog.Launcher)
	})
}

// isTrusted reports whether a launcher belongs to an install that the user named or has on PATH. It compares paths as
// they are written: another account's link to the same interpreter may lead elsewhere a moment later.
func (prog *Program) isTrusted(ctx context.Context, l python.Launcher) bool {
	return slices.ContainsFunc(prog.trustedLaunchers(ctx), func(c python.Launcher) bool {
		sameScript := l.Script == "" || filepath.Dir(l.Script) == filepath.Dir(c.Script)
		sameWrapper := l.Path == "" || l.Path == c.Path || l.Path == l.Script || onSearchPath(prog.host, l.Path)
		return l.Python == c.Python && sameScript && sameWrapper
	})
}

func (inv invocation) as(account host.User) invocation {
	inv.probe.Env = slices.Concat([]string{"HOME=" + account.Home}, inv.probe.Env)
	if account.UID != os.Geteuid() {
		inv.probe.User = account.Name
	}
	return inv
}

// keyOf is the same for two invocations that see the same modules.
func (prog *Program) keyOf(inv invocation) string {
	env := inv.probe.Env
	if env == nil {
		env = inv.probe.Host.Env
	}
	settings := map[string]string{}
	for _, entry := range slices.Concat(env, inv.probe.Launcher.Env) {
		if name, value, _ := strings.Cut(entry, "="); prog.changesImports(name) || name == "HOME" {
			settings[name] = value
		}
	}
	l := inv.probe.Launcher
	return fmt.Sprint(Identity(inv.probe.Host, l.Python), l.Flags, inv.probe.User, settings)
}

// Identity returns the same text for all the names of one Python. A venv counts as a Python of its own, although its
// interpreter is a link.
func Identity(h *host.Host, interpreter string) string {
	if venv, _ := python.VenvOf(h, interpreter); venv != "" {
		interpreter = venv
	}
	if resolved, err := h.Resolve(interpreter); err == nil {
		return resolved
	}
	return interpreter
}

// account returns the user that the invocation runs as.
func (inv invocation) account() host.User {
	if account, err := host.LookupUser(inv.probe.User); err == nil {
		return account
	}
	return check.CurrentAccount()
}

func (inv invocation) getenv(name string) string {
	h := *inv.probe.Host
	if inv.probe.Env != nil {
		h.Env = inv.probe.Env
	}
	return h.Getenv(name)
}
