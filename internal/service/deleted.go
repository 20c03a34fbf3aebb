package service

import (
	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/salt"
)

// Trace is what enabling a service has written. It outlasts the service's own file.
type Trace struct {
	// Path is a link or a file of settings, or "" if the service is not enabled. Target is where a link leads.
	Path, Target string
}

// TraceOfEnabling returns what starts a service at boot, also for one that the init system no longer knows.
func TraceOfEnabling(h *host.Host, m Manager, name string) Trace {
	var links []string
	switch m.(type) {
	case systemd:
		links = h.Glob("/etc/systemd/system/*.wants")
		name += ".service"
	case openrc:
		links = h.Glob("/etc/runlevels/*")
	case rcd:
		return Trace{Path: readRCSettings(h, rcName(name)).enabledBy()}
	}
	for _, dir := range links {
		if target := h.Readlink(dir + "/" + name); target != "" {
			return Trace{Path: dir + "/" + name, Target: target}
		}
	}
	return Trace{}
}

// PackagedPaths returns the places where a package may put a daemon's service.
func PackagedPaths(m Manager, name string) []string {
	if _, ok := m.(systemd); !ok {
		path, _ := m.Unit(unitOf(name).Role, "")
		return []string{path}
	}
	if unit := unitOf(name); unit.Instance != "" {
		name = salt.Program(unit.Role) + "@"
	}
	return []string{"/usr/lib/systemd/system/" + name + ".service", "/lib/systemd/system/" + name + ".service"}
}
