package preflight

import (
	"fmt"
	"net/netip"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/tinylib/msgp/msgp"

	"github.com/saltup/saltup/finding"
	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/saltconf"
	"github.com/saltup/saltup/internal/text"
)

// minion is one that this master knows. Its version is zero when the master has cached no grains for it.
type minion struct {
	id      string
	version salt.Version
}

func (m minion) String() string { return fmt.Sprintf("%s runs Salt %s", m.id, m.version) }

// readMinions returns the minions whose keys the master has accepted, in order of id. Where it finds no key,
// it returns those in the cache.
func (s *survey) readMinions() []minion {
	h, master := s.machine.host, s.machine.master
	cache := master.CacheDir()
	var ids []string
	for _, dir := range []string{master.PKIDir() + "/minions", cache + "/minions", cache + "/grains"} {
		entries, err := h.ReadDir(dir)
		if isDenied(err) {
			s.cannotRead(saltconf.Position{Path: dir}, err)
		}
		if len(ids) > 0 {
			continue
		}
		for _, entry := range entries {
			id := entry.Name()
			if dir == cache+"/grains" {
				id = strings.TrimSuffix(id, ".p")
			}
			ids = append(ids, id)
		}
	}
	minions := make([]minion, len(ids))
	for i, id := range ids {
		// Since 3008 the grains have a bank of their own. Before, they shared a file with the pillar.
		grains, err := h.ReadStart(filepath.Join(cache, "grains", id+".p"), maxCacheFile)
		if err != nil {
			data, _ := h.ReadStart(filepath.Join(cache, "minions", id, "data.p"), maxCacheFile)
			grains = msgp.Locate("grains", data)
		}
		version, _, _ := msgp.ReadStringZC(msgp.Locate("saltversion", grains))
		minions[i] = minion{id, salt.LooseVersion(string(version))}
	}
	return minions
}

const maxCacheFile = 16 << 20

// shutOutMinions names the minions that speak only a protocol which the target, as their master, refuses.
func (j judge) shutOutMinions() []finding.Finding {
	const key = "minimum_auth_version"
	master := j.machine.master
	minimum, err := strconv.Atoi(master.String(key))
	if !j.machine.isMaster() || !salt.HasMinimumAuthVersion(j.target.Version) || err == nil && minimum < 3 {
		return nil
	}
	var old, unknown []string
	for _, m := range j.minions {
		if m.version.IsZero() {
			unknown = append(unknown, m.id)
		} else if !salt.SpeaksProtocol3(m.version) {
			old = append(old, m.String())
		}
	}
	f := finding.Finding{
		Kind: finding.MasterConnection, Severity: finding.Error, Subject: key, Evidence: old,
		Summary: fmt.Sprintf("A master on Salt %s shuts out %s: its %s is 3", j.target.Name, text.Count(len(old), "minion"), key),
		Advice: "Minions older than 3006.12, and 3007.0 to 3007.3, speak an older protocol. Set `minimum_auth_version: 0` on the master " +
			"before its upgrade, then upgrade these minions, then remove the setting: the older protocols are less safe.",
	}
	if len(unknown) > 0 {
		f.Evidence = append(f.Evidence, "The master's cache has no version for: "+strings.Join(unknown, ", "))
	}
	refusesAlready := salt.HasMinimumAuthVersion(j.machine.salt.version)
	switch {
	case len(old) > 0 && refusesAlready:
		f.Severity = finding.Warning
		f.Evidence = append(f.Evidence, "The installed master refuses them too, so their cached grains may be out of date.")
	case len(old) > 0:
	case refusesAlready || len(unknown) == 0:
		return nil
	default:
		f.Severity = finding.Warning
		f.Summary = fmt.Sprintf("A master on Salt %s shuts out old minions by its %s, and the version of %s is unknown",
			j.target.Name, key, text.Count(len(unknown), "minion"))
		f.Commands = []string{"salt '*' test.version"}
	}
	return []finding.Finding{f}
}

const newerMinionAdvice = "Salt does not support a minion that is newer than its master, even within a line, and it may fail to sign in."

// newerMinions names the minions that would be newer than their master.
func (j judge) newerMinions() []finding.Finding {
	var newer []string
	for _, m := range j.minions {
		if m.version.Upstream().Compare(j.target.Version) > 0 {
			newer = append(newer, m.String())
		}
	}
	if len(newer) == 0 {
		return nil
	}
	return []finding.Finding{{
		Kind: finding.UnsupportedVersion, Severity: finding.Warning, Subject: "minions", Evidence: newer,
		Summary: fmt.Sprintf("A master on Salt %s would be older than %s", j.target.Name, text.Count(len(newer), "minion")),
		Advice:  newerMinionAdvice + " Give the master the release of its newest minion, or a later one.",
	}}
}

// masterFirst reminds a minion that its master must be upgraded before it. That is only info, because a master
// tells nobody its version, so nothing here can show that it has been done.
func (j judge) masterFirst() []finding.Finding {
	m := j.machine
	masters, _ := m.minion.Masters()
	masters = slices.DeleteFunc(masters, func(master saltconf.Master) bool {
		address, _ := netip.ParseAddr(master.Host)
		return m.isMaster() && (master.Host == "localhost" || address.IsLoopback())
	})
	// A minion that names no master uses the default one, and has that master's key once it has signed in.
	usesDefault := !isSet(m.minion, "master") && m.host.Exists(m.minion.PKIDir()+"/minion_master.pub")
	if len(masters) == 0 && !usesDefault || m.minion.Masterless() || j.target.Version.Upstream().Compare(m.salt.version) <= 0 {
		return nil
	}
	f := finding.Finding{
		Kind: finding.UnsupportedVersion, Severity: finding.Info, Subject: masterSubject,
		Summary: fmt.Sprintf("Upgrade the master first: it must run Salt %s or later before this minion does", j.target.Name),
		Advice:  newerMinionAdvice + " A master does not tell its version, so look there, with `salt-master --version`.",
	}
	if !usesDefault {
		f.Evidence = []string{settingAt(m.minion, "master")}
	}
	return []finding.Finding{f}
}

const masterSubject = "master"
