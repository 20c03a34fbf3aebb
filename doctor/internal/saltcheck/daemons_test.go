package saltcheck

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/saltup/saltup/doctor/internal/check"
	"github.com/saltup/saltup/doctor/internal/pycheck"
	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/plan"
	"github.com/saltup/saltup/internal/salt"
)

// fakeMachine is a Debian machine under systemd, made of files and canned answers.
type fakeMachine struct {
	files map[string]string
	// answers has the output of each command whose line holds the words of the key.
	answers map[string]string
	env     []string
}

const unitRunning = "LoadState=loaded\nUnitFileState=enabled\nActiveState=active\nFragmentPath=/unit\n"

func (s fakeMachine) setup(t *testing.T, request Request) *Setup {
	t.Helper()
	h := &host.Host{Root: t.TempDir(), Env: s.env}
	write := func(path, data string) {
		if err := os.MkdirAll(filepath.Dir(h.Path(path)), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := host.Replace(h.Path(path), []byte(data), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	write("/etc/os-release", "ID=debian\n")
	write("/run/systemd/system/.keep", "")
	write("/usr/bin/apt-get", "")
	for path, data := range s.files {
		write(path, data)
	}
	h.Runner = func(_ context.Context, c host.Cmd) host.Result {
		lacks := func(word string) bool { return !strings.Contains(strings.Join(c.Args, " "), word) }
		for key, output := range s.answers {
			if !slices.ContainsFunc(strings.Fields(key), lacks) {
				return host.Result{Stdout: output}
			}
		}
		return host.Result{}
	}
	machine, err := check.NewMachine(t.Context(), h)
	if err != nil {
		t.Fatal(err)
	}
	setup := ReadSetup(t.Context(), machine, request)
	program, err := pycheck.Find(t.Context(), machine, pycheck.Request{}, setup.SaltProfile())
	if err != nil {
		t.Fatal(err)
	}
	setup.Attach(program)
	return setup
}

// wantIssues runs a check. Each finding, written as "severity kind: summary" and
// then "[fix]" if it has a repair, must hold the text in its place.
func wantIssues(t *testing.T, f *Setup, run func(*Setup, context.Context) ([]check.Issue, error), want ...string) []check.Issue {
	t.Helper()
	issues, err := run(f, t.Context())
	if err != nil && !check.IsSkip(err) {
		t.Fatal(err)
	}
	var got []string
	for _, found := range issues {
		line := fmt.Sprintf("%s %s: %s", found.Severity, found.Kind, found.Summary)
		if found.Repair.Possible() {
			line += " [fix]"
		}
		got = append(got, line+".")
	}
	if !slices.EqualFunc(got, want, strings.Contains) {
		t.Fatalf("got:\n  %s\nwant:\n  %s", strings.Join(got, "\n  "), strings.Join(want, "\n  "))
	}
	return issues
}

func applyRepair(t *testing.T, f *Setup, found check.Issue) {
	t.Helper()
	if _, err := (plan.Plan{Host: f.host, Steps: found.Repair.Steps}).Apply(t.Context(), nil); err != nil {
		t.Fatal(err)
	}
}

// loopbackPort returns a port that listens, or one that was just closed.
func loopbackPort(t *testing.T, listening bool) int {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	if !listening {
		listener.Close()
	}
	return listener.Addr().(*net.TCPAddr).Port
}

func journalOf(lines ...string) string {
	out := ""
	for _, line := range lines {
		out += fmt.Sprintf("{\"_PID\":\"9\",\"MESSAGE\":%q}\n", line)
	}
	return out
}

// What real Salt 3008 logs.
const (
	logPending = "[ERROR   ] The Salt Master has cached the public key for this node, " +
		"this salt minion will wait for 10 seconds before attempting to re-authenticate"
	logRejected = "[CRITICAL] The Salt Master has rejected this minion's public key!"
	logChanged  = "[ERROR   ] The master key has changed, the salt master could have been subverted, verify salt master's public key"
)

func TestServiceStates(t *testing.T) {
	const stopped = "LoadState=loaded\nUnitFileState=enabled\n"
	const failed = "LoadState=loaded\nActiveState=failed\nExecMainCode=1\nExecMainStatus=1\n"
	crash := journalOf("Traceback (most recent call last):", "OSError: no space", "The Salt Minion is shutdown.")
	for name, c := range map[string]struct {
		unit, journal, config string
		want                  []string
	}{
		"running": {unit: unitRunning},
		"masked": {unit: "LoadState=masked\n",
			want: []string{"error service: salt-minion is masked, so systemd refuses to start it [fix]"}},
		"failed": {unit: failed, journal: crash,
			want: []string{"error service: salt-minion has failed with exit status 1: OSError: no space [fix]"}},
		"bad config": {unit: failed, journal: crash, config: "[", want: []string{"no space."}},
		"rejected":   {unit: failed, journal: journalOf(logRejected)},
		"gave up":    {unit: stopped, journal: crash, want: []string{"error service: salt-minion has failed: OSError: no space [fix]"}},
		"stopped": {unit: stopped, journal: crash + journalOf("Minion received a SIGTERM. Exiting."),
			want: []string{"warning service: salt-minion is enabled, but is not running [fix]"}},
		"restart loop": {unit: unitRunning + "MainPID=9\nNRestarts=4\nExecMainStartTimestamp=Mon 2999-01-01 00:00:00 UTC\n",
			want: []string{"warning service: salt-minion keeps dying"}},
		"not at boot": {unit: "LoadState=loaded\nActiveState=active\nFragmentPath=/unit\n",
			want: []string{"info service: salt-minion is running, but"}},
		"unwanted": {unit: "LoadState=loaded\n", want: []string{"info service: None of Salt's daemons is running."}},
	} {
		t.Run(name, func(t *testing.T) {
			s := fakeMachine{files: map[string]string{"/etc/salt/minion": c.config},
				answers: map[string]string{"show salt-minion": c.unit, "journalctl": c.journal}}
			wantIssues(t, s.setup(t, Request{}), (*Setup).CheckServices, c.want...)
		})
	}
}

func TestConfigurationFaults(t *testing.T) {
	s := fakeMachine{env: []string{"SALT_CONFIG_DIR=/conf"}, files: map[string]string{
		"/conf/master":          "a: 1\na: 2\n",
		"/conf/minion":          "\nmaster: https://me:secret@m\n",
		"/conf/minion.d/a.conf": "id: a\n  b: c\n",
	}}
	wantIssues(t, s.setup(t, Request{}), (*Setup).CheckConfiguration,
		`error configuration: Salt cannot use /conf/master, line 2: "a" is already set`,
		"/conf/minion.d/a.conf, line 2: not valid YAML",
		`/conf/minion, line 2: "https://xxxxx@m" is not a master's address`)
}

func TestMasterStates(t *testing.T) {
	open, other, closed := loopbackPort(t, true), loopbackPort(t, true), loopbackPort(t, false)
	ports := func(publish, request int) string {
		return fmt.Sprintf("id: web1\nmaster: 127.0.0.1\npublish_port: %d\nmaster_port: %d\n", publish, request)
	}
	up := ports(open, other)
	for name, c := range map[string]struct {
		config           string
		log              []string
		connected, known bool
		want             []string
	}{
		"accepted after waiting": {config: up, log: []string{logPending}, connected: true, known: true},
		"masterless":             {config: "file_client: local\n"},
		"unset":                  {want: []string{"warning master-connection: No master is configured"}},
		"unset, and rejected":    {log: []string{logRejected}, want: []string{"The master salt has rejected"}},
		"unset, but connected":   {config: fmt.Sprint("publish_port: ", open), connected: true},
		"down after acceptance": {config: ports(closed, closed), log: []string{logPending}, known: true,
			want: []string{"warning master-connection: The master 127.0.0.1 cannot be reached"}},
		"one port closed": {config: ports(closed, open), want: []string{fmt.Sprintf("cannot be reached on port %d.", closed)}},
		"just started":    {config: up, want: []string{"info master-connection: The master 127.0.0.1 answers"}},
		"pending": {config: up, log: []string{logPending},
			want: []string{"warning master-connection: The key of web1 is pending"}},
		"rejected after waiting": {config: up, log: []string{logPending, logRejected},
			want: []string{"error master-connection: The master 127.0.0.1 has rejected the key of web1."}},
		"key changed": {config: up, log: []string{logChanged}, known: true,
			want: []string{"error master-connection: The key of the master 127.0.0.1 has changed"}},
		"refused in an earlier run": {config: up, log: []string{logChanged, "Minion received a SIGTERM. Exiting."},
			known: true, want: []string{"info"}},
		"old key removed": {config: up, log: []string{logChanged}, want: []string{"info"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := fakeMachine{files: map[string]string{"/etc/salt/minion": c.config},
				answers: map[string]string{"show salt-minion": unitRunning, "journalctl": journalOf(c.log...)}}
			if c.known {
				s.files["/etc/salt/pki/minion/minion_master.pub"] = ""
			}
			if c.connected {
				s.files["/proc/net/tcp"] = fmt.Sprintf("0: 0100007F:C000 0100007F:%04X 01 0:0 0:0 0 0 0 77\n", open)
			}
			wantIssues(t, s.setup(t, Request{}), (*Setup).CheckMaster, c.want...)
		})
	}
}

func TestSupport(t *testing.T) {
	now := time.Date(2026, time.December, 1, 0, 0, 0, 0, time.UTC)
	for version, want := range map[string]string{
		"3008.2":   "",
		"3006.30":  "",
		"3010.0":   "",
		"3006.9":   "Salt 3006.9 lacks security fixes that 3006.17 has; saltup install 3006",
		"3007.14":  "Salt 3007.14 is past its support: security fixes for 3007 ended in June 2026; saltup install lts",
		"2018.3.0": "Salt 2018.3.0 is past its support, and gets no security fixes; saltup install lts",
	} {
		got := ""
		for _, found := range supportIssues(salt.LooseVersion(version), false, now) {
			got += found.Summary + "; " + found.Commands[0]
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", version, got, want)
		}
	}
}

func TestAMasterThatIsNotTrustedForAnotherReason(t *testing.T) {
	const general = "[CRITICAL] The Salt Master server's public key did not authenticate!"
	config := fmt.Sprintf("master: 127.0.0.1\npublish_port: %d\nmaster_port: %d\n", loopbackPort(t, true), loopbackPort(t, true))
	for want, line := range map[string]string{
		"does not sign its key": "The master did not send its public-key signature, but signature verification is enabled on the minion.",
		"does not set verify_":  "The masters sent its public-key signature, but signature verification is not enabled on the minion.",
		"cannot verify":         "Received signed public-key from master 127.0.0.1 but signature verification failed!",
		"does not trust the":    "The master failed to decrypt the random minion token",
		"has changed":           logChanged,
	} {
		journal := journalOf(logPending, line, general, "Invalid master key")
		s := fakeMachine{
			files:   map[string]string{"/etc/salt/minion": config, "/etc/salt/pki/minion/minion_master.pub": ""},
			answers: map[string]string{"show salt-minion": unitRunning, "journalctl": journal},
		}
		found := wantIssues(t, s.setup(t, Request{}), (*Setup).CheckMaster, want)[0]
		if (len(found.Commands) > 0) != (line == logChanged) {
			t.Errorf("%s: got the commands %q", line, found.Commands)
		}
	}
}

func TestADamagedKeyIsReportedOnlyWhileItIsDamaged(t *testing.T) {
	const file, whole = "/etc/salt/pki/minion/minion.pem", "-----BEGIN KEY-----\nAAAA\n-----END KEY-----\n"
	const damaged = "error configuration: salt-minion cannot read the key in " + file + "."
	for key, isDamaged := range map[string]bool{"": true, whole[:25]: true, whole: false} {
		s := fakeMachine{files: map[string]string{file: key}, answers: map[string]string{
			"show salt-minion": "LoadState=loaded\nActiveState=failed\n",
			"journalctl":       journalOf("salt.exceptions.InvalidKeyError: Encountered bad RSA private key"),
		}}
		if setup := s.setup(t, Request{}); isDamaged {
			wantIssues(t, setup, (*Setup).CheckMaster, damaged)
			wantIssues(t, setup, (*Setup).CheckServices)
		} else {
			wantIssues(t, setup, (*Setup).CheckMaster, "No master is configured")
			wantIssues(t, setup, (*Setup).CheckServices, "bad RSA private key [fix]")
		}
	}
}
