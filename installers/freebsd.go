package installers

import (
	"context"
	"strings"

	"github.com/saltup/saltup/internal/pkgmgr"
)

// portOrigin is Salt's port. Its package is named after a Python flavour, which
// changes with FreeBSD's default Python, so only the origin is known beforehand.
const portOrigin = "sysutils/py-salt"

func (j *job) installedPorts(ctx context.Context) map[string]string {
	installed := map[string]string{}
	for _, port := range pkgmgr.InstalledPorts(ctx, j.h, portOrigin) {
		installed[port.Name] = port.Version
	}
	return installed
}

// offeredPorts returns the flavours in the catalogue, the preferred one first.
func (j *job) offeredPorts(ctx context.Context) []offer {
	var offers []offer
	for _, port := range pkgmgr.OfferedPorts(ctx, j.h, portOrigin) {
		offers = append(offers, offer{port.Name, port.Version})
	}
	return offers
}

// portPython returns the Python of the installed port, as "3.12", or "".
func (j *job) portPython(ctx context.Context) string {
	for _, port := range pkgmgr.InstalledPorts(ctx, j.h, portOrigin) {
		if digits := strings.TrimPrefix(port.Flavour(), "py"); len(digits) > 1 {
			return digits[:1] + "." + digits[1:]
		}
	}
	return ""
}
