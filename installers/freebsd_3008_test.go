package installers

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/saltup/saltup/doctor"
	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/plan"
	"github.com/saltup/saltup/internal/salt"
)

const (
	extension311 = "py311-saltext.freebsd"
	extension313 = "py313-saltext.freebsd"
)

// findings returns what the doctor says of one subject.
func (m *freeBSD) findings(subject string) (doctor.Report, []doctor.Finding) {
	m.t.Helper()
	report, err := doctor.Diagnose(m.t.Context(), doctor.Options{Host: m.Host})
	if err != nil {
		m.t.Fatal(err)
	}
	return report, slices.DeleteFunc(slices.Clone(report.Findings), func(f doctor.Finding) bool { return f.Subject != subject })
}

// wantRepair checks the doctor's one finding about a subject, and that its repair runs these commands and cures it.
func (m *freeBSD) wantRepair(subject, advised string, want ...string) {
	m.t.Helper()
	report, found := m.findings(subject)
	if len(found) != 1 || found[0].Severity == doctor.Info || !slices.Equal(found[0].Commands, []string{advised}) {
		m.t.Fatalf("found %+v", report.Findings)
	}
	repair, err := report.Plan(m.t.Context(), found...)
	if err := m.apply(&Change{Plan: repair}, err, want...); err != nil {
		m.t.Fatal(err)
	}
	if _, found := m.findings(subject); len(found) > 0 {
		m.t.Errorf("still found %+v", found)
	}
}

func (m *freeBSD) rollBack(want ...string) error {
	m.t.Helper()
	change, err := rollback(m.t.Context(), m.Host, Reversal{})
	return m.apply(change, err, want...)
}

func (m *freeBSD) wantOnReceipt(packages ...string) {
	m.t.Helper()
	if receipt, err := plan.ReadReceipt(m.Host); err != nil || !slices.Equal(receipt.Packages, packages) {
		m.t.Errorf("the receipt is %+v (%v), want the packages %q", receipt, err, packages)
	}
}

func TestFreeBSD3008GetsItsModules(t *testing.T) {
	onFreeBSD(t, func(m *freeBSD) {
		m.repository = map[string]string{"py311-salt": "3008.5,1", extension311: "1.0.0", extension313: "1.0.0"}
		m.install(Request{}, "pkg bootstrap -y", "pkg update", "pkg install -y py311-salt", "pkg install -y "+extension311,
			"service salt_minion enable", "service salt_minion onestart")
		m.install(Request{Version: "3008.5"})
		m.uninstall(false, "service salt_minion onestop", "service salt_minion disable", "pkg delete -y py311-salt "+extension311)
	})
}

func TestFreeBSD3008WithoutItsModulesIsReportedAndRepaired(t *testing.T) {
	onFreeBSD(t, func(m *freeBSD) {
		m.installMinion()
		if _, found := m.findings("service"); len(found) > 0 {
			m.t.Errorf("3006 has these modules, but the doctor found %+v", found)
		}
		m.repository = map[string]string{"py311-salt": "3008.5,1"}
		done := m.install(Request{}, "pkg update", "pkg create py311-salt", "pkg install -y py311-salt", "service salt_minion onerestart")
		if warnings := strings.Join(done.Plan.Warnings, "\n"); !strings.Contains(warnings, "without "+extension311) {
			m.t.Errorf("the install warns: %s", warnings)
		}
		m.repository[extension311], m.catalogue[extension311] = "1.0.0", "1.0.0"
		m.wantRepair("service", "pkg install "+extension311, "pkg install -y "+extension311, "service salt_minion onerestart")
	})
}

func TestFreeBSDFailedUpgradeTakesTheExtensionAway(t *testing.T) {
	onFreeBSD(t, func(m *freeBSD) {
		m.installMinion()
		m.repository, m.crashes = map[string]string{"py311-salt": "3008.5,1", extension311: "1.0.0"}, true
		// What the old minion logs as it stops is no part of the new one's last words.
		m.write("/var/log/salt/minion", time.Now().Add(time.Second).Format(time.DateTime)+",000 [salt :1][WARNING ][2] SIGTERM\n")
		m.refuses(Request{}, "had started:\n  "+time.Now().Format(time.DateTime)+",000 [salt.minion :1][CRITICAL][77]",
			"pkg update", "pkg create py311-salt", "pkg install -y py311-salt",
			"pkg install -y "+extension311, "service salt_minion onerestart",
			"pkg delete -y "+extension311, "pkg add -f "+previousPackages+"/py311-salt-3006.9_1,1.pkg", "service salt_minion onerestart")
	})
}

func TestFreeBSDGoesBackToAnotherFlavour(t *testing.T) {
	onFreeBSD(t, func(m *freeBSD) {
		m.repository = map[string]string{"py311-salt": "3008.4,1", extension311: "1.0.0"}
		m.install(Request{}, "pkg bootstrap -y", "pkg update", "pkg install -y py311-salt", "pkg install -y "+extension311,
			"service salt_minion enable", "service salt_minion onestart")
		m.repository = map[string]string{"py313-salt": "3008.5,1", extension313: "1.0.0"}
		m.install(Request{}, "pkg update", "pkg create py311-salt "+extension311, "service salt_minion onestop",
			"pkg install -y py313-salt", "pkg install -y "+extension313, "service salt_minion onestart")
		m.wantOnReceipt("py313-salt", extension313)

		m.keptNeeds = []string{"py311-salt", "py311-tornado"}
		if err := m.rollBack(); err == nil || !strings.Contains(err.Error(), "needs py311-tornado, which") {
			m.t.Errorf("without a dependency, the rollback says: %v", err)
		}
		m.installed["py311-tornado"] = "6.5"
		if err := m.rollBack("service salt_minion onestop", "pkg delete -y "+extension313+" py313-salt",
			"pkg add -f "+previousPackages+"/py311-salt-3008.4,1.pkg "+previousPackages+"/"+extension311+"-1.0.0.pkg",
			"service salt_minion onestart"); err != nil {
			m.t.Fatal(err)
		}
		m.wantOnReceipt("py311-salt", extension311)
	})
}

func TestFreeBSDEnablesInTheFileThatCounts(t *testing.T) {
	onFreeBSD(t, func(m *freeBSD) {
		const own = "/usr/local/etc/rc.conf.d/salt_minion"
		m.write(own, "salt_minion_enable=\"NO\"\n")
		m.rcReadOnly = true
		m.refuses(Request{}, "has not enabled salt-minion",
			"pkg bootstrap -y", "pkg update", "pkg install -y py311-salt", "service salt_minion enable", "service salt_minion disable")
		m.rcReadOnly = false
		m.install(Request{}, "pkg update", "service salt_minion enable", "service salt_minion onestart")
		if m.ReadText(own) != "salt_minion_enable=\"YES\"\n" || m.Exists("/etc/rc.conf") {
			m.t.Errorf("%s has %q, and rc.conf %q", own, m.ReadText(own), m.ReadText("/etc/rc.conf"))
		}
	})
}

func TestFreeBSDFollowsThePIDFileSetting(t *testing.T) {
	const setting = "sysrc -s salt_minion salt_minion_pidfile="
	onFreeBSD(t, func(m *freeBSD) {
		m.write("/usr/local/etc/salt/minion", "pidfile: /var/run/a.pid\n")
		m.install(Request{}, "pkg bootstrap -y", "pkg update", "pkg install -y py311-salt", setting+"/var/run/a.pid",
			"service salt_minion enable", "service salt_minion onestart")
		m.install(Request{Version: "3006.9"})

		// The daemon is stopped while rc.d still reads the file that it has written.
		m.write("/usr/local/etc/salt/minion", "pidfile: /var/run/b.pid\n")
		m.install(Request{Version: "3006.9"}, "service salt_minion onestop", setting+"/var/run/b.pid", "service salt_minion onestart")

		m.write("/usr/local/etc/salt/minion", "pidfile: /var/run/c.pid\n")
		m.service("salt_minion", "onerestart")
		time.Sleep(time.Minute)
		m.wantRepair("salt-minion", setting+"/var/run/c.pid", setting+"/var/run/c.pid")
	})
}

func TestFreeBSDDaemonThatHidesFromItsScript(t *testing.T) {
	onFreeBSD(t, func(m *freeBSD) {
		m.setproctitle = true
		m.installMinion()
		_, found := m.findings("salt-minion")
		if len(found) != 1 || found[0].Severity != doctor.Warning || !strings.Contains(found[0].Summary, "rc.d cannot find it") ||
			!slices.Equal(found[0].Commands, []string{"kill 2", "pwait -t 90 2", "service salt_minion onerestart"}) {
			m.t.Errorf("found %+v", found)
		}
		m.install(Request{ID: "web2"}, "pkg update", "kill", "service salt_minion onerestart")
		m.uninstall(false, "kill", "service salt_minion disable", "pkg delete -y py311-salt")
	})
}

func TestFreeBSDVenvGetsTheExtensionAndAScriptThatFindsItsDaemon(t *testing.T) {
	onFreeBSD(t, func(m *freeBSD) {
		const script, launcher = "/usr/local/etc/rc.d/salt_minion", salt.VenvDir + "/bin/salt-minion"
		apply := func(step func(context.Context, *plan.Tx) error) {
			if _, err := (Plan{Host: m.Host, Steps: []plan.Step{{Apply: step}}}).Apply(m.t.Context(), nil); err != nil {
				m.t.Fatal(err)
			}
		}
		m.write(launcher, "")
		apply(func(_ context.Context, tx *plan.Tx) error {
			return tx.WriteFile(script, []byte("#!/bin/sh\ncommand="+launcher+"\ncommand_interpreter=python\n"), 0o755)
		})
		in, err := newInstaller(m.t.Context(), m.Host, Request{Method: salt.Venv, Version: "3008.5"})
		if err == nil {
			err = in.decide(m.t.Context())
		}
		if err != nil {
			m.t.Fatal(err)
		}
		in.services.addUnitFile(salt.Unit{Role: salt.Minion})
		if err := m.apply(in.draft.Change, nil); err != nil || !strings.Contains(m.ReadText(script), "procname=") {
			m.t.Errorf("the script of the first release has become (%v):\n%s", err, m.ReadText(script))
		}

		var ran []string
		m.Runner = func(_ context.Context, c host.Cmd) host.Result {
			ran = append(ran, strings.Join(c.Args[1:], " "))
			return host.Result{}
		}
		for _, version := range []string{"3007.9", "3008.5"} {
			in.release.setTarget(salt.LooseVersion(version))
			apply(func(ctx context.Context, tx *plan.Tx) error {
				in.method.(venvMethod).addExtensionToVenv(ctx, tx, in, in.method.layout().python)
				return nil
			})
		}
		if want := []string{"-m pip install --no-deps saltext.freebsd"}; !slices.Equal(ran, want) {
			m.t.Errorf("it ran %q, want %q", ran, want)
		}
	})
}
