package scenarios

import (
	"regexp"
	"slices"
	"strings"
	"testing"
)

// An install is a run of `install` or `bootstrap` on a machine that may have a fault.
type install struct {
	name string
	on   layout
	// fault names a fault to put in first.
	fault string
	// line is the shell line to judge. It ends in the command of saltup.
	line string

	// fails is a pattern for the cause that the run must fail with.
	fails string
	// warns is a pattern for a warning that the run must give as it succeeds. With neither, it must succeed in silence.
	warns string
	// proof must succeed afterwards.
	proof string
	// spoils marks one that adds a role, which restore does not take away.
	spoils bool
}

func installs() []install {
	const (
		fresh     = `saltup install $release --method onedir --repo $repo --id web1 --master 127.0.0.1 --yes`
		bootstrap = `saltup bootstrap -R ${repo#https://} -A 127.0.0.1 -i web1`
		// With the daemon stopped, the same install as before has only to start it, and to see that it works.
		minionAgain = `halt minion; saltup install --role minion --yes`
		masterAgain = `halt master; saltup install --role master --yes`
		gaveUp      = `await grep -q CRITICAL /var/log/salt/minion; `
		noSuchUser  = `configure minion 'user: nosuchuser'; `
	)
	return []install{
		{name: "fresh-with-no-such-user", on: onEmpty, line: noSuchUser + fresh, fails: `nosuchuser`},
		{name: "bootstrap-with-no-such-user", on: onEmpty, line: noSuchUser + bootstrap + ` onedir $release`, fails: `nosuchuser`},
		{name: "fresh-with-no-master-yet", on: onEmpty, line: fresh, warns: `127\.0\.0\.1`},
		{
			name: "fresh-with-its-own-master", on: onEmpty,
			line: `configure master 'auto_accept: True'; ` + fresh + ` --role master,minion`, proof: ping,
		},
		{name: "fresh-with-a-pending-key", on: onEmpty, line: fresh + ` --role master,minion`, warns: `pending`},

		{name: "healthy", line: minionAgain, proof: ping},
		{name: "masterless", line: `configure minion 'file_client: local' 'master_type: disable'; ` + minionAgain},
		{name: "key-cut", fault: "keys/minion-key-cut", line: minionAgain, fails: minionKey},
		{name: "minion-has-given-up", fault: "keys/minion-key-not-rsa", line: gaveUp + `saltup install --yes`, fails: minionKey},
		{name: "master-key-cut", fault: "keys/master-key-cut", line: masterAgain, fails: masterKey},
		{name: "timeout-with-a-unit", fault: "settings/timeout-with-a-unit", line: minionAgain, fails: `auth_timeout`},
		{name: "grains-as-a-list", fault: "settings/grains-as-a-list", line: minionAgain, fails: `grains`},
		{name: "master-user-does-not-exist", fault: "settings/master-user-does-not-exist", line: masterAgain, fails: `nosuchuser`},
		{name: "master-port-held", fault: "daemons/master-port-held", line: masterAgain, fails: `4506`},
		{
			name: "bootstrap-with-an-unknown-transport", fault: "settings/transport-unknown",
			line: `halt minion; ` + bootstrap + ` onedir $release`, fails: `transport`,
		},
		{
			name: "api-certificate-missing", on: onDebs, fault: "daemons/api-certificate-missing", spoils: true,
			line: `halt api; saltup install --role api --yes`, fails: `/etc/salt/api\.crt`,
		},
		{
			name: "postinst-fails", on: onDebs, fault: "packages/postinst-fails-on-a-file-that-does-not-compile",
			line: `saltup install --yes`, fails: `site_patch\.py`,
		},
		{name: "master-gone", on: onTwo, fault: "daemons/master-once-reached-is-gone", line: minionAgain, warns: `127\.0\.0\.1`},
		{name: "key-pending", on: onTwo, fault: "keys/deleted-on-the-master", line: minionAgain, warns: `pending`},
		{name: "grain-hangs", fault: "resources/grain-hangs", line: minionAgain, warns: `(?i)confirm`},
		{name: "settle-0-does-not-wait", fault: "resources/grain-hangs", line: minionAgain + ` --settle 0`},
		{name: "mends-a-cut-file", fault: "code/salt-file-cut", line: `saltup install --yes`, proof: ping},
	}
}

func (i install) scenario() scenario {
	skip := func(subject) string {
		if evidenceDir() != "" {
			return "this run only proves the faults"
		}
		return ""
	}
	return scenario{name: "install/" + i.name, layout: i.on, spoils: i.spoils, skip: skip, play: i.play}
}

func (i install) play(t *testing.T, m *machine) outcome {
	if i.fault != "" {
		faults := allFaults()
		f := faults[slices.IndexFunc(faults, func(f fault) bool { return f.name == i.fault })]
		defer m.must(t, m.minion, f.undo)
		f.bringAbout(t, m)
	}
	run := m.saltup(t, m.minion, i.line)
	told := func(severity string) (all string) {
		for _, f := range run.Findings {
			if f.Severity == severity {
				all += f.told() + "\n"
			}
		}
		return all
	}
	switch {
	case i.fails != "" && run.Exit == 0:
		return run.outcome("it says that Salt is installed")
	case i.fails != "" && !regexp.MustCompile(i.fails).MatchString(run.Error+told("error")):
		return run.outcome("it fails without naming %s", i.fails)
	case i.fails != "":
		return run.outcome("")
	case run.Exit != 0:
		return run.outcome("it fails")
	case i.warns == "" && len(run.problems()) > 0:
		return run.outcome("a false alarm")
	case !regexp.MustCompile(i.warns).MatchString(told("warning")):
		return run.outcome("no warning names %s", i.warns)
	case i.warns == "pending" && strings.Contains(told("warning"), "firewall"):
		return run.outcome("it blames a firewall for a master that answers")
	}
	if i.proof != "" {
		if _, worked := m.triesUntilSuccess(t, m.master, i.proof, patience/4); !worked {
			return run.outcome("it succeeds, but Salt does not work")
		}
	}
	return run.outcome("")
}
