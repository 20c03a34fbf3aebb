package main

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/saltup/saltup/internal/lab"
	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/sources"
)

// A job is one row of the table: a script that uses saltup, and a script of bare commands to compare it with.
type job struct {
	name, against string
	target        float64
	archive       string
	bitsPerSecond int
	// setUp runs once and is not timed. All runs of a job that has a setUp share one machine. In any other job, each
	// run gets a new machine.
	setUp        string
	bare, saltup side
	// pureGo adds a third side: saltup on a host without xz.
	pureGo bool
}

// A side is one of the things that a job compares. Its script is timed, and before runs first and is not.
type side struct{ before, script string }

func installScript(version, flags string) string {
	return "saltup install " + version + " --repo " + lab.Repo + " --master 127.0.0.1 --settle 0 --yes " + flags
}

func onedirScript(archive string) string {
	return installScript(versionOf(archive), "--method onedir --no-start")
}

func versionOf(archive string) string {
	version, _, _ := strings.Cut(strings.TrimPrefix(filepath.Base(archive), "salt-"), "-onedir-")
	return version
}

func archiveURL(archive string) string {
	return lab.Repo + "/saltproject-generic/onedir/" + versionOf(archive) + "/" + filepath.Base(archive)
}

func jobs(a archives) []job {
	oneImport := salt.OnedirDir + "/bin/python3 -c 'import " + strings.Join(salt.EntryPoints(), ", ") + "'"
	onedir := func(name, archive string, bitsPerSecond int, target float64) job {
		// A real repository has its digests ready. The lab's computes each when first asked, so we ask before the
		// clock starts.
		before := "curl -fsS " + archiveURL(archive) + ".sha256"
		return job{
			name: name, against: "bare", target: target, archive: archive, bitsPerSecond: bitsPerSecond, pureGo: true,
			bare: side{before, "cd /opt; mkdir saltstack; curl -fsSo a " + archiveURL(archive) +
				"; sha256sum a; tar -C saltstack -xJf a; " + oneImport},
			saltup: side{before, onedirScript(archive)},
		}
	}
	const key = "/etc/apt/keyrings/salt.asc"
	addSource := fmt.Sprintf("curl -fsSo %s %s/api/security/keypair/SaltProjectKey/public\ncat >%s <<END\n%sEND",
		key, lab.Repo, sources.AptSource, sources.AptEntry(lab.Repo+"/saltproject-deb", key))
	secondRun := installScript(versionOf(a.oneBlock), "--method onedir")
	all := []job{
		onedir("Onedir install over 100 Mbit/s", a.oneBlock, 100e6, 0.75),
		onedir("Onedir install over loopback", a.oneBlock, 0, 1.15),
		onedir("Onedir install over loopback, several xz blocks", a.manyBlocks, 0, 1.15),
		{
			name: "Package install, `--settle 0`", against: "`apt-get update`, `apt-get install` and one import", target: 1.1,
			bare: side{addSource, "apt-get update; DEBIAN_FRONTEND=noninteractive apt-get install -y " +
				"salt-minion=" + lab.Latest + " salt-common=" + lab.Latest + "; " + oneImport},
			saltup: side{script: installScript(lab.Latest, "--method package")},
		},
		{
			name: "Second run, nothing to do", against: "one import", target: 1.3, archive: a.oneBlock,
			// The pause lets the new minion finish starting.
			setUp: secondRun + "; " + oneImport + "; sleep 5",
			bare:  side{script: oneImport}, saltup: side{script: secondRun},
		},
		{
			name: "`doctor` on a healthy program", against: "`certbot --version`", target: 1.3, setUp: "certbot --version",
			bare: side{script: "certbot --version"}, saltup: side{script: "saltup doctor --program certbot"},
		},
	}
	if a.isStandIn() {
		return all
	}
	// A given archive has only one form, and it is the only kind whose salt-call does enough to compare the doctor with.
	return append(slices.Delete(all, 2, 3), doctorOnSalt(a.oneBlock))
}

func (a archives) isStandIn() bool { return a.manyBlocks != "" }

// doctorOnSalt times the doctor on a master and a minion that has signed in. It fails if the doctor finds a problem.
func doctorOnSalt(archive string) job {
	const localPing = "salt-call --local test.ping"
	return job{
		name: "`doctor` on a healthy master and minion", against: "`" + localPing + "`", target: 1.2, archive: archive,
		// The lab has no DNS, so the grains that ask it are switched off: waiting for them would flatter the doctor.
		setUp: "mkdir -p /etc/salt/minion.d; echo 'enable_fqdns_grains: False' >/etc/salt/minion.d/grains.conf\n" +
			installScript(versionOf(archive), "--method onedir --role master,minion --id web1") + `
			for _ in $(seq 120); do [ ! -e /etc/salt/pki/master/minions_pre/web1 ] || break; sleep 1; done
			salt-key --yes --accept web1
			for _ in $(seq 20); do ! salt web1 test.ping | grep -q True || break; done
			` + localPing + "; saltup doctor; sleep 5",
		bare: side{script: localPing}, saltup: side{script: "saltup doctor --fail-on warning"},
	}
}

// measure times the sides in turn, and returns the median time of each.
func (j job) measure(cache string, rounds int) (medians []time.Duration, err error) {
	sides := []side{j.bare, j.saltup}
	if j.pureGo {
		sides = append(sides, side{j.saltup.before, withoutXZ + j.saltup.script})
	}
	run := func(s side) (time.Duration, error) { return j.onNewMachine(cache, s) }
	if j.setUp != "" {
		m, bootErr := boot(cache, j.archive)
		if bootErr != nil {
			return nil, bootErr
		}
		defer func() { err = errors.Join(err, m.close()) }()
		if _, err := m.time(j.setUp); err != nil {
			return nil, err
		}
		run = func(s side) (time.Duration, error) { return m.time(s.script) }
		rounds *= 5 // These runs are short, and so noisier.
	}
	times := make([][]time.Duration, len(sides))
	for range rounds {
		for i, s := range sides {
			took, err := run(s)
			if err != nil {
				return nil, err
			}
			times[i] = append(times[i], took)
		}
	}
	for _, side := range times {
		slices.Sort(side)
		medians = append(medians, side[len(side)/2])
	}
	return medians, nil
}

func (j job) onNewMachine(cache string, s side) (took time.Duration, err error) {
	m, err := boot(cache, j.archive)
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, m.close()) }()
	// The sync keeps this run from being charged for writing out the previous run's files.
	if _, err := m.time(s.before + "\nsync -f /opt"); err != nil {
		return 0, err
	}
	if j.bitsPerSecond > 0 {
		m.throttle(j.bitsPerSecond)
	}
	return m.time(s.script)
}
