package saltcheck

import (
	"strings"

	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/saltconf"
)

// unitSetting is one NAME=value line of a systemd unit.
type unitSetting struct {
	value string
	saltconf.Position
}

// unitSettings returns the lines of a daemon's unit and drop-ins that set a name, in systemd's order. An empty value
// cancels the lines before it, as it does for systemd.
func unitSettings(h *host.Host, d saltDaemon, name string) (found []unitSetting) {
	for _, path := range append([]string{d.status.UnitPath}, d.status.DropIns...) {
		for i, line := range strings.Split(h.ReadText(path), "\n") {
			key, value, _ := strings.Cut(line, "=")
			if strings.TrimSpace(key) != name {
				continue
			}
			if value = strings.TrimSpace(value); value == "" {
				found = nil
			} else {
				found = append(found, unitSetting{value, saltconf.Position{Path: path, Line: i + 1}})
			}
		}
	}
	return found
}
