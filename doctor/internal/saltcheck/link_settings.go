package saltcheck

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/saltup/saltup/doctor/internal/check"
	"github.com/saltup/saltup/finding"
	"github.com/saltup/saltup/internal/daemon"
	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/text"
)

// choice is a setting that takes one of a few words.
type choice struct {
	setting, words string
	// ofMaster tells a setting of the master from one of the daemons that sign in to it.
	ofMaster bool
}

// choices come from salt/transport/base.py, eval_master in salt/minion.py, and salt/crypt.py, as of 3008.2.
func choices() []choice {
	const signing = "PKCS1v15-SHA1 PKCS1v15-SHA224"
	return []choice{
		{setting: "transport", words: "zeromq tcp ws detect"},
		{setting: "master_type", words: "str failover distributed func disable"},
		{setting: "signing_algorithm", words: signing},
		{setting: "encryption_algorithm", words: "OAEP-SHA1 OAEP-SHA224"},
		{setting: "transport", words: "zeromq tcp ws", ofMaster: true},
		{setting: "publish_signing_algorithm", words: signing, ofMaster: true},
	}
}

// CheckLinkSettings finds values of the right type with which a minion and its master still cannot meet.
func (setup *Setup) CheckLinkSettings(ctx context.Context) (issues []check.Issue, err error) {
	for _, d := range setup.daemons() {
		issues = append(issues, setup.badLinkSettings(ctx, d)...)
	}
	return issues, nil
}

func (setup *Setup) badLinkSettings(ctx context.Context, d saltDaemon) (issues []check.Issue) {
	// A syndic and an API read the files of the master and the minion, whose findings cover them.
	if salt.RoleNamed(d.role).ConfigRole != d.role {
		return nil
	}
	report := func(setting, fault, advice string) {
		// A later release may know more values, and a kernel can be set to bind addresses that it does not have.
		if setup.observe(ctx, d).Stage != daemon.Working || !setup.startedAfter(d, d.config.Where(setting).Path) {
			issues = append(issues, badSetting(d, setting, fault, advice))
		}
	}
	reportForeignAddress := func(setting, otherwise string) {
		address, err := netip.ParseAddr(d.config.String(setting))
		if err == nil && setup.host.Root == "" && !address.IsUnspecified() && !daemon.IsOwnAddress(address) {
			report(setting, fmt.Sprintf("is %s, which is not an address of this machine", address),
				"Set it to one of the machine's addresses or "+otherwise+", or bring that address up")
		}
	}
	issues = setup.confiningUnit(ctx, d)
	isMaster := d.role == salt.Master
	for _, c := range choices() {
		value, words := d.config.String(c.setting), strings.Fields(c.words)
		if c.ofMaster == isMaster && value != "" && !slices.Contains(words, value) && !strings.HasPrefix(value, "sdb://") {
			report(c.setting, fmt.Sprintf("is %.40q, which Salt does not know", value), "Set it to "+text.List(words, "or"))
		}
	}
	if !isMaster {
		// Salt passes over source_address when an interface is named.
		if hasMaster(d) && d.config.String("source_interface_name") == "" {
			reportForeignAddress("source_address", "remove it")
		}
		return issues
	}
	if ports := daemon.PortsOf(d.config); ports[0] == ports[1] {
		setting := "ret_port"
		if d.config.Where(setting).Path == "" {
			setting = "publish_port"
		}
		report(setting, fmt.Sprintf("is %d, which is also the master's other port", ports[0]), "Give publish_port and ret_port a port each")
	}
	reportForeignAddress("interface", "to 0.0.0.0")
	return issues
}

// badSetting reports a value with which a daemon cannot work. fault follows the setting's name, and advice is a clause.
func badSetting(d saltDaemon, setting, fault, advice string) check.Issue {
	where := d.config.Where(setting)
	return check.Issue{Finding: finding.Finding{
		Kind: finding.Configuration, Severity: finding.Error, Subject: where.Path,
		Summary: fmt.Sprintf("%s: %s %s", where, setting, fault),
		Advice:  advice + ", and restart " + d.name + ". It cannot work with that value, though its process may stay alive.",
	}}
}

// startedAfter reports whether a running daemon was started after a file's last change, and so has read it as it is now.
func (setup *Setup) startedAfter(d saltDaemon, path string) bool {
	info, err := setup.host.Stat(path)
	return err == nil && d.status.Running && info.ModTime().Before(d.status.Since)
}
