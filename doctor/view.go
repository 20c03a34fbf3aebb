package doctor

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/saltup/saltup/doctor/internal/check"
	"github.com/saltup/saltup/internal/host"
)

// view says as whom a program is examined. In the zero value, that is only the account that saltup runs as.
type view struct {
	// as takes the place of that account, and alsoAs is examined besides it. At most one is set.
	as, alsoAs *check.Viewer
}

// chooseView applies Options.As and Options.SudoUser.
func chooseView(h *host.Host, opts Options) (view, error) {
	if opts.As != "" {
		account, err := host.LookupUser(opts.As)
		switch {
		case err != nil:
			return view{}, check.BadInput("%w. Give Options.As the name or the number of an account", err)
		case account.UID == os.Geteuid():
			return view{}, nil
		case !h.IsRoot():
			return view{}, check.BadInput("only root can examine a program as %s. Run this as root, or leave out Options.As", account.Name)
		}
		return view{as: check.NewViewer(h, account, account.Name == opts.SudoUser)}, nil
	}
	account, err := host.LookupUser(opts.SudoUser)
	if err != nil || account.UID == 0 || !h.IsRoot() {
		return view{}, nil //nolint:nilerr // Nobody ran sudo, or that account is gone: root's view is the only one.
	}
	v := check.NewViewer(h, account, true)
	// What the user typed, and what the user can change, is the user's code. Root does not run that.
	for _, name := range []string{opts.Program, opts.Python} {
		path := locate(h, name)
		if path == "" {
			path = locate(v.On(h), name)
		}
		if path != "" && slices.Contains(h.ControlOf(path).Owners, account.UID) {
			return view{as: v}, nil
		}
	}
	if len(opts.Command) > 0 {
		return view{as: v}, nil
	}
	return view{alsoAs: v}, nil
}

// locate returns the path of a program that is given by its name or by a path, or "".
func locate(h *host.Host, name string) string {
	if strings.Contains(name, "/") {
		path, _ := filepath.Abs(name)
		return path
	}
	if name == "" {
		return ""
	}
	return check.OnPath(h, name)
}

// on returns the machine as the account whose view comes first finds it.
func (v view) on(h *host.Host) *host.Host {
	if v.as == nil {
		return h
	}
	return v.as.On(h)
}

// user returns the ordinary account that has a view, if any.
func (v view) user() (host.User, bool) {
	for _, viewer := range []*check.Viewer{v.as, v.alsoAs} {
		if viewer != nil {
			return viewer.User, true
		}
	}
	return check.CurrentAccount(), os.Geteuid() != 0
}

// withViewersPaths replaces a name that only the viewer's PATH leads to, or leads elsewhere, with its path.
func (v view) withViewersPaths(h *host.Host, opts Options) Options {
	for _, name := range []*string{&opts.Program, &opts.Python} {
		if theirs := locate(v.on(h), *name); theirs != "" && theirs != locate(h, *name) {
			*name = theirs
		}
	}
	return opts
}

// withRootsHome undoes `sudo -E` for HOME. Otherwise root's Python would import what is in the user's ~/.local.
func withRootsHome(m *check.Machine, sudoUser string) *check.Machine {
	account, err := host.LookupUser(sudoUser)
	if err != nil || !m.Host.IsRoot() || m.Host.Getenv("HOME") != account.Home {
		return m
	}
	return withEnvironment(m, append(slices.Clone(m.Host.Env), "HOME="+check.CurrentAccount().Home))
}

func withEnvironment(m *check.Machine, env []string) *check.Machine {
	machine, h := *m, *m.Host
	h.Env, machine.Host = env, &h
	return &machine
}
