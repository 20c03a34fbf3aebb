package service

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/salt"
)

// Instances returns, in order, the names of a role's services where it has several: NAME for each salt-proxy@NAME that is
// enabled, runs or has failed. With no init system, they are those that run. rc.d and OpenRC have no service for each name.
func Instances(ctx context.Context, h *host.Host, m Manager, role string) []string {
	var names []string
	switch m.(type) {
	case systemd:
		pattern := salt.Program(role) + "@*.service"
		// list-units leaves out a unit that is enabled and has not run since the boot.
		units := h.Glob("/etc/systemd/system/*.wants/" + pattern)
		result, _ := query(ctx, h, "systemctl", "list-units", "--plain", "--no-legend", "--full", "--no-pager", pattern)
		for _, unit := range append(units, strings.Fields(result.Stdout)...) {
			if matches, _ := filepath.Match(pattern, filepath.Base(unit)); matches {
				names = append(names, unitOf(strings.TrimSuffix(filepath.Base(unit), ".service")).Instance)
			}
		}
	case none:
		for _, process := range findProcesses(h, salt.Unit{Role: role}) {
			names = append(names, proxyID(process.Args))
		}
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == "" })
}
