package check

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/saltup/saltup/internal/host"
)

// Viewer is another account, through whose eyes root examines a program.
type Viewer struct {
	host.User
	// Env is the whole environment that the account's code is given.
	Env []string
}

// The variables that pass from root to a viewer. Any other may hold a secret. Those of the second kind pass only to the
// user who ran sudo, since it was that user who kept them.
var (
	harmlessVariable = regexp.MustCompile(`^(?:LANG|LANGUAGE|LC_\w+|TZ|TERM|PYTHONNOUSERSITE)=`)
	keptVariable     = regexp.MustCompile(`^(?:PYTHON\w+|LD_LIBRARY_PATH|VIRTUAL_ENV)=`)
)

// NewViewer returns an account with the environment that its login would roughly have.
func NewViewer(h *host.Host, account host.User, ranSudo bool) *Viewer {
	dirs := []string{filepath.Join(account.Home, ".local/bin"), filepath.Join(account.Home, "bin"), host.SystemPath}
	if ranSudo {
		dirs = slices.Concat(dirs[:2], h.SearchPath())
	}
	env := []string{"HOME=" + account.Home, "USER=" + account.Name, "LOGNAME=" + account.Name, "PATH=" + strings.Join(dirs, ":")}
	for _, entry := range h.Env {
		if harmlessVariable.MatchString(entry) || (ranSudo && keptVariable.MatchString(entry)) {
			env = append(env, entry)
		}
	}
	return &Viewer{account, env}
}

// On returns the machine as the viewer finds it: with their PATH, and with every command run as them.
func (v *Viewer) On(h *host.Host) *host.Host {
	theirs := GuardedHost(h, v.Name)
	theirs.Env = v.Env
	return theirs
}

// CanReach reports whether the modes of a file and of the directories above it let the viewer run it, or enter it.
func (v *Viewer) CanReach(h *host.Host, path string) bool {
	resolved, err := h.Resolve(path)
	for _, at := range []string{path, resolved} {
		for ; err == nil && filepath.IsAbs(at) && at != "/"; at = filepath.Dir(at) {
			if info, err := h.Stat(at); err == nil && !Permits(info, v.User, MaySearch) {
				return false
			}
		}
	}
	return true
}
