package check

import (
	"context"
	"path/filepath"

	"github.com/saltup/saltup/detect"
	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/pkgmgr"
)

// Machine is the machine under examination. It does not change while the checks run.
type Machine struct {
	Host     *host.Host
	Platform detect.Platform
	// Packages is nil where saltup cannot drive the package manager.
	Packages pkgmgr.Manager
}

// NewMachine identifies the machine behind a host.
func NewMachine(ctx context.Context, h *host.Host) (*Machine, error) {
	platform, err := detect.Detect(ctx, h.Root)
	if err != nil {
		return nil, &InputError{err}
	}
	return &Machine{Host: h, Platform: platform, Packages: pkgmgr.For(h, platform.PackageManager)}, nil
}

// PackageOf names the package that put a file there.
func (m *Machine) PackageOf(ctx context.Context, path string) (string, bool) {
	if m.Packages == nil {
		return "", false
	}
	return m.Packages.Owner(ctx, path)
}

// OnPath finds a program as a shell does. Failing that, it returns a link of that name that leads nowhere, or "".
func OnPath(h *host.Host, name string) string {
	if path := h.LookPath(name); path != "" {
		return path
	}
	for _, dir := range h.SearchPath() {
		if path := filepath.Join(dir, name); h.Occupied(path) && !h.Exists(path) {
			return path
		}
	}
	return ""
}
