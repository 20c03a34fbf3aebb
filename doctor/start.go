package doctor

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/python"
	"github.com/saltup/saltup/internal/salt"
)

// start is one way in which the program gets started.
type start struct {
	// service names the daemon, or is empty for the user's own shell.
	service string
	probe   python.Probe
	// found is true when the doctor came upon this code by itself: the user neither named it nor has it on PATH.
	found bool
}

// proofPatience is long, because a tree that was just unpacked has no bytecode
// and a slow machine is no reason to fail an install.
const proofPatience = 3 * time.Minute

// shellStart starts the examined program as the user's shell would. A program that no shell of the user's would find
// is started as its service starts it, or else as the account that can change it.
func (f *facts) shellStart() start {
	return f.knownStarts.get("", func() start {
		s := start{probe: python.Probe{Host: f.host, Launcher: f.launcher}, found: f.launcherFound}
		if f.opts.ImportsOnly {
			s.probe.Patience = proofPatience
		}
		if !s.found {
			return s
		}
		daemon := f.daemonRunning(f.launcher.Path)
		account := accountFor(f.host, daemon.User, func() host.Control { return controlOfPython(f.host, f.launcher, nil) })
		if account.UID == os.Geteuid() {
			return s
		}
		s.probe.Env = slices.Concat(environmentOf(account), daemon.Env)
		return s.as(account)
	})
}

// starts returns the ways of starting the program that could import different
// things, and the users whom it takes root to be.
func (f *facts) starts(ctx context.Context) (starts []start, unreached []string) {
	starts = []start{f.shellStart()}
	for _, role := range f.roles {
		s := f.serviceStart(ctx, role)
		if s.probe.Launcher.Python == "" {
			continue
		}
		for _, account := range f.serviceAccounts(ctx, role) {
			if !f.host.IsRoot() && account.UID != os.Geteuid() {
				unreached = append(unreached, account.Name)
				continue
			}
			as := s.as(account)
			if !slices.ContainsFunc(starts, func(other start) bool { return other.key() == as.key() }) {
				starts = append(starts, as)
			}
		}
	}
	slices.Sort(unreached)
	return starts, slices.Compact(unreached)
}

// serviceAccounts returns the accounts as which to examine a daemon. Salt imports its core as the service's user, and
// its modules as the user in its configuration.
func (f *facts) serviceAccounts(ctx context.Context, role string) []host.User {
	return f.accounts.get(role, func() []host.User {
		s, daemon := f.serviceStart(ctx, role), f.daemons[role]
		first, err := host.LookupUser(daemon.User)
		switch {
		case daemon.User != "" && err != nil:
			return nil
		case first.UID != 0:
			// Only a daemon that starts as root can change its user, whatever its configuration says.
			return []host.User{first}
		}
		first, _ = host.LookupUser("0")
		if f.host.IsRoot() {
			first = accountFor(f.host, "", func() host.Control {
				if s.found {
					return controlOfPython(f.host, s.probe.Launcher, daemon.Env)
				}
				return controlOfPython(f.host, python.Launcher{}, daemon.Env)
			})
		}
		if second, err := host.LookupUser(f.saltConfig(role).User()); err == nil && second.UID != 0 {
			return []host.User{first, second}
		}
		return []host.User{first}
	})
}

// serviceStart starts a daemon's program in its service's environment. The caller chooses the account.
func (f *facts) serviceStart(ctx context.Context, role string) start {
	return f.knownStarts.get(role, func() start {
		daemon := f.daemons[role]
		env := slices.Concat([]string{"PATH=" + host.SystemPath}, daemon.Env)
		s := start{service: salt.Program(role), probe: python.Probe{Host: f.host, Launcher: f.launcher, Env: env}}
		h := guardedHost(&host.Host{Root: f.host.Root, Env: env, Runner: f.host.Runner}, daemon.User)
		switch {
		case f.opts.Python != "" || daemon.Program == "":
		case filepath.Base(daemon.Program) == s.service:
			s.probe.Launcher, _ = f.follow(ctx, h, daemon.Program)
		default:
			if l, err := python.FollowCommand(ctx, h, append([]string{daemon.Program}, daemon.Args...)); err == nil {
				s.probe.Launcher = l
			}
		}
		s.found = !f.isChosen(ctx, s.probe.Launcher)
		return s
	})
}

// chosen returns the launchers that the user named or has on PATH.
func (f *facts) chosen(ctx context.Context) []python.Launcher {
	return f.commands.get("chosen", func() []python.Launcher {
		launchers := slices.Concat(f.copies(ctx), f.pythonCommands(ctx))
		if f.launcherFound {
			return slices.DeleteFunc(launchers, func(l python.Launcher) bool { return l.Path == f.launcher.Path })
		}
		return append(launchers, f.launcher)
	})
}

// isChosen reports whether a launcher belongs to an install that the user named or has on PATH. It compares paths as
// they are written: another account's link to the same interpreter may lead elsewhere a moment later.
func (f *facts) isChosen(ctx context.Context, l python.Launcher) bool {
	return slices.ContainsFunc(f.chosen(ctx), func(c python.Launcher) bool {
		sameScript := l.Script == "" || filepath.Dir(l.Script) == filepath.Dir(c.Script)
		sameWrapper := l.Path == "" || l.Path == c.Path || l.Path == l.Script || onSearchPath(f.host, l.Path)
		return l.Python == c.Python && sameScript && sameWrapper
	})
}

func (s start) as(account host.User) start {
	s.probe.Env = slices.Concat([]string{"HOME=" + account.Home}, s.probe.Env)
	if account.UID != os.Geteuid() {
		s.probe.User = account.Name
	}
	return s
}

// key is the same for two starts that see the same modules.
func (s start) key() string {
	env := s.probe.Env
	if env == nil {
		env = s.probe.Host.Env
	}
	settings := map[string]string{}
	for _, entry := range slices.Concat(env, s.probe.Launcher.Env) {
		if name, value, _ := strings.Cut(entry, "="); changesImports(name) || name == "HOME" {
			settings[name] = value
		}
	}
	l := s.probe.Launcher
	return fmt.Sprint(identity(s.probe.Host, l.Python), l.Flags, s.probe.User, settings)
}

// identity is the same for all the names of one Python. A venv is a Python of
// its own, although its interpreter is a link.
func identity(h *host.Host, interpreter string) string {
	if venv, _ := python.VenvOf(h, interpreter); venv != "" {
		interpreter = venv
	}
	if resolved, err := h.Resolve(interpreter); err == nil {
		return resolved
	}
	return interpreter
}
