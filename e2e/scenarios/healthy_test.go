package scenarios

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/saltup/saltup/internal/lab"
)

// A healthy machine works, and the doctor must give it no error and no warning.
type healthy struct {
	name string
	on   layout
	skip func(subject) string
	// given sets it up, in the minion's root. Before it, givenOnMaster runs in the master's.
	given, givenOnMaster string
	// proof must succeed in the master's root. The default is ping.
	proof string
	// localProof runs in the minion's root, in place of proof.
	localProof string
	// doctor is the shell line to judge. The default is a plain doctor, as root.
	doctor string
	// unchanged compares the whole root before and after the doctor. Otherwise only the keys are compared.
	unchanged bool
	// tolerates is a kind of finding that is right for this machine.
	tolerates string
}

// secondMaster runs beside the first, on 127.0.0.2 and with the same keys.
const secondMaster = `configure master 'interface: 127.0.0.1'; restart master
	mkdir -p /srv/second/etc; cp -a /etc/salt /srv/second/etc
	write /srv/second/etc/salt/master.d/zz-site.conf 'root_dir: /srv/second' 'interface: 127.0.0.2'
	systemd-run --quiet --collect --unit scenario-master "$(command -v salt-master)" -c /srv/second/etc/salt
	await sh -c 'ss -Hltn | grep -q 127.0.0.2:4506'`

func healthyMachines() []healthy {
	return []healthy{
		{name: "onedir", unchanged: true},
		{name: "debs", on: onDebs, unchanged: true},
		{name: "rpms", on: onRPMs, unchanged: true},
		{name: "master-elsewhere", on: onTwo},
		{name: "daemons-change-user", given: `configure master 'user: user'; configure minion 'user: user'; halt master minion
			chown -R user: /etc/salt/pki/* /var/cache/salt/* /var/log/salt/* /run/salt/*; chmod 755 /var/log/salt; restart master minion`},
		{name: "unit-names-the-user", given: `run_minion_as user`},
		{name: "debs-minion-runs-as-salt", on: onDebs, given: `configure minion 'user: salt'; chown -R salt: $minion_pki; restart minion`},
		{name: "doctor-is-not-root", doctor: `runuser -u user -- saltup doctor`},
		{name: "just-started", doctor: `systemctl restart salt-master salt-minion; saltup doctor`},
		{
			name: "old-errors-before-a-restart",
			given: `configure minion 'transport: zmq'; restart minion; await grep -q zmq /var/log/salt/minion
				rm /etc/salt/minion.d/zz-site.conf; systemctl restart salt-minion`,
		},
		{
			name: "old-errors-since-the-start",
			given: `halt master; rm $master_pki/minions/web1; restart minion; await grep -q 'Is master at' /var/log/salt/minion
				restart master; await grep -q 'has cached the public key' /var/log/salt/minion; accept web1`,
		},
		{
			name: "another-publish-port", on: onTwo,
			givenOnMaster: `configure master 'publish_port: 4605'; restart master`, given: `restart minion`,
		},
		{name: "another-publish-port-here", given: `configure master 'publish_port: 4605'; restart master minion`},
		{
			name: "two-masters", on: onTwo, givenOnMaster: secondMaster,
			given: `configure minion 'master: [127.0.0.1, 127.0.0.2]'; restart minion`,
			proof: ping + `; job -c /srv/second/etc/salt web1 test.ping`,
		},
		{
			name: "two-masters-for-failover", on: onTwo, givenOnMaster: secondMaster,
			given: `configure minion 'master: [127.0.0.1, 127.0.0.2]' 'master_type: failover' 'retry_dns: 0'; restart minion`,
		},
		{
			name: "masterless", on: onTwo, givenOnMaster: `halt master`,
			given:      `configure minion 'file_client: local' 'master_type: disable'; restart minion`,
			localProof: `salt-call --local test.ping`,
		},
		{name: "signed-master-key", given: withSigning},
		{name: "with-an-extension", given: withExtension, proof: `job web1 corp.hello`},
		{
			// A doctor that signed in would leave a pending key on the master.
			name: "minion-not-yet-in-use", on: onTwo, givenOnMaster: `rm $master_pki/minions/web1`,
			given:      `halt minion; systemctl disable salt-minion; rm $minion_pki/minion_master.pub`,
			localProof: `salt-call --local test.ping`, tolerates: "service",
		},
		{
			// These two releases sign in with Cryptodome, and do not need cryptography.
			name: "3007.1-without-cryptography", on: layout{oldMaster: true, oldMinion: true},
			skip: func(s subject) string {
				if old := s.oldRelease(); old != "3007.0" && old != "3007.1" {
					return "it needs a onedir of 3007.0 or 3007.1"
				}
				return ""
			},
			given:     `rm -r $site/cryptography $site/cryptography-*; restart master minion`,
			tolerates: "unsupported-version",
		},
	}
}

func (h healthy) scenario() scenario {
	return scenario{name: "healthy/" + h.name, layout: h.on, skip: h.skip, play: h.play}
}

func (h healthy) play(t *testing.T, m *machine) outcome {
	m.must(t, m.master, h.givenOnMaster)
	m.must(t, m.minion, h.given)
	if h.localProof != "" {
		m.awaitSuccess(t, m.minion, h.localProof)
	} else if h.given != "" {
		m.awaitSuccess(t, m.master, cmp.Or(h.proof, ping))
	}
	if evidenceDir() != "" {
		m.saveEvidence(t, "healthy/"+h.name, fmt.Sprintf("Given:\n%s\n%s\n", h.givenOnMaster, h.given))
		return outcome{}
	}
	// Every start of an official onedir makes this folder, so it must be gone to see whether the doctor does.
	m.must(t, m.minion, "rm -rf /root/.local/relenv")
	before := h.files(t, m)
	found := m.saltup(t, m.minion, cmp.Or(h.doctor, "saltup doctor"))
	if slices.ContainsFunc(found.problems(), func(f finding) bool { return f.Kind != h.tolerates || f.Severity == "error" }) {
		return found.outcome("a false alarm")
	}
	after := h.files(t, m)
	for _, line := range slices.Concat(after, before) {
		_, old := slices.BinarySearch(before, line)
		if _, kept := slices.BinarySearch(after, line); !old || !kept {
			return found.outcome("it changed %s", strings.Fields(line)[0])
		}
	}
	return found.outcome("")
}

// files lists, in order, what the doctor must leave alone.
func (h healthy) files(t *testing.T, m *machine) []string {
	files := m.master.Snapshot(t, "/etc/salt/pki/master", "!", "-path", "*/minions*", "-o")
	if h.unchanged {
		m.settle()
		files = append(files, snapshotBesideDaemons(t, m.minion)...)
	}
	slices.Sort(files)
	return files
}

// snapshotBesideDaemons leaves out where the running daemons and systemd write by themselves.
func snapshotBesideDaemons(t *testing.T, r *lab.Root) []string {
	args := []string{"/", "-xdev"}
	for _, path := range []string{"/run", "/var/log/journal", "/var/cache/salt/master"} {
		args = append(args, "-path", path, "-prune", "-o")
	}
	return r.Snapshot(t, args...)
}
