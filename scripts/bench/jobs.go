package main

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/saltup/saltup/internal/lab"
	"github.com/saltup/saltup/internal/salt"
)

// A job is one row of the table: a script that uses saltup, and a script of bare commands to compare it with.
type job struct {
	name, against string
	// target is the highest ratio that is wanted. It is 0 for a row that only informs.
	target float64
	place
	// clock runs a side's script, and returns the time to compare. The default is the time of the script.
	clock         func(m *machine, script string) (time.Duration, error)
	bitsPerSecond int
	// setUp runs once and is not timed. All runs of a job that has a setUp share one machine. In any other job, each
	// run gets a new machine.
	setUp        string
	bare, saltup side
	// pureGo adds a third side: saltup on a host without xz. pureGoTarget is that side's target, or 0.
	pureGo       bool
	pureGoTarget float64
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

func oneImport() string {
	return salt.OnedirDir + "/bin/python3 -c 'import " + strings.Join(salt.EntryPoints(), ", ") + "'"
}

func bareUnpack(archive string) string {
	return "cd /opt; mkdir saltstack; curl -fsSo a " + archiveURL(archive) + "; sha256sum a; tar -C saltstack -xJf a\n"
}

// askForDigest runs before the clock starts. A real repository has its digests ready, and the lab's computes each when first asked.
func askForDigest(archive string) string { return "curl -fsS " + archiveURL(archive) + ".sha256" }

func onedirJob(name, archive string, bitsPerSecond int, target, pureGoTarget float64) job {
	return job{
		name: name, against: "bare", target: target, place: place{archive: archive}, bitsPerSecond: bitsPerSecond,
		pureGo: true, pureGoTarget: pureGoTarget,
		bare: side{askForDigest(archive), bareUnpack(archive) + oneImport()}, saltup: side{askForDigest(archive), onedirScript(archive)},
	}
}

func jobs(a archives, packages lab.Salt) []job {
	archive := a.oneBlock
	install := installScript(versionOf(archive), "--method onedir")
	all := []job{
		onedirJob("Onedir install over 100 Mbit/s", archive, 100e6, 0.75, 0),
		onedirJob("Onedir install over loopback", archive, 0, 1.15, 1.25),
	}
	if a.isStandIn() {
		all = append(all, onedirJob("Onedir install over loopback, several xz blocks", a.manyBlocks, 0, 1.15, 1.25))
	}
	all = append(all, job{
		name: "From the command to the first ping, as a onedir", against: "bare", clock: untilFirstPing,
		place:  place{archive: archive, masterArchive: archive},
		bare:   side{askForDigest(archive), bareUnpack(archive) + setMaster + "systemd-run " + salt.OnedirDir + "/salt-minion"},
		saltup: side{askForDigest(archive), install},
	})
	all = append(append(all, packageJobs(packages, archive)...), job{
		name: "Second run, nothing to do", against: "one import", target: 1.3, place: place{archive: archive},
		// The pause lets the new minion finish starting.
		setUp: install + "; " + oneImport() + "; sleep 5",
		bare:  side{script: oneImport()}, saltup: side{script: install},
	}, job{
		name: "`doctor` on a healthy program", against: "`certbot --version`", target: 1.3, setUp: "certbot --version",
		bare: side{script: "certbot --version"}, saltup: side{script: "saltup doctor --program certbot"},
	})
	if a.isStandIn() {
		return all
	}
	// Only Salt's own salt-call does enough to compare the doctor with.
	return append(all, doctorOnSalt(archive))
}

func (a archives) isStandIn() bool { return a.manyBlocks != "" }

// doctorOnSalt times the doctor on a master and a minion that has signed in. It fails if the doctor finds a problem.
func doctorOnSalt(archive string) job {
	const localPing = "salt-call --local test.ping"
	return job{
		name: "`doctor` on a healthy master and minion", against: "`" + localPing + "`", target: 1.2, place: place{archive: archive},
		setUp: installScript(versionOf(archive), "--method onedir --role master,minion --id web1") + `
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
		m, bootErr := boot(cache, j.place)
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
	m, err := boot(cache, j.place)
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
	if j.clock != nil {
		return j.clock(m, s.script)
	}
	return m.time(s.script)
}
