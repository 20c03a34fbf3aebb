package installers

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/saltup/saltup/internal/pkgmgr"
	"github.com/saltup/saltup/internal/plan"
	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/service"
)

func (j *job) installedPorts(ctx context.Context) map[string]string {
	installed := map[string]string{}
	for _, port := range pkgmgr.InstalledPorts(ctx, j.h, salt.PortOrigin) {
		installed[port.Name] = port.Version
	}
	return installed
}

// offeredPorts returns the flavours in the catalogue, the preferred one first.
func (j *job) offeredPorts(ctx context.Context) []offer {
	var offers []offer
	for _, port := range pkgmgr.OfferedPorts(ctx, j.h, salt.PortOrigin) {
		offers = append(offers, offer{port.Name, port.Version})
	}
	return offers
}

// portPython returns the Python of the installed port, as "3.12", or "".
func (j *job) portPython(ctx context.Context) string {
	for _, port := range pkgmgr.InstalledPorts(ctx, j.h, salt.PortOrigin) {
		if digits := strings.TrimPrefix(port.Flavour(), "py"); len(digits) > 1 {
			return digits[:1] + "." + digits[1:]
		}
	}
	return ""
}

// replacedFlavour returns the installed package, if that of another Python takes its place.
func (p *packageJob) replacedFlavour() string {
	if old := p.installedBase(); p.platform.OS == "freebsd" && old != p.baseName() {
		return old
	}
	return ""
}

func (p *packageJob) flavourDetails() []string {
	switch {
	case p.baseName() == salt.PortOrigin:
		return []string{"Only one Python flavour is installed. The catalogue decides which."}
	case p.replacedFlavour() != "":
		return []string{"It replaces " + p.replacedFlavour() + ". The daemons are stopped meanwhile."}
	}
	return nil
}

// stopForOtherFlavour stops the daemons before their package gives way to that of
// another Python. rc.d knows a daemon by its interpreter, so the new script would
// overlook the old process and start a second one beside it.
func (p *packageJob) stopForOtherFlavour(ctx context.Context, tx *plan.Tx) error {
	if p.replacedFlavour() == "" {
		return nil
	}
	defer p.daemons.forgetStatuses()
	for _, role := range onlyDaemons(p.roles) {
		switch status := p.status(ctx, role); {
		case !status.Running:
		case p.req.NoStart:
			tx.Notify(fmt.Sprintf("%s keeps running on the old Python, where rc.d no longer sees it: `kill %d` before you start it again", salt.Program(role), status.PID))
		default:
			if err := tx.AfterUndo(p.command(service.Start, role)...); err != nil {
				return err
			}
			if err := p.stop(ctx, tx, role); err != nil {
				return err
			}
		}
	}
	return nil
}

const pidFilePatience = 10 * time.Second

// awaitPIDFile bridges the moment in which rc.d calls a daemon stopped that it
// has just started: Salt detaches first, and only then writes its pidfile.
func (j *job) awaitPIDFile(ctx context.Context, role string) {
	if j.services.Name() == "systemd" || j.hasNoWork(role) {
		return
	}
	for end := time.Now().Add(pidFilePatience); ctx.Err() == nil && time.Now().Before(end); time.Sleep(settlePoll) {
		if j.daemons.forgetStatuses(); j.status(ctx, role).Running {
			return
		}
	}
}
