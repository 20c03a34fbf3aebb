package saltcheck

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/saltup/saltup/doctor/internal/check"
	"github.com/saltup/saltup/finding"
	"github.com/saltup/saltup/internal/daemon"
	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/service"
	"github.com/saltup/saltup/internal/text"
)

// This file is about faults in the way that a service starts its daemon.

// confinements are the settings of a systemd unit under which no daemon of Salt's can work, unless an exception is set too.
var confinements = []struct {
	name, values, exception, effect string
	// ofNetwork marks those that do not matter to a minion without a master.
	ofNetwork bool
}{
	{"PrivateNetwork", "yes true on 1", "JoinsNamespaceOf", "cuts %s off from the network, and from this machine's own ports", true},
	{"IPAddressDeny", "any", "IPAddressAllow", "forbids %s every connection", true},
	{"ProtectSystem", "strict", "ReadWritePaths", "lets %s write neither its pidfile nor its cache", false},
}

// confiningUnit names the line of a unit that keeps a daemon from working. It says nothing of one that works all the same.
func (setup *Setup) confiningUnit(ctx context.Context, d saltDaemon) (issues []check.Issue) {
	if setup.init.Name() != "systemd" || !d.inUse() || setup.observe(ctx, d).Stage == daemon.Working {
		return nil
	}
	for _, c := range confinements {
		lines := unitSettings(setup.host, d, c.name)
		if len(lines) == 0 || len(unitSettings(setup.host, d, c.exception)) > 0 || (c.ofNetwork && d.role == salt.Minion && !hasMaster(d)) {
			continue
		}
		if last := lines[len(lines)-1]; slices.Contains(strings.Fields(c.values), strings.ToLower(last.value)) {
			issues = append(issues, check.Issue{Finding: finding.Finding{
				Kind: finding.Service, Severity: finding.Error, Subject: last.Path,
				Summary:  fmt.Sprintf("%s: %s=%s "+c.effect, last.Position, c.name, last.value, d.name),
				Advice:   "Remove that line, or make exceptions with " + c.exception + "=. Then have systemd read the unit again.",
				Commands: setup.serviceCommands(d.name, service.Reload, service.Restart),
			}})
		}
	}
	return issues
}

// unexecutableProgram finds a service whose program has lost its execute bits, as after a copy or a chmod -R.
func (setup *Setup) unexecutableProgram(d saltDaemon) (check.Issue, bool) {
	path, err := setup.host.Resolve(d.status.Program)
	if err != nil || d.status.Program == "" {
		return check.Issue{}, false
	}
	info, err := setup.host.Stat(path)
	if err != nil || !info.Mode().IsRegular() || info.Mode()&0o111 != 0 {
		return check.Issue{}, false
	}
	found := finding.Finding{
		Kind: finding.Permissions, Severity: finding.Error, Subject: path,
		Summary:  fmt.Sprintf("%s cannot start, because %s has mode %04o and is not executable", d.name, path, info.Mode().Perm()),
		Advice:   "Make it executable. If a whole folder was copied or changed, its other programs need the same.",
		Commands: append([]string{text.Command("chmod", "+x", path)}, setup.serviceCommands(d.name, service.Restart)...),
	}
	if behind, ok := check.BehindLink(setup.host, d.status.Program); ok {
		found.Evidence, found.Advice, found.Commands = []string{behind}, check.LinkAdvice, nil
	}
	return check.Issue{Finding: found}, true
}
