package doctor

import (
	"cmp"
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
}

// proofPatience is long, because a tree that was just unpacked has no bytecode
// and a slow machine is no reason to fail an install.
const proofPatience = 3 * time.Minute

func (f *facts) shellStart() start {
	s := start{probe: python.Probe{Host: f.host, Launcher: f.launcher}}
	if f.opts.ImportsOnly {
		s.probe.Patience = proofPatience
	}
	return s
}

// starts returns the ways of starting the program that could import different
// things, and the users whom it takes root to be.
func (f *facts) starts(ctx context.Context) (starts []start, unreached []string) {
	starts = []start{f.shellStart()}
	for _, role := range f.roles {
		s := f.serviceStart(ctx, role)
		// Salt imports its core as the service's user, and its modules as its own.
		for _, user := range []string{cmp.Or(f.daemons[role].User, "root"), f.saltConfig(role).User()} {
			account, err := host.LookupUser(user)
			if err != nil || s.probe.Launcher.Python == "" {
				continue
			}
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

func (f *facts) serviceStart(ctx context.Context, role string) start {
	daemon := f.daemons[role]
	env := slices.Concat([]string{"PATH=" + host.SystemPath}, daemon.Env)
	s := start{service: salt.Program(role), probe: python.Probe{Host: f.host, Launcher: f.launcher, Env: env}}
	h := &host.Host{Root: f.host.Root, Env: env, Runner: f.host.Runner}
	switch {
	case f.opts.Python != "" || daemon.Program == "":
	case filepath.Base(daemon.Program) == s.service:
		s.probe.Launcher, _ = f.follow(ctx, h, daemon.Program)
	default:
		if l, err := python.FollowCommand(ctx, h, append([]string{daemon.Program}, daemon.Args...)); err == nil {
			s.probe.Launcher = l
		}
	}
	return s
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
		name, value, _ := strings.Cut(entry, "=")
		if strings.HasPrefix(name, "PYTHON") || strings.HasPrefix(name, "LD_") || name == "HOME" || name == "SALT_EXTRAS_DIR" {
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
