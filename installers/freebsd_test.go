package installers

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/saltup/saltup/doctor"
	"github.com/saltup/saltup/internal/plan"
	"github.com/saltup/saltup/internal/salt"
)

// installMinion takes the flavour of the repository's default Python, not the newest.
func (m *freeBSD) installMinion() *Change {
	m.t.Helper()
	return m.install(Request{ID: "web1"},
		"pkg bootstrap -y", "pkg update", "pkg install -y py311-salt", "service salt_minion enable", "service salt_minion onestart")
}

func TestFreeBSDInstallAndSecondRun(t *testing.T) {
	onFreeBSD(t, func(m *freeBSD) {
		if done := m.installMinion(); done.Method != salt.Package || done.Version != "3006.9" {
			m.t.Errorf("installed %s by %s", done.Version, done.Method)
		}
		if !m.Exists("/usr/local/etc/salt/minion.d/99-saltup-id.conf") || m.Exists("/etc/salt") {
			m.t.Error("the configuration is not in /usr/local/etc/salt")
		}
		m.install(Request{ID: "web1"}, "pkg update")
		m.install(Request{Version: "3006.9"})
		m.install(Request{ID: "web2"}, "service salt_minion onerestart")
		m.install(Request{Roles: []string{"master"}}, "service salt_master enable", "service salt_master onestart")
	})
}

func TestFreeBSDUpgradeAndDowngrade(t *testing.T) {
	onFreeBSD(t, func(m *freeBSD) {
		m.installMinion()
		m.repository = map[string]string{"py311-salt": "3008.5,1", "py312-salt": "3008.5,1"}
		m.install(Request{}, "pkg update", "pkg create py311-salt", "pkg install -y py311-salt", "service salt_minion onerestart")
		m.refuses(Request{Version: "3006"}, "nearest that it has: 3008.5", "pkg update")

		m.repository = map[string]string{"py311-salt": "3006.9_1,1"}
		m.install(Request{Version: "3006"},
			"pkg update", "pkg create py311-salt", "pkg install -y py311-salt-3006.9_1,1", "pkg install -f -y py311-salt-3006.9_1,1",
			"service salt_minion onerestart")
	})
}

func TestFreeBSDUpgradeToAnotherFlavour(t *testing.T) {
	onFreeBSD(t, func(m *freeBSD) {
		m.installMinion()
		m.repository["py311-pymysql"] = "1.1"
		m.install(Request{Pip: []string{"PyMySQL"}}, "pkg update", "pkg install -y py311-pymysql", "service salt_minion onerestart")

		m.repository, m.locked = map[string]string{"py313-salt": "3008.5,1", "py313-pymysql": "1.1"}, true
		m.refuses(Request{}, "pkg unlock", "pkg update", "pkg create py311-salt", "service salt_minion onestop",
			"pkg install -y py313-salt",
			"service salt_minion onestart")

		time.Sleep(time.Minute)
		m.locked = false
		m.install(Request{}, "pkg update", "pkg create py311-salt", "service salt_minion onestop",
			"pkg install -y py313-salt",
			"pkg install -y py313-pymysql", "service salt_minion onestart")
		if receipt, err := plan.ReadReceipt(m.Host); err != nil || !slices.Equal(receipt.Packages, []string{"py313-salt"}) {
			m.t.Errorf("the receipt is %+v (%v)", receipt, err)
		}
		m.uninstall(false, "service salt_minion onestop", "service salt_minion disable", "pkg delete -y py313-salt")
	})
}

func TestFreeBSDUninstallKeepsKeysAndPurgeKeepsStates(t *testing.T) {
	onFreeBSD(t, func(m *freeBSD) {
		const key, state = "/usr/local/etc/salt/pki/minion/minion.pem", "/usr/local/etc/salt/states/top.sls"
		m.installMinion()
		m.write(key, "key")
		m.write(state, "base:")
		m.uninstall(false, "service salt_minion onestop", "service salt_minion disable", "pkg delete -y py311-salt")
		if !m.Exists(key) {
			m.t.Error("the key is gone")
		}
		if m.uninstall(true); m.Exists(key) || !m.Exists(state) {
			m.t.Errorf("left: %q", m.Glob("/usr/local/etc/salt/*"))
		}
	})
}

func TestFreeBSDAdoptsTheFlavourThatIsThere(t *testing.T) {
	onFreeBSD(t, func(m *freeBSD) {
		m.bootstrapped = true
		m.installPort("py312-salt", false)
		m.repository = map[string]string{"py311-salt": "3008.5,1", "py312-salt": "3008.5,1"}
		m.install(Request{}, "pkg update", "pkg create py312-salt", "pkg install -y py312-salt",
			"service salt_minion enable", "service salt_minion onestart")
		m.uninstall(false)
		if record, _ := salt.ReadRecord(m.Host); record.Method != salt.Package {
			m.t.Errorf("saltup has forgotten a Salt that stays: %+v", record)
		}
	})
}

func TestFreeBSDRepairOfAPipOfAnotherFlavour(t *testing.T) {
	onFreeBSD(t, func(m *freeBSD) {
		m.repository["py311-pip"], m.repository["py312-pip"] = "24.0", "24.0"
		m.installMinion()
		m.installPort("py312-pip", false)
		if _, found := m.findings("pip"); len(found) != 1 || found[0].Kind != doctor.InterpreterMismatch {
			m.t.Fatalf("found %+v", found)
		}
		m.wantRepair("pip", "pkg install py311-pip", "pkg install -y py311-pip", "service salt_minion onerestart")
	})
}

func TestASecondInstallAsksForProofAgain(t *testing.T) {
	onFreeBSD(t, func(m *freeBSD) {
		wantFindings := func(change *Change, want string) {
			m.t.Helper()
			got := ""
			for _, f := range change.Findings {
				if f.Kind == doctor.Service {
					got += fmt.Sprint(f.Severity, ": ", f.Summary)
				}
			}
			if !strings.HasPrefix(got, want) || (want == "") != (got == "") {
				m.t.Errorf("found %q, want %q", got, want)
			}
		}
		m.installMinion()
		time.Sleep(time.Hour)
		wantFindings(m.install(Request{Version: "3006.9"}), "")
		m.hangs = true
		wantFindings(m.install(Request{}), "warning: salt-minion is unconfirmed")

		m.hangs = false
		const fatal = " [salt.minion :1][CRITICAL][2] Unexpected error while connecting to m\n"
		m.write("/var/log/salt/minion", time.Now().Format(time.DateTime)+fatal)
		time.Sleep(time.Hour)
		wantFindings(m.install(Request{Roles: []string{"ssh"}}), "warning: salt-minion cannot work: Unexpected error")
		wantFindings(m.install(Request{Roles: []string{"minion"}}, "service salt_minion onerestart"), "")
	})
}

func TestFreeBSDRefusals(t *testing.T) {
	onFreeBSD(t, func(m *freeBSD) {
		m.refuses(Request{Method: salt.Onedir}, "no onedir for FreeBSD")
		m.crashes = true
		m.refuses(Request{}, "the event bus went away",
			"pkg bootstrap -y", "pkg update", "pkg install -y py311-salt", "service salt_minion enable", "service salt_minion onestart",
			"service salt_minion disable")
	})
}

func TestFreeBSDPreviewRunsNothingAndNamesAnIdleMirror(t *testing.T) {
	onFreeBSD(t, func(m *freeBSD) {
		change, err := install(m.t.Context(), m.Host, Request{Repo: "https://mirror.test", DryRun: true})
		if err != nil {
			m.t.Fatal(err)
		}
		warnings := strings.Join(change.Plan.Warnings, "\n")
		if !change.Plan.Preview(m.t.Context()).Changed || len(m.changes) > 0 || !strings.Contains(warnings, "unresolved") ||
			!strings.Contains(warnings, "no effect") {
			m.t.Errorf("it ran %q, and warns: %s", m.changes, warnings)
		}
	})
}

func TestFreeBSDUpgradeLeavesADisabledDaemonOff(t *testing.T) {
	onFreeBSD(t, func(m *freeBSD) {
		m.installMinion()
		m.service("salt_minion", "disable")
		m.repository = map[string]string{"py311-salt": "3008.4,1"}
		m.install(Request{}, "pkg update", "pkg create py311-salt", "pkg install -y py311-salt", "service salt_minion onerestart")

		time.Sleep(time.Minute)
		m.service("salt_minion", "onestop")
		m.changes, m.repository = nil, map[string]string{"py311-salt": "3008.5,1"}
		done := m.install(Request{ID: "web2"}, "pkg update", "pkg create py311-salt", "pkg install -y py311-salt")
		if !strings.Contains(strings.Join(done.Plan.Notes, " "), "Request.Roles minion enables and starts it") {
			m.t.Errorf("the plan does not say why: %q", done.Plan.Notes)
		}
		m.install(Request{Roles: []string{"minion"}}, "pkg update", "service salt_minion enable", "service salt_minion onestart")
	})
}

func TestFreeBSDAdoptionLeavesOffADaemonThatHasRun(t *testing.T) {
	onFreeBSD(t, func(m *freeBSD) {
		m.bootstrapped = true
		m.installPort("py311-salt", false)
		m.write("/usr/local/etc/salt/pki/minion/minion.pem", "key")
		m.repository = map[string]string{"py311-salt": "3008.5,1"}
		m.install(Request{}, "pkg update", "pkg create py311-salt", "pkg install -y py311-salt")
	})
}

func TestFreeBSDGoesBackToThePackageThatItHad(t *testing.T) {
	onFreeBSD(t, func(m *freeBSD) {
		const kept = previousPackages + "/py311-salt-3006.9_1,1.pkg"
		m.installMinion()
		time.Sleep(time.Minute)
		m.repository = map[string]string{"py311-salt": "3008.5,1"}
		m.install(Request{}, "pkg update", "pkg create py311-salt", "pkg install -y py311-salt", "service salt_minion onerestart")

		m.changes = nil
		change, err := rollback(m.t.Context(), m.Host, Reversal{})
		if err == nil {
			_, err = change.Plan.Apply(m.t.Context(), nil)
		}
		if want := []string{"pkg add -f " + kept, "service salt_minion onerestart"}; err != nil || !slices.Equal(m.changes, want) {
			m.t.Errorf("the rollback ran %q, want %q: %v", m.changes, want, err)
		}
		inventory, _ := describe(m.t.Context(), m.Host)
		if inventory.Version != "3006.9" || inventory.Requested != "3006.9" || m.Exists(kept) {
			m.t.Errorf("after the rollback: %+v", inventory)
		}
	})
}
