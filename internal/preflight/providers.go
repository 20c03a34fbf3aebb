package preflight

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/saltup/saltup/finding"
	"github.com/saltup/saltup/internal/salt"
)

// provider is the file that gives one family of systems a name which all systems share, such as "service".
// The name is still in Salt when such a file has left, so the table of modules alone does not show the loss.
type provider struct {
	family, file string
	// state is the state module that calls it, when that is not of the same name.
	state string
	// extension overrides the table's, where two families shared one file.
	extension string
	// vital marks what nearly every machine's states use, so that its loss is reported even when no use was seen.
	vital bool
}

func providers() []provider {
	return []provider{
		{family: "freebsd", file: "freebsdservice", vital: true},
		{family: "freebsd", file: "freebsd_sysctl"},
		{family: "freebsd", file: "freebsdkmod"},
		{family: "freebsd", file: "bsd_shadow"},
		{family: "alpine", file: "apkpkg", vital: true},
		{family: "alpine", file: "gentoo_service", extension: "saltext-alpine"},
		{family: "gentoo", file: "ebuildpkg", vital: true},
		{family: "gentoo", file: "gentoo_service", vital: true},
		{family: "void", file: "xbpspkg", vital: true},
		{family: "slackware", file: "slackware_service", vital: true},
		{family: "suse", file: "zypperpkg", vital: true},
		{family: "suse", file: "suse_ip", state: "network"},
	}
}

func (j judge) lostProviders() []Loss {
	var losses []Loss
	platform, installed := j.machine.platform, j.machine.salt.prefix != ""
	for _, p := range providers() {
		m, _ := salt.ModuleFile(salt.ExecutionLoader, p.file)
		name := m.Names[0]
		if p.family != platform.Family || name == "service" && platform.Init == "systemd" || j.available(m) {
			continue
		}
		matching := slices.Concat(j.usesOf(salt.ExecutionLoader, name), j.usesOf(salt.StateLoader, cmp.Or(p.state, name)))
		if len(matching) == 0 && (!p.vital || !installed) {
			continue
		}
		f := finding.Finding{
			Kind: finding.RemovedModule, Severity: finding.Error, Subject: m.Loader + "/" + name,
			Summary:  fmt.Sprintf("Salt %s has no %s module for %s: it lacks %s", j.target.Name, name, platform.ID, m.File),
			Evidence: append(j.evidence(matching), "This machine runs "+platform.String()+"."),
		}
		m.Extension = cmp.Or(p.extension, m.Extension)
		loss := j.withRemedy(f, m)
		// A CI job often runs on another system than the minions do.
		if !installed && platform.OS == "linux" {
			loss.Severity = finding.Warning
			loss.Advice = "Salt is not installed here, so this matters only if your minions run this system too. " + loss.Advice
		}
		losses = append(losses, loss)
	}
	return losses
}
